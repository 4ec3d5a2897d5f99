//! The kernarg segment: the caller's arguments, checked, and then the hidden ones.

use std::fmt;

use wavetank_object::ArgumentMetadata;

use super::{Launch, Number, Parameter, ParameterKind};
use crate::{PRIVATE_APERTURE, SHARED_APERTURE};

/// HIP allows 4 KiB.
const MAX_SIZE: u64 = 1 << 20;
/// The widest scalar load, which a compiler may start at the last argument.
const OVERHANG: usize = 64;

/// Hidden pointers to what only a runtime can serve. Unoptimised code asks for them all and seldom uses any, so
/// each gets an unmapped range of its own, and a fault there says what the kernel wanted.
const SERVICES: [(&str, &str); 5] = [
    ("hidden_hostcall_buffer", "a call to the host (`printf`, a failed `assert` or `malloc`)"),
    ("hidden_printf_buffer", "`printf`"),
    ("hidden_heap_v1", "the device heap (`malloc` or `new`)"),
    ("hidden_default_queue", "device-side enqueue"),
    ("hidden_completion_action", "device-side enqueue"),
];
const FIRST_SERVICE: u64 = 0xdea_d000_0000;
const SERVICE_SPAN: u64 = 1 << 32;

pub(super) fn service_at(address: u64) -> Option<&'static str> {
    SERVICES.get((address.checked_sub(FIRST_SERVICE)? / SERVICE_SPAN) as usize).map(|&(_, service)| service)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Argument {
    /// The number's bits are the low ones.
    Number(Number, u64),
    /// A struct or any other value, as it lies in memory.
    Bytes(Vec<u8>),
    Pointer(u64),
    /// A pointer to this many bytes of LDS.
    Local(u32),
}

impl Argument {
    /// The bytes that stand for it, unless it is local.
    pub fn bytes(&self) -> Option<Vec<u8>> {
        match self {
            Self::Number(number, bits) => Some(bits.to_le_bytes().into_iter().take(number.size() as usize).collect()),
            Self::Bytes(bytes) => Some(bytes.clone()),
            Self::Pointer(address) => Some(address.to_le_bytes().into()),
            Self::Local(_) => None,
        }
    }

    /// Its alignment in a C struct. Loose bytes have none.
    pub fn alignment(&self) -> usize {
        match self {
            Self::Number(number, _) => number.size() as usize,
            Self::Bytes(_) => 1,
            Self::Pointer(_) => 8,
            Self::Local(_) => 4,
        }
    }

    fn fits(&self, parameter: &Parameter) -> bool {
        match (self, &parameter.kind) {
            (Self::Number(given, _), ParameterKind::Value) => {
                given.size() == parameter.size && parameter.number().is_none_or(|wanted| wanted == *given)
            }
            (Self::Bytes(bytes), ParameterKind::Value) => bytes.len() == parameter.size as usize,
            (Self::Pointer(_), ParameterKind::Pointer) | (Self::Local(_), ParameterKind::Local { .. }) => true,
            _ => false,
        }
    }
}

impl fmt::Display for Argument {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Number(number, _) => write!(formatter, "one {number}"),
            Self::Bytes(bytes) => write!(formatter, "a value of {} bytes", bytes.len()),
            Self::Pointer(_) => write!(formatter, "a pointer"),
            Self::Local(_) => write!(formatter, "a local pointer"),
        }
    }
}

/// A kernarg segment being filled. Its errors read well after the kernel's name.
pub(super) struct Kernarg {
    bytes: Vec<u8>,
    /// The end of the LDS given out so far.
    pub lds_size: u64,
}

impl Kernarg {
    pub fn new(size: u32, lds_size: u64) -> Result<Self, String> {
        let mut kernarg = Self { bytes: Vec::new(), lds_size };
        kernarg.put(size.into(), &[])?;
        Ok(kernarg)
    }

    fn put(&mut self, offset: u64, value: &[u8]) -> Result<(), String> {
        let end = offset + value.len() as u64;
        if end > MAX_SIZE {
            return Err("has more than 1 MiB of arguments".into());
        }
        self.bytes.resize(self.bytes.len().max(end as usize), 0);
        self.bytes[offset as usize..end as usize].copy_from_slice(value);
        Ok(())
    }

