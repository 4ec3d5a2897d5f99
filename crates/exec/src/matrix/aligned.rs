//! CDNA3: a group of products is aligned to its largest exponent and summed in fixed point.

use super::tile::{Sums, Tile, product, update};
use super::workspace::{Panel, SPAN, Span, workspace_handler};
use crate::host::Handler;
use crate::number::Float;

/// What a product, a sum of them, and the aligned accumulator keep.
const FRACTION_BITS: i32 = 24;
/// What the sum keeps beyond those, when it is aligned to the accumulator.
const GUARD_BITS: i32 = 7;
const ZERO_EXPONENT: i32 = -126;
/// The group of the 8-bit formats, whose even and odd terms are summed apart.
const INTERLEAVED: usize = 16;

/// `significands * 2^(exponents - FRACTION_BITS)`.
struct Fixed {
    significands: Span<i32>,
    exponents: Span<i32>,
}

/// Rounds towards minus infinity.
#[inline(always)]
fn shift_down(value: i32, places: i32) -> i32 {
    value >> (places as u32).min(31)
}

/// The magnitude, with `FRACTION_BITS`, and the exponent.
#[inline(always)]
fn parts(value: f32) -> (i32, i32) {
    let (magnitude, field) = (value.abs().to_bits() as i32, value.exponent().max(1));
    ((magnitude - ((field - 1) << 23)) << 1, field - f32::BIAS)
}

#[inline(always)]
fn with_sign(magnitude: i32, of: f32) -> i32 {
    if of.is_negative() { -magnitude } else { magnitude }
}

/// Fills a panel's significands and exponents. `least` is the exponent of the format's denormals.
#[inline(always)]
fn split(panel: &mut Panel, spans: usize, least: i32) {
    let (significands, exponents) = (panel.significands.as_flattened_mut(), panel.exponents.as_flattened_mut());
    for (index, &value) in panel.values[..spans].as_flattened().iter().enumerate() {
        let (magnitude, exponent) = parts(value);
        let lift = (least - exponent).max(0);
        significands[index] = with_sign(shift_down(magnitude, FRACTION_BITS / 2 + lift), value);
        exponents[index] = if magnitude == 0 { ZERO_EXPONENT } else { exponent + lift };
    }
}

pub(crate) fn handler<const GROUP: usize, const SPARSE: bool>() -> Handler {
    workspace_handler!(|cx, workspace| {
        let least = [cx.args.imm[0] as i32, cx.args.imm[1] as i32];
        if let Some(product) = product::<SPARSE>(cx.wave, cx.args, workspace)
            && cx.host.add_aligned::<GROUP>(product, least)
        {
            return;
        }
        let [_, width, terms, _] = cx.args.src.map(usize::from);
        for (side, panel) in workspace.panels.iter_mut().enumerate() {
            let spans = (width * terms / SPAN) << (side * usize::from(SPARSE));
            panel.survey(spans);
            split(panel, spans, least[side]);
        }
        update(
            cx,
            workspace,
            #[inline(always)]
            |tile, sums| {
                add_groups::<GROUP, SPARSE>(tile, sums);
            },
        );
    })
}

#[inline(always)]
fn add_groups<const GROUP: usize, const SPARSE: bool>(tile: Tile<SPARSE>, sums: &mut Sums<f32>) {
    for group in 0..tile.terms / GROUP {
        for (row, sums) in sums.iter_mut().enumerate() {
            let first = group * GROUP;
            let products = if GROUP == INTERLEAVED {
                merge(
                    &add_products::<8, SPARSE>(tile, row, first, 2),
                    &add_products::<8, SPARSE>(tile, row, first + 1, 2),
                )
            } else {
                add_products::<GROUP, SPARSE>(tile, row, first, 1)
            };
            let rounded = accumulate(&products, sums, GROUP == INTERLEAVED);
            *sums = if tile.is_extreme() { mend_infinities(tile, row, first, GROUP, *sums, rounded) } else { rounded };
        }
    }
}

