//! How a schedule moves on: what is due next, and what the end of a run means for it.

use jiff::{SignedDuration, Timestamp};

use crate::calendar::Calendar;
use crate::model::{Error, ExecutionStatus, Result};
use crate::store::{Schedule, Skip};

/// Times are written to the minute, so a start this recent means now.
const JUST_NOW: SignedDuration = SignedDuration::from_secs(60);

impl Schedule {
    /// Starts the schedule afresh. What lies before now was never missed, and so is not made up for.
    pub(super) fn plan_from_start(&mut self, now: Timestamp) -> Result<()> {
        let since = self.timetable.since.at;
        self.runs = 0;
        self.plan_from(if now.duration_since(since) < JUST_NOW { since } else { now })
    }

    pub(in crate::manager) fn plan_from(&mut self, time: Timestamp) -> Result<()> {
        let calendar = self.timetable.calendar()?;
        self.next = calendar.first_from(time).filter(|_| self.enabled && self.runs_left(&calendar) > 0);
        self.paced_at = None;
        Ok(())
    }

    /// Passes every occurrence up to `now`, which is how missed ones collapse into one.
    pub(super) fn advance(&mut self, calendar: &Calendar, now: Timestamp) {
        let next = self.next.and_then(|due| calendar.following(due, now.max(due)));
        self.next = next.filter(|_| self.runs_left(calendar) > 0);
        self.paced_at = (self.next.is_some() && calendar.is_interval()).then_some(now);
    }

    pub(in crate::manager) fn skip(&mut self, calendar: &Calendar, up_to: Timestamp, reason: &str) {
        self.last_skip = self.next.map(|occurrence| Skip { occurrence, reason: reason.to_owned() });
        self.advance(calendar, up_to);
    }

    /// If the due occurrence is later than `slip` allows, returns the time up to which all are too late.
    pub(super) fn too_late_until(&self, now: Timestamp) -> Option<Timestamp> {
        let limit = now.checked_sub(SignedDuration::from_mins(self.slip.into())).ok()?;
        (self.slip > 0 && self.next? < limit).then_some(limit)
    }

    /// After the clock is put back, an interval goes on from now instead of waiting for it to catch up.
    pub(super) fn keep_pace(&mut self, calendar: &Calendar, now: Timestamp) {
        self.next =
            self.next.map(|next| calendar.following(now, now).map_or(next, |sooner| sooner.min(next)));
        self.paced_at = Some(now);
    }

    pub(super) fn end_run(&mut self, status: ExecutionStatus, error: Option<String>) {
        if let Some(run) = &mut self.last_run {
            (run.status, run.error) = (status, error);
        }
        if status == ExecutionStatus::Failed && self.stop_on_fail {
            self.disable();
        }
    }

    pub(super) fn disable(&mut self) {
        (self.enabled, self.next, self.paced_at) = (false, None, None);
    }

    pub(super) fn never_runs(&self) -> Error {
        Error::new(format!("the schedule `{}` has no occurrence to come", self.name))
            .help("check that its start or its end is not past, and that its rule names a day that exists")
    }

    pub fn upcoming(&self, calendar: &Calendar, most: usize) -> Vec<Timestamp> {
        calendar.series(self.next).take(most.min(self.runs_left(calendar))).collect()
    }

    /// Whether it is a drift check that repairs what it finds.
    pub fn repairs(&self) -> bool {
        self.parameters.get("remediate").and_then(crate::model::Value::as_bool) == Some(true)
    }

    pub fn occurs_between(&self, since: Option<Timestamp>, until: Option<Timestamp>) -> Result<bool> {
        let calendar = self.timetable.calendar()?;
        let first = match (self.next, since) {
            (Some(next), Some(since)) if next < since && calendar.count.is_none() => {
                calendar.first_from(since)
            }
            _ => (calendar.series(self.next).take(self.runs_left(&calendar)))
                .find(|time| since.is_none_or(|since| *time >= since)),
        };
        Ok(first.is_some_and(|first| until.is_none_or(|until| first <= until)))
    }

    fn runs_left(&self, calendar: &Calendar) -> usize {
        calendar.count.map_or(usize::MAX, |count| count.saturating_sub(self.runs) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::calendar::{Timetable, Timing};
    use crate::model::Map;

    fn at(time: &str) -> Timestamp {
        format!("2040-01-01T{time}Z").parse().unwrap()
    }

    /// Made at noon.
    fn every(period: &str) -> (Schedule, Calendar) {
        let (now, zone) = (at("12:00:00"), Some("UTC".to_owned()));
        let timing = Timing { recurrence: Some(period.to_owned()), zone, ..Timing::default() };
        let mut schedule = Schedule {
            name: "s".to_owned(),
            workflow_id: "pull".to_owned(),
            parameters: Map::new(),
            allow_custom_parameters: false,
            force: false,
            timetable: Timetable::new(&timing, now).unwrap(),
            slip: 0,
            stop_on_fail: false,
            enabled: true,
            created_by: "tester".to_owned(),
            created_at: now,
            next: None,
            paced_at: None,
            runs: 0,
            last_run: None,
            last_skip: None,
        };
        schedule.plan_from_start(now).unwrap();
        let calendar = schedule.timetable.calendar().unwrap();
        (schedule, calendar)
    }

    #[test]
    fn a_clock_that_steps_forward_collapses_what_it_passes() {
        let (mut schedule, calendar) = every("5s");
        schedule.advance(&calendar, at("18:00:02"));
        assert_eq!(schedule.next, Some(at("18:00:05")));
    }

    #[test]
    fn a_clock_that_steps_back_does_not_stall_an_interval() {
        let (mut schedule, calendar) = every("5s");
        schedule.advance(&calendar, at("12:00:00"));
        assert_eq!(schedule.paced_at, Some(at("12:00:00")));
        schedule.keep_pace(&calendar, at("11:00:01"));
        assert_eq!(schedule.next, Some(at("11:00:06")));
        schedule.advance(&calendar, at("11:00:06"));
        assert_eq!(schedule.next, Some(at("11:00:11")));
    }

    #[test]
    fn a_clock_that_steps_back_does_not_repeat_a_time_of_day() {
        let (mut schedule, calendar) = every("1d");
        schedule.advance(&calendar, at("11:00:00"));
        assert_eq!(schedule.next, "2040-01-02T12:00:00Z".parse().ok());
        assert_eq!(schedule.paced_at, None);
    }

    #[test]
    fn slip_drops_only_the_occurrences_that_are_too_late() {
        let (mut schedule, calendar) = every("1h");
        assert_eq!(schedule.too_late_until(at("15:02:00")), None);
        schedule.slip = 5;
        let limit = schedule.too_late_until(at("15:02:00")).unwrap();
        schedule.skip(&calendar, limit, "late");
        assert_eq!(schedule.next, Some(at("15:00:00")));
        assert_eq!(schedule.too_late_until(at("15:02:00")), None);
    }
}
