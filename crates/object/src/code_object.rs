//! One linked program for one target, and its kernels.

use std::borrow::Cow;
use std::collections::HashMap;

use object::elf::{ET_DYN, ET_REL, PF_X, STT_FUNC, STT_NOTYPE, STT_OBJECT};
use object::read::elf::{FileHeader, ProgramHeader, Sym};
use wavetank_isa::{Processor, Setting, TargetId};

use crate::elf::{self, Elf, LE, Layout, Symbol};
use crate::error::{Error, Result};
use crate::{Image, KernelDescriptor, KernelMetadata, demangle};

const OS_ABI_AMDHSA: u8 = 64;

/// An AMDHSA code object of version 4, 5 or 6, for any processor.
#[derive(Clone)]
pub struct CodeObject<'a> {
    bytes: Cow<'a, [u8]>,
    target: TargetId,
    version: u8,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    /// As the linker knows it: mangled, if the source was C++.
    pub name: String,
    /// The descriptor's address in the [`Image`].
    pub descriptor_address: u64,
    pub descriptor: KernelDescriptor,
    /// Compilers always write it; hand-written assembly may have none.
    pub metadata: Option<KernelMetadata>,
}

/// A function, or a label that hand-written assembly keeps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeSymbol {
    pub name: String,
    pub address: u64,
    /// Zero if the assembler was not told.
    pub size: u64,
    pub is_function: bool,
}

impl Kernel {
    pub fn demangled_name(&self) -> String {
        demangle(&self.name)
    }

    /// The first instruction's address in the [`Image`].
    pub fn entry_address(&self) -> u64 {
        self.descriptor_address.wrapping_add_signed(self.descriptor.entry_offset)
    }
}

impl<'a> CodeObject<'a> {
    pub fn parse(bytes: impl Into<Cow<'a, [u8]>>) -> Result<Self> {
        let bytes = bytes.into();
        let header = elf::header(&bytes)?;
        elf::check_whole(header, &bytes)?;
        let elf = Elf::parse(&bytes, Layout::File)?;
        if header.e_ident.os_abi.0 != OS_ABI_AMDHSA {
            return Err(Error::Unsupported("AMD GPU code for PAL or Mesa; compile it for amdgcn-amd-amdhsa".into()));
        }
        let version = header.e_ident.abi_version.saturating_add(2);
        if !(4..=6).contains(&version) {
            return Err(Error::Unsupported(format!("code object version {version} is not one of 4, 5 and 6")));
        }
        match header.e_type(LE) {
            ET_DYN => {}
            ET_REL => return Err(Error::Unsupported("it is not linked yet; link it with `ld.lld -shared`".into())),
            _ => return Err(Error::Unsupported("a code object must be a shared object, and this is not".into())),
        }
        elf.image_size()?;
        elf.loadable().try_for_each(|segment| elf.segment_bytes(segment).map(drop))?;
        let target = target_of(header.e_flags(LE).0)?;
        Ok(Self { bytes, target, version })
    }

