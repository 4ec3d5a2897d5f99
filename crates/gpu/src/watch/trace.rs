//! Prints chosen waves' instructions, with the values that they wrote.

use std::fmt::Write as _;
use std::io::Write as _;
use std::str::FromStr;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use wavetank_exec::{Fault, LANES, Progress, Slice, Status, Wave, Workgroup};
use wavetank_isa::{Instruction, Isa, Operand, sreg};

use crate::device::Shared;
use crate::job::Job;

const FORMAT_VERSION: u32 = 1;
/// Instructions that a wave runs before its siblings' turn. Printing is slow, and safepoints must stay frequent.
const TURN: usize = 2000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trace {
    pub waves: Vec<WaveChoice>,
    /// Only kernels whose names contain this.
    pub kernel: Option<String>,
    /// JSON Lines in place of text.
    pub json: bool,
}

/// `X[,Y,Z][:WAVE]`, or `all` for the workgroup. `None` is every one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct WaveChoice {
    workgroup: Option<[u32; 3]>,
    wave: Option<usize>,
}

impl FromStr for WaveChoice {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const FORM: &str = "write a workgroup as X, X,Y or X,Y,Z, or `all`, and then perhaps :WAVE, as in `3,0:1`";
        let (workgroup, wave) = text.split_once(':').map_or((text, None), |(workgroup, wave)| (workgroup, Some(wave)));
        let wave = wave.map(|wave| wave.trim().parse().map_err(|_| FORM)).transpose()?;
        if workgroup.eq_ignore_ascii_case("all") {
            return Ok(WaveChoice { workgroup: None, wave });
        }
        let mut id = [0; 3];
        for (axis, number) in workgroup.split(',').enumerate() {
            *id.get_mut(axis).ok_or(FORM)? = number.trim().parse().map_err(|_| FORM)?;
        }
        Ok(WaveChoice { workgroup: Some(id), wave })
    }
}

impl Trace {
    pub(super) fn tracer(&self, shared: &Shared, job: &Job, kernel: Arc<str>) -> Option<Tracer> {
        let entry = job.grid.dispatch().kernel_object.wrapping_add_signed(job.grid.descriptor().entry_offset);
        let is_chosen = self.kernel.as_ref().is_none_or(|pattern| kernel.contains(pattern));
        is_chosen.then(|| Tracer {
            trace: self.clone(),
            kernel,
            entry,
            isa: shared.isa,
            output: String::new(),
            last: None,
        })
    }
}

/// One worker's tracing of one dispatch.
pub(crate) struct Tracer {
    trace: Trace,
    kernel: Arc<str>,
    entry: u64,
    isa: Isa,
    output: String,
    /// The wave that the last line was about.
    last: Option<([u32; 3], usize)>,
}

/// A register and its value; for a vector register, those of the active lanes.
struct Written {
    name: String,
    values: Vec<(usize, u64)>,
    bits: u32,
    is_vector: bool,
}

impl Tracer {
    pub fn follows(&self, workgroup: &Workgroup) -> bool {
        (0..workgroup.waves().len()).any(|wave| self.follows_wave(workgroup.id(), wave))
    }

    fn follows_wave(&self, workgroup: [u32; 3], wave: usize) -> bool {
        let names = |choice: &WaveChoice| {
            choice.workgroup.is_none_or(|chosen| chosen == workgroup) && choice.wave.is_none_or(|chosen| chosen == wave)
        };
        self.trace.waves.iter().any(names)
    }

    /// Gives each wave a turn, one instruction at a time.
    pub fn run(&mut self, slice: &mut Slice, workgroup: &mut Workgroup) -> Result<Progress, Box<Fault>> {
        let mut overall = Progress::Waiting;
        for index in 0..workgroup.waves().len() {
            let mut progress = Progress::Waiting;
            for _ in 0..TURN {
                let wave = &workgroup.waves()[index];
                if wave.status() != Status::Running {
                    break;
                }
                let (pc, exec, scc, instruction) = (wave.pc(), wave.exec(), wave.scc(), slice.next_instruction(wave));
                progress = slice.step(workgroup, index)?;
                if let Some(instruction) = instruction.filter(|_| self.follows_wave(workgroup.id(), index)) {
                    let written = written(&instruction, &workgroup.waves()[index], exec, scc);
                    self.print((workgroup.id(), index), pc, &instruction, &written);
                }
                if progress != Progress::Busy {
                    break;
                }
            }
            match progress {
                Progress::Waiting => {}
                Progress::Busy => overall = progress,
                Progress::Finished | Progress::Interrupt(_) => return Ok(progress),
            }
        }
        Ok(overall)
    }

    /// Writes whole lines at once, so that workers' lines do not mix.
    pub fn flush(&mut self) {
        if std::io::stderr().write_all(std::mem::take(&mut self.output).as_bytes()).is_err() {
            self.trace.waves.clear();
        }
        self.last = None;
    }

