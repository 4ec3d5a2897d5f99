//! Code objects: ELF, offload bundles, metadata, kernel descriptors and line tables.
//!
//! [`Contents::of`] finds the [`CodeObject`]s in a file; each gives its [`Kernel`]s and the [`Image`] to load.
//! A [`Symbolizer`] turns addresses back into names and source lines. Any bytes at all are safe input.

mod bundle;
mod code_object;
mod compression;
mod contents;
mod demangle;
mod descriptor;
mod elf;
mod error;
mod image;
mod lines;
mod metadata;
mod names;
mod symbolizer;

pub use code_object::{CodeObject, CodeSymbol, Kernel};
pub use contents::{Contents, Skipped};
pub use demangle::demangle;
pub use descriptor::KernelDescriptor;
pub use error::Error;
pub use image::{Image, Segment};
pub use lines::SourceLine;
pub use metadata::{ArgumentMetadata, KernelMetadata};
pub use names::{name_rank, parameter_types};
pub use symbolizer::Symbolizer;
