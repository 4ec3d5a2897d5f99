use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use wavetank_gpu::direct::{self, Number};

use super::{Buffer, Element, Error};

/// A kernel that is loaded on a [`Gpu`](super::Gpu).
pub struct Kernel(pub(super) direct::Kernel);

impl Kernel {
    /// Its demangled name.
    pub fn name(&self) -> &str {
        self.0.name()
    }

    /// Starts to describe a launch. As in HIP, `grid` counts workgroups and `block` counts the work-items in each.
    /// Both have one to three dimensions.
    pub fn launch<const G: usize, const B: usize>(&self, grid: [u32; G], block: [u32; B]) -> Launch<'_> {
        Launch { kernel: self, launch: direct::Launch { grid: three(grid), block: three(block), ..Default::default() } }
    }
}

fn three<const N: usize>(sizes: [u32; N]) -> [u32; 3] {
    const { assert!(N >= 1 && N <= 3, "a grid or block has one to three dimensions") };
    std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1))
}

impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_tuple("Kernel").field(&self.name()).finish()
    }
}

/// A launch being described. It borrows its kernel and buffers, and can be run many times.
#[derive(Clone, Debug)]
#[must_use = "nothing happens until `run` is called"]
pub struct Launch<'a> {
    kernel: &'a Kernel,
    launch: direct::Launch,
}

impl<'a> Launch<'a> {
    /// Adds the next argument: a number, a reference to a [`Buffer`], or any other [`Argument`].
    pub fn arg(mut self, argument: impl Into<Argument<'a>>) -> Self {
        self.launch.arguments.push(argument.into().0);
        self
    }

    /// Gives each workgroup this many bytes of dynamic LDS (HIP's `extern __shared__`).
    pub fn lds(mut self, bytes: u32) -> Self {
        self.launch.lds = bytes;
        self
    }

    /// Gives each work-item this many bytes of stack, if the compiler could not tell its need. The default is 16 KiB.
    pub fn stack(mut self, bytes: u32) -> Self {
        self.launch.stack = bytes;
        self
    }

    /// Checks the launch, and runs the kernel to its end. The GPU stays usable after a fault.
    pub fn run(&self) -> Result<Statistics, Error> {
        let statistics = self.kernel.0.launch(&self.launch).map_err(Error::direct)?;
        let predicted_time = statistics.simulated.map(|[start, end]| Duration::from_nanos(end - start));
        Ok(Statistics { waves: statistics.waves, instructions: statistics.instructions, predicted_time })
    }
}

/// The work that a launch did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// Waves launched.
    pub waves: u64,
    /// Instructions executed, each counted once for its whole wave.
    pub instructions: u64,
    /// How long the real GPU would take, on a GPU made [`with_timing`](super::Gpu::with_timing).
    pub predicted_time: Option<Duration>,
}

/// One argument of a kernel.
#[derive(Clone, Debug)]
pub struct Argument<'a>(direct::Argument, PhantomData<&'a ()>);

impl Argument<'_> {
    /// A struct or any other value, as it lies in the GPU's memory: little-endian, with its padding.
    pub fn bytes(bytes: &[u8]) -> Self {
        Self(direct::Argument::Bytes(bytes.into()), PhantomData)
    }

    /// A pointer to any address: zero for null, or some way past a [`Buffer::address`].
    pub fn pointer(address: u64) -> Self {
        Self(direct::Argument::Pointer(address), PhantomData)
    }

    /// An OpenCL `local` pointer to this many bytes of LDS.
    pub fn local(bytes: u32) -> Self {
        Self(direct::Argument::Local(bytes), PhantomData)
    }
}

impl<T: Element> From<T> for Argument<'_> {
    fn from(value: T) -> Self {
        let size = size_of::<T>() as u32;
        let bits = value.bytes().into_iter().enumerate().map(|(index, byte)| u64::from(byte) << (8 * index)).sum();
        let number = if T::IS_FLOAT { Number::Float(size) } else { Number::Integer(size) };
        Self(direct::Argument::Number(number, bits), PhantomData)
    }
}

impl<'a, T: Element> From<&'a Buffer<T>> for Argument<'a> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        Self::pointer(buffer.address())
    }
}
