//! Runs workgroups, a block or an instruction at a time.

use std::sync::Arc;

use wavetank_isa::sreg;
use wavetank_jit::Frame;

use crate::block::Block;
use crate::code_cache::{CodeCache, Watch};
use crate::fault::{Cause, Fault};
use crate::grid::Workgroup;
use crate::host;
use crate::inspect::Understudy;
use crate::memory::{Access, AddressMap, Footprint, Mapping, Memory};
use crate::micro_op::{Env, Flow, Platform};
use crate::native::{Ledger, Outcome};
use crate::recent::{Recent, RecentCode};
use crate::wave::{Status, Wave};

/// Why a workgroup stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    Finished,
    /// It spent its budget, and has more to do.
    Busy,
    /// Each of its waves that can run is sleeping, queued at the global wave sync, or polling memory that does not change.
    Waiting,
    /// A wave sent this interrupt to the host. The workgroup has more to do.
    Interrupt(u32),
}

/// One thread's means of running code. It may change that thread's floating-point environment.
pub struct Runner {
    code: RecentCode,
    /// For generated code, once there is any.
    frame: Option<Box<Frame>>,
    ledger: Ledger,
}

impl Runner {
    pub fn new(code: Arc<CodeCache>) -> Runner {
        host::reset_arithmetic();
        Runner { code: RecentCode::new(code), frame: None, ledger: Ledger::default() }
    }

    /// Begins a stretch of work between two safepoints. Nothing can be mapped or unmapped while it lasts.
    ///
    /// Code is compared with memory once in every slice, so no invalidation can be missed.
    pub fn slice<'a>(&'a mut self, memory: &'a AddressMap, platform: &'a dyn Platform) -> Slice<'a> {
        let mut memory = Memory::new(memory, self.code.shared.settings.watch == Watch::Footprints);
        self.code.shared.natives.drop_unloaded(&mut memory);
        self.code.distrust();
        if let Some(frame) = self.frame.as_mut().filter(|frame| frame.lease != Some(memory.edition())) {
            frame.close_windows();
            frame.lease = Some(memory.edition());
        }
        let env = Env { memory, platform, fault: None, interrupt: None };
        Slice { runner: self, env, instructions: 0, surcharge: 0 }
    }

    #[inline(always)]
    fn block(&mut self, wave: &Wave, memory: &mut Memory) -> &Arc<Block> {
        &self.code.at(wave, memory).block
    }
}

pub struct Slice<'a> {
    runner: &'a mut Runner,
    env: Env<'a>,
    instructions: u64,
    surcharge: u64,
}

impl<'a> Slice<'a> {
    /// The wave instructions that this slice has completed.
    pub fn instructions(&self) -> u64 {
        self.instructions
    }

    /// The slice's work so far, in ordinary instructions.
    pub fn spent(&self) -> u64 {
        self.instructions + self.surcharge
    }

    /// Runs a workgroup in whole blocks, until the slice has spent about `limit`.
    pub fn run(&mut self, workgroup: &mut Workgroup, limit: u64) -> Result<Progress, Box<Fault>> {
        self.with_lds(workgroup, |slice, workgroup| {
            // How many waves in a row have had nothing to do.
            let mut idle = 0;
            loop {
                let mut turn = workgroup.turn;
                let is_running = workgroup.waves[turn].status == Status::Running;
                let flow = if is_running { slice.run_wave(workgroup, &mut turn, limit)? } else { Flow::Wait };
                workgroup.turn = if turn + 1 < workgroup.active_waves { turn + 1 } else { 0 };
                match flow {
                    Flow::Interrupt => return Ok(slice.interrupt()),
                    Flow::Wait | Flow::Retry | Flow::Barrier | Flow::End => {}
                    _ => return Ok(Progress::Busy),
                }
                idle += 1;
                if idle < workgroup.active_waves {
                    continue;
                }
                idle = 0;
                if workgroup.release_barrier() {
                    // The last wave to arrive leaves first, while its registers are in the host's cache.
                    workgroup.turn = turn;
                } else {
                    return Ok(if workgroup.is_finished() { Progress::Finished } else { Progress::Waiting });
                }
            }
        })
    }

    /// Returns how the wave last left a block. Compiled code may have gone on to other waves, and changed `turn`.
    #[inline(always)]
    fn run_wave(&mut self, workgroup: &mut Workgroup, turn: &mut usize, limit: u64) -> Result<Flow, Box<Fault>> {
        loop {
            if self.spent() >= limit {
                return Ok(Flow::Next);
            }
            match self.run_once(workgroup, turn, limit)? {
                Flow::Next | Flow::Jump => {}
                Flow::Refetch => self.runner.code.distrust(),
                flow => return Ok(flow),
            }
        }
    }

