//! Maps generated code, runs it, and takes its calls back.
#![allow(unsafe_code)]

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;

use wavetank_jit::{Exit, Frame, Registers};

use super::{Native, Routine};
use crate::micro_op::{Env, Flow};
use crate::wave::Wave;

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
    pub flow: Flow,
    /// The step whose handler ended the run, which is not counted. Without one, the wave's address has been set.
    pub step: Option<usize>,
    pub instructions: u64,
    pub surcharge: u64,
    /// Instructions that have host code, or could have, and that the handlers ran.
    pub misses: u64,
}

struct Caller<'a, 'e> {
    routine: &'a Routine,
    frame: *mut Frame,
    wave: *mut Wave,
    env: &'a mut Env<'e>,
    stop: (Flow, usize),
    misses: u64,
    panic: Option<Box<dyn Any + Send>>,
}

impl Native {
    /// The wave must be at this entry, in the routine's context. The frame's windows must come from `env`'s view.
    #[inline(always)]
    pub fn run(&self, frame: &mut Frame, wave: &mut Wave, env: &mut Env, budget: u64) -> Outcome {
        let budget = budget.min(i64::MAX as u64) as i64;
        (frame.lds, frame.budget, frame.surcharge) = (env.memory.lds_window(), budget, 0);
        let (frame, wave, routine) = (ptr::from_mut(frame), ptr::from_mut(wave), &*self.routine);
        let mut caller = Caller { routine, frame, wave, env, stop: (Flow::Next, 0), misses: 0, panic: None };
        // SAFETY: the code was compiled for a wave with these registers, on a host that has its instructions. Beyond
        // them and the frame it touches only what it has checked against the frame's windows. The pointers come from
        // references that nothing else uses meanwhile, but the callback.
        let (exit, frame, wave) = unsafe {
            (*frame).slots = (&raw mut (*wave).scalars).expose_provenance();
            (*frame).rows = (*wave).rows.as_mut_ptr().expose_provenance();
            (*frame).callback = call_back as *const () as usize;
            (*frame).context = (&raw mut caller).expose_provenance();
            let start = self.code.start.as_ptr();
            let enter = std::mem::transmute::<*mut u8, unsafe extern "C" fn(*mut Frame, *const u8) -> Exit>(start);
            (enter(frame, start.add(self.entry)), &*frame, &mut *wave)
        };
        let (surcharge, misses) = (frame.surcharge, caller.misses);
        let instructions = budget.abs_diff(frame.budget) - surcharge;
        let flow = match exit {
            Exit::Jump => Flow::Jump,
            Exit::Barrier => Flow::Barrier,
            Exit::End => Flow::End,
            Exit::Called => {
                caller.panic.into_iter().for_each(|panic| resume_unwind(panic));
                let (flow, step) = caller.stop;
                let instructions = instructions - routine.plan.unfinished(step) as u64;
                return Outcome { flow, step: Some(step), instructions, surcharge, misses };
            }
        };
        wave.pc = frame.pc;
        Outcome { flow, step: None, instructions, surcharge, misses }
    }
}

extern "C" fn call_back(context: usize, task: u32) -> bool {
    // SAFETY: `run` gave this address, and waits with its references unused, as does the generated code.
    let (caller, frame, wave) = unsafe {
        let caller = &mut *ptr::with_exposed_provenance_mut::<Caller>(context);
        let (frame, wave) = (&mut *caller.frame, &mut *caller.wave);
        (caller, frame, wave)
    };
    // Nothing can unwind through generated code.
    catch_unwind(AssertUnwindSafe(|| caller.do_task(task, frame, wave))).unwrap_or_else(|panic| {
        caller.panic = Some(panic);
        false
    })
}

impl Caller<'_, '_> {
    fn do_task(&mut self, number: u32, frame: &mut Frame, wave: &mut Wave) -> bool {
        let Routine { block, plan, profile, is_stale, .. } = self.routine;
        let task = plan.task(number);
        if !task.is_call {
            let open = |window: usize, address, len, is_write| {
                frame.windows[window] = self.env.memory.window(address, len, is_write).unwrap_or_default();
            };
            if profile.learn(plan, number, wave, open) {
                is_stale.store(true, Relaxed);
            }
            self.misses += task.steps.len() as u64;
        }
        task.steps.iter().all(|&step| {
            self.stop = (block.step(step, wave, self.env), step);
            self.stop.0 == Flow::Next
        })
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
