//! Finds the code objects in a file of any kind that holds them.

use std::borrow::Cow;

use object::elf::EM_AMDGPU;
use object::read::elf::FileHeader;

use crate::compression::Budget;
use crate::error::{Error, Result};
use crate::{CodeObject, bundle, elf};

/// The GPU code in a code object, an offload bundle, or a HIP executable, library or object file.
#[derive(Debug)]
pub struct Contents<'a> {
    /// Never empty. A program has one for each target and source file.
    pub code_objects: Vec<CodeObject<'a>>,
    pub skipped: Vec<Skipped>,
}

/// A bundle's entry that we cannot read, such as SPIR-V or code for a processor newer than we know.
#[derive(Debug)]
pub struct Skipped {
    pub id: String,
    pub reason: Error,
}

impl<'a> Contents<'a> {
    pub fn of(file: &'a [u8]) -> Result<Self> {
        let budget = &mut Budget::for_file(file);
        if bundle::is_bundle(file) {
            return Self::of_bundles(file, budget);
        }
        if !file.starts_with(elf::MAGIC) {
            return Err(not_code(file));
        }
        let header = elf::header(file)?;
        if header.e_machine(elf::LE) == EM_AMDGPU {
            return Ok(Self { code_objects: vec![CodeObject::parse(file)?], skipped: Vec::new() });
        }
        elf::check_whole(header, file)?;
        match elf::section(file, ".hip_fatbin", budget)? {
            Some(Cow::Borrowed(bundles)) => Self::of_bundles(bundles, budget),
            _ => Err(Error::Foreign(
                "an ELF file with no AMD GPU code: it is for another kind of processor and has no .hip_fatbin section"
                    .into(),
            )),
        }
    }

    /// Whether a file starts as an ELF file or a bundle does.
    pub fn is_compiled(file: &[u8]) -> bool {
        file.starts_with(elf::MAGIC) || bundle::is_bundle(file)
    }

    fn of_bundles(bundles: &'a [u8], budget: &mut Budget) -> Result<Self> {
        let (mut code_objects, mut skipped) = (Vec::new(), Vec::new());
        for entry in bundle::entries(bundles, budget)? {
            let parsed = match entry.bytes {
                bytes if bytes.starts_with(elf::MAGIC) => CodeObject::parse(bytes),
                bytes => Err(not_code(&bytes)),
            };
            match parsed {
                Ok(code_object) => code_objects.push(code_object),
                Err(reason @ (Error::Foreign(_) | Error::Unsupported(_))) => {
                    skipped.push(Skipped { id: entry.id, reason })
                }
                Err(damage) => return Err(damage),
            }
        }
        match (code_objects.is_empty(), skipped.last()) {
            (false, _) => Ok(Self { code_objects, skipped }),
            (true, Some(Skipped { id, reason })) => Err(Error::Unsupported(format!("bundle entry {id}: {reason}"))),
            (true, None) => Err(Error::Foreign("its offload bundles hold no code".into())),
        }
    }
}

fn not_code(bytes: &[u8]) -> Error {
    Error::Foreign(match bytes {
        [] => "it is empty".into(),
        [b'B', b'C', 0xc0, 0xde, ..] => "LLVM bitcode, which must be compiled and linked first".into(),
        [0x03, 0x02, 0x23, 0x07, ..] => "SPIR-V, which must be compiled for an AMD GPU first".into(),
        _ => "not a code object, an offload bundle or a HIP executable (source code must be compiled first)".into(),
    })
}
