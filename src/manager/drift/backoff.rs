//! Keeps a schedule's repairs from fighting whatever undoes them.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const REPAIRS_WITHOUT_PAUSE: u32 = 2;
/// A repair has held once this many checks in a row find no outside drift.
const CHECKS_TO_HOLD: u32 = 3;
const LONGEST_PAUSE_SECONDS: i64 = 24 * 60 * 60;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Backoff {
    /// This counts the repairs tried since one last held.
    repairs: u32,
    last_repair: Option<Timestamp>,
    checks_passed_over: u32,
    clean_checks: u32,
}

impl Backoff {
    pub fn note_check(&mut self, has_outside_drift: bool) {
        self.clean_checks = if has_outside_drift { 0 } else { self.clean_checks.saturating_add(1) };
        if self.clean_checks >= CHECKS_TO_HOLD {
            *self = Self::default();
        }
    }

    /// Counts a repair as tried, or says why it must wait. The pause is 2 checks, then 4, 8 and so on.
    pub fn try_repair(&mut self, now: Timestamp) -> Result<(), String> {
        let pause =
            self.repairs.checked_sub(REPAIRS_WITHOUT_PAUSE).map_or(0, |over| 2_u32.saturating_pow(over + 1));
        let is_recent =
            self.last_repair.is_some_and(|at| now.as_second() - at.as_second() < LONGEST_PAUSE_SECONDS);
        if is_recent && self.checks_passed_over < pause {
            self.checks_passed_over += 1;
            let next = pause - self.checks_passed_over + 1;
            return Err(format!(
                "backing off, as {} scheduled repairs in a row failed or did not hold; the next is in {} or within a day",
                self.repairs,
                crate::model::counted(next as usize, "check")
            ));
        }
        *self = Self { repairs: self.repairs.saturating_add(1), last_repair: Some(now), ..Self::default() };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_double_end_after_a_day_and_are_forgotten_once_a_repair_holds() {
        let (mut backoff, at) = (Backoff::default(), |second| Timestamp::from_second(second).unwrap());
        let repaired: Vec<i64> = (1..=20).filter(|check| backoff.try_repair(at(*check)).is_ok()).collect();
        assert_eq!(repaired, [1, 2, 5, 10, 19]);
        assert!(backoff.try_repair(at(19 + LONGEST_PAUSE_SECONDS)).is_ok());

        let later = at(20 + LONGEST_PAUSE_SECONDS);
        (1..CHECKS_TO_HOLD).for_each(|_| backoff.note_check(false));
        backoff.note_check(true);
        assert!(backoff.try_repair(later).is_err());
        (0..CHECKS_TO_HOLD).for_each(|_| backoff.note_check(false));
        assert!(backoff.try_repair(later).is_ok());
    }
}
