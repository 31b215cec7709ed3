//! Every call that a command can make, in a file for each subject.

pub mod access;
pub mod blueprints;
pub mod deployments;
pub mod drift;
pub mod executions;
pub mod instances;
pub mod plans;
pub mod plugins;
pub mod runs;
pub mod schedules;
pub mod secrets;
pub mod states;

use super::Served;
use crate::api::{Row, ToRow};

type Table = &'static [&'static dyn Served];

/// What a server answers.
pub fn all() -> Vec<&'static dyn Served> {
    [
        blueprints::ALL,
        plugins::ALL,
        deployments::ALL,
        runs::ALL,
        executions::ALL,
        plans::ALL,
        drift::ALL,
        instances::ALL,
        states::ALL,
        schedules::ALL,
        secrets::ALL,
        access::ALL,
    ]
    .concat()
}

fn rows(items: impl IntoIterator<Item = impl ToRow>) -> Vec<Row> {
    items.into_iter().map(ToRow::to_row).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_call_is_in_a_table() {
        let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/client/calls")).unwrap();
        let texts = folder.map(|entry| std::fs::read_to_string(entry.unwrap().path()).unwrap());
        let is_call = |line: &&str| line.starts_with("pub const ") && line.contains(": Call<");
        assert_eq!(texts.map(|text| text.lines().filter(is_call).count()).sum::<usize>(), super::all().len());
    }
}
