//! Compiles kernels to code objects with clang alone.

use std::fs;
use std::process::Command;

use crate::{on_path, skip};

pub(crate) const CLANG: &str = "clang-22";
pub(crate) const CLANG_CXX: &str = "clang++-22";

/// The programs that compiling and linking a kernel takes.
pub const CLANG_TOOLS: [&str; 3] = [CLANG, CLANG_CXX, "ld.lld-22"];

/// clang with no ROCm: kernels may use only `__builtin_amdgcn_*`.
///
/// Each method returns a linked code object, and panics with the compiler's messages if there is none.
/// `flags` come last, so they can override the default `-O2`.
#[derive(Debug, Clone, Copy)]
pub struct Clang(());

impl Clang {
    pub fn find() -> Option<Self> {
        match missing_tool() {
            Some(name) => skip(&format!("{name} is not on PATH (try `cargo xtask setup`)")),
            None => Some(Self(())),
        }
    }

    /// Assembles and links GPU assembly text.
    pub fn assemble(&self, source: &str, mcpu: &str) -> Vec<u8> {
        code_object(for_gpu(mcpu).arg("-nogpulib"), "kernel.s", source)
    }

    /// Compiles OpenCL C that calls none of its built-in functions; [`crate::HipKit::compile_opencl`] has those.
    pub fn compile_opencl(&self, source: &str, mcpu: &str, flags: &[&str]) -> Vec<u8> {
        code_object(for_gpu(mcpu).args(["-nogpulib", "-O2"]).args(flags), "kernel.cl", source)
    }

    /// Compiles HIP with no headers, so `__global__` is spelled `__attribute__((global))`.
    pub fn compile_bare_hip(&self, source: &str, mcpu: &str, flags: &[&str]) -> Vec<u8> {
        let mut command = Command::new(CLANG_CXX);
        command.args(["-x", "hip", "--offload-device-only", "--no-gpu-bundle-output", "-nogpuinc", "-nogpulib", "-O2"]);
        code_object(command.arg(format!("--offload-arch={mcpu}")).args(flags), "kernel.hip", source)
    }
}

pub(crate) fn missing_tool() -> Option<&'static str> {
    CLANG_TOOLS.into_iter().find(|name| on_path(name).is_none())
}

pub(crate) fn for_gpu(mcpu: &str) -> Command {
    let mut command = Command::new(CLANG);
    command.arg("--target=amdgcn-amd-amdhsa").arg(format!("-mcpu={mcpu}"));
    command
}

pub(crate) fn code_object(compiler: &mut Command, file_name: &str, source: &str) -> Vec<u8> {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let (input, output) = (folder.path().join(file_name), folder.path().join("kernel.hsaco"));
    fs::write(&input, source).expect("the temporary folder is writable");
    run(compiler.arg(&input).arg("-o").arg(&output));
    fs::read(&output).expect("the compiler wrote its output")
}

pub(crate) fn run(compiler: &mut Command) {
    let output = compiler.output().unwrap_or_else(|error| panic!("cannot start {compiler:?}: {error}"));
    assert!(output.status.success(), "{compiler:?} failed:\n{}", String::from_utf8_lossy(&output.stderr));
}
