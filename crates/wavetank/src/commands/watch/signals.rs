//! Signals, taken one at a time by a thread that waits for them.
#![allow(unsafe_code)]

use std::io;
use std::mem::zeroed;
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use libc::c_int;

/// How long a witness may take to tell of a signal, on a loaded host.
const WITNESS_DELAY: Duration = Duration::from_millis(100);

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

/// Lets signals act on this process again, once there is no program to pass them to.
pub fn stop_catching() {
    // SAFETY: the set is live.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &set_of(&[]), std::ptr::null_mut()) };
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

    pub fn wait(&self, at_most: Duration) -> Option<c_int> {
        let timeout = libc::timespec { tv_sec: at_most.as_secs() as _, tv_nsec: at_most.subsec_nanos().into() };
        // SAFETY: both pointers are to live values.
        let number = unsafe { libc::sigtimedwait(&self.caught, std::ptr::null_mut(), &timeout) };
        (number > 0).then_some(number)
    }

    /// Starts a witness. Call it while this process has one thread.
    pub fn witness(&self) -> io::Result<Witness> {
        let (ours, theirs) = UnixDatagram::pair()?;
        ours.set_read_timeout(Some(WITNESS_DELAY))?;
        // SAFETY: the child only makes system calls, on values that are live, and never returns.
        let process = unsafe {
            let (parent, process) = (libc::getpid(), libc::fork());
            if process == 0 {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
                // Under our name, `pkill wavetank` would look like a signal to the group.
                libc::prctl(libc::PR_SET_NAME, c"signal-witness".as_ptr());
                for stream in 0..3 {
                    libc::close(stream);
                }
                while libc::getppid() == parent {
                    _ = theirs.send(&[libc::sigwaitinfo(&self.caught, std::ptr::null_mut()) as u8]);
                }
                libc::_exit(0);
            }
            process
        };
        u32::try_from(process)
            .map(|process| Witness { process, socket: ours, heard: Vec::new() })
            .map_err(|_| io::Error::last_os_error())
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

/// A process of our group that does nothing but tell us which signals it gets. Nothing else distinguishes a signal sent
/// to us, which the program must be given, from one sent to the group, which the program has already.
pub struct Witness {
    pub process: u32,
    socket: UnixDatagram,
    heard: Vec<u8>,
}

impl Witness {
    /// Whether `program` got the signal that we have just taken.
    pub fn shared_with(&mut self, program: u32, number: c_int) -> bool {
        let mut byte = [0];
        while !self.heard.contains(&(number as u8)) && self.socket.recv(&mut byte).is_ok() {
            self.heard.extend(byte);
        }
        let was_heard = self.heard.extract_if(.., |heard| *heard == number as u8).count() > 0;
        // SAFETY: the calls only ask.
        was_heard && unsafe { libc::getpgid(program as libc::pid_t) == libc::getpgrp() }
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        send(self.process, libc::SIGKILL);
        // SAFETY: a null status asks for none.
        unsafe { libc::waitpid(self.process as libc::pid_t, std::ptr::null_mut(), 0) };
    }
}

/// The next child that has ended or stopped, if there is one.
pub fn changed_child() -> Option<(u32, ExitStatus)> {
    let mut status = 0;
    // SAFETY: the pointer is to a live value.
    let process = unsafe { libc::waitpid(-1, &mut status, libc::WNOHANG | libc::WUNTRACED) };
    (process > 0).then(|| (process as u32, ExitStatus::from_raw(status)))
}

/// Has the orphans among our descendants become our children, so that we can still find them.
pub fn adopt_orphans() {
    // SAFETY: the call touches no memory.
    unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1) };
}

pub fn is_ignored(number: c_int) -> bool {
    // SAFETY: `sigaction` is plain data, and with no new action the call only reads the current one.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(number, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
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
