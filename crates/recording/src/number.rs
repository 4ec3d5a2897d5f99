//! Numbers as the profiler writes them, and as spreadsheets write them again.

/// [`plain`] for a cell that is the first `length` bytes of `word`, with no branch on that length.
#[inline]
pub fn short(word: u64, length: u32) -> Option<f64> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    const POINT_ZERO: u64 = (b'.' ^ b'0') as u64;
    // The shifts drop what follows the digits, and put zeros before them.
    let mut digits = (word ^ (ONES * u64::from(b'0'))).checked_shl(64 - 8 * length)?;
    if digits >> 48 == POINT_ZERO && length > 2 {
        digits <<= 16;
    }
    if (digits | digits.wrapping_add(ONES * 6)) & (ONES * 0xf0) != 0 {
        return None;
    }
    let pairs = (digits * 10 + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let fours = (pairs * 100 + (pairs >> 16)) & 0x0000_ffff_0000_ffff;
    Some(f64::from(fours as u32 * 10_000 + (fours >> 32) as u32))
}

/// What the profiler writes nearly always, `16384` or `16384.0`, if an `f64` holds it exactly.
pub fn plain(cell: &[u8]) -> Option<f64> {
    let digits = cell.strip_suffix(b".0").unwrap_or(cell);
    if digits.is_empty() || digits.len() > 15 {
        return None;
    }
    let mut value = 0i64;
    for byte in digits {
        let digit = byte.wrapping_sub(b'0');
        if digit > 9 {
            return None;
        }
        value = value * 10 + i64::from(digit);
    }
    Some(value as f64)
}

/// Whether a cell says that there is no value.
pub fn is_missing(text: &str) -> bool {
    ["", "nan", "na", "n/a", "#n/a", "none", "null"].iter().any(|word| word.eq_ignore_ascii_case(text.trim()))
}

/// A number in Rust's own spelling: no grouping, and a point as its decimal mark.
#[derive(Debug, PartialEq)]
pub struct Number {
    pub text: String,
    /// The decimal mark that this spelling proves its file to have.
    pub proves: Option<char>,
}

impl Number {
    /// `is_decimal_mark` is asked only about spellings such as `16,384` and `16.384`.
    pub fn parse(cell: &str, is_decimal_mark: impl FnOnce(char) -> bool) -> Option<Self> {
        let cell = cell.trim();
        // The two ways to make a spreadsheet keep every digit.
        let cell = cell.strip_prefix("=\"").and_then(|rest| rest.strip_suffix('"')).unwrap_or(cell);
        let cell = cell.strip_prefix('\'').unwrap_or(cell);
        let (sign, cell) = match cell.strip_prefix(['-', '\u{2212}']) {
            Some(rest) => ("-", rest),
            None => ("", cell.strip_prefix('+').unwrap_or(cell)),
        };
        let (mantissa, exponent) = cell.split_at(cell.find(['e', 'E']).unwrap_or(cell.len()));

        let other = |mark| if mark == '.' { ',' } else { '.' };
        let (mut whole, mut fraction, mut proves) = (mantissa, "", None);
        if let Some(at) = mantissa.rfind(['.', ',']) {
            let (before, mark, after) = (&mantissa[..at], char::from(mantissa.as_bytes()[at]), &mantissa[at + 1..]);
            let is_decimal = if before.contains(mark) {
                proves = Some(other(mark));
                false
            } else if exponent.is_empty() && ungroup(mantissa).is_some() {
                is_decimal_mark(mark)
            } else {
                proves = Some(mark);
                true
            };
            if is_decimal {
                (whole, fraction) = (before, after);
            }
        }
        let whole = if all_digits(whole) { whole.to_owned() } else { ungroup(whole)? };
        let point = if fraction.is_empty() { "" } else { "." };
        let text = format!("{sign}{whole}{point}{fraction}{}", exponent.to_ascii_lowercase());
        (all_digits(fraction) && text.parse().is_ok_and(f64::is_finite)).then_some(Self { text, proves })
    }

    pub fn value(&self) -> f64 {
        self.text.parse().unwrap_or(f64::NAN)
    }
}

fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The digits of `1,234,567`, with any one separator. India's groups of two count too.
fn ungroup(text: &str) -> Option<String> {
    let separator = text.chars().find(|c| ",. '\u{2019}\u{a0}\u{202f}\u{2009}".contains(*c))?;
    let groups: Vec<&str> = text.split(separator).collect();
    let [first, middle @ .., last] = groups.as_slice() else { return None };
    let is_grouped = (1..=3).contains(&first.len())
        && !first.starts_with('0')
        && middle.iter().all(|group| (2..=3).contains(&group.len()))
        && last.len() == 3;
    Some(groups.concat()).filter(|digits| is_grouped && all_digits(digits))
}

/// A time in nanoseconds. These pass 2^53, so an `f64` would round them.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Timestamp {
    whole: i128,
    fraction: f64,
    /// The step to which a spreadsheet may have rounded it; 0 if it cannot have been.
    pub rounding: f64,
}

