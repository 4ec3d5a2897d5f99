//! An AMD Instinct GPU in software: load a compiled kernel and run it, with no GPU and no ROCm.
//!
//! ```
//! # fn main() -> Result<(), wavetank::Error> {
//! # let path = concat!(env!("CARGO_MANIFEST_DIR"), "/demos/kernels.bundle");
//! let gpu = wavetank::Gpu::new("mi300x")?;
//! let saxpy = gpu.load_file(path)?.kernel("saxpy")?;
//! let (x, y) = (gpu.upload(&[1.0_f32, 2.0, 3.0])?, gpu.upload(&[10.0_f32; 3])?);
//! saxpy.launch([1], [64]).arg(2.0_f32).arg(&x).arg(&y).arg(3_u32).run()?;
//! assert_eq!(y.to_vec(), [12.0, 14.0, 16.0]);
//! # Ok(())
//! # }
//! ```
//!
//! Arguments are checked against the kernel's metadata, and each memory access against the buffers' exact bounds.
//! A kernel that strays gives an [`Error`] with a report; it cannot touch the rest of the process.

#![deny(missing_docs)]

mod api;

pub use api::{Argument, Buffer, Element, Error, ErrorKind, Gpu, Kernel, Launch, Module, Statistics, Timing};
