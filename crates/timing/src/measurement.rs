//! What a dispatch took and counted.

use wavetank_isa::{Instruction, Isa};
use wavetank_tally::Tally;

use crate::cost::TURN;
use crate::counters::ChannelCounter::{self, TCC_CYCLE};
use crate::counters::Counter::{self, *};
use crate::counters::Counts;
use crate::hardware::Hardware;
use crate::instruction_counts;
use crate::job::Job;
use crate::sample::Sample;

/// The counters that a grid fixes, whatever its waves do.
const SIZES: [Counter; 3] = [SQ_WAVES, SQ_ITEMS, SPI_CSN_NUM_THREADGROUPS];

fn scaled(figure: u64, factor: f64) -> u64 {
    (figure as f64 * factor).round() as u64
}

#[derive(Clone, Debug)]
pub struct InstructionProfile {
    pub pc: u64,
    pub instruction: Instruction,
    pub tally: Tally,
}

/// Times are in cycles of the shader clock.
#[derive(Clone, Debug)]
pub struct Measurement {
    /// When its queue reached the dispatch, and when the queue can move on.
    pub start: u64,
    pub end: u64,
    /// Present if only some workgroups were run. Run the others, and then call [`Self::extrapolate`].
    pub sample: Option<Sample>,
    /// Those that ran, by address.
    pub instructions: Vec<InstructionProfile>,
    counts: Counts,
    /// The cycles that a dispatch of nothing would take.
    overhead: u64,
    isa: Isa,
    dies: u64,
    engines: u64,
}

impl Measurement {
    /// `end` is on the model's clock, where the job began at the start of a window.
    pub(crate) fn of(job: Job, end: u64, hardware: &Hardware) -> Measurement {
        let sample = job.sampler.as_ref().and_then(|sampler| sampler.sample(&job));
        let Job { mut counts, sites, shares, start, begin, .. } = job;
        instruction_counts::add_up(&sites.all, hardware.isa, &mut counts);
        for share in &shares {
            let spans = share.busy.iter().flatten();
            counts[SQ_BUSY_CYCLES] += spans.clone().map(|busy| busy.end - busy.start).sum::<u64>();
            counts[GRBM_SPI_BUSY] += spans.map(|busy| busy.end - begin).max().unwrap_or(0);
        }
        let profile = |site: crate::site::Site| {
            Some(InstructionProfile { pc: site.pc, instruction: site.instruction?, tally: site.tally })
        };
        let mut instructions: Vec<_> = sites.all.into_iter().filter_map(profile).collect();
        instructions.sort_by_key(|profile| profile.pc);
        Measurement {
            start,
            end: start + hardware.cycles(hardware.timing.dispatch_start_ns) + (end - begin),
            sample,
            instructions,
            counts,
            overhead: hardware.cycles(hardware.timing.dispatch_start_ns + hardware.timing.dispatch_end_ns),
            isa: hardware.isa,
            dies: hardware.dies.len() as u64,
            engines: hardware.dies.iter().map(|die| die.engines as u64).sum(),
        }
    }

    pub fn waves(&self) -> u64 {
        self.counts[SQ_WAVES]
    }

    /// Each counts once for its whole wave.
    pub fn executed(&self) -> u64 {
        self.counts[SQ_INSTS]
    }

    /// The L2's misses, which stand for how much of the caches the dispatch has overwritten.
    pub(crate) fn lines_missed(&self) -> u64 {
        self.counts.channels.iter().map(|channel| channel[ChannelCounter::TCC_MISS]).sum()
    }

    /// Scales a sample up to the whole dispatch, which had so many waves and instructions.
    pub fn extrapolate(&mut self, waves: u64, instructions: u64) {
        let Some(sample) = self.sample else { return };
        let (timed, whole) = (self.executed() as f64, instructions as f64);
        let on_die = sample.workgroups.div_ceil(sample.stride);
        if on_die > sample.timed {
            let untimed_on_die = whole * on_die as f64 / sample.workgroups as f64 - timed;
            self.end += (untimed_on_die * sample.cycles_per_instruction) as u64;
        }
        let items = scaled(self.counts[SQ_ITEMS], waves as f64 / self.waves() as f64);
        self.scale(whole / timed, [waves, items, sample.workgroups]);
        // Each die's channels do what the timed die's did.
        let (channels, per_die) = (self.counts.channels.clone(), self.counts.channels.len() / self.dies as usize);
        for (number, channel) in self.counts.channels.iter_mut().enumerate() {
            let sum = |counter: usize| {
                channels[number % per_die..].iter().step_by(per_die).map(|it| it.0[counter]).sum::<u64>()
            };
            channel.0 = std::array::from_fn(|counter| sum(counter) / self.dies);
        }
    }

    /// This measurement, standing for a dispatch of the same shape that ran so many instructions.
    pub fn repeated(&self, start: u64, instructions: u64) -> Measurement {
        let (factor, cycles) = (instructions as f64 / self.executed().max(1) as f64, self.end - self.start);
        let working = cycles.saturating_sub(self.overhead);
        let mut repeated =
            Measurement { start, end: start + cycles - working + scaled(working, factor), ..self.clone() };
        repeated.scale(factor, SIZES.map(|size| self.counts[size]));
        repeated
    }

    fn scale(&mut self, factor: f64, sizes: [u64; 3]) {
        let tallies = self.instructions.iter_mut().flat_map(|profile| profile.tally.figures_mut());
        let channels = self.counts.channels.iter_mut().flat_map(|channel| &mut channel.0);
        tallies.chain(channels).chain(&mut self.counts.totals).for_each(|figure| *figure = scaled(*figure, factor));
        SIZES.into_iter().zip(sizes).for_each(|(size, value)| self.counts[size] = value);
    }

    /// Every counter that is modelled, as a workload folder's columns name them.
    pub fn counters(&self) -> Vec<(String, u64)> {
        let (mut counts, cycles) = (self.counts.clone(), self.end - self.start);
        let derived: [(&[Counter], u64); 9] = [
            (&[GRBM_COUNT, GRBM_GUI_ACTIVE], cycles * self.dies),
            (&[SQ_CYCLES, SPI_CSN_WINDOW_VALID], cycles * self.engines),
            (&[SPI_CSN_BUSY], counts[SQ_BUSY_CYCLES]),
            (&[SPI_CSN_WAVE], counts[SQ_WAVES]),
            (&[SQ_WAVE_CYCLES], counts[SQ_LEVEL_WAVES_ACCUM] / TURN),
            (&[SQ_IFETCH], counts[SQC_ICACHE_REQ]),
            (&[TCP_GATE_EN1], counts[SQ_BUSY_CU_CYCLES]),
            (&[TCP_UTCL1_REQUEST], counts[TCP_TOTAL_CACHE_ACCESSES]),
            (
                &[TCP_UTCL1_TRANSLATION_HIT],
                counts[TCP_TOTAL_CACHE_ACCESSES].saturating_sub(counts[TCP_UTCL1_TRANSLATION_MISS]),
            ),
        ];
        for (counters, value) in derived {
            counters.iter().for_each(|&counter| counts[counter] = value);
        }
        counts.channels.iter_mut().for_each(|channel| channel[TCC_CYCLE] = cycles);
        counts.named(self.isa)
    }
}
