//! Collects questions for `llvm-mc`, so that thousands share one run.

use std::collections::{BTreeSet, HashMap};
use std::io::{BufWriter, Write};
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::thread;

use anyhow::{Context, Result, ensure};

/// Two of these follow each candidate. How many come back tells how long the instruction was.
pub const PADDING: u32 = 0xbf80_0007;
const PADDING_TEXT: &str = "s_nop 7";
const SEPARATOR: u32 = 0xbf8d_1234;
const SEPARATOR_TEXT: &str = "s_sethalt 0x1234";

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Candidate {
    pub bits: u128,
    pub bytes: usize,
}

/// An instruction as LLVM prints it, with `!` for each comment by which it marks something as invalid.
#[derive(Clone, PartialEq, Eq)]
pub struct Text(Rc<str>);

impl Text {
    fn new(line: &str) -> Self {
        let mut pieces = line.split("/*");
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            text.push('!');
            text.push_str(piece.split_once("*/").map_or("", |(_, after)| after));
        }
        Text(text.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn mnemonic(&self) -> &str {
        let word = self.0.split(' ').next().unwrap_or_default();
        ["_e32", "_e64", "_sdwa", "_dpp"].iter().find_map(|suffix| word.strip_suffix(suffix)).unwrap_or(word)
    }

    /// Whether the mnemonic names its form, as `_e32` does.
    pub fn has_suffix(&self) -> bool {
        self.0[self.mnemonic().len()..].starts_with('_')
    }

    pub fn operands(&self) -> impl Iterator<Item = &str> {
        self.after_mnemonic().split(", ").filter_map(|operand| operand.split_whitespace().next())
    }

    pub fn after_mnemonic(&self) -> &str {
        self.0.find(' ').map_or("", |space| &self.0[space..])
    }

    pub fn complaints(&self) -> usize {
        self.0.matches('!').count()
    }
}

pub struct Disassembler<'a> {
    target: &'a str,
    answers: HashMap<Candidate, Option<Text>>,
    questions: BTreeSet<Candidate>,
}

impl<'a> Disassembler<'a> {
    pub fn new(target: &'a str) -> Self {
        Disassembler { target, answers: HashMap::new(), questions: BTreeSet::new() }
    }

    /// `None` if LLVM refuses the candidate, takes only part of it, or has yet to be asked.
    pub fn ask(&mut self, candidate: Candidate) -> Option<Text> {
        let answer = self.answers.get(&candidate);
        if answer.is_none() {
            self.questions.insert(candidate);
        }
        answer?.clone()
    }

    pub fn open_questions(&self) -> usize {
        self.questions.len()
    }

    pub fn answer(&mut self) -> Result<()> {
        let questions = std::mem::take(&mut self.questions);
        let listing = self.run(&questions)?;
        let lines: Vec<&str> = listing.lines().map(str::trim).filter(|line| *line != ".text").collect();
        let replies: Vec<_> = lines.split(|line| *line == SEPARATOR_TEXT).collect();
        ensure!(replies.len() == questions.len() + 1, "llvm-mc-22 stopped after {} candidates", replies.len());
        for (question, reply) in questions.into_iter().zip(replies) {
            let text = match reply {
                [line, PADDING_TEXT] | [line, PADDING_TEXT, PADDING_TEXT] => Some(Text::new(line)),
                _ => None,
            };
            self.answers.insert(question, text);
        }
        Ok(())
    }

    fn run(&self, questions: &BTreeSet<Candidate>) -> Result<String> {
        let mut child = Command::new("llvm-mc-22")
            .args(["-triple=amdgcn-amd-amdhsa", "--disassemble", &format!("-mcpu={}", self.target)])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot run llvm-mc-22 (Debian's package llvm-22)")?;
        let mut input = BufWriter::new(child.stdin.take().context("llvm-mc-22 has no input")?);
        let output = thread::scope(|scope| {
            // Brackets keep a refused candidate from swallowing the next one.
            scope.spawn(move || {
                let list = |bytes: &[u8]| format!("{bytes:?}");
                questions.iter().try_for_each(|question| {
                    let padding = PADDING.to_le_bytes();
                    let bytes = [&question.bits.to_le_bytes()[..question.bytes], &padding, &padding].concat();
                    writeln!(input, "{}\n{}", list(&bytes), list(&SEPARATOR.to_le_bytes()))
                })
            });
            child.wait_with_output()
        })?;
        Ok(String::from_utf8(output.stdout)?)
    }
}
