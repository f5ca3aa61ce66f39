//! Instants as UTC milliseconds. This is the only module that uses chrono.

use std::fmt;
use std::time::{SystemTime, UNIX_EPOCH};

use chrono::{DateTime, Local, NaiveDate, NaiveDateTime, SecondsFormat, TimeZone};
use serde::{Deserialize, Serialize};

pub const SECOND: i64 = 1_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// How far two right clocks may disagree, or one be set back, without a time counting as wrong.
const CLOCK_SLACK: i64 = 10 * MINUTE;

/// Milliseconds since 1970-01-01T00:00:00Z.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
pub struct Time(pub i64);

impl Time {
    pub(crate) fn now() -> Time {
        super::fixed::millis().map_or_else(|| SystemTime::now().into(), Time)
    }

    /// Reads a time that another program stored. Without a zone it is UTC, so that a file means
    /// the same on every machine.
    pub(crate) fn from_stored(text: &str) -> Option<Time> {
        if let Ok(time) = DateTime::parse_from_rfc2822(text.trim()) {
            return Some(Time(time.timestamp_millis()));
        }
        let tidy = text.trim().to_uppercase().replace('/', "-").replace(" UTC", "Z");
        // Since 1973, a count of seconds or of milliseconds can be told by its size.
        match tidy.parse::<i64>() {
            Ok(seconds @ 100_000_000..100_000_000_000) => Some(Time(seconds * SECOND)),
            Ok(millis @ 100_000_000_000..100_000_000_000_000) => Some(Time(millis)),
            _ => ["T00:00Z", "Z", ""]
                .iter()
                .find_map(|ending| Some(calendar(&format!("{tidy}{ending}"))?.first)),
        }
    }

    pub(crate) fn plus(self, millis: i64) -> Time {
        Time(self.0.saturating_add(millis))
    }

    /// Milliseconds from `earlier` to this instant, and zero if the clock went backwards.
    pub(crate) fn since(self, earlier: Time) -> i64 {
        self.0.saturating_sub(earlier.0).max(0)
    }

    /// Whether this is so far after `now` that a wrong clock must have given it.
    pub(crate) fn is_ahead_of(self, now: Time) -> bool {
        self.since(now) > CLOCK_SLACK
    }

    /// Milliseconds until `now`. What a wrong clock has dated is never taken for recent.
    pub(crate) fn age(self, now: Time) -> i64 {
        if self.is_ahead_of(now) { i64::MAX } else { now.since(self) }
    }

    /// RFC 3339 with milliseconds, for programs.
    pub(crate) fn exact(self) -> String {
        self.rfc3339(SecondsFormat::Millis)
    }

    /// Reads what [`Time::exact`] wrote, and no other spelling.
    pub(crate) fn from_exact(text: &str) -> Option<Time> {
        Some(Time(DateTime::parse_from_rfc3339(text).ok()?.timestamp_millis()))
            .filter(|time| time.exact() == text)
    }

    /// "5 min ago", as seen from `now`.
    pub(crate) fn ago(self, now: Time) -> String {
        match now.since(self) {
            _ if self.is_ahead_of(now) => "at an unknown time".to_owned(),
            age if age < 2 * SECOND => "just now".to_owned(),
            age => format!("{} ago", span(age)),
        }
    }

    fn rfc3339(self, precision: SecondsFormat) -> String {
        match DateTime::from_timestamp_millis(self.0) {
            Some(time) => time.to_rfc3339_opts(precision, true),
            None => format!("{} ms", self.0),
        }
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Time {
        let millis = time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis());
        Time(i64::try_from(millis).unwrap_or(i64::MAX))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.rfc3339(SecondsFormat::Secs))
    }
}

/// A length of time in its largest useful unit.
pub fn span(millis: i64) -> String {
    match millis {
        ..MINUTE => format!("{} s", millis / SECOND),
        _ if millis < 2 * HOUR => format!("{} min", millis / MINUTE),
        _ if millis < 2 * DAY => format!("{} h", millis / HOUR),
        _ => format!("{} days", millis / DAY),
    }
}

/// The stretch of time that a typed date or time names: `2026-03-01` is a whole day and
/// `14:05:09` a whole second, so that a range includes what was printed at its edges.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    pub first: Time,
    pub last: Time,
}

