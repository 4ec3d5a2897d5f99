//! What a segment computes for one group of eight lanes, as host operations on values that are assigned once.

use std::cell::RefCell;

use foldhash::HashMap;

use crate::x86::{Mem, Vex, avx};

pub(crate) type Id = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Constant([u32; 8]),
    Slot(u8),
    /// What the row held before the segment.
    Row(u16),
    /// A dword of the frame, in every lane.
    Field(Mem),
    /// Outside any loop: one group of a row, and its first lane in every lane.
    Group(u16, usize),
    Leader(u16, usize),
    /// A mask's byte for the group, in every byte.
    MaskByte(u8),
    Load(Place, Load),
    Operation(Operation),
}

/// Guest memory, as a distance from the start of a guard's span.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub guard: usize,
    pub offset: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Load {
    /// One instruction, at the first lane's address.
    Regular(Vex),
    /// Sixteen bytes from there, and sixteen from so much further on.
    Halves(usize),
    /// As many elements of this size as a vector holds, each from the address of the next of these lanes. One that is
    /// smaller than a dword is repeated to fill it.
    Gather { bytes: u8, lanes: &'static [usize] },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Operation {
    pub vex: Vex,
    pub form: Form,
    pub operands: [Id; 3],
    pub immediate: Option<u8>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Form {
    Unary,
    /// The source is a register, and this extends the opcode.
    Shift(u8),
    /// The destination is encoded as other instructions' last source is.
    Narrowing,
    Binary,
    Commutative,
    /// The second where the third's sign is set.
    Select,
    /// The opcode is that of the 132 order.
    MultiplyAdd,
}

impl Node {
    pub fn operands(&self) -> &[Id] {
        let Node::Operation(Operation { form, operands, .. }) = self else { return &[] };
        match form {
            Form::Unary | Form::Shift(_) | Form::Narrowing => &operands[..1],
            Form::Binary | Form::Commutative => &operands[..2],
            Form::Select | Form::MultiplyAdd => operands,
        }
    }
}

#[derive(Default)]
pub(crate) struct Graph(RefCell<(Vec<Node>, HashMap<Node, Id>)>);

impl Graph {
    /// Equal nodes are one.
    pub fn add(&self, node: Node) -> Value<'_> {
        let (nodes, known) = &mut *self.0.borrow_mut();
        let id = *known.entry(node).or_insert_with(|| {
            nodes.push(node);
            nodes.len() as Id - 1
        });
        Value { graph: self, id }
    }

    pub fn splat(&self, dword: u32) -> Value<'_> {
        self.add(Node::Constant([dword; 8]))
    }

    /// Each comes after its operands.
    pub fn into_nodes(self) -> Vec<Node> {
        self.0.into_inner().0
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Value<'g> {
    pub graph: &'g Graph,
    pub id: Id,
}

/// A value, or a number for every lane.
pub(crate) trait Operand<'g>: Copy {
    fn within(self, graph: &'g Graph) -> Value<'g>;
}

impl<'g> Operand<'g> for Value<'g> {
    fn within(self, _: &'g Graph) -> Value<'g> {
        self
    }
}

impl<'g> Operand<'g> for u32 {
    fn within(self, graph: &'g Graph) -> Value<'g> {
        graph.splat(self)
    }
}

impl<'g> Operand<'g> for f32 {
    fn within(self, graph: &'g Graph) -> Value<'g> {
        graph.splat(self.to_bits())
    }
}

impl<'g> Value<'g> {
    pub fn like(self, other: impl Operand<'g>) -> Value<'g> {
        other.within(self.graph)
    }

    pub fn constant(self) -> Option<u32> {
        match self.graph.0.borrow().0[self.id as usize] {
            Node::Constant(lanes) if lanes == [lanes[0]; 8] => Some(lanes[0]),
            _ => None,
        }
    }

    /// The numbers that it is sure to be one of.
    pub fn choices(self) -> Option<[u32; 2]> {
        let [clear, set, _] = self.made_by(avx::BLEND_BY_SIGN, Form::Select, None).unwrap_or([self; 3]);
        Some([clear.constant()?, set.constant()?])
    }

    /// The operands, if this is the result of such an operation.
    pub fn made_by(self, vex: Vex, form: Form, immediate: Option<u8>) -> Option<[Value<'g>; 3]> {
        match self.graph.0.borrow().0[self.id as usize] {
            Node::Operation(it) if (it.vex, it.form, it.immediate) == (vex, form, immediate) => {
                Some(it.operands.map(|id| Value { id, ..self }))
            }
            _ => None,
        }
    }

    pub fn apply(self, vex: Vex, form: Form, [second, third]: [Value<'g>; 2], immediate: Option<u8>) -> Value<'g> {
        self.graph.add(Node::Operation(Operation { vex, form, operands: [self.id, second.id, third.id], immediate }))
    }

    pub fn unary(self, vex: Vex, immediate: Option<u8>) -> Value<'g> {
        self.apply(vex, Form::Unary, [self; 2], immediate)
    }

    pub fn binary(self, vex: Vex, other: impl Operand<'g>) -> Value<'g> {
        self.apply(vex, Form::Binary, [self.like(other), self], None)
    }

    pub fn commutative(self, vex: Vex, other: impl Operand<'g>) -> Value<'g> {
        self.apply(vex, Form::Commutative, [self.like(other), self], None)
    }
}
