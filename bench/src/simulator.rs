//! Our side: a kernel compiled for the MI300X, run through the public API.

use anyhow::Result;
use wavetank::{Buffer, Gpu, Kernel, Statistics};
use wavetank_testkit::HipKit;

use crate::timing::Prepared;
use crate::workloads::{Argument, Launch, Workload};

pub fn compile(kit: &HipKit, workload: &Workload) -> Vec<u8> {
    kit.compile_opencl(workload.source, "gfx942", &[])
}

pub struct SimulatedKernel {
    kernel: Kernel,
    grid: [u32; 3],
    block: [u32; 3],
    arguments: Vec<wavetank::Argument<'static>>,
    buffers: Vec<Buffer<u8>>,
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
        Ok(Self { kernel, grid: launch.grid, block: launch.block, arguments, buffers })
    }

    pub fn launch(&self) -> Result<Statistics> {
        let launch = self.kernel.launch(self.grid, self.block);
        Ok(self.arguments.iter().cloned().fold(launch, wavetank::Launch::arg).run()?)
    }
}

impl Prepared for SimulatedKernel {
    fn run(&mut self) -> Result<()> {
        self.launch().map(drop)
    }

    fn buffers(&self) -> Result<Vec<Vec<u8>>> {
        Ok(self.buffers.iter().map(Buffer::to_vec).collect())
    }
}
