//! CDNA3's aligned sums of moderate values, in tiles of four rows by eight columns.
//!
//! A product is exact in f32, so scaling it and converting it to an integer aligns and cuts it. Exponents fit in
//! bytes, so one vector finds the largest for a whole tile: each dword is a column, and each of its bytes a row.

use std::arch::x86_64::*;

use super::Product;
use crate::host::avx2::{floats, group, vector};

/// The most that A or B has.
const ELEMENTS: usize = 512;
/// The tiles in four registers.
const TILES: usize = 8;
/// The group of the 8-bit formats, whose even and odd terms are summed apart.
const INTERLEAVED: usize = 16;
const FRACTION_BITS: i32 = 24;
/// An accumulator up to this many binary orders above the products is added to them exactly, in an `i32`.
const HEADROOM: i32 = 5;
/// Added to a factor's exponent, so that the sum of any two is an `i8`.
const OFFSET: i32 = 13;

/// For each lane, `units * 2^(exponent - FRACTION_BITS)`. `ceiling` has the bits of the f32 `2^(exponent + HEADROOM)`.
#[derive(Clone, Copy)]
struct Fixed {
    units: __m256i,
    ceiling: __m256i,
}

/// The elements of A and B for each k of a group, and their exponents.
struct Factors<'a, const SIZE: usize, const GROUP: usize> {
    a: &'a [[f32; SIZE]],
    b: &'a [[f32; SIZE]],
    /// A byte each.
    a_exponents: &'a [[u8; SIZE]],
    /// In all four bytes.
    b_exponents: &'a [[u32; SIZE]],
}

#[target_feature(enable = "avx2,fma")]
pub fn add<const SIZE: usize, const GROUP: usize>(product: Product, least: [i32; 2]) -> bool {
    if product.a.len() > ELEMENTS || !product.is_moderate() {
        return false;
    }
    let (mut a_exponents, mut b_exponents) = ([0; ELEMENTS], [0; ELEMENTS]);
    for (byte, &value) in a_exponents.iter_mut().zip(product.a) {
        *byte = exponent(value, least[0]);
    }
    for (word, &value) in b_exponents.iter_mut().zip(product.b) {
        *word = u32::from(exponent(value, least[1])) * 0x0101_0101;
    }
    let mut dots = [[[Fixed { units: _mm256_setzero_si256(), ceiling: _mm256_setzero_si256() }; 4]; TILES]; 2];
    for first in (0..product.a.len() / SIZE).step_by(GROUP) {
        let factors = Factors::<SIZE, GROUP> {
            a: &product.a.as_chunks().0[first..][..GROUP],
            b: &product.b.as_chunks().0[first..][..GROUP],
            a_exponents: &a_exponents.as_chunks().0[first..][..GROUP],
            b_exponents: &b_exponents.as_chunks().0[first..][..GROUP],
        };
        // Each stage has its own loop. As one, they are too long a chain for the processor to overlap the next.
        for (number, registers) in product.result.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            for (parity, dots) in dots.iter_mut().enumerate().take(GROUP.div_ceil(8)) {
                for (tile, dots) in dots.iter_mut().enumerate() {
                    factors.find_ceilings(TILES * number + tile, parity, dots);
                }
                for (tile, dots) in dots.iter_mut().enumerate() {
                    factors.add_products(TILES * number + tile, parity, dots);
                }
            }
            let [dots, odd] = &mut dots;
            if GROUP == INTERLEAVED {
                for (even, odd) in dots.as_flattened_mut().iter_mut().zip(odd.as_flattened()) {
                    *even = merge(*even, *odd);
                }
            }
            for (tile, dots) in dots.iter().enumerate() {
                for (register, &dot) in registers.iter_mut().zip(dots) {
                    let sums = &mut register.0.as_chunks_mut().0[tile];
                    *sums = group(accumulate::<GROUP>(dot, vector(sums)));
                }
            }
        }
    }
    true
}

/// As an `i8`, with `OFFSET`. Zero's is so low that its products never count.
#[inline(always)]
fn exponent(value: f32, least: i32) -> u8 {
    let field = (value.to_bits() >> 23 & 0xff) as i32;
    (if field == 0 { i8::MIN.into() } else { (field - 127).max(least) + OFFSET }) as u8
}

/// `2^power / value`, on the bits of powers of two.
#[inline]
#[target_feature(enable = "avx2")]
fn two_to_over(power: i32, value: __m256i) -> __m256i {
    _mm256_sub_epi32(_mm256_set1_epi32((2 * 127 + power) << 23), value)
}

/// How many binary orders one power of two is above another, or none, where an f32 has its exponent.
#[inline]
#[target_feature(enable = "avx2")]
fn excess(value: __m256i, over: __m256i) -> __m256i {
    _mm256_subs_epu16(value, over)
}

