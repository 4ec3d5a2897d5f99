//! Loads a HIP library and asks what it sees. This runs under `wavetank run`, in a process of its own.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int, c_void};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Result, ensure};

#[derive(serde::Serialize, serde::Deserialize)]
pub struct Answer {
    pub version: String,
    pub devices: c_int,
}

pub fn report(library: &Path) -> Result<()> {
    let path = CString::new(library.as_os_str().as_bytes())?;
    // SAFETY: the path is a C string. Loading runs the library's constructors, as the user's programs would.
    let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
    // SAFETY: after a failure, `dlerror` gives a C string.
    ensure!(!handle.is_null(), "{}", unsafe { CStr::from_ptr(libc::dlerror()) }.to_string_lossy());
    let ask = |name: &CStr| {
        // SAFETY: the handle is open.
        let function = unsafe { libc::dlsym(handle, name.as_ptr()) };
        ensure!(!function.is_null(), "it has no {}", name.to_string_lossy());
        let mut value = 0;
        // SAFETY: both functions that we ask for take a pointer to an int, and leave it alone if they fail.
        unsafe { std::mem::transmute::<*mut c_void, extern "C" fn(&mut c_int) -> c_int>(function)(&mut value) };
        Ok(value)
    };
    let (devices, version) = (ask(c"hipGetDeviceCount")?, ask(c"hipRuntimeGetVersion")?);
    let version = if version > 0 {
        format!("{}.{}", version / 10_000_000, version / 100_000 % 100)
    } else {
        "of unknown version".into()
    };
    Ok(writeln!(io::stdout(), "{}", serde_json::to_string(&Answer { version, devices })?)?)
}
