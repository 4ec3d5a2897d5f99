//! A set of addresses that is safe to consult from inside an allocator.

use std::sync::Mutex;

use super::Span;
use crate::lock;

/// Sorted, disjoint spans. Whoever holds the lock neither allocates nor waits.
#[derive(Default)]
pub(super) struct Watchlist(Mutex<Vec<Span>>);

impl Watchlist {
    pub fn overlaps(&self, span: &Span) -> bool {
        let spans = lock(&self.0);
        let next = spans.get(spans.partition_point(|other| other.end <= span.start));
        next.is_some_and(|next| next.start < span.end && !span.is_empty())
    }

    /// For one thread at a time.
    pub fn set(&self, span: &Span, watched: bool) {
        self.make_room();
        let mut spans = lock(&self.0);
        let first = spans.partition_point(|other| other.end < span.start);
        let last = spans.partition_point(|other| other.start <= span.end);
        let touched = spans.drain(first..last);
        let whole = touched.fold(span.clone(), |whole, other| whole.start.min(other.start)..whole.end.max(other.end));
        let pieces = if watched { [whole, 0..0] } else { [span.end..whole.end, whole.start..span.start] };
        pieces.into_iter().filter(|piece| !piece.is_empty()).for_each(|piece| spans.insert(first, piece));
    }

    fn make_room(&self) {
        let spans = lock(&self.0);
        let (len, capacity) = (spans.len(), spans.capacity());
        drop(spans);
        if len == capacity {
            let mut larger = Vec::with_capacity(2 * len + 64);
            let mut spans = lock(&self.0);
            larger.extend_from_slice(&spans);
            std::mem::swap(&mut *spans, &mut larger);
            drop(spans);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_list_agrees_with_a_plain_array() {
        let mut random = fastrand::Rng::with_seed(1);
        let (list, mut model) = (Watchlist::default(), [false; 1010]);
        for _ in 0..5000 {
            let (start, len, watched) = (random.usize(..1000), random.usize(1..6), random.bool());
            let span = start as u64..(start + len) as u64;
            assert_eq!(list.overlaps(&span), model[start..start + len].contains(&true));
            list.set(&span, watched);
            model[start..start + len].fill(watched);
        }
    }
}
