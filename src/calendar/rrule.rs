//! Reads an iCalendar recurrence rule, such as `RRULE:FREQ=DAILY;INTERVAL=3`.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;

use super::days::Day;
use super::moment::instant;
use super::pattern::Rule;
use super::period::{Period, Unit};
use crate::model::{Error, Result};

const PARTS: &str =
    "FREQ, INTERVAL, COUNT, UNTIL, WKST, BYMONTH, BYMONTHDAY, BYDAY, BYHOUR, BYMINUTE and BYSECOND";

pub struct Rrule {
    pub rule: Rule,
    pub count: Option<u32>,
    pub until: Option<Timestamp>,
}

pub fn read(text: &str, zone: &TimeZone) -> Result<Rrule> {
    let text = text.trim().to_uppercase();
    if text.contains("DTSTART") {
        return Err(Error::new("DTSTART is not supported in an rrule").help("give the start with --since"));
    }
    let mut parts = BTreeMap::new();
    for part in text.strip_prefix("RRULE:").unwrap_or(&text).split(';').filter(|part| !part.is_empty()) {
        let (name, value) = part.split_once('=').unwrap_or((part, ""));
        if parts.insert(name.trim(), value.trim()).is_some() {
            return Err(Error::new(format!("the rrule has {name} twice")));
        }
    }
    let frequency = parts.remove("FREQ").ok_or_else(|| {
        Error::new("the rrule has no FREQ").help("write it as in `RRULE:FREQ=DAILY;INTERVAL=3`")
    })?;
    let mut rule = Rule::every(Period { number: 1, unit: unit(frequency)? });
    let (mut count, mut until) = (None, None);
    for (name, value) in parts {
        let wrong = |expected: &str| unfit(name, value, expected);
        let numbers = |range: RangeInclusive<i8>| {
            // Days count from 1 or back from -1.
            let fits = |number: &i8| range.contains(number) && (*number != 0 || *range.start() == 0);
            let each = value.split(',').map(|number| number.parse().ok().filter(fits));
            each.collect::<Option<Vec<i8>>>()
                .ok_or_else(|| wrong(&format!("numbers from {} to {}", range.start(), range.end())))
        };
        match name {
            "INTERVAL" => rule.period.number = value.parse().map_err(|_| wrong("a number"))?,
            "COUNT" => count = Some(value.parse().map_err(|_| wrong("a number"))?),
            "UNTIL" => {
                until = Some(end(value, zone).ok_or_else(|| wrong("a time such as 20400131T120000Z"))?)
            }
            "WKST" => rule.week_start = value.parse::<Day>()?.weekday,
            "BYMONTH" => rule.months = numbers(1..=12)?,
            "BYMONTHDAY" => rule.month_days = numbers(-31..=31)?,
            "BYDAY" => rule.weekdays = value.split(',').map(str::parse).collect::<Result<_>>()?,
            "BYHOUR" => rule.hours = numbers(0..=23)?,
            "BYMINUTE" => rule.minutes = numbers(0..=59)?,
            "BYSECOND" => rule.seconds = numbers(0..=59)?,
            _ => {
                return Err(
                    Error::new(format!("{name} is not supported in an rrule")).help(format!("use {PARTS}"))
                );
            }
        }
    }
    Ok(Rrule { rule, count, until })
}

fn unit(frequency: &str) -> Result<Unit> {
    Ok(match frequency {
        "SECONDLY" => Unit::Second,
        "MINUTELY" => Unit::Minute,
        "HOURLY" => Unit::Hour,
        "DAILY" => Unit::Day,
        "WEEKLY" => Unit::Week,
        "MONTHLY" => Unit::Month,
        "YEARLY" => Unit::Year,
        _ => {
            return Err(unfit(
                "FREQ",
                frequency,
                "SECONDLY, MINUTELY, HOURLY, DAILY, WEEKLY, MONTHLY or YEARLY",
            ));
        }
    })
}

/// A date alone includes its whole day.
fn end(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    let (text, zone) = text.strip_suffix('Z').map_or((text, zone.clone()), |text| (text, TimeZone::UTC));
    let local = DateTime::strptime("%Y%m%dT%H%M%S", text)
        .or_else(|_| Date::strptime("%Y%m%d", text).map(|date| date.at(23, 59, 59, 0)));
    instant(local.ok()?, &zone)
}

fn unfit(name: &str, value: &str, expected: &str) -> Error {
    Error::new(format!("the rrule cannot have `{name}={value}`")).help(format!("{name} takes {expected}"))
}
