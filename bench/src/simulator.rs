//! Our side: a kernel compiled for the MI300X, run through the public API.

use anyhow::Result;
use wavetank::{Buffer, Gpu, Kernel, Statistics};
use wavetank_testkit::HipKit;

use crate::timing::{Prepared, Timed};
use crate::workloads::{Argument, Launch, Workload};

pub fn compile(kit: &HipKit, workload: &Workload) -> Vec<u8> {
    kit.compile_opencl(workload.source, "gfx942", &[])
}

pub struct SimulatedKernel {
    kernel: Kernel,
    grid: [u32; 3],
    block: [u32; 3],
    arguments: Vec<wavetank::Argument<'static>>,
    lds_bytes: u32,
    buffers: Vec<Buffer<u8>>,
    /// Of the last timed run.
    pub instructions: u64,
}

impl SimulatedKernel {
    pub fn prepare(gpu: &Gpu, code_object: &[u8], name: &str, launch: &Launch) -> Result<Self> {
        let kernel = gpu.load(code_object)?.kernel(name)?;
        let (mut arguments, mut buffers) = (Vec::new(), Vec::new());
        for argument in &launch.arguments {
            arguments.push(match argument {
                Argument::U32(value) => (*value).into(),
                Argument::F32(value) => (*value).into(),
                Argument::Buffer(bytes, _) => {
                    let buffer = gpu.upload(bytes)?;
                    let pointer = wavetank::Argument::pointer(buffer.address());
                    buffers.push(buffer);
                    pointer
                }
            });
        }
        Ok(Self { kernel, grid: launch.grid, block: launch.block, arguments, lds_bytes: 0, buffers, instructions: 0 })
    }

    /// Triton's kernels take dynamic LDS, and two more pointers, for scratch that ours do not use.
    pub fn of_triton(mut self, lds_bytes: u32) -> Self {
        self.arguments.extend([0; 2].map(wavetank::Argument::pointer));
        Self { lds_bytes, ..self }
    }

    fn described(&self) -> wavetank::Launch<'_> {
        let launch = self.kernel.launch(self.grid, self.block).lds(self.lds_bytes);
        self.arguments.iter().cloned().fold(launch, wavetank::Launch::arg)
    }

    pub fn launch(&self) -> Result<Statistics> {
        Ok(self.described().run()?)
    }

    pub fn launch_times(&self, count: u32) -> Result<()> {
        let launch = self.described();
        Ok((0..count).try_for_each(|_| launch.run().map(drop))?)
    }
}

impl Timed for SimulatedKernel {
    fn run(&mut self) -> Result<()> {
        self.instructions = self.launch()?.instructions;
        Ok(())
    }
}

impl Prepared for SimulatedKernel {
    fn buffers(&self) -> Result<Vec<Vec<u8>>> {
        Ok(self.buffers.iter().map(Buffer::to_vec).collect())
    }
}
