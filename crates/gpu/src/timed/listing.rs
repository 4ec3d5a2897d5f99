//! Disassembles the functions that profiled dispatches run, each of them once.

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use wavetank_isa::{Instruction, decode};
use wavetank_object::Symbolizer;
use wavetank_timing::InstructionProfile;

use super::Profiled;
use super::observer::{Observation, Observer};
use crate::device::Shared;
use crate::symbols::printable;

/// Beyond this many kernels, all are forgotten, and listed again if they run again.
const MAX_REMEMBERED: usize = 4096;
/// Of a longer function, only what runs is listed.
const MAX_FUNCTION_BYTES: u64 = 16 << 20;

#[derive(Debug, Hash, Serialize, Deserialize)]
pub struct Listed {
    /// In the code object or, for code that has none, from the kernel's first instruction.
    pub offset: u64,
    pub text: String,
    /// The path and the line.
    pub source: Option<(String, u32)>,
}

/// What has been listed of one loaded kernel.
struct Known {
    code: u64,
    base: u64,
    instructions: HashMap<u64, Instruction>,
}

/// By the kernel's address and name.
#[derive(Default)]
pub(super) struct Listings(HashMap<(u64, String), Known>);

impl Listings {
    /// Tells `observer` of all that ran and that it has not heard of. Gives the code's digest and where its offsets start.
    pub fn cover(&mut self, shared: &Shared, profiled: &Profiled, observer: &dyn Observer) -> (u64, u64) {
        let (object, ran) = (profiled.grid.dispatch().kernel_object, &profiled.measurement.instructions);
        let key = (object, profiled.kernel.to_owned());
        // Programs load other code at the same address.
        let is_current = |known: &Known| {
            ran.iter().all(|ran| known.instructions.get(&ran.pc).is_none_or(|listed| *listed == ran.instruction))
        };
        let mut known = self.0.remove(&key).filter(is_current);
        if known.as_ref().is_none_or(|known| ran.iter().any(|ran| !known.instructions.contains_key(&ran.pc))) {
            let entry = object.wrapping_add_signed(profiled.grid.descriptor().entry_offset);
            let (symbols, base) = shared.symbols.at(entry, &shared.memory).unzip();
            let lister = Lister { shared, symbols, base: base.unwrap_or(entry) };
            let known = known.get_or_insert_with(|| lister.begin(entry, profiled, observer));
            lister.add(known, ran, observer);
        }
        let known = known.expect("it was known, or has been listed");
        if self.0.len() >= MAX_REMEMBERED {
            self.0.clear();
        }
        let found = (known.code, known.base);
        self.0.insert(key, known);
        found
    }
}

struct Lister<'a> {
    shared: &'a Shared,
    symbols: Option<Symbolizer>,
    base: u64,
}

impl Lister<'_> {
    fn begin(&self, entry: u64, profiled: &Profiled, observer: &dyn Observer) -> Known {
        let (name, decoded) = self.function(entry);
        let instructions: Vec<_> = decoded.iter().map(|(pc, instruction)| self.describe(*pc, instruction)).collect();
        let identity = (profiled.kernel, profiled.grid.descriptor(), &instructions);
        let code = BuildHasherDefault::<DefaultHasher>::new().hash_one(identity);
        observer.note(Observation::Function { code, name, instructions });
        Known { code, base: self.base, instructions: decoded.into_iter().collect() }
    }

    fn add(&self, known: &mut Known, ran: &[InstructionProfile], observer: &dyn Observer) {
        for ran in ran {
            if known.instructions.contains_key(&ran.pc) {
                continue;
            }
            let start = self.extent(ran.pc).map(|extent| extent.start);
            let (name, mut decoded) = match start.filter(|start| known.instructions.contains_key(start)) {
                Some(_) => (self.name(ran.pc), Vec::new()),
                None => self.function(ran.pc),
            };
            // Data among the instructions can put a straight reading out of step with what ran.
            decoded.retain(|(pc, _)| *pc != ran.pc);
            decoded.push((ran.pc, ran.instruction));
            let instructions = decoded.iter().map(|(pc, instruction)| self.describe(*pc, instruction)).collect();
            observer.note(Observation::Function { code: known.code, name, instructions });
            known.instructions.extend(decoded);
        }
    }

    /// The addresses of the function around `pc`.
    fn extent(&self, pc: u64) -> Option<Range<u64>> {
        let Range { start, end } = self.symbols.as_ref()?.function_extent(pc.wrapping_sub(self.base))?;
        Some(start.wrapping_add(self.base)..end.wrapping_add(self.base))
    }

    fn name(&self, pc: u64) -> String {
        let function = self.symbols.as_ref().and_then(|symbols| symbols.function_at(pc.wrapping_sub(self.base)));
        function.map(|(name, _)| printable(&name)).unwrap_or_default()
    }

    /// The name and the instructions of the function around `pc`. With no symbol that has a size, there are none.
    fn function(&self, pc: u64) -> (String, Vec<(u64, Instruction)>) {
        let Range { start, end } = self.extent(pc).unwrap_or_default();
        let mut bytes =
            vec![0; Some(end.wrapping_sub(start)).filter(|&size| size <= MAX_FUNCTION_BYTES).unwrap_or(0) as usize];
        if self.shared.memory.read(start, &mut bytes).is_err() {
            bytes.clear();
        }
        let (mut decoded, mut at) = (Vec::new(), 0);
        while let Some(instruction) = bytes.get(at..).and_then(|rest| decode(self.shared.isa, rest).ok()) {
            decoded.push((start + at as u64, instruction));
            at += usize::from(instruction.size);
        }
        (self.name(pc), decoded)
    }

    fn describe(&self, pc: u64, instruction: &Instruction) -> Listed {
        let offset = pc.wrapping_sub(self.base);
        let line = self.symbols.as_ref().and_then(|symbols| symbols.line_at(offset));
        let text = instruction.display(self.shared.isa).to_string();
        Listed { offset, text, source: line.map(|line| (line.file, line.line)) }
    }
}
