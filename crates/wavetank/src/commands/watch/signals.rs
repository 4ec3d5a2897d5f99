//! Signals, taken one at a time by a thread that waits for them.
#![allow(unsafe_code)]

use std::io;
use std::mem::zeroed;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::time::Duration;

use libc::c_int;

pub struct Signal {
    pub number: c_int,
    /// A process sent it. The terminal's signals go to the whole job, and need no passing on.
    pub is_sent: bool,
}

pub struct Signals {
    caught: libc::sigset_t,
    mask_before: libc::sigset_t,
}

fn set_of(numbers: &[c_int]) -> libc::sigset_t {
    // SAFETY: a signal set is plain data, and the calls only change it.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&mut set);
        numbers.iter().for_each(|&number| _ = libc::sigaddset(&mut set, number));
        set
    }
}

impl Signals {
    /// Holds these signals for `wait`, in this thread and those that it starts.
    pub fn catch(numbers: &[c_int]) -> io::Result<Signals> {
        let (caught, mut mask_before) = (set_of(numbers), set_of(&[]));
        // SAFETY: both sets are live.
        match unsafe { libc::pthread_sigmask(libc::SIG_BLOCK, &caught, &mut mask_before) } {
            0 => Ok(Signals { caught, mask_before }),
            error => Err(io::Error::from_raw_os_error(error)),
        }
    }

    pub fn wait(&self, at_most: Duration) -> Option<Signal> {
        let timeout = libc::timespec { tv_sec: at_most.as_secs() as _, tv_nsec: at_most.subsec_nanos().into() };
        // SAFETY: `siginfo_t` is plain data, and every pointer is to a live value.
        let (number, info) = unsafe {
            let mut info: libc::siginfo_t = zeroed();
            (libc::sigtimedwait(&self.caught, &mut info, &timeout), info)
        };
        (number > 0).then_some(Signal { number, is_sent: info.si_code <= 0 })
    }

    /// Has a child start with the signals that we started with, and die if we are killed.
    pub fn hand_down(&self, command: &mut Command) {
        // SAFETY: the default action runs no code. If SIGCHLD stayed ignored, the child's status would be lost.
        let (mask, on_child) = (self.mask_before, unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) });
        // SAFETY: these calls are safe between a fork and an exec, and `on_child` is "default" or "ignore".
        unsafe {
            command.pre_exec(move || {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                libc::signal(libc::SIGCHLD, on_child);
                libc::pthread_sigmask(libc::SIG_SETMASK, &mask, std::ptr::null_mut());
                Ok(())
            })
        };
    }
}

pub fn send(process: u32, number: c_int) {
    // SAFETY: sending a signal touches no memory.
    unsafe { libc::kill(process as libc::pid_t, number) };
}

/// Ends this process as the signal would have, so that our parent sees the same.
pub fn die_of(number: c_int) -> ! {
    // SAFETY: every pointer is to a live value. A core file of ours would only overwrite the program's.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(number, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set_of(&[number]), std::ptr::null_mut());
        libc::raise(number);
    }
    std::process::exit(128 + number)
}

/// Whether the terminal on stderr belongs to this job.
pub fn is_in_foreground() -> bool {
    // SAFETY: the calls only ask.
    unsafe { libc::tcgetpgrp(libc::STDERR_FILENO) == libc::getpgrp() }
}
