//! When a schedule occurs. Nothing here reads the clock: the caller says what time it is.
//!
//! Seconds, minutes and hours are elapsed time. All else is the local time of a zone, and each local
//! time stands for exactly one instant, even one that a clock change skips or repeats.

mod cron;
mod days;
mod moment;
mod pattern;
mod period;
mod rrule;
#[cfg(test)]
mod tests;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::model::{Error, Result};
use cron::Cron;
pub use moment::{Moment, zone};
use pattern::{Pattern, Rule};
use period::Period;

/// A search for the next occurrence gives up after a hundred years: 30 February never comes.
const DAYS_SEARCHED: usize = 36_600;

/// The times of a schedule, as a user wrote them. In a change to a timetable, whatever is left out stays.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Timing {
    pub since: Option<String>,
    pub until: Option<String>,
    pub zone: Option<String>,
    pub recurrence: Option<String>,
    pub weekdays: Vec<String>,
    pub rrule: Option<String>,
    pub cron: Option<String>,
    pub count: Option<u32>,
}

/// A `Timing` as it is stored: its times no longer depend on when it was written.
#[derive(Clone, Serialize, Deserialize)]
pub struct Timetable {
    pub since: Moment,
    pub until: Option<Moment>,
    /// `None` means the machine's own zone, where that has no name.
    pub zone: Option<String>,
    pub recurrence: Option<String>,
    pub weekdays: Vec<String>,
    pub rrule: Option<String>,
    pub cron: Option<String>,
    pub count: Option<u32>,
}

/// A timetable that has been checked, and can be asked for its occurrences.
pub struct Calendar {
    since: Timestamp,
    until: Option<Timestamp>,
    zone: TimeZone,
    repeat: Repeat,
    /// This is the most runs that there may be. The caller counts them, since a missed occurrence is not a run.
    pub count: Option<u32>,
}

enum Repeat {
    Never,
    Pattern(Pattern),
    Cron(Box<Cron>),
}

impl Timetable {
    /// With no `since`, it starts now.
    pub fn new(timing: &Timing, now: Timestamp) -> Result<Self> {
        let zone = zone(timing.zone.as_deref())?;
        let once_now = Self {
            since: Moment::of(now, &zone),
            until: None,
            zone: zone.iana_name().map(str::to_owned),
            recurrence: None,
            weekdays: Vec::new(),
            rrule: None,
            cron: None,
            count: None,
        };
        once_now.changed(timing, now)
    }

    pub fn changed(mut self, timing: &Timing, now: Timestamp) -> Result<Self> {
        let zone = zone(timing.zone.as_deref().or(self.zone.as_deref()))?;
        if zone.iana_name() != self.zone.as_deref() {
            self.zone = zone.iana_name().map(str::to_owned);
            self.since = Moment::local(self.since.local, &zone).unwrap_or(self.since);
            self.until = self.until.map(|until| Moment::local(until.local, &zone).unwrap_or(until));
        }
        let read = |text: &Option<String>| text.as_ref().map(|text| Moment::read(text, &zone, now));
        self.since = read(&timing.since).transpose()?.unwrap_or(self.since);
        self.until = match timing.until.as_deref() {
            Some("never") => None,
            _ => read(&timing.until).transpose()?.or(self.until),
        };
        self.count = timing.count.or(self.count);
        if timing.recurrence.is_some() || timing.rrule.is_some() || timing.cron.is_some() {
            self.recurrence.clone_from(&timing.recurrence);
            self.rrule.clone_from(&timing.rrule);
            self.cron.clone_from(&timing.cron);
        }
        if !timing.weekdays.is_empty() || self.recurrence.is_none() {
            self.weekdays.clone_from(&timing.weekdays);
        }
        self.calendar().map(|_| self)
    }

    pub fn repeats(&self) -> bool {
        self.recurrence.is_some() || self.rrule.is_some() || self.cron.is_some()
    }

    pub fn calendar(&self) -> Result<Calendar> {
        let zone = zone(self.zone.as_deref())?;
        let (mut until, mut count) = (self.until.map(|until| until.at), self.count);
        if self.recurrence.is_none() && !self.weekdays.is_empty() {
            return Err(Error::new("weekdays need a recurrence").help("add one, such as `1d`"));
        }
        let repeat = match (&self.recurrence, &self.rrule, &self.cron) {
            (None, None, None) if count.is_some_and(|count| count > 1) => {
                return Err(Error::new("a count above 1 needs a recurrence").help("add one, such as `1d`"));
            }
            (None, None, None) => Repeat::Never,
            (Some(period), None, None) => {
                let mut rule = Rule::every(Period::read(period)?);
                rule.weekdays = self.weekdays.iter().map(|day| day.parse()).collect::<Result<_>>()?;
                Repeat::Pattern(Pattern::new(rule, self.since.local)?)
            }
            (None, Some(text), None) => {
                let read = rrule::read(text, &zone)?;
                until = until.into_iter().chain(read.until).min();
                count = count.into_iter().chain(read.count).min();
                Repeat::Pattern(Pattern::new(read.rule, self.since.local)?)
            }
            (None, None, Some(text)) => Repeat::Cron(Box::new(Cron::read(text)?)),
            _ => return Err(Error::new("give only one of a recurrence, an rrule and a cron expression")),
        };
        if count == Some(0) {
            return Err(Error::new("a count of 0 would never run").help("leave it out for no limit"));
        }
        if let Some(until) = until.filter(|until| *until < self.since.at) {
            let since = self.since.at;
            return Err(Error::new(format!("`until` ({until}) is before `since` ({since})")));
        }
        Ok(Calendar { since: self.since.at, until, zone, repeat, count })
    }
}

impl Calendar {
    /// The first occurrence at `time` or later.
    pub fn first_from(&self, time: Timestamp) -> Option<Timestamp> {
        self.following(self.since, time.max(self.since).checked_sub(SignedDuration::from_nanos(1)).ok()?)
    }

    /// The first occurrence after `time`. An interval is counted from `previous`.
    pub fn following(&self, previous: Timestamp, time: Timestamp) -> Option<Timestamp> {
        let next = match &self.repeat {
            Repeat::Never => Some(self.since).filter(|since| *since > time),
            Repeat::Pattern(pattern) => pattern.after(previous, time, &self.zone),
            Repeat::Cron(cron) => cron.after(time, &self.zone),
        };
        next.filter(|next| self.until.is_none_or(|until| *next <= until))
    }

    /// `first`, and those after it.
    pub fn series(&self, first: Option<Timestamp>) -> impl Iterator<Item = Timestamp> {
        std::iter::successors(first, |previous| self.following(*previous, *previous))
    }

    /// Whether it measures the time between runs, and names no time of day.
    pub fn is_interval(&self) -> bool {
        matches!(&self.repeat, Repeat::Pattern(pattern) if pattern.is_interval())
    }

    pub fn zone(&self) -> &TimeZone {
        &self.zone
    }
}