impl Timestamp {
    /// Spreadsheets keep this many digits of a number.
    const KEPT_DIGITS: u32 = 15;
    /// And from this size on, they may write as few as six, with an exponent.
    const ABBREVIATED_FROM: f64 = 1e11;

    pub fn exact(nanoseconds: i128) -> Self {
        Self { whole: nanoseconds, fraction: 0.0, rounding: 0.0 }
    }

    /// `None` if it is beyond any 64-bit clock.
    pub fn new(number: &Number) -> Option<Self> {
        let value = Some(number.value()).filter(|value| value.abs() < 2e19)?;
        let (mantissa, exponent) = number.text.split_once('e').unwrap_or((&number.text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let scale = exponent.parse::<i64>().ok()?.saturating_sub(fraction.len() as i64);
        let digits = format!("{whole}{fraction}").parse::<i128>().ok();
        let step = u32::try_from(scale.unsigned_abs()).ok().and_then(|scale| 10i128.checked_pow(scale));
        let whole = match digits.zip(step) {
            Some((digits, step)) if scale >= 0 => digits.checked_mul(step)?,
            Some((digits, step)) if digits % step == 0 => digits / step,
            // A mean over the passes, which was an `f64` when it was written.
            _ => return Some(Self { whole: value.floor() as i128, fraction: value - value.floor(), rounding: 0.0 }),
        };
        let lost_digits = whole.checked_ilog10().map_or(0, |log| (log + 1).saturating_sub(Self::KEPT_DIGITS));
        let zero_filled = 10i128.pow(lost_digits);
        let rounding = if scale > 0 && value >= Self::ABBREVIATED_FROM {
            step? as f64
        } else if lost_digits > 0 && whole % zero_filled == 0 {
            zero_filled as f64
        } else {
            0.0
        };
        Some(Self { rounding, ..Self::exact(whole) })
    }

    pub fn since(self, earlier: Self) -> f64 {
        (self.whole - earlier.whole) as f64 + (self.fraction - earlier.fraction)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(cell: &str, decimal_mark: char) -> Option<f64> {
        Number::parse(cell, |mark| mark == decimal_mark).map(|number| number.value())
    }

    fn time(cell: &str) -> Timestamp {
        Timestamp::new(&Number::parse(cell, |_| true).unwrap()).unwrap()
    }

    #[test]
    fn short_numbers_are_those_of_the_standard_parser() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let mut bytes: [u8; 8] = std::array::from_fn(|_| rng.u8(b'0'..=b'9'));
            bytes[rng.usize(..8)] = if rng.bool() { b'.' } else { rng.u8(..) };
            let cell = &bytes[..rng.usize(..=8)];
            let digits = cell.strip_suffix(b".0").unwrap_or(cell);
            let expected = str::from_utf8(digits).ok().and_then(|text| text.parse().ok());
            let expected = expected.filter(|_| digits.iter().all(u8::is_ascii_digit));
            assert_eq!(short(u64::from_le_bytes(bytes), cell.len() as u32), expected, "{cell:?}");
        }
    }

    #[test]
    fn spellings_that_mean_one_thing() {
        for mark in ['.', ','] {
            for cell in ["1234567.5", "1234567,5", "1,234,567.5", "1.234.567,5", "1 234 567,5", "1'234'567.5"] {
                assert_eq!(value(cell, mark), Some(1_234_567.5), "{cell}");
            }
            for cell in ["1.2E+07", "1,200E+07", "12.000.000", "1,20,00,000", "=\"12000000\"", " +12000000 "] {
                assert_eq!(value(cell, mark), Some(12e6), "{cell}");
            }
            assert_eq!(value("-0,125", mark), Some(-0.125));
            for cell in ["", "-", ".", "e5", "1e", "inf", "1e999", "0x10", "1.2.3", "12 34", "1,23,4", "--1", "1.5x"] {
                assert_eq!(value(cell, mark), None, "{cell}");
            }
        }
    }

    #[test]
    fn the_file_decides_what_a_lone_mark_is() {
        assert_eq!(value("16,384", '.'), Some(16384.0));
        assert_eq!(value("16,384", ','), Some(16.384));
    }

    #[test]
    fn timestamps_keep_every_nanosecond() {
        assert_eq!(time("13386742234700548").since(time("13386742234691895.0")), 8653.0);
        assert_eq!(time("1.3386742234691897E+16").since(time("13386742234691895")), 2.0);
        assert_eq!(time("1248227792639148.5").since(time("1248227792617386.25")), 21762.25);
    }

    #[test]
    fn rounded_timestamps_know_their_step() {
        assert_eq!(time("1.41008E+15").rounding, 1e10);
        assert_eq!(time("13386742234691900").rounding, 100.0);
        assert_eq!(time("13386742234691910").rounding, 0.0);
        assert_eq!(time("2000").rounding, 0.0);
    }
}
