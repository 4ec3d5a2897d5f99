//! Drives any OpenCL implementation, through the few calls that a launch takes.
//!
//! Only buffers are released, since the process is short-lived.
#![allow(unsafe_code)]

use std::env;
use std::ffi::{CString, OsString, c_char, c_void};
use std::path::Path;
use std::ptr::{null, null_mut};

use anyhow::{Context, Result, ensure};
use libloading::Library;

use crate::timing::{Prepared, Timed};
use crate::workloads::{Argument, Launch, Workload};

type Handle = *mut c_void;

const DEVICE_TYPE_CPU: u64 = 1 << 1;
const DRIVER_VERSION: u32 = 0x102d;
const DEVICE_MAX_COMPUTE_UNITS: u32 = 0x1002;
const MEM_COPY_HOST_PTR: u64 = 1 << 5;
const BLOCKING: u32 = 1;

/// Calls an OpenCL function, each argument written with its C type. A function that returns a handle reports its
/// status through one more argument, which is supplied here.
macro_rules! call {
    ($library:expr, $name:ident($($value:expr => $type:ty),*) -> Handle) => {{
        let mut status = 0;
        let handle = call!(@raw $library, $name($($value => $type,)* &raw mut status => *mut i32) -> Handle);
        ensure!(status == 0, "{} failed with OpenCL error {status}", stringify!($name));
        handle
    }};
    ($library:expr, $name:ident($($value:expr => $type:ty),*)) => {{
        let status = call!(@raw $library, $name($($value => $type),*) -> i32);
        ensure!(status == 0, "{} failed with OpenCL error {status}", stringify!($name));
    }};
    (@raw $library:expr, $name:ident($($value:expr => $type:ty),*) -> $result:ty) => {
        // SAFETY: each use in this file spells the types of the OpenCL 1.2 header, and passes live handles, and
        // pointers that are valid for the sizes given with them until the call returns.
        unsafe {
            let function = $library.get::<unsafe extern "C" fn($($type),*) -> $result>(stringify!($name).as_bytes())?;
            function($($value),*)
        }
    };
}

pub struct OpenCl {
    library: &'static Library,
    device: Handle,
    context: Handle,
    queue: Handle,
}

impl OpenCl {
    /// Loads an implementation or a loader. Of the variables that start with `prefix`, it sees only those given.
    ///
    /// Must come before the process starts a thread.
    pub fn open(library: &Path, prefix: &str, variables: &[(&str, OsString)]) -> Result<Self> {
        let threads = Path::new("/proc/self/task").read_dir()?.count();
        ensure!(threads == 1, "{} must be opened before any thread starts", library.display());
        let inherited = env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(prefix));
        // SAFETY: this is the only thread, as just checked.
        unsafe {
            inherited.for_each(|(name, _)| env::remove_var(name));
            variables.iter().for_each(|(name, value)| env::set_var(name, value));
        }
        // SAFETY: an OpenCL library's initialisers ask nothing of us.
        let library = unsafe { Library::new(library) }.with_context(|| format!("cannot load {}", library.display()))?;
        let library = &*Box::leak(Box::new(library));

