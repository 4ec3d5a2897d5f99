//! Runs a workgroup's waves in turns, an instruction at a time: under the checker, or in a shuffled order, or both.

use fastrand::Rng;
use wavetank_exec::{Fault, Progress, Slice, Status, Workgroup};

/// Instructions in a turn, when there is no shuffling.
const QUANTUM: u32 = 2048;
/// How many workgroups a shuffle interleaves.
pub(crate) const INTERLEAVED: usize = 8;

/// One dispatch's order, which depends only on the seed and the dispatch.
pub(crate) struct Shuffle {
    rng: Rng,
    /// The number of the first workgroup of a window, and the window's workgroups in their new order.
    first: u64,
    window: Vec<u64>,
}

impl Shuffle {
    pub fn new(seed: u64) -> Self {
        Self { rng: Rng::with_seed(seed), first: 0, window: Vec::new() }
    }

    /// The workgroup that starts in the place of `number`, where numbers come in order.
    ///
    /// Hardware starts them in order, and kernels may rely on that to wait for earlier ones. So they change places
    /// only among as many as are `resident` at once.
    pub fn workgroup(&mut self, number: u64, resident: u64, total: u64) -> u64 {
        if number - self.first >= self.window.len() as u64 {
            (self.first, self.window) = (number, (number..total.min(number.saturating_add(resident))).collect());
            self.rng.shuffle(&mut self.window);
        }
        self.window[(number - self.first) as usize]
    }

    /// Short turns part a load from its store, and long ones let a wave run far ahead.
    fn quantum(&mut self) -> u32 {
        let longest = 1 << self.rng.u32(..=QUANTUM.ilog2());
        self.rng.u32(1..=longest)
    }
}

/// Gives one turn to each wave that can run. `turn` takes a wave's number and how many instructions it may run.
pub(crate) fn round(
    workgroup: &mut Workgroup,
    mut shuffle: Option<&mut Shuffle>,
    mut turn: impl FnMut(&mut Workgroup, usize, u32) -> Result<Progress, Box<Fault>>,
) -> Result<Progress, Box<Fault>> {
    let mut order: [usize; 16] = std::array::from_fn(|index| index);
    let order = &mut order[..workgroup.waves().len()];
    shuffle.iter_mut().for_each(|shuffle| shuffle.rng.shuffle(order));
    let mut overall = Progress::Waiting;
    for &index in order.iter() {
        if workgroup.waves()[index].status() == Status::Running {
            match turn(workgroup, index, shuffle.as_mut().map_or(QUANTUM, |shuffle| shuffle.quantum()))? {
                Progress::Waiting => {}
                Progress::Busy => overall = Progress::Busy,
                ending => return Ok(ending),
            }
        }
    }
    Ok(overall)
}

pub(crate) fn plain_turn(
    slice: &mut Slice,
    workgroup: &mut Workgroup,
    index: usize,
    quantum: u32,
) -> Result<Progress, Box<Fault>> {
    for _ in 0..quantum {
        match slice.step(workgroup, index)? {
            Progress::Busy if workgroup.waves()[index].status() == Status::Running => {}
            progress => return Ok(progress),
        }
    }
    Ok(Progress::Busy)
}
