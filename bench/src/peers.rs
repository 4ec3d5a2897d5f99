//! The OpenCL implementations that we compare with, each on one thread.

use std::path::Path;
use std::{env, iter};

use anyhow::{Result, ensure};

use crate::opencl::OpenCl;

/// Where Debian's package puts it.
const OCLGRIND_RUNTIME: &str = "/usr/lib/oclgrind/liboclgrind-rt.so";

/// PoCL starts a thread, so no peer can be opened after it.
pub fn pocl(prefix: &Path) -> Result<OpenCl> {
    // It runs a linker from its prefix.
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(iter::once(prefix.join("bin")).chain(env::split_paths(&path)))?;
    let variables = [
        ("PATH", path),
        ("OCL_ICD_VENDORS", prefix.join("etc/OpenCL/vendors").into()),
        ("POCL_CACHE_DIR", prefix.join("kernel-cache").into()),
        ("POCL_CPU_MAX_CU_COUNT", "1".into()),
    ];
    let pocl = OpenCl::open(&prefix.join("lib/libOpenCL.so.1"), "POCL_", &variables)?;
    ensure!(pocl.compute_units()? == 1, "PoCL did not keep to one thread");
    Ok(pocl)
}

pub fn oclgrind(detects_races: bool) -> Result<OpenCl> {
    let mut variables = vec![("OCLGRIND_NUM_THREADS", "1".into())];
    if detects_races {
        variables.push(("OCLGRIND_DATA_RACES", "1".into()));
    }
    OpenCl::open(Path::new(OCLGRIND_RUNTIME), "OCLGRIND_", &variables)
}
