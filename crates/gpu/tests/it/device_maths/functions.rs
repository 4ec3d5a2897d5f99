//! The functions, with their references and the bounds that ROCm's `device-libs/doc/OCML.md` gives them.
//!
//! In expressions `x`, `y`, `z` and `w` are the arguments, of type `T`, and `n` is an integer one. On the host `a` to
//! `d` are the same in extended precision. On the device `F(sin)` is `__ocml_sin_f32` or its like.

use super::arguments::Arguments::{self, *};

/// The greatest error in units of the last place, for f16, f32 and f64.
type Bounds = [f64; 3];
/// The reference is rounded to `T`, and the result must be the same.
const EXACT: Bounds = [0.0; 3];

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub arguments: Arguments,
    pub bounds: Bounds,
    pub device: String,
    pub reference: String,
    /// Where the bounds hold.
    pub domain: &'static str,
}

/// Those that are called with their arguments and nothing more.
const PLAIN: &[(&str, Arguments, Bounds, &str)] = &[
    ("acos", One, [2., 4., 4.], "acosl(a)"),
    ("acosh", One, [2., 4., 4.], "acoshl(a)"),
    ("acospi", One, [2., 5., 5.], "acosl(a) / PI"),
    ("asin", One, [2., 4., 4.], "asinl(a)"),
    ("asinh", One, [2., 4., 4.], "asinhl(a)"),
    ("asinpi", One, [2., 5., 5.], "asinl(a) / PI"),
    ("atan", One, [2., 5., 5.], "atanl(a)"),
    ("atan2", Two, [2., 6., 6.], "atan2l(a, b)"),
    ("atan2pi", Two, [2., 6., 6.], "atan2l(a, b) / PI"),
    ("atanh", One, [2., 5., 5.], "atanhl(a)"),
    ("atanpi", One, [2., 5., 5.], "atanl(a) / PI"),
    ("cbrt", One, [2., 2., 2.], "cbrtl(a)"),
    ("ceil", One, EXACT, "ceill(a)"),
    ("copysign", Two, EXACT, "copysignl(a, b)"),
    ("cos", One, [2., 4., 4.], "cosl(a)"),
    ("cosh", One, [2., 4., 4.], "coshl(a)"),
    ("cospi", One, [2., 4., 4.], "exact::cospi(a)"),
    ("erf", One, [4., 16., 16.], "erfl(a)"),
    ("erfc", One, [4., 16., 16.], "erfcl(a)"),
    ("erfcinv", One, [3., 7., 8.], "exact::erfcinv(a)"),
    ("erfcx", One, [2., 6., 6.], "exact::erfcx(a)"),
    ("erfinv", One, [2., 3., 8.], "exact::erfinv(a)"),
    ("exp", One, [2., 3., 3.], "expl(a)"),
    ("exp10", One, [2., 3., 3.], "exp10l(a)"),
    ("exp2", One, [2., 3., 3.], "exp2l(a)"),
    ("expm1", One, [2., 3., 3.], "expm1l(a)"),
    ("fabs", One, EXACT, "fabsl(a)"),
    ("fdim", Sum, EXACT, "x <= y ? T(0) : x - y"),
    ("floor", One, EXACT, "floorl(a)"),
    ("fma", Fused, EXACT, "exact::fused(x, y, z)"),
    ("fmod", Two, EXACT, "fmodl(a, b)"),
    ("hypot", Two, [2., 4., 4.], "hypotl(a, b)"),
    ("i0", One, [2., 6., 6.], "exact::bessel_i(0, a)"),
    ("i1", One, [2., 6., 6.], "exact::bessel_i(1, a)"),
    ("ilogb", One, EXACT, "isnan(a) ? 0x7fffffff : ilogbl(a)"),
    ("isfinite", One, EXACT, "isfinite(a)"),
    ("isinf", One, EXACT, "isinf(a)"),
    ("isnan", One, EXACT, "isnan(a)"),
    ("isnormal", One, EXACT, "isfinite(a) && logbl(a) > -bias"),
    ("ldexp", WithInteger, EXACT, "ldexpl(a, n)"),
    ("len3", Three, [2., 2., 2.], "exact::length(a, b, c, 0)"),
    ("len4", Four, [2., 2., 2.], "exact::length(a, b, c, d)"),
    ("log", One, [2., 3., 3.], "logl(a)"),
    ("log10", One, [2., 3., 3.], "log10l(a)"),
    ("log1p", One, [2., 2., 2.], "log1pl(a)"),
    ("log2", One, [2., 3., 3.], "log2l(a)"),
    ("logb", One, EXACT, "logbl(a)"),
    // It need not be fused, but on these targets it is.
    ("mad", Fused, EXACT, "exact::fused(x, y, z)"),
    ("ncdf", One, [4., 16., 16.], "erfcl(-a * M_SQRT1_2l) / 2"),
    ("ncdfinv", One, [4., 16., 16.], "-M_SQRT2l * exact::erfcinv(2 * a)"),
    ("nearbyint", One, EXACT, "nearbyintl(a)"),
    ("nextafter", Two, EXACT, "exact::next(x, b)"),
    ("pow", Two, [4., 16., 16.], "powl(a, b)"),
    ("pown", WithInteger, [4., 16., 16.], "powl(a, n)"),
    ("powr", Two, [4., 16., 16.], "exact::powr(a, b)"),
    ("pred", One, EXACT, "exact::next(x, -INFINITY)"),
    ("rcbrt", One, [2., 2., 2.], "1 / cbrtl(a)"),
    ("remainder", Two, EXACT, "remainderl(a, b)"),
    ("rhypot", Two, [2., 2., 2.], "1 / hypotl(a, b)"),
    ("rint", One, EXACT, "rintl(a)"),
    ("rlen3", Three, [2., 2., 2.], "1 / exact::length(a, b, c, 0)"),
    ("rlen4", Four, [2., 2., 2.], "1 / exact::length(a, b, c, d)"),
    ("rootn", WithInteger, [4., 16., 16.], "exact::rootn(a, n)"),
    ("round", One, EXACT, "roundl(a)"),
    ("rsqrt", One, [1., 2., 2.], "1 / sqrtl(a)"),
    ("scalbn", WithInteger, EXACT, "scalbnl(a, n)"),
    ("signbit", One, EXACT, "signbit(a)"),
    ("sin", One, [2., 4., 4.], "sinl(a)"),
    ("sinh", One, [2., 4., 4.], "sinhl(a)"),
    ("sinpi", One, [2., 4., 4.], "exact::sinpi(a)"),
    ("sqrt", Root, EXACT, "sqrt(double(x))"),
    ("succ", One, EXACT, "exact::next(x, INFINITY)"),
    ("tan", One, [2., 5., 5.], "tanl(a)"),
    ("tanh", One, [2., 5., 5.], "tanhl(a)"),
    ("tanpi", One, [2., 6., 6.], "exact::sinpi(a) / exact::cospi(a)"),
    ("tgamma", One, [4., 16., 16.], "tgammal(a)"),
    ("trunc", One, EXACT, "truncl(a)"),
];

