//! The hooks of the ROCm runtime. Those of its allocators only pass calls on, unless the program is being checked.

use std::ffi::{CStr, CString, c_int, c_uint, c_void};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

use wavetank_driver::checking;

use crate::contain;

const HSA: &str = "libhsa-runtime64";
const HIP: &str = "libamdhip64";
/// Both runtimes succeed with zero.
const SUCCESS: c_int = 0;
const HSA_NOT_INITIALIZED: c_int = 0x100b;
const HIP_NOT_INITIALIZED: c_int = 3;

type Stream = *mut c_void;

/// A program that loads a runtime for itself, as Python does, keeps it out of `RTLD_NEXT`'s sight.
fn find(library: &str, name: &CStr) -> *mut c_void {
    // SAFETY: the name is a C string.
    let next = unsafe { libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) };
    let in_library = || {
        let maps = std::fs::read("/proc/self/maps").ok()?;
        let mut paths =
            maps.split(|&byte| byte == b'\n').filter_map(|line| Some(&line[line.iter().position(|&it| it == b'/')?..]));
        let path = CString::new(paths.find(|path| String::from_utf8_lossy(path).contains(library))?).ok()?;
        // SAFETY: both are C strings, and a library that is loaded already runs no code here.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        // SAFETY: the handle is live, since it is never closed.
        (!handle.is_null()).then(|| unsafe { libc::dlsym(handle, name.as_ptr()) })
    };
    if next.is_null() { in_library().unwrap_or(next) } else { next }
}

/// Calls a function of the runtime itself.
macro_rules! real {
    ($library:ident $name:ident($($argument:ident: $type:ty),*)) => {{
        let missing = if $library == HSA { HSA_NOT_INITIALIZED } else { HIP_NOT_INITIALIZED };
        real!($library $name($($argument: $type),*) -> c_int).unwrap_or(missing)
    }};
    ($library:ident $name:ident($($argument:ident: $type:ty),*) -> $result:ty) => {{
        static REAL: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
        if REAL.load(Ordering::Relaxed).is_null() {
            let name = CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()).unwrap_or_default();
            REAL.store(find($library, name), Ordering::Relaxed);
        }
        let real = REAL.load(Ordering::Relaxed);
        // SAFETY: the symbol is null, or a function with the signature that the runtime's header gives it.
        unsafe {
            let real = std::mem::transmute::<*mut c_void, Option<unsafe extern "C" fn($($type),*) -> $result>>(real);
            real.map(|real| real($($argument),*))
        }
    }};
}

/// HIP asks to spin for as long as a kernel runs, which would take a core from the workers. The request is only a hint,
/// and without it the runtime spins briefly and then sleeps.
///
/// # Safety
/// As for the ROCr function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsa_signal_wait_scacquire(
    signal: u64,
    test: c_int,
    value: i64,
    timeout: u64,
    _: c_int,
) -> i64 {
    const BLOCKED: c_int = 0;
    real!(HSA hsa_signal_wait_scacquire(signal: u64, test: c_int, value: i64, timeout: u64, BLOCKED: c_int) -> i64)
        .unwrap_or_default()
}

fn free_now(start: u64) -> c_int {
    real!(HSA hsa_amd_memory_pool_free(start: u64))
}

/// # Safety
/// `result` is null, or what a successful allocation has written to.
unsafe fn if_allocated(status: c_int, result: *mut u64, len: u64, note: impl FnOnce(u64)) -> c_int {
    if status == SUCCESS && len > 0 && !result.is_null() && checking::is_on() {
        // SAFETY: as the caller promises.
        _ = contain(|| note(unsafe { result.read() }));
    }
    status
}

/// # Safety
/// As for the ROCr function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsa_amd_memory_pool_allocate(pool: u64, len: u64, flags: c_uint, result: *mut u64) -> c_int {
    let allocate = || real!(HSA hsa_amd_memory_pool_allocate(pool: u64, len: u64, flags: c_uint, result: *mut u64));
    let mut status = allocate();
    if status != SUCCESS && checking::end_quarantine().into_iter().map(free_now).count() > 0 {
        status = allocate();
    }
    // SAFETY: the runtime has used the same pointer.
    unsafe { if_allocated(status, result, len, |start| checking::allocated(start, len)) }
}

/// # Safety
/// As for the ROCr function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hsa_amd_memory_pool_free(start: u64) -> c_int {
    if !checking::is_on() {
        return free_now(start);
    }
    let due = contain(|| checking::freed(start)).unwrap_or_default();
    due.into_iter()
        .map(|due| (due, free_now(due)))
        .fold(SUCCESS, |own, (due, status)| if due == start { status } else { own })
}

/// # Safety
/// As for the HIP function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMallocManaged(result: *mut u64, len: u64, flags: c_uint) -> c_int {
    let status = real!(HIP hipMallocManaged(result: *mut u64, len: u64, flags: c_uint));
    // SAFETY: the runtime has used the same pointer.
    unsafe { if_allocated(status, result, len, |start| checking::allocated(start, len)) }
}

/// A pool's blocks change hands in the stream's order, not the host's. A graph that is being captured is left alone.
fn when_reached(stream: Stream, action: impl FnOnce() + Send + 'static) {
    type Action = Box<dyn FnOnce() + Send>;
    type Callback = unsafe extern "C" fn(*mut Action);
    unsafe extern "C" fn call(action: *mut Action) {
        // SAFETY: this is the box from below, and the runtime calls back once.
        _ = contain(unsafe { Box::from_raw(action) });
    }
    let mut capture: c_int = 0;
    let (state, call) = (&raw mut capture, call as Callback);
    if real!(HIP hipStreamIsCapturing(stream: Stream, state: *mut c_int)) == SUCCESS && capture == 0 {
        let action = Box::into_raw(Box::new(Box::new(action) as Action));
        real!(HIP hipLaunchHostFunc(stream: Stream, call: Callback, action: *mut Action));
    }
}

/// # Safety
/// As for the HIP function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMallocAsync(result: *mut u64, len: u64, stream: Stream) -> c_int {
    let status = real!(HIP hipMallocAsync(result: *mut u64, len: u64, stream: Stream));
    // SAFETY: the runtime has used the same pointer.
    unsafe {
        if_allocated(status, result, len, |start| when_reached(stream, move || checking::taken_from_pool(start, len)))
    }
}

/// # Safety
/// As for the HIP function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipMallocFromPoolAsync(result: *mut u64, len: u64, pool: u64, stream: Stream) -> c_int {
    let status = real!(HIP hipMallocFromPoolAsync(result: *mut u64, len: u64, pool: u64, stream: Stream));
    // SAFETY: the runtime has used the same pointer.
    unsafe {
        if_allocated(status, result, len, |start| when_reached(stream, move || checking::taken_from_pool(start, len)))
    }
}

/// # Safety
/// As for the HIP function of this name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hipFreeAsync(start: u64, stream: Stream) -> c_int {
    if start != 0 && checking::is_on() {
        when_reached(stream, move || checking::returned_to_pool(start));
    }
    real!(HIP hipFreeAsync(start: u64, stream: Stream))
}
