//! Products that are made of the host's own floating-point operations.

use std::arch::x86_64::*;

use super::Product;
use crate::host::avx2::{floats, group, vector};
use crate::number::Float;
use crate::wave::Row;

/// Four rows by sixteen columns.
type Tile = [[__m256; 2]; 4];

/// Where a tile's factors lie among the elements of one k.
#[derive(Clone, Copy)]
struct Place<const SIZE: usize>(usize);

impl<const SIZE: usize> Place<SIZE> {
    #[inline]
    #[target_feature(enable = "avx2")]
    fn left(self, a: &[f32; SIZE], row: usize) -> __m256 {
        _mm256_set1_ps(a[self.0 / (SIZE / 16) % (SIZE / 4) * 4 + row])
    }

    #[inline(always)]
    fn right(self, b: &[f32; SIZE], half: usize) -> __m256 {
        floats(&b.as_chunks().0[self.0 % (SIZE / 16) * 2 + half])
    }
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn update<const SIZE: usize>(result: &mut [Row], mut update: impl FnMut(Place<SIZE>, Tile) -> Tile) {
    for (number, registers) in result.as_chunks_mut::<4>().0.iter_mut().enumerate() {
        for quarter in 0..4 {
            let mut tile = [[_mm256_setzero_ps(); 2]; 4];
            for (row, half) in cells() {
                tile[row][half] = _mm256_castsi256_ps(vector(&registers[row].groups()[2 * quarter + half]));
            }
            tile = update(Place(4 * number + quarter), tile);
            for (row, half) in cells() {
                registers[row].0.as_chunks_mut().0[2 * quarter + half] = group(_mm256_castps_si256(tile[row][half]));
            }
        }
    }
}

#[inline(always)]
fn cells() -> impl Iterator<Item = (usize, usize)> {
    (0..8).map(|cell| (cell / 2, cell % 2))
}

/// One fused multiply-add for each k. An `INTEGER` result has the sum added to it, which must be exact in f32.
#[target_feature(enable = "avx2,fma")]
pub fn fused<const SIZE: usize, const INTEGER: bool>(Product { a, b, result }: Product) -> bool {
    let (a, b) = (a.as_chunks::<SIZE>().0, b.as_chunks::<SIZE>().0);
    // A NaN if any result is. Adding leaves the multipliers free, as comparing would not.
    let mut witness = _mm256_setzero_ps();
    update(result, |place: Place<SIZE>, given| {
        let mut sums = if INTEGER { [[_mm256_setzero_ps(); 2]; 4] } else { given };
        for (a, b) in a.iter().zip(b) {
            for (row, half) in cells() {
                sums[row][half] = _mm256_fmadd_ps(place.left(a, row), place.right(b, half), sums[row][half]);
            }
        }
        if INTEGER {
            for (row, half) in cells() {
                let (given, sum) = (_mm256_castps_si256(given[row][half]), _mm256_cvtps_epi32(sums[row][half]));
                sums[row][half] = _mm256_castsi256_ps(_mm256_add_epi32(given, sum));
            }
        } else {
            let row = |row: usize| _mm256_add_ps(sums[row][0], sums[row][1]);
            let total = _mm256_add_ps(_mm256_add_ps(row(0), row(1)), _mm256_add_ps(row(2), row(3)));
            witness = _mm256_add_ps(witness, total);
        }
        sums
    });
    if _mm256_movemask_ps(_mm256_cmp_ps::<_CMP_UNORD_Q>(witness, witness)) != 0 {
        replace_nans(result);
    }
    true
}

#[cold]
#[target_feature(enable = "avx2")]
fn replace_nans(result: &mut [Row]) {
    for row in result {
        *row = Row::from_fn(
            |lane| if f32::from_bits(row[lane]).is_nan() { f32::DEFAULT_NAN.to_bits() } else { row[lane] },
        );
    }
}

/// CDNA2's trees. With moderate values there is nothing to flush, and fusing changes nothing.
#[target_feature(enable = "avx2,fma")]
pub fn pairwise<const SIZE: usize, const GROUP: usize>(product: Product) -> bool {
    if !product.is_moderate() {
        return false;
    }
    let (a, b) = (product.a.as_chunks::<SIZE>().0, product.b.as_chunks::<SIZE>().0);
    update(product.result, |place: Place<SIZE>, mut sums| {
        for (row, half) in cells() {
            sums[row][half] = _mm256_add_ps(sums[row][half], _mm256_setzero_ps());
        }
        for (a, b) in a.as_chunks::<GROUP>().0.iter().zip(b.as_chunks::<GROUP>().0) {
            for (row, half) in cells() {
                let pair = |k: usize| {
                    let first = _mm256_mul_ps(place.left(&a[k], row), place.right(&b[k], half));
                    _mm256_fmadd_ps(place.left(&a[k + 1], row), place.right(&b[k + 1], half), first)
                };
                let total = if GROUP == 4 { _mm256_add_ps(pair(0), pair(2)) } else { pair(0) };
                sums[row][half] = _mm256_add_ps(sums[row][half], total);
            }
        }
        sums
    });
    true
}
