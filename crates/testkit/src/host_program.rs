//! C++ compiled for the host, as the source of expected results.

use std::fs::{self, File};
use std::process::Command;

use tempfile::TempDir;

use crate::Clang;
use crate::clang::{self, CLANG_CXX};

/// An executable, deleted on drop.
#[derive(Debug)]
pub struct HostProgram {
    folder: TempDir,
}

impl Clang {
    /// Builds without optimisation or contraction, so that the program does just what its source says.
    pub fn compile_for_host(&self, source: &str, flags: &[&str]) -> HostProgram {
        let folder = tempfile::tempdir().expect("a temporary folder");
        fs::write(folder.path().join("host.cpp"), source).expect("the temporary folder is writable");
        let mut compiler = Command::new(CLANG_CXX);
        compiler.current_dir(&folder).args(["host.cpp", "-o", "host", "-O0", "-ffp-contract=off", "-fuse-ld=lld"]);
        clang::run(compiler.args(flags));
        HostProgram { folder }
    }
}

impl HostProgram {
    /// What the program writes to stdout, given `input` on stdin.
    pub fn run(&self, input: &[u8]) -> Vec<u8> {
        let path = self.folder.path().join("input");
        fs::write(&path, input).expect("the temporary folder is writable");
        let stdin = File::open(path).expect("the input was just written");
        let output = Command::new(self.folder.path().join("host")).stdin(stdin).output().expect("the program starts");
        let errors = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "the host program ended with {}:\n{errors}", output.status);
        output.stdout
    }
}
