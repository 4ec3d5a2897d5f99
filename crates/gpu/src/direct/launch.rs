//! Checks a launch against the kernel and the machine, and runs it.

use std::sync::{Arc, Mutex};

use wavetank_object::{KernelDescriptor, KernelMetadata};

use super::kernarg::{self, Kernarg};
use super::module::Module;
use super::packet::{self, PACKET_SIZE};
use super::{Argument, Error, Parameter, allocate, signature, upload};
use crate::threads::lock;
use crate::{Allocation, Device, Dispatch, FailureKind, Statistics};

/// What LLVM assumes for a stack whose depth it cannot work out.
pub const DEFAULT_STACK_SIZE: u32 = 16 << 10;
const MAX_WORKGROUP_SIZE: u32 = 1024;
/// A wave's scratch size is a 13-bit count of KiB, shared by 64 lanes.
const MAX_SCRATCH_SIZE: u64 = 0x1fff * 1024 / 64;

#[derive(Clone, Debug)]
pub struct Launch {
    /// In workgroups.
    pub grid: [u32; 3],
    /// In work-items.
    pub block: [u32; 3],
    /// Bytes of dynamic LDS for each workgroup, beside what local pointers take.
    pub lds: u32,
    /// Bytes of stack for each work-item, if the kernel's need is not known at compile time.
    pub stack: u32,
    pub arguments: Vec<Argument>,
}

impl Default for Launch {
    fn default() -> Self {
        Self { grid: [1; 3], block: [1; 3], lds: 0, stack: DEFAULT_STACK_SIZE, arguments: Vec::new() }
    }
}

impl Launch {
    pub(super) fn dimensions(&self) -> u16 {
        (1..3).rfind(|&axis| self.grid[axis] > 1 || self.block[axis] > 1).map_or(1, |axis| axis as u16 + 1)
    }
}

/// A loaded kernel. It keeps its code object in memory.
pub struct Kernel {
    module: Arc<Module>,
    symbol: String,
    name: String,
    descriptor_address: u64,
    descriptor: KernelDescriptor,
    metadata: Option<KernelMetadata>,
    parameters: Option<Vec<Parameter>>,
    /// From the last launch. Mapping memory takes a hundred times as long as an empty kernel.
    spare: Mutex<Option<Staging>>,
}

/// The memory through which a kernel learns of its launch.
struct Staging {
    queue: Allocation,
    packet: Allocation,
    kernarg: Option<Allocation>,
}

impl Staging {
    fn new(device: &Device) -> Result<Self, Error> {
        let (queue, packet) = (upload(device, &packet::queue())?, allocate(device, PACKET_SIZE as u64)?);
        Ok(Self { queue, packet, kernarg: None })
    }

    /// Returns their address. A read past their end must fault, so the room is of their exact size.
    fn put_arguments(&mut self, device: &Device, bytes: &[u8]) -> Result<u64, Error> {
        let fitting = self.kernarg.take().filter(|room| room.len() == bytes.len() as u64);
        let room = self.kernarg.insert(fitting.map_or_else(|| allocate(device, bytes.len() as u64), Ok)?);
        room.write(0, bytes).expect("the room is as long as the bytes");
        Ok(room.address())
    }
}

impl Kernel {
    pub(super) fn new(module: Arc<Module>, kernel: &wavetank_object::Kernel) -> Self {
        let name = kernel.demangled_name();
        Self {
            parameters: kernel.metadata.as_ref().and_then(|metadata| signature::parameters(metadata, &name)),
            symbol: kernel.name.clone(),
            name,
            descriptor_address: module.base() + kernel.descriptor_address,
            descriptor: kernel.descriptor,
            metadata: kernel.metadata.clone(),
            module,
            spare: Mutex::default(),
        }
    }

