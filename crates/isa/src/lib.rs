//! AMD GPU targets, the opcode table, and the decoding, printing and parsing of instructions.

mod assemble;
mod constant;
mod decode;
mod instruction;
mod names;
mod op;
mod print;
mod processor;
mod registers;
mod schedule;
mod table;
mod target;

pub use assemble::{Assembled, Symbols, SyntaxError, assemble, evaluate, is_name_character, suggestion};
pub use decode::{DecodeError, decode};
pub use instruction::*;
pub use op::Class;
pub use processor::{Feature, Processor, ProcessorKind};
pub use registers::{FIRST_AGPR, FIRST_VGPR, REGISTERS, SCC};
pub use schedule::{Resource, Schedule};
pub use table::Op;
pub use target::{Isa, Setting, TargetId, TargetIdError};
