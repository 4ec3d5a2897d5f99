//! Walks over the result in tiles of 4 rows by 16 columns, which fit the host's registers.

use super::Shape;
use super::workspace::{Panel, SPAN, SPANS, Span, Workspace};
use crate::host::Product;
use crate::micro_op::{Args, Cx};
use crate::number::Float;
use crate::wave::Wave;

pub(super) const HEIGHT: usize = 4;

/// A quarter of the lanes of four registers.
pub(super) type Sums<T> = [Span<T>; HEIGHT];

/// The arguments of a handler that adds to the result.
pub(crate) fn args(shape: &Shape, dst: u16) -> Args {
    let imm = [shape.a.min_exponent() as u64, shape.b.min_exponent() as u64, 0];
    Args { dst, src: [shape.size, shape.width(), shape.terms(), shape.result_rows()], imm, ..Args::default() }
}

/// The whole of an instruction, if it is of the kind that a host may have its own way with.
#[inline(always)]
pub(super) fn product<'a, const SPARSE: bool>(
    wave: &'a mut Wave,
    args: &Args,
    workspace: &'a Workspace,
) -> Option<Product<'a>> {
    let [size, width, terms, result_rows] = args.src.map(usize::from);
    if SPARSE || size != width {
        return None;
    }
    let [a, b] = &workspace.panels;
    let (a, b) = (&a.values.as_flattened()[..size * terms], &b.values.as_flattened()[..size * terms]);
    Some(Product { a, b, result: &mut wave.rows[usize::from(args.dst)..][..result_rows] })
}

/// The rows of A and the columns of B that a tile needs.
#[derive(Clone, Copy)]
pub(super) struct Tile<'a, const SPARSE: bool> {
    pub a: &'a Panel,
    pub b: &'a Panel,
    positions: &'a [Span<u8>; SPANS],
    pub terms: usize,
    spans_per_k: usize,
    /// Which four rows, and which sixteen columns, of all blocks.
    rows: usize,
    columns: usize,
}

impl<const SPARSE: bool> Tile<'_, SPARSE> {
    /// From one of A's arrays, the element for a term of a row.
    #[inline(always)]
    pub fn left<T: Copy>(&self, array: &[Span<T>; SPANS], row: usize, term: usize) -> T {
        let fours = array.as_flattened().as_chunks::<HEIGHT>().0;
        fours[(term * self.spans_per_k * (SPAN / HEIGHT) + self.rows) % fours.len()][row]
    }

    /// From one of B's arrays, the elements that it multiplies.
    #[inline(always)]
    pub fn right<'b, T>(&self, array: &'b [Span<T>; SPANS], row: usize, term: usize) -> &'b Span<T> {
        let k = if SPARSE { self.left(self.positions, row, term).into() } else { term };
        &array[(k * self.spans_per_k + self.columns) % SPANS]
    }

    /// The scales of a row and of the columns, for the `block`th 32 terms.
    #[inline(always)]
    pub fn scales(&self, row: usize, block: usize) -> (f64, &Span<f64>) {
        let first = block * self.spans_per_k;
        (self.a.scales[first * SPAN + self.rows * HEIGHT + row], &self.b.scales.as_chunks().0[first + self.columns])
    }

    #[inline(always)]
    pub fn is_extreme(&self) -> bool {
        self.a.is_extreme | self.b.is_extreme
    }
}

/// Replaces each tile of the destination's bits.
#[inline(always)]
pub(super) fn update_bits<const SPARSE: bool>(
    cx: Cx,
    workspace: &Workspace,
    update: impl Fn(Tile<SPARSE>, Sums<u32>) -> Sums<u32>,
) {
    let [size, width, terms, result_rows] = cx.args.src;
    let (size, terms, spans_per_k) = (usize::from(size), usize::from(terms), usize::from(width) / SPAN);
    let ([a, b], positions) = (&workspace.panels, &workspace.positions);
    let result = &mut cx.wave.rows[usize::from(cx.args.dst)..][..result_rows.into()];
    for number in 0..if size == 4 { 16 } else { result.len() } {
        let (group, quarter, rows, columns) = match size {
            // Four blocks share a quarter. Each takes a whole tile, and keeps its own columns.
            4 => (0, number / 4, number, number / 4),
            16 => (number / 4, number % 4, number, number / 4),
            _ => (number / 4, number % 4, number / 2, number / 16 * 2 + number % 2),
        };
        let (registers, quarter) = (&mut result.as_chunks_mut::<HEIGHT>().0[group], quarter % 4);
        let span = |row: usize| registers[row].0.as_chunks().0[quarter];
        let tile = Tile { a, b, positions, terms, spans_per_k, rows, columns };
        let sums = update(tile, [span(0), span(1), span(2), span(3)]);
        let (first, count) = if size == 4 { (number as u32 % 4 * 4, 4) } else { (0, SPAN as u32) };
        for (register, sums) in registers.iter_mut().zip(&sums) {
            let span: &mut Span<u32> = &mut register.0.as_chunks_mut().0[quarter];
            for lane in 0..SPAN {
                let kept = u32::from((lane as u32).wrapping_sub(first) >= count).wrapping_neg();
                span[lane] = span[lane] & kept | sums[lane] & !kept;
            }
        }
    }
}

/// Replaces each tile of an f32 destination. Every NaN becomes the default one, as hosts differ in which they keep.
#[inline(always)]
pub(super) fn update<const SPARSE: bool>(cx: Cx, workspace: &Workspace, update: impl Fn(Tile<SPARSE>, &mut Sums<f32>)) {
    update_bits(
        cx,
        workspace,
        #[inline(always)]
        |tile, mut bits| {
            let mut sums = [[0.0; SPAN]; HEIGHT];
            for (sum, bits) in sums.as_flattened_mut().iter_mut().zip(bits.as_flattened()) {
                *sum = f32::from_bits(*bits);
            }
            update(tile, &mut sums);
            for (sum, bits) in sums.as_flattened().iter().zip(bits.as_flattened_mut()) {
                *bits = if sum.is_nan() { f32::DEFAULT_NAN } else { *sum }.to_bits();
            }
            bits
        },
    );
}

/// A handler that updates each tile of an f32 result, unless a method of the host does all the work.
macro_rules! tile_handler {
    ($sparse:expr, $(unless $method:path,)? |$tile:ident, $sums:ident, $host:pat_param| $body:expr) => {
        $crate::matrix::workspace::workspace_handler!(|cx, workspace| {
            $(if let Some(product) = $crate::matrix::tile::product::<{ $sparse }>(cx.wave, cx.args, workspace)
                && $method(cx.host, product)
            {
                return;
            })?
            let $host = cx.host;
            $crate::matrix::tile::update::<{ $sparse }>(
                cx,
                workspace,
                #[inline(always)]
                |$tile, $sums| $body,
            )
        })
    };
}
pub(super) use tile_handler;
