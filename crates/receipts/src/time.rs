//! Reading the times that other programs write.

use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

/// An ISO 8601 time with `Z` or an offset. The last days of 9999, which people write for "never",
/// are beyond a [`Timestamp`] and give the greatest one.
pub fn instant(text: &str) -> Option<Timestamp> {
    let is_never = |time_of_day| format!("9999-12-01{time_of_day}").parse::<Timestamp>().is_ok();
    match text.strip_prefix("9999-12-31").or(text.strip_prefix("9999-12-30")) {
        _ if text.contains('[') => None,
        Some(time_of_day) => is_never(time_of_day).then_some(Timestamp::MAX),
        None => text.parse().ok(),
    }
}

/// When something that "expires" at this time is over. Without an offset the time is in UTC, and
/// a bare date lasts through that day.
pub fn expiry(text: &str) -> Option<Timestamp> {
    let in_utc = |time: DateTime| TimeZone::UTC.to_timestamp(time).unwrap_or(Timestamp::MAX);
    match text.parse::<Date>() {
        Ok(date) if !text.contains(':') => Some(in_utc(date.tomorrow().unwrap_or(date).into())),
        _ => instant(text).or_else(|| text.parse().ok().map(in_utc)),
    }
}

/// The time that is this long before `now`, unless the age is negative or out of range.
pub fn ago(now: Timestamp, age: Span) -> Option<Timestamp> {
    let then = now.to_zoned_datetime(TimeZone::UTC).checked_sub(age).ok();
    Some(then.filter(|_| !age.is_negative())?.timestamp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn never_is_a_time_and_a_date_lasts_its_day() {
        assert_eq!(instant("9999-12-31T23:59:59Z"), Some(Timestamp::MAX));
        assert_eq!(expiry("9999-12-31"), Some(Timestamp::MAX));
        assert_eq!(expiry("2030-01-31"), instant("2030-02-01T01:00+01:00"));
        assert_eq!(expiry("2030-01-31T09:00"), instant("2030-01-31T09:00Z"));
        for unplaced in ["2030-01-31T09:00", "9999-12-31T09:00", "2030-01-31T09:00Z[UTC]", "soon"] {
            assert_eq!(instant(unplaced), None, "{unplaced}");
        }
    }
}
