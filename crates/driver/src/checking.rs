//! What `wavetank check` needs inside the program: the size of each allocation as the program asked for it, and a way
//! to tell the parent of findings.
//!
//! The driver sees only whole pages, so the preload library hooks the runtime's allocators, and passes their calls here.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use wavetank_gpu::{Auditor, CheckOptions, Finding, Writers};

use crate::kfd::Kfd;
use crate::memory::Span;
use crate::process::Visit;
use crate::supervision::{self, Message};
use crate::{Settings, backing, lock};

/// Freed memory keeps its addresses for a while, so that a stale pointer does not lead into a new allocation.
const QUARANTINE_BYTES: u64 = 256 << 20;
const QUARANTINE_ALLOCATIONS: usize = 1024;

/// The oldest first, each with its size.
static QUARANTINE: Mutex<VecDeque<(u64, u64)>> = Mutex::new(VecDeque::new());

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CheckSettings {
    pub options: CheckOptions,
    /// The parent must be asked about each kernel.
    pub chooses_kernels: bool,
}

struct Parent {
    answers: Option<Mutex<HashMap<String, bool>>>,
}

pub(crate) fn attach(settings: &CheckSettings, kfd: &Kfd) {
    let parent = Arc::new(Parent { answers: settings.chooses_kernels.then(Mutex::default) });
    kfd.devices().iter().for_each(|device| device.set_auditor(parent.clone()));
}

impl Auditor for Parent {
    fn wants(&self, kernel: &str) -> bool {
        let ask = || supervision::ask(&Message::MayCheck(kernel.into()));
        self.answers.as_ref().is_none_or(|answers| *lock(answers).entry(kernel.into()).or_insert_with(ask))
    }

    fn hear(&self, finding: Finding) {
        supervision::ask(&Message::Found(finding.into()));
    }
}

pub fn is_on() -> bool {
    Settings::of_this_process().is_some_and(|settings| settings.check.is_some())
}

fn visit<T>(act: impl FnOnce(&Kfd, &wavetank_gpu::Checker) -> Option<T>) -> Option<T> {
    let visit = Visit::begin()?;
    act(visit.kfd, visit.kfd.checker.as_deref()?)
}

pub fn allocated(start: u64, len: u64) {
    visit(|kfd, checker| {
        let writers = if kfd.space.is_plain_vram(start) { Writers::Device } else { Writers::Anyone };
        checker.session().allocate(start, len, writers);
        Some(())
    });
}

/// Gives the allocations that the runtime is to free now. An allocation that we do not know is one of them.
pub fn freed(start: u64) -> Vec<u64> {
    let Some(len) = visit(|_, checker| checker.session().free(start)).filter(|&len| len <= QUARANTINE_BYTES) else {
        return vec![start];
    };
    let mut quarantine = lock(&QUARANTINE);
    quarantine.push_back((start, len));
    let (mut held, mut due) = (quarantine.iter().map(|(_, len)| len).sum::<u64>(), Vec::new());
    while (held > QUARANTINE_BYTES || quarantine.len() > QUARANTINE_ALLOCATIONS)
        && let Some((start, len)) = quarantine.pop_front()
    {
        held -= len;
        due.push(start);
    }
    due
}

/// Gives all that is in quarantine for the runtime to free, when it has run out of memory.
pub fn end_quarantine() -> Vec<u64> {
    lock(&QUARANTINE).drain(..).map(|(start, _)| start).collect()
}

/// A stream has come to a `hipMallocAsync`, which may have got a larger block that was used before.
pub fn taken_from_pool(start: u64, len: u64) {
    visit(|kfd, checker| {
        let pages = checker.session().renew(start, len)?;
        (kfd.space.is_plain_vram(start) && start.is_multiple_of(backing::PAGE)).then(|| backing::empty(&pages))
    });
}

/// A stream has come to a `hipFreeAsync`.
pub fn returned_to_pool(start: u64) {
    visit(|_, checker| checker.session().free(start));
}

impl Kfd {
    /// Whatever way these addresses went, no allocation is there now.
    pub(crate) fn forget_allocations(&self, span: &Span) {
        if let Some(checker) = &self.checker {
            lock(&QUARANTINE).retain(|(start, _)| !span.contains(start));
            checker.session().forget(span.clone());
        }
    }
}
