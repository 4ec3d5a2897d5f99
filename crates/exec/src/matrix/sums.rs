//! The ways of adding products that are made of the host's own floating-point operations.

use std::ops::Range;

use super::tile::{HEIGHT, Sums, Tile, product, tile_handler, update_bits};
use super::workspace::{SPAN, workspace_handler};
use crate::host::{Handler, Host};
use crate::number::Float;

/// The terms that share a scale.
const BLOCK: usize = 32;

#[inline(always)]
fn add_terms<T: Copy + From<f32>, const SPARSE: bool>(
    tile: Tile<SPARSE>,
    terms: Range<usize>,
    mut sums: Sums<T>,
    multiply_add: impl Fn(T, T, T) -> T,
) -> Sums<T> {
    for term in terms {
        for (row, sums) in sums.iter_mut().enumerate() {
            let (a, b) = (tile.left(&tile.a.values, row, term), tile.right(&tile.b.values, row, term));
            for lane in 0..SPAN {
                sums[lane] = multiply_add(a.into(), b[lane].into(), sums[lane]);
            }
        }
    }
    sums
}

/// Where the product is exact, fusing changes nothing, and a host with no such instruction need not emulate it.
#[inline(always)]
fn add_exact_product<T: Float>(host: Host) -> impl Fn(T, T, T) -> T {
    #[inline(always)]
    move |a, b, sum| if host == Host::PORTABLE { a * b + sum } else { a.fma(b, sum) }
}

/// One fused multiply-add for each term, in order.
pub(crate) fn fused<const SPARSE: bool>(exact_products: bool) -> Handler {
    if exact_products {
        tile_handler!(SPARSE, unless Host::add_fused::<false>, |tile, sums, host| {
            *sums = add_terms(tile, 0..tile.terms, *sums, add_exact_product(host));
        })
    } else {
        tile_handler!(SPARSE, unless Host::add_fused::<false>, |tile, sums, _| {
            *sums = add_terms(tile, 0..tile.terms, *sums, f32::fma);
        })
    }
}

/// The sum of 64 products of bytes is at most 2^20, so f32 holds it exactly.
pub(crate) fn integer<const SPARSE: bool>() -> Handler {
    /// Adding this leaves a small integer in the low bits, in two's complement.
    const BIAS: f32 = (3 << 22) as f32;
    workspace_handler!(|cx, workspace| {
        let host = cx.host;
        if let Some(product) = product::<SPARSE>(cx.wave, cx.args, workspace)
            && host.add_fused::<true>(product)
        {
            return;
        }
        update_bits::<SPARSE>(
            cx,
            workspace,
            #[inline(always)]
            |tile, mut totals| {
                let sums = add_terms(tile, 0..tile.terms, [[BIAS; SPAN]; HEIGHT], add_exact_product(host));
                for (total, sum) in totals.as_flattened_mut().iter_mut().zip(sums.as_flattened()) {
                    *total = total.wrapping_add(sum.to_bits().wrapping_sub(BIAS.to_bits()));
                }
                totals
            },
        )
    })
}

/// CDNA2: a balanced tree over each group of 2 or 4 products, with every denormal flushed.
pub(crate) fn pairwise<const GROUP: usize>() -> Handler {
    tile_handler!(false, unless Host::add_pairwise::<GROUP>, |tile, sums, _| {
        for sum in sums.as_flattened_mut() {
            *sum = sum.flush() + 0.0;
        }
        for group in 0..tile.terms / GROUP {
            for (row, sums) in sums.iter_mut().enumerate() {
                let first = add_pair(tile, row, group * GROUP);
                let second = if GROUP == 4 { add_pair(tile, row, group * GROUP + 2) } else { first };
                for lane in 0..SPAN {
                    let total = if GROUP == 4 { (first[lane] + second[lane]).flush() } else { first[lane] };
                    sums[lane] = (sums[lane] + total).flush();
                }
            }
        }
    })
}

#[inline(always)]
fn add_pair(tile: Tile<false>, row: usize, term: usize) -> [f32; SPAN] {
    let (a0, b0) = (tile.left(&tile.a.values, row, term), tile.right(&tile.b.values, row, term));
    let (a1, b1) = (tile.left(&tile.a.values, row, term + 1), tile.right(&tile.b.values, row, term + 1));
    let mut sums = [0.0; SPAN];
    for lane in 0..SPAN {
        sums[lane] = ((a0 * b0[lane]).flush() + (a1 * b1[lane]).flush()).flush();
    }
    sums
}

/// Sums each block of 32 products in `T`, and adds that, scaled, to the result.
pub(crate) fn scaled<T: Float + From<f32> + Into<f64>>() -> Handler {
    tile_handler!(false, |tile, sums, host| {
        for block in 0..tile.terms / BLOCK {
            let terms = block * BLOCK..(block + 1) * BLOCK;
            let dots = add_terms(tile, terms, [[T::ZERO; SPAN]; HEIGHT], add_exact_product(host));
            for (row, sums) in sums.iter_mut().enumerate() {
                let (a, b) = tile.scales(row, block);
                for lane in 0..SPAN {
                    sums[lane] = (f64::from(sums[lane]) + dots[row][lane].into() * (a * b[lane])) as f32;
                }
            }
        }
    })
}