    fn print(&mut self, place: ([u32; 3], usize), pc: u64, instruction: &Instruction, written: &[Written]) {
        let (offset, text) = (pc.wrapping_sub(self.entry) as i64, instruction.display(self.isa).to_string());
        if self.trace.json {
            let lanes = |written: &Written| -> serde_json::Value {
                let value =
                    |lane| written.values.iter().find(|(at, _)| *at == lane).map(|(_, value)| format!("{value:#x}"));
                if written.is_vector { (0..LANES).map(value).collect() } else { value(0).into() }
            };
            let written: serde_json::Map<_, _> =
                written.iter().map(|written| (written.name.clone(), lanes(written))).collect();
            let line = serde_json::json!({ "format_version": FORMAT_VERSION, "kernel": &*self.kernel, "workgroup": place.0,
                "wave": place.1, "offset": offset, "instruction": text, "written": written });
            _ = writeln!(self.output, "{line}");
            return;
        }
        if self.last.replace(place) != Some(place) {
            let ([x, y, z], wave) = place;
            _ = writeln!(self.output, "trace: `{}`, workgroup ({x}, {y}, {z}), wave {wave}", self.kernel);
        }
        let values =
            written.iter().map(|written| format!("{} = {}", written.name, show(written, instruction.op.name())));
        let sign = if offset < 0 { '-' } else { '+' };
        let line =
            format!("  {sign}{:#06x}  {text:<52} {}", offset.unsigned_abs(), values.collect::<Vec<_>>().join("; "));
        _ = writeln!(self.output, "{}", line.trim_end());
    }
}

/// `count` registers of a tuple, from its number `skip`.
fn part(operand: Operand, skip: u8, count: u8) -> Operand {
    match operand {
        Operand::Scalar { first, .. } => Operand::Scalar { first: first.wrapping_add(skip), count },
        Operand::Vgpr { first, .. } => Operand::Vgpr { first: first.wrapping_add(skip), count },
        Operand::Agpr { first, .. } => Operand::Agpr { first: first.wrapping_add(skip), count },
        other => other,
    }
}

/// `exec` and `scc` are the values from before the instruction.
fn written(instruction: &Instruction, wave: &Wave, exec: u64, scc: bool) -> Vec<Written> {
    let name = instruction.op.name();
    let scalar = |name: String, value: u64, bits| Written { name, values: vec![(0, value)], bits, is_vector: false };
    let mut written = Vec::new();
    let only_reads = name.starts_with("s_cmpk") || name.starts_with("s_setreg") || name.ends_with("_fork");
    let swapped = if name.contains("_swap_b") { instruction.src[0] } else { Operand::None };
    for operand in [wave.destination(instruction), swapped, instruction.mask_dst].into_iter().filter(|_| !only_reads) {
        let (Operand::Scalar { count, .. } | Operand::Vgpr { count, .. } | Operand::Agpr { count, .. }) = operand
        else {
            continue;
        };
        let width = if count == 2 && (name.contains("64") || operand == instruction.mask_dst) { 2 } else { 1 };
        for dword in (0..count).step_by(width.into()) {
            let piece = part(operand, dword, width);
            let read = |lane| {
                (0..width).rev().fold(0, |value, at| value << 32 | u64::from(wave.read(part(piece, at, 1), lane)))
            };
            let is_scalar = matches!(operand, Operand::Scalar { .. });
            // Matrix instructions and `v_writelane` ignore EXEC.
            let mask = if is_scalar {
                1
            } else if name.contains("mfma") || name.contains("writelane") {
                u64::MAX
            } else {
                exec
            };
            let values = (0..LANES).filter(|lane| mask >> lane & 1 != 0).map(|lane| (lane, read(lane))).collect();
            written.push(Written {
                name: piece.to_string(),
                values,
                bits: 32 * u32::from(width),
                is_vector: !is_scalar,
            });
        }
    }
    if wave.exec() != exec && instruction.dst != (Operand::Scalar { first: sreg::EXEC, count: 2 }) {
        written.push(scalar("exec".into(), wave.exec(), 64));
    }
    if wave.scc() != scc || name.starts_with("s_cmp") || name.starts_with("s_bitcmp") {
        written.push(scalar("scc".into(), wave.scc().into(), 1));
    }
    written
}

/// One value if all lanes agree, a formula if they rise evenly, and otherwise each active lane's.
fn show(Written { values, bits, is_vector, .. }: &Written, mnemonic: &str) -> String {
    let is_type =
        |word: &&str| word.starts_with(['f', 'b', 'i', 'u']) && word.ends_with(|last: char| last.is_ascii_digit());
    let result_type = mnemonic.split('_').find(is_type);
    let is_float = *is_vector && !mnemonic.contains("cvt_pk");
    let number = |value: u64| match (result_type, bits) {
        (Some("f32"), 32) if is_float => format!("{:?}", f32::from_bits(value as u32)),
        (Some("f64"), 64) if is_float => format!("{:?}", f64::from_bits(value)),
        _ if value < 10 => value.to_string(),
        _ => format!("{value:#x}"),
    };
    let [(first_lane, first), rest @ ..] = &values[..] else { return "(no lane is active)".into() };
    let step = rest.first().map_or(0, |(lane, value)| value.wrapping_sub(*first) as i64 / (lane - first_lane) as i64);
    let is_even = rest
        .iter()
        .all(|(lane, value)| *value == first.wrapping_add_signed(step.wrapping_mul((lane - first_lane) as i64)));
    match step {
        0 if is_even => number(*first),
        _ if is_even && rest.len() > 1 && *first_lane == 0 && !matches!(result_type, Some("f32" | "f64")) => {
            format!("{} {} {} * lane", number(*first), if step < 0 { '-' } else { '+' }, step.unsigned_abs())
        }
        _ if values.len() == LANES => {
            format!("[{}]", values.iter().map(|(_, value)| number(*value)).collect::<Vec<_>>().join(", "))
        }
        _ => format!(
            "[{}]",
            values.iter().map(|(lane, value)| format!("{lane}: {}", number(*value))).collect::<Vec<_>>().join(", ")
        ),
    }
}
