//! Where the library's own algorithm, or the compiler's, misses a documented result.
//!
//! Each has a condition on the judge's variables that excuses those cases and no others.

const SHORTFALLS: &[(&[&str], &str)] = &[
    // A zero result has the wrong sign.
    (&["cospi", "sinpi", "sincospi_sine", "sincospi_cosine", "expm1", "fract", "j1"], "found == 0 && expected == 0"),
    (&["sinh", "tanh"], "precision == 11 && a == 0 && found == 0"),
    (&["log1p"], "precision == 53 && a == 0 && found == 0"),
    // The reflection formula rounds `3 - a`, and overflows early.
    (&["tgamma"], "precision == 24 && ((a < -31 && found == 0) || (a < 0 && ulps > 16 && ulps < 128))"),
    // The asymptotic form takes the root of the argument, not of its magnitude.
    (&["i1"], "precision == 53 && a <= -8 && isnan(found)"),
    // The squares are summed in f16.
    (&["len3", "len4"], "precision == 11 && ((expected > 255.5 && isinf(found)) || (expected < 0x1p-7 && ulps > 2))"),
    // Rounding errors add up to a little more than the bound.
    (&["atan2", "tan"], "precision == 11 && ulps > 2 && ulps < 2.5"),
    (&["erfinv"], "precision == 24 && ulps > 3 && ulps < 3.5"),
    // The bound is 2, where f16 has 6: the guide's columns seem to be the wrong way round.
    (&["y0", "y1"], "precision == 24 && ulps > 2 && ulps < 3.5"),
    // With a denormal quotient exactly halfway between two numbers, LLVM's sequence hands `v_div_fmas_f64` a sum that
    // is just off the tie.
    (&["divide"], "precision == 53 && ulps == 1 && fabsl(a / b) < 0x1p-1022L && Quad((found + expected) / 2) * b == a"),
];

/// The condition for one function.
pub fn excuse(name: &str) -> &'static str {
    SHORTFALLS.iter().find(|(names, _)| names.contains(&name)).map_or("false", |(_, condition)| condition)
}
