//! The f64 instructions: one fused multiply-add for each k. They are small enough to need no workspace.

use crate::host::{Handler, Host};
use crate::micro_op::{Args, Cx, Flow, vector_handler};
use crate::number::Float;
use crate::wave::{LANES, Row};

/// Each quarter of the lanes holds one k of A and of B.
const DEPTH: usize = 4;
const WIDTH: usize = LANES / DEPTH;

#[inline(always)]
fn read(cx: &Cx, row: u16, negated: u64) -> [f64; LANES] {
    let (low, high, mut values) = (cx.wave.row(row), cx.wave.row(row + 1), [0.0; LANES]);
    for lane in 0..LANES {
        values[lane] = f64::from_bits((u64::from(high[lane]) << 32 | u64::from(low[lane])) ^ negated << 63);
    }
    values
}

/// `None` if a factor overlaps the result or the other.
#[inline(always)]
fn add_on_host(host: Host, rows: &mut [Row], args: &Args) -> Option<bool> {
    let range = |first: u16, count: usize| usize::from(first)..usize::from(first) + count;
    let [a, b, result] =
        rows.get_disjoint_mut([range(args.src[0], 2), range(args.src[1], 2), range(args.dst, 8)]).ok()?;
    Some(host.add_double(a.as_array()?, b.as_array()?, result.as_mut_array()?))
}

/// Adds the product of `src[0]` and `src[1]` to the destination. The immediate's bits negate A, B and C.
pub(crate) fn handler<const SIZE: usize>() -> Handler {
    vector_handler!(|cx| {
        let negated = cx.args.imm[0];
        if SIZE == 16 && negated == 0 && add_on_host(cx.host, &mut cx.wave.rows, cx.args) == Some(true) {
            return Flow::Next;
        }
        let (a, b) = (read(&cx, cx.args.src[0], negated), read(&cx, cx.args.src[1], negated >> 1));
        for item in 0..SIZE / 4 {
            let dst = cx.args.dst + 2 * item as u16;
            let mut sums = read(&cx, dst, negated >> 2);
            for (quarter, sums) in sums.as_chunks_mut::<WIDTH>().0.iter_mut().enumerate() {
                for (a, b) in a.as_chunks::<WIDTH>().0.iter().zip(b.as_chunks::<WIDTH>().0) {
                    for lane in 0..WIDTH {
                        sums[lane] = a[lane / SIZE * SIZE + 4 * item + quarter].fma(b[lane], sums[lane]);
                    }
                }
            }
            for half in 0..2 {
                for (word, &sum) in cx.wave.row_mut(dst + half).0.iter_mut().zip(&sums) {
                    *word = (if sum.is_nan() { f64::DEFAULT_NAN } else { sum }.to_bits() >> (32 * half)) as u32;
                }
            }
        }
        Flow::Next
    })
}