/// Each product is cut towards zero.
#[inline(always)]
fn add_products<const COUNT: usize, const SPARSE: bool>(
    tile: Tile<SPARSE>,
    row: usize,
    first: usize,
    step: usize,
) -> Fixed {
    let mut total = Fixed { significands: [0; SPAN], exponents: [i32::MIN; SPAN] };
    let mut exponents = [[0; SPAN]; COUNT];
    for (index, exponents) in exponents.iter_mut().enumerate() {
        let term = first + index * step;
        let (a, b) = (tile.left(&tile.a.exponents, row, term), tile.right(&tile.b.exponents, row, term));
        for lane in 0..SPAN {
            exponents[lane] = a + b[lane];
            total.exponents[lane] = total.exponents[lane].max(exponents[lane]);
        }
    }
    for (index, exponents) in exponents.iter().enumerate() {
        let term = first + index * step;
        let (a, b) = (tile.left(&tile.a.significands, row, term), tile.right(&tile.b.significands, row, term));
        for lane in 0..SPAN {
            let product = a * b[lane];
            let sign = product >> 31;
            total.significands[lane] += shift_down(product + sign, total.exponents[lane] - exponents[lane]) - sign;
        }
    }
    total
}

#[inline(always)]
fn merge(even: &Fixed, odd: &Fixed) -> Fixed {
    let mut total = Fixed { significands: [0; SPAN], exponents: [0; SPAN] };
    for lane in 0..SPAN {
        let exponent = even.exponents[lane].max(odd.exponents[lane]);
        total.exponents[lane] = exponent;
        total.significands[lane] = shift_down(even.significands[lane], exponent - even.exponents[lane])
            + shift_down(odd.significands[lane], exponent - odd.exponents[lane]);
    }
    total
}

#[inline(always)]
fn accumulate(products: &Fixed, sums: &Span<f32>, drops_small_sums: bool) -> Span<f32> {
    let mut rounded = [0.0; SPAN];
    for lane in 0..SPAN {
        let (sum, dot) = (sums[lane], products.significands[lane]);
        let (magnitude, sum_exponent) = parts(sum);
        let exponent = products.exponents[lane].max(sum_exponent);
        let (sum_gap, dot_gap) = (exponent - sum_exponent, exponent - products.exponents[lane]);
        let is_dropped = drops_small_sums & (sum_gap > FRACTION_BITS + 1);
        let aligned_sum = if is_dropped { 0 } else { shift_down(with_sign(magnitude, sum), sum_gap) };
        // Within the guard bits the dot product loses nothing, and stays where it is.
        let lift = (GUARD_BITS - dot_gap).max(0);
        let aligned_dot = f64::from(shift_down(dot, dot_gap + lift - GUARD_BITS));
        let total = f64::from(aligned_sum) + aligned_dot * f64::from(f32::two_to(lift - GUARD_BITS));
        let number = (total * f64::two_to(exponent - FRACTION_BITS)) as f32;
        rounded[lane] = if sum.is_finite() { number } else { sum };
    }
    rounded
}

/// Infinities and NaNs among the inputs decide a result. Failing those, so do products that overflow.
#[cold]
fn mend_infinities<const SPARSE: bool>(
    tile: Tile<SPARSE>,
    row: usize,
    first: usize,
    count: usize,
    mut given: Span<f32>,
    mut rounded: Span<f32>,
) -> Span<f32> {
    let mut overflowed = [0.0; SPAN];
    for term in first..first + count {
        let (a, b) = (tile.left(&tile.a.values, row, term), tile.right(&tile.b.values, row, term));
        for lane in 0..SPAN {
            let product = a * b[lane];
            given[lane] += if a.is_finite() & b[lane].is_finite() { 0.0 } else { product };
            overflowed[lane] += if product.is_finite() { 0.0 } else { product };
        }
    }
    for lane in 0..SPAN {
        let special = if given[lane].is_finite() { overflowed[lane] } else { given[lane] };
        rounded[lane] = if special.is_finite() { rounded[lane] } else { special };
    }
    rounded
}
