//! What happens before what.
//!
//! One clock runs through a dispatch. It ticks where a workgroup takes over, at barriers, and at whatever may tell
//! another wave to go on. Within a workgroup, each wave has a vector clock. Between workgroups that would grow with the
//! square of the grid, so flags are hashed to 64 channels, and a wave knows only when it last looked at each. Flags
//! that share a channel can hide a race, but never make one up.

use foldhash::HashMap;
use wavetank_exec::{Piece, lanes_of};

use super::record::{MAX_TIME, Stamp};

const WAVES: usize = 16;
const CHANNELS: usize = 64;
/// Of one workgroup. Beyond this, the oldest two become one that orders all that either did.
const MAX_RELEASES: usize = 16;
/// Of one workgroup, since its last barrier. Beyond this, the oldest is forgotten.
const MAX_SIGNALS: usize = 64;
/// More ticks than a turn can make.
const TIME_TO_SPARE: u32 = 1 << 20;
/// How many more turns than workgroups are remembered.
const MAX_EXTRA_RUNS: usize = 1 << 20;

#[derive(Clone, Copy)]
pub(super) struct Channels(u64);

impl Channels {
    pub const WAVE_SYNC: Channels = Channels(1);

    pub fn of(pieces: &[Piece]) -> Self {
        Channels(pieces.iter().fold(0, |set, piece| set | 1 << channel_of(piece.word)))
    }
}

fn channel_of(word: u64) -> usize {
    (word.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CHANNELS.ilog2())) as usize
}

/// Times, one for each wave or channel.
fn join<const N: usize>(clock: &mut [u32; N], other: &[u32; N]) {
    clock.iter_mut().zip(other).for_each(|(ours, theirs)| *ours = (*ours).max(*theirs));
}

#[derive(Clone, Default)]
struct WaveOrder {
    /// What each sibling did before this time comes before all that this wave does next.
    siblings: [u32; WAVES],
    /// The same, with what its atomics have passed on without returning it.
    relayed: [u32; WAVES],
    /// When it, or a wave before it, last read a flag of each channel.
    observed: Option<Box<[u32; CHANNELS]>>,
    /// It has had a fence since its last write.
    has_fenced: bool,
}

impl WaveOrder {
    fn observed(&mut self) -> &mut [u32; CHANNELS] {
        self.observed.get_or_insert_with(|| Box::new([0; _]))
    }
}

/// A wave's last write to a flag, for siblings that hear of it by way of another workgroup.
struct Signal {
    wave: u8,
    word: u64,
    vouches_for: [u32; WAVES],
}

impl Signal {
    fn time(&self) -> u32 {
        self.vouches_for[usize::from(self.wave)]
    }

    /// A flag may have two dwords.
    fn is_at(&self, word: u64) -> bool {
        self.word / 2 == word / 2
    }
}

#[derive(Default)]
pub(crate) struct Order {
    id: [u32; 3],
    waves: Vec<WaveOrder>,
    signals: Vec<Signal>,
    /// When the workgroup last took over, and when it last left a barrier.
    pub(super) resumed: u32,
    pub(super) barrier: u32,
    /// Plain writes from before this time have left its caches.
    flushed: u32,
    has_unflushed_writes: bool,
    /// It has had a fence that drops stale copies. The usual last-workgroup reduction has it before its atomic, not
    /// after, and that is enough on hardware.
    pub has_invalidated: bool,
}

impl Order {
    pub(super) fn forget(&mut self) {
        self.waves.fill(WaveOrder::default());
        self.signals.clear();
        (self.resumed, self.barrier, self.flushed) = (0, 0, 0);
    }

    /// Says whether the write comes just where a release would.
    pub(super) fn note_write(&mut self, wave: u8) -> bool {
        self.has_unflushed_writes = true;
        std::mem::take(&mut self.waves[usize::from(wave)].has_fenced) && self.flushed > 0
    }

