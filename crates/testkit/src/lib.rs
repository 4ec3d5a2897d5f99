//! Finds the compilers, the runtime and the reference data that tests use.
