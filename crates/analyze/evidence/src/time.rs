//! Times as logs print them: often with no zone, and in journals with no year.

use std::fmt;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Stands in for a missing year. A leap year, so that every day exists.
const NO_YEAR: i16 = 2000;
const YEAR_SECONDS: i64 = 366 * 86_400;
const MONTHS: [&[u8; 3]; 12] = [
    b"Jan", b"Feb", b"Mar", b"Apr", b"May", b"Jun", b"Jul", b"Aug", b"Sep", b"Oct", b"Nov", b"Dec",
];

/// A time, to the second. Prints as `2026-01-02T03:04:05Z`; without a year as `--01-02T03:04:05`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    seconds: i64,
    has_year: bool,
    has_zone: bool,
}

impl Stamp {
    /// Reads an ISO time, or a time such as `May 19 22:57:17 2020 GMT`, from the start of `text`.
    pub fn parse(text: &str) -> Option<Self> {
        if let Some(rest) = text.strip_prefix("--") {
            return Self::parse(&format!("{NO_YEAR}-{rest}"))
                .map(|stamp| Self { has_year: false, ..stamp });
        }
        if let Some((stamp, _)) = Self::iso(text.as_bytes()) {
            return Some(stamp);
        }
        let (stamp, length) = Self::syslog(text.as_bytes())?;
        let dated =
            number(text.as_bytes(), length + 1, 4).and_then(|year| stamp.in_year(year as i16));
        Some(
            dated.map_or(stamp, |dated| Self { has_zone: text[length..].contains("GMT"), ..dated }),
        )
    }

    /// The instant, if the year is known. A time with no zone is taken as UTC.
    pub fn timestamp(self) -> Option<jiff::Timestamp> {
        self.has_year.then(|| jiff::Timestamp::from_second(self.seconds).ok()).flatten()
    }

    pub fn has_year(self) -> bool {
        self.has_year
    }

    /// Seconds from `earlier` to this. A missing year is taken to be the one that brings the two closest.
    pub fn since(self, earlier: Self) -> i64 {
        if self.has_year || earlier.has_year {
            return self.dated_near(earlier).seconds - earlier.dated_near(self).seconds;
        }
        (self.seconds - earlier.seconds + YEAR_SECONDS / 2).rem_euclid(YEAR_SECONDS)
            - YEAR_SECONDS / 2
    }

    pub fn later(self, other: Self) -> Self {
        if other.since(self) > 0 { other } else { self }
    }

    /// Fills in a missing year from a time nearby.
    pub fn dated_near(self, anchor: Self) -> Self {
        if self.has_year || !anchor.has_year {
            return self;
        }
        let year = anchor.civil().year();
        let candidates = (year - 1..=year + 1).filter_map(|year| self.in_year(year));
        candidates.min_by_key(|stamp| (stamp.seconds - anchor.seconds).abs()).unwrap_or(self)
    }

    /// Fills in a missing zone, given in seconds east of UTC.
    pub fn in_zone(self, offset: i64) -> Self {
        if self.has_zone {
            self
        } else {
            Self { seconds: self.seconds - offset, has_zone: true, ..self }
        }
    }

    pub(crate) fn is_complete(self) -> bool {
        self.has_year && self.has_zone
    }

    /// From seconds since 1970 in UTC.
    pub fn from_unix(seconds: i64) -> Option<Self> {
        jiff::Timestamp::from_second(seconds).ok().map(|_| Self {
            seconds,
            has_year: true,
            has_zone: true,
        })
    }

    /// `2026-01-02T03:04:05.678+01:00` and its kin with slashes or a space. Also gives the length read.
    pub(crate) fn iso(text: &[u8]) -> Option<(Self, usize)> {
        if !matches!(text.get(4)?, b'-' | b'/') || !matches!(text.get(10)?, b'T' | b' ') {
            return None;
        }
        let year = number(text, 0, 4)? as i16;
        let (mut stamp, mut end) =
            Self::at(Some(year), number(text, 5, 2)?, number(text, 8, 2)?, text, 11)?;
        let sign = end + usize::from(text.get(end) == Some(&b' '));
        if text.get(end) == Some(&b'Z') {
            (stamp, end) = (stamp.in_zone(0), end + 1);
        } else if let (Some(direction @ (b'+' | b'-')), Some(hours)) =
            (text.get(sign), number(text, sign + 1, 2))
        {
            let minutes_at = sign + 3 + usize::from(text.get(sign + 3) == Some(&b':'));
            if let Some(minutes) = number(text, minutes_at, 2) {
                let offset = i64::from(hours * 3600 + minutes * 60);
                (stamp, end) = (
                    stamp.in_zone(if *direction == b'-' { -offset } else { offset }),
                    minutes_at + 2,
                );
            }
        }
        if text[end..].starts_with(b" UTC") {
            (stamp, end) = (stamp.in_zone(0), end + 4);
        }
        Some((stamp, end))
    }

