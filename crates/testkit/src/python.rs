//! The Python environment and the ROCm library that `cargo xtask setup` installs, to test other people's software.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::{COMPLETE_MARKER, HipKit, build_folder, cache_folder, skip};

/// Python with Triton, tinygrad, IREE, NumPy, pytest, ruff and mypy.
#[derive(Debug, Clone)]
pub struct Python {
    prefix: PathBuf,
    kit: HipKit,
}

impl Python {
    /// Its folder in the cache. The number rises when the contents change, so old ones are never reused.
    pub const FOLDER: &str = "python-1";

    pub fn find() -> Option<Self> {
        Self::installed().map_err(|reason| skip::<()>(&reason)).ok()
    }

    /// The environment or what is missing, for callers that are not tests.
    pub fn installed() -> Result<Self, String> {
        let folder = installed_folder(Self::FOLDER, "the Python environment")?;
        Ok(Self { prefix: folder.join("prefix"), kit: HipKit::installed()? })
    }

    pub fn interpreter(&self) -> PathBuf {
        self.tool("python")
    }

    /// A program that a package brought, such as `pytest` or `iree-compile`.
    pub fn tool(&self, name: &str) -> PathBuf {
        self.prefix.join("bin").join(name)
    }

    /// The variables by which the packages find the kit's runtime, and keep what they compile in the target folder.
    pub fn environment(&self) -> Vec<(&'static str, PathBuf)> {
        let (runtime, caches) = (self.kit.runtime(), build_folder().join("python-caches"));
        vec![
            // The runtime needs its own libstdc++, which must be found before any other is loaded.
            ("LD_LIBRARY_PATH", runtime.join("lib")),
            ("TRITON_LIBHIP_PATH", runtime.join("lib/libamdhip64.so")),
            ("ROCM_PATH", runtime),
            ("TRITON_CACHE_DIR", caches.join("triton")),
            ("CACHEDB", caches.join("tinygrad/cache.db")),
            ("RUFF_CACHE_DIR", caches.join("ruff")),
            ("MYPY_CACHE_DIR", caches.join("mypy")),
        ]
    }

    /// Any program, such as wavetank or a [`Self::tool`], with [`Self::environment`] set.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.envs(self.environment());
        command
    }
}

/// Debian's build of rocRAND.
#[derive(Debug, Clone)]
pub struct Rocrand {
    root: PathBuf,
}

impl Rocrand {
    /// Its folder in the cache.
    pub const FOLDER: &str = "rocrand-1";
    /// Where the package has its library.
    pub const LIBRARIES: &str = "usr/lib/x86_64-linux-gnu";

    pub fn find() -> Option<Self> {
        installed_folder(Self::FOLDER, "rocRAND").map_or_else(|reason| skip(&reason), |root| Some(Self { root }))
    }

    /// The folder of `librocrand.so.1`, and of the kit's runtime under the name that rocRAND asks for.
    pub fn libraries(&self) -> PathBuf {
        self.root.join(Self::LIBRARIES)
    }
}

fn installed_folder(name: &str, what: &str) -> Result<PathBuf, String> {
    let folder = cache_folder().join(name);
    let complete = folder.join(COMPLETE_MARKER).exists();
    complete.then_some(folder).ok_or_else(|| format!("{what} is not installed (try `cargo xtask setup`)"))
}
