//! Turns a function of one lane into a handler for a whole wave.

use crate::host::{Handler, Host, WideHandler};
use crate::micro_op::{Args, Cx, Env, Flow, vector_handler};
use crate::number::Float;
use crate::value::{Function, Kind, Output, Value};
use crate::wave::{LANES, Row, TEMPORARY_ROWS, Wave};

/// Temporary rows that lowering never hands out: a result and its sources wait here while NaNs are repaired.
pub(crate) const PENDING_ROWS: u16 = TEMPORARY_ROWS - 8;

/// The meaning of a vector ALU instruction, with what lowering must know to surround it.
#[derive(Clone, Copy)]
pub(crate) struct Alu {
    pub handler: Handler,
    /// Quicker handlers that read some sources as scalars. Bit `i` of the index stands for source `i`.
    pub uniform_forms: [Option<WideHandler>; 8],
    pub sources: [Kind; 4],
    pub result: Kind,
    pub makes_mask: bool,
    /// Takes the handler's place under `clamp`.
    pub saturating: Option<Handler>,
    pub layout: Layout,
    pub denormals: Denormals,
    /// The result follows the rounding mode.
    pub rounds: bool,
    /// The first two sources change places.
    pub reversed: bool,
    /// The destination is also the last source.
    pub accumulates: bool,
    /// A 16-bit result leaves the other half of its register alone, where others clear it.
    pub keeps_other_half: bool,
    pub writes_exec: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    Plain,
    /// Done twice, on the low and on the high halves.
    Packed,
    /// `op_sel` picks a dword of each 64-bit source.
    PicksDwords,
    /// Done for each dword of the destination and of the third source, with its number as the parameter.
    EachDword,
    /// Each source is an f32 or either f16 of its register. The result is an f32, or an f16 in the given half.
    Mixed {
        half: Option<u32>,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Denormals {
    ByMode,
    Flushed,
    Kept,
}

impl Alu {
    fn new<S, F: Function<S>>(handler: Handler) -> Alu {
        Alu {
            handler,
            uniform_forms: [None; 8],
            sources: F::SOURCES,
            result: F::RESULT,
            makes_mask: F::Output::HAS_FLAG,
            saturating: None,
            layout: Layout::Plain,
            denormals: Denormals::ByMode,
            rounds: false,
            reversed: false,
            accumulates: false,
            keeps_other_half: false,
            writes_exec: false,
        }
    }

    pub fn or_saturating<S>(self, function: impl Function<S>) -> Alu {
        Alu { saturating: Some(lanes(function).handler), ..self }
    }

    /// The f16 form of an f32 instruction. An f32 has enough bits that rounding twice gives the right f16.
    pub fn on_halves(self) -> Alu {
        self.with_half_sources().with_half_result()
    }

    pub fn with_half_sources(self) -> Alu {
        Alu { sources: self.sources.map(halved), ..self }
    }

    pub fn with_half_result(self) -> Alu {
        Alu { result: halved(self.result), ..self }
    }

    /// Says what a result that was computed as bits holds.
    pub fn giving(self, result: Kind) -> Alu {
        Alu { result, ..self }
    }

    pub fn packed(self) -> Alu {
        Alu { layout: Layout::Packed, ..self }
    }

    pub fn picking_dwords(self) -> Alu {
        Alu { layout: Layout::PicksDwords, ..self }
    }

    pub fn for_each_dword(self) -> Alu {
        Alu { layout: Layout::EachDword, ..self }
    }

    pub fn mixed(self, half: Option<u32>) -> Alu {
        Alu { layout: Layout::Mixed { half }, ..self }
    }

    pub fn with_denormals(self, denormals: Denormals) -> Alu {
        Alu { denormals, ..self }
    }

    pub fn rounded(self) -> Alu {
        Alu { rounds: true, ..self }
    }

    pub fn reversed(self) -> Alu {
        Alu { reversed: !self.reversed, ..self }
    }

    pub fn accumulating(self) -> Alu {
        Alu { accumulates: true, ..self }
    }

    pub fn keeping_other_half(self) -> Alu {
        Alu { keeps_other_half: true, ..self }
    }
}

fn halved(kind: Kind) -> Kind {
    if kind == Kind::F32 { Kind::F16 } else { kind }
}

/// The `uniform_forms` of a function: any one scalar source, or two in the places where compilers put them.
macro_rules! uniform_forms {
    ($run:ident, $function:ident) => {
        uniform_forms!($run, $function: 0b001, 0b010, 0b100, 0b011, 0b110)
    };
    ($run:ident, $function:ident: $($mask:literal),*) => {{
        let mut forms = [None; 8];
        $(if const { has_form(F::SOURCES, $mask) } {
            forms[$mask] = Some(WideHandler::new(#[inline(always)] move |cx| $run::<$mask, _, _>(cx, $function)));
        })*
        forms
    }};
}

const fn has_form(sources: [Kind; 4], mask: usize) -> bool {
    let has_third = sources[2].dwords() > 0 && !matches!(sources[2], Kind::Flag);
    has_third || mask < 0b011
}

/// Applies a function to every lane, bit for bit.
pub(crate) fn lanes<S, F: Function<S>>(function: F) -> Alu {
    Alu::new::<S, F>(vector_handler!(|cx| run_lanes::<0, S, F>(cx, function)))
}

/// Like [`lanes`], for arithmetic. Which NaN the host gives depends on the order in which its compiler put the
/// operands, so a NaN result is replaced by the GPU's: the first NaN source made quiet, or else the default NaN.
pub(crate) fn float<S, F: Function<S, Output: Float>>(function: F) -> Alu {
    Alu::new::<S, F>(vector_handler!(|cx| run_float::<0, S, F>(cx, function)))
}

/// [`lanes`] for the instructions that programs run most, which repay the compile time of their uniform forms.
pub(crate) fn common<S, F: Function<S>>(function: F) -> Alu {
    Alu { uniform_forms: uniform_forms!(run_lanes, function), ..lanes(function) }
}

pub(crate) fn common_float<S, F: Function<S, Output: Float>>(function: F) -> Alu {
    Alu { uniform_forms: uniform_forms!(run_float, function), ..float(function) }
}

#[inline(always)]
fn run_lanes<const UNIFORM: u8, S, F: Function<S>>(cx: Cx, function: F) -> Flow {
    Results::compute::<UNIFORM, S, F>(&cx, function, |_| false).commit(cx, F::RESULT, F::Output::HAS_FLAG)
}

#[inline(always)]
fn run_float<const UNIFORM: u8, S, F: Function<S, Output: Float>>(cx: Cx, function: F) -> Flow {
    let results = Results::compute::<UNIFORM, S, F>(&cx, function, Float::is_nan);
    if !results.any_nan {
        return results.commit(cx, F::RESULT, false);
    }
    *cx.wave.row_mut(PENDING_ROWS) = results.low;
    if F::RESULT == Kind::F64 {
        *cx.wave.row_mut(PENDING_ROWS + 1) = results.high;
    }
    repair_nans::<F::Output>(cx.wave, cx.env, cx.args, cx.host, UNIFORM, F::SOURCES);
    Flow::Next
}

#[inline(never)]
fn repair_nans<T: Float>(wave: &mut Wave, env: &mut Env, args: &Args, host: Host, uniform: u8, kinds: [Kind; 4]) {
    let cx = Cx { wave, env, args, following: &[], host };
    let mut src = [PENDING_ROWS; 4];
    for index in 0..3 {
        src[index + 1] = match uniform >> index & 1 {
            // The first source is always a float of the result's type.
            _ if kinds[index] != T::KIND => src[1],
            0 => args.src[index],
            _ => {
                let (row, (low, high)) = (PENDING_ROWS + 2 + 2 * index as u16, cx.pair(index).to_words());
                (*cx.wave.row_mut(row), *cx.wave.row_mut(row + 1)) = (Row([low; LANES]), Row([high; LANES]));
                row
            }
        };
    }
    lanes(T::repair_nan).handler.entry(host).call(cx.wave, cx.env, &Args { src, ..*args }, [].iter());
}

struct Results {
    low: Row,
    high: Row,
    flags: Row,
    any_nan: bool,
}

impl Results {
    #[inline(always)]
    fn compute<const UNIFORM: u8, S, F: Function<S>>(
        cx: &Cx,
        function: F,
        is_nan: impl Fn(F::Output) -> bool,
    ) -> Results {
        // At most one source is a mask.
        let flags = match const { flag_source(F::SOURCES) } {
            Some(index) => cx.host.expand(cx.wave.pair(cx.args.src[index] as u8)),
            None => Row::ZERO,
        };
        let a = Source::new::<F::A>(cx, 0, UNIFORM & 1 != 0, &flags);
        let b = Source::new::<F::B>(cx, 1, UNIFORM & 2 != 0, &flags);
        let c = Source::new::<F::C>(cx, 2, UNIFORM & 4 != 0, &flags);
        let d = Source::new::<F::D>(cx, 3, false, &flags);
        let (mut low, mut high, mut flags, mut nans) = (Row::ZERO, Row::ZERO, Row::ZERO, 0);
        for lane in 0..LANES {
            let output = function.apply(a.at(lane), b.at(lane), c.at(lane), d.at(lane));
            let (value, flag) = output.split();
            (low[lane], high[lane]) = value.to_words();
            flags[lane] = flag.to_words().0;
            nans |= is_nan(output).to_words().0;
        }
        Results { low, high, flags, any_nan: nans != 0 }
    }

    #[inline(always)]
    fn commit(&self, mut cx: Cx, kind: Kind, has_flag: bool) -> Flow {
        let lanes = cx.lanes();
        if kind.dwords() > 0 {
            cx.write(cx.args.dst, &self.low, lanes);
        }
        if kind.dwords() > 1 {
            cx.write(cx.args.dst + 1, &self.high, lanes);
        }
        if has_flag {
            cx.wave.set_pair(cx.args.mask_dst, cx.host.collect(&self.flags) & lanes);
        }
        Flow::Next
    }
}

const fn flag_source(sources: [Kind; 4]) -> Option<usize> {
    match sources {
        [_, _, Kind::Flag, _] => Some(2),
        [_, _, _, Kind::Flag] => Some(3),
        _ => None,
    }
}

/// Which of these a source is, is known when its handler is compiled.
struct Source<'a> {
    low: &'a Row,
    high: &'a Row,
    uniform: Option<u64>,
}

impl<'a> Source<'a> {
    #[inline(always)]
    fn new<T: Value>(cx: &'a Cx, index: usize, is_uniform: bool, flags: &'a Row) -> Source<'a> {
        let rows = |low, high| Source { low, high, uniform: None };
        let uniform = |value| Source { low: &Row::ZERO, high: &Row::ZERO, uniform: Some(value) };
        if const { matches!(T::KIND, Kind::Flag) } {
            rows(flags, &Row::ZERO)
        } else if const { T::KIND.dwords() == 0 } {
            uniform(cx.args.imm[0])
        } else if const { T::KIND.dwords() == 1 } {
            if is_uniform { uniform(cx.scalar(index).into()) } else { rows(cx.source(index), &Row::ZERO) }
        } else if is_uniform {
            uniform(cx.pair(index))
        } else {
            rows(cx.source(index), cx.wave.row(cx.args.src[index] + 1))
        }
    }

    #[inline(always)]
    fn at<T: Value>(&self, lane: usize) -> T {
        match (T::KIND, self.uniform) {
            (Kind::LaneId, _) => T::from_words(lane as u32, 0),
            (_, Some(value)) => T::from_pair(value),
            (_, None) => T::from_words(self.low[lane], self.high[lane]),
        }
    }
}
