//! Code objects: ELF, offload bundles, metadata, kernel descriptors and line tables.

mod descriptor;

pub use descriptor::KernelDescriptor;
