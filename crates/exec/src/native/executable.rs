//! Maps generated code, runs it, and takes its calls back.
#![allow(unsafe_code)]

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;

use wavetank_jit::{Exit, Frame, Member, Registers};

use super::{Native, Routine};
use crate::micro_op::{Env, Flow};
use crate::wave::{Status, Wave};

/// Pages that were writable until they were filled, and have been executable since.
pub(crate) struct Executable {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: the pages never change, and belong to this value.
unsafe impl Send for Executable {}
// SAFETY: the same.
unsafe impl Sync for Executable {}

impl Executable {
    pub fn new(code: &[u8]) -> Option<Executable> {
        let (len, flags) = (code.len(), libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: a new mapping, at an address of the system's choice.
        let start = unsafe { libc::mmap(ptr::null_mut(), len, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        let executable = Executable { start: NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)?, len };
        // SAFETY: the mapping has `len` bytes, and nothing else knows of it.
        let is_sealed = unsafe {
            ptr::copy_nonoverlapping(code.as_ptr(), start.cast(), len);
            libc::mprotect(start, len, libc::PROT_READ | libc::PROT_EXEC) == 0
        };
        is_sealed.then_some(executable)
    }

    pub fn len(&self) -> usize {
        self.len
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        // SAFETY: whoever runs the code holds this value.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.len) };
    }
}

pub(crate) struct Outcome {
    /// The wave that ran last. It has been moved on, unless a handler ended the run.
    pub wave: usize,
    /// What that handler did, and its step, which is not counted.
    pub stop: Option<(Flow, usize)>,
    pub instructions: u64,
    pub surcharge: u64,
    /// Instructions that have host code, or could have, and that the handlers ran.
    pub misses: u64,
    /// In how many runs.
    pub fallbacks: u64,
    /// Instructions that have no host code.
    pub calls: u64,
}

struct Caller<'a, 'e> {
    routine: &'a Routine,
    frame: *mut Frame,
    waves: *mut Wave,
    env: &'a mut Env<'e>,
    stop: (Flow, usize),
    misses: u64,
    fallbacks: u64,
    calls: u64,
    panic: Option<Box<dyn Any + Send>>,
}

impl Native {
    /// Runs waves in turn, from the `first`. All must be at this entry, in the routine's context. They pass barriers
    /// if they are `all` of their workgroup. The frame's windows must hold in `env`'s view.
    #[inline(always)]
    pub fn run(
        &self,
        frame: &mut Frame,
        (waves, first, all): (&mut [Wave], usize, bool),
        env: &mut Env,
        budget: u64,
    ) -> Outcome {
        let (budget, count, routine) = (budget.min(i64::MAX as u64) as i64, waves.len(), &*self.routine);
        assert!(first < count && count <= frame.crew.len());
        (frame.lds, frame.budget, frame.surcharge) = (env.memory.lds_window(), budget, 0);
        (frame.running, frame.released) = (count as u32, if all { count as u32 } else { 0 });
        let (pointer, start) = (ptr::from_mut(frame), self.code.start.as_ptr());
        let stop = (Flow::Next, 0);
        let mut caller = Caller {
            routine,
            frame: pointer,
            waves: waves.as_mut_ptr(),
            env,
            stop,
            misses: 0,
            fallbacks: 0,
            calls: 0,
            panic: None,
        };
        // SAFETY: the code was compiled for waves with these registers, on a host that has its instructions. Beyond
        // them and the frame it touches only what it has checked against the frame's windows. The pointers come from
        // references that nothing else uses meanwhile, but the callback.
        let exit = unsafe {
            let member = |number: usize| &raw mut (*pointer).crew[number];
            for number in 0..count {
                let wave = caller.waves.add(number);
                *member(number) = Member {
                    slots: (&raw mut (*wave).scalars).expose_provenance(),
                    rows: (*wave).rows.as_mut_ptr().expose_provenance(),
                    next: member(if number + 1 < count { number + 1 } else { 0 }).expose_provenance(),
                    resume: start.add(self.entry).expose_provenance(),
                    pc: (*wave).pc,
                };
            }
            (*pointer).member = member(first).expose_provenance();
            (*pointer).callback = call_back as *const () as usize;
            (*pointer).context = (&raw mut caller).expose_provenance();
            std::mem::transmute::<*mut u8, unsafe extern "C" fn(*mut Frame) -> Exit>(start)(pointer)
        };
        if let Some(panic) = caller.panic {
            resume_unwind(panic);
        }
        let last = running_member(frame);
        for (turn, number) in (last..count).chain(0..last).enumerate() {
            let (wave, member) = (&mut waves[number], &frame.crew[number]);
            wave.pc = member.pc;
            if turn >= frame.running as usize {
                wave.status = if member.resume == 0 { Status::Ended } else { Status::AtBarrier };
            }
        }
        let stop = (exit == Exit::Called).then_some(caller.stop);
        let unfinished = stop.map_or(0, |(_, step)| routine.plan.unfinished(step) as u64);
        let instructions = budget.abs_diff(frame.budget) - frame.surcharge - unfinished;
        Outcome {
            wave: last,
            stop,
            instructions,
            surcharge: frame.surcharge,
            misses: caller.misses,
            fallbacks: caller.fallbacks,
            calls: caller.calls,
        }
    }
}

fn running_member(frame: &Frame) -> usize {
    (frame.member - frame.crew.as_ptr().addr()) / size_of::<Member>()
}

extern "C" fn call_back(context: usize, task: u32) -> bool {
    // SAFETY: `run` gave this address, and waits with its references unused, as does the generated code.
    let (caller, frame, wave) = unsafe {
        let caller = &mut *ptr::with_exposed_provenance_mut::<Caller>(context);
        let frame = &mut *caller.frame;
        let wave = &mut *caller.waves.add(running_member(frame));
        (caller, frame, wave)
    };
    // Nothing can unwind through generated code.
    catch_unwind(AssertUnwindSafe(|| caller.do_task(task, frame, wave))).unwrap_or_else(|panic| {
        caller.panic = Some(panic);
        false
    })
}

impl Caller<'_, '_> {
    #[inline(always)]
    fn do_task(&mut self, number: u32, frame: &mut Frame, wave: &mut Wave) -> bool {
        let task = self.routine.plan.task(number);
        if task.is_call {
            self.calls += task.steps.len() as u64;
            task.steps.iter().all(|&step| self.do_step(step, wave))
        } else {
            self.fall_back(number, frame, wave)
        }
    }

    #[inline(always)]
    fn do_step(&mut self, step: usize, wave: &mut Wave) -> bool {
        self.stop = (self.routine.block.step(step, wave, self.env), step);
        self.stop.0 == Flow::Next
    }

    #[inline(never)]
    fn fall_back(&mut self, number: u32, frame: &mut Frame, wave: &mut Wave) -> bool {
        let Routine { plan, profile, is_stale, .. } = self.routine;
        let (steps, mut accesses) = (&plan.task(number).steps, 0);
        let mut is_news = profile.learn(plan, number, wave, std::mem::take(&mut frame.was_misshapen));
        let goes_on = steps.iter().all(|&step| {
            is_news |=
                profile.learn_step(plan, (number, step), &mut accesses, wave, |window, address, len, is_write| {
                    frame.open(
                        window,
                        self.env.memory.window(address, len, is_write).unwrap_or_default().around(address),
                    );
                    frame.lease = self.env.memory.lease();
                });
            self.do_step(step, wave)
        });
        if is_news {
            is_stale.store(true, Relaxed);
        }
        self.misses += steps.len() as u64;
        self.fallbacks += 1;
        goes_on
    }
}

impl Registers for Wave {
    fn slot(&self, slot: u8) -> u32 {
        self.scalar(slot)
    }

    fn row(&self, row: u16) -> &[u32; 64] {
        &Wave::row(self, row).0
    }
}
