//! Code objects: ELF, offload bundles, metadata, kernel descriptors and line tables.
