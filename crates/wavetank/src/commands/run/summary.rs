//! The kernels that a program ran.

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;
use wavetank_gpu::Finished;

const FORMAT_VERSION: u32 = 1;

#[derive(Default)]
pub struct Summary(HashMap<String, Totals>);

#[derive(Clone, Default, Serialize)]
struct Totals {
    kernel: String,
    dispatches: u64,
    waves: u64,
    instructions: u64,
    host_seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    predicted_ns: Option<u64>,
}

impl Summary {
    pub fn add(&mut self, Finished { kernel, waves, instructions, host_seconds, predicted_ns }: Finished) {
        let totals =
            self.0.entry(kernel).or_insert_with_key(|kernel| Totals { kernel: kernel.clone(), ..Totals::default() });
        totals.dispatches += 1;
        totals.waves += waves;
        totals.instructions += instructions;
        totals.host_seconds += host_seconds;
        predicted_ns.into_iter().for_each(|predicted| *totals.predicted_ns.get_or_insert(0) += predicted);
    }

    /// The longest first, by the prediction if there is one.
    fn kernels(&self) -> Vec<&Totals> {
        let mut kernels: Vec<&Totals> = self.0.values().collect();
        kernels.sort_by(|a, b| b.predicted_ns.cmp(&a.predicted_ns).then(b.host_seconds.total_cmp(&a.host_seconds)));
        kernels
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!({ "format_version": FORMAT_VERSION, "kernels": self.kernels() }))
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.0.is_empty() {
            return writeln!(f, "wavetank: no kernel ran to its end");
        }
        let is_timed = self.0.values().any(|totals| totals.predicted_ns.is_some());
        write!(f, "{:>10}  {:>12}  {:>17}  {:>10}", "Dispatches", "Waves", "Wave instructions", "Host ms")?;
        writeln!(f, "{}  Kernel", if is_timed { "  Predicted us" } else { "" })?;
        for Totals { kernel, dispatches, waves, instructions, host_seconds, predicted_ns } in self.kernels() {
            let predicted =
                predicted_ns.map(|predicted| format!("  {:>12.2}", predicted as f64 / 1e3)).unwrap_or_default();
            writeln!(
                f,
                "{dispatches:>10}  {waves:>12}  {instructions:>17}  {:>10.2}{predicted}  {kernel}",
                1e3 * host_seconds
            )?;
        }
        if self.0.keys().any(|kernel| kernel.starts_with("(unnamed")) {
            writeln!(f, "An unnamed kernel is in no code object, as with the runtime's own copies.")?;
        }
        Ok(())
    }
}