impl Period {
    /// Reads a year-first date with an optional time and zone, or an age such as `2h`.
    /// Without a zone it is local time. Day-first and month-first dates are ambiguous and refused.
    pub fn parse(text: &str, now: Time) -> Result<Period, String> {
        let tidy = text.trim().to_uppercase().replace('/', "-").replace(" UTC", "Z");
        age(&tidy, now).or_else(|| calendar(&tidy)).ok_or_else(|| {
            format!(
                "{text:?} is not a time. Write the year first, as in 2026-03-01, \
                 \"2026-03-01 14:30\" or 2026-03-01T14:30:00Z, or give an age such as 90m, 2h or 3d"
            )
        })
    }

    fn of(first: i64, length: i64) -> Period {
        Period { first: Time(first), last: Time(first).plus(length - 1) }
    }
}

fn age(text: &str, now: Time) -> Option<Period> {
    let text = text.trim_end_matches("AGO").trim();
    let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let unit = match unit.trim() {
        "S" | "SEC" | "SECOND" | "SECONDS" => SECOND,
        "M" | "MIN" | "MINUTE" | "MINUTES" => MINUTE,
        "H" | "HOUR" | "HOURS" => HOUR,
        "D" | "DAY" | "DAYS" => DAY,
        "W" | "WEEK" | "WEEKS" => 7 * DAY,
        _ => return None,
    };
    Some(Period::of(now.plus(-count.parse::<i64>().ok()?.checked_mul(unit)?).0, 1))
}

fn calendar(text: &str) -> Option<Period> {
    // chrono would read 01-02-03 as the year 1.
    if !text.get(..4)?.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let local = |time: NaiveDateTime| {
        Local.from_local_datetime(&time).earliest().map(|time| time.timestamp_millis())
    };
    if let Ok(date) = NaiveDate::parse_from_str(text, "%Y-%m-%d") {
        // Where summer time starts at midnight, the day's first hour does not exist.
        let start = |day: NaiveDate| (0..2).find_map(|hour| local(day.and_hms_opt(hour, 0, 0)?));
        let first = start(date)?;
        return Some(Period::of(first, start(date.succ_opt()?)? - first));
    }
    let text = text.replacen(' ', "T", 1);
    let seconds = if text.contains('.') { 1 } else { SECOND };
    [("%Y-%m-%dT%H:%M:%S%.f", seconds), ("%Y-%m-%dT%H:%M", MINUTE)].into_iter().find_map(
        |(format, length)| {
            let first = match DateTime::parse_from_str(&text, &format!("{format}%#z")) {
                Ok(time) => time.timestamp_millis(),
                Err(_) => local(NaiveDateTime::parse_from_str(&text, format).ok()?)?,
            };
            Some(Period::of(first, length))
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOON: Time = Time(1_772_366_400_000);

    #[test]
    fn spellings_of_one_instant_agree() {
        assert_eq!(NOON.to_string(), "2026-03-01T12:00:00Z");
        for text in [
            "2026-03-01T12:00:00Z",
            "2026-03-01t12:00:00.000z",
            "2026-03-01 12:00:00 UTC",
            "2026/03/01 13:00+01:00",
            " 2026-3-1T07:00:00-0500 ",
            "2h",
            "120 minutes ago",
        ] {
            assert_eq!(Period::parse(text, NOON.plus(2 * HOUR)).unwrap().first, NOON, "{text}");
        }
    }

    #[test]
    fn a_period_covers_what_was_left_unsaid() {
        let length = |text| {
            let period = Period::parse(text, NOON).unwrap();
            period.last.since(period.first) + 1
        };
        assert_eq!(length("2026-03-01T12:00:00.250Z"), 1);
        assert_eq!(length("2026-03-01T12:00:00Z"), SECOND);
        assert_eq!(length("2026-01-15 12:00"), MINUTE);
        assert_eq!(length("2026-01-15"), DAY);
    }

    #[test]
    fn ambiguous_and_absurd_times_are_refused() {
        for text in ["01/02/2026", "01-02-03", "2026-13-01", "", "é", "99999999999999999w"] {
            assert!(Period::parse(text, NOON).unwrap_err().contains("year first"), "{text}");
        }
    }
}
