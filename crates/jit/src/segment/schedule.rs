//! Orders a segment's operations so that few values wait, and chooses how many groups to work on at once.

use super::body::Effect;
use crate::frame::MAX_INTERLEAVING;
use crate::graph::{Id, Load, Node};

/// The values that can wait in registers, leaving a few for operands.
const REGISTERS: usize = 12;
/// A longer loop body than this many operations gains nothing from covering more groups.
const LONG_ENOUGH: usize = 40;
/// About how many waiting operations the host looks past, to find the next group's.
const HOST_WINDOW: usize = 20;

#[derive(Clone, Copy)]
pub(super) enum Work {
    Compute(Id),
    Effect(Effect),
}

pub(super) struct Schedule {
    pub works: Vec<Work>,
    /// For each node, whether it is the same in every group.
    pub is_uniform: Vec<bool>,
    /// The most values that wait at once, and the longest chain of operations.
    pressure: usize,
    depth: usize,
}

impl Node {
    /// Whether one instruction can fetch it whenever it is wanted.
    pub(super) fn has_home(&self) -> bool {
        !matches!(self, Node::Operation(_) | Node::Load(_, Load::Halves(_) | Load::Gather { .. }))
    }
}

impl Work {
    pub fn operands(self, nodes: &[Node]) -> impl Iterator<Item = Id> {
        let (operands, stored) = match self {
            Work::Compute(id) => (nodes[id as usize].operands(), None),
            Work::Effect(effect) => (&[][..], Some(effect.operand())),
        };
        operands.iter().copied().chain(stored)
    }
}

impl Schedule {
    pub fn new(nodes: &[Node], effects: &[Effect]) -> Schedule {
        let (mut depths, mut is_uniform) = (Vec::<usize>::new(), Vec::new());
        for node in nodes {
            let operands = node.operands().iter().map(|&id| id as usize);
            depths.push(operands.clone().map(|id| depths[id] + 1).max().unwrap_or(0));
            let varies = matches!(node, Node::Row(_) | Node::MaskByte(_) | Node::Load(..));
            is_uniform.push(!varies && { operands }.all(|id| is_uniform[id]));
        }
        let (mut works, mut is_ready) = (Vec::new(), Vec::from_iter(nodes.iter().map(Node::has_home)));
        for &effect in effects {
            let mut path = vec![effect.operand()];
            while let Some(&id) = path.last() {
                let wanted = nodes[id as usize].operands().iter().filter(|&&operand| !is_ready[operand as usize]);
                if let Some(&deepest) = wanted.max_by_key(|&&operand| depths[operand as usize]) {
                    path.push(deepest);
                    continue;
                }
                path.pop();
                if !std::mem::replace(&mut is_ready[id as usize], true) {
                    works.push(Work::Compute(id));
                }
            }
            works.extend((!matches!(effect, Effect::Reach(_))).then_some(Work::Effect(effect)));
        }

        let (mut waits, mut waiting, mut pressure, mut depth) = (vec![false; nodes.len()], 0, 0, 0);
        for &work in works.iter().rev() {
            if let Work::Compute(id) = work {
                (waiting, depth) = (waiting - usize::from(waits[id as usize]), depth.max(depths[id as usize]));
            }
            for id in work.operands(nodes).map(|id| id as usize).filter(|&id| !nodes[id].has_home() && !is_uniform[id])
            {
                waiting += usize::from(!std::mem::replace(&mut waits[id], true));
            }
            pressure = pressure.max(waiting);
        }
        Schedule { works, is_uniform, pressure, depth }
    }

    /// The instructions for so many groups.
    pub fn cost(&self, groups: usize) -> usize {
        self.works.iter().map(|&work| self.copies(work, groups)).sum()
    }

    pub fn copies(&self, work: Work, groups: usize) -> usize {
        if matches!(work, Work::Compute(id) if self.is_uniform[id as usize]) { 1 } else { groups }
    }

    /// Groups are independent, so interleaving them fills the time that one spends waiting for its last result.
    pub fn interleaving(&self, is_whole: bool) -> usize {
        let length = self.works.len();
        let is_a_chain = length > HOST_WINDOW && 8 * self.depth > length;
        let pays = |groups: usize| match is_a_chain {
            true => groups <= 4 && (groups == 2 || 4 * self.depth > length) && groups * self.pressure <= 4 * REGISTERS,
            false => groups * self.pressure <= REGISTERS && groups / 2 * length < LONG_ENOUGH,
        };
        let most = if is_whole { MAX_INTERLEAVING } else { 2 };
        [8, 4, 2].into_iter().find(|&groups| groups <= most && pays(groups)).unwrap_or(1)
    }
}
