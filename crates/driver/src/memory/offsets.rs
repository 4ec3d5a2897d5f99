//! Which parts of the memory file are free.

use std::collections::{BTreeMap, BTreeSet};

use super::Span;

/// The free spans, none adjacent to another. The last has no end.
pub(crate) struct Offsets {
    end_by_start: BTreeMap<u64, u64>,
    by_len: BTreeSet<(u64, u64)>,
}

impl Offsets {
    pub fn starting_at(first: u64) -> Self {
        let mut offsets = Self { end_by_start: BTreeMap::new(), by_len: BTreeSet::new() };
        offsets.give_back(first..u64::MAX);
        offsets
    }

    /// From the smallest free span that is long enough.
    pub fn take(&mut self, len: u64) -> Option<Span> {
        let &(_, start) = self.by_len.range((len, 0)..).next()?;
        let end = self.remove(start)?;
        self.give_back(start + len..end);
        Some(start..start + len)
    }

    pub fn give_back(&mut self, span: Span) {
        if span.is_empty() {
            return;
        }
        let before = self.end_by_start.range(..span.start).next_back().filter(|&(_, &end)| end == span.start);
        let start = before.map_or(span.start, |(&start, _)| start);
        self.remove(start);
        let end = self.remove(span.end).unwrap_or(span.end);
        self.end_by_start.insert(start, end);
        self.by_len.insert((end - start, start));
    }

    fn remove(&mut self, start: u64) -> Option<u64> {
        self.end_by_start.remove(&start).inspect(|end| _ = self.by_len.remove(&(end - start, start)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spans_never_overlap_and_freed_ones_join_up_again() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut offsets, mut taken) = (Offsets::starting_at(1), Vec::<Span>::new());
        for _ in 0..5000 {
            if taken.len() == 20 {
                offsets.give_back(taken.swap_remove(random.usize(..20)));
            }
            let new = offsets.take(random.u64(1..=50)).unwrap();
            assert!(new.end < 2000 && taken.iter().all(|old| old.end <= new.start || new.end <= old.start));
            taken.push(new);
        }
        taken.into_iter().for_each(|span| offsets.give_back(span));
        assert_eq!(offsets.take(1 << 40), Some(1..1 + (1 << 40)));
    }
}
