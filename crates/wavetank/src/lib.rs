//! An AMD Instinct GPU in software.
