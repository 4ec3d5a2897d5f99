//! Operations done and bytes moved.

use wavetank_recording::Architecture;

use super::Counter::{self, *};
use super::{Activity, L1_ACCESS_BYTES, WAVE_SIZE, ratio};
use crate::roofline::{MemoryLevel, Precision};

/// What one unit of an MFMA counter stands for.
const OPERATIONS_PER_MOP: f64 = 512.0;

impl Activity<'_> {
    /// Whole waves are counted, whatever their execution mask, and a packed instruction counts as a plain one.
    pub fn operations(&self, precision: Precision) -> Option<f64> {
        let vector = |single: [Counter; 3], fma| Some(WAVE_SIZE * (self.sum(&single)? + 2.0 * self.total(fma)?));
        let matrix = |mops| Some(OPERATIONS_PER_MOP * self.total(mops)?);
        match precision {
            Precision::Fp16 => vector([AddF16, MulF16, TransF16], FmaF16),
            Precision::Fp32 => vector([AddF32, MulF32, TransF32], FmaF32),
            Precision::Fp64 => vector([AddF64, MulF64, TransF64], FmaF64),
            Precision::MatrixF6F4 => matrix(MopsF6F4),
            Precision::MatrixF8 => matrix(MopsF8),
            Precision::MatrixF16 => matrix(MopsF16),
            Precision::MatrixBf16 => matrix(MopsBf16),
            Precision::MatrixF32 => matrix(MopsF32),
            Precision::MatrixF64 => matrix(MopsF64),
            Precision::MatrixI8 => matrix(MopsI8),
        }
    }

    /// The cycles, summed over the CUs, in which all of a CU's matrix cores were busy.
    pub fn matrix_cycles(&self) -> Option<f64> {
        let cycles = |precision| Some(self.operations(precision)? / self.chip.operations_per_cu_cycle(precision)?);
        let counted = self.total(MatrixCycles).map(|cycles| cycles / super::SIMDS_PER_CU);
        counted.or_else(|| Precision::ALL.into_iter().filter(|p| p.is_matrix()).filter_map(cycles).reduce(|a, b| a + b))
    }

    /// As the roofline counts them. HBM stands for all that lies beyond the L2.
    pub fn bytes(&self, level: MemoryLevel) -> Option<f64> {
        match level {
            MemoryLevel::Hbm => Some(self.fabric_read_bytes()? + self.fabric_write_bytes()?),
            MemoryLevel::L2 => {
                Some(self.l2_read_bytes()? + 64.0 * (self.total(L2Writes)? + self.l2_atomics().unwrap_or(0.0)))
            }
            MemoryLevel::L1 => Some(L1_ACCESS_BYTES * self.total(L1Accesses)?),
            MemoryLevel::Lds => {
                Some((self.total(LdsCycles)? - self.total(LdsConflictCycles)?).max(0.0) * 4.0 * self.chip.lds_banks)
            }
        }
    }

    pub fn l2_read_bytes(&self) -> Option<f64> {
        Some(self.total(L2Reads)? * self.chip.l2_read_bytes())
    }

    pub fn l2_atomics(&self) -> Option<f64> {
        self.sum(&[L2ReturningAtomics, L2PostedAtomics])
    }

    pub fn fabric_read_bytes(&self) -> Option<f64> {
        let (all, short) = (self.total(FabricReads)?, self.total(FabricReads32).unwrap_or(0.0));
        let longer = (all - short).max(0.0);
        let whole_lines = match self.chip.architecture {
            Architecture::Gfx908 | Architecture::Gfx90a => 0.0,
            Architecture::Gfx942 => self.total(FabricReads128).unwrap_or(longer),
            // Its TCC_BUBBLE stays 0, although it reads whole lines.
            Architecture::Gfx950 => longer - self.total(FabricReads64).unwrap_or(0.0),
        };
        Some(32.0 * short + 64.0 * longer + 64.0 * whole_lines.clamp(0.0, longer))
    }

    pub fn fabric_write_bytes(&self) -> Option<f64> {
        let all = self.total(FabricWrites)?;
        Some(32.0 * (all + self.total(FabricWrites64).unwrap_or(all).min(all)))
    }

    /// The bytes from and to host memory and other GPUs.
    pub fn remote_bytes(&self) -> Option<f64> {
        Some(self.remote_read_bytes()? + self.fabric_write_bytes()? * self.remote_part(DramWrites, FabricWrites)?)
    }

    pub fn remote_read_bytes(&self) -> Option<f64> {
        Some(self.fabric_read_bytes()? * self.remote_part(DramReads, FabricReads)?)
    }

    fn remote_part(&self, local: Counter, all: Counter) -> Option<f64> {
        Some(ratio(self.total(local)?, self.total(all)?).map_or(0.0, |local| (1.0 - local).max(0.0)))
    }

    pub fn uncached_bytes(&self) -> Option<f64> {
        Some(32.0 * self.sum(&[UncachedReads32, UncachedWrites32])?)
    }

    /// Vector memory instructions, each for a whole wave.
    pub fn memory_instructions(&self) -> Option<f64> {
        self.total(AddressedInstructions).or(self.total(VmemInstructions))
    }

    pub fn loads(&self) -> Option<f64> {
        self.sum(&[FlatLoads, BufferLoads]).or(self.total(VmemLoads))
    }

    pub fn stores(&self) -> Option<f64> {
        self.sum(&[FlatStores, BufferStores]).or(self.total(VmemStores))
    }

    /// The cycles, summed over the CUs, in which all four SIMDs were busy. A plain instruction takes one SIMD for four.
    pub fn valu_cycles(&self) -> Option<f64> {
        self.total(ValuQuads).or(self.total(ValuInstructions))
    }
}
