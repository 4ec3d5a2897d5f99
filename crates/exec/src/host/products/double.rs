//! The 16 by 16 product of f64 values. Joining a value's two words reorders the lanes, and parting them restores it.

use std::arch::x86_64::*;

use crate::host::avx2::{group, vector};
use crate::number::Float;
use crate::value::{self, Value};
use crate::wave::Row;

/// Of a group's eight lanes, 0, 1, 4 and 5, and then 2, 3, 6 and 7.
#[inline]
#[target_feature(enable = "avx2")]
fn join([low, high]: &[Row; 2], index: usize) -> [__m256d; 2] {
    let (low, high) = (vector(&low.groups()[index]), vector(&high.groups()[index]));
    [_mm256_castsi256_pd(_mm256_unpacklo_epi32(low, high)), _mm256_castsi256_pd(_mm256_unpackhi_epi32(low, high))]
}

#[target_feature(enable = "avx2,fma")]
pub fn add(a: &[Row; 2], b: &[Row; 2], result: &mut [Row; 8]) -> bool {
    let (mut left, mut right) = ([[[0; 8]; 2]; 8], [[_mm256_setzero_pd(); 2]; 8]);
    for index in 0..8 {
        let [first, second] = join(a, index);
        left[index] = [group(_mm256_castpd_si256(first)), group(_mm256_castpd_si256(second))];
        right[index] = join(b, index);
    }
    let mut witness = _mm256_setzero_pd();
    for (item, registers) in result.as_chunks_mut::<2>().0.iter_mut().enumerate() {
        for quarter in 0..4 {
            let mut sums = [join(registers, 2 * quarter), join(registers, 2 * quarter + 1)];
            for k in 0..4 {
                let [low, high] = left[2 * k + item / 2][quarter / 2].as_chunks().0[item % 2 * 2 + quarter % 2];
                let a = _mm256_set1_pd(f64::from_bits(value::join(low, high)));
                for (sum, &b) in sums.as_flattened_mut().iter_mut().zip(right[2 * k..].as_flattened()) {
                    *sum = _mm256_fmadd_pd(a, b, *sum);
                }
            }
            let [[first, second], [third, fourth]] = sums;
            witness = _mm256_add_pd(witness, _mm256_add_pd(_mm256_add_pd(first, second), _mm256_add_pd(third, fourth)));
            for (half, [first, second]) in sums.into_iter().enumerate() {
                let (first, second) = (_mm256_castpd_ps(first), _mm256_castpd_ps(second));
                let words = [_mm256_shuffle_ps::<0x88>(first, second), _mm256_shuffle_ps::<0xdd>(first, second)];
                for (register, words) in registers.iter_mut().zip(words) {
                    register.0.as_chunks_mut().0[2 * quarter + half] = group(_mm256_castps_si256(words));
                }
            }
        }
    }
    if _mm256_movemask_pd(_mm256_cmp_pd::<_CMP_UNORD_Q>(witness, witness)) != 0 {
        replace_nans(result);
    }
    true
}

#[cold]
fn replace_nans(result: &mut [Row; 8]) {
    for [low, high] in result.as_chunks_mut().0 {
        for (low, high) in low.0.iter_mut().zip(&mut high.0) {
            if f64::from_bits(value::join(*low, *high)).is_nan() {
                (*low, *high) = f64::DEFAULT_NAN.to_bits().to_words();
            }
        }
    }
}
