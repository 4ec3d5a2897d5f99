//! The AVX2 versions of the methods of `Host`.

use std::arch::is_x86_feature_detected as has;
use std::arch::x86_64::*;
use std::mem::transmute;

use super::Pattern;
use crate::wave::Row;

pub fn is_available() -> bool {
    has!("avx2") && has!("fma") && has!("f16c") && has!("bmi1") && has!("bmi2") && has!("lzcnt") && has!("popcnt")
}

#[inline(always)]
fn vectors(row: &Row) -> &[__m256; 8] {
    // SAFETY: a row has the size of eight vectors and a stricter alignment, and any bits are valid for both.
    unsafe { &*std::ptr::from_ref(row).cast() }
}

#[inline(always)]
pub fn vector(group: &[u32; 8]) -> __m256i {
    // SAFETY: the sizes are equal, and any bits are valid for both.
    unsafe { transmute(*group) }
}

#[inline(always)]
pub fn floats(group: &[f32; 8]) -> __m256 {
    // SAFETY: the sizes are equal, and any bits are valid for both.
    unsafe { transmute(*group) }
}

#[inline(always)]
pub fn group(vector: __m256i) -> [u32; 8] {
    // SAFETY: the sizes are equal, and any bits are valid for both.
    unsafe { transmute(vector) }
}

/// The eight bits of a group's mask, as sign bits.
#[inline]
#[target_feature(enable = "avx2")]
fn signs(mask: u64, group: usize) -> __m256i {
    let half = _mm256_set1_epi32((mask >> (group / 4 * 32)) as i32);
    let first = _mm256_set1_epi32(group as i32 % 4 * 8);
    _mm256_sllv_epi32(half, _mm256_sub_epi32(_mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24), first))
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn merge(into: &mut Row, value: &Row, lanes: u64) {
    for index in 0..8 {
        let mask = _mm256_castsi256_ps(signs(lanes, index));
        let merged = _mm256_blendv_ps(vectors(into)[index], vectors(value)[index], mask);
        // SAFETY: a row holds eight aligned vectors. Volatile, or LLVM makes it `vmaskmovps`, five times slower on Zen.
        unsafe { std::ptr::from_mut(into).cast::<__m256>().add(index).write_volatile(merged) };
    }
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn expand(mask: u64) -> Row {
    let mut row = Row::ZERO;
    for (index, lanes) in row.0.as_chunks_mut().0.iter_mut().enumerate() {
        *lanes = group(signs(mask, index));
    }
    row
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn collect(row: &Row) -> u64 {
    let mut mask = 0;
    for (index, &vector) in vectors(row).iter().enumerate() {
        mask |= (_mm256_movemask_ps(vector) as u64) << (8 * index);
    }
    mask
}

#[inline]
#[target_feature(enable = "avx2")]
pub fn pattern(offsets: &Row, step: u32) -> Pattern {
    let steps = _mm256_mullo_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(step as i32));
    let distances = |lanes: &[u32; 8]| _mm256_sub_epi32(vector(lanes), _mm256_set1_epi32(lanes[0] as i32));
    let is_zero = |vector| _mm256_testz_si256(vector, vector) == 1;
    let first = distances(&offsets.groups()[0]);
    let pattern = if is_zero(_mm256_xor_si256(first, steps)) {
        Pattern::Consecutive
    } else if is_zero(first) {
        Pattern::Uniform
    } else {
        return Pattern::Scattered;
    };
    let mut errors = _mm256_setzero_si256();
    for lanes in &offsets.groups()[1..] {
        errors = _mm256_or_si256(errors, _mm256_xor_si256(distances(lanes), first));
    }
    if is_zero(errors) { pattern } else { Pattern::Scattered }
}

#[inline]
#[target_feature(enable = "avx2,f16c")]
pub fn widen_halves(words: &[u32; 8]) -> [[f32; 8]; 2] {
    let lows_first = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
    let halves = _mm256_permute4x64_epi64::<0xd8>(_mm256_shuffle_epi8(vector(words), lows_first));
    let (low, high) = (_mm256_castsi256_si128(halves), _mm256_extracti128_si256::<1>(halves));
    // SAFETY: the sizes are equal, and any bits are valid for both.
    unsafe { transmute([_mm256_cvtph_ps(low), _mm256_cvtph_ps(high)]) }
}

/// `to_halves` gets each byte as the high one of sixteen bits.
#[inline]
#[target_feature(enable = "avx2")]
fn widen_bytes(
    words: &[u32; 8],
    to_halves: impl Fn(__m256i) -> __m256i,
    widen: impl Fn(__m128i) -> __m256,
) -> [[f32; 8]; 4] {
    let by_byte = _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 4, 8, 12, 2, 6, 10, 14, 1, 5, 9, 13, 3, 7, 11, 15));
    let bytes = _mm256_shuffle_epi8(vector(words), by_byte);
    // Each half now has bytes 0 and 1, or 2 and 3, of all eight words.
    let bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 2, 6, 1, 5, 3, 7));
    let even = to_halves(_mm256_unpacklo_epi8(_mm256_setzero_si256(), bytes));
    let odd = to_halves(_mm256_unpackhi_epi8(_mm256_setzero_si256(), bytes));
    let low = |halves| widen(_mm256_castsi256_si128(halves));
    let high = |halves| widen(_mm256_extracti128_si256::<1>(halves));
    // SAFETY: the sizes are equal, and any bits are valid for both.
    unsafe { transmute([low(even), low(odd), high(even), high(odd)]) }
}

