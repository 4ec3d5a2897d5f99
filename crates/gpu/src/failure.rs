//! Reports of dispatches that went wrong.

use std::fmt::{self, Write as _};
use std::io::Write as _;
use std::time::Duration;

use wavetank_exec::{BadDispatch, Cause, Dispatch, Fault, Reason, Status, Workgroup};
use wavetank_isa::{Class, Isa};

use crate::device::Shared;
use crate::job::Job;

/// The trap of `abort()`, a failed `assert` and `__builtin_trap()`.
const ABORT_TRAP: u8 = 2;

/// Displays as the whole report, to follow `error: `.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub kind: FailureKind,
    report: String,
}

/// What hardware would tell the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    Memory { address: u64, write: bool, read_only: bool },
    IllegalInstruction,
    Trap,
    BadDispatch,
    Cancelled,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.report)
    }
}

impl std::error::Error for Failure {}

fn kind_of(fault: &Fault) -> FailureKind {
    let memory = |address, write| FailureKind::Memory { address, write, read_only: false };
    match fault.cause {
        Cause::Memory(access) => {
            let read_only = matches!(access.reason, Reason::ReadOnly(_));
            FailureKind::Memory { address: access.address, write: access.write, read_only }
        }
        Cause::Fetch => memory(fault.pc, false),
        Cause::MisalignedAtomic { address, .. } => memory(address, true),
        Cause::Scratch { offset, write, .. } => memory(wavetank_exec::PRIVATE_APERTURE + u64::from(offset), write),
        Cause::Illegal { .. } | Cause::Unsupported { .. } | Cause::Register { .. } => FailureKind::IllegalInstruction,
        Cause::Trap { .. } => FailureKind::Trap,
    }
}

/// What the kernel did.
fn describe(fault: &Fault, isa: Isa) -> String {
    match fault.cause {
        Cause::Memory(access) => access.to_string(),
        Cause::Fetch => format!("jumped to {:#x}, where there is no code", fault.pc),
        Cause::MisalignedAtomic { address, len } => {
            format!("made an atomic access of {len} bytes at {address:#x}, which is not a multiple of {len}")
        }
        Cause::Scratch { offset, len, write, size } => format!(
            "{} {len} bytes at offset {} of a work-item's {size} bytes of private memory \
             (an index out of range, or a stack overflow: see `hipLimitStackSize`, or `launch --stack`)",
            if write { "wrote" } else { "read" },
            offset as i32
        ),
        Cause::Illegal { word } => format!("reached {word:#010x}, which is not an instruction of {}", isa.name()),
        Cause::Unsupported { op, .. } if op.class() == Class::Graphics => {
            format!("used `{op}`, a graphics instruction, which wavetank does not execute")
        }
        Cause::Unsupported { op, feature: None } => format!("used `{op}`, which wavetank does not execute"),
        Cause::Unsupported { op, feature: Some(feature) } => {
            format!("used `{op}` with {feature}, which wavetank does not execute")
        }
        Cause::Register { file, register, allocated } => {
            format!("used {file}{register}, but its descriptor allocates only {allocated} such registers")
        }
        Cause::Trap { id: ABORT_TRAP } => "aborted (a failed assertion, `abort()` or `__builtin_trap()`)".to_owned(),
        Cause::Trap { id } => format!("raised trap {id}"),
    }
}

impl Shared {
    /// For a dispatch during which our own code panicked.
    pub(crate) fn defect(&self, dispatch: &Dispatch) -> Box<Failure> {
        let what = "met a bug in wavetank; please report it with the message above";
        self.failure(FailureKind::IllegalInstruction, dispatch, what)
    }

    pub(crate) fn deadlock(&self, dispatch: &Dispatch) -> Box<Failure> {
        self.failure(FailureKind::Trap, dispatch, "is deadlocked, and has been stopped")
    }

    /// `what` continues a sentence whose subject is the kernel.
    pub(crate) fn failure(&self, kind: FailureKind, dispatch: &Dispatch, what: &str) -> Box<Failure> {
        Box::new(Failure { kind, report: format!("{} {what}", self.kernel(dispatch)) })
    }

    pub(crate) fn bad_dispatch(&self, dispatch: &Dispatch, reason: &BadDispatch) -> Box<Failure> {
        let kind = match reason {
            BadDispatch::Descriptor(access) | BadDispatch::Arguments(access) => {
                FailureKind::Memory { address: access.address, write: false, read_only: false }
            }
            _ => FailureKind::BadDispatch,
        };
        self.failure(kind, dispatch, &reason.to_string())
    }

    pub(crate) fn fault(&self, dispatch: &Dispatch, fault: &Fault) -> Box<Failure> {
        let mut what = describe(fault, self.isa);
        if fault.cause != Cause::Fetch {
            _ = write!(what, "\n  at {}", self.places().describe(fault.pc, fault.instruction.as_ref()));
        }
        let [x, y, z] = fault.workgroup;
        _ = write!(what, "\n  in workgroup ({x}, {y}, {z}), wave {}", fault.wave);
        if let Some(lane) = fault.lane {
            _ = write!(what, ", lane {lane}");
        }
        self.failure(kind_of(fault), dispatch, &what)
    }

    /// A wait may be legitimate, for the host perhaps, so the dispatch goes on.
    pub(crate) fn note_long_wait(&self, job: &Job, workgroup: &Workgroup, waited: Duration) {
        let ([x, y, z], kernel) = (workgroup.id(), self.kernel(job.grid.dispatch()));
        let mut note = format!("note: {kernel} has slept or polled unchanging memory for {} seconds", waited.as_secs());
        if let Some((index, wave)) =
            workgroup.waves().iter().enumerate().find(|(_, wave)| wave.status() == Status::Running)
        {
            _ = write!(
                note,
                "\n  near {}\n  in workgroup ({x}, {y}, {z}), wave {index}",
                self.places().describe(wave.pc(), None)
            );
        }
        if let unstarted @ 1.. = job.unclaimed() {
            _ = write!(
                note,
                "\n  The GPU holds {} of its workgroups at once, and {unstarted} more cannot start until some finish. \
                 If it waits for those, hardware would hang too.",
                job.resident
            );
        }
        _ = writeln!(std::io::stderr(), "{note}");
    }

    fn kernel(&self, dispatch: &Dispatch) -> String {
        let address = dispatch.kernel_object;
        self.kernel_name(address).map_or(format!("the kernel at {address:#x}"), |name| format!("kernel `{name}`"))
    }
}