    pub(super) fn has_seen(&self, wave: u8, other: Stamp) -> bool {
        let known = self.waves[usize::from(wave)].siblings[usize::from(other.wave())];
        other.wave() == wave || other.time() < self.barrier.max(known)
    }

    /// A wave's marked access has met a sibling's write.
    pub(super) fn follow(&mut self, wave: u8, write: Stamp, returns_value: bool) {
        let Ok([ours, theirs]) = self.waves.get_disjoint_mut([wave.into(), usize::from(write.wave())]) else { return };
        if ours.relayed[usize::from(write.wave())] <= write.time() {
            join(&mut ours.relayed, &theirs.relayed);
            ours.relayed[usize::from(write.wave())] = write.time() + 1;
        }
        if returns_value {
            ours.siblings = ours.relayed;
            theirs.observed.iter().for_each(|observed| join(ours.observed(), observed));
        }
    }
}

/// A write that may be a flag, and what it vouches for.
#[derive(Clone, Copy)]
struct Release {
    channels: u64,
    time: u32,
    /// It covers what these waves did before `own`, and what the others did before `others`.
    waves: u16,
    own: u32,
    others: u32,
    flushed: u32,
}

/// What is missing between another workgroup's access and ours.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Gap {
    Nothing,
    Acquire,
    Release,
    Flag,
}

pub(super) struct Timeline {
    pub now: u32,
    /// Counts the times that the clock has run out, and everything has been forgotten.
    pub era: u64,
    /// Who ran from when.
    runs: Vec<(u32, [u32; 3])>,
    workgroups: usize,
    releases: HashMap<[u32; 3], Vec<Release>>,
    /// For each channel, what those who wrote to it had observed.
    passed_on: Vec<[u32; CHANNELS]>,
}

impl Default for Timeline {
    fn default() -> Self {
        Self { now: 1, era: 0, runs: Vec::new(), workgroups: 0, releases: HashMap::default(), passed_on: Vec::new() }
    }
}

impl Timeline {
    pub fn tick(&mut self) -> u32 {
        self.now += 1;
        self.now
    }

    pub fn begin_era_if_full(&mut self) -> bool {
        let is_full = self.now > MAX_TIME - TIME_TO_SPARE || self.runs.len() > self.workgroups + MAX_EXTRA_RUNS;
        if is_full {
            *self = Self { era: self.era + 1, ..Self::default() };
        }
        is_full
    }

    pub fn start(&mut self, order: &mut Order, id: [u32; 3], waves: usize) {
        let mut room = std::mem::take(&mut order.waves);
        room.clear();
        room.resize(waves, WaveOrder::default());
        *order = Order { id, waves: room, barrier: self.tick(), ..Order::default() };
        self.workgroups += 1;
    }

    pub fn resume(&mut self, order: &mut Order) {
        if self.runs.last().is_none_or(|(_, id)| *id != order.id) {
            order.resumed = self.tick();
            self.runs.push((order.resumed, order.id));
        }
    }

    pub fn workgroup_at(&self, time: u32) -> [u32; 3] {
        self.runs[self.runs.partition_point(|(start, _)| *start <= time).saturating_sub(1)].1
    }

    pub fn has_releases(&self) -> bool {
        !self.releases.is_empty()
    }

    pub fn leave_barrier(&mut self, order: &mut Order) {
        order.barrier = self.tick();
        order.signals.clear();
        let mut observed = order.waves.iter().filter_map(|wave| wave.observed.as_deref());
        if let Some(mut all) = observed.next().copied() {
            observed.for_each(|other| join(&mut all, other));
            order.waves.iter_mut().for_each(|wave| *wave.observed() = all);
        }
    }

    /// The caches are the workgroup's, so one wave's write-back serves for all.
    pub fn write_back(&mut self, order: &mut Order, wave: u8) {
        order.waves[usize::from(wave)].has_fenced = true;
        if std::mem::take(&mut order.has_unflushed_writes) {
            order.flushed = self.tick();
        }
    }

