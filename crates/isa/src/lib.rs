//! AMD GPU targets, the opcode table, and the decoding and printing of instructions.

mod processor;
mod target;

pub use processor::{Feature, Processor, ProcessorKind};
pub use target::{Isa, Setting, TargetId, TargetIdError};
