//! One GPU: its workers, and the dispatches that they share.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock, mpsc};
use std::thread::JoinHandle;

use wavetank_check::Checker;
use wavetank_exec::{AddressMap, BadDispatch, CodeCache, Dispatch, Grid, Host, Settings};
use wavetank_isa::{Isa, Setting};
use wavetank_machine::{KernelResources, Machine};

use crate::checked::Auditor;
use crate::failure::{Failure, FailureKind};
use crate::job::{Done, Job, Outcome, Running, Statistics};
use crate::platform::Untimed;
use crate::symbols::{CodeFinder, Symbols};
use crate::threads::{lock, spawn_quiet};
use crate::timed::{Profiler, Timed, Timing};
use crate::watch::Watch;
use crate::worker;

#[derive(Clone, Debug)]
pub struct Options {
    pub threads: NonZeroUsize,
    pub host: Host,
    /// Matrix instructions use plain f32 sums, not the hardware's rounding.
    pub fast_mfma: bool,
    /// With this, dispatches run on the timing model.
    pub timing: Option<Timing>,
    /// With this, dispatches are checked for bugs. It takes one thread, and does not go with `timing`.
    pub checker: Option<Arc<Checker>>,
    /// The seed of a random order of waves and workgroups. That too takes one thread, and does not go with `timing`.
    pub shuffle: Option<u64>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            threads: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            host: Host::detect(),
            fast_mfma: false,
            timing: None,
            checker: None,
            shuffle: None,
        }
    }
}

