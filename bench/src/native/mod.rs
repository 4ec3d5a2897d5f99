//! The first six kernels, rewritten for the host: the limit of what any engine could reach on one core.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
mod avx2;

use anyhow::Result;
use bytemuck::{Pod, Zeroable};

use crate::timing::{Prepared, Timed};
use crate::workloads::{Argument, Launch};

/// Buffers are made of these, so that they can be seen as vectors.
#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Chunk([u8; 32]);

// SAFETY: it is 32 bytes with no padding, and any bytes will do.
unsafe impl Zeroable for Chunk {}
// SAFETY: as above.
unsafe impl Pod for Chunk {}

/// Takes a kernel's buffers and the bits of its scalars, each in order. The host must have the function's features.
type Function = unsafe fn(&mut [Vec<Chunk>], &[u32]);

pub struct NativeKernel {
    function: Function,
    buffers: Vec<Vec<Chunk>>,
    scalars: Vec<u32>,
}

impl NativeKernel {
    /// `None` unless there is such a kernel for this host. The sizes must be the usual ones.
    pub fn prepare(name: &str, launch: &Launch) -> Option<Self> {
        let mut kernel = Self { function: function(name)?, buffers: Vec::new(), scalars: Vec::new() };
        for argument in &launch.arguments {
            match argument {
                Argument::U32(value) => kernel.scalars.push(*value),
                Argument::F32(value) => kernel.scalars.push(value.to_bits()),
                Argument::Buffer(bytes, _) => kernel.buffers.push(bytemuck::pod_collect_to_vec(bytes)),
            }
        }
        Some(kernel)
    }
}

fn function(name: &str) -> Option<Function> {
    #[cfg(target_arch = "x86_64")]
    let known = if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") { avx2::KERNELS } else { &[] };
    #[cfg(not(target_arch = "x86_64"))]
    let known: &[(&str, Function)] = &[];
    known.iter().find(|(other, _)| *other == name).map(|&(_, function)| function)
}

impl Timed for NativeKernel {
    fn run(&mut self) -> Result<()> {
        // SAFETY: `function` gives only what the host has the features for.
        unsafe { (self.function)(&mut self.buffers, &self.scalars) };
        Ok(())
    }
}

impl Prepared for NativeKernel {
    fn buffers(&self) -> Result<Vec<Vec<u8>>> {
        Ok(self.buffers.iter().map(|buffer| bytemuck::cast_slice(buffer).to_vec()).collect())
    }
}
