//! Takes each module of `tests/differential` through its life twice: with the bare engine, and through kedge.
//!
//! The two must agree after every step. The README in that folder describes a case.

mod by_hand;
mod case;
mod comparison;
mod documented;
mod facts;
mod through_kedge;
mod world;

use std::time::Instant;
use std::{env, thread};

use case::{Case, Engine};

fn compare_all(cases: Vec<Case>, engine: Engine) {
    let mut disagreeing = Vec::new();
    for case in &cases {
        if !case.engines.contains(&engine) {
            println!("{}: {engine:?} lacks the feature", case.name);
            continue;
        }
        let started = Instant::now();
        // In a thread of its own, so that a case which panics does not hide the others.
        let differences = thread::scope(|scope| scope.spawn(|| comparison::differences(case, engine)).join())
            .unwrap_or_else(|_| vec!["it panicked\n".to_owned()]);
        let verdict = if differences.is_empty() { "agrees" } else { "DISAGREES" };
        let seconds = started.elapsed().as_secs_f32();
        print!("{}: {verdict} on {engine:?} ({seconds:.1} s)\n{}", case.name, differences.concat());
        if !differences.is_empty() {
            disagreeing.push(&case.name);
        }
    }
    assert!(disagreeing.is_empty(), "kedge and {engine:?} disagree on {disagreeing:?}");
}

mod quick {
    use super::*;

    fn cases() -> Vec<Case> {
        let cases: Vec<Case> = Case::all().into_iter().filter(|case| case.quick).collect();
        assert!(!cases.is_empty(), "no case has `quick: true`");
        cases
    }

    #[test]
    fn terraform() {
        compare_all(cases(), Engine::Terraform);
    }

    #[test]
    fn opentofu() {
        compare_all(cases(), Engine::OpenTofu);
    }
}

mod whole {
    use super::*;

    /// All cases, or those that `KEDGE_CASES` names.
    fn cases() -> Vec<Case> {
        match env::var("KEDGE_CASES") {
            Ok(names) if !names.trim().is_empty() => names.split_whitespace().map(Case::read).collect(),
            _ => Case::all(),
        }
    }

    #[test]
    #[ignore = "takes minutes: run `make test-differential`"]
    fn terraform() {
        compare_all(cases(), Engine::Terraform);
    }

    #[test]
    #[ignore = "takes minutes: run `make test-differential`"]
    fn opentofu() {
        compare_all(cases(), Engine::OpenTofu);
    }
}
