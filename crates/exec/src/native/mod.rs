//! Hot code, compiled for the host. The handlers remain its fallback, and make every report of a fault.

mod describe;
mod discover;
mod executable;
mod ledger;
mod shelf;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use serde::{Deserialize, Serialize};
use wavetank_jit::{Plan, Profile};

pub(crate) use self::describe::Form;
use self::discover::Discovery;
pub(crate) use self::executable::{Executable, Outcome};
pub(crate) use self::ledger::Ledger;
pub(crate) use self::shelf::{Natives, Refusal};
use crate::block::Block;
use crate::code_cache::{Settings, Watch};
use crate::memory::Memory;

/// A block is hot when it has run so many instructions. It is compiled once the worker's `Ledger` can afford that.
const HOT: u64 = 1 << 15;

/// How whole blocks are run. Every choice gives the same results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Engine {
    Interpreter,
    /// Compiles hot code, on a host that has AVX2, FMA and F16C.
    Jit,
    /// Compiles all code before it first runs, which is slow and is for testing the compiler.
    Eager,
}

/// `WAVETANK_ENGINE` changes it, so that any test can run on any engine.
impl Default for Engine {
    fn default() -> Engine {
        match std::env::var("WAVETANK_ENGINE").as_deref() {
            Ok("interpreter") => Engine::Interpreter,
            Ok("eager") => Engine::Eager,
            _ => Engine::Jit,
        }
    }
}

impl Settings {
    /// How many instructions a block runs before it is compiled.
    pub(crate) fn patience(&self) -> u64 {
        match self.engine {
            _ if self.watch != Watch::Nothing || !self.host.runs_generated_code() => u64::MAX,
            Engine::Interpreter => u64::MAX,
            Engine::Jit => HOT,
            Engine::Eager => 0,
        }
    }
}

/// All the code that can be reached from a hot block without a call or a change of mode.
pub(crate) struct Routine {
    /// Its instructions, in the plan's order, for the handlers.
    pub block: Block,
    /// The bytes that they were made from, and where each run of them is.
    sources: Vec<(u64, Vec<u8>)>,
    plan: Plan,
    profile: Profile,
    /// The profile has learnt something since the last compilation.
    is_stale: AtomicBool,
    /// Instructions that the handlers must still run before that is worth another, and how many there have been.
    credit: AtomicU64,
    compilations: AtomicU64,
}

/// A way into compiled code.
#[derive(Clone)]
pub(crate) struct Native {
    pub routine: Arc<Routine>,
    code: Arc<Executable>,
    entry: usize,
}

impl Routine {
    fn new(found: Discovery, first_window: usize, settings: &Settings) -> Routine {
        let Discovery { block, sources, steps, entries } = found;
        let plan = Plan::new(steps, &entries, first_window);
        let profile = Profile::new(&plan, settings.engine == Engine::Eager);
        let (is_stale, credit, compilations) = Default::default();
        Routine { block, sources, plan, profile, is_stale, credit, compilations }
    }

    /// `None` if the host refuses to run generated code, or the compiler gives up.
    fn compile(self: &Arc<Self>) -> Option<impl Iterator<Item = (u64, Native)>> {
        self.is_stale.store(false, Relaxed);
        let code = self.plan.compile(&self.profile)?;
        let executable = Arc::new(Executable::new(&code.bytes)?);
        let native = move |entry| Native { routine: self.clone(), code: executable.clone(), entry };
        Some(code.entries.into_iter().map(move |(pc, entry)| (pc, native(entry))))
    }

    /// Until this is called, nobody is told to compile again, so an older compilation cannot replace a newer one.
    fn renew_credit(&self) {
        let earlier = self.compilations.fetch_add(1, Relaxed);
        self.credit.store((16 * self.block.steps.len() as u64 + 1024) << (2 * earlier).min(6), Relaxed);
    }

    /// Takes note of instructions that the handlers ran. Gives itself, to one caller, when it is time to compile again.
    #[inline(always)]
    pub fn due_after(self: &Arc<Self>, instructions: u64) -> Option<Arc<Self>> {
        let spend = |credit: u64| (credit > 0).then(|| credit.saturating_sub(instructions));
        let is_spent = || self.credit.try_update(Relaxed, Relaxed, spend).is_ok_and(|it| it <= instructions);
        (instructions > 0 && self.is_stale.load(Relaxed) && is_spent()).then(|| self.clone())
    }

    /// Whether memory still holds this code.
    pub fn is_current(&self, memory: &mut Memory) -> bool {
        let mut buffer = [0; 1024];
        self.sources.iter().all(|(start, bytes)| {
            (*start..).step_by(buffer.len()).zip(bytes.chunks(buffer.len())).all(|(address, then)| {
                memory.read(address, &mut buffer[..then.len()]).is_ok() && buffer[..then.len()] == *then
            })
        })
    }
}
