//! The commonest accesses in one step: every lane active, in range, and in a regular pattern.
//!
//! Inner loops reach memory many times through one address register, so a block surveys that register once, and
//! each access then needs one comparison.

use super::access::Memory;
use super::transfer::{Element, row_pointers};
use super::view::host_pointer;
use crate::host::{Host, Pattern, load};
use crate::micro_op::Args;
use crate::value::Value;
use crate::wave::{LANES, Row, Wave};

/// How many surveys a wave keeps.
pub(crate) const SURVEYS: usize = 8;

/// The waves that run next most likely read on from here, and too much lies between for the host to foresee it.
const LOOK_AHEAD: usize = 512;

/// Where the groups of lanes begin. Its fields always agree, so even a stale one cannot lead outside a checked range.
#[derive(Clone, Copy)]
pub(crate) struct Survey {
    pattern: Pattern,
    /// The address of lane 0, which is the lowest.
    start: u64,
    /// The distances from it of each group's first lane, and of the furthest lane of all.
    leaders: [u32; 8],
    furthest: u64,
}

impl Survey {
    pub const SCATTERED: Survey = Survey { pattern: Pattern::Scattered, start: 0, leaders: [0; 8], furthest: 0 };

    #[inline(always)]
    pub fn update(&mut self, host: Host, low: &Row, high: Option<&Row>) {
        self.pattern = host.pattern(low, 4);
        if self.pattern == Pattern::Scattered {
            return;
        }
        let mut last = 0;
        for group in 0..8 {
            self.leaders[group] = low[8 * group].wrapping_sub(low[0]);
            last = last.max(self.leaders[group]);
        }
        self.furthest = u64::from(last) + if self.pattern == Pattern::Uniform { 0 } else { 28 };
        let (mut strays, mut first_high) = (0, 0);
        if let Some(high) = high {
            first_high = high[0];
            for lane in 0..LANES {
                strays |= high[lane] ^ first_high;
            }
        }
        self.start = u64::from_words(low[0], first_high);
        if strays != 0 || u64::from(low[0]) + self.furthest > u32::MAX.into() {
            self.pattern = Pattern::Scattered;
        }
    }
}

/// An access of `N` words. Word `w` of a lane is at its address, plus `offset`, plus `deltas[w]`.
pub(crate) struct Shortcut<const N: usize> {
    in_lds: bool,
    survey: u8,
    offset: u64,
    deltas: [u16; N],
}

impl<const N: usize> Shortcut<N> {
    /// Reads the survey's slot from `mask_dst`, and the offset and the deltas from the immediates.
    /// An access with no global base is in LDS.
    #[inline(always)]
    pub fn of(args: &Args, global_base: Option<u64>) -> Self {
        let deltas = std::array::from_fn(|word| if N == 1 { 0 } else { (args.imm[1] >> (16 * word)) as u16 });
        let offset = args.imm[0].wrapping_add(global_base.unwrap_or(0));
        Shortcut { in_lds: global_base.is_none(), survey: args.mask_dst, offset, deltas }
    }
}

impl Memory<'_> {
    /// Where each word of the lowest lane is, if the access is of the common kind.
    #[inline(always)]
    fn locate<const N: usize>(&mut self, survey: &Survey, access: &Shortcut<N>, write: bool) -> Option<[*mut u8; N]> {
        let start = survey.start.wrapping_add(access.offset);
        let len = survey.furthest + access.deltas.iter().fold(0, |max, &delta| u64::from(delta).max(max)) + 4;
        let base = if access.in_lds {
            (start.checked_add(len)? <= self.lds_bytes().into())
                .then(|| self.lds_base().wrapping_add(start as usize))?
        } else {
            self.view.recent(start, len, write).map(|_| host_pointer(start))?
        };
        Some(access.deltas.map(|delta| base.wrapping_add(delta.into())))
    }

    /// Returns `None`, having done nothing, unless the access is of the common kind.
    #[inline(always)]
    pub fn load_by_shortcut<const N: usize>(
        &mut self,
        host: Host,
        wave: &mut Wave,
        access: Shortcut<N>,
        rows: &[u16; 4],
    ) -> Option<()> {
        let (rows, is_whole) = (row_pointers::<N>(wave, rows), wave.exec() == u64::MAX);
        let survey = Some(&wave.surveys[usize::from(access.survey) % SURVEYS]).filter(|_| is_whole)?;
        macro_rules! each_group {
            (|$from:ident, $into:ident| $copy:expr) => {{
                let words = self.locate(survey, &access, false)?;
                if !access.in_lds {
                    (0..4).for_each(|line| host.prefetch(words[0].wrapping_add(LOOK_AHEAD + 64 * line)));
                }
                for group in 0..8 {
                    let leader = survey.leaders[group] as usize;
                    for word in 0..N {
                        let ($from, $into) = (words[word].wrapping_add(leader), rows[word].wrapping_add(group));
                        // SAFETY: `locate` checked every lane's words, and a row holds eight groups.
                        unsafe { $copy };
                    }
                }
            }};
        }
        match survey.pattern {
            Pattern::Uniform => each_group!(|from, into| into.write([load::<u32>(from); 8])),
            Pattern::Consecutive => each_group!(|from, into| u32::load_eight(from, into)),
            Pattern::Scattered => return None,
        }
        Some(())
    }

    #[inline(always)]
    pub fn store_by_shortcut<const N: usize>(
        &mut self,
        wave: &Wave,
        access: Shortcut<N>,
        rows: &[u16; 4],
    ) -> Option<()> {
        let survey = &wave.surveys[usize::from(access.survey) % SURVEYS];
        (survey.pattern == Pattern::Consecutive && wave.exec() == u64::MAX).then_some(())?;
        for (word, row) in self.locate(survey, &access, true)?.into_iter().zip(rows) {
            for (group, leader) in wave.row(*row).groups().iter().zip(survey.leaders) {
                // SAFETY: `locate` checked every lane's words for writing.
                unsafe { u32::store_eight(group, word.add(leader as usize)) };
            }
        }
        Some(())
    }
}
