//! Takes both sides through a case's steps, and says where they differ.

use std::collections::BTreeMap;

use serde_json::Value as Json;
use similar::TextDiff;

use super::by_hand::ByHand;
use super::case::{Case, Engine, Step};
use super::facts::entries;
use super::through_kedge::ThroughKedge;
use super::world::World;

/// What one side did in a step.
pub struct Outcome {
    pub succeeded: bool,
    /// What a user would have read.
    pub printed: String,
    /// What must be the same on the other side.
    pub facts: Json,
}

struct Comparison<'a> {
    case: &'a Case,
    by_hand: ByHand<'a>,
    kedge: ThroughKedge<'a>,
    taken: Vec<Step>,
    differences: Vec<String>,
    /// Once only one side has failed, kedge's later steps would say nothing new.
    has_parted: bool,
}

pub fn differences(case: &Case, engine: Engine) -> Vec<String> {
    let mut comparison = Comparison {
        case,
        by_hand: ByHand::new(World::new(case, engine)),
        kedge: ThroughKedge::new(World::new(case, engine)),
        taken: Vec::new(),
        differences: Vec::new(),
        has_parted: false,
    };
    comparison.take_all();
    for step in case.fails.iter().chain(&case.drifted).chain(case.before.keys()).chain(case.says.keys()) {
        assert!(comparison.taken.contains(step), "case {} never reaches {step:?}", case.name);
    }
    comparison.differences
}

impl Comparison<'_> {
    fn take_all(&mut self) {
        self.take(Step::Install);
        self.take(Step::FirstCheck);
        if self.take(Step::Plan) {
            if self.take(Step::Apply) {
                self.take(Step::SecondCheck);
                self.take(Step::SecondPlan);
            }
            if self.take(Step::Rollback) {
                self.take(Step::ThirdCheck);
            }
        }
        if self.case.also_without_plan {
            self.take(Step::Update);
            self.take(Step::SecondRollback);
        }
        self.take(Step::Uninstall);
    }

    /// Returns whether the step succeeded.
    fn take(&mut self, step: Step) -> bool {
        self.taken.push(step);
        self.by_hand.world.prepare(step);
        let right = self.by_hand.take(step);
        self.assert_case_holds(step, &right);
        if !self.has_parted {
            self.compare(step, &right);
        }
        right.succeeded
    }

    fn compare(&mut self, step: Step, right: &Outcome) {
        self.kedge.world.prepare(step);
        let got = self.kedge.take(step);

        if got.succeeded != right.succeeded {
            let verb = if got.succeeded { "succeeds" } else { "fails" };
            self.note(step, &format!("only kedge {verb}\n{}", got.printed));
            self.has_parted = true;
            return;
        }
        let by_hand = self.by_hand.world.normalise(step, &right.facts);
        let through_kedge = self.kedge.world.normalise(step, &got.facts);
        if by_hand != through_kedge {
            let diff = TextDiff::from_lines(&by_hand, &through_kedge);
            self.note(step, &diff.unified_diff().header("by hand", "through kedge").to_string());
        }
        if let Some(text) = self.case.says.get(&step).filter(|text| !got.printed.contains(*text)) {
            self.note(step, &format!("kedge does not say {text:?}\n{}", got.printed));
        }
        for line in got.printed.lines() {
            if self.case.secrets.iter().any(|secret| line.contains(secret)) {
                self.note(step, &format!("kedge shows a secret\n{line}"));
            }
        }
    }

    /// Without this, a mistake in a module would make both sides fail alike, and the case would pass.
    fn assert_case_holds(&self, step: Step, by_hand: &Outcome) {
        let Outcome { succeeded, printed, facts } = by_hand;
        let case = self.case;
        let wrong =
            |field| format!("`{field}` of case {} does not hold by hand at {step:?}:\n{printed}", case.name);
        assert_eq!(*succeeded, !case.fails.contains(&step), "{}", wrong("fails"));
        assert_eq!(facts["drifted"] == true, case.drifted.contains(&step), "{}", wrong("drifted"));
        assert!(case.says.get(&step).is_none_or(|text| printed.contains(text)), "{}", wrong("says"));
        assert!(!case.secrets.iter().any(|secret| printed.contains(secret)), "{}", wrong("secrets"));
        if step == Step::Plan {
            let mut totals: BTreeMap<String, u64> = entries(&facts["totals"])
                .map(|(name, count)| (name.clone(), count.as_u64().unwrap()))
                .collect();
            totals.retain(|_, count| *count > 0);
            assert_eq!(totals, case.totals, "{}", wrong("totals"));
        }
    }

    fn note(&mut self, step: Step, text: &str) {
        self.differences.push(format!("  {step:?}: {}\n", text.trim_end().replace('\n', "\n    ")));
    }
}
