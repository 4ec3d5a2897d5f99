//! Asks llvm-mca for the scheduling class of each row.

use std::collections::HashSet;
use std::io::{Seek, Write};
use std::process::{Command, Output};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::disassembler::{PADDING, Text};

/// Holds up what follows until every earlier result is ready.
const DRAIN: &str = "global_load_dword v254, v[254:255], off\ns_waitcnt 0";
/// A slow and a quick instruction that finish in order, on the targets where any do.
const SLOW: &str = "v_rcp_f64 v[252:253], v[250:251]";
const QUICK: &str = "v_add_f64 v[248:249], v[250:251], v[250:251]";
/// The places of the example's two runs in its probe, and the probe's length.
const AFTER_SLOW: usize = 1;
const BEFORE_QUICK: usize = 4;
const PROBE: usize = 8;

fn run(program: &str, target: &str, flags: &[&str], input: &str) -> Result<Output> {
    let mut file = tempfile::tempfile()?;
    file.write_all(input.as_bytes()).and_then(|()| file.rewind())?;
    let output = Command::new(program).arg(format!("-mcpu={target}")).args(flags).stdin(file).output();
    output.with_context(|| format!("cannot run {program} (Debian's package llvm-22)"))
}

/// The disassembler takes what the assembler refuses, such as two scalar sources or 64-bit DPP before gfx90a. Changing
/// an operand or dropping the modifiers mends that.
fn spellings(example: &Text) -> [String; 5] {
    let (text, operands) = (example.as_str(), Vec::from_iter(example.operands()));
    // llvm-mca 22 crashes on the loads that keep half of a register, so a plain load stands in.
    let keeps_half =
        ["ubyte", "sbyte", "short"].iter().any(|size| text.starts_with(&format!("buffer_load_{size}_d16")));
    let text = if keeps_half { &format!("buffer_load_dword{}", example.after_mnemonic()) } else { text };
    let last = operands.last().and_then(|last| text.rsplit_once(last));
    let with = |operand: &str| last.map_or(text.into(), |(before, after)| format!("{before}{operand}{after}"));
    // A literal for 16 bits, two channels for a compare and swap, and a result that does not overlap its accumulator.
    let narrowed =
        text.replace(&format!("{PADDING:#x}"), "0x1234").replace("dmask:0x1", "dmask:0x3").replace("[8:39]", "[64:95]");
    let plain = format!("{} {}", example.mnemonic(), operands.join(", "));
    [text.into(), with("0"), with("vcc"), narrowed, plain]
}

fn assemblable(target: &str, examples: &[Text]) -> Result<Vec<String>> {
    let all: Vec<_> = examples.iter().map(spellings).collect();
    let output = run("llvm-mc-22", target, &["-triple=amdgcn", "--filetype=null"], &(all.concat().join("\n") + "\n"))?;
    let errors = String::from_utf8(output.stderr)?;
    let line = |error: &str| error.strip_prefix("<stdin>:")?.split(':').next()?.parse().ok();
    let refused: HashSet<usize> = errors.lines().filter_map(line).collect();
    let mut lines = 1..;
    let first_accepted = |spellings: &[String; 5]| {
        let accepted: Vec<_> = spellings.iter().zip(&mut lines).filter(|(_, line)| !refused.contains(line)).collect();
        accepted
            .first()
            .map(|(text, _)| text.to_string())
            .with_context(|| format!("cannot assemble `{}`", spellings[0]))
    };
    all.iter().map(first_accepted).collect()
}

/// The schedule and the traits of each example.
pub fn columns(target: &str, examples: &[Text]) -> Result<Vec<String>> {
    let probe = |example: &String| format!("{SLOW}\n{example}\n{DRAIN}\n{example}\n{QUICK}\n{DRAIN}\n");
    let source: String = assemblable(target, examples)?.iter().map(probe).collect();
    let flags = ["-mtriple=amdgcn", "--iterations=1", "--json", "--timeline", "--timeline-max-cycles=0"];
    let output = run("llvm-mca-22", target, &flags, &source)?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: Value = serde_json::from_slice(&output.stdout)?;
    let list = |view: &str, key: &str| report["CodeRegions"][0][view][key].as_array().context("a view is missing");
    let number = |value: &Value| value.as_f64().unwrap_or_default() as usize;

    let mut uses = vec![Vec::new(); examples.len() * PROBE + 1];
    for used in list("ResourcePressureView", "ResourcePressureInfo")? {
        let name = report["TargetInfo"]["Resources"][number(&used["ResourceIndex"])].as_str().unwrap_or_default();
        let (name, cycles) = (name.trim_start_matches("HW").to_lowercase(), number(&used["ResourceUsage"]));
        uses[number(&used["InstructionIndex"])].push(if cycles == 1 { name } else { format!("{name}*{cycles}") });
    }
    let (infos, times) = (list("InstructionInfoView", "InstructionList")?, list("TimelineView", "TimelineInfo")?);
    let describe = |first: usize| {
        let (infos, times, uses) = (&infos[first..], &times[first..], &uses[first..]);
        let (info, uses) = (&infos[BEFORE_QUICK], uses[BEFORE_QUICK].join("+"));
        let issued = |place: usize| number(&times[place]["CycleIssued"]);
        let (micro_ops, listed) = (number(&info["NumMicroOpcodes"]), number(&info["Latency"]));
        // The listed latency includes the cycles by which a source is needed early, but not the time of a call.
        let taken = number(&times[BEFORE_QUICK]["CycleExecuted"]) - issued(BEFORE_QUICK);
        let gap_after = |place: usize| issued(place + 1) - issued(place);
        let is_slow = uses == "valu" && listed >= number(&infos[AFTER_SLOW - 1]["Latency"]);
        let traits = [
            ("loads", info["mayLoad"] == true),
            ("stores", info["mayStore"] == true),
            ("has_effects", info["hasUnmodeledSideEffects"] == true),
            ("reads_early", listed > taken),
            ("in_order", gap_after(AFTER_SLOW - 1) > 1 || is_slow && gap_after(BEFORE_QUICK) > micro_ops),
            ("calls", taken > listed + micro_ops),
        ];
        let traits: Vec<_> = traits.iter().filter(|(_, has)| *has).map(|(name, _)| name.to_string()).collect();
        format!("{micro_ops}:{}:{uses} {}", listed.min(taken), super::describe::list(traits))
    };
    Ok((0..infos.len()).step_by(PROBE).map(describe).collect())
}
