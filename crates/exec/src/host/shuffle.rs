//! Moves data between lanes.

use super::Host;
use crate::wave::{LANES, Row};

/// A pattern that is known beforehand, in which each group of eight lanes reads from no more than two groups.
pub(crate) struct Shuffle {
    /// The sign bit marks a source in the second of the two.
    sources: Row,
    /// All ones in the lanes that have a source.
    kept: Row,
    #[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
    groups: [[u8; 2]; 8],
}

impl Shuffle {
    pub fn new(source: impl Fn(usize) -> Option<u32>) -> Shuffle {
        let groups = std::array::from_fn(|group| {
            let read = || (8 * group..8 * group + 8).filter_map(&source).map(|lane| lane as u8 / 8);
            let ends = [read().min().unwrap_or(0), read().max().unwrap_or(0)];
            assert!(read().all(|group| ends.contains(&group)), "a shuffle reads from three groups");
            ends
        });
        let marked = |lane: usize, source: u32| source | u32::from(source / 8 == groups[lane / 8][1].into()) << 31;
        Shuffle {
            sources: Row::from_fn(|lane| source(lane).map_or(0, |source| marked(lane, source))),
            kept: Row::from_fn(|lane| source(lane).map_or(0, |_| u32::MAX)),
            groups,
        }
    }
}

impl Host {
    /// A lane with no source gets zero.
    #[inline(always)]
    pub(crate) fn shuffle(self, values: &Row, shuffle: &Shuffle) -> Row {
        prefer_avx2!(self, avx2::shuffle(values, shuffle));
        Row::from_fn(|lane| values[shuffle.sources[lane] as usize % LANES] & shuffle.kept[lane])
    }

    /// Each lane reads the lane that `sources` names, modulo 64.
    #[inline(always)]
    pub(crate) fn permute(self, values: &Row, sources: &Row) -> Row {
        prefer_avx2!(self, avx2::permute(values, sources));
        permute_by_lane(values, sources)
    }
}

#[inline(always)]
fn permute_by_lane(values: &Row, sources: &Row) -> Row {
    Row::from_fn(|lane| values[sources[lane] as usize % LANES])
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;

    use super::{Shuffle, permute_by_lane};
    use crate::host::avx2::{group, vector};
    use crate::wave::Row;

    #[inline]
    #[target_feature(enable = "avx2")]
    fn read(values: &Row, group: usize, sources: __m256i) -> __m256i {
        _mm256_permutevar8x32_epi32(vector(&values.groups()[group % 8]), sources)
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn shuffle(values: &Row, shuffle: &Shuffle) -> Row {
        let mut row = Row::ZERO;
        for (index, lanes) in row.0.as_chunks_mut().0.iter_mut().enumerate() {
            let (sources, [first, second]) = (vector(&shuffle.sources.groups()[index]), shuffle.groups[index]);
            let from = |group: u8| _mm256_castsi256_ps(read(values, group.into(), sources));
            let both = _mm256_castps_si256(_mm256_blendv_ps(from(first), from(second), _mm256_castsi256_ps(sources)));
            *lanes = group(_mm256_and_si256(both, vector(&shuffle.kept.groups()[index])));
        }
        row
    }

    /// In a butterfly or a broadcast, each group reads from just one.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub fn permute(values: &Row, sources: &Row) -> Row {
        let mut differences = _mm256_setzero_si256();
        for sources in sources.groups() {
            let difference = _mm256_xor_si256(vector(sources), _mm256_set1_epi32(sources[0] as i32));
            differences = _mm256_or_si256(differences, difference);
        }
        if _mm256_testz_si256(differences, _mm256_set1_epi32(0x38)) == 0 {
            return permute_by_lane(values, sources);
        }
        let mut row = Row::ZERO;
        for (lanes, sources) in row.0.as_chunks_mut().0.iter_mut().zip(sources.groups()) {
            *lanes = group(read(values, sources[0] as usize / 8, vector(sources)));
        }
        row
    }
}
