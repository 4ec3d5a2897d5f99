//! A code object as it lies in memory.

use object::elf::PF_W;
use object::read::elf::{ProgramHeader, Rela, Sym};

use crate::demangle;
use crate::elf::{Elf, LE, Symbol};
use crate::error::{Error, Result};

const R_AMDGPU_NONE: u32 = 0;
const R_AMDGPU_ABS32_LO: u32 = 1;
const R_AMDGPU_ABS32_HI: u32 = 2;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;
const R_AMDGPU_RELATIVE64: u32 = 13;

/// The segments of a code object, relocated. Whatever they do not cover is zero.
#[derive(Clone, Debug)]
pub struct Image {
    pub segments: Vec<Segment>,
}

#[derive(Clone, Debug)]
pub struct Segment {
    /// From the image's base.
    pub offset: u64,
    pub bytes: Vec<u8>,
    pub writable: bool,
}

impl Image {
    pub(crate) fn new(elf: &Elf, base: u64) -> Result<Self> {
        let segments = elf.loadable().map(|segment| {
            let writable = segment.p_flags(LE).0 & PF_W.0 != 0;
            Ok(Segment { offset: segment.p_vaddr(LE), bytes: elf.segment_bytes(segment)?.to_vec(), writable })
        });
        let mut image = Self { segments: segments.collect::<Result<_>>()? };
        let symbols = elf.dynamic_symbols()?;
        for relocation in elf.relocations()? {
            let (place, addend) = (relocation.r_offset(LE), relocation.r_addend(LE));
            let value = || -> Result<[u8; 8]> {
                let symbol = symbol_address(&symbols, relocation.r_sym(LE, false), base)?;
                Ok(symbol.wrapping_add_signed(addend).to_le_bytes())
            };
            match relocation.r_type(LE, false).0 {
                R_AMDGPU_NONE => {}
                R_AMDGPU_ABS32 | R_AMDGPU_ABS32_LO => image.patch(place, &value()?[..4])?,
                R_AMDGPU_ABS32_HI => image.patch(place, &value()?[4..])?,
                R_AMDGPU_ABS64 => image.patch(place, &value()?)?,
                R_AMDGPU_RELATIVE64 => image.patch(place, &base.wrapping_add_signed(addend).to_le_bytes())?,
                other => return Err(Error::Unsupported(format!("relocation type {other} is not a dynamic one"))),
            }
        }
        Ok(image)
    }

    fn patch(&mut self, offset: u64, value: &[u8]) -> Result<()> {
        let place = self.segments.iter_mut().find_map(|segment| {
            let start = usize::try_from(offset.checked_sub(segment.offset)?).ok()?;
            segment.bytes.get_mut(start..)?.get_mut(..value.len())
        });
        let place = place.ok_or_else(|| Error::Damaged(format!("the relocation at {offset:#x} is in no segment")))?;
        place.copy_from_slice(value);
        Ok(())
    }
}

fn symbol_address(symbols: &[Symbol], index: u32, base: u64) -> Result<u64> {
    let Symbol { name, entry } =
        symbols.get(index as usize).ok_or_else(|| Error::Damaged("a relocation names no symbol".into()))?;
    if entry.is_absolute(LE) {
        Ok(entry.st_value(LE))
    } else if !entry.is_undefined(LE) {
        Ok(base.wrapping_add(entry.st_value(LE)))
    } else if index == 0 || entry.is_weak() {
        Ok(0)
    } else {
        Err(Error::Unsupported(format!("it uses `{}` but does not define it", demangle(name))))
    }
}