    /// `Jan 2 03:04:05`.
    pub(crate) fn syslog(text: &[u8]) -> Option<(Self, usize)> {
        if text.get(3) != Some(&b' ') {
            return None;
        }
        let month = MONTHS.iter().position(|name| text.starts_with(*name))? as i32 + 1;
        let digits = if text.get(5) == Some(&b' ') { 1 } else { 2 };
        Self::at(None, month, number(text, 4, digits)?, text, 5 + digits)
    }

    /// `0102 03:04:05.678901`.
    pub(crate) fn klog(text: &[u8]) -> Option<(Self, usize)> {
        Self::at(None, number(text, 0, 2)?, number(text, 2, 2)?, text, 5)
    }

    /// Reads the time of day at `start`, and skips its fraction.
    fn at(
        year: Option<i16>,
        month: i32,
        day: i32,
        text: &[u8],
        start: usize,
    ) -> Option<(Self, usize)> {
        if text.get(start + 2) != Some(&b':') {
            return None;
        }
        let part = |index: usize| number(text, start + 3 * index, 2).map(|value| value as i8);
        let civil = DateTime::new(
            year.unwrap_or(NO_YEAR),
            month as i8,
            day as i8,
            part(0)?,
            part(1)?,
            part(2)?,
            0,
        );
        let seconds = Offset::UTC.to_timestamp(civil.ok()?).ok()?.as_second();
        let mut end = start + 8;
        if matches!(text.get(end), Some(b'.' | b',')) {
            end += 1 + text[end + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        }
        Some((Self { seconds, has_year: year.is_some(), has_zone: false }, end))
    }

    fn in_year(self, year: i16) -> Option<Self> {
        let civil = self.civil().with().year(year).build().ok()?;
        Some(Self {
            seconds: Offset::UTC.to_timestamp(civil).ok()?.as_second(),
            has_year: true,
            ..self
        })
    }

    fn civil(self) -> DateTime {
        Offset::UTC.to_datetime(jiff::Timestamp::from_second(self.seconds).unwrap_or_default())
    }
}

fn number(text: &[u8], start: usize, digits: usize) -> Option<i32> {
    let digits = text.get(start..start + digits)?;
    digits
        .iter()
        .try_fold(0, |sum, byte| byte.is_ascii_digit().then(|| sum * 10 + i32::from(byte - b'0')))
}

/// Seconds in an age as `oc get` prints it, such as `4h33m`.
pub(crate) fn age(text: &str) -> Option<i64> {
    text.split_inclusive(char::is_alphabetic).try_fold(0i64, |sum, part| {
        let units = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('y', 365 * 86_400)];
        let (count, unit) =
            units.iter().find_map(|(suffix, unit)| Some((part.strip_suffix(*suffix)?, unit)))?;
        sum.checked_add(i64::from(count.parse::<u32>().ok()?) * unit)
    })
}

impl fmt::Display for Stamp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let layout = if self.has_year { "%Y-%m-%dT%H:%M:%S" } else { "--%m-%dT%H:%M:%S" };
        write!(out, "{}{}", self.civil().strftime(layout), if self.has_zone { "Z" } else { "" })
    }
}

impl Serialize for Stamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Stamp {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        Self::parse(&text)
            .ok_or_else(|| serde::de::Error::custom(format!("{text:?} is not a time")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stamp(text: &str) -> Stamp {
        Stamp::parse(text).expect("a time")
    }

    #[test]
    fn zones_are_folded_into_utc() {
        assert_eq!(stamp("2031-03-04T05:06:07.89+01:30").to_string(), "2031-03-04T03:36:07Z");
        assert_eq!(stamp("2031-03-04 05:06:07 -0400").to_string(), "2031-03-04T09:06:07Z");
        assert_eq!(stamp("Mar 4 05:06:07 2031 GMT").to_string(), "2031-03-04T05:06:07Z");
    }

    #[test]
    fn a_missing_year_is_the_nearest_one() {
        assert_eq!(stamp("Jan 1 00:00:10").since(stamp("2030-12-31T23:59:50Z")), 20);
        assert_eq!(stamp("Jan 1 00:00:10").since(stamp("Dec 31 23:59:50")), 20);
        assert_eq!(stamp("Dec 31 23:59:50").since(stamp("Jan 1 00:00:10")), -20);
    }

    #[test]
    fn what_is_printed_reads_back() {
        for text in ["--02-29T03:04:05", "2031-03-04T05:06:07", "2031-03-04T05:06:07Z"] {
            assert_eq!(stamp(text).to_string(), text);
        }
    }

    #[test]
    fn ages() {
        assert_eq!(
            (age("4h33m"), age("2d"), age("<unknown>")),
            (Some(16_380), Some(172_800), None)
        );
    }
}
