//! What callers ask about a mnemonic.

use std::fmt;

use crate::{Isa, Op};

/// The kinds of instruction that counters tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Class {
    ScalarAlu,
    ScalarMemory,
    /// Branches, calls and returns.
    Branch,
    /// `s_waitcnt`, `s_nop` and `s_sleep`.
    Wait,
    Barrier,
    /// `s_endpgm`, traps, messages, priorities and the like.
    Control,
    VectorAlu,
    /// Exponentials, logarithms, reciprocals, roots, sines and cosines.
    Transcendental,
    Matrix,
    Lds,
    /// Buffer, flat, global and scratch accesses, and their cache controls.
    VectorMemory,
    /// Image, interpolation and export instructions.
    Graphics,
}

impl Op {
    pub fn by_name(name: &str) -> Option<Op> {
        Op::ALL.binary_search_by_key(&name, |op| op.name()).ok().map(|index| Op::ALL[index])
    }

    pub fn exists_on(self, isa: Isa) -> bool {
        self.rows().iter().any(|row| row.is_on(isa))
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
