//! From registers to the workspace.

use super::workspace::{Panel, SPAN, SPANS, Side, Span, workspace_handler};
use super::{Element, Shape};
use crate::host::Handler;
use crate::micro_op::{Args, Cx, Flow, vector_handler};
use crate::number::minifloat::Format;
use crate::number::{Float, half};
use crate::wave::{LANES, Row};

const QUARTERS: usize = LANES / SPAN;

/// How A or B lies in its registers.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub side: Side,
    pub element: Element,
    /// The elements in each lane.
    pub items: u16,
    /// How many of them have consecutive k. The next are in the next group of lanes.
    run: u16,
    /// The lanes in a group.
    width: u16,
}

impl Layout {
    pub fn of(shape: &Shape, side: Side) -> Layout {
        let (element, depth) = if side == Side::A { (shape.a, shape.terms()) } else { (shape.b, shape.depth) };
        let items = depth * shape.width() / LANES as u16;
        // Eight registers are laid out as two operands of four.
        let run = if items * element.bits() == 8 * 32 { items / 2 } else { items };
        Layout { side, element, items, run, width: shape.width() }
    }

    pub fn rows(&self) -> u16 {
        self.items * self.element.bits() / 32
    }

    /// For this module's handlers, and others that work on a whole panel.
    pub fn args(&self, row: u16, immediate: u64) -> Args {
        let src = [row, self.items, self.run, self.width];
        Args { dst: self.side as u16, src, imm: [immediate, 0, 0], ..Args::default() }
    }
}

/// How many spans of a panel an operand fills.
#[inline(always)]
fn spans(args: &Args) -> usize {
    (usize::from(args.src[1]) * QUARTERS).min(SPANS)
}

/// The span for each quarter of the lanes of an item.
#[inline(always)]
fn places(args: &Args, item: usize) -> [usize; QUARTERS] {
    let (run, per_k) = (usize::from(args.src[2]), usize::from(args.src[3]) / SPAN);
    let in_run = item & (run - 1);
    let first = (item - in_run) * QUARTERS + in_run * per_k;
    let place = |quarter: usize| (first + (quarter & !(per_k - 1)) * run + (quarter & (per_k - 1))) % SPANS;
    [place(0), place(1), place(2), place(3)]
}

/// `widen` gives the `ITEMS` elements in each of eight words.
#[inline(always)]
fn widen_words<const ITEMS: usize>(cx: &Cx, panel: &mut Panel, widen: impl Fn(&[u32; 8]) -> [[f32; 8]; ITEMS]) {
    let per_k = usize::from(cx.args.src[3]) / SPAN;
    for register in 0..usize::from(cx.args.src[1]) / ITEMS {
        let quarters = cx.wave.row(cx.args.src[0] + register as u16).groups().as_chunks::<2>().0;
        for (place, [low, high]) in places(cx.args, register * ITEMS).into_iter().zip(quarters) {
            let (low, high) = (widen(low), widen(high));
            for item in 0..ITEMS {
                let halves = panel.values[(place + item * per_k) % SPANS].as_chunks_mut().0;
                (halves[0], halves[1]) = (low[item], high[item]);
            }
        }
    }
}

/// For any format, whether or not its elements straddle registers.
#[inline(always)]
fn widen_items<const BITS: usize>(cx: &Cx, panel: &mut Panel, widen: impl Fn(u32) -> f32) {
    for item in 0..usize::from(cx.args.src[1]) {
        let row = |bit: usize| cx.wave.row(cx.args.src[0] + (bit / 32) as u16);
        let (low, high, shift) = (row(item * BITS), row(item * BITS + BITS - 1), item * BITS % 32);
        let mut values = [0.0; LANES];
        for lane in 0..LANES {
            let spilled = if 32 % BITS == 0 { 0 } else { high[lane] << 1 << (31 - shift) };
            values[lane] = widen((low[lane] >> shift | spilled) & u32::MAX >> (32 - BITS));
        }
        for (place, span) in places(cx.args, item).into_iter().zip(values.as_chunks().0) {
            panel.values[place] = *span;
        }
    }
}

