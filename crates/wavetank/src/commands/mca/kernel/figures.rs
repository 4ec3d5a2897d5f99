//! The figures of each loop, tied to addresses and source lines. These structures are the JSON format.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Serialize;
use wavetank_isa::{Isa, Resource};
use wavetank_mca::loops::{Function, Gap, Limit, Loop, MAX_DEPTH, Pass};
use wavetank_object::demangle;

use crate::commands::disasm::listing::Line;
use crate::commands::disasm::source::Source;

const FORMAT_VERSION: u32 = 1;
pub const CLOCKS_PER_SLOT: f64 = 4.0;
const MODEL: &str = "These figures come from LLVM's scheduling model. It counts one wave's issue slots, of 4 clocks \
    each, and knows no caches, no other waves and no trip counts: a load takes a fixed time, and nothing fills a \
    wait. For the time that a kernel takes on a whole GPU, use `wavetank profile`.";

#[derive(Serialize)]
pub struct Report {
    format_version: u32,
    pub model: &'static str,
    pub kernels: Vec<KernelReport>,
}

#[derive(Serialize)]
pub struct KernelReport {
    symbol: String,
    pub name: String,
    pub target: String,
    pub instructions: usize,
    pub loops: Vec<LoopReport>,
    /// Only if there is no loop.
    pub body: Option<Figures>,
    pub sources: Vec<Span>,
    pub not_followed: Vec<NotFollowed>,
}

#[derive(Serialize)]
pub struct LoopReport {
    pub number: usize,
    parent: Option<usize>,
    pub depth: usize,
    pub innermost: bool,
    irreducible: bool,
    pub header: u64,
    pub back_edges: Vec<u64>,
    pub instructions: usize,
    /// Of the branch that closes it, which is as a rule the loop's statement.
    pub source: Option<Source>,
    pub sources: Vec<Span>,
    pub iteration: Option<Figures>,
}

#[derive(Serialize)]
pub struct Span {
    pub file: String,
    pub first_line: u32,
    pub last_line: u32,
    instructions: usize,
}

#[derive(Serialize)]
pub struct NotFollowed {
    pub kind: &'static str,
    #[serde(flatten)]
    pub at: Place,
}

#[derive(Serialize)]
pub struct Place {
    pub address: u64,
    pub text: String,
    pub source: Option<Source>,
}

#[derive(Serialize)]
pub struct Figures {
    pub instructions: usize,
    pub slots: f64,
    pub clocks: f64,
    pub bound: Share,
    pub limits: Vec<Share>,
    pub resources: Vec<Share>,
    pub matrix_instructions: usize,
    pub matrix_slots: u64,
    pub matrix_share: f64,
    pub barriers: usize,
    pub nops: usize,
    pub nop_slots: u64,
    pub slots_with_full_nops: f64,
    pub slots_lost_to_nops: f64,
    pub chain_iterations: usize,
    pub chain: Vec<ChainLink>,
}

#[derive(Serialize)]
pub struct Share {
    #[serde(rename = "name", serialize_with = "serialize_limit")]
    pub limit: Limit,
    pub slots: f64,
    pub share: f64,
}

#[derive(Serialize)]
pub struct ChainLink {
    #[serde(flatten)]
    pub first: Place,
    pub instructions: usize,
    pub slots: u64,
    #[serde(serialize_with = "serialize_limit")]
    pub limit: Limit,
}

pub fn limit_name(limit: Limit) -> &'static str {
    match limit {
        Limit::Issue => "issue",
        Limit::Dependency => "dependency",
        Limit::Waitcnt => "s_waitcnt",
        Limit::WriteOrder => "write order",
        Limit::Resource(resource) => resource.name(),
    }
}

fn serialize_limit<S: serde::Serializer>(limit: &Limit, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(limit_name(*limit))
}

impl Report {
    pub fn new(kernels: Vec<KernelReport>) -> Self {
        Self { format_version: FORMAT_VERSION, model: MODEL, kernels }
    }
}