impl<const SIZE: usize, const GROUP: usize> Factors<'_, SIZE, GROUP> {
    /// Which four rows and which eight columns a tile has.
    #[inline(always)]
    fn place(tile: usize) -> (usize, usize) {
        (tile / (SIZE / 8) % (SIZE / 4), tile % (SIZE / 8))
    }

    /// Each k of the group, or the even or the odd ones.
    #[inline(always)]
    fn terms(parity: usize) -> impl Iterator<Item = usize> {
        (0..GROUP.min(8)).map(move |term| if GROUP == INTERLEAVED { 2 * term + parity % 2 } else { term })
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn find_ceilings(&self, tile: usize, parity: usize, dots: &mut [Fixed; 4]) {
        let (rows, columns) = Self::place(tile);
        // Only where all products are zero does this floor count, and then it costs the accumulator no bit.
        let mut largest = _mm256_set1_epi8(2 * (Product::LEAST + OFFSET) as i8);
        for k in Self::terms(parity) {
            let a = _mm256_set1_epi32(i32::from_le_bytes(self.a_exponents[k].as_chunks().0[rows]));
            let b = vector(&self.b_exponents[k].as_chunks().0[columns]);
            largest = _mm256_max_epi8(largest, _mm256_adds_epi8(a, b));
        }
        let fields = _mm256_add_epi8(largest, _mm256_set1_epi8((127 + HEADROOM - 2 * OFFSET) as i8));
        let shifted = [
            _mm256_slli_epi32::<23>(fields),
            _mm256_slli_epi32::<15>(fields),
            _mm256_slli_epi32::<7>(fields),
            _mm256_srli_epi32::<1>(fields),
        ];
        for (dot, shifted) in dots.iter_mut().zip(shifted) {
            dot.ceiling = _mm256_and_si256(shifted, _mm256_set1_epi32(0xff << 23));
        }
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn add_products(&self, tile: usize, parity: usize, dots: &mut [Fixed; 4]) {
        let (rows, columns) = Self::place(tile);
        for (row, dot) in dots.iter_mut().enumerate() {
            let scale = _mm256_castsi256_ps(two_to_over(FRACTION_BITS + HEADROOM, dot.ceiling));
            let mut units = _mm256_setzero_si256();
            for k in Self::terms(parity) {
                let (a, b) = (_mm256_set1_ps(self.a[k][4 * rows + row]), floats(&self.b[k].as_chunks().0[columns]));
                units = _mm256_add_epi32(units, _mm256_cvttps_epi32(_mm256_mul_ps(_mm256_mul_ps(a, b), scale)));
            }
            dot.units = units;
        }
    }
}

#[inline]
#[target_feature(enable = "avx2")]
fn merge(even: Fixed, odd: Fixed) -> Fixed {
    let ceiling = _mm256_max_epi32(even.ceiling, odd.ceiling);
    let align = |sum: Fixed| _mm256_srav_epi32(sum.units, _mm256_srli_epi32::<23>(excess(ceiling, sum.ceiling)));
    Fixed { units: _mm256_add_epi32(align(even), align(odd)), ceiling }
}

/// Adds in an `i32`, and lets the conversion round. An accumulator above the ceiling coarsens the unit to 29 bits
/// below itself; the products keep 31, so their last two bits are folded into one that makes the sum odd.
#[inline]
#[target_feature(enable = "avx2")]
fn accumulate<const GROUP: usize>(dot: Fixed, sum: __m256i) -> __m256i {
    let coarsening = excess(_mm256_and_si256(sum, _mm256_set1_epi32(0xff << 23)), dot.ceiling);
    let places = _mm256_srli_epi32::<23>(coarsening);
    let scale = _mm256_sub_epi32(two_to_over(FRACTION_BITS + HEADROOM, dot.ceiling), coarsening);
    let mut scaled = _mm256_mul_ps(_mm256_castsi256_ps(sum), _mm256_castsi256_ps(scale));
    let products = if GROUP == INTERLEAVED {
        let magnitude = _mm256_andnot_ps(_mm256_set1_ps(-0.0), scaled);
        scaled = _mm256_and_ps(scaled, _mm256_cmp_ps::<_CMP_GE_OQ>(magnitude, _mm256_set1_ps(0.5)));
        // Sixteen products leave no room to shift left.
        let dropped = _mm256_subs_epu16(places, _mm256_set1_epi32(2));
        let (kept, whole) = (_mm256_srav_epi32(dot.units, dropped), _mm256_srav_epi32(dot.units, places));
        let is_exact = _mm256_cmpeq_epi32(_mm256_sllv_epi32(whole, _mm256_sub_epi32(places, dropped)), kept);
        _mm256_or_si256(whole, _mm256_andnot_si256(is_exact, _mm256_set1_epi32(1)))
    } else {
        let (kept, three) = (_mm256_srav_epi32(_mm256_slli_epi32::<2>(dot.units), places), _mm256_set1_epi32(3));
        _mm256_srai_epi32::<2>(_mm256_or_si256(kept, _mm256_add_epi32(_mm256_and_si256(kept, three), three)))
    };
    let total = _mm256_add_epi32(products, _mm256_cvttps_epi32(_mm256_floor_ps(scaled)));
    _mm256_castps_si256(_mm256_mul_ps(_mm256_cvtepi32_ps(total), _mm256_castsi256_ps(two_to_over(0, scale))))
}
