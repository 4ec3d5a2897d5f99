//! One GPU: its workers, and the dispatches that they share.

use std::num::NonZeroUsize;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, Condvar, Mutex, OnceLock, mpsc};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use wavetank_check::Checker;
use wavetank_exec::{AddressMap, BadDispatch, CodeCache, Dispatch, Engine, Grid, Host, Settings};
use wavetank_isa::{Isa, Setting};
use wavetank_machine::{KernelResources, Machine};

use crate::board::Board;
use crate::checked::Auditor;
use crate::failure::{Failure, FailureKind};
use crate::job::{Done, Job, Outcome, Running};
use crate::platform::Untimed;
use crate::symbols::{CodeFinder, Symbols};
use crate::threads::{lock, spawn_quiet, with_default_arithmetic};
use crate::timed::{Profiler, Timed, Timing};
use crate::watch::Watch;
use crate::worker::Worker;

/// How long a caller watches for the workers to finish their last workgroups, before it sleeps.
const LAST_WORKGROUPS: Duration = Duration::from_micros(200);

#[derive(Clone, Debug)]
pub struct Options {
    pub threads: NonZeroUsize,
    pub host: Host,
    pub engine: Engine,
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
            engine: Engine::default(),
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
    /// What a caller of `run` works with.
    guest: Mutex<Option<Worker>>,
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

impl Device {
    /// Fails for a machine whose instruction set we do not execute, or that cannot be timed if it is to be.
    pub fn new(machine: Machine, memory: Arc<AddressMap>, options: Options) -> Result<Device, StartError> {
        let (isa, sram_ecc) = (machine.isa()?, machine.target_id().sramecc == Setting::On);
        options.check(&machine)?;
        let Options { fast_mfma, engine, .. } = options;
        let settings = Settings { sram_ecc, fast_mfma, engine, ..Settings::new(isa, options.host) };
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
        Ok(Device { shared, workers: Mutex::default(), guest: Mutex::default(), timed })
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
        match self.prepare(dispatch, 0) {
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

    /// Runs a dispatch to its end. The caller is one of the threads that work on it, which saves two wake-ups, unless
    /// another caller is already, or the device must keep its work on one thread.
    pub fn run(&self, dispatch: Dispatch) -> Outcome {
        let (sender, receiver) = mpsc::sync_channel(1);
        let (clock, done) = (self.timing().map(|timing| &timing.clock), move |outcome| _ = sender.send(outcome));
        let is_plain = clock.is_none() && self.shared.checker.is_none() && self.shared.shuffle.is_none();
        let mut outcome = None;
        if let Some(mut guest) = is_plain.then(|| self.guest.try_lock().ok()).flatten() {
            self.take_part(&mut guest, dispatch, Box::new(done))?;
            outcome = watch_for(&receiver);
        } else {
            self.submit(dispatch, clock.map_or(0, |clock| clock.now()), done);
        }
        let abandoned = || Err(self.shared.failure(FailureKind::Cancelled, &dispatch, "was abandoned"));
        let statistics = outcome.or_else(|| receiver.recv().ok()).unwrap_or_else(abandoned)?;
        clock.zip(statistics.simulated).into_iter().for_each(|(clock, [_, end])| clock.reach(end));
        Ok(statistics)
    }

    /// Starts a dispatch, and works on it until all its workgroups are handed out.
    fn take_part(&self, guest: &mut Option<Worker>, dispatch: Dispatch, done: Done) -> Result<(), Box<Failure>> {
        let (shared, (grid, resident)) = (&*self.shared, self.prepare(dispatch, 1)?);
        let done = shared.recording(&grid, done);
        let job = Arc::new(Job::new(grid, resident, shared.threads, done));
        job.join();
        shared.post_for(&job, job.useful_threads() - 1);
        with_default_arithmetic(|| guest.get_or_insert_with(|| Worker::new(shared)).help(shared, job));
        Ok(())
    }

    /// Also returns how many of the grid's workgroups the machine holds at once.
    fn prepare(&self, dispatch: Dispatch, guests: u64) -> Result<(Grid, u64), Box<Failure>> {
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
        self.hire(grid.workgroups(), guests).map_err(|error| {
            self.shared.failure(FailureKind::BadDispatch, &dispatch, &format!("found no thread to run on: {error}"))
        })?;
        Ok((grid, resident))
    }

    /// Starts workers until there is a thread for each workgroup under way, or as many as allowed.
    fn hire(&self, workgroups: u64, guests: u64) -> std::io::Result<()> {
        let mut workers = lock(&self.workers);
        let wanted = || workgroups.max(1).saturating_add(lock(&self.shared.board).posted());
        while workers.len() as u64 + guests < self.shared.threads as u64 && workers.len() as u64 + guests < wanted() {
            let shared = self.shared.clone();
            match spawn_quiet("wavetank-worker", move || Worker::new(&shared).serve(&shared)) {
                Ok(worker) => workers.push(worker),
                Err(error) if workers.is_empty() && guests == 0 => return Err(error),
                Err(_) => break,
            }
        }
        Ok(())
    }
}

fn watch_for(outcome: &mpsc::Receiver<Outcome>) -> Option<Outcome> {
    let mut started = None;
    loop {
        match outcome.try_recv() {
            Ok(outcome) => return Some(outcome),
            Err(_) if started.get_or_insert_with(Instant::now).elapsed() > LAST_WORKGROUPS => return None,
            Err(_) => std::thread::yield_now(),
        }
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
