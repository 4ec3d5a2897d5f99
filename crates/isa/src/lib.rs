//! AMD GPU targets, the opcode table, and the decoding and printing of instructions.

mod decode;
mod instruction;
mod op;
mod print;
mod processor;
mod table;
mod target;

pub use decode::{DecodeError, decode};
pub use instruction::*;
pub use op::Class;
pub use processor::{Feature, Processor, ProcessorKind};
pub use table::Op;
pub use target::{Isa, Setting, TargetId, TargetIdError};