    /// Runs a block, or compiled code for as long as it goes on.
    #[inline(always)]
    fn run_once(&mut self, workgroup: &mut Workgroup, turn: &mut usize, limit: u64) -> Result<Flow, Box<Fault>> {
        let (id, waves) = (workgroup.id, &mut workgroup.waves[..workgroup.active_waves]);
        let wave = &mut waves[*turn];
        wave.cursor = None;
        let (budget, Runner { code, frame, ledger }) = (limit - self.spent(), &mut *self.runner);
        let Recent { block, native, patience, .. } = code.at(wave, &mut self.env.memory);
        let Some(native) = native.as_ref().filter(|_| !ledger.is_resting()) else {
            if *patience == 0 && native.is_none() {
                code.compile(wave, ledger, &mut self.env.memory);
                return Ok(Flow::Jump);
            }
            let (flow, number) = block.run(wave, &mut self.env);
            *patience = patience.saturating_sub(number as u64 + 1);
            ledger.note_interpreted(number as u64 + 1 + block.surcharge);
            self.instructions += number as u64;
            self.surcharge += block.surcharge;
            conclude(flow, block, number, wave, &mut self.env, id)?;
            self.instructions += 1;
            if let Some(routine) = native.as_ref().and_then(|native| native.routine.due_after(number as u64 + 1)) {
                code.compile_again(&routine, ledger);
            }
            return Ok(flow);
        };
        let state = |wave: &Wave| (wave.pc, wave.mode, wave.status, wave.cursor.is_none());
        let ours = state(wave);
        let crew = if waves.iter().all(|wave| state(wave) == ours) { 0..waves.len() } else { *turn..*turn + 1 };
        let (first, is_all) = (crew.start, crew.len() == waves.len());
        let outcome = native.run(
            frame.get_or_insert_with(Frame::new),
            (&mut waves[crew], *turn - first, is_all),
            &mut self.env,
            budget,
        );
        ledger.note_compiled(&outcome);
        let Outcome { wave, stop, instructions, surcharge, misses, .. } = outcome;
        *turn = first + wave;
        self.instructions += instructions;
        self.surcharge += surcharge;
        let flow = match stop {
            Some((flow, step)) => {
                conclude(flow, &native.routine.block, step, &mut waves[*turn], &mut self.env, id)?;
                self.instructions += 1;
                flow
            }
            None if waves[*turn].status == Status::Running => Flow::Jump,
            None => Flow::Barrier,
        };
        if let Some(routine) = native.routine.due_after(misses) {
            code.compile_again(&routine, ledger);
        }
        Ok(flow)
    }

    /// The instruction that `step` would run, if it decodes.
    pub fn next_instruction(&mut self, wave: &Wave) -> Option<wavetank_isa::Instruction> {
        match &wave.cursor {
            Some((block, number)) => block.steps[*number].instruction,
            None => self.runner.block(wave, &mut self.env.memory).steps[0].instruction,
        }
    }

    /// What the last step touched, if the code leaves footprints.
    pub fn footprint(&self) -> Option<&Footprint> {
        self.env.memory.footprint.as_ref()
    }

    pub fn mapping_at(&self, address: u64) -> Option<Mapping> {
        self.env.memory.mapping_at(address)
    }

    /// Runs one instruction of a wave, if it is neither at a barrier nor ended.
    pub fn step(&mut self, workgroup: &mut Workgroup, wave: usize) -> Result<Progress, Box<Fault>> {
        self.step_by(workgroup, wave, Block::step)
    }

    /// Like `step` for a memory instruction, and shows each access before its data moves. The `dropped` lanes take
    /// no part and load zeros. If that is all of them, the same goes for a scalar instruction.
    pub fn step_watching(
        &mut self,
        workgroup: &mut Workgroup,
        wave: usize,
        dropped: u64,
        watch: &mut dyn FnMut(Access),
    ) -> Result<Progress, Box<Fault>> {
        self.step_by(workgroup, wave, |block, number, wave, env| {
            if dropped == 0 {
                return block.step_watching(number, wave, env, watch);
            }
            let exec = wave.exec();
            wave.set_pair(sreg::EXEC, exec & !dropped);
            let flow = if dropped == u64::MAX { Flow::Next } else { block.step_watching(number, wave, env, watch) };
            wave.set_pair(sreg::EXEC, exec);
            if let Some(instruction) = block.steps[number].instruction.filter(|_| flow != Flow::Fault) {
                wave.clear(instruction.dst, exec & dropped);
            }
            flow
        })
    }

