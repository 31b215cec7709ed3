//! Times and zones as users write them, and the instant that a local time stands for.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::{AmbiguousOffset, TimeZone};
use serde::{Deserialize, Serialize};

use super::period::Period;
use crate::model::{Error, Result};

/// A point in time, to the second. The local time is kept too, because one that a clock change skips cannot be told
/// from `at`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Moment {
    pub at: Timestamp,
    pub local: DateTime,
}

/// With no name, the machine's own.
pub fn zone(name: Option<&str>) -> Result<TimeZone> {
    let Some(name) = name else { return Ok(TimeZone::try_system().unwrap_or(TimeZone::UTC)) };
    TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        Error::new(format!("`{name}` is not a time zone")).help("use a name such as `Europe/Berlin` or `UTC`")
    })
}

/// A repeated time is its first instance, and a skipped one is the end of the gap.
/// So a later local time is never an earlier instant.
pub(super) fn instant(local: DateTime, zone: &TimeZone) -> Option<Timestamp> {
    let candidates = zone.to_ambiguous_timestamp(local);
    let is_skipped = matches!(candidates.offset(), AmbiguousOffset::Gap { .. });
    let earlier = candidates.earlier().ok()?;
    if is_skipped { zone.following(earlier).next().map(|change| change.timestamp()) } else { Some(earlier) }
}

impl Moment {
    pub fn read(text: &str, zone: &TimeZone, now: Timestamp) -> Result<Self> {
        let moment = match text.trim().strip_prefix('+') {
            Some(periods) => {
                let periods: Vec<Period> = periods.split('+').map(Period::read).collect::<Result<_>>()?;
                let later = periods.iter().try_fold(now.to_zoned_datetime(zone.clone()), |time, period| {
                    time.checked_add(period.span()?).ok()
                });
                later.map(|time| Self::of(time.timestamp(), zone))
            }
            None => Self::absolute(text.trim(), zone, now),
        };
        moment.ok_or_else(|| {
            Error::new(format!("`{text}` is not a time"))
                .help("write `YYYY-MM-DD HH:MM`, `HH:MM` for today, or a time from now such as `+1day+10min`")
        })
    }

    fn absolute(text: &str, zone: &TimeZone, now: Timestamp) -> Option<Self> {
        if let Ok(at) = text.parse().or_else(|_| Timestamp::strptime("%Y%m%d%H%M%z", text)) {
            return Some(Self::of(at, zone));
        }
        let today = |time| zone.to_datetime(now).date().to_datetime(time);
        let local = DateTime::strptime("%Y-%m-%d %H:%M", text)
            .or_else(|_| DateTime::strptime("%Y-%m-%d %H:%M:%S", text))
            .or_else(|_| Time::strptime("%H:%M", text).map(today))
            .or_else(|_| Time::strptime("%H:%M:%S", text).map(today));
        Self::local(local.ok()?, zone)
    }

    pub(super) fn of(time: Timestamp, zone: &TimeZone) -> Self {
        let at = whole_second(time);
        Self { at, local: zone.to_datetime(at) }
    }

    pub(super) fn local(local: DateTime, zone: &TimeZone) -> Option<Self> {
        Some(Self { at: instant(local, zone)?, local })
    }
}

pub(super) fn whole_second(time: Timestamp) -> Timestamp {
    Timestamp::from_second(time.as_second()).unwrap_or(time)
}