impl KernelReport {
    pub fn new(symbol: &str, target: &str, isa: Isa, lines: &[Line], is_kernel: bool) -> Result<Self> {
        let code = Vec::from_iter(lines.iter().map(|line| (line.address, line.instruction)));
        let Function { loops, body, reached, gaps } = Function::analyse(isa, &code, is_kernel)
            .with_context(|| format!("its loops nest more than {MAX_DEPTH} deep"))?;
        let not_followed = gaps.into_iter().map(|(place, gap)| NotFollowed {
            kind: match gap {
                Gap::Call => "call",
                Gap::IndirectJump => "indirect jump",
                Gap::BranchOutside => "branch out of the code",
                Gap::NoInstruction => "no instruction",
            },
            at: Place::of(&lines[place]),
        });
        Ok(Self {
            symbol: symbol.into(),
            name: demangle(symbol),
            target: target.into(),
            instructions: reached,
            loops: loops.iter().enumerate().map(|(index, found)| LoopReport::new(index, found, lines)).collect(),
            body: body.map(|pass| Figures::new(&pass, lines)),
            sources: spans(lines.iter()),
            not_followed: not_followed.collect(),
        })
    }
}

impl LoopReport {
    fn new(index: usize, found: &Loop, lines: &[Line]) -> Self {
        let way_round = found.iteration.as_ref().map_or(&found.members, |pass| &pass.path);
        let branches = way_round.iter().rev().map(|&place| &lines[place]).filter(|line| line.branch_target.is_some());
        let members = found.members.iter().map(|&place| &lines[place]);
        Self {
            number: index + 1,
            parent: found.parent.map(|parent| parent + 1),
            depth: found.depth,
            innermost: found.is_innermost,
            irreducible: found.iteration.is_none(),
            header: lines[found.header].address,
            back_edges: found.latches.iter().map(|&place| lines[place].address).collect(),
            instructions: found.members.len(),
            source: branches.take(1).chain(members.clone()).find_map(source_of).cloned(),
            sources: spans(members),
            iteration: found.iteration.as_ref().map(|pass| Figures::new(pass, lines)),
        }
    }
}

impl Figures {
    fn new(Pass { path, cost }: &Pass, lines: &[Line]) -> Self {
        let share = |limit, slots: f64| Share { limit, slots, share: slots / cost.slots };
        let busy = |resource: Resource| share(Limit::Resource(resource), cost.busy[resource as usize] as f64);
        let mut resources = Vec::from_iter(Resource::ALL.into_iter().map(busy).filter(|it| it.slots > 0.0));
        resources.sort_by(|a, b| b.slots.total_cmp(&a.slots));
        let chain = cost.chain.iter().map(|link| ChainLink {
            first: Place::of(&lines[path[link.first]]),
            instructions: link.count,
            slots: link.slots,
            limit: link.limit,
        });
        Self {
            instructions: path.len(),
            slots: cost.slots,
            clocks: cost.slots * CLOCKS_PER_SLOT,
            bound: match cost.bound {
                Limit::Resource(resource) => busy(resource),
                limit => share(limit, cost.limits[0].1),
            },
            limits: cost.limits.iter().map(|&(limit, slots)| share(limit, slots)).collect(),
            resources,
            matrix_instructions: cost.matrix_instructions,
            matrix_slots: cost.matrix_busy,
            matrix_share: cost.matrix_busy as f64 / cost.slots,
            barriers: cost.barriers,
            nops: cost.nops,
            nop_slots: cost.nop_slots,
            slots_with_full_nops: cost.slots_with_full_nops,
            slots_lost_to_nops: cost.slots_lost_to_nops,
            chain_iterations: cost.chain_iterations,
            chain: chain.collect(),
        }
    }
}

impl Place {
    fn of(line: &Line) -> Self {
        Self { address: line.address, text: line.text.clone(), source: source_of(line).cloned() }
    }
}

/// Line zero marks code that the compiler made up.
fn source_of(line: &Line) -> Option<&Source> {
    line.source.as_ref().filter(|source| source.line > 0)
}

/// The file with the most instructions comes first.
fn spans<'a>(lines: impl Iterator<Item = &'a Line>) -> Vec<Span> {
    let mut files = BTreeMap::new();
    for Source { file, line, .. } in lines.filter_map(source_of) {
        let start = || Span { file: file.clone(), first_line: *line, last_line: *line, instructions: 0 };
        let span = files.entry(file).or_insert_with(start);
        (span.first_line, span.last_line) = (span.first_line.min(*line), span.last_line.max(*line));
        span.instructions += 1;
    }
    let mut spans = Vec::from_iter(files.into_values());
    spans.sort_by_key(|span| Reverse(span.instructions));
    spans
}
