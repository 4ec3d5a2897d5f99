//! Decodes a code object into blocks of labelled lines. These structures are the JSON format of `disasm`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use serde::Serialize;
use wavetank_isa::{Instruction, Isa, Op, Operand, decode};
use wavetank_object::{CodeObject, CodeSymbol, Symbolizer, demangle};

use super::source::{Source, Sources};
use crate::commands::inspect::select::is_called;

/// `s_nop 0`. Compilers fill the room between functions with it, and linkers with zeros.
const NOP: u32 = 0xbf80_0000;

#[derive(Serialize)]
pub struct Listing {
    pub target: String,
    pub version: u8,
    pub blocks: Vec<Block>,
}

/// The code from one symbol to the next.
#[derive(Serialize)]
pub struct Block {
    pub address: u64,
    pub symbols: Vec<Name>,
    pub instructions: Vec<Line>,
}

#[derive(Serialize)]
pub struct Name {
    pub symbol: String,
    pub name: String,
}

/// An instruction, or a directive for bytes that are none.
#[derive(Serialize)]
pub struct Line {
    pub address: u64,
    pub size: usize,
    pub text: String,
    #[serde(skip)]
    pub instruction: Option<Instruction>,
    /// An instruction's words, in hexadecimal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch_target: Option<u64>,
    /// The function whose address this instruction computes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refers_to: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

pub fn cannot_decode(targets: &str) -> anyhow::Error {
    anyhow!("cannot disassemble {targets}: wavetank decodes only GFX9 and CDNA code (`wavetank inspect` reads any)")
}

pub struct Lister<'a> {
    only: Option<&'a str>,
    sources: Option<Sources>,
    /// Labels are numbered through the whole output.
    labels: usize,
}

impl<'a> Lister<'a> {
    pub fn new(only: Option<&'a str>, with_source: bool) -> Self {
        Self { only, sources: with_source.then(Sources::default), labels: 0 }
    }

    pub fn list(&mut self, code: &CodeObject) -> Result<Listing> {
        let target = code.target();
        let isa = target.processor.isa.ok_or_else(|| cannot_decode(&target.to_string()))?;
        let symbols = code.code_symbols()?;
        let groups = symbols.chunk_by(|a, b| a.address == b.address);
        let decoder = Decoder { isa, symbols: groups.map(|group| (group[0].address, group)).collect() };
        let mut blocks = Vec::new();
        for (address, bytes) in code.code()? {
            blocks.extend(decoder.segment(address, bytes, self.only));
        }
        self.label(&mut blocks);
        if let Some(sources) = self.sources.as_mut().filter(|_| !blocks.is_empty()) {
            let symbolizer = Symbolizer::from_file(code.bytes())?;
            for line in blocks.iter_mut().flat_map(|block| &mut block.instructions) {
                line.source = symbolizer.line_at(line.address).map(|place| sources.at(place));
            }
        }
        Ok(Listing { target: target.to_string(), version: code.version(), blocks })
    }

    /// A branch to somewhere that is not listed keeps its number.
    fn label(&mut self, blocks: &mut [Block]) {
        let mut lines: Vec<_> = blocks.iter_mut().flat_map(|block| &mut block.instructions).collect();
        let targets: BTreeSet<_> = lines.iter().filter_map(|line| line.branch_target).collect();
        let mut labels = BTreeMap::new();
        for line in lines.iter_mut().filter(|line| targets.contains(&line.address)) {
            line.label = Some(format!(".L{}", self.labels));
            labels.insert(line.address, self.labels);
            self.labels += 1;
        }
        for line in lines {
            if let Some(label) = line.branch_target.and_then(|target| labels.get(&target)) {
                line.text = format!("{}.L{label}", line.text.trim_end_matches(|last: char| last.is_ascii_digit()));
            }
        }
    }
}

struct Decoder<'a> {
    isa: Isa,
    /// At each address, functions come first.
    symbols: BTreeMap<u64, &'a [CodeSymbol]>,
}

