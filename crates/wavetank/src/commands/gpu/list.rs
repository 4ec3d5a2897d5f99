//! `wavetank gpu list`.

use std::io::Write;

use serde_json::{Value, json};
use wavetank_machine::{DEFAULT_PRESET, Machine, PRESETS};

use super::{FORMAT_VERSION, bandwidth, size, summary, table};

fn presets() -> impl Iterator<Item = Machine> {
    PRESETS.iter().filter_map(|preset| Machine::preset(preset.name))
}

pub fn text(out: &mut impl Write) -> std::io::Result<()> {
    let heading = ["NAME", "PRODUCT", "PROCESSOR", "XCDs", "CUs", "CLOCK", "MEMORY", "BANDWIDTH", ""].map(String::from);
    let rows = presets().map(|machine| {
        let note = match machine.num_gpus() {
            _ if machine.origin() == DEFAULT_PRESET => "default".into(),
            _ if machine.is_apu() => "APU".into(),
            1 => String::new(),
            gpus => format!("each of {gpus} GPUs"),
        };
        [
            machine.origin().into(),
            machine.name().into(),
            machine.processor().name.into(),
            machine.xcd_count().to_string(),
            machine.compute_units().to_string(),
            format!("{} MHz", machine.device().max_engine_clk_fcompute),
            size(machine.device().local_mem_size),
            bandwidth(&machine),
            note,
        ]
    });
    table(out, &[heading].into_iter().chain(rows).collect::<Vec<_>>())
}

pub fn json() -> Value {
    let presets: Vec<_> = presets().map(|machine| summary(&machine)).collect();
    json!({ "format_version": FORMAT_VERSION, "default": DEFAULT_PRESET, "presets": presets })
}