#[inline]
#[target_feature(enable = "avx2,f16c")]
pub fn widen_bf8(words: &[u32; 8]) -> [[f32; 8]; 4] {
    widen_bytes(words, |halves| halves, |halves| _mm256_cvtph_ps(halves))
}

#[inline]
#[target_feature(enable = "avx2,f16c")]
pub fn widen_fp8<const FNUZ: bool>(words: &[u32; 8]) -> [[f32; 8]; 4] {
    let to_halves = |codes| {
        let is_nan = match FNUZ {
            true => _mm256_cmpeq_epi16(codes, _mm256_set1_epi16(i16::MIN)),
            false => _mm256_cmpeq_epi16(_mm256_slli_epi16::<1>(codes), _mm256_set1_epi16(0x7f << 9)),
        };
        _mm256_or_si256(_mm256_andnot_si256(_mm256_set1_epi16(1 << 14), _mm256_srai_epi16::<1>(codes)), is_nan)
    };
    let rebias = _mm256_set1_ps(if FNUZ { 128.0 } else { 256.0 });
    widen_bytes(words, to_halves, |halves| _mm256_mul_ps(_mm256_cvtph_ps(halves), rebias))
}

/// Transposes the 4 by 4 dwords in each half of four vectors.
#[inline]
#[target_feature(enable = "avx2")]
fn transpose([a, b, c, d]: [__m256i; 4]) -> [__m256i; 4] {
    let (ab_low, ab_high) = (_mm256_unpacklo_epi32(a, b), _mm256_unpackhi_epi32(a, b));
    let (cd_low, cd_high) = (_mm256_unpacklo_epi32(c, d), _mm256_unpackhi_epi32(c, d));
    [
        _mm256_unpacklo_epi64(ab_low, cd_low),
        _mm256_unpackhi_epi64(ab_low, cd_low),
        _mm256_unpacklo_epi64(ab_high, cd_high),
        _mm256_unpackhi_epi64(ab_high, cd_high),
    ]
}

#[inline]
#[target_feature(enable = "avx2")]
pub unsafe fn load_pairs(places: [*mut u8; 8]) -> [[u32; 8]; 2] {
    // SAFETY: the caller promises eight bytes at each place.
    let pair = |lane: usize| unsafe { super::load::<i64>(places[lane]) };
    let first = _mm256_castsi256_ps(_mm256_setr_epi64x(pair(0), pair(1), pair(4), pair(5)));
    let second = _mm256_castsi256_ps(_mm256_setr_epi64x(pair(2), pair(3), pair(6), pair(7)));
    let (low, high) = (_mm256_shuffle_ps::<0x88>(first, second), _mm256_shuffle_ps::<0xdd>(first, second));
    [group(_mm256_castps_si256(low)), group(_mm256_castps_si256(high))]
}

#[inline]
#[target_feature(enable = "avx2")]
pub unsafe fn load_quads(places: [*mut u8; 8]) -> [[u32; 8]; 4] {
    // SAFETY: the caller promises sixteen bytes at each place.
    let two = |lane: usize| unsafe { _mm256_loadu2_m128i(places[lane + 4].cast(), places[lane].cast()) };
    let [a, b, c, d] = transpose([two(0), two(1), two(2), two(3)]);
    [group(a), group(b), group(c), group(d)]
}

#[inline]
#[target_feature(enable = "avx2")]
pub unsafe fn store_quads(places: [*mut u8; 8], [a, b, c, d]: [&[u32; 8]; 4]) {
    let quads = transpose([vector(a), vector(b), vector(c), vector(d)]);
    for (lane, place) in places.into_iter().enumerate() {
        let both = quads[lane % 4];
        let quad = if lane < 4 { _mm256_castsi256_si128(both) } else { _mm256_extracti128_si256::<1>(both) };
        // SAFETY: the caller promises sixteen bytes at each place.
        unsafe { _mm_storeu_si128(place.cast(), quad) };
    }
}
