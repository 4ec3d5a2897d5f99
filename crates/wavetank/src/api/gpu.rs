use std::ffi::OsStr;
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::{fmt, fs, thread};

use wavetank_gpu::{Device, Options, direct};
use wavetank_machine::{MAX_THREADS, Machine};

use super::{Buffer, Element, Error, ErrorKind, Kernel};

/// A simulated GPU. Clones share it, and it lasts as long as anything that was made from it.
#[derive(Clone)]
pub struct Gpu {
    device: Arc<Device>,
    options: Options,
    warnings: Vec<String>,
}

/// How much of its work a GPU runs on the timing model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Timing {
    /// All of it, as with `--timing`.
    Whole,
    /// A part of each large launch and of each run of like launches, as with `--sample`.
    Sampled,
}

impl Gpu {
    /// A preset such as `mi300x`, a processor such as `gfx90a`, or the path of a machine file.
    ///
    /// It runs on as many host threads as the machine file says, or else on all cores.
    pub fn new(name_or_path: impl AsRef<OsStr>) -> Result<Self, Error> {
        Self::with_threads(name_or_path, 0)
    }

    /// Like [`Gpu::new`], on this many host threads. Zero keeps the default.
    ///
    /// The thread that runs a launch counts as one. Launches from several threads at once may use one more.
    pub fn with_threads(name_or_path: impl AsRef<OsStr>, threads: usize) -> Result<Self, Error> {
        let refuse = |cause: &dyn fmt::Display| Error::new(ErrorKind::Machine, cause);
        if threads > MAX_THREADS as usize {
            return Err(refuse(&format_args!("{threads} threads is more than the limit of {MAX_THREADS}")));
        }
        let (machine, warnings) = Machine::load(name_or_path).map_err(|cause| refuse(&cause))?;
        let chosen = NonZeroUsize::new(threads).or(machine.num_threads());
        let threads = chosen.map_or_else(thread::available_parallelism, Ok).map_err(|cause| refuse(&cause))?;
        let options = Options { threads, ..Options::default() };
        let device = direct::device(machine, options.clone()).map_err(|cause| refuse(&cause))?;
        Ok(Self { device, options, warnings: warnings.iter().map(ToString::to_string).collect() })
    }

    /// A new GPU of the same kind, whose matrix instructions use plain f32 sums, as with `--mfma fast`.
    ///
    /// It shares no buffers or modules with this one.
    ///
    /// ```
    /// let gpu = wavetank::Gpu::new("mi300x")?.with_fast_mfma()?;
    /// # Ok::<(), wavetank::Error>(())
    /// ```
    pub fn with_fast_mfma(self) -> Result<Self, Error> {
        self.rebuilt(|options| options.fast_mfma = true)
    }

    /// A new GPU of the same kind, which predicts how long each launch would take. Its caches stay warm between them.
    ///
    /// It shares no buffers or modules with this one.
    ///
    /// ```
    /// # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/demos/kernels.bundle");
    /// let gpu = wavetank::Gpu::new("mi300x")?.with_timing(wavetank::Timing::Whole)?;
    /// let (saxpy, x) = (gpu.load_file(path)?.kernel("saxpy")?, gpu.zeros::<f32>(256)?);
    /// let launch = saxpy.launch([1], [256]).arg(2.0_f32).arg(&x).arg(&x).arg(256_u32);
    /// let (cold, warm) = (launch.run()?.predicted_time, launch.run()?.predicted_time);
    /// assert!(warm.unwrap() < cold.unwrap());
    /// # Ok::<(), wavetank::Error>(())
    /// ```
    pub fn with_timing(self, timing: Timing) -> Result<Self, Error> {
        let timing = wavetank_gpu::Timing { sample: timing == Timing::Sampled, ..Default::default() };
        self.rebuilt(|options| options.timing = Some(timing))
    }

    fn rebuilt(self, change: impl FnOnce(&mut Options)) -> Result<Self, Error> {
        let mut options = self.options;
        change(&mut options);
        let device = direct::device(self.device.machine().clone(), options.clone())
            .map_err(|cause| Error::new(ErrorKind::Machine, cause))?;
        Ok(Self { device, options, warnings: self.warnings })
    }

    /// The product's name, such as `AMD Instinct MI300X`.
    pub fn name(&self) -> &str {
        self.device.machine().name()
    }

    /// What is doubtful in the machine file, such as a misspelt key.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Takes this GPU's code from a code object, an offload bundle, or a HIP executable or library.
    pub fn load(&self, file: &[u8]) -> Result<Module, Error> {
        direct::Program::new(&self.device, file).map(Module).map_err(Error::direct)
    }

    /// Reads a file and [loads](Gpu::load) it.
    pub fn load_file(&self, path: impl AsRef<Path>) -> Result<Module, Error> {
        let path = path.as_ref();
        let refuse =
            |cause: &dyn fmt::Display| Error::new(ErrorKind::Code, format_args!("{}: {cause}", path.display()));
        self.load(&fs::read(path).map_err(|cause| refuse(&cause))?).map_err(|cause| refuse(&cause))
    }

    /// A buffer of `len` zeros. It takes host memory only where it is written.
    pub fn zeros<T: Element>(&self, len: usize) -> Result<Buffer<T>, Error> {
        let size = (len as u64).saturating_mul(size_of::<T>() as u64);
        direct::allocate(&self.device, size).map(Buffer::new).map_err(Error::direct)
    }

    /// A buffer that holds a copy of `values`.
    pub fn upload<T: Element>(&self, values: &[T]) -> Result<Buffer<T>, Error> {
        self.zeros(values.len()).inspect(|buffer| buffer.write(0, values))
    }
}

impl fmt::Debug for Gpu {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Gpu").field(&self.name()).finish()
    }
}

/// The kernels of one file. They share its global variables, which keep their values between launches.
pub struct Module(direct::Program);

impl Module {
    /// Finds a kernel by its symbol or its C++ name, which may leave out whatever is not needed to tell it apart.
    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        self.0.kernel(Some(name)).map(Kernel).map_err(Error::direct)
    }

    /// Each kernel's demangled name.
    pub fn kernel_names(&self) -> Vec<String> {
        self.0.kernel_names()
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Module").field(&self.kernel_names()).finish()
    }
}
