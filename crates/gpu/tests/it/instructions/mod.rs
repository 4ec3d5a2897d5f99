//! Every compute instruction has a test that asserts its result.

mod alu;
mod control;
mod cross_lane;
mod matrix;
mod memory;
mod narrow_floats;

use wavetank_isa::{Class, Op};

/// Each family's list comes from the table that drives its tests, and those fail on an opcode that has no meaning.
#[test]
fn every_compute_opcode_has_a_test_that_asserts_its_result() {
    let families = [
        alu::asserted,
        control::asserted,
        cross_lane::asserted,
        matrix::asserted,
        memory::asserted,
        narrow_floats::asserted,
    ];
    let asserted: Vec<Op> = families.iter().flat_map(|family| family()).collect();
    let mut others: Vec<Op> =
        Op::ALL.iter().copied().filter(|op| op.class() != Class::Graphics && !asserted.contains(op)).collect();
    let mut refused = control::refused();
    others.sort();
    refused.sort();
    assert_eq!(others, refused);
}
