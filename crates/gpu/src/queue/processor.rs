//! The thread that watches doorbells, and the queues that it serves.

use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak, mpsc};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::aql::Aql;
use super::sdma::Sdma;
use super::standstill::{Hold, await_lull};
use super::time::{Simulated, Timeline};
use super::{Context, QueueError, QueueKind, Ring, System, by};
use crate::{Device, Dispatch, Failure, SimulatedClock, Statistics, spawn_quiet};

/// A doorbell is a plain store, so we have to poll. For this long after the last sign of life we do so without a pause.
const SPIN: Duration = Duration::from_micros(100);
/// After that we nap for this fraction of the time spent idle, which bounds what napping adds to a program's time.
const NAP_DIVISOR: u32 = 8;
const SHORTEST_NAP: Duration = Duration::from_micros(10);
const LONGEST_NAP: Duration = Duration::from_millis(2);
/// A thread that yields on a crowded core loses a whole time slice, while one that wakes from a nap runs at once. So
/// when a yield takes this long, we only nap for a while.
const SLOW_YIELD: Duration = Duration::from_micros(500);
const CROWDED_FOR: Duration = Duration::from_millis(50);

/// Serves queues, of any number of devices, on one thread. The thread ends when this and its queues are dropped.
pub struct CommandProcessor {
    arrivals: mpsc::Sender<Weak<Shared>>,
    alarm: Alarm,
    timeline: Mutex<Weak<Timeline>>,
}

impl CommandProcessor {
    pub fn start() -> io::Result<Self> {
        let (arrivals, inbox) = mpsc::channel();
        let bell = Arc::new(Bell::default());
        let heard = Arc::clone(&bell);
        let thread = spawn_quiet("wavetank-queues", move || serve(&inbox, &heard))?.thread().clone();
        Ok(Self { arrivals, alarm: Alarm { bell, thread }, timeline: Mutex::default() })
    }

    pub fn create_queue(&self, device: Arc<Device>, system: Arc<dyn System>, ring: Ring) -> Result<Queue, QueueError> {
        if !ring.size.is_power_of_two() || ring.size < 64 {
            return Err(QueueError::Malformed(format!("a queue's ring cannot be {} bytes long", ring.size)));
        }
        let read = device.memory().load(ring.read_pointer).map_err(by("a new queue"))?;
        let state = match ring.kind {
            QueueKind::Aql => State::Aql(Aql::new(ring, read)),
            QueueKind::Sdma => State::Sdma(Sdma::new(ring, read)),
        };
        let simulated = device.timing().map(|timing| self.simulated(&timing.clock, &*system));
        let shared = Arc::new(Shared {
            context: Context { device, system, simulated },
            state: Mutex::new(state),
            ended: Mutex::default(),
            paused: AtomicBool::new(false),
            alarm: self.alarm.clone(),
        });
        self.arrivals.send(Arc::downgrade(&shared)).expect("the thread lives as long as its sender");
        self.alarm.ring();
        Ok(Queue(shared))
    }

    /// The epoch lasts as long as any queue does, so a runtime that shuts down and starts again gets a new one.
    fn simulated(&self, clock: &Arc<SimulatedClock>, system: &dyn System) -> Simulated {
        let mut current = lock(&self.timeline);
        let timeline = current.upgrade().unwrap_or_else(|| Arc::new(Timeline::new(system.now())));
        *current = Arc::downgrade(&timeline);
        Simulated { clock: Arc::clone(clock), timeline }
    }
}

/// A queue that is being served. Dropping it cancels its kernels, and no packet of it runs after that.
pub struct Queue(Arc<Shared>);

impl Queue {
    /// A paused queue starts and completes nothing, though kernels that have started run on.
    pub fn set_paused(&self, paused: bool) {
        self.0.paused.store(paused, Ordering::SeqCst);
        self.0.alarm.ring();
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        lock(&self.0.state).stop();
    }
}

/// Ends the thread's nap, and tells it that more work is likely.
#[derive(Clone)]
struct Alarm {
    bell: Arc<Bell>,
    thread: Thread,
}

#[derive(Default)]
struct Bell {
    rung: AtomicBool,
    /// One for each timed kernel that has ended since the thread last looked.
    holds: Mutex<Vec<Hold>>,
}

impl Alarm {
    fn ring(&self) {
        self.bell.rung.store(true, Ordering::Release);
        self.thread.unpark();
    }
}

enum State {
    Aql(Aql),
    Sdma(Sdma),
    Stopped,
}

impl State {
    fn stop(&mut self) {
        if let Self::Aql(aql) = std::mem::replace(self, Self::Stopped) {
            aql.cancel();
        }
    }
}

/// A dispatch's id, and how it ended.
type Ending = (u64, Result<Statistics, Box<Failure>>);

struct Shared {
    context: Context,
    state: Mutex<State>,
    /// Workers leave word here, so that they never wait for `state`.
    ended: Mutex<Vec<Ending>>,
    paused: AtomicBool,
    alarm: Alarm,
}

