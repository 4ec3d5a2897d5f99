//! The tags of a set-associative cache that evicts the least recently used line.

/// Each line has a state of type `T`. The data stays in the host's memory.
pub struct Cache<T> {
    ways: usize,
    /// Set after set, each with its most recently used line first.
    lines: Vec<u32>,
    states: Vec<T>,
    filled: Vec<u32>,
    /// The sets that are not empty, so that emptying the cache costs no more than filling it did.
    used: Vec<u32>,
}

impl<T: Copy + Default> Cache<T> {
    pub fn new(lines: u64, ways: u32) -> Self {
        let ways = u64::from(ways).min(lines).max(1) as usize;
        let sets = (lines as usize / ways).max(1);
        Cache {
            ways,
            lines: vec![0; sets * ways],
            states: vec![T::default(); sets * ways],
            filled: vec![0; sets],
            used: Vec::new(),
        }
    }

    pub fn sets(&self) -> u32 {
        self.filled.len() as u32
    }

    pub fn capacity(&self) -> u64 {
        self.lines.len() as u64
    }

    /// Finds a line, and makes it the most recently used.
    #[inline]
    pub fn find(&mut self, set: u32, line: u32) -> Option<&mut T> {
        let first = set as usize * self.ways;
        let way = position(&self.lines[first..][..self.filled[set as usize] as usize], line)?;
        if way != 0 {
            self.put_first(first, way, line, self.states[first + way]);
        }
        Some(&mut self.states[first])
    }

    /// The state of the line that was last found or inserted in a set.
    #[inline]
    pub fn newest(&mut self, set: u32) -> &mut T {
        &mut self.states[set as usize * self.ways]
    }

    /// The line of a set that so many others have been used since.
    #[inline]
    pub fn aged(&mut self, set: u32, age: u32) -> Option<(u32, &mut T)> {
        let way = set as usize * self.ways + age as usize;
        (age < self.filled[set as usize]).then(|| (self.lines[way], &mut self.states[way]))
    }

    /// The state of the line that the set would give up next.
    #[inline]
    pub fn victim(&self, set: u32) -> Option<T> {
        (self.filled[set as usize] as usize == self.ways).then(|| self.states[(set as usize + 1) * self.ways - 1])
    }

    /// Adds a line that is absent, and returns the one that it evicts.
    #[inline]
    pub fn insert(&mut self, set: u32, line: u32, state: T) -> Option<(u32, T)> {
        let (first, filled) = (set as usize * self.ways, self.filled[set as usize] as usize);
        let evicted = self.victim(set).map(|state| (self.lines[first + filled - 1], state));
        if filled == 0 {
            self.used.push(set);
        }
        let kept = filled.min(self.ways - 1);
        self.filled[set as usize] = kept as u32 + 1;
        self.put_first(first, kept, line, state);
        evicted
    }

    /// Moves a set's first `moved` lines back, to make room at its front.
    #[inline]
    fn put_first(&mut self, first: usize, moved: usize, line: u32, state: T) {
        self.lines.copy_within(first..first + moved, first + 1);
        self.states.copy_within(first..first + moved, first + 1);
        (self.lines[first], self.states[first]) = (line, state);
    }

    pub fn clear(&mut self) {
        self.used.drain(..).for_each(|set| self.filled[set as usize] = 0);
    }

    pub fn for_each(&mut self, mut visit: impl FnMut(u32, &mut T)) {
        for &set in &self.used {
            let first = set as usize * self.ways;
            (first..first + self.filled[set as usize] as usize)
                .for_each(|way| visit(self.lines[way], &mut self.states[way]));
        }
    }
}

/// Compares whole chunks without a branch, which the compiler turns into vector instructions.
#[inline]
fn position(lines: &[u32], line: u32) -> Option<usize> {
    const CHUNK: usize = 16;
    let lacks = |chunk: &&[u32; CHUNK]| !chunk.iter().fold(false, |found, &other| found | (other == line));
    let skipped = CHUNK * lines.as_chunks().0.iter().take_while(lacks).count();
    lines[skipped..].iter().position(|&other| other == line).map(|way| skipped + way)
}

/// Scrambles a number evenly over `0..count`.
#[inline]
pub fn scatter(number: u32, count: u32) -> u32 {
    let mixed = u64::from(number).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    (((mixed >> 32) * u64::from(count)) >> 32) as u32
}

/// The quotient and the remainder. Most counts are powers of two, and a division is slow.
#[inline(always)]
pub fn divide(number: u32, count: u32) -> (u32, u32) {
    match count & count.wrapping_sub(1) {
        0 => (number >> count.trailing_zeros(), number & (count - 1)),
        _ => (number / count, number % count),
    }
}

/// Deals each aligned run of `count` numbers over `0..count`, from a scrambled start. So a stream is spread exactly
/// evenly, and no stride falls on one place.
#[inline]
pub fn deal(number: u32, count: u32) -> u32 {
    let (run, place) = divide(number, count);
    let place = place + scatter(run, count);
    if place >= count { place - count } else { place }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_set_behaves_as_a_list_in_order_of_use() {
        let mut random = fastrand::Rng::with_seed(1);
        for ways in [1, 3, 16, 40, 64] {
            let (mut cache, mut list) = (Cache::<u32>::new(2 * u64::from(ways), ways), Vec::new());
            for _ in 0..3000 {
                let line = random.u32(..2 * ways);
                let known = list.iter().position(|&other| other == line).map(|place| list.remove(place));
                assert_eq!(cache.find(1, line).copied(), known.map(|line| line + 7));
                list.push(line);
                if known.is_none() {
                    let oldest = (list.len() > ways as usize).then(|| list.remove(0));
                    assert_eq!(cache.insert(1, line, line + 7), oldest.map(|line| (line, line + 7)));
                }
            }
            cache.for_each(|line, _| assert_eq!(list.pop(), Some(line)));
            assert!(list.is_empty());
            cache.clear();
            assert!((0..2 * ways).all(|line| cache.find(1, line).is_none()));
        }
    }

    #[test]
    fn a_run_is_dealt_once_to_each_place() {
        for count in [1, 16, 24, 2048] {
            let mut places: Vec<u32> = (5 * count..6 * count).map(|number| deal(number, count)).collect();
            places.sort_unstable();
            assert!(places.into_iter().eq(0..count));
        }
    }
}