    pub fn publish(&mut self, order: &mut Order, wave: u8, Channels(channels): Channels) {
        let (time, known) = (self.tick(), &order.waves[usize::from(wave)]);
        let others = known.siblings.into_iter().fold(order.barrier, u32::max);
        let releases = self.releases.entry(order.id).or_insert_with(|| Vec::with_capacity(1));
        if releases.len() == MAX_RELEASES {
            let (old, next) = (releases.remove(0), &mut releases[0]);
            (next.channels, next.time, next.waves) = (next.channels | old.channels, old.time, next.waves | old.waves);
            next.others = next.others.max(old.others);
        }
        releases.push(Release { channels, time, waves: 1 << wave, own: time, others, flushed: order.flushed });
        if let Some(observed) = &known.observed {
            self.passed_on.resize(CHANNELS, [0; _]);
            lanes_of(channels).for_each(|channel| join(&mut self.passed_on[channel], observed));
        }
    }

    pub fn observe(&self, order: &mut Order, wave: u8, Channels(channels): Channels) {
        let observed = order.waves[usize::from(wave)].observed();
        for channel in lanes_of(channels) {
            self.passed_on.get(channel).into_iter().for_each(|passed_on| join(observed, passed_on));
            observed[channel] = self.now;
        }
    }

    /// The wave has just published a flag at this dword.
    pub fn signal(&self, order: &mut Order, wave: u8, word: u64) {
        let mut vouches_for = order.waves[usize::from(wave)].relayed;
        vouches_for[usize::from(wave)] = self.now;
        order.signals.retain(|signal| !(signal.wave == wave && signal.is_at(word)));
        if order.signals.len() == MAX_SIGNALS {
            order.signals.remove(0);
        }
        order.signals.push(Signal { wave, word, vouches_for });
    }

    /// Once another workgroup has had a turn, it may have replaced a signal's record, or answered it with another flag.
    /// `flag` has the channels of the pieces, if they are one.
    pub fn listen(&self, order: &mut Order, wave: u8, pieces: &[Piece], flag: Option<Channels>) {
        let is_answered = |signal: &Signal| {
            let mut passed_on = lanes_of(flag.map_or(0, |it| it.0)).filter_map(|channel| self.passed_on.get(channel));
            passed_on.any(|observed| observed[channel_of(signal.word)] >= signal.time())
        };
        let ours = &mut order.waves[usize::from(wave)];
        for signal in order.signals.iter().take_while(|signal| signal.time() < order.resumed) {
            if pieces.iter().any(|piece| signal.is_at(piece.word)) || is_answered(signal) {
                join(&mut ours.siblings, &signal.vouches_for);
                join(&mut ours.relayed, &signal.vouches_for);
            }
        }
    }

    /// A plain write must have been written back, and a plain read must not find a stale copy.
    pub fn gap(&self, order: &Order, wave: u8, earlier: Stamp, is_plain_write: bool, is_plain_read: bool) -> Gap {
        let releases = self.releases.get(&self.workgroup_at(earlier.time()));
        let (Some(releases), Some(observed)) = (releases, &order.waves[usize::from(wave)].observed) else {
            return Gap::Flag;
        };
        let gap = |release: &Release| {
            let covered = if release.waves >> earlier.wave() & 1 != 0 { release.own } else { release.others };
            let is_seen = || lanes_of(release.channels).any(|channel| observed[channel] >= release.time);
            match () {
                _ if earlier.time() >= covered || !is_seen() => Gap::Flag,
                _ if is_plain_write && earlier.time() >= release.flushed => Gap::Release,
                _ if is_plain_read && !order.has_invalidated => Gap::Acquire,
                _ => Gap::Nothing,
            }
        };
        releases.iter().map(gap).min().unwrap_or(Gap::Flag)
    }
}