    pub fn into_owned(self) -> CodeObject<'static> {
        CodeObject { bytes: self.bytes.into_owned().into(), target: self.target, version: self.version }
    }

    /// The whole ELF file.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn target(&self) -> TargetId {
        self.target
    }

    pub fn version(&self) -> u8 {
        self.version
    }

    /// The kernels, in order of address.
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        let elf = self.elf()?;
        let mut described = HashMap::new();
        for document in elf.metadata_notes()? {
            described
                .extend(KernelMetadata::parse_all(document)?.into_iter().map(|kernel| (kernel.symbol.clone(), kernel)));
        }
        let mut kernels = Vec::new();
        for symbol in elf.dynamic_symbols()? {
            let Some(name) = kernel_name(&symbol) else { continue };
            let descriptor_address = symbol.entry.st_value(LE);
            let descriptor = elf.bytes_from(descriptor_address).and_then(<[u8]>::first_chunk).ok_or_else(|| {
                Error::Damaged(format!("the descriptor of `{}` lies outside its segments", demangle(name)))
            })?;
            kernels.push(Kernel {
                name: name.into(),
                descriptor_address,
                descriptor: KernelDescriptor::from_bytes(descriptor),
                metadata: described.remove(&*symbol.name),
            });
        }
        kernels.sort_by_key(Kernel::entry_address);
        Ok(kernels)
    }

    /// The executable segments and their addresses, in order and without overlap.
    pub fn code(&self) -> Result<Vec<(u64, &[u8])>> {
        let elf = self.elf()?;
        let executable = elf.loadable().filter(|segment| segment.p_flags(LE).0 & PF_X.0 != 0);
        let mut code = executable
            .map(|segment| Ok((segment.p_vaddr(LE), elf.segment_bytes(segment)?)))
            .collect::<Result<Vec<_>>>()?;
        code.sort_by_key(|(address, _)| *address);
        if code.windows(2).any(|pair| pair[0].0 + pair[0].1.len() as u64 > pair[1].0) {
            return Err(Error::Damaged("its executable segments overlap".into()));
        }
        Ok(code)
    }

    /// The symbols in [`Self::code`], in order of address. A stripped file has only those that it exports.
    pub fn code_symbols(&self) -> Result<Vec<CodeSymbol>> {
        let (elf, code) = (self.elf()?, self.code()?);
        let is_code =
            |address: u64| code.iter().any(|(start, bytes)| address.wrapping_sub(*start) < bytes.len() as u64);
        let mut symbols = Vec::new();
        for Symbol { name, entry } in elf.static_symbols().unwrap_or_default().into_iter().chain(elf.dynamic_symbols()?)
        {
            let (address, size, is_function) = (entry.st_value(LE), entry.st_size(LE), entry.st_type() == STT_FUNC);
            // Compilers leave register counts behind as absolute symbols, whose values can pass for addresses.
            let is_placed = !entry.is_undefined(LE) && !entry.is_absolute(LE) && is_code(address);
            if is_placed && !name.is_empty() && (is_function || entry.st_type() == STT_NOTYPE) {
                symbols.push(CodeSymbol { name: name.into(), address, size, is_function });
            }
        }
        symbols.sort_by(|a, b| (a.address, !a.is_function, &a.name).cmp(&(b.address, !b.is_function, &b.name)));
        symbols.dedup();
        Ok(symbols)
    }

    /// The stored bytes from an address in the [`Image`] to the end of its segment, before relocation.
    pub fn bytes_from(&self, address: u64) -> Option<&[u8]> {
        self.elf().ok()?.bytes_from(address)
    }

    /// How much memory the [`Image`] spans.
    pub fn image_size(&self) -> Result<u64> {
        self.elf()?.image_size()
    }

    /// What memory must hold when the code object is loaded at `base`.
    pub fn image(&self, base: u64) -> Result<Image> {
        Image::new(&self.elf()?, base)
    }

    fn elf(&self) -> Result<Elf<'_>> {
        Elf::parse(&self.bytes, Layout::File)
    }
}

impl std::fmt::Debug for CodeObject<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(formatter, "CodeObject({}, version {}, {} bytes)", self.target, self.version, self.bytes.len())
    }
}

/// The kernel's name, if this symbol is a kernel's descriptor.
pub(crate) fn kernel_name<'a>(symbol: &'a Symbol) -> Option<&'a str> {
    symbol.name.strip_suffix(".kd").filter(|_| symbol.entry.st_type() == STT_OBJECT && !symbol.entry.is_undefined(LE))
}

fn target_of(flags: u32) -> Result<TargetId> {
    let mach = flags as u8;
    let processor = Processor::by_mach(mach.into())
        .ok_or_else(|| Error::Unsupported(format!("code for an unknown processor (EF_AMDGPU_MACH {mach:#05x})")))?;
    let setting = |shift: u32| match flags >> shift & 3 {
        2 => Setting::Off,
        3 => Setting::On,
        _ => Setting::Any,
    };
    Ok(TargetId { processor, xnack: setting(8), sramecc: setting(10) })
}
