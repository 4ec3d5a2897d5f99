//! Threads that keep out of the way of the program whose process they share.
#![allow(unsafe_code)]

use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread::{Builder, JoinHandle};

/// Starts a thread with every signal blocked, so that the program's handlers run only on its own threads.
pub fn spawn_quiet<T: Send + 'static>(
    name: &str,
    body: impl FnOnce() -> T + Send + 'static,
) -> io::Result<JoinHandle<T>> {
    // SAFETY: a signal set is plain data, and both pointers are to live ones. The new thread inherits the mask.
    let previous = unsafe {
        let (mut all, mut previous): (libc::sigset_t, libc::sigset_t) = std::mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut previous);
        previous
    };
    let thread = Builder::new().name(name.to_owned()).spawn(body);
    // SAFETY: this restores the mask that was read above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &previous, std::ptr::null_mut()) };
    thread
}

/// Runs `body` with IEEE arithmetic on a thread of the program's, whose own may flush denormals or round another way.
pub(crate) fn with_default_arithmetic<T>(body: impl FnOnce() -> T) -> T {
    unsafe extern "C" {
        fn fegetmode(mode: *mut u64) -> libc::c_int;
        fn fesetmode(mode: *const u64) -> libc::c_int;
    }
    let mut theirs = 0;
    // SAFETY: `femode_t` has at most eight bytes. All ones is FE_DFL_MODE, which is not dereferenced.
    unsafe {
        fegetmode(&raw mut theirs);
        fesetmode(std::ptr::without_provenance(usize::MAX));
    }
    let result = body();
    // SAFETY: this restores the mode that was read above.
    unsafe { fesetmode(&raw const theirs) };
    result
}

/// A panic elsewhere has been reported already, and should not spread.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use std::hint::black_box;

    use super::*;

    #[test]
    fn a_callers_rounding_is_set_aside_and_then_restored() {
        const TO_NEAREST: libc::c_int = 0;
        const UPWARD: libc::c_int = 0x800;
        unsafe extern "C" {
            safe fn fesetround(mode: libc::c_int) -> libc::c_int;
        }
        let sum = || black_box(black_box(1f32) + black_box(1e-10));
        fesetround(UPWARD);
        let (within, after) = (with_default_arithmetic(sum), sum());
        fesetround(TO_NEAREST);
        assert_eq!((within, after), (1.0, 1f32.next_up()));
    }
}
