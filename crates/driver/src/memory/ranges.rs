//! A value for every address.

use std::collections::BTreeMap;

use super::Span;

/// Each entry holds from its address to the next entry's. Before the first, the value is the default.
#[derive(Default)]
pub(super) struct Ranges<T>(BTreeMap<u64, T>);

impl<T: Copy + Default + PartialEq> Ranges<T> {
    fn at(&self, address: u64) -> T {
        self.0.range(..=address).next_back().map_or_else(T::default, |(_, value)| *value)
    }

    /// Each uniform piece of a span.
    pub fn pieces(&self, span: &Span) -> Vec<(Span, T)> {
        if span.is_empty() {
            return Vec::new();
        }
        let inner = || self.0.range(span.start + 1..span.end).map(|(&address, _)| address);
        let (starts, ends) = ([span.start].into_iter().chain(inner()), inner().chain([span.end]));
        starts.zip(ends).map(|(start, end)| (start..end, self.at(start))).collect()
    }

    pub fn update(&mut self, span: &Span, change: impl Fn(T) -> T) {
        for (Span { start, end }, old) in self.pieces(span) {
            for (address, value) in [(start, change(old)), (end, self.at(end))] {
                self.0.remove(&address);
                if self.at(address) != value {
                    self.0.insert(address, value);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_agree_with_a_plain_array_and_keep_no_needless_entry() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut ranges, mut model) = (Ranges::<u8>::default(), [0; 33]);
        for _ in 0..2000 {
            let start = random.u64(0..32);
            let end = random.u64(start..=32);
            let (keep, add) = (random.u8(0..4), random.u8(0..4));
            ranges.update(&(start..end), |old| old & keep | add);
            model[start as usize..end as usize].iter_mut().for_each(|old| *old = *old & keep | add);
            assert!((0..).zip(model).all(|(address, expected)| ranges.at(address) == expected));
            let changes = model.windows(2).filter(|pair| pair[0] != pair[1]).count();
            assert_eq!(ranges.0.len(), changes + usize::from(model[0] != 0));
        }
    }
}
