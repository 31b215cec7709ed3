//! Checks the occurrences that timetables give.

use jiff::Timestamp;

use super::{Calendar, Moment, Timetable, Timing};
use crate::model::Result;

fn now() -> Timestamp {
    "2030-06-15T10:00:00.5Z".parse().unwrap()
}

/// In Berlin. `rule` is an rrule, a cron expression, or a recurrence with weekdays after a slash.
fn calendar(since: &str, rule: &str) -> Result<Calendar> {
    let mut timing =
        Timing { since: Some(since.into()), zone: Some("Europe/Berlin".into()), ..Timing::default() };
    if rule.contains('=') {
        timing.rrule = Some(rule.into());
    } else if rule.contains('*') {
        timing.cron = Some(rule.into());
    } else {
        let mut parts = rule.split('/').map(str::to_owned);
        (timing.recurrence, timing.weekdays) = (parts.next(), parts.collect());
    }
    Timetable::new(&timing, now())?.calendar()
}

/// The first four occurrences, in UTC.
fn first(since: &str, rule: &str) -> String {
    let calendar = calendar(since, rule).unwrap();
    let series = calendar.series(calendar.first_from(now())).take(4);
    series.map(|time| time.strftime("%m-%d %H:%M").to_string()).collect::<Vec<_>>().join(", ")
}

// In 2040 Berlin skips 02:00 to 03:00 on 25 March, and repeats it on 28 October.
const DAILY: [&str; 4] = ["1d", "30 2 * * *", "FREQ=DAILY", "RRULE:FREQ=DAILY;BYHOUR=2;BYMINUTE=30"];

#[test]
fn a_skipped_local_time_runs_once_that_day() {
    for rule in DAILY {
        assert_eq!(first("2040-03-24 02:30", rule), "03-24 01:30, 03-25 01:00, 03-26 00:30, 03-27 00:30");
    }
    assert_eq!(first("2040-03-25 02:30", "1d"), "03-25 01:00, 03-26 00:30, 03-27 00:30, 03-28 00:30");
    assert_eq!(
        first("2040-03-25 00:00", "0,30 2,3 * * *"),
        "03-25 01:00, 03-25 01:30, 03-26 00:00, 03-26 00:30"
    );
}

#[test]
fn a_repeated_local_time_runs_once_even_when_asked_from_the_second_hour() {
    for rule in DAILY {
        assert_eq!(first("2040-10-27 02:30", rule), "10-27 00:30, 10-28 00:30, 10-29 01:30, 10-30 01:30");
        let next =
            calendar("2040-10-27 02:30", rule).unwrap().first_from("2040-10-28T01:10Z".parse().unwrap());
        assert_eq!(next, "2040-10-29T01:30Z".parse().ok(), "{rule}");
    }
}

#[test]
fn hours_are_elapsed_time_across_both_changes() {
    for rule in ["1h", "60 min", "30 * * * *", "FREQ=HOURLY"] {
        assert_eq!(first("2040-03-25 01:30", rule), "03-25 00:30, 03-25 01:30, 03-25 02:30, 03-25 03:30");
        assert_eq!(first("2040-10-28 01:30", rule), "10-27 23:30, 10-28 00:30, 10-28 01:30, 10-28 02:30");
    }
}

#[test]
fn rules_pick_their_days_and_times() {
    // A Tuesday.
    for (rule, expected) in [
        ("2 weeks", "01-31 11:00, 02-14 11:00, 02-28 11:00, 03-13 11:00"),
        ("2w/mo/fr", "02-03 11:00, 02-13 11:00, 02-17 11:00, 02-27 11:00"),
        ("1mo", "01-31 11:00, 03-31 10:00, 05-31 10:00, 07-31 10:00"),
        ("1mo/1su/l-fr", "02-05 11:00, 02-24 11:00, 03-04 11:00, 03-30 10:00"),
        ("12h/sa", "02-03 23:00, 02-04 11:00, 02-10 23:00, 02-11 11:00"),
        ("1y", "01-31 11:00, 01-31 11:00, 01-31 11:00, 01-31 11:00"),
        ("FREQ=DAILY;INTERVAL=3;UNTIL=20400206", "01-31 11:00, 02-03 11:00, 02-06 11:00"),
        ("FREQ=MONTHLY;BYMONTHDAY=-1", "01-31 11:00, 02-29 11:00, 03-31 10:00, 04-30 10:00"),
        ("FREQ=YEARLY;BYMONTH=11;BYDAY=4TH", "11-22 11:00, 11-28 11:00, 11-27 11:00, 11-26 11:00"),
        ("FREQ=HOURLY;INTERVAL=6;BYMINUTE=5,0", "01-31 11:00, 01-31 11:05, 01-31 17:00, 01-31 17:05"),
        ("0 0 9 * * 1", "02-06 08:00, 02-13 08:00, 02-20 08:00, 02-27 08:00"),
    ] {
        assert_eq!(first("2040-01-31 12:00", rule), expected, "{rule}");
    }
}

#[test]
fn what_never_comes_or_began_long_ago_is_answered() {
    for rule in [
        "0 0 30 2 *",
        "* * 30 2 *",
        "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30",
        "FREQ=SECONDLY;BYMONTH=2;BYMONTHDAY=30",
        "FREQ=SECONDLY;INTERVAL=2;BYSECOND=1",
        "FREQ=HOURLY;INTERVAL=4294967295",
        "9000y",
    ] {
        assert_eq!(first("2020-01-01 00:00", rule), "", "{rule}");
    }
    let next = calendar("1900-01-01 00:00", "1s").unwrap().first_from(now());
    assert_eq!(next, "2030-06-15T10:00:01Z".parse().ok());
    assert_eq!(first("9999-12-29 12:00", "1w"), "12-29 11:00");
}

#[test]
fn a_bad_rule_is_refused_by_name() {
    for (rule, message) in [
        ("0 min", "interval of 0"),
        ("99999999999999999999s", "too long"),
        ("1.5h", "not a period"),
        ("1d/1su", "monthly or yearly"),
        ("1mo/-32768su", "not a weekday"),
        ("FREQ=DAILY;BYSETPOS=1", "BYSETPOS is not supported"),
        ("FREQ=DAILY;BYHOUR=24", "BYHOUR=24"),
        ("FREQ=DAILY;COUNT=0", "count of 0"),
        ("FREQ=HOURLY;INTERVAL=5;BYMINUTE=1", "INTERVAL=5"),
        ("INTERVAL=2", "no FREQ"),
        ("*/0 * * * *", "not a cron expression"),
        ("* * *", "not a cron expression"),
    ] {
        let error = calendar("12:00", rule).err().expect(rule).to_string();
        assert!(error.contains(message), "{rule}: {error}");
    }
}

#[test]
fn times_are_read_in_every_form() {
    let zone = super::zone(Some("Europe/Berlin")).unwrap();
    let read = |text| Moment::read(text, &zone, now()).ok().map(|moment| moment.at.to_string());
    for (text, expected) in [
        ("14:30", "2030-06-15T12:30:00Z"),
        ("+1day+10min", "2030-06-16T10:10:00Z"),
        ("+6 months", "2030-12-15T11:00:00Z"),
        ("204001182230-0500", "2040-01-19T03:30:00Z"),
        ("2040-01-01T00:00:00.000Z", "2040-01-01T00:00:00Z"),
    ] {
        assert_eq!(read(text).as_deref(), Some(expected));
    }
    for text in ["2040-02-30 10:00", "25:00", "+", "+9000y", "soon", ""] {
        assert_eq!(read(text), None, "{text}");
    }
}
