//! A name that a condition could use, chosen before there is any recording.

use wavetank_recording::Architecture;

use super::Run;
use super::operand::Operand;

pub struct Quantity(Operand);

impl Quantity {
    /// Which counters there are is not known yet, so any name in their style is taken for one.
    pub fn named(name: &str) -> Result<Quantity, String> {
        let is_counter = name.split_once('_').is_some_and(|(block, _)| block.len() > 1 && is_upper_case(block));
        let newest_first = [Architecture::Gfx942, Architecture::Gfx950, Architecture::Gfx90a, Architecture::Gfx908];
        let found = Operand::find_among(name, &newest_first, &[]);
        match found.or_else(|unknown| if is_counter { Ok(Operand::Counter(name.into())) } else { Err(unknown) })? {
            Operand::Metric(metric) if metric.id == name.trim() => {
                Err(format!("`{name}` is another metric on other GPUs; use a key, such as `{}`", metric.key))
            }
            operand => Ok(Quantity(operand)),
        }
    }

    pub fn unit(&self) -> &str {
        self.0.unit()
    }

    /// The error is why it is blank.
    pub fn value(&self, run: &Run) -> Result<f64, String> {
        self.0.value(run)
    }
}

fn is_upper_case(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_uppercase())
}
