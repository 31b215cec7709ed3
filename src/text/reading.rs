//! Parses short texts, such as times, that the command line and the API both take.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

/// A time is in UTC unless it says otherwise, which is how `cfy` sends its times.
pub fn read_time(text: &str) -> Option<Timestamp> {
    text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok())
}

/// What stands before and after the first `:`, if neither is empty.
pub fn read_pair(text: &str) -> Option<(String, String)> {
    let (first, second) = text.split_once(':')?;
    (!first.is_empty() && !second.is_empty()).then(|| (first.to_owned(), second.to_owned()))
}

/// Reads `key:value`. Spaces around either part do not count.
pub fn read_label(text: &str) -> Option<(String, String)> {
    read_pair(text.trim()).map(|(key, value)| (key.trim().to_owned(), value.trim().to_owned()))
}
