//! A function's control-flow graph, with a node for each instruction.

use std::cmp::Reverse;

use wavetank_isa::{Class, Instruction, Op, Operand};

use super::Located;

/// Where the calling convention keeps it.
const RETURN_ADDRESS: Operand = Operand::Scalar { first: 30, count: 2 };

/// Somewhere that control goes and the graph does not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gap {
    /// Control is taken to come back.
    Call,
    IndirectJump,
    /// To another function, or into the middle of an instruction.
    BranchOutside,
    NoInstruction,
}

pub struct Flow {
    /// Empty for what is not reached.
    pub successors: Vec<Vec<usize>>,
    pub gaps: Vec<(usize, Gap)>,
    /// What the entry leads to, as a depth-first search meets it.
    pub preorder: Vec<usize>,
    /// When that search entered and left each instruction.
    visits: Vec<(usize, usize)>,
}

impl Flow {
    pub fn of(code: &[Located], is_kernel: bool) -> Self {
        let (successors, visits) = (vec![Vec::new(); code.len()], vec![(0, 0); code.len()]);
        let mut flow = Self { successors, gaps: Vec::new(), preorder: Vec::new(), visits };
        let (mut stack, mut time) = (vec![(0, false)], 0);
        while let Some((place, is_leaving)) = stack.pop() {
            time += 1;
            if is_leaving {
                flow.visits[place].1 = time;
            } else if flow.visits[place].0 == 0 {
                flow.visits[place].0 = time;
                flow.preorder.push(place);
                let (successors, gap) = exits(code, place, is_kernel);
                stack.push((place, true));
                stack.extend(successors.iter().map(|&next| (next, false)));
                flow.successors[place] = successors;
                flow.gaps.extend(gap.map(|gap| (place, gap)));
            }
        }
        flow.gaps.sort_by_key(|(place, _)| *place);
        flow
    }

    /// Whether the search came to `place` by way of `ancestor`. An edge to an ancestor is an edge back.
    pub fn descends(&self, place: usize, ancestor: usize) -> bool {
        let (inner, outer) = (self.visits[place], self.visits[ancestor]);
        outer.0 <= inner.0 && inner.1 <= outer.1
    }

    pub fn paths(&self) -> Paths<'_> {
        Paths { flow: self, best: vec![(0, 0); self.visits.len()] }
    }
}

/// Finds paths in time that depends on the region and not on the function.
pub struct Paths<'a> {
    flow: &'a Flow,
    /// The length of the longest path to each instruction, and its last step.
    best: Vec<(usize, usize)>,
}

impl Paths<'_> {
    /// `start` must lead to all of `region`, and be its only entry.
    pub fn longest(&mut self, start: usize, region: &[usize], ends: &[usize]) -> Vec<usize> {
        let mut region = region.to_vec();
        region.sort_by_key(|&place| Reverse(self.flow.visits[place].1));
        region.iter().for_each(|&place| self.best[place] = (0, start));
        for &place in &region {
            for &next in self.flow.successors[place].iter().filter(|&&next| !self.flow.descends(place, next)) {
                self.best[next] = self.best[next].max((self.best[place].0 + 1, place));
            }
        }
        let end = ends.iter().copied().max_by_key(|&end| self.best[end].0);
        let mut path = Vec::from_iter(std::iter::successors(end, |&at| (at != start).then(|| self.best[at].1)));
        path.reverse();
        path
    }
}

fn exits(code: &[Located], place: usize, is_kernel: bool) -> (Vec<usize>, Option<Gap>) {
    let (address, Some(instruction)) = code[place] else { return (Vec::new(), Some(Gap::NoInstruction)) };
    let find = |address| code.binary_search_by_key(&address, |(address, _)| *address).ok();
    let next = Vec::from_iter((place + 1 < code.len()).then_some(place + 1));
    let (mut successors, target) = match instruction.op {
        Op::S_ENDPGM | Op::S_ENDPGM_SAVED | Op::S_ENDPGM_ORDERED_PS_DONE => return (Vec::new(), None),
        Op::S_CALL_B64 | Op::S_SWAPPC_B64 => return (next, Some(Gap::Call)),
        Op::S_CBRANCH_I_FORK | Op::S_CBRANCH_G_FORK | Op::S_CBRANCH_JOIN => return (next, Some(Gap::IndirectJump)),
        Op::S_SETPC_B64 => match far_target(&code[..place], &instruction) {
            None if !is_kernel && instruction.src[0] == RETURN_ADDRESS => return (Vec::new(), None),
            target => (Vec::new(), target),
        },
        Op::S_BRANCH => (Vec::new(), instruction.branch_target(address)),
        op if op.class() != Class::Branch => return (next, None),
        _ => match instruction.branch_target(address) {
            None => (Vec::new(), None),
            target => (next, target),
        },
    };
    let Some(target) = target else { return (successors, Some(Gap::IndirectJump)) };
    let Some(target) = find(target) else { return (successors, Some(Gap::BranchOutside)) };
    successors.push(target);
    successors.dedup();
    (successors, None)
}

/// Beyond a branch's reach of 128 KiB, compilers add a constant to the program counter and jump to the sum.
fn far_target(before: &[Located], jump: &Instruction) -> Option<u64> {
    let mut before = before.iter().rev().filter(|(_, it)| it.is_none_or(|it| it.op != Op::S_NOP));
    let [(_, high), (_, low), (address, get)] = [*before.next()?, *before.next()?, *before.next()?];
    let (get, Operand::Scalar { first, .. }) = (get?, jump.src[0]) else { return None };
    let added = |instruction: Instruction, op, first| {
        let register = Operand::Scalar { first, count: 1 };
        match instruction.src[1] {
            _ if (instruction.op, instruction.dst, instruction.src[0]) != (op, register, register) => None,
            Operand::Literal(bits) => Some(u64::from(bits)),
            Operand::Int(value) => Some(i32::from(value).cast_unsigned().into()),
            _ => None,
        }
    };
    let distance = added(high?, Op::S_ADDC_U32, first.checked_add(1)?)? << 32 | added(low?, Op::S_ADD_U32, first)?;
    (get.op == Op::S_GETPC_B64 && get.dst == jump.src[0]).then(|| address.wrapping_add(4).wrapping_add(distance))
}
