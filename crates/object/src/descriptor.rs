//! The 64 bytes from which the command processor sets up a kernel's waves.

use wavetank_isa::{Isa, Processor};

/// A kernel descriptor, as LLVM's AMDGPU guide defines it for code object versions 3 and later.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct KernelDescriptor {
    /// Bytes of static LDS for each workgroup.
    pub group_segment_size: u32,
    /// Bytes of static scratch for each work-item.
    pub private_segment_size: u32,
    pub kernarg_size: u32,
    /// The distance from the descriptor to the first instruction.
    pub entry_offset: i64,
    pub rsrc1: u32,
    pub rsrc2: u32,
    pub rsrc3: u32,
    pub properties: u16,
    /// In dwords: how many arguments to preload into SGPRs (bits 0 to 6), and from where (bits 7 to 15).
    pub kernarg_preload: u16,
}

impl KernelDescriptor {
    pub const SIZE: usize = 64;

    pub fn from_bytes(bytes: &[u8; Self::SIZE]) -> Self {
        fn field<const N: usize>(bytes: &[u8; KernelDescriptor::SIZE], offset: usize) -> [u8; N] {
            std::array::from_fn(|index| bytes[offset + index])
        }
        Self {
            group_segment_size: u32::from_le_bytes(field(bytes, 0)),
            private_segment_size: u32::from_le_bytes(field(bytes, 4)),
            kernarg_size: u32::from_le_bytes(field(bytes, 8)),
            entry_offset: i64::from_le_bytes(field(bytes, 16)),
            rsrc3: u32::from_le_bytes(field(bytes, 44)),
            rsrc1: u32::from_le_bytes(field(bytes, 48)),
            rsrc2: u32::from_le_bytes(field(bytes, 52)),
            properties: u16::from_le_bytes(field(bytes, 56)),
            kernarg_preload: u16::from_le_bytes(field(bytes, 58)),
        }
    }

    /// Vector registers allocated to each lane. Where VGPRs and AGPRs share one file, this counts both.
    pub fn vgprs(&self, isa: Isa) -> u32 {
        let granule = if isa.has_unified_vgprs() { 8 } else { 4 };
        ((self.rsrc1 & 0x3f) + 1) * granule
    }

    /// Lanes in a wave, which from GFX10 on is the kernel's choice.
    pub fn wave_size(&self, processor: &Processor) -> u32 {
        if processor.generation() >= 10 && self.properties & 1 << 10 != 0 || processor.is_gfx125() { 32 } else { 64 }
    }

    /// Like [`Self::vgprs`], for any processor. RDNA hardware may round the request up further.
    pub fn requested_vgprs(&self, processor: &Processor) -> u32 {
        let granule = match processor.isa {
            Some(isa) => return self.vgprs(isa),
            None if processor.is_gfx125() => 16,
            None => 256 / self.wave_size(processor),
        };
        ((self.rsrc1 & 0x3f) + 1) * granule
    }

    /// Scalar registers allocated to each wave, with VCC, FLAT_SCRATCH and XNACK_MASK.
    pub fn sgprs(&self, _isa: Isa) -> u32 {
        // The field counts eights, but every GFX9 chip allocates sixteens.
        (((self.rsrc1 >> 6 & 0xf) + 1) * 8).next_multiple_of(16)
    }

    /// Where the AGPRs begin in a unified register file.
    pub fn accum_offset(&self) -> u32 {
        ((self.rsrc3 & 0x3f) + 1) * 4
    }

    /// Whether the kernel needs more scratch than `private_segment_size`, for recursion, indirect calls or `alloca`.
    pub fn uses_dynamic_stack(&self) -> bool {
        self.properties & 1 << 11 != 0
    }
}
