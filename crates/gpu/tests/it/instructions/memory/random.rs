//! No instruction, with any registers, panics or touches the host's memory.
#![allow(unsafe_code)]

use std::collections::HashSet;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use wavetank_exec::{PRIVATE_APERTURE, Region, SHARED_APERTURE};
use wavetank_isa::{Instruction, Isa, decode};

use super::bench::{Bench, CANARY, FIRST_CASE, MARGIN};
use super::state::{ARENA, Dice, LDS, LDS_BYTES, Noise, State, TRIALS};

const ROUNDS: usize = 1000;

/// The first byte's fixed bits and their number, for each encoding. Those of memory come twice.
const ENCODINGS: [(u32, u32); 17] = [
    (0b0, 1),
    (0b10, 2),
    (0b1011, 4),
    (0b1_0111_1101, 9),
    (0b1_0111_1111, 9),
    (0b011_1111, 7),
    (0b011_1110, 7),
    (0b11_0100, 6),
    (0b1_1010_0111, 9),
    (0b11_0000, 6),
    (0b11_0110, 6),
    (0b11_0110, 6),
    (0b11_0111, 6),
    (0b11_0111, 6),
    (0b11_1000, 6),
    (0b11_1000, 6),
    (0b11_1010, 6),
];

/// Many bytes are zero or small, so that unused fields are clear and registers exist.
fn instruction(isa: Isa, rng: &mut Rng) -> (Instruction, Vec<u8>) {
    let (prefix, bits) = ENCODINGS[rng.usize(..ENCODINGS.len())];
    loop {
        let mut bytes = [0; 16].map(|_: u8| rng.u8(..) & [0, 0x0e, 0x0f, 0xff][rng.usize(..4)]);
        let low = rng.u32(..) & 0xffff_0000 | u32::from_le_bytes([bytes[0], bytes[1], 0, 0]);
        bytes[..4].copy_from_slice(&(prefix << (32 - bits) | low << bits >> bits).to_le_bytes());
        if let Ok(decoded) = decode(isa, &bytes) {
            return (decoded, bytes[..decoded.size.into()].to_vec());
        }
    }
}

/// A value at or near the edge of something.
fn edge(state: &State, dice: &mut Dice) -> u64 {
    let [first, second] = state.bases;
    let global = [first, first + 512, first + ARENA as u64, second, second + ARENA as u64 - 256];
    let other = [0, 0, 64, LDS_BYTES as u64, 1 << 31, 1 << 32, SHARED_APERTURE, PRIVATE_APERTURE, 0xffff << 32];
    let near = if dice.rng.bool() { dice.pick(&global) } else { dice.pick(&other) };
    near.wrapping_add_signed(dice.pick(&[0, 0, 0, 4, -1, -4, -8, -16, -252, -256]))
}

fn sharpen(state: &mut State, dice: &mut Dice) {
    for first in (0..16).step_by(2) {
        let (start, step, slots) = (edge(state, dice), dice.pick(&[0, 1, 4, 4, 16]), dice.slots(64));
        (0..64).for_each(|lane| state.set(first, 2, lane, start.wrapping_add(step * u64::from(slots[lane])).into()));
    }
    for first in (0..64).step_by(4) {
        let layout = dice.pick(&[0, 0, 0, 16 << 48, 0x8004 << 48]);
        state.set_pair(first, edge(state, dice) | layout);
        state.s[first + 2] = dice.pick(&[0, 4, 100, ARENA as u32, u32::MAX]);
    }
    state.m0 = edge(state, dice) as u32;
    state.mode = dice.rng.u32(..) & dice.pick(&[0x3ff, 0x3ff, 0x3ff, !(1 << 28)]);
}

#[test]
fn random_instructions_neither_panic_nor_stray() {
    let (noise, mut ops, mut writes) = (Noise::new(), HashSet::new(), 0);
    for (seed, isa) in Isa::ALL.into_iter().enumerate() {
        let Some(mut bench) = Bench::new(isa, ["s_nop 0; .fill 40, 4, 0"].into_iter()) else { return };
        let memory = bench.rig.device.memory().clone();
        let mut frame = vec![0; FIRST_CASE as usize];
        memory.read(bench.entry, &mut frame).unwrap();
        for round in 0..ROUNDS {
            let mut dice = Dice::new(Rng::with_seed((round << 8 | seed) as u64), round % TRIALS);
            let (instructions, code): (Vec<_>, Vec<_>) = (0..3).map(|_| instruction(isa, &mut dice.rng)).unzip();
            // The last round may have overwritten the frame.
            let end = 0xbf81_0000u32.to_le_bytes();
            memory.write(bench.entry, &[&frame[..], &code.concat(), &end].concat()).unwrap();
            let mut before = bench.state(0, &noise, &mut dice);
            sharpen(&mut before, &mut dice);
            let after = catch_unwind(AssertUnwindSafe(|| bench.run(&before, round / TRIALS % 2, false)));
            let after = after.unwrap_or_else(|_| panic!("{} panics at {instructions:#?}", isa.name()));
            let leaked = u32::from_le_bytes([CANARY; 4]);
            let has_leaked = after.s.contains(&leaked) || after.v.as_flattened().contains(&leaked);
            assert!(!has_leaked, "{} reads the host's memory at {instructions:#?}", isa.name());
            ops.insert(instructions[0].op);
            writes += usize::from(after.memory[..LDS] != before.memory[..LDS]);
        }
        for arena in &bench.arenas {
            // SAFETY: this is the allocation's own range, which it unmaps before it frees it.
            unsafe { memory.map(Region { start: arena.address(), len: arena.len(), writable: true, borrowed: false }) };
            for start in [0, MARGIN + ARENA as u64] {
                let mut margin = [0; MARGIN as usize];
                arena.read(start, &mut margin).unwrap();
                assert!(margin == [CANARY; MARGIN as usize], "{} wrote the host's memory", isa.name());
            }
        }
    }
    assert!(ops.len() > 800 && writes > 50, "only {} opcodes ran, and {writes} wrote memory", ops.len());
}
