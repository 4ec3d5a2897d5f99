//! Compiles whole HIP programs with the runtime, headers and device libraries that `cargo xtask setup` installs.

use std::env;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::clang::{self, CLANG_CXX};
use crate::{build_folder, skip};

/// The file that an installation writes last, in its folder of the cache.
pub const COMPLETE_MARKER: &str = "complete";

/// Where `cargo xtask` installs things: `$WAVETANK_DEV_CACHE`, or `wavetank-dev` in the user's cache.
pub fn cache_folder() -> PathBuf {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("WAVETANK_DEV_CACHE").unwrap_or_else(|| {
        let home_cache = || env::home_dir().expect("a home folder").join(".cache");
        variable("XDG_CACHE_HOME").unwrap_or_else(home_cache).join("wavetank-dev")
    })
}

/// AMD's HIP runtime with what it takes to compile for it.
#[derive(Debug, Clone)]
pub struct HipKit {
    root: PathBuf,
}

impl HipKit {
    /// The kit's folder in the cache. Its number rises when the contents change, so old kits are never reused.
    pub const FOLDER: &str = "hip-kit-1";
    /// The clang configuration file that holds the kit's compiler options.
    pub const CONFIG: &str = "hip.cfg";

    pub fn find() -> Option<Self> {
        Self::installed().map_err(|reason| skip::<()>(&reason)).ok()
    }

    /// The kit or what is missing, for callers that are not tests.
    pub fn installed() -> Result<Self, String> {
        let kit = Self { root: cache_folder().join(Self::FOLDER) };
        match clang::missing_tool() {
            Some(name) => Err(format!("{name} is not on PATH (try `cargo xtask setup`)")),
            None if kit.root.join(COMPLETE_MARKER).exists() => Ok(kit),
            None => Err("the HIP kit is not installed (try `cargo xtask setup`)".to_owned()),
        }
    }

    /// The runtime's prefix: `libamdhip64.so` and `libhsa-runtime64.so` are in its `lib`.
    pub fn runtime(&self) -> PathBuf {
        self.root.join("runtime")
    }

    /// The folder of the device libraries' bitcode.
    pub fn device_libs(&self) -> PathBuf {
        self.root.join("device-libs/lib/amdgcn/bitcode")
    }

    /// clang++, ready to compile HIP and link the runtime. Add sources, `--offload-arch` and `-o`.
    pub fn command(&self) -> Command {
        let mut command = Command::new(CLANG_CXX);
        command.arg("--config").arg(self.root.join(Self::CONFIG)).args(["-x", "hip"]);
        command
    }

    /// Builds an executable, at `-O2` and for gfx942 unless `flags` say otherwise.
    ///
    /// It is kept under the target folder until the source, a `.h` file beside it, the flags or the kit change.
    pub fn compile(&self, source: impl AsRef<Path>, flags: &[&str]) -> PathBuf {
        let source = source.as_ref();
        let mut compiler = self.command();
        if !flags.iter().any(|flag| flag.starts_with("--offload-arch")) {
            compiler.arg("--offload-arch=gfx942");
        }
        compiler.arg("-O2").args(flags);

        let folder = build_folder().join("hip-programs").join(format!("{:016x}", fingerprint(&compiler, source)));
        let program = folder.join(source.file_stem().expect("the source has a name"));
        fs::create_dir_all(&folder).expect("the target folder is writable");
        let lock = File::create(folder.join(".lock")).expect("the target folder is writable");
        lock.lock().expect("the target folder allows locks");
        if !program.exists() {
            let partial = folder.join(".partial");
            clang::run(compiler.arg(source).arg("-o").arg(&partial));
            fs::rename(partial, &program).expect("the compiler wrote its output");
        }
        program
    }

    /// Compiles OpenCL C, with its built-in functions, to a code object. The default is `-O2`.
    pub fn compile_opencl(&self, source: &str, mcpu: &str, flags: &[&str]) -> Vec<u8> {
        let mut compiler = clang::for_gpu(mcpu);
        compiler.arg(format!("--rocm-device-lib-path={}", self.device_libs().display()));
        clang::code_object(compiler.arg("-O2").args(flags), "kernel.cl", source)
    }
}

fn fingerprint(compiler: &Command, source: &Path) -> u64 {
    let source = source.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", source.display()));
    let siblings = source.parent().expect("a file has a folder").read_dir().expect("the folder is readable");
    let mut inputs: Vec<PathBuf> = siblings
        .map(|entry| entry.expect("the folder is readable").path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "h"))
        .collect();
    inputs.sort();
    inputs.push(source.clone());

    let mut hasher = DefaultHasher::new();
    compiler.get_args().for_each(|argument| argument.hash(&mut hasher));
    // Debugging information names the source, which moves with the checkout.
    compiler.get_args().filter(|argument| *argument == "-g").for_each(|_| source.hash(&mut hasher));
    for input in inputs {
        fs::read(&input).unwrap_or_else(|error| panic!("{}: {error}", input.display())).hash(&mut hasher);
    }
    hasher.finish()
}