impl Shared {
    /// Says whether the doorbell had rung.
    fn listen(&self, state: &mut State) -> bool {
        self.attempt(state, |state| match state {
            State::Aql(aql) => aql.listen(&self.context),
            State::Sdma(sdma) => sdma.listen(&self.context),
            State::Stopped => Ok(false),
        })
    }

    /// Does what the queue can do now, and says whether that was anything.
    fn advance(self: &Arc<Self>, state: &mut State) -> bool {
        self.attempt(state, |state| self.step(state))
    }

    /// Any failure stops the queue.
    fn attempt(&self, state: &mut State, action: impl FnOnce(&mut State) -> Result<bool, QueueError>) -> bool {
        if self.paused.load(Ordering::SeqCst) {
            return false;
        }
        let step = panic::catch_unwind(AssertUnwindSafe(|| action(state)));
        let defect = |_| Err(QueueError::Malformed("a defect in wavetank stopped a queue".into()));
        step.unwrap_or_else(defect).unwrap_or_else(|error| {
            state.stop();
            self.context.system.halt(error);
            true
        })
    }

    fn step(self: &Arc<Self>, state: &mut State) -> Result<bool, QueueError> {
        match state {
            State::Aql(aql) => {
                let ended = std::mem::take(&mut *lock(&self.ended));
                let any_ended = !ended.is_empty();
                for (id, outcome) in ended {
                    aql.finish(&self.context, id, outcome.map_err(QueueError::Kernel)?.simulated)?;
                }
                let submit = |dispatch: Dispatch, at| {
                    let (queue, id) = (Arc::downgrade(self), dispatch.id);
                    self.context.device.submit(dispatch, at, move |outcome| {
                        if let Some(queue) = queue.upgrade() {
                            queue.kernel_ended((id, outcome));
                        }
                    })
                };
                Ok(aql.advance(&self.context, submit)? || any_ended)
            }
            State::Sdma(sdma) => sdma.advance(&self.context),
            State::Stopped => Ok(false),
        }
    }

    /// The worker that ends a kernel starts the next one itself, so a run of launches needs no switch of threads.
    /// The timing model instead waits until every queue has done what the ending allows.
    fn kernel_ended(self: &Arc<Self>, ending: Ending) {
        lock(&self.ended).push(ending);
        if let Some(simulated) = &self.context.simulated {
            lock(&self.alarm.bell.holds).push(simulated.clock.standstill.hold());
            return self.alarm.ring();
        }
        let busy_again = self.state.try_lock().is_ok_and(|mut state| {
            self.listen(&mut state);
            self.advance(&mut state);
            matches!(&*state, State::Aql(aql) if aql.is_running_a_kernel())
        });
        if !busy_again {
            self.alarm.ring();
        }
    }
}

fn serve(inbox: &mpsc::Receiver<Weak<Shared>>, bell: &Bell) {
    let (mut queues, mut holds, mut serving) = (Vec::new(), Vec::new(), Vec::new());
    let (mut last_activity, mut crowded_until) = (Instant::now(), Instant::now());
    loop {
        if queues.is_empty() {
            let Ok(queue) = inbox.recv() else { return };
            queues.push(queue);
        }
        queues.extend(inbox.try_iter());
        let alarmed = bell.rung.swap(false, Ordering::Acquire);
        holds.append(&mut lock(&bell.holds));
        queues.retain(|queue| queue.upgrade().map(|queue| serving.push(queue)).is_some());
        let moved = take_turns(&serving, &mut holds);
        serving.clear();
        let now = Instant::now();
        if moved || alarmed {
            last_activity = now;
        }
        match now - last_activity {
            _ if moved => {}
            idle if idle < SPIN && now > crowded_until => {
                thread::yield_now();
                if now.elapsed() > SLOW_YIELD {
                    crowded_until = now + CROWDED_FOR;
                }
            }
            idle => thread::park_timeout((idle / NAP_DIVISOR).clamp(SHORTEST_NAP, LONGEST_NAP)),
        }
    }
}

/// Gives each queue a turn, and says whether any moved. Simulated time stands still until none does.
fn take_turns(queues: &[Arc<Shared>], holds: &mut Vec<Hold>) -> bool {
    let for_all = |act: fn(&Arc<Shared>, &mut State) -> bool| {
        queues.iter().fold(false, |any, queue| act(queue, &mut lock(&queue.state)) | any)
    };
    let has_rung = || for_all(|queue, state| queue.listen(state));
    if has_rung()
        && let Some(Context { simulated: Some(simulated), system, .. }) = queues.first().map(|queue| &queue.context)
    {
        holds.push(simulated.clock.standstill.hold());
        await_lull(&**system, has_rung);
    }
    let moved = for_all(Shared::advance);
    holds.truncate(moved.into());
    moved
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
