//! The `deployment_settings` section: a new deployment's name, groups and schedules.

use jiff::Timestamp;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;

use super::reader::{Name, Record};
use super::topology::DeploymentSettings;
use crate::model::{Error, Key, Map, Value};

const SCHEDULE_KEYS: [&str; 12] = [
    "workflow",
    "workflow_parameters",
    "execution_arguments",
    "since",
    "until",
    "timezone",
    "recurrence",
    "weekdays",
    "count",
    "slip",
    "stop_after_fail",
    "default_enabled",
];
const UNITS: [&str; 12] = ["min", "minute", "h", "hour", "d", "day", "w", "week", "mo", "month", "y", "year"];
const WEEKDAYS: [&str; 7] = ["mo", "tu", "we", "th", "fr", "sa", "su"];
const PERIOD_HELP: &str = "write a number and one of `min`, `h`, `d`, `w`, `mo` and `y`, such as `30 min`";

pub fn read(document: &Record) -> DeploymentSettings {
    let keys = ["display_name", "id_template", "default_groups", "default_schedules"];
    let Some(settings) = document.record("deployment_settings", &keys) else {
        return DeploymentSettings::default();
    };
    let schedules = settings.entries("default_schedules").into_iter();
    DeploymentSettings {
        display_name: settings.read("display_name", "text or a function", |name| {
            (name.as_str().is_some() || name.as_map().is_some()).then(|| name.clone())
        }),
        id_template: settings.text("id_template").and(settings.get("id_template")).cloned(),
        default_groups: settings.list("default_groups").to_vec(),
        schedule_times: schedules.clone().map(|(name, value)| (name.clone(), times_of(value))).collect(),
        default_schedules: schedules
            .map(|(name, value)| (name.clone(), read_schedule(&settings, name, value)))
            .collect(),
    }
}

fn times_of(schedule: &Value) -> Value {
    let written = |key| Some((key, schedule.get(key)?.clone()));
    ["since", "until", "timezone"].into_iter().filter_map(written).collect::<Map>().into()
}

fn read_schedule(settings: &Record, name: &Key, value: &Value) -> Value {
    let schedule = settings.reader.definition("schedule", name, value, &SCHEDULE_KEYS);
    check_execution(&schedule);
    check_recurrence(&schedule);
    schedule.require("since");
    let mut written = value.as_map().cloned().unwrap_or_default();
    written.remove("timezone");
    let zone = read_zone(&schedule);
    for key in ["since", "until"] {
        let Some(time) = schedule.name(key).filter(|time| key == "since" || !time.text.is_empty()) else {
            continue;
        };
        match time.text.strip_prefix('+') {
            Some(periods) if periods.split('+').all(|period| is_period(period.trim())) => {}
            Some(_) => refuse(&schedule, key, time, "a time from now", PERIOD_HELP),
            None => match in_utc(time.text, &zone) {
                Some(utc) => written.insert(key, utc),
                None => {
                    refuse(&schedule, key, time, "a time", "write `YYYY-MM-DD HH:MM`, `HH:MM` or `+2 hours`")
                }
            },
        }
    }
    written.into()
}

fn check_execution(schedule: &Record) {
    schedule.require("workflow");
    schedule.text("workflow");
    schedule.flag("stop_after_fail");
    schedule.flag("default_enabled");
    let keys = ["force", "is_dry_run", "allow_custom_parameters", "wait_after_fail"];
    if let Some(arguments) = schedule.record("execution_arguments", &keys) {
        arguments.flag("force");
        arguments.flag("is_dry_run");
        arguments.flag("allow_custom_parameters");
        arguments.read("wait_after_fail", "a number of seconds", Value::as_i64);
    }
    let each = schedule.map("workflow_parameters").into_iter().flat_map(Map::values);
    let mut parameters = schedule.get("workflow_parameters").into_iter().chain(each);
    if let Some(attribute) = parameters.find(|value| value.get("get_attribute").is_some()) {
        schedule.problem(
            Error::new(format!("the `workflow_parameters` of {} cannot use `get_attribute`", schedule.what))
                .at(attribute.span.as_ref(), "not known yet")
                .help("a schedule is made with the deployment, before any node has an attribute"),
        );
    }
}

fn check_recurrence(schedule: &Record) {
    schedule.read("count", "an integer", Value::as_i64);
    schedule.read("slip", "a number of minutes", Value::as_i64);
    if let Some(period) =
        schedule.name("recurrence").filter(|period| !period.text.is_empty() && !is_period(period.text))
    {
        refuse(schedule, "recurrence", period, "a period", PERIOD_HELP);
    }
    for day in schedule.list("weekdays") {
        match day.as_str() {
            // What comes before the day says which one of the month, as in `2tu` or `l-fr`.
            Some(text) if WEEKDAYS.iter().any(|known| text.to_lowercase().ends_with(known)) => {}
            Some(text) => {
                let help = "the days are `mo`, `tu`, `we`, `th`, `fr`, `sa` and `su`";
                refuse(schedule, "weekdays", Name { text, span: day.span.as_ref() }, "a weekday", help);
            }
            None => schedule.reader.wrong_shape(day, "a weekday", "text"),
        }
    }
}

fn read_zone(schedule: &Record) -> TimeZone {
    let Some(name) = schedule.name("timezone").filter(|name| !name.text.is_empty()) else {
        return TimeZone::system();
    };
    TimeZone::get(name.text).unwrap_or_else(|_| {
        refuse(schedule, "timezone", name, "a time zone", "use a name such as `Europe/Berlin` or `UTC`");
        TimeZone::UTC
    })
}

/// A time with no date is today's.
fn in_utc(text: &str, zone: &TimeZone) -> Option<String> {
    let today = || zone.to_datetime(Timestamp::now()).date();
    let local = DateTime::strptime("%Y-%m-%d %H:%M", text)
        .or_else(|_| Time::strptime("%H:%M", text).map(|time| today().to_datetime(time)))
        .ok()?;
    Some(zone.to_timestamp(local).ok()?.strftime("%Y-%m-%d %H:%M:%S").to_string())
}

fn is_period(text: &str) -> bool {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let has_number = unit.len() < text.len();
    let unit = unit.strip_prefix(' ').unwrap_or(unit);
    has_number && UNITS.contains(&unit.strip_suffix('s').unwrap_or(unit))
}

fn refuse(schedule: &Record, key: &str, written: Name, expected: &str, help: &str) {
    schedule.problem(
        Error::new(format!("`{}` in `{key}` of {} is not {expected}", written.text, schedule.what))
            .at(written.span, format!("expected {expected}"))
            .help(help),
    );
}
