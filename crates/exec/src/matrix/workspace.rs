//! Where the micro-ops of one matrix instruction keep its unpacked operands, which outgrow a wave's temporary rows.

use std::cell::Cell;

use crate::micro_op::Flow;
use crate::number::Float;
use crate::wave::LANES;

/// A quarter of the lanes.
pub(super) const SPAN: usize = 16;
/// The largest operands have 2,048 elements.
pub(super) const SPANS: usize = 128;

pub(super) type Span<T> = [T; SPAN];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    A,
    B,
}

/// A or B. The elements of one k are together: each block's rows of A, or its columns of B.
#[repr(C, align(64))]
pub(super) struct Panel {
    pub values: [Span<f32>; SPANS],
    /// Signed, with 12 fraction bits. Only `aligned` uses these and the exponents.
    pub significands: [Span<i32>; SPANS],
    pub exponents: [Span<i32>; SPANS],
    /// For each 32 values of k, the scale of each row or column.
    pub scales: [f64; LANES],
    /// Whether a product with one of the values may be no f32.
    pub is_extreme: bool,
}

impl Panel {
    /// Sets `is_extreme`.
    #[inline(always)]
    pub fn survey(&mut self, spans: usize) {
        let (mut least, mut greatest) = (u32::MAX, 0);
        for value in self.values[..spans].as_flattened() {
            let magnitude = value.abs().to_bits();
            (least, greatest) = (least.min(magnitude.wrapping_sub(1)), greatest.max(magnitude));
        }
        self.is_extreme = least < f32::two_to(-63).to_bits() || greatest >= f32::two_to(63).to_bits();
    }
}

pub(super) struct Workspace {
    pub panels: [Panel; 2],
    /// The k of each element of a sparse A.
    pub positions: [Span<u8>; SPANS],
}

impl Workspace {
    #[cold]
    fn new() -> Box<Workspace> {
        const EMPTY: Panel = Panel {
            values: [[0.0; _]; _],
            significands: [[0; _]; _],
            exponents: [[0; _]; _],
            scales: [0.0; _],
            is_extreme: false,
        };
        Box::new(Workspace { panels: [EMPTY; 2], positions: [[0; _]; _] })
    }

    #[inline(always)]
    pub fn panel(&mut self, side: u16) -> &mut Panel {
        &mut self.panels[usize::from(side) % 2]
    }
}

thread_local! {
    /// An instruction never moves between threads, and leaves nothing here for the next.
    static WORKSPACE: Cell<Option<Box<Workspace>>> = const { Cell::new(None) };
}

/// The body of a handler. `LocalKey::with` might not inline it, and it would lose the wide instructions.
#[inline(always)]
pub(super) fn with_workspace(work: impl FnOnce(&mut Workspace)) -> Flow {
    let mut workspace = WORKSPACE.take().unwrap_or_else(Workspace::new);
    work(&mut workspace);
    WORKSPACE.set(Some(workspace));
    Flow::Next
}

/// A handler that gets the workspace too.
macro_rules! workspace_handler {
    (|$cx:ident, $workspace:ident| $body:expr) => {
        $crate::micro_op::vector_handler!(|$cx| $crate::matrix::workspace::with_workspace(
            #[inline(always)]
            |$workspace| $body
        ))
    };
}
pub(super) use workspace_handler;
