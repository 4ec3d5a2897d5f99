//! The loops of a compiled function, and what one iteration of each costs.
//!
//! Instructions are named by their place in the function's code.

mod cost;
mod flow;
mod nest;

use wavetank_isa::{Instruction, Isa};

pub use cost::{Cost, Limit, Link};
pub use flow::Gap;
pub use nest::MAX_DEPTH;

use flow::Flow;

/// An address, and the instruction there unless the bytes are none.
pub type Located = (u64, Option<Instruction>);

pub struct Loop {
    pub header: usize,
    /// Where the edges back to the header start.
    pub latches: Vec<usize>,
    /// In order of address, with those of inner loops.
    pub members: Vec<usize>,
    pub parent: Option<usize>,
    /// One for an outermost loop.
    pub depth: usize,
    pub is_innermost: bool,
    /// `None` if the loop is irreducible: it has several entries, so no place where each iteration starts.
    pub iteration: Option<Pass>,
}

/// The way through some code that has the most instructions, of those that take no edge back.
pub struct Pass {
    pub path: Vec<usize>,
    /// Its links name places in `path`.
    pub cost: Cost,
}

pub struct Function {
    /// Each is followed by those inside it.
    pub loops: Vec<Loop>,
    /// From entry to end, if there is no loop.
    pub body: Option<Pass>,
    /// How many instructions the entry leads to.
    pub reached: usize,
    pub gaps: Vec<(usize, Gap)>,
}

impl Function {
    /// `code` starts at the entry and is in order of address. `None` if it is empty, or if its loops nest deeper than
    /// [`MAX_DEPTH`].
    pub fn analyse(isa: Isa, code: &[Located], is_kernel: bool) -> Option<Self> {
        code.first()?;
        let flow = Flow::of(code, is_kernel);
        let instructions = |path: &[usize]| Vec::from_iter(path.iter().filter_map(|&place| code[place].1.as_ref()));
        let mut paths = flow.paths();
        let mut loops = Vec::new();
        for (mut found, is_reducible) in nest::find(&flow)? {
            found.iteration = is_reducible.then(|| {
                let path = paths.longest(found.header, &found.members, &found.latches);
                Pass { cost: Cost::repeated(isa, &instructions(&path)), path }
            });
            loops.push(found);
        }
        let reached = Vec::from_iter(flow.preorder.iter().copied().filter(|&place| code[place].1.is_some()));
        let body = (loops.is_empty() && !reached.is_empty()).then(|| {
            let path = paths.longest(0, &reached, &reached);
            Pass { cost: Cost::once(isa, &instructions(&path)), path }
        });
        Some(Self { loops, body, reached: reached.len(), gaps: flow.gaps })
    }
}
