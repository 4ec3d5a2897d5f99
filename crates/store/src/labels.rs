//! What a team knows a workload by.

use std::fmt;
use std::str::FromStr;
use std::time::SystemTime;

use anyhow::{Result, ensure};
use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime, Utc};

const MAX_LABEL_BYTES: usize = 255;

pub struct Labels {
    pub team: String,
    /// `None` takes the recording's.
    pub name: Option<String>,
    /// Empty if it is unknown.
    pub commit: String,
    pub date: Date,
}

pub(crate) fn check(what: &str, label: &str) -> Result<()> {
    ensure!(!label.trim().is_empty(), "the {what} is empty; give one with --{what}");
    ensure!(label.len() <= MAX_LABEL_BYTES, "the {what} has over {MAX_LABEL_BYTES} bytes; give another with --{what}");
    ensure!(!label.contains(char::is_control), "the {what} has a control character; give another with --{what}");
    Ok(())
}

/// A second in UTC.
#[derive(Clone, Copy, Debug)]
pub struct Date(DateTime<Utc>);

impl Date {
    pub fn now() -> Date {
        Date(Utc::now())
    }

    pub(crate) fn instant(self) -> SystemTime {
        self.0.into()
    }
}

impl FromStr for Date {
    type Err = &'static str;

    /// A time with no zone is in UTC. Other orders of day and month are ambiguous.
    fn from_str(text: &str) -> Result<Date, Self::Err> {
        let text = text.trim();
        let spaced = text.replacen('T', " ", 1);
        let zoned = text.parse().or_else(|_| DateTime::parse_from_str(text, "%F %T %z")).map(|it| it.naive_utc());
        let local = |_| {
            NaiveDateTime::parse_from_str(&spaced, "%F %T%.f")
                .or_else(|_| NaiveDateTime::parse_from_str(&spaced, "%F %R"))
        };
        let date = zoned.or_else(local).or_else(|_| text.parse::<NaiveDate>().map(NaiveDateTime::from));
        let date = date.ok().filter(|date| (1970..=9999).contains(&date.year()));
        date.map(|date| Date(date.and_utc())).ok_or("write it as 2025-03-31, or as 2025-03-31T14:05:00+02:00")
    }
}

impl fmt::Display for Date {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.format("%F %T").fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_taken_as_git_and_people_write_them() {
        let read = |text: &str| text.parse::<Date>().map(|date| date.to_string()).ok();
        for text in
            ["2025-03-31T14:05:00+02:00", "2025-03-31 14:05:00 +0200", "2025-03-31T12:05:00.5Z", "2025-03-31 12:05"]
        {
            assert_eq!(read(text).as_deref(), Some("2025-03-31 12:05:00"), "{text}");
        }
        assert_eq!(read("2025-03-31").unwrap(), "2025-03-31 00:00:00");
        assert_eq!(["03/04/2025", "25-03-04", "2025-02-30", "soon"].map(read), [const { None }; 4]);
    }
}
