//! The formula language.

use wavetank_analysis::{Average, Blank, Cell, Normalisation};

use crate::rig::{MISSING, ask, assert_value, mi300};

fn evaluate(formula: &str) -> Cell {
    let counters: [(_, &[f64]); 5] = [
        ("A", &[1.0, 3.0]),
        ("B", &[2.0, 8.0]),
        ("GAP", &[MISSING, 4.0]),
        ("TCC_EA_RDREQ[0]", &[1.0, 1.0]),
        ("TCC_EA_RDREQ[1]", &[2.0, 4.0]),
    ];
    let recording = mi300(&[10.0, 30.0], &counters);
    ask(&recording, Normalisation::PerKernel, Average::RatioOfSums, |metrics| metrics.evaluate(formula))
}

#[test]
fn formulas_have_their_values() {
    for (formula, expected) in [
        ("2 + 3 * 4 - 6 / 2 / 3", 13.0),
        (" -(1 - 4) * -2e-1 ", -0.6),
        ("A / B", 0.4),
        ("1 - A / B", 0.6),
        ("A * B", 13.0),
        ("sum(B) + sum(1) + sum(GAP)", 16.0),
        ("max(A, 2) + min(GAP, 9)", 7.0),
        ("mod(7, 4) + floor(1.9) + round(2.5)", 6.0),
        ("B - avg(B)", 0.0),
        ("first(ABSENT, A) + first(B, A)", 7.0),
        ("$cu_per_gpu * duration + kernel.time", 220.0),
        ("TCC_EA_RDREQ[i] + TCC_EA0_RDREQ[1]", 7.0),
    ] {
        assert_value(evaluate(formula), expected);
    }
    assert_eq!(evaluate("1e308 * 10").value, Err(Blank::Overflow));
}

#[test]
fn a_bad_formula_says_what_is_wrong() {
    for (formula, cause) in [
        ("", "expected a name or a number at the end"),
        ("(A", "expected `)`"),
        ("A é", "expected an operator at `é`"),
        ("1.2.3", "`1.2.3` is not a number"),
        ("l2.hitrate", "the nearest is `l2.hit_rate`"),
        ("sqrt(A)", "`sqrt` is not a function"),
        ("max(A)", "`max` takes two arguments"),
        (&"(".repeat(100_000), "nested more than 32 deep"),
        (&"-".repeat(100_000), "more than 256 operands"),
        (&"A/".repeat(100_000), "more than 256 operands"),
    ] {
        let blank = evaluate(formula).value.unwrap_err();
        assert!(matches!(&blank, Blank::Invalid(text) if text.contains(cause)), "{formula:.20}: {blank}");
    }
}

#[test]
fn the_largest_formulas_allowed_are_evaluated() {
    assert_value(evaluate(&format!("A{}", " / 1".repeat(255))), 2.0);
    assert_value(evaluate(&format!("{}A{}", "avg(".repeat(31), " / 1)".repeat(31))), 2.0);
}

#[test]
fn any_string_of_tokens_gives_a_finite_value_or_a_reason() {
    let tokens =
        ["A", "GAP", "0", "1e308", "per", "duration", "+", "-", "*", "/", "(", ")", ",", "avg(", "mod(", "[i]", "$"];
    let mut random = fastrand::Rng::with_seed(1);
    let formulas = (0..3000).map(|_| (0..random.usize(1..6)).map(|_| tokens[random.usize(..tokens.len())]).collect());
    let values: Vec<f64> = formulas.filter_map(|formula: String| evaluate(&formula).number()).collect();
    assert!(values.len() > 100 && values.iter().all(|value| value.is_finite()));
}
