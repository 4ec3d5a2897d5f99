//! The arguments of the KFD ioctls, laid out as in the kernel's `kfd_ioctl.h`.

use crate::ioctl::{UserPointer, structures};

structures! {
    struct Version { major: u32, minor: u32 }
    struct AcquireVm { drm_fd: u32, gpu_id: u32 }
    /// The start of several arguments: an address, then the GPU that it is for.
    struct GpuAddress { address: u64, gpu_id: u32, pad: u32 }
    struct MemoryPolicy { alternate_aperture: [u64; 2], gpu_id: u32, policies: [u32; 2], flags: u32 }
    struct TrapHandler { code_and_data: [u64; 2], gpu_id: u32, pad: u32 }
    struct ClockCounters { counters: [u64; 3], frequency: u64, gpu_id: u32, pad: u32 }
    struct ProcessApertures { nodes: UserPointer, count: u32, pad: u32 }
    /// Each range is its first and last address.
    struct Apertures { lds: [u64; 2], scratch: [u64; 2], virtual_memory: [u64; 2], gpu_id: u32, pad: u32 }
    struct TileConfig { tables: [u64; 2], table_lengths: [u32; 2], gpu_id: u32, tiling: u32, banks_and_ranks: [u32; 2] }
    struct RuntimeEnable { r_debug: u64, mode: u32, capabilities: u32 }

    struct Allocate { address: u64, size: u64, handle: u64, mmap_offset: u64, gpu_id: u32, flags: u32 }
    struct MapMemory { handle: u64, gpu_ids: UserPointer, count: u32, done: u32 }
    struct AvailableMemory { bytes: u64, gpu_id: u32, pad: u32 }
    struct ExportHandle { handle: u64, share: [u32; 4], gpu_id: u32, flags: u32 }
    struct ImportHandle { handle: u64, address: u64, mmap_offset: u64, share: [u32; 4], gpu_id: u32, flags: u32 }
    struct ExportDmaBuf { handle: u64, flags: u32, fd: u32 }
    struct DmaBufInfo { size: u64, metadata: u64, metadata_size: u32, gpu_id: u32, flags: u32, fd: u32 }
    struct ImportDmaBuf { address: u64, handle: u64, gpu_id: u32, fd: u32 }
    struct Svm { start: u64, size: u64, operation: u32, count: u32 }
    struct SvmAttribute { kind: u32, value: u32 }

    struct CreateQueue {
        ring: u64,
        write_pointer: u64,
        read_pointer: u64,
        doorbell_offset: u64,
        ring_size: u32,
        gpu_id: u32,
        kind: u32,
        percentage: u32,
        priority: u32,
        queue_id: u32,
        end_of_pipe_buffer: [u64; 2],
        context_save_area: u64,
    }
    struct UpdateQueue { ring: u64, queue_id: u32, ring_size: u32, percentage: u32, priority: u32 }
    struct QueueGws { queue_id: u32, count: u32, first: u32, pad: u32 }

    struct CreateEvent {
        page: u64,
        trigger_data: u32,
        kind: u32,
        auto_reset: u32,
        node_id: u32,
        event_id: u32,
        slot: u32,
    }
    struct WaitEvents { events: UserPointer, count: u32, wait_for_all: u32, timeout_ms: u32, result: u32 }
    /// `payload` is a union: a signal's age, or the details of an exception.
    struct EventData { payload: [u64; 4], extension: u64, event_id: u32, pad: u32 }
}
