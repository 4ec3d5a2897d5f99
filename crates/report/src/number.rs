//! Numbers for people. One that is not finite is a blank.

pub const BLANK: &str = "–";

/// With thousands set off by commas.
pub fn fixed(value: f64, decimals: usize) -> String {
    if !value.is_finite() {
        return BLANK.into();
    }
    if value.abs() >= 1e18 {
        return format!("{value:.decimals$e}");
    }
    let digits = format!("{:.decimals$}", value.abs());
    let whole = digits.find('.').unwrap_or(digits.len());
    let mut text = String::from(if value < 0.0 && digits.contains(|digit| digit > '0') { "-" } else { "" });
    for (at, digit) in digits.char_indices() {
        if at > 0 && at < whole && (whole - at) % 3 == 0 {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// Three significant digits, or all those of the whole part.
pub fn rounded(value: f64) -> String {
    match value.abs() {
        size if size >= 99.95 || value.fract() == 0.0 => fixed(value, 0),
        size if size >= 9.995 => fixed(value, 1),
        size if size >= 0.1 => fixed(value, 2),
        size if size >= 0.001 => fixed(value, 4),
        size if size > 0.0 => format!("{value:.1e}"),
        _ => BLANK.into(),
    }
}

/// At most seven characters: 1,048,576 is `1.05M`.
pub fn compact(value: f64) -> String {
    let prefix = [(1e15, "P"), (1e12, "T"), (1e9, "G"), (1e6, "M")].into_iter().find(|(size, _)| value.abs() >= *size);
    match prefix {
        Some((size, prefix)) if value.abs() < 1e18 => rounded(value / size) + prefix,
        _ => rounded(value),
    }
}

pub fn percent(value: f64) -> String {
    let decimals = usize::from(value != 0.0 && value.abs() < 99.95);
    if value.is_finite() { fixed(value, decimals) + "%" } else { BLANK.into() }
}

pub fn change(percentage: f64) -> String {
    let is_zero = percentage.abs() < 0.05;
    format!(
        "{}{}",
        if percentage > 0.0 && !is_zero { "+" } else { "" },
        percent(if is_zero { 0.0 } else { percentage })
    )
}

pub fn counted(count: usize, one: &str, many: &str) -> String {
    format!("{} {}", fixed(count as f64, 0), if count == 1 { one } else { many })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeUnit {
    Seconds,
    Milliseconds,
    Microseconds,
    Nanoseconds,
}

impl TimeUnit {
    pub const ALL: [Self; 4] = [Self::Seconds, Self::Milliseconds, Self::Microseconds, Self::Nanoseconds];

    pub fn symbol(self) -> &'static str {
        ["s", "ms", "us", "ns"][self as usize]
    }

    pub(crate) fn nanoseconds(self) -> f64 {
        [1e9, 1e6, 1e3, 1.0][self as usize]
    }

    pub(crate) fn convert(self, nanoseconds: f64) -> f64 {
        nanoseconds / self.nanoseconds()
    }

    /// The largest unit in which the time is at least 1.
    pub(crate) fn fitting(nanoseconds: f64) -> Self {
        Self::ALL.into_iter().find(|unit| unit.convert(nanoseconds.abs()) >= 1.0).unwrap_or(Self::Nanoseconds)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_well() {
        assert_eq!(
            [fixed(-1234567.891, 2), fixed(999.999, 2), fixed(-0.001, 2)],
            ["-1,234,567.89", "1,000.00", "0.00"]
        );
        assert_eq!(
            [rounded(1234.5678), rounded(12.345), rounded(4.0), rounded(2e-5)],
            ["1,235", "12.3", "4", "2.0e-5"]
        );
        assert_eq!([compact(1048576.0), compact(65536.0)], ["1.05M", "65,536"]);
        assert_eq!([change(12.34), change(-0.01), change(-250.0)], ["+12.3%", "0%", "-250%"]);
    }

    #[test]
    fn what_is_not_finite_is_blank() {
        for value in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
            assert_eq!([fixed(value, 2), rounded(value), compact(value), percent(value)], [BLANK; 4]);
        }
    }
}
