//! The occurrences of a recurrence or an rrule, by the rules of iCalendar.
//!
//! A search starts at the time asked about and not at the first occurrence, so age costs nothing.

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::tz::TimeZone;

use super::DAYS_SEARCHED;
use super::days::Day;
use super::moment::instant;
use super::period::{Period, Unit};
use crate::model::{Error, Result};

/// The conditions that a recurring time must meet. An empty list sets no condition.
pub struct Rule {
    pub period: Period,
    pub week_start: Weekday,
    pub months: Vec<i8>,
    /// The last day of a month is -1.
    pub month_days: Vec<i8>,
    pub weekdays: Vec<Day>,
    pub hours: Vec<i8>,
    pub minutes: Vec<i8>,
    pub seconds: Vec<i8>,
}

/// A rule together with its start, from which occurrences are computed.
pub struct Pattern {
    /// Unless it is an interval, what it left open has been filled in from the start.
    rule: Rule,
    first_day: Date,
    /// This is in seconds, and is set only if the rule counts elapsed time.
    interval: Option<i64>,
}

impl Rule {
    pub fn every(period: Period) -> Self {
        Self {
            period,
            week_start: Weekday::Monday,
            months: Vec::new(),
            month_days: Vec::new(),
            weekdays: Vec::new(),
            hours: Vec::new(),
            minutes: Vec::new(),
            seconds: Vec::new(),
        }
    }

    fn fill_in_days(&mut self, start: Date) {
        if !self.weekdays.is_empty() || !self.month_days.is_empty() {
            return;
        }
        match self.period.unit {
            Unit::Week => self.weekdays.push(Day { weekday: start.weekday(), place: None }),
            Unit::Month | Unit::Year => self.month_days.push(start.day()),
            _ => {}
        }
        if self.period.unit == Unit::Year && self.months.is_empty() {
            self.months.push(start.month());
        }
    }

    fn fill_in_times(&mut self, start: DateTime) -> Result<()> {
        let Period { number, unit } = self.period;
        for (field, values, first, size) in [
            (Unit::Hour, &mut self.hours, start.hour(), 24_i8),
            (Unit::Minute, &mut self.minutes, start.minute(), 60),
            (Unit::Second, &mut self.seconds, start.second(), 60),
        ] {
            if values.is_empty() {
                *values = if field < unit { vec![first] } else { (0..size).collect() };
            }
            if field == unit {
                let step = i64::from(number);
                if i64::from(size) % step != 0 {
                    return Err(Error::new(format!(
                        "INTERVAL={number} is not supported together with BYHOUR, BYMINUTE or BYSECOND"
                    ))
                    .help(format!("use an interval that divides {size}")));
                }
                values.retain(|value| i64::from(value - first) % step == 0);
            }
            values.sort_unstable();
            values.dedup();
        }
        Ok(())
    }
}

impl Pattern {
    pub fn new(mut rule: Rule, start: DateTime) -> Result<Self> {
        if rule.period.number == 0 {
            return Err(Error::new("a schedule cannot repeat at an interval of 0").help("use 1 or more"));
        }
        if rule.period.unit < Unit::Month && rule.weekdays.iter().any(|day| day.place.is_some()) {
            return Err(Error::new("a weekday such as `1su` or `l-fr` needs a monthly or yearly recurrence"));
        }
        let names_no_time = rule.hours.is_empty() && rule.minutes.is_empty() && rule.seconds.is_empty();
        let interval = rule.period.seconds().filter(|_| names_no_time);
        if interval.is_none() {
            rule.fill_in_days(start.date());
            rule.fill_in_times(start)?;
        }
        Ok(Self { rule, first_day: start.date(), interval })
    }

    pub fn is_interval(&self) -> bool {
        self.interval.is_some()
    }

    pub fn after(&self, origin: Timestamp, time: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        match self.interval {
            Some(interval) => self.next_elapsed(interval, origin, time, zone),
            None => self.next_local(time, zone),
        }
    }

    fn next_elapsed(
        &self,
        step: i64,
        origin: Timestamp,
        time: Timestamp,
        zone: &TimeZone,
    ) -> Option<Timestamp> {
        let (origin, mut passed) = (origin.as_second(), time.as_second());
        for _ in 0..DAYS_SEARCHED {
            let next =
                Timestamp::from_second(origin + ((passed - origin).div_euclid(step) + 1) * step).ok()?;
            let date = zone.to_datetime(next).date();
            if self.allows(date) {
                return Some(next);
            }
            let midnight = instant(date.tomorrow().ok()?.to_datetime(Time::midnight()), zone)?;
            passed = next.as_second().max(midnight.as_second() - 1);
        }
        None
    }

    fn next_local(&self, time: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let (Rule { hours, minutes, seconds, .. }, passed) = (&self.rule, zone.to_datetime(time));
        if [hours, minutes, seconds].iter().any(|values| values.is_empty()) {
            return None;
        }
        let dates = std::iter::successors(Some(passed.date()), |date| date.tomorrow().ok());
        (dates.take(DAYS_SEARCHED).filter(|date| self.is_in_step(*date) && self.allows(*date)))
            .flat_map(|date| hours.iter().map(move |hour| (date, *hour)))
            .filter(|hour| *hour >= (passed.date(), passed.hour()))
            .flat_map(|(date, hour)| minutes.iter().map(move |minute| (date, hour, *minute)))
            .flat_map(|(date, hour, minute)| {
                seconds.iter().map(move |second| date.at(hour, minute, *second, 0))
            })
            .filter(|local| *local > passed)
            .map_while(|local| instant(local, zone))
            .find(|next| *next > time)
    }

    /// Whether a whole number of periods lies between the start and the day's week, month or year.
    fn is_in_step(&self, date: Date) -> bool {
        let first = self.first_day;
        let days = date.duration_since(first).as_hours() / 24;
        let years = i64::from(date.year()) - i64::from(first.year());
        let units = match self.rule.period.unit {
            Unit::Second | Unit::Minute | Unit::Hour => return true,
            Unit::Day => days,
            Unit::Week => (days + i64::from(first.weekday().since(self.rule.week_start))).div_euclid(7),
            Unit::Month => years * 12 + i64::from(date.month() - first.month()),
            Unit::Year => years,
        };
        units % i64::from(self.rule.period.number) == 0
    }

    fn allows(&self, date: Date) -> bool {
        let Rule { period, months, month_days, weekdays, .. } = &self.rule;
        let from_end = date.day() - date.days_in_month() - 1;
        let counted_in_year = period.unit == Unit::Year && months.is_empty();
        (months.is_empty() || months.contains(&date.month()))
            && (month_days.is_empty() || month_days.contains(&date.day()) || month_days.contains(&from_end))
            && (weekdays.is_empty() || weekdays.iter().any(|day| day.is(date, counted_in_year)))
    }
}
