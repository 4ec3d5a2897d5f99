//! All that a case can change, as plain arrays; and the random choices that make its first state.

use std::fmt::Debug;

use fastrand::Rng;
use wavetank_exec::Cause;
use wavetank_isa::Isa;

/// `State::memory` holds two allocations, then LDS, then 64 bytes of scratch for each lane in turn.
pub const ARENA: usize = 2040;
pub const LDS: usize = 2 * ARENA;
pub const LDS_BYTES: usize = 2560;
pub const SCRATCH: usize = LDS + LDS_BYTES;
const MEMORY: usize = SCRATCH + 64 * 64;
pub const TRIALS: usize = 4;

#[derive(Clone)]
pub struct State {
    pub isa: Isa,
    /// The addresses of the allocations.
    pub bases: [u64; 2],
    /// The address of the case.
    pub pc: u64,
    pub v: [[u32; 64]; 16],
    pub s: [u32; 64],
    pub exec: u64,
    pub vcc: u64,
    pub m0: u32,
    pub scc: bool,
    pub mode: u32,
    pub memory: Vec<u8>,
    pub interrupt: Option<u32>,
    pub fault: Option<Cause>,
    /// The wave let others run.
    pub gave_way: bool,
    /// The wave did not reach the end of the case, though it did not fault.
    pub ended: bool,
}

/// Random bits made once, since an unoptimised test would spend its time making them.
pub struct Noise(Vec<u8>, Vec<[u32; 64]>);

impl Noise {
    pub fn new() -> Noise {
        let mut rng = Rng::with_seed(1);
        let bytes = (0..2 * MEMORY).map(|_| rng.u8(..)).collect();
        Noise(bytes, (0..256).map(|_| std::array::from_fn(|_| rng.u32(..))).collect())
    }
}

/// The first two trials have the whole, regular accesses that take shortcuts. The third scatters its lanes, and the
/// last has inactive ones.
pub struct Dice {
    pub rng: Rng,
    trial: usize,
}

impl Dice {
    pub fn new(rng: Rng, trial: usize) -> Dice {
        Dice { rng, trial }
    }

    /// Whether lanes should be misaligned, out of range, and in different allocations and spaces.
    pub fn is_ragged(&self) -> bool {
        self.trial >= 2
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// A number below `count`, which is at least 64, for each lane.
    pub fn slots(&mut self, count: u32) -> [u32; 64] {
        let (first, mut groups) = (self.rng.u32(..=count - 64), [0, 1, 2, 3, 4, 5, 6, 7]);
        self.rng.shuffle(&mut groups[1..]);
        match if self.trial == 3 { self.rng.usize(..3) } else { self.trial } {
            0 => std::array::from_fn(|lane| first + 8 * groups[lane / 8] + lane as u32 % 8),
            1 => std::array::from_fn(|lane| first + groups[lane / 8]),
            _ => std::array::from_fn(|_| self.rng.u32(..count)),
        }
    }
}

impl State {
    pub fn has_ecc(isa: Isa) -> bool {
        matches!(isa, Isa::Gfx906 | Isa::Gfx942 | Isa::Gfx950)
    }

    pub fn random(isa: Isa, bases: [u64; 2], pc: u64, noise: &Noise, dice: &mut Dice) -> State {
        let (rng, trial) = (&mut dice.rng, dice.trial);
        let first_row = rng.usize(..noise.1.len() - 17);
        State {
            isa,
            bases,
            pc,
            v: std::array::from_fn(|register| noise.1[first_row + register]),
            s: noise.1[first_row + 16],
            // Some groups of eight lanes are whole, some are empty, and the rest are neither.
            exec: if trial == 3 { (rng.u64(..) | 0xff00_00ff_0000) & !0xff_0000_0000 } else { u64::MAX },
            vcc: rng.u64(..),
            m0: rng.u32(..),
            scc: rng.bool(),
            mode: 0x3f0,
            memory: noise.0[rng.usize(..MEMORY)..][..MEMORY].to_vec(),
            interrupt: None,
            fault: None,
            gave_way: false,
            ended: false,
        }
    }

