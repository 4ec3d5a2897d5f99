//! What the program's file says about its chances of finding the GPU.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::{env, fs};

/// A larger executable is not worth reading before every run.
const MAX_INSPECTED: u64 = 256 << 20;

/// The file that a shell would run for this name.
pub fn find(program: &OsStr) -> Option<PathBuf> {
    if program.as_encoded_bytes().contains(&b'/') {
        return Some(program.into());
    }
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

pub fn read(path: &Path) -> Option<Vec<u8>> {
    fs::metadata(path)
        .ok()
        .filter(|file| file.is_file() && file.len() <= MAX_INSPECTED)
        .and_then(|_| fs::read(path).ok())
}

/// Whether it is an ELF file for the machine `EM_AMDGPU`.
pub fn is_gpu_code(file: &[u8]) -> bool {
    file.starts_with(b"\x7fELF") && file.get(0x12..0x14) == Some(&[224, 0])
}

/// Whether a 64-bit ELF executable names no dynamic loader, and so loads no library of ours.
pub fn is_static(file: &[u8]) -> bool {
    const INTERPRETER: u32 = 3;
    let has_loader = || {
        let table = u64::from_le_bytes(*file.get(0x20..)?.first_chunk()?);
        let count = u16::from_le_bytes(*file.get(0x38..)?.first_chunk()?);
        let (headers, _) = file.get(usize::try_from(table).ok()?..)?.as_chunks::<0x38>();
        Some(headers.iter().take(count.into()).any(|header| header.starts_with(&INTERPRETER.to_le_bytes())))
    };
    file.starts_with(b"\x7fELF\x02") && has_loader() == Some(false)
}