impl Options {
    /// Refuses a machine that is to be timed and cannot be.
    pub fn check(&self, machine: &Machine) -> Result<(), wavetank_timing::Unmodelled> {
        self.timing.as_ref().map_or(Ok(()), |_| wavetank_timing::Gpu::check(machine))
    }
}

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Machine(#[from] wavetank_machine::Error),
    #[error(transparent)]
    Unmodelled(#[from] wavetank_timing::Unmodelled),
    #[error("cannot start the timing model's thread: {0}")]
    Thread(#[from] std::io::Error),
}

/// Decoded code needs no invalidation: workers compare it with memory after every safepoint.
pub struct Device {
    pub(crate) shared: Arc<Shared>,
    workers: Mutex<Vec<JoinHandle<()>>>,
    timed: Option<Timed>,
}

type InterruptHandler = Box<dyn Fn(u32) + Send + Sync>;

/// What the workers need of the device.
pub(crate) struct Shared {
    pub machine: Machine,
    pub isa: Isa,
    pub memory: Arc<AddressMap>,
    pub code: Arc<CodeCache>,
    /// The same, lowered for the checker.
    pub checked_code: Arc<CodeCache>,
    pub checker: Option<Arc<Checker>>,
    pub auditor: OnceLock<Arc<dyn Auditor>>,
    pub shuffle: Option<u64>,
    pub platform: Untimed,
    pub symbols: Symbols,
    pub watch: Watch,
    pub interrupt_handler: OnceLock<InterruptHandler>,
    pub profiler: OnceLock<Box<dyn Profiler>>,
    pub threads: usize,
    pub board: Mutex<Board>,
    pub posted: Condvar,
    /// Counts changes to the board, so that a busy worker need not lock it to see none.
    pub postings: AtomicU64,
}

#[derive(Default)]
pub(crate) struct Board {
    /// Unfinished dispatches, each with the number of its posting.
    pub jobs: Vec<(u64, Arc<Job>)>,
    /// Those that the timing model has, and workers leave alone.
    pub timed: Vec<Arc<Job>>,
    pub sleepers: usize,
    pub closed: bool,
}

impl Board {
    pub fn all(&self) -> impl Iterator<Item = &Arc<Job>> {
        self.jobs.iter().map(|(_, job)| job).chain(&self.timed)
    }
}

impl Device {
    /// Fails for a machine whose instruction set we do not execute, or that cannot be timed if it is to be.
    pub fn new(machine: Machine, memory: Arc<AddressMap>, options: Options) -> Result<Device, StartError> {
        let (isa, sram_ecc) = (machine.isa()?, machine.target_id().sramecc == Setting::On);
        options.check(&machine)?;
        let settings = Settings { sram_ecc, fast_mfma: options.fast_mfma, ..Settings::new(isa, options.host) };
        let shared = Arc::new(Shared {
            isa,
            memory,
            code: Arc::new(CodeCache::new(settings)),
            checked_code: Arc::new(CodeCache::new(Settings { watch: wavetank_exec::Watch::Accesses, ..settings })),
            auditor: OnceLock::new(),
            shuffle: options.shuffle,
            platform: Untimed::new(&machine),
            symbols: Symbols::default(),
            watch: Watch::default(),
            interrupt_handler: OnceLock::new(),
            profiler: OnceLock::new(),
            threads: if options.checker.is_some() || options.shuffle.is_some() { 1 } else { options.threads.get() },
            checker: options.checker,
            board: Mutex::default(),
            posted: Condvar::new(),
            postings: AtomicU64::new(0),
            machine,
        });
        let timed = options.timing.map(|timing| Timed::start(shared.clone(), settings, timing)).transpose()?;
        Ok(Device { shared, workers: Mutex::default(), timed })
    }

    /// Present if the device predicts time.
    pub fn timing(&self) -> Option<&Timing> {
        self.timed.as_ref().map(|timed| &timed.options)
    }

    pub fn machine(&self) -> &Machine {
        &self.shared.machine
    }

    pub fn memory(&self) -> &Arc<AddressMap> {
        &self.shared.memory
    }

    /// Names the ELF file behind loaded code, for the source lines in reports.
    pub fn register_code(&self, base: u64, len: u64, elf: Arc<[u8]>) {
        self.shared.symbols.register(base, len, elf);
    }

    pub fn forget_code(&self, base: u64) {
        self.shared.symbols.forget(base);
    }

    /// The finder is asked for code that was not registered, and only when a report is made. The first one set stays.
    pub fn set_code_finder(&self, finder: CodeFinder) {
        self.shared.symbols.set_finder(finder);
    }

    /// The handler gets M0 of each `s_sendmsg` that interrupts the host. The first one set stays.
    pub fn set_interrupt_handler(&self, handler: InterruptHandler) {
        self.shared.interrupt_handler.get_or_init(|| handler);
    }

    /// Starts a dispatch, `at` a time of the simulated clock if the device is timed. `done` runs on one of the device's
    /// threads, or before this returns if the dispatch cannot start.
    pub fn submit(&self, dispatch: Dispatch, at: u64, done: impl FnOnce(Outcome) + Send + 'static) -> Running {
        match self.prepare(dispatch) {
            Ok((grid, resident)) => {
                let done = self.shared.recording(&grid, Box::new(done));
                let make_job = |done: Done| Arc::new(Job::new(grid, resident, self.shared.threads, done));
                Running(Arc::downgrade(&match &self.timed {
                    Some(timed) => timed.submit(at, done, make_job),
                    None => {
                        let job = make_job(done);
                        self.shared.post(&job);
                        job
                    }
                }))
            }
            Err(failure) => {
                done(Err(failure));
                Running(Default::default())
            }
        }
    }

    /// Runs a dispatch to its end.
    pub fn run(&self, dispatch: Dispatch) -> Outcome {
        let (sender, receiver) = mpsc::channel();
        let clock = self.timing().map(|timing| &timing.clock);
        self.submit(dispatch, clock.map_or(0, |clock| clock.now()), move |outcome| _ = sender.send(outcome));
        let abandoned = |_| Err(self.shared.failure(FailureKind::Cancelled, &dispatch, "was abandoned"));
        let statistics = receiver.recv().unwrap_or_else(abandoned)?;
        clock.zip(statistics.simulated).into_iter().for_each(|(clock, [_, end])| clock.reach(end));
        Ok(statistics)
    }

    /// Also returns how many of the grid's workgroups the machine holds at once.
    fn prepare(&self, dispatch: Dispatch) -> Result<(Grid, u64), Box<Failure>> {
        let Shared { machine, isa, memory, .. } = &*self.shared;
        let refuse = |reason: BadDispatch| self.shared.bad_dispatch(&dispatch, &reason);
        let grid = Grid::new(dispatch, *isa, machine.lds_bytes(), memory).map_err(refuse)?;
        let resident = machine.resident_workgroups(&KernelResources {
            workgroup_size: grid.workgroup_size(),
            vgprs: grid.descriptor().vgprs(*isa),
            sgprs: grid.descriptor().sgprs(*isa),
            lds_bytes: dispatch.group_segment_size,
        });
        if resident == 0 {
            return Err(refuse(BadDispatch::Resources));
        }
        self.hire(grid.workgroups()).map_err(|error| {
            self.shared.failure(FailureKind::BadDispatch, &dispatch, &format!("found no thread to run on: {error}"))
        })?;
        Ok((grid, resident))
    }

    /// Starts workers until there is one for each workgroup under way, or as many as allowed.
    fn hire(&self, workgroups: u64) -> std::io::Result<()> {
        let mut workers = lock(&self.workers);
        let wanted = || workgroups.max(1).saturating_add(lock(&self.shared.board).jobs.len() as u64);
        while workers.len() < self.shared.threads && (workers.len() as u64) < wanted() {
            let shared = self.shared.clone();
            match spawn_quiet("wavetank-worker", move || worker::work(&shared)) {
                Ok(worker) => workers.push(worker),
                Err(error) if workers.is_empty() => return Err(error),
                Err(_) => break,
            }
        }
        Ok(())
    }
}

impl Shared {
    /// Gives a job to the workers.
    pub fn post(&self, job: &Arc<Job>) {
        let mut board = lock(&self.board);
        board.jobs.push((self.postings.fetch_add(1, Ordering::Release) + 1, job.clone()));
        let sleepers = board.sleepers;
        drop(board);
        (0..job.grid.workgroups().max(1).min(sleepers as u64)).for_each(|_| self.posted.notify_one());
    }

    /// For a thread that has done its part of a job. The last to leave ends it.
    pub fn leave(&self, job: &Arc<Job>, finished: u64, statistics: Statistics) {
        let Some(ending) = job.leave(finished, statistics) else { return };
        lock(&self.board).jobs.retain(|(_, other)| !Arc::ptr_eq(other, job));
        let cancelled = || self.failure(FailureKind::Cancelled, job.grid.dispatch(), "was cancelled");
        (ending.done)(ending.outcome.map_err(|failure| failure.unwrap_or_else(cancelled)));
    }
}

impl Drop for Device {
    fn drop(&mut self) {
        let mut board = lock(&self.shared.board);
        board.closed = true;
        board.all().for_each(|job| job.stop(None));
        drop(board);
        self.shared.posted.notify_all();
        // A completion callback may hold the last reference, and then this runs on a worker.
        self.timed.iter().for_each(Timed::close);
        let timing_thread = self.timed.as_mut().and_then(|timed| timed.thread.take());
        let others = lock(&self.workers).drain(..).chain(timing_thread).collect::<Vec<_>>();
        let others = others.into_iter().filter(|worker| worker.thread().id() != std::thread::current().id());
        others.for_each(|worker| _ = worker.join());
    }
}