/// Those whose bounds hold in a domain. Which of two zeros is the greater is left open.
const LIMITED: &[(&str, Arguments, Bounds, &str, &str)] = &[
    ("fmax", Two, EXACT, "fmaxl(a, b)", "a != 0 || b != 0"),
    ("fmin", Two, EXACT, "fminl(a, b)", "a != 0 || b != 0"),
    ("j0", One, [2., 6., 6.], "j0f128(a)", "fabsl(a) < 12"),
    ("j1", One, [2., 6., 6.], "j1f128(a)", "fabsl(a) < 12"),
    ("lgamma", One, [3., 6., 4.], "lgammal(a)", "!(a < 0)"),
    ("max", Two, EXACT, "fmaxl(a, b)", "islessgreater(a, b)"),
    ("maxmag", Two, EXACT, "fmaxmagl(a, b)", "a != 0 || b != 0"),
    ("min", Two, EXACT, "fminl(a, b)", "islessgreater(a, b)"),
    ("minmag", Two, EXACT, "fminmagl(a, b)", "a != 0 || b != 0"),
    ("y0", One, [6., 2., 6.], "y0f128(a)", "a < 12"),
    ("y1", One, [6., 2., 6.], "y1f128(a)", "a < 12"),
];

/// Those with a call of their own: a name, the arguments, the bounds, the call and the reference.
#[rustfmt::skip]
const SPELLED_OUT: &[(&str, Arguments, Bounds, &str, &str)] = &[
    ("divide", Quotient, EXACT, "x / y", "x / y"),
    ("reciprocal", One, EXACT, "1 / x", "T(1) / x"),
    ("fpclassify", One, EXACT, "F(fpclassify)(x)", "isnan(a) ? 0 : isinf(a) ? 1 : a == 0 ? 2 : logbl(a) > -bias ? 4 : 3"),
    ("fract", One, EXACT, "F(fract)(x, &part)", "isinf(a) ? copysignl(0, a) : a == 0 || isnan(a) ? a : fminl(T(x - T(floorl(a))), 1 - ldexpl(1, -precision))"),
    ("fract_whole", One, EXACT, "(F(fract)(x, &part), part)", "floorl(a)"),
    ("frexp", One, EXACT, "F(frexp)(x, &integer)", "frexpl(a, &integer)"),
    ("frexp_exponent", One, EXACT, "(F(frexp)(x, &integer), integer)", "(frexpl(a, &integer), integer)"),
    ("lgamma_r", One, [3., 6., 4.], "F(lgamma_r)(F(fabs)(x), &integer)", "lgammal(fabsl(a))"),
    ("modf", One, EXACT, "F(modf)(x, &part)", "modfl(a, &part)"),
    ("modf_whole", One, EXACT, "(F(modf)(x, &part), part)", "truncl(a)"),
    ("nan", WithInteger, EXACT, "F(nan)(n)", "NAN"),
    ("remquo", Two, EXACT, "F(remquo)(x, y, &integer)", "remainderl(a, b)"),
    ("remquo_quotient", Two, EXACT, "(F(remquo)(x, y, &integer), integer % 8)", "exact::quotient_bits(a, b)"),
    ("scalb", WithInteger, EXACT, "F(scalb)(x, n % 2048)", "ldexpl(a, n % 2048)"),
    ("sincos_sine", One, [2., 4., 4.], "F(sincos)(x, &part)", "sinl(a)"),
    ("sincos_cosine", One, [2., 4., 4.], "(F(sincos)(x, &part), part)", "cosl(a)"),
    ("sincospi_sine", One, [2., 4., 4.], "F(sincospi)(x, &part)", "exact::sinpi(a)"),
    ("sincospi_cosine", One, [2., 4., 4.], "(F(sincospi)(x, &part), part)", "exact::cospi(a)"),
];

