//! LLVM's assembler and disassembler, as the oracle.

use std::io::{Seek, Write};
use std::path::PathBuf;
use std::process::{Command, Output};

use wavetank_isa::Isa;

/// `s_nop 7`. Two follow each candidate, so that an instruction longer than we think shows by swallowing one.
const PADDING: [u8; 4] = 0xbf80_0007_u32.to_le_bytes();
const PADDING_TEXT: &str = "s_nop 7";
/// Two unlikely instructions, which a random one cannot imitate.
const SEPARATOR: [u8; 8] = 0xbf8d_1234_bf8d_4321_u64.to_le_bytes();
const SEPARATOR_TEXT: &str = "\ts_sethalt 0x4321\n\ts_sethalt 0x1234\n";

pub struct Llvm {
    program: PathBuf,
    cpu: &'static str,
}

/// How LLVM reads a candidate.
pub struct Reading {
    pub text: String,
    /// Whether the instruction was the whole candidate, and no more.
    pub whole: bool,
}

pub struct Encoded {
    pub text: String,
    pub bytes: Vec<u8>,
}

impl Llvm {
    pub fn find(isa: Isa) -> Option<Llvm> {
        Some(Llvm { program: wavetank_testkit::tool("llvm-mc-22")?, cpu: isa.name() })
    }

    fn run(&self, flag: &str, input: &str) -> Output {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(input.as_bytes()).unwrap();
        file.rewind().unwrap();
        let arguments = ["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={}", self.cpu), flag];
        Command::new(&self.program).args(arguments).stdin(file).output().unwrap()
    }

    pub fn disassemble(&self, candidates: &[Vec<u8>]) -> Vec<Option<Reading>> {
        // Brackets keep a refused candidate from swallowing the next one.
        let separator = format!("{SEPARATOR:?}");
        let line = |bytes: &Vec<u8>| format!("{:?}\n{separator}\n", [&bytes[..], &PADDING, &PADDING].concat());
        let output = self.run("--disassemble", &candidates.iter().map(line).collect::<String>());
        let listing = String::from_utf8(output.stdout).unwrap();
        let readings: Vec<_> = listing.split_terminator(SEPARATOR_TEXT).map(reading).collect();
        if readings.len() == candidates.len() {
            return readings;
        }
        assert!(candidates.len() > 1, "llvm-mc crashes on {candidates:02x?}");
        let (first, second) = candidates.split_at(candidates.len() / 2);
        self.disassemble(first).into_iter().chain(self.disassemble(second)).collect()
    }

    /// Whether the assembler has each mnemonic, with its suffix, on this target.
    pub fn knows(&self, mnemonics: &[String]) -> Vec<bool> {
        let output = self.run("--show-encoding", &(mnemonics.join("\n") + "\n"));
        let mut known = vec![true; mnemonics.len()];
        for error in String::from_utf8(output.stderr).unwrap().lines().filter_map(|line| line.strip_prefix("<stdin>:"))
        {
            let line: usize = error.split(':').next().unwrap().parse().unwrap();
            known[line - 1] = error.ends_with("too few operands for instruction");
        }
        known
    }

    /// Each line's encoding, or `None` where the assembler refuses it.
    pub fn assemble(&self, lines: &[&str]) -> Vec<Option<Encoded>> {
        self.assemble_with("", lines)
    }

    pub fn assemble_with(&self, prelude: &str, lines: &[&str]) -> Vec<Option<Encoded>> {
        let source: String = lines.iter().map(|line| format!("{line}\n.byte 0\n")).collect();
        let output = self.run("--show-encoding", &(prelude.to_owned() + &source));
        let listing = String::from_utf8(output.stdout).unwrap();
        let encodings: Vec<_> = listing.split_terminator("\t.byte\t0\n").map(encoding).collect();
        assert_eq!(encodings.len(), lines.len(), "{}", String::from_utf8_lossy(&output.stderr));
        encodings
    }
}

fn reading(reply: &str) -> Option<Reading> {
    let lines: Vec<&str> = reply.lines().map(str::trim).filter(|line| *line != ".text").collect();
    let (first, rest) = lines.split_first()?;
    Some(Reading { text: first.to_string(), whole: rest == [PADDING_TEXT; 2] })
}

fn encoding(reply: &str) -> Option<Encoded> {
    let (text, list) = reply.split_once("; encoding: [")?;
    // A letter stands for the bits of a symbol.
    let byte = |byte: &str| byte.strip_prefix("0x").map_or(0, |digits| u8::from_str_radix(digits, 16).unwrap());
    let bytes = list.split_once(']')?.0.split(',').map(byte).collect();
    Some(Encoded { text: text.lines().last()?.trim().into(), bytes })
}
