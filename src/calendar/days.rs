//! A day of the week, or a certain one of them in a month or year.

use std::str::FromStr;

use jiff::civil::{Date, Weekday};

use crate::model::{Error, Result};

const NAMES: [(&str, Weekday); 7] = [
    ("mo", Weekday::Monday),
    ("tu", Weekday::Tuesday),
    ("we", Weekday::Wednesday),
    ("th", Weekday::Thursday),
    ("fr", Weekday::Friday),
    ("sa", Weekday::Saturday),
    ("su", Weekday::Sunday),
];

#[derive(Clone, Copy)]
pub struct Day {
    pub weekday: Weekday,
    /// 1 is the first, and -1 the last.
    pub place: Option<i16>,
}

impl FromStr for Day {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let lowered = text.trim().to_lowercase();
        let day = NAMES.iter().find_map(|&(name, weekday)| {
            let place = match lowered.strip_suffix(name)? {
                "" => None,
                "l-" => Some(-1),
                number => Some(number.parse().ok().filter(|n: &i16| (1..=53).contains(&n.unsigned_abs()))?),
            };
            Some(Self { weekday, place })
        });
        day.ok_or_else(|| {
            Error::new(format!("`{text}` is not a weekday"))
                .help("the days are `mo`, `tu`, `we`, `th`, `fr`, `sa` and `su`")
                .help("`1su` is the first Sunday of a month, and `l-fr` its last Friday")
        })
    }
}

impl Day {
    pub fn is(self, date: Date, counted_in_year: bool) -> bool {
        let (day, days) = match counted_in_year {
            true => (date.day_of_year(), date.days_in_year()),
            false => (date.day().into(), date.days_in_month().into()),
        };
        let (from_start, from_end) = ((day - 1) / 7 + 1, -((days - day) / 7 + 1));
        date.weekday() == self.weekday
            && self.place.is_none_or(|place| place == from_start || place == from_end)
    }
}