    /// Returns the argument's end.
    fn place(&mut self, offset: u64, argument: &Argument, local_alignment: u32) -> Result<u64, String> {
        let mut bytes = argument.bytes().unwrap_or_default();
        if let Argument::Local(size) = argument {
            let start = self.lds_size.next_multiple_of(local_alignment.into());
            self.lds_size = start + u64::from(*size);
            bytes.extend((start as u32).to_le_bytes());
        }
        self.put(offset, &bytes).map(|()| offset + bytes.len() as u64)
    }

    pub fn fill_declared(&mut self, parameters: &[Parameter], arguments: &[Argument]) -> Result<(), String> {
        if parameters.len() != arguments.len() {
            let list: String = (1..).zip(parameters).map(|(place, wanted)| format!("\n  {place}: {wanted}")).collect();
            let plural = if parameters.len() == 1 { "" } else { "s" };
            return Err(format!("takes {} argument{plural}, but got {}{list}", parameters.len(), arguments.len()));
        }
        for (place, (parameter, argument)) in (1..).zip(parameters.iter().zip(arguments)) {
            let alignment = match parameter.kind {
                ParameterKind::Unsupported(_) => {
                    return Err(format!("takes {parameter} as argument {place}, which is not supported"));
                }
                _ if !argument.fits(parameter) => {
                    return Err(format!("takes {parameter} as argument {place}, but got {argument}"));
                }
                ParameterKind::Local { alignment } => alignment,
                ParameterKind::Value | ParameterKind::Pointer => 1,
            };
            self.place(parameter.offset.into(), argument, alignment)?;
        }
        Ok(())
    }

    /// With no metadata, arguments are laid out as in a C struct, and only their total size can be checked.
    pub fn fill_undeclared(&mut self, arguments: &[Argument]) -> Result<(), String> {
        let (declared, mut end) = (self.bytes.len() as u64, 0_u64);
        for argument in arguments {
            end = self.place(end.next_multiple_of(argument.alignment() as u64), argument, 16)?;
        }
        // An assembler that is not told the size leaves it zero.
        if declared != 0 && (end > declared || end.next_multiple_of(8) < declared) {
            return Err(format!("takes {declared} bytes of arguments, but got {end}"));
        }
        Ok(())
    }

    pub fn fill_hidden(
        &mut self,
        declared: &[ArgumentMetadata],
        launch: &Launch,
        static_lds: u32,
        queue: u64,
    ) -> Result<(), String> {
        for argument in declared.iter().filter(|argument| argument.is_hidden()) {
            let kind = argument.value_kind.as_str();
            let value = match kind {
                "hidden_block_count_x" => launch.grid[0].into(),
                "hidden_block_count_y" => launch.grid[1].into(),
                "hidden_block_count_z" => launch.grid[2].into(),
                "hidden_group_size_x" => launch.block[0].into(),
                "hidden_group_size_y" => launch.block[1].into(),
                "hidden_group_size_z" => launch.block[2].into(),
                "hidden_grid_dims" => launch.dimensions().into(),
                "hidden_dynamic_lds_size" => self.lds_size - u64::from(static_lds),
                "hidden_private_base" => PRIVATE_APERTURE >> 32,
                "hidden_shared_base" => SHARED_APERTURE >> 32,
                "hidden_queue_ptr" => queue,
                // The grid is whole workgroups from the origin, and is not a cooperative launch.
                "hidden_remainder_x" | "hidden_remainder_y" | "hidden_remainder_z" => 0,
                "hidden_global_offset_x" | "hidden_global_offset_y" | "hidden_global_offset_z" => 0,
                "hidden_multigrid_sync_arg" | "hidden_none" => 0,
                _ => match SERVICES.iter().position(|&(name, _)| name == kind) {
                    Some(index) => FIRST_SERVICE + index as u64 * SERVICE_SPAN,
                    None => return Err(format!("needs the hidden argument {kind:?}, which is not supported")),
                },
            };
            self.put(argument.offset.into(), &value.to_le_bytes()[..argument.size.min(8) as usize])?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.bytes.resize(self.bytes.len() + OVERHANG, 0);
        self.bytes
    }
}