    pub fn is_active(&self, lane: usize) -> bool {
        self.exec >> lane & 1 != 0
    }

    pub fn lanes(&self) -> Vec<usize> {
        (0..64).filter(|&lane| self.is_active(lane)).collect()
    }

    /// A lane of `count` vector registers.
    pub fn get(&self, first: usize, count: usize, lane: usize) -> u128 {
        (0..count).fold(0, |value, word| value | u128::from(self.v[first + word][lane]) << (32 * word))
    }

    pub fn set(&mut self, first: usize, count: usize, lane: usize, value: u128) {
        (0..count).for_each(|word| self.v[first + word][lane] = (value >> (32 * word)) as u32);
    }

    /// A 16-bit load keeps the register's other half, except with ECC.
    pub fn set_half(&mut self, register: usize, lane: usize, is_high: bool, value: u32) {
        let shift = if is_high { 16 } else { 0 };
        let kept = if State::has_ecc(self.isa) { 0 } else { self.v[register][lane] & !(0xffff << shift) };
        self.v[register][lane] = kept | (value & 0xffff) << shift;
    }

    pub fn pair(&self, first: usize) -> u64 {
        u64::from(self.s[first]) | u64::from(self.s[first + 1]) << 32
    }

    pub fn set_pair(&mut self, first: usize, value: u64) {
        (self.s[first], self.s[first + 1]) = (value as u32, (value >> 32) as u32);
    }

    /// The place in `memory` of a global address.
    pub fn global(&self, address: u64) -> usize {
        let arena = usize::from(address.wrapping_sub(self.bases[0]) >= ARENA as u64);
        assert!(address.wrapping_sub(self.bases[arena]) < ARENA as u64, "the case strays from its allocations");
        arena * ARENA + (address - self.bases[arena]) as usize
    }

    /// Bytes that have no place read as zero.
    pub fn read(&self, places: &[Option<usize>]) -> u128 {
        places.iter().rev().fold(0, |value, place| value << 8 | place.map_or(0, |place| self.memory[place].into()))
    }

    pub fn write(&mut self, places: &[Option<usize>], value: u128) {
        for (place, byte) in places.iter().zip(value.to_le_bytes()) {
            place.iter().for_each(|&place| self.memory[place] = byte);
        }
    }

    /// Fills memory and the data registers, `v[4:11]`, with values of `bytes` from a pool.
    pub fn fill(&mut self, pool: &[u64], bytes: usize, dice: &mut Dice) {
        let cycle: Vec<u8> = (0..74).flat_map(|_| dice.pick(pool).to_le_bytes().into_iter().take(bytes)).collect();
        self.memory.copy_from_slice(&cycle.repeat(MEMORY / cycle.len() + 1)[..MEMORY]);
        for register in (4..12).step_by(bytes / 4) {
            (0..64).for_each(|lane| self.set(register, bytes / 4, lane, dice.pick(pool).into()));
        }
    }

    pub fn difference(&self, expected: &State) -> Option<String> {
        fn first<T: PartialEq + Debug>(name: &str, found: &[T], expected: &[T]) -> Option<String> {
            let index = (found != expected).then(|| found.iter().zip(expected).position(|(a, b)| a != b))??;
            Some(format!("{name}[{index}] is {:x?}, not {:x?}", found[index], expected[index]))
        }
        let ending = |state: &State| [(state.fault.clone(), state.interrupt, state.gave_way, state.ended)];
        let special = |state: &State| [state.exec, state.vcc, state.m0.into(), state.scc.into(), state.mode.into()];
        first("(fault, interrupt, gave way, ended)", &ending(self), &ending(expected))
            .or_else(|| first("(exec, vcc, m0, scc, mode)", &special(self), &special(expected)))
            .or_else(|| first("s", &self.s, &expected.s))
            .or_else(|| (0..16).find_map(|row| first(&format!("v{row}"), &self.v[row], &expected.v[row])))
            .or_else(|| first("memory", &self.memory, &expected.memory))
    }
}

/// `count` registers of a file, in assembly.
pub fn registers(file: char, first: usize, count: usize) -> String {
    format!("{file}[{first}:{}]", first + count - 1)
}