impl Decoder<'_> {
    fn segment(&self, base: u64, bytes: &[u8], only: Option<&str>) -> Vec<Block> {
        let limit = base + bytes.len() as u64;
        let mut bounds = vec![base];
        bounds.extend(self.symbols.range(base..limit).map(|(address, _)| *address).chain([limit]));
        bounds.dedup();

        let (mut blocks, mut function_end, mut is_wanted) = (Vec::new(), None, only.is_none());
        for (&start, &next) in bounds.iter().zip(&bounds[1..]) {
            let symbols = self.symbols.get(&start).copied().unwrap_or_default();
            let is_named = only.is_none_or(|name| symbols.iter().any(|symbol| is_called(&symbol.name, name)));
            if let Some(first) = symbols.first().filter(|first| first.is_function || only.is_some() && is_named) {
                function_end = (first.size > 0).then(|| start.saturating_add(first.size));
                is_wanted = is_named;
            }
            let end = function_end.filter(|_| only.is_some()).map_or(next, |end| end.min(next));
            if is_wanted && start < end {
                let bytes = &bytes[(start - base) as usize..(end - base) as usize];
                let names =
                    symbols.iter().map(|CodeSymbol { name, .. }| Name { symbol: name.clone(), name: demangle(name) });
                let instructions = self.lines(start, bytes, function_end);
                blocks.push(Block { address: start, symbols: names.collect(), instructions });
            }
        }
        blocks
    }

    fn lines(&self, mut address: u64, mut bytes: &[u8], function_end: Option<u64>) -> Vec<Line> {
        let last_nops = bytes.rchunks_exact(4).take_while(|word| **word == NOP.to_le_bytes()).count();
        let padding_from = function_end.unwrap_or(address + (bytes.len() - 4 * last_nops) as u64);
        let (mut lines, mut previous) = (Vec::new(), None);
        while let Some(&first_byte) = bytes.first() {
            let padding = (address >= padding_from).then(|| padding(bytes)).flatten();
            let instruction = decode(self.isa, bytes).ok().filter(|_| padding.is_none());
            let (size, text) = match (instruction, bytes.first_chunk()) {
                _ if let Some((count, word)) = padding => (4 * count, format!(".fill {count}, 4, {word:#x}")),
                (Some(instruction), _) => (instruction.size.into(), instruction.display(self.isa).to_string()),
                (None, Some(&word)) => (4, format!(".long {:#010x}", u32::from_le_bytes(word))),
                (None, None) => (1, format!(".byte {first_byte:#04x}")),
            };
            lines.push(Line {
                address,
                size,
                text,
                instruction,
                encoding: instruction.map(|_| words(&bytes[..size])),
                label: None,
                branch_target: instruction.and_then(|instruction| instruction.branch_target(address)),
                refers_to: previous.zip(instruction).and_then(|pair| self.function_computed_by(pair, address)),
                source: None,
            });
            (address, bytes, previous) = (address + size as u64, &bytes[size..], instruction);
        }
        lines
    }

    /// A call begins with `s_getpc_b64`, and then adds the distance from the addition's own address.
    fn function_computed_by(&self, (first, second): (Instruction, Instruction), address: u64) -> Option<String> {
        let (Op::S_GETPC_B64, Op::S_ADD_U32, Operand::Literal(distance)) = (first.op, second.op, second.src[1]) else {
            return None;
        };
        let symbols = self.symbols.get(&address.wrapping_add_signed(distance.cast_signed().into()))?;
        Some(demangle(&symbols[0].name))
    }
}

/// How often a word of padding repeats at the start, and that word.
fn padding(bytes: &[u8]) -> Option<(usize, u32)> {
    let words = bytes.as_chunks().0;
    let first = u32::from_le_bytes(*words.first()?);
    let is_padding = first == 0 || first == NOP && words.get(1) == words.first();
    is_padding.then(|| (words.iter().take_while(|word| **word == words[0]).count(), first))
}

fn words(bytes: &[u8]) -> String {
    bytes.as_chunks().0.iter().map(|&word| format!("{:08X}", u32::from_le_bytes(word))).collect::<Vec<_>>().join(" ")
}
