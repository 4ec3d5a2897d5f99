//! The usual matrix products, written for the host's registers. `matrix` defines their results, and does the rest.
#![cfg_attr(not(target_arch = "x86_64"), allow(dead_code, unused_variables))]

#[cfg(target_arch = "x86_64")]
mod aligned;
#[cfg(target_arch = "x86_64")]
mod double;
#[cfg(target_arch = "x86_64")]
mod sums;

use super::Host;
use crate::wave::Row;

/// One block of a dense instruction, 16 or 32 square.
pub(crate) struct Product<'a> {
    /// For each k in turn, a column of A and a row of B.
    pub a: &'a [f32],
    pub b: &'a [f32],
    /// The accumulator, and then the result.
    pub result: &'a mut [Row],
}

/// Calls the version of a function for a product's size.
#[cfg(target_arch = "x86_64")]
macro_rules! sized {
    ($module:ident::$function:ident::<$constant:ident>($product:ident $(, $argument:expr)*)) => {
        match $product.result.len() {
            4 => $module::$function::<16, $constant>($product $(, $argument)*),
            _ => $module::$function::<32, $constant>($product $(, $argument)*),
        }
    };
}

/// Each of these says whether it has done the work. If not, it has written nothing.
impl Host {
    #[inline(always)]
    pub(crate) fn add_fused<const INTEGER: bool>(self, product: Product) -> bool {
        prefer_avx2!(self, sized!(sums::fused::<INTEGER>(product)));
        false
    }

    #[inline(always)]
    pub(crate) fn add_pairwise<const GROUP: usize>(self, product: Product) -> bool {
        prefer_avx2!(self, sized!(sums::pairwise::<GROUP>(product)));
        false
    }

    /// The f64 product that is 16 square.
    #[inline(always)]
    pub(crate) fn add_double(self, a: &[Row; 2], b: &[Row; 2], result: &mut [Row; 8]) -> bool {
        prefer_avx2!(self, double::add(a, b, result));
        false
    }

    /// `least` has the exponents of A's and B's denormals.
    #[inline(always)]
    pub(crate) fn add_aligned<const GROUP: usize>(self, product: Product, least: [i32; 2]) -> bool {
        prefer_avx2!(self, sized!(aligned::add::<GROUP>(product, least)));
        false
    }
}

impl Product<'_> {
    /// The least exponent of a moderate factor, and the least that is too large.
    const LEAST: i32 = -50;
    const LIMIT: i32 = 25;

    /// Whether all is finite, and so far from the ends of f32's range that products of 11 bits by 11 are exact, and
    /// that no sum of them and the accumulator is a denormal.
    #[inline(always)]
    fn is_moderate(&self) -> bool {
        lie_within(self.a.iter().map(|value| value.to_bits()), Self::LEAST, Self::LIMIT)
            & lie_within(self.b.iter().map(|value| value.to_bits()), Self::LEAST, Self::LIMIT)
            & lie_within(Row::flatten(self.result).iter().copied(), 2 * Self::LEAST, 128)
    }
}

/// Whether each f32 is zero, or has an exponent from `least` and below `limit`.
#[inline(always)]
fn lie_within(values: impl Iterator<Item = u32>, least: i32, limit: i32) -> bool {
    let (mut lowest, mut highest) = (u32::MAX, 0);
    for bits in values {
        (lowest, highest) = (lowest.min((bits << 1).wrapping_sub(1)), highest.max(bits << 1));
    }
    lowest >= (((least + 127) as u32) << 24) - 1 && highest < ((limit + 127) as u32) << 24
}

impl Row {
    #[inline(always)]
    fn flatten(rows: &[Row]) -> &[u32] {
        // SAFETY: a row is an array of that many words, with no padding.
        unsafe { std::slice::from_raw_parts(rows.as_ptr().cast(), size_of_val(rows) / 4) }
    }
}
