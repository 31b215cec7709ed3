//! A number and a unit of time, such as `30 min`.

use jiff::Span;

use crate::model::{Error, Result};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Unit {
    Second,
    Minute,
    Hour,
    Day,
    Week,
    Month,
    Year,
}

#[derive(Clone, Copy)]
pub struct Period {
    pub number: u32,
    pub unit: Unit,
}

impl Period {
    pub fn read(text: &str) -> Result<Self> {
        let trimmed = text.trim();
        let (number, unit) = trimmed.split_at(trimmed.bytes().take_while(u8::is_ascii_digit).count());
        let unit = match unit.trim_start().to_lowercase().as_str() {
            "s" | "sec" | "secs" | "second" | "seconds" => Some(Unit::Second),
            "m" | "min" | "mins" | "minute" | "minutes" => Some(Unit::Minute),
            "h" | "hs" | "hour" | "hours" => Some(Unit::Hour),
            "d" | "ds" | "day" | "days" => Some(Unit::Day),
            "w" | "ws" | "week" | "weeks" => Some(Unit::Week),
            "mo" | "mos" | "month" | "months" => Some(Unit::Month),
            "y" | "ys" | "year" | "years" => Some(Unit::Year),
            _ => None,
        };
        let Some(unit) = unit.filter(|_| !number.is_empty()) else {
            return Err(Error::new(format!("`{text}` is not a period")).help(
                "write a whole number and one of `s`, `min`, `h`, `d`, `w`, `mo` and `y`, such as `30min`",
            ));
        };
        let period = number.parse().ok().map(|number| Self { number, unit });
        period
            .filter(|period| period.span().is_some())
            .ok_or_else(|| Error::new(format!("the period `{text}` is too long")))
    }

    pub fn span(self) -> Option<Span> {
        let (span, number) = (Span::new(), i64::from(self.number));
        match self.unit {
            Unit::Second => span.try_seconds(number),
            Unit::Minute => span.try_minutes(number),
            Unit::Hour => span.try_hours(number),
            Unit::Day => span.try_days(number),
            Unit::Week => span.try_weeks(number),
            Unit::Month => span.try_months(number),
            Unit::Year => span.try_years(number),
        }
        .ok()
    }

    /// None for days and longer, whose length varies.
    pub fn seconds(self) -> Option<i64> {
        let each = match self.unit {
            Unit::Second => 1,
            Unit::Minute => 60,
            Unit::Hour => 3600,
            _ => return None,
        };
        Some(i64::from(self.number) * each)
    }
}