/// Fills a panel's values. f64 has its own way, in `double`.
pub(crate) fn values(element: Element) -> Option<Handler> {
    macro_rules! handlers {
        (
            words { $($packed:ident => |$host:ident, $words:ident| $values:expr,)* }
            items { $($name:ident => |$bits:ident| $value:expr,)* }
        ) => {
            match element {
                Element::F64 => None,
                $(Element::$packed => Some(workspace_handler!(|cx, workspace| {
                    let $host = cx.host;
                    widen_words(&cx, workspace.panel(cx.args.dst), #[inline(always)] |$words| $values)
                })),)*
                $(Element::$name => Some(workspace_handler!(|cx, workspace| {
                    const BITS: usize = Element::$name.bits() as usize;
                    widen_items::<BITS>(&cx, workspace.panel(cx.args.dst), #[inline(always)] |$bits| $value)
                })),)*
            }
        };
    }
    handlers! {
        words {
            F16 => |host, words| host.widen_halves(words),
            Bf8 => |host, words| host.widen_bytes(words, Format::BF8),
            Fp8 => |host, words| host.widen_bytes(words, Format::FP8),
            Fp8Fnuz => |host, words| host.widen_bytes(words, Format::FP8_FNUZ),
        }
        items {
            F32 => |bits| f32::from_bits(bits),
            Xf32 => |bits| f32::from_bits(bits & !0x1fff),
            Bf16 => |bits| half::widen_bf16(bits),
            I8 => |bits| f32::from(bits as i8),
            Bf8Fnuz => |bits| Format::BF8_FNUZ.decode(bits),
            Fp6 => |bits| Format::FP6.decode(bits),
            Bf6 => |bits| Format::BF6.decode(bits),
            Fp4 => |bits| Format::FP4.decode(bits),
        }
    }
}

/// Zeroes a panel's values whose exponent is below the immediate.
pub(crate) fn flush() -> Handler {
    workspace_handler!(|cx, workspace| {
        let least = f32::two_to(cx.args.imm[0] as i32);
        for value in workspace.panel(cx.args.dst).values[..spans(cx.args)].as_flattened_mut() {
            *value = if value.abs() < least { 0f32.copysign(*value) } else { *value };
        }
    })
}

/// Sets a panel's `is_extreme`.
pub(crate) fn survey() -> Handler {
    workspace_handler!(|cx, workspace| workspace.panel(cx.args.dst).survey(spans(cx.args)))
}

/// Fills the positions of a sparse A from its indices, which start at the bit that the immediate gives.
pub(crate) fn positions() -> Handler {
    workspace_handler!(|cx, workspace| {
        let (indices, items, width) = (cx.source(0), usize::from(cx.args.src[1]), usize::from(cx.args.src[3]));
        for item in 0..items {
            let shift = cx.args.imm[0] as usize + 2 * item;
            for (quarter, place) in places(cx.args, item).into_iter().enumerate() {
                let first_of_four = (((quarter * SPAN) >> width.trailing_zeros()) * items + item) / 2 * 4;
                let span: &mut Span<u8> = &mut workspace.positions[place];
                for lane in 0..SPAN {
                    span[lane] = first_of_four as u8 + (indices[quarter * SPAN + lane] >> shift & 3) as u8;
                }
            }
        }
    })
}

/// Fills a panel's scales from the byte that starts at the bit that the immediate gives.
pub(crate) fn scales() -> Handler {
    workspace_handler!(|cx, workspace| {
        let (row, panel) = (cx.source(0), workspace.panel(cx.args.dst));
        for lane in 0..LANES {
            let biased = (row[lane] >> cx.args.imm[0] & 0xff) as i32;
            panel.scales[lane] = if biased == 0xff { f64::NAN } else { f64::two_to(biased - 127) };
        }
    })
}

/// Copies `src[1]` rows. Each lane reads lane `(lane & src[2]) + src[3]`, modulo 64.
pub(crate) fn permute() -> Handler {
    vector_handler!(|cx| {
        let [first, count, kept, offset] = cx.args.src;
        for row in 0..count {
            let from = cx.wave.row(first + row);
            let permuted = Row::from_fn(|lane| from[((lane & usize::from(kept)) + usize::from(offset)) % LANES]);
            *cx.wave.row_mut(cx.args.dst + row) = permuted;
        }
        Flow::Next
    })
}
