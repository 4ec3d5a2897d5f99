//! Finds loops and their nesting, by Havlak's method: inner loops first, each then standing as its header alone.

use super::Loop;
use super::flow::Flow;

pub const MAX_DEPTH: usize = 64;

#[derive(Clone, Default)]
struct Node {
    /// Where edges to it start, apart from those back.
    entries: Vec<usize>,
    latches: Vec<usize>,
    /// The header of the loop around it.
    owner: Option<usize>,
    /// If it is a header: the instructions and inner headers that its loop holds.
    parts: Vec<usize>,
    /// How many loops deep its loop is.
    height: usize,
    has_side_entry: bool,
}

/// Each loop, without its iteration, and whether it is reducible. `None` beyond [`MAX_DEPTH`].
pub fn find(flow: &Flow) -> Option<Vec<(Loop, bool)>> {
    let mut nodes = vec![Node::default(); flow.successors.len()];
    for (from, successors) in flow.successors.iter().enumerate() {
        for &to in successors {
            if flow.descends(from, to) { nodes[to].latches.push(from) } else { nodes[to].entries.push(from) }
        }
    }
    for &header in flow.preorder.iter().rev() {
        let mut pending = nodes[header].latches.clone();
        while let Some(mut place) = pending.pop() {
            while let Some(owner) = nodes[place].owner {
                place = owner;
            }
            nodes[header].height = nodes[header].height.max(1);
            if !flow.descends(place, header) {
                nodes[header].has_side_entry = true;
                nodes[header].entries.push(place);
            } else if place != header {
                nodes[place].owner = Some(header);
                nodes[header].parts.push(place);
                nodes[header].height = nodes[header].height.max(nodes[place].height + 1);
                pending.append(&mut nodes[place].entries);
            }
        }
        if nodes[header].height > MAX_DEPTH {
            return None;
        }
        nodes[header].parts.sort_unstable();
    }
    let mut loops = Vec::new();
    for header in (0..nodes.len()).filter(|&place| nodes[place].height > 0 && nodes[place].owner.is_none()) {
        list(&nodes, header, None, &mut loops);
    }
    Some(loops)
}

fn list(nodes: &[Node], header: usize, parent: Option<usize>, loops: &mut Vec<(Loop, bool)>) {
    let (node, index) = (&nodes[header], loops.len());
    let (depth, is_innermost) = (parent.map_or(1, |parent| loops[parent].0.depth + 1), node.height == 1);
    let latches = node.latches.clone();
    let found = Loop { header, latches, members: Vec::new(), parent, depth, is_innermost, iteration: None };
    loops.push((found, !node.has_side_entry));
    let mut members = vec![header];
    for &part in &node.parts {
        if nodes[part].height == 0 {
            members.push(part);
        } else {
            let inner = loops.len();
            list(nodes, part, Some(index), loops);
            members.extend(&loops[inner].0.members);
        }
    }
    members.sort_unstable();
    loops[index].0.members = members;
}
