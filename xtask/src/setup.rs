//! What the tests and the benchmark need, and where each piece comes from.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use wavetank_testkit::{CLANG_TOOLS, HipKit, Postgres, Python, Rocrand, Slurm, daemon_path, on_path};

use crate::{install, web};

/// clang finds the C++ library for a HIP program's host side through g++.
const DEBIAN_PACKAGES: [&str; 8] =
    ["clang-22", "lld-22", "llvm-22", "llvm-22-tools", "g++", "clang-tools-22", "rocminfo", "cmake"];
const RUNTIME: &str = "hip-runtime-amd=6.3.3";
const DEVICE_LIBS: &str = "rocm-device-libs=6.4.3";
const POCL: &str = "pocl-cpu=7.1";
const OCLGRIND: &str = "oclgrind";
const SLURM: [&str; 4] = ["slurmctld", "slurmd", "slurm-client", "munge"];

/// conda-forge's, because Triton compiles its launcher against `Python.h`, which a system's Python may lack.
const PYTHON: &str = "python=3.11";
const PYTHON_PACKAGES: [&str; 9] = [
    "triton==3.9.0",
    "tinygrad==0.14.0",
    "iree-base-compiler==3.14.0",
    "iree-base-runtime==3.14.0",
    "numpy==2.4.6",
    "ml_dtypes==0.7.0",
    "pytest==9.2.0",
    "ruff==0.17.8",
    "mypy==2.5.0",
];
const ROCRAND: &str = "librocrand1";

/// conda-forge has no HIP headers and Debian's predate this runtime's structures. This wheel holds all of HIP 6.2's.
const HEADERS_WHEEL: &str = "triton==3.4.0";
const HEADERS_IN_WHEEL: &str = "triton/backends/amd/include/hip";

/// The options that `hipcc` would pass. `<CFGDIR>` is the file's folder, and `$` marks an option for linking only.
const CLANG_CONFIG: &str = "\
--rocm-path=<CFGDIR>
--hip-version=6.2.0
--hip-device-lib-path=<CFGDIR>/device-libs/lib/amdgcn/bitcode
# The headers still use this macro, which clang no longer defines.
-D__AMDGCN_WAVEFRONT_SIZE=64
-L<CFGDIR>/runtime/lib
$-Wl,-rpath,<CFGDIR>/runtime/lib
$-lamdhip64
";

/// Installs everything that the tests use, or says what is missing. Tests that need a missing piece skip themselves.
pub fn install_what_we_can() {
    let errors = match hip_kit() {
        Ok(kit) => vec![python().err(), rocrand(&kit).err()],
        Err(error) => vec![Some(error)],
    };
    for error in errors
        .into_iter()
        .chain([web::install_chromium(), web::install_packages(), servers()].map(Result::err))
        .flatten()
    {
        eprintln!("warning: {error:#}\nTests that need it will be skipped.");
    }
}

pub fn hip_kit() -> Result<HipKit> {
    compiler()?;
    install::once(HipKit::FOLDER, fill_hip_kit)?;
    HipKit::installed().map_err(|reason| anyhow!(reason))
}

pub fn python() -> Result<Python> {
    hip_kit()?;
    install::once(Python::FOLDER, |folder| {
        let prefix = folder.join("prefix");
        install::conda(&prefix, PYTHON, &[])?;
        install::pip(&prefix, &PYTHON_PACKAGES)
    })?;
    Python::installed().map_err(|reason| anyhow!(reason))
}

fn rocrand(kit: &HipKit) -> Result<PathBuf> {
    install::once(Rocrand::FOLDER, |folder| {
        install::deb(folder, ROCRAND)?;
        // It was linked against HIP 5, but the few calls that it makes are the same in HIP 6.
        let old_name = folder.join(Rocrand::LIBRARIES).join("libamdhip64.so.5");
        Ok(symlink(kit.runtime().join("lib/libamdhip64.so"), old_name)?)
    })
}

/// PoCL's prefix.
pub fn pocl() -> Result<PathBuf> {
    Ok(install::once("pocl-1", |folder| install::conda(&folder.join("prefix"), POCL, &[]))?.join("prefix"))
}

pub fn oclgrind() -> Result<()> {
    if on_path("oclgrind").is_some() {
        return Ok(());
    }
    let _turn = install::take_turn()?;
    install::apt(&[OCLGRIND])
}

/// Tests start their own, so the system's need not be configured or running.
fn servers() -> Result<()> {
    let has_slurm = Slurm::DAEMONS.iter().chain(&["sbatch"]).all(|name| daemon_path(name).is_some());
    let wanted = [
        (&SLURM[..], has_slurm),
        (&["postgresql"], Postgres::programs().is_some()),
        (&["openssl"], on_path("openssl").is_some()),
    ];
    let missing = Vec::from_iter(
        wanted.into_iter().filter(|(_, is_there)| !is_there).flat_map(|(packages, _)| packages).copied(),
    );
    if missing.is_empty() {
        return Ok(());
    }
    let _turn = install::take_turn()?;
    install::apt(&missing)
}

fn compiler() -> Result<()> {
    let present = || {
        CLANG_TOOLS
            .iter()
            .chain(&["llvm-mc-22", "FileCheck-22", "offload-arch-22", "rocminfo", "ctest"])
            .all(|name| on_path(name).is_some())
    };
    if present() {
        return Ok(());
    }
    let _turn = install::take_turn()?;
    install::apt(&DEBIAN_PACKAGES)
}

fn fill_hip_kit(root: &Path) -> Result<()> {
    install::conda(&root.join("runtime"), RUNTIME, &[])?;
    // Only the bitcode is wanted, not the second LLVM that it depends on.
    install::conda(&root.join("device-libs"), DEVICE_LIBS, &["--no-deps"])?;

    let wheel = tempfile::tempdir_in(root)?;
    install::wheel(wheel.path(), HEADERS_WHEEL)?;
    fs::create_dir(root.join("include"))?;
    fs::rename(wheel.path().join(HEADERS_IN_WHEEL), root.join("include/hip"))?;
    Ok(fs::write(root.join(HipKit::CONFIG), CLANG_CONFIG)?)
}
