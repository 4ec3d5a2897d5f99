//! Scalar, vector and LDS memory instructions, against plain models written from the manuals.

mod atomics;
pub mod bench;
mod floats;
mod formats;
mod lds;
mod moves;
mod random;
mod scalar;
pub mod state;
mod wave_sync;
mod ways;

use wavetank_isa::Op;

use bench::{check, ops_of};

pub fn asserted() -> Vec<Op> {
    let tables = [moves::cases, atomics::cases, lds::cases, formats::cases, scalar::cases];
    tables.into_iter().flat_map(|cases| ops_of(cases())).chain(wave_sync::asserted()).collect()
}

#[test]
fn loads_and_stores() {
    check(moves::cases());
}

#[test]
fn vector_and_lds_atomics() {
    check(atomics::cases());
}

#[test]
fn lds_operations() {
    check(lds::cases());
}

#[test]
fn lds_direct() {
    check(lds::direct_cases());
}

#[test]
fn buffer_formats() {
    check(formats::cases());
}

#[test]
fn scalar_memory() {
    check(scalar::cases());
}