        let (mut platform, mut device) = (null_mut(), null_mut());
        call!(library, clGetPlatformIDs(1 => u32, &raw mut platform => *mut Handle, null_mut() => *mut u32));
        call!(library, clGetDeviceIDs(
            platform => Handle, DEVICE_TYPE_CPU => u64, 1 => u32, &raw mut device => *mut Handle, null_mut() => *mut u32
        ));
        let context = call!(library, clCreateContext(
            null() => *const isize, 1 => u32, &raw const device => *const Handle, null_mut() => Handle,
            null_mut() => Handle
        ) -> Handle);
        let queue = call!(library, clCreateCommandQueue(context => Handle, device => Handle, 0 => u64) -> Handle);
        Ok(Self { library, device, context, queue })
    }

    pub fn compute_units(&self) -> Result<u32> {
        Ok(u32::from_ne_bytes(self.device_info(DEVICE_MAX_COMPUTE_UNITS)?.as_slice().try_into()?))
    }

    pub fn version(&self) -> Result<String> {
        Ok(CString::from_vec_with_nul(self.device_info(DRIVER_VERSION)?)?.into_string()?)
    }

    fn device_info(&self, name: u32) -> Result<Vec<u8>> {
        let (mut bytes, mut size) = (vec![0; 256], 0);
        call!(self.library, clGetDeviceInfo(
            self.device => Handle, name => u32, bytes.len() => usize, bytes.as_mut_ptr() => *mut u8,
            &raw mut size => *mut usize
        ));
        bytes.truncate(size);
        Ok(bytes)
    }

    pub fn prepare(&self, workload: &Workload, launch: &Launch) -> Result<OpenClKernel<'_>> {
        let kernel = self.build(workload)?;
        let mut buffers = Vec::new();
        for (index, argument) in (0..).zip(&launch.arguments) {
            let value = match argument {
                Argument::U32(value) => value.to_ne_bytes().to_vec(),
                Argument::F32(value) => value.to_ne_bytes().to_vec(),
                Argument::Buffer(bytes, _) => {
                    let buffer = call!(self.library, clCreateBuffer(
                        self.context => Handle, MEM_COPY_HOST_PTR => u64, bytes.len() => usize,
                        bytes.as_ptr() => *const u8
                    ) -> Handle);
                    buffers.push((buffer, bytes.len()));
                    buffer.expose_provenance().to_ne_bytes().to_vec()
                }
            };
            call!(self.library, clSetKernelArg(
                kernel => Handle, index => u32, value.len() => usize, value.as_ptr() => *const u8
            ));
        }
        let local_size = launch.block.map(|size| size as usize);
        let global_size = [0, 1, 2].map(|axis| launch.grid[axis] as usize * local_size[axis]);
        Ok(OpenClKernel { opencl: self, kernel, global_size, local_size, buffers })
    }

    fn build(&self, workload: &Workload) -> Result<Handle> {
        let (source, name) = (CString::new(workload.source)?, CString::new(workload.name)?);
        let program = call!(self.library, clCreateProgramWithSource(
            self.context => Handle, 1 => u32, &source.as_ptr() => *const *const c_char, null() => *const usize
        ) -> Handle);
        call!(self.library, clBuildProgram(
            program => Handle, 0 => u32, null() => *const Handle, c"".as_ptr() => *const c_char, null_mut() => Handle,
            null_mut() => Handle
        ));
        Ok(call!(self.library, clCreateKernel(program => Handle, name.as_ptr() => *const c_char) -> Handle))
    }
}

pub struct OpenClKernel<'a> {
    opencl: &'a OpenCl,
    kernel: Handle,
    global_size: [usize; 3],
    local_size: [usize; 3],
    /// Each with its size in bytes.
    buffers: Vec<(Handle, usize)>,
}

impl OpenClKernel<'_> {
    pub fn enqueue(&self) -> Result<()> {
        let OpenCl { library, queue, .. } = *self.opencl;
        call!(library, clEnqueueNDRangeKernel(
            queue => Handle, self.kernel => Handle, 3 => u32, null() => *const usize,
            self.global_size.as_ptr() => *const usize, self.local_size.as_ptr() => *const usize,
            0 => u32, null() => *const Handle, null_mut() => *mut Handle
        ));
        Ok(())
    }

    pub fn finish(&self) -> Result<()> {
        call!(self.opencl.library, clFinish(self.opencl.queue => Handle));
        Ok(())
    }
}

impl Drop for OpenClKernel<'_> {
    fn drop(&mut self) {
        let release = |&(buffer, _): &(Handle, usize)| -> Result<()> {
            call!(self.opencl.library, clReleaseMemObject(buffer => Handle));
            Ok(())
        };
        _ = self.buffers.iter().try_for_each(release);
    }
}

impl Timed for OpenClKernel<'_> {
    fn run(&mut self) -> Result<()> {
        self.enqueue()?;
        self.finish()
    }
}

impl Prepared for OpenClKernel<'_> {
    fn buffers(&self) -> Result<Vec<Vec<u8>>> {
        let read = |&(buffer, size): &(Handle, usize)| {
            let mut bytes = vec![0; size];
            call!(self.opencl.library, clEnqueueReadBuffer(
                self.opencl.queue => Handle, buffer => Handle, BLOCKING => u32, 0 => usize, size => usize,
                bytes.as_mut_ptr() => *mut u8, 0 => u32, null() => *const Handle, null_mut() => *mut Handle
            ));
            Ok(bytes)
        };
        self.buffers.iter().map(read).collect()
    }
}
