//! The blocks that a device's workers share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use wavetank_isa::{Isa, sreg};

use crate::block::Block;
use crate::host::Host;
use crate::memory::Memory;
use crate::mode::Mode;
use crate::native::{Engine, Natives};
use crate::wave::Wave;

/// Past this many micro-ops, some 400 MB, the cache starts afresh.
const MAX_MICRO_OPS: usize = 4 << 20;
const FIRST_SWEEP: usize = 16 << 10;

/// What lowering depends on that is the same for all of a device's code.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub isa: Isa,
    pub sram_ecc: bool,
    /// Matrix instructions use plain f32 sums, not the hardware's rounding.
    pub fast_mfma: bool,
    pub watch: Watch,
    pub host: Host,
    pub engine: Engine,
}

/// What a step shows of its accesses. One that is watched takes no shortcut.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Watch {
    Nothing,
    /// A [`crate::Footprint`], afterwards.
    Footprints,
    /// Each [`crate::Access`], before it moves any data.
    Accesses,
}

impl Settings {
    pub fn new(isa: Isa, host: Host) -> Settings {
        Settings { isa, sram_ecc: false, fast_mfma: false, watch: Watch::Nothing, host, engine: Engine::default() }
    }
}

/// How many vector registers of each file a kernel has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Registers {
    pub vgprs: u16,
    pub agprs: u16,
}

/// What lowering depends on that differs between waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Context {
    pub mode: Mode,
    pub registers: Registers,
    /// The index and operand bits of M0 under register indexing, else zero.
    pub index: u16,
}

impl Context {
    #[inline(always)]
    pub fn of(wave: &Wave) -> Context {
        let index = if wave.mode.indexes_registers() { wave.scalar(sreg::M0) as u16 & 0xf0ff } else { 0 };
        Context { mode: wave.mode, registers: wave.registers, index }
    }

    /// Differs for different contexts. Registers come in fours.
    #[inline(always)]
    pub fn key(self) -> u64 {
        let registers = u64::from(self.registers.vgprs) >> 2 | u64::from(self.registers.agprs) << 6;
        u64::from(self.mode.0) | registers << 32 | u64::from(self.index) << 48
    }
}

pub struct CodeCache {
    pub(crate) settings: Settings,
    pub(crate) natives: Natives,
    shelf: Mutex<Shelf>,
}

struct Shelf {
    blocks: HashMap<(u64, Context), Arc<Block>>,
    micro_ops: usize,
    /// When the cache grows to this size, it drops the code that has been freed or overwritten.
    next_sweep: usize,
}

impl CodeCache {
    pub fn new(settings: Settings) -> CodeCache {
        CodeCache {
            settings,
            natives: Natives::default(),
            shelf: Mutex::new(Shelf { blocks: HashMap::new(), micro_ops: 0, next_sweep: FIRST_SWEEP }),
        }
    }

    /// The bytes of host code that it holds.
    pub fn compiled_bytes(&self) -> usize {
        self.natives.size()
    }

    /// The block for the code that is at `pc` now.
    pub(crate) fn block(&self, pc: u64, context: Context, memory: &mut Memory) -> Arc<Block> {
        let shelf = || self.shelf.lock().unwrap_or_else(PoisonError::into_inner);
        let known = shelf().blocks.get(&(pc, context)).cloned();
        known.filter(|block| block.is_current(memory)).unwrap_or_else(|| {
            let block = Arc::new(Block::new(pc, context, &self.settings, memory));
            shelf().insert(block.clone(), memory);
            block
        })
    }
}

impl Shelf {
    fn insert(&mut self, block: Arc<Block>, memory: &mut Memory) {
        let size = |block: &Block| block.micro_ops() + block.steps.len();
        if self.micro_ops >= self.next_sweep {
            let keeps_any = self.micro_ops < MAX_MICRO_OPS;
            self.blocks.retain(|_, block| keeps_any && block.is_current(memory));
            self.micro_ops = self.blocks.values().map(|block| size(block)).sum();
            self.next_sweep = (2 * self.micro_ops).clamp(FIRST_SWEEP, MAX_MICRO_OPS);
        }
        self.micro_ops += size(&block);
        self.blocks.insert((block.pc, block.context), block);
    }
}
