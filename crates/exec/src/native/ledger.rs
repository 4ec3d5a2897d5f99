//! One worker's account of whether compiling pays. It bounds what the compiler can lose on code that does not suit it.

use super::Outcome;
use super::discover::MAX_INSTRUCTIONS;

/// Compiling an instruction takes about as long as interpreting so many.
const PRICE: u64 = 256;
const HIGHEST_PRICE: u64 = PRICE * MAX_INSTRUCTIONS as u64;
/// What it costs, in the same unit, to enter generated code, and for a segment to call back.
const ENTRY: u64 = 6;
const FALLBACK: u64 = 12;
/// When generated code has lost this many instructions to the interpreter, the interpreter gets a long turn.
const MAX_DEBT: u64 = 1 << 17;
const REST: u64 = 1 << 22;

#[derive(Default)]
pub(crate) struct Ledger {
    /// Instructions interpreted, less the price of what has been compiled.
    savings: u64,
    /// The savings at which it is worth looking again at code that was too large.
    target: u64,
    debt: u64,
    rest: u64,
}

impl Ledger {
    #[inline(always)]
    pub fn note_interpreted(&mut self, instructions: u64) {
        self.savings = HIGHEST_PRICE.min(self.savings + instructions);
        self.rest = self.rest.saturating_sub(instructions);
    }

    /// A miss costs about three interpreted instructions, and a call one and a half.
    #[inline(always)]
    pub fn note_compiled(&mut self, outcome: &Outcome) {
        let cost = ENTRY + FALLBACK * outcome.fallbacks + 3 * outcome.misses + 3 * outcome.calls / 2;
        self.debt = (self.debt + cost).saturating_sub(outcome.instructions + outcome.surcharge);
        if self.debt > MAX_DEBT {
            (self.debt, self.rest) = (0, REST);
        }
    }

    /// The code has changed, and may do better.
    pub fn forgive(&mut self) {
        (self.debt, self.rest) = (0, 0);
    }

    #[inline(always)]
    pub fn is_resting(&self) -> bool {
        self.rest > 0
    }

    /// How many instructions may be compiled now.
    pub fn allowance(&self) -> usize {
        if self.savings < self.target { 0 } else { (self.savings / PRICE) as usize }
    }

    pub fn pay(&mut self, instructions: usize) {
        (self.savings, self.target) = (self.savings.saturating_sub(PRICE * instructions as u64), 0);
    }

    pub fn save_up(&mut self) {
        if self.savings >= self.target {
            self.target = HIGHEST_PRICE.min(2 * self.savings);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outcome(instructions: u64, misses: u64) -> Outcome {
        Outcome { wave: 0, stop: None, instructions, surcharge: 0, misses, fallbacks: 0, calls: 0 }
    }

    #[test]
    fn code_of_any_size_is_afforded_after_a_few_looks() {
        let (mut ledger, mut looks) = (Ledger::default(), 0);
        while ledger.allowance() < MAX_INSTRUCTIONS {
            looks += u32::from(ledger.allowance() > 0);
            ledger.save_up();
            ledger.note_interpreted(1 << 15);
        }
        assert!((1..8).contains(&looks), "{looks}");
        ledger.pay(MAX_INSTRUCTIONS);
        assert_eq!(ledger.allowance(), 0);
    }

    #[test]
    fn only_code_that_keeps_missing_gives_way_and_only_for_a_time() {
        let mut ledger = Ledger::default();
        (0..10_000).for_each(|_| ledger.note_compiled(&outcome(1000, 300)));
        assert!(!ledger.is_resting());
        (0..100).for_each(|_| ledger.note_compiled(&outcome(1000, 900)));
        assert!(ledger.is_resting());
        ledger.note_interpreted(REST);
        assert!(!ledger.is_resting());
    }

    #[test]
    fn short_runs_and_short_misses_are_charged_for_their_overhead() {
        for outcome in [outcome(3, 0), Outcome { fallbacks: 100, ..outcome(1100, 400) }] {
            let mut ledger = Ledger::default();
            (0..100_000).for_each(|_| ledger.note_compiled(&outcome));
            assert!(ledger.is_resting());
        }
    }
}
