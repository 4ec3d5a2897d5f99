//! The instruction decoder and printer, on every instruction set.

#![no_main]

use wavetank_isa::{Isa, decode};

libfuzzer_sys::fuzz_target!(|code: &[u8]| {
    for isa in Isa::ALL {
        for start in (0..code.len()).step_by(4) {
            let Ok(instruction) = decode(isa, &code[start..]) else { continue };
            assert_eq!(decode(isa, &code[start..][..instruction.size.into()]), Ok(instruction));
            assert!(instruction.display(isa).to_string().starts_with(instruction.op.name()));
            let _ = instruction.branch_target(u64::MAX);
        }
    }
});
