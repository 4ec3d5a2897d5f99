//! `wavetank inspect`, `disasm`, `targets` and the loops of `mca`, through the executable and against LLVM's tools.

mod disasm;
mod inspect;
mod loops;
mod targets;

use std::fs;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;
use wavetank_testkit::Clang;

/// HIP that needs no headers, for the host as well as the GPU.
const KERNELS: &str = "\
struct dim3 { unsigned x, y, z; };
extern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
__attribute__((device, noinline)) float twice(float x) { return x + x; }
namespace maths {
template <class T> __attribute__((global)) void sum(T *data, int count) {
  for (int at = 1; at < count; at++) data[0] += twice(data[at]);
}
template __attribute__((global)) void sum<float>(float *, int);
}
extern \"C\" __attribute__((global)) void nothing() {}
";

/// A folder to run programs in.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write(name, contents);
        folder
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.0.path().join(name)).unwrap()
    }

    /// The exit status, standard output and standard error. Spaces separate the arguments.
    fn run(&self, program: &str, arguments: &str) -> (i32, String, String) {
        let output = Command::new(program).current_dir(&self.0).args(arguments.split_whitespace()).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    fn tool(&self, program: &str, arguments: &str) -> String {
        let (status, out, errors) = self.run(program, arguments);
        assert_eq!(status, 0, "{program} {arguments}: {errors}");
        out
    }

    fn wavetank(&self, arguments: &str) -> String {
        self.tool(env!("CARGO_BIN_EXE_wavetank"), arguments)
    }

    fn json(&self, arguments: &str) -> Value {
        let report: Value = serde_json::from_str(&self.wavetank(&format!("{arguments} --json"))).unwrap();
        assert_eq!(report["format_version"], 1);
        report
    }

    fn refuses(&self, arguments: &str, cause: &str) {
        let (status, out, errors) = self.run(env!("CARGO_BIN_EXE_wavetank"), arguments);
        assert!(status == 2 && out.is_empty() && errors.contains(cause), "{arguments}: {status} {errors}");
    }

    /// Compiles [`KERNELS`], as `k.hip`, to `k`.
    fn hip(_: Clang, flags: &str) -> Self {
        let folder = Self::with("k.hip", KERNELS);
        folder.tool("clang++-22", &format!("-x hip -nogpuinc -nogpulib -O2 k.hip -o k {flags}"));
        folder
    }
}

fn items(array: &Value) -> impl Iterator<Item = &Value> {
    array.as_array().unwrap().iter()
}

#[test]
fn other_files_are_refused_by_name() {
    let folder = Folder::with("k.hip", KERNELS);
    folder.write("cut", &include_bytes!("../../demos/kernels.bundle")[..100]);
    for command in ["inspect", "disasm"] {
        folder.refuses(&format!("{command} k.hip"), "k.hip: not a code object");
        folder.refuses(&format!("{command} absent"), "absent: No such file");
        folder.refuses(&format!("{command} ."), "not a regular file");
        folder.refuses(&format!("{command} cut"), "cut: truncated");
    }
}

#[test]
fn names_cannot_steer_the_terminal() {
    let Some(clang) = Clang::find() else { return };
    let (placeholder, name) = ("PLACEHOLDER_", "\x1b[2J\u{9b}\u{202e}\n\"x");
    let source = format!("#line 1 \"{placeholder}\"\nkernel void {placeholder}(global int *{placeholder}a) {{}}");
    let mut file = clang.compile_opencl(&source, "gfx942", &["-g", "-cl-kernel-arg-info"]);
    while let Some(at) = file.windows(name.len()).position(|bytes| bytes == placeholder.as_bytes()) {
        file[at..][..name.len()].copy_from_slice(name.as_bytes());
    }
    let folder = Folder::with("k", file);
    let listings = ["disasm k --source", "disasm k --source --json", "disasm k --kernel z"];
    for command in ["inspect k", "inspect k --json", "mca k", "mca k --json"].into_iter().chain(listings) {
        let (_, out, errors) = folder.run(env!("CARGO_BIN_EXE_wavetank"), command);
        let printed = out + &errors;
        assert!(printed.contains("[2J") && !printed.contains(['\x1b', '\u{9b}', '\u{202e}']), "{printed:?}");
    }
    assert_eq!(folder.json("inspect k")["code_objects"][0]["kernels"][0]["symbol"], name);
}