    /// A view of memory between steps. It lists no pieces.
    pub fn between_steps<'w>(&'w mut self, wave: &'w Wave) -> Access<'w, 'a> {
        Access { memory: &mut self.env.memory, wave, data: None }
    }

    /// Runs a wave's next instruction, which must touch no memory, on the understudy's registers.
    pub fn rehearse(&mut self, wave: &Wave, Understudy(understudy): &mut Understudy) {
        let (block, number) = match &wave.cursor {
            Some((block, number)) => (block, *number),
            None => (self.runner.block(wave, &mut self.env.memory), 0),
        };
        understudy.mode = wave.mode;
        block.step(number, understudy, &mut self.env);
    }

    #[inline(always)]
    fn step_by(
        &mut self,
        workgroup: &mut Workgroup,
        wave: usize,
        step: impl FnOnce(&Block, usize, &mut Wave, &mut Env) -> Flow,
    ) -> Result<Progress, Box<Fault>> {
        self.env.memory.footprint.iter_mut().for_each(Footprint::clear);
        let flow = self.with_lds(workgroup, |slice, workgroup| {
            let wave = &mut workgroup.waves[wave];
            if wave.status != Status::Running {
                return Ok(Flow::Next);
            }
            let at_start = |slice: &mut Self, wave: &Wave| (slice.runner.block(wave, &mut slice.env.memory).clone(), 0);
            let (block, number) = wave.cursor.take().unwrap_or_else(|| at_start(slice, wave));
            let flow = step(&block, number, wave, &mut slice.env);
            conclude(flow, &block, number, wave, &mut slice.env, workgroup.id)?;
            slice.instructions += 1;
            if flow == Flow::Next && number + 1 < block.steps.len() {
                wave.cursor = Some((block, number + 1));
            }
            Ok(flow)
        })?;
        match flow {
            Flow::Interrupt => return Ok(self.interrupt()),
            Flow::Wait | Flow::Retry => return Ok(Progress::Waiting),
            Flow::Refetch => self.runner.code.distrust(),
            Flow::Barrier | Flow::End => _ = workgroup.release_barrier(),
            Flow::Next | Flow::Skip | Flow::Jump | Flow::Fault => {}
        }
        let is_finished = workgroup.waves[wave].status == Status::Ended && workgroup.is_finished();
        Ok(if is_finished { Progress::Finished } else { Progress::Busy })
    }

    fn interrupt(&mut self) -> Progress {
        self.env.interrupt.take().map_or(Progress::Busy, Progress::Interrupt)
    }

    fn with_lds<T>(
        &mut self,
        workgroup: &mut Workgroup,
        work: impl FnOnce(&mut Self, &mut Workgroup) -> Result<T, Box<Fault>>,
    ) -> Result<T, Box<Fault>> {
        self.env.memory.swap_lds(&mut workgroup.lds);
        let outcome = work(self, workgroup);
        self.env.memory.swap_lds(&mut workgroup.lds);
        outcome
    }
}

/// Moves a wave on from instruction `number` of a block, or says why it cannot.
#[inline(always)]
fn conclude(
    flow: Flow,
    block: &Block,
    number: usize,
    wave: &mut Wave,
    env: &mut Env,
    workgroup: [u32; 3],
) -> Result<(), Box<Fault>> {
    match flow {
        Flow::Jump => return Ok(()),
        Flow::Fault => return Err(fault(block, number, wave, env, workgroup)),
        Flow::Retry => {
            wave.pc = block.steps[number].pc;
            return Ok(());
        }
        Flow::Barrier => wave.status = Status::AtBarrier,
        Flow::End => wave.status = Status::Ended,
        Flow::Next | Flow::Skip | Flow::Wait | Flow::Refetch | Flow::Interrupt => {}
    }
    wave.pc = block.steps[number].next_pc;
    Ok(())
}

#[cold]
fn fault(block: &Block, number: usize, wave: &mut Wave, env: &mut Env, workgroup: [u32; 3]) -> Box<Fault> {
    let step = &block.steps[number];
    let (cause, lane) = env.fault.take().unwrap_or_else(|| (block.refusal.clone().unwrap_or(Cause::Fetch), None));
    wave.pc = step.pc;
    Box::new(Fault { cause, pc: step.pc, instruction: step.instruction, workgroup, wave: wave.place.1, lane })
}
