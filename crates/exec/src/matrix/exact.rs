//! CDNA1: a group of products and the accumulator are summed exactly, and rounded once.

use super::tile::{Tile, tile_handler};
use super::workspace::{SPAN, Span};
use crate::host::Handler;

/// Five f32 values add up exactly in f64 if their exponents are no further apart than this.
const SAFE_SPREAD: u32 = 25;
const MAX_TERMS: usize = 5;

/// The panels must have been surveyed.
pub(crate) fn handler<const GROUP: usize>() -> Handler {
    tile_handler!(false, |tile, sums, _| {
        for group in 0..tile.terms / GROUP {
            for (row, sums) in sums.iter_mut().enumerate() {
                *sums = match add_in_f64::<GROUP>(tile, row, group * GROUP, sums) {
                    Some(sums) => sums,
                    None => add_slowly(tile, row, group * GROUP, GROUP, *sums),
                };
            }
        }
    })
}

/// `None` if that may not be exact.
#[inline(always)]
fn add_in_f64<const GROUP: usize>(tile: Tile<false>, row: usize, first: usize, sums: &Span<f32>) -> Option<Span<f32>> {
    let (mut a, mut b) = ([0.0; GROUP], [&[0.0; SPAN]; GROUP]);
    for term in 0..GROUP {
        (a[term], b[term]) =
            (tile.left(&tile.a.values, row, first + term), tile.right(&tile.b.values, row, first + term));
    }
    let (mut rounded, mut spread) = ([0.0; SPAN], 0);
    for lane in 0..SPAN {
        let (mut total, mut greatest) = (f64::from(sums[lane]), sums[lane].abs().to_bits());
        // Zeros wrap around, and so do not count.
        let mut least = greatest.wrapping_sub(1);
        for term in 0..GROUP {
            let product = a[term] * b[term][lane];
            let magnitude = product.abs().to_bits();
            (least, greatest) = (least.min(magnitude.wrapping_sub(1)), greatest.max(magnitude));
            total += f64::from(product);
        }
        spread = greatest.wrapping_sub(least).max(spread);
        rounded[lane] = total as f32;
    }
    (spread <= SAFE_SPREAD << 23 && !tile.is_extreme()).then_some(rounded)
}

#[cold]
fn add_slowly(tile: Tile<false>, row: usize, first: usize, count: usize, mut sums: Span<f32>) -> Span<f32> {
    for (lane, sum) in sums.iter_mut().enumerate() {
        let mut terms = [f64::from(*sum); MAX_TERMS];
        for (product, term) in terms[1..].iter_mut().zip(first..first + count) {
            let (a, b) = (tile.left(&tile.a.values, row, term), tile.right(&tile.b.values, row, term)[lane]);
            *product = f64::from(a) * f64::from(b);
        }
        *sum = round_sum(&mut terms[..=count]);
    }
    sums
}

/// The rounded sum, and what rounding lost.
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let part = sum - a;
    (sum, (a - (sum - part)) + (b - part))
}

fn round_sum(terms: &mut [f64]) -> f32 {
    let plain: f64 = terms.iter().sum();
    if !plain.is_finite() || terms.iter().all(|&term| term == 0.0) {
        return plain as f32;
    }
    // Rewrites the terms, keeping their sum, so that they grow and share no bit positions.
    for next in 1..terms.len() {
        for lower in 0..next {
            (terms[next], terms[lower]) = two_sum(terms[next], terms[lower]);
        }
    }
    let mut total = 0.0;
    for &term in terms.iter().rev() {
        let (sum, lost) = two_sum(total, term);
        if lost != 0.0 {
            // Rounds to odd, so that narrowing rounds as if only once.
            return f64::from_bits((sum.to_bits() - u64::from((lost < 0.0) != (sum < 0.0))) | 1) as f32;
        }
        total = sum;
    }
    total as f32
}