/// The library has no division or square root with a rounding mode, though its guide lists them.
const DIRECTED: [(&str, Arguments, &str); 4] =
    [("add", Sum, "x + y"), ("sub", Sum, "x - y"), ("mul", Product, "x * y"), ("fma", Fused, "exact::fused(x, y, z)")];
const MODES: [(&str, &str); 4] =
    [("rte", "FE_TONEAREST"), ("rtp", "FE_UPWARD"), ("rtn", "FE_DOWNWARD"), ("rtz", "FE_TOWARDZERO")];

fn function(name: &str, arguments: Arguments, bounds: Bounds, reference: &str, domain: &'static str) -> Function {
    let reference = if bounds == EXACT { format!("T({reference})") } else { reference.to_owned() };
    let device = format!("F({name})({})", arguments.names().join(", "));
    Function { name: name.to_owned(), arguments, bounds, device, reference, domain }
}

pub fn all() -> Vec<Function> {
    let mut all = Vec::new();
    for &(name, arguments, bounds, reference) in PLAIN {
        all.push(function(name, arguments, bounds, reference, "true"));
    }
    for &(name, arguments, bounds, reference, domain) in LIMITED {
        all.push(function(name, arguments, bounds, reference, domain));
    }
    for &(name, arguments, bounds, call, reference) in SPELLED_OUT {
        all.push(Function { device: call.to_owned(), ..function(name, arguments, bounds, reference, "true") });
    }
    for (name, arguments, value) in DIRECTED {
        for (suffix, mode) in MODES {
            all.push(function(
                &format!("{name}_{suffix}"),
                arguments,
                EXACT,
                &format!("ROUNDED({mode}, {value})"),
                "true",
            ));
        }
    }
    all
}
