//! A device, and the least that it takes to load a kernel and dispatch it.

use std::num::NonZeroUsize;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use wavetank_exec::Platform;
use wavetank_gpu::{AddressMap, Allocation, Device, Dispatch, Failure, Options, Statistics};
use wavetank_machine::Machine;
use wavetank_object::{CodeObject, KernelDescriptor};
use wavetank_testkit::Clang;

/// Far longer than any test's kernel takes. It turns a hang into a failure.
const HANG: Duration = Duration::from_secs(120);

pub struct Rig {
    pub device: Device,
    pub clang: Clang,
}

pub struct Kernel {
    pub image: Allocation,
    pub descriptor: KernelDescriptor,
    pub object: u64,
}

/// A dispatch, and the arguments that it points to.
pub struct Launch {
    pub dispatch: Dispatch,
    _arguments: Allocation,
}

impl Rig {
    /// One thread of a GPU given by preset or processor. `None` if the test must be skipped.
    pub fn new(gpu: &str) -> Option<Rig> {
        Rig::with(Machine::load(gpu).unwrap().0, Options { threads: NonZeroUsize::MIN, ..Options::default() })
    }

    pub fn with(machine: Machine, options: Options) -> Option<Rig> {
        Some(Rig { clang: Clang::find()?, device: Device::new(machine, Arc::new(AddressMap::new()), options).unwrap() })
    }

    pub fn processor(&self) -> &'static str {
        self.device.machine().processor().name
    }

    pub fn buffer(&self, words: &[u32]) -> Allocation {
        let buffer = Allocation::new(&self.device, 4 * words.len() as u64).unwrap();
        buffer.write(0, &words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>()).unwrap();
        buffer
    }

    /// A code object of one kernel, `test`. It gets the address of its arguments in `s[0:1]`, its workgroup's number
    /// in `s2`, and 64 VGPRs. `directives` are `.amdhsa_` settings, without that prefix.
    pub fn assemble(&self, body: &str, directives: &[&str]) -> Vec<u8> {
        let unified = self.device.machine().isa().unwrap().has_unified_vgprs();
        let defaults = ["user_sgpr_kernarg_segment_ptr 1", "next_free_sgpr 96", "float_denorm_mode_32 3"];
        let registers: &[&str] =
            if unified { &["next_free_vgpr 128", "accum_offset 64"] } else { &["next_free_vgpr 64"] };
        let is_given =
            |default: &str| directives.iter().any(|given| given.split(' ').next() == default.split(' ').next());
        let all = defaults.iter().chain(registers).filter(|default| !is_given(default)).chain(directives);
        let directives: String = all.map(|directive| format!(".amdhsa_{directive}\n")).collect();
        let source = format!(
            ".text\n.globl test\n.p2align 8\n.type test,@function\ntest:\n{body}\ns_endpgm\n.size test, .-test\n\
             .rodata\n.p2align 6\n.amdhsa_kernel test\n{directives}.end_amdhsa_kernel\n"
        );
        self.clang.assemble(&source, self.processor())
    }

    /// Compiles OpenCL C that has `item`, `group` and `barrier()` in place of the built-in functions.
    pub fn compile(&self, source: &str, flags: &[&str]) -> Vec<u8> {
        let prelude = "#define item __builtin_amdgcn_workitem_id_x()\n#define group __builtin_amdgcn_workgroup_id_x()\n\
            #define barrier() (__builtin_amdgcn_fence(__ATOMIC_RELEASE, \"workgroup\"), __builtin_amdgcn_s_barrier(), \
            __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, \"workgroup\"))\n#line 1\n";
        self.clang.compile_opencl(&format!("{prelude}{source}"), self.processor(), flags)
    }

    /// Loads a code object that has one kernel.
    pub fn load(&self, elf: &[u8]) -> Kernel {
        let size = CodeObject::parse(elf).unwrap().image_size().unwrap();
        self.load_into(Allocation::new(&self.device, size.next_multiple_of(4096)).unwrap(), elf)
    }

    pub fn load_into(&self, image: Allocation, elf: &[u8]) -> Kernel {
        let code = CodeObject::parse(elf).unwrap();
        for segment in code.image(image.address()).unwrap().segments {
            image.write(segment.offset, &segment.bytes).unwrap();
        }
        self.device.register_code(image.address(), image.len(), elf.into());
        let kernel = code.kernels().unwrap().remove(0);
        Kernel { object: image.address() + kernel.descriptor_address, descriptor: kernel.descriptor, image }
    }

    /// A one-dimensional launch whose arguments all have 64 bits.
    pub fn launch(&self, kernel: &Kernel, workgroups: u32, size: u16, arguments: &[u64]) -> Launch {
        let mut words: Vec<u32> = arguments.iter().flat_map(|value| [*value as u32, (value >> 32) as u32]).collect();
        words.resize(256, 0);
        let arguments = self.buffer(&words);
        let dispatch = Dispatch {
            kernel_object: kernel.object,
            kernarg: arguments.address(),
            grid: [workgroups * u32::from(size), 1, 1],
            workgroup: [size, 1, 1],
            group_segment_size: kernel.descriptor.group_segment_size,
            private_segment_size: kernel.descriptor.private_segment_size,
            ..Dispatch::default()
        };
        Launch { dispatch, _arguments: arguments }
    }

    pub fn finish(&self, launch: &Launch) -> Result<Statistics, Box<Failure>> {
        let (sender, receiver) = mpsc::channel();
        self.device.submit(launch.dispatch, 0, move |outcome| _ = sender.send(outcome));
        receiver.recv_timeout(HANG).expect("the kernel hangs")
    }

    pub fn run(&self, kernel: &Kernel, workgroups: u32, size: u16, arguments: &[u64]) -> Statistics {
        self.finish(&self.launch(kernel, workgroups, size, arguments)).unwrap_or_else(|failure| panic!("{failure}"))
    }
}

/// For running waves without a device.
pub struct Frozen;

impl Platform for Frozen {
    fn cycles(&self) -> u64 {
        0
    }

    fn real_time(&self) -> u64 {
        0
    }

    fn hardware_ids(&self, _: u64, _: u32) -> (u32, u32) {
        (0, 0)
    }
}

pub fn words(buffer: &Allocation) -> Vec<u32> {
    let mut bytes = vec![0; buffer.len() as usize];
    buffer.read(0, &mut bytes).unwrap();
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}
