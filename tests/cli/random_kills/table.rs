//! What the rounds came to, as a table for docs/reliability.md.

use std::collections::BTreeMap;
use std::fmt;

use super::life::{Backend, Kind};

#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub rounds: usize,
    /// Rounds in which the kill cut the run short.
    pub interrupted: usize,
    /// Rounds that ended with something named.
    pub with_names: usize,
    /// The files that existed after a kill, by what kedge knew of them.
    pub in_state: usize,
    pub only_named: usize,
    pub lost: usize,
}

#[derive(Default)]
pub struct Table(BTreeMap<(&'static str, Backend, Kind), Tally>);

impl Tally {
    fn plus(self, other: Self) -> Self {
        Self {
            rounds: self.rounds + other.rounds,
            interrupted: self.interrupted + other.interrupted,
            with_names: self.with_names + other.with_names,
            in_state: self.in_state + other.in_state,
            only_named: self.only_named + other.only_named,
            lost: self.lost + other.lost,
        }
    }
}

impl Table {
    pub fn add(&mut self, engine: &'static str, kind: Kind, backend: Backend, tally: Tally) {
        let row = self.0.entry((engine, backend, kind)).or_default();
        *row = row.plus(tally);
    }

    pub fn total(&self) -> Tally {
        self.0.values().copied().fold(Tally::default(), Tally::plus)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { rounds, interrupted, with_names, in_state, only_named, lost } = self;
        write!(f, "{rounds} | {interrupted} | {with_names} | {in_state} | {only_named} | {lost}")
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "| Engine | State in | Run | Rounds | Cut short by the kill | Ended with resources named ",
        )?;
        writeln!(f, "| Files in the state | Files only named | Files lost |")?;
        writeln!(f, "|---|---|---|--:|--:|--:|--:|--:|--:|")?;
        for ((engine, backend, kind), tally) in &self.0 {
            let engine = if *engine == "tofu" { "OpenTofu" } else { "Terraform" };
            let backend = if *backend == Backend::Http { "`http` backend" } else { "kedge" };
            let kind = match kind {
                Kind::Install => "install",
                Kind::Update => "update",
                Kind::PlansApply => "`plans apply`",
                Kind::Reload => "reload",
                Kind::Rollback => "rollback",
                Kind::Uninstall => "uninstall",
            };
            writeln!(f, "| {engine} | {backend} | {kind} | {tally} |")?;
        }
        writeln!(f, "| All | | | {} |", self.total())
    }
}
