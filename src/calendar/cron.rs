//! Cron expressions: five fields, or six with seconds first.

use croner::parser::{CronParser, Seconds, Year};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::moment::{instant, whole_second};
use crate::model::{Error, Result};

pub struct Cron(croner::Cron);

impl Cron {
    pub fn read(text: &str) -> Result<Self> {
        let parser = CronParser::builder()
            .seconds(Seconds::Optional)
            .year(Year::Disallowed)
            .sloppy_ranges(true)
            .build();
        parser.parse(text).map(Self).map_err(|cause| {
            Error::new(format!("`{text}` is not a cron expression: {cause}")).help(
                "write minute, hour, day, month and weekday, as in `30 2 * * 1-5`; seconds may come first",
            )
        })
    }

    pub fn after(&self, time: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let time = whole_second(time);
        // What runs in every hour also runs in the extra one of autumn.
        if (0..24).all(|hour| self.0.pattern.hour_match(hour).unwrap_or(false)) {
            let next = self.0.find_next_occurrence(&time.to_zoned_datetime(zone.clone()), false);
            return next.ok().map(|next| next.timestamp());
        }
        let locals = self.0.iter_after(zone.to_datetime(time));
        locals.map_while(|local| instant(local, zone)).find(|next| *next > time)
    }
}