    /// Demangled.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn symbol(&self) -> &str {
        &self.symbol
    }

    /// Empty if the metadata does not list them.
    pub fn parameters(&self) -> &[Parameter] {
        self.parameters.as_deref().unwrap_or_default()
    }

    /// Runs the kernel to its end.
    pub fn launch(&self, launch: &Launch) -> Result<Statistics, Error> {
        let device = &self.module.device;
        let spare = lock(&self.spare).take();
        let mut staging = spare.map_or_else(|| Staging::new(device), Ok)?;
        let (dispatch, kernarg) = self
            .prepare(launch, staging.queue.address())
            .map_err(|problem| Error::Launch(format!("kernel `{}` {problem}", self.name)))?;
        let kernarg = staging.put_arguments(device, &kernarg)?;
        let dispatch = Dispatch { kernarg, packet: staging.packet.address(), ..dispatch };
        staging
            .packet
            .write(0, &packet::packet(&dispatch, launch.dimensions()))
            .expect("the allocation holds a packet");
        let outcome = device.run(dispatch);
        // A runtime puts each launch's arguments in a new place, so the timing model must not find them in its caches.
        if device.timing().is_none() {
            lock(&self.spare).get_or_insert(staging);
        }
        outcome.map_err(|failure| match failure.kind {
            FailureKind::BadDispatch => Error::Launch(failure.to_string()),
            FailureKind::Memory { address, .. } => {
                Error::Fault { failure, missing_service: kernarg::service_at(address) }
            }
            _ => Error::Fault { failure, missing_service: None },
        })
    }

    /// The dispatch, less its kernarg and packet addresses; and the kernarg's bytes.
    fn prepare(&self, launch: &Launch, queue: u64) -> Result<(Dispatch, Vec<u8>), String> {
        let grid = self.work_items(launch)?;
        let static_lds = self.descriptor.group_segment_size;
        let size = self.metadata.as_ref().map_or(self.descriptor.kernarg_size, |metadata| metadata.kernarg_size);
        let mut kernarg = Kernarg::new(size, u64::from(static_lds) + u64::from(launch.lds))?;
        match &self.parameters {
            Some(parameters) => kernarg.fill_declared(parameters, &launch.arguments)?,
            None => kernarg.fill_undeclared(&launch.arguments)?,
        }
        if let Some(metadata) = &self.metadata {
            kernarg.fill_hidden(&metadata.arguments, launch, static_lds, queue)?;
        }

        let (lds, available) = (kernarg.lds_size, self.module.device.machine().lds_bytes());
        if lds > available.into() {
            return Err(format!("would need {lds} bytes of LDS ({static_lds} static), but the GPU has {available}"));
        }
        let stack = if self.descriptor.uses_dynamic_stack() { launch.stack } else { 0 };
        let scratch = u64::from(self.descriptor.private_segment_size) + u64::from(stack);
        if scratch > MAX_SCRATCH_SIZE {
            return Err(format!("would need {scratch} bytes of scratch in each lane; the limit is {MAX_SCRATCH_SIZE}"));
        }
        let dispatch = Dispatch {
            kernel_object: self.descriptor_address,
            grid,
            workgroup: launch.block.map(|size| size as u16),
            group_segment_size: lds as u32,
            private_segment_size: scratch as u32,
            queue,
            ..Dispatch::default()
        };
        Ok((dispatch, kernarg.finish()))
    }

    /// The grid in work-items, if the kernel can have this shape.
    fn work_items(&self, &Launch { grid, block, .. }: &Launch) -> Result<[u32; 3], String> {
        if grid.contains(&0) || block.contains(&0) {
            return Err(format!("cannot run with a size of zero: the grid is {grid:?} and the block is {block:?}"));
        }
        let metadata = self.metadata.as_ref();
        let required = metadata.and_then(|metadata| metadata.required_workgroup_size);
        if let Some(required) = required.filter(|&required| required != [0; 3] && required != block) {
            return Err(format!("was compiled for a block of exactly {required:?}, not {block:?}"));
        }
        let limit = metadata.map_or(u32::MAX, |metadata| metadata.max_workgroup_size).min(MAX_WORKGROUP_SIZE);
        let size: u128 = block.into_iter().map(u128::from).product();
        if size > limit.into() {
            return Err(format!("allows at most {limit} work-items in a block, not {size}"));
        }
        let along = |axis: usize| {
            let too_many = || format!("cannot have 2^32 or more work-items along {}", ["x", "y", "z"][axis]);
            grid[axis].checked_mul(block[axis]).ok_or_else(too_many)
        };
        Ok([along(0)?, along(1)?, along(2)?])
    }
}
