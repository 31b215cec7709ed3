//! Tells whose change each planned change is.
//!
//! Three versions of a resource are compared: as the last apply left it, as it is, and as it is wanted.
//! Only what an apply would change counts, so `ignore_changes` and attributes that the module does not
//! manage are no drift.

use std::collections::{HashMap, HashSet};

use super::{EnginePlan, PlannedChange};
use crate::model::{Cause, Data, Deviation, Difference, Drift, Globs, Value, real_differences, without_keys};
use crate::plugin::terraform::state::{Baseline, Recorded};

/// Providers repeat the first attribute's entries in the second, with their own defaults added.
const ECHOES: [(&str, &str); 3] =
    [("tags", "tags_all"), ("labels", "effective_labels"), ("labels", "terraform_labels")];

pub struct Comparison<'a> {
    pub baseline: &'a Baseline,
    pub muted: &'a Globs,
}

impl Comparison<'_> {
    /// `as_applied` was planned with the values of the last apply, and `current` with today's.
    pub fn of_both(
        &self,
        as_applied: &EnginePlan,
        current: &EnginePlan,
        has_new_variables: bool,
    ) -> Vec<Drift> {
        let mut with_old_values: HashMap<String, Vec<Drift>> = HashMap::new();
        for drift in self.of_resources(as_applied) {
            with_old_values.entry(drift.address.clone()).or_default().push(drift);
        }
        let old_changes: HashMap<&String, &PlannedChange> =
            as_applied.changes.iter().map(|change| (&change.address, change)).collect();
        let mut found = Vec::new();
        for change in &current.changes {
            let mut own = with_old_values.remove(&change.address).unwrap_or_default();
            // Of what every apply remakes, no plan can tell whether a new variable goes into it.
            let is_opaque = has_new_variables
                && own.is_empty()
                && known(real_differences(&change.before, &change.after)).is_empty();
            let pending =
                self.of_new_values(change, old_changes.get(&change.address).copied().filter(|_| !is_opaque));
            own.retain(|drift| drift.cause == Cause::Outside || pending.is_none());
            found.extend(own.into_iter().chain(pending));
        }
        let failed_before = |address: &str| as_applied.failed_checks.iter().any(|(own, _)| own == address);
        found.extend(self.of_checks(current, failed_before));
        found
    }

    /// For a plan with the values of the last apply.
    pub fn of(&self, plan: &EnginePlan) -> Vec<Drift> {
        [self.of_resources(plan), self.of_checks(plan, |_| true)].concat()
    }

    /// An assertion that fails only with today's values is pending.
    fn of_checks(&self, plan: &EnginePlan, fails_as_applied: impl Fn(&str) -> bool) -> Vec<Drift> {
        let failed = plan.failed_checks.iter().filter(|(address, _)| !self.muted.covers(address, None));
        let drift = |(address, message): &(String, String)| {
            let cause = if fails_as_applied(address) { Cause::Outside } else { Cause::Pending };
            Drift { message: Some(message.clone()), ..Drift::new(address.clone(), cause, Vec::new()) }
        };
        failed.map(drift).collect()
    }

    /// The same, without the assertions.
    pub fn of_resources(&self, plan: &EnginePlan) -> Vec<Drift> {
        let direct: Vec<Option<Vec<Drift>>> = plan.changes.iter().map(|change| self.direct(change)).collect();
        let causes: HashSet<(String, Cause)> = direct
            .iter()
            .flatten()
            .flatten()
            .map(|drift| (without_keys(&drift.address), drift.cause))
            .collect();
        (plan.changes.iter().zip(direct))
            .flat_map(|(change, direct)| {
                direct.unwrap_or_else(|| self.knock_on(change, plan, &causes).into_iter().collect())
            })
            .collect()
    }

    /// None if nothing that is known about the resource itself explains the change.
    fn direct(&self, change: &PlannedChange) -> Option<Vec<Drift>> {
        let wanted = known(real_differences(&change.before, &change.after));
        let Some(recorded) = self.baseline.get(&change.raw_address) else {
            let cause = if change.before.is_null() { Cause::Pending } else { Cause::Outside };
            return Some(self.drift(change, cause, towards_after(wanted)).into_iter().collect());
        };
        if change.after.is_null() || change.is_tainted() || !(change.keeps_the_object() || change.replaces())
        {
            return Some(self.drift(change, Cause::Pending, Vec::new()).into_iter().collect());
        }
        if wanted.is_empty() && !change.before.is_null() {
            return None;
        }
        let left = as_in_plan(&recorded.attributes, &change.before, &change.after);
        let mut moved = real_differences(&left, &change.before);
        moved.retain(|difference| touches(&wanted, difference));
        // A new object takes defaults and spellings afresh, so only what forces it counts as wanted.
        let is_remade_for_outside = change.before.is_null() || (change.replaces() && !moved.is_empty());
        let mut newly_wanted = real_differences(&left, &change.after);
        newly_wanted.retain(|difference| !satisfies(&difference.before, &difference.after));
        let is_pending = |difference: &Difference| {
            let forces = change.forcing.iter().any(|name| overlap(name, &difference.path));
            touches(&newly_wanted, difference)
                || (!touches(&moved, difference) && (!is_remade_for_outside || forces))
        };
        let pending: Vec<Difference> =
            wanted.iter().filter(|difference| is_pending(difference)).cloned().collect();

        let is_outside = change.before.is_null() || !moved.is_empty();
        if change.before.is_null() {
            // Every attribute of what is gone differs. The one that helps to look for it is its id.
            moved = real_differences(&left, &change.before);
            moved.retain(|difference| difference.path == "id");
        }
        let deviations = moved.into_iter().map(|Difference { path, before, after }| Deviation {
            path,
            expected: before,
            actual: after,
        });
        let outside = is_outside.then(|| self.drift(change, Cause::Outside, deviations.collect()));
        let pending =
            (!pending.is_empty()).then(|| self.drift(change, Cause::Pending, towards_after(pending)));
        Some([outside, pending].into_iter().flatten().flatten().collect())
    }

    /// A change that only follows from another has that one's cause. With none, it is made at every
    /// apply, as for a `timestamp()`, and is no drift.
    fn knock_on(
        &self,
        change: &PlannedChange,
        plan: &EnginePlan,
        causes: &HashSet<(String, Cause)>,
    ) -> Option<Drift> {
        let Recorded { dependencies, .. } = self.baseline.get(&change.raw_address)?;
        // A mere `depends_on` passes no value on.
        let is_triggered = change.reason.as_deref() == Some("replace_by_triggers");
        let passed_on = || dependencies.iter().filter(|name| is_triggered || plan.passes_on(name));
        let follows = |cause: &Cause| passed_on().any(|name| causes.contains(&(name.clone(), *cause)));
        let cause = [Cause::Pending, Cause::Outside].into_iter().find(follows)?;
        let wanted = to_be_known(change);
        let drift = (change.replaces() || !wanted.is_empty())
            .then(|| self.drift(change, cause, towards_after(wanted)))?;
        drift.map(|drift| Drift { follows: true, ..drift })
    }

    /// What today's values add to `old`, the change that those of the last apply would make.
    fn of_new_values(&self, change: &PlannedChange, old: Option<&PlannedChange>) -> Option<Drift> {
        let mut wanted = known(real_differences(&change.before, &change.after));
        let is_new_action = old.is_none_or(|old| old.actions != change.actions);
        if let Some(old) = old {
            let added = real_differences(&old.after, &change.after);
            wanted.retain(|difference| touches(&added, difference));
        }
        if wanted.is_empty() && is_new_action {
            wanted = to_be_known(change);
        }
        let counts = !wanted.is_empty() || (is_new_action && !change.does("update"));
        counts.then(|| self.drift(change, Cause::Pending, towards_after(wanted)))?
    }

    /// None if it is muted.
    fn drift(&self, change: &PlannedChange, cause: Cause, mut attributes: Vec<Deviation>) -> Option<Drift> {
        let is_muted = |path: Option<&str>| self.muted.covers(&change.raw_address, path);
        let (had_attributes, stays) =
            (!attributes.is_empty(), !change.before.is_null() && !change.after.is_null());
        let echoes: HashSet<String> = attributes.iter().flat_map(echoes_of).collect();
        attributes.retain(|Deviation { path, .. }| !echoes.contains(path) && !is_muted(Some(path)));
        if change.after.is_null() {
            attributes.clear();
        }
        let is_all_muted = is_muted(None) || (stays && had_attributes && attributes.is_empty());
        (!is_all_muted).then(|| Drift {
            attributes,
            tainted: change.is_tainted(),
            ..Drift::new(change.address.clone(), cause, change.actions.clone())
        })
    }
}

/// Whether an apply that wanted `wanted` could have left `left`. Providers fill in what is not set, and
/// change case, a final dot, the order of a set and the layout of JSON.
fn satisfies(left: &Value, wanted: &Value) -> bool {
    let as_json =
        |text: &str| serde_json::from_str::<serde_json::Value>(text).ok().filter(|json| json.is_object());
    let null = Value::null();
    match (&left.data, &wanted.data) {
        (_, Data::Null | Data::Unknown) => true,
        (Data::Text(left), Data::Text(text)) if !wanted.secret => {
            left.trim_end_matches('.').eq_ignore_ascii_case(text.trim_end_matches('.'))
                || as_json(left).is_some_and(|left| Some(left) == as_json(text))
        }
        (Data::List(left), Data::List(wanted)) => {
            left.len() == wanted.len()
                && wanted.iter().all(|item| left.iter().any(|own| satisfies(own, item)))
        }
        (Data::Map(_), Data::Map(wanted)) => {
            wanted.iter().all(|(key, entry)| satisfies(left.get(&key.text).unwrap_or(&null), entry))
        }
        _ => real_differences(left, wanted).is_empty(),
    }
}

fn echoes_of(Deviation { path, .. }: &Deviation) -> impl Iterator<Item = String> {
    ECHOES.iter().filter_map(|(name, echo)| {
        let rest = path.strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with('.'))?;
        Some(format!("{echo}{rest}"))
    })
}

fn known(mut differences: Vec<Difference>) -> Vec<Difference> {
    differences.retain(|difference| difference.after.data != Data::Unknown);
    differences
}

/// The attributes that get a value only at apply. Of a replacement, only those that force it.
fn to_be_known(change: &PlannedChange) -> Vec<Difference> {
    let mut differences = real_differences(&change.before, &change.after);
    if change.does("create") {
        differences.retain(|difference| change.forcing.iter().any(|name| overlap(name, &difference.path)));
    }
    differences
}

fn towards_after(differences: Vec<Difference>) -> Vec<Deviation> {
    let deviation = |Difference { path, before, after }| Deviation { path, expected: after, actual: before };
    differences.into_iter().map(deviation).collect()
}

fn touches(differences: &[Difference], other: &Difference) -> bool {
    differences.iter().any(|difference| overlap(&difference.path, &other.path))
}

/// Whether one path is the other, or leads into it.
fn overlap(one: &str, other: &str) -> bool {
    let leads_into = |outer: &str, inner: &str| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| outer.is_empty() || rest.is_empty() || rest.starts_with(['.', '[']))
    };
    leads_into(one, other) || leads_into(other, one)
}

/// A state wraps a value of no fixed type as `{value, type}`, and a plan does not.
fn as_in_plan(recorded: &Value, before: &Value, after: &Value) -> Value {
    let is_wrapper = |value: &Value| {
        value.as_map().is_some_and(|map| map.len() == 2 && map.contains("type") && map.contains("value"))
    };
    if let Some(inner) = recorded.get("value").filter(|_| is_wrapper(recorded))
        && !is_wrapper(before)
        && !is_wrapper(after)
    {
        return Value { secret: recorded.secret || inner.secret, ..inner.clone() };
    }
    let null = Value::null();
    let data = match &recorded.data {
        Data::Map(entries) => Data::Map(
            (entries.iter())
                .map(|(key, value)| {
                    let [before, after] = [before, after].map(|side| side.get(&key.text).unwrap_or(&null));
                    (key.clone(), as_in_plan(value, before, after))
                })
                .collect(),
        ),
        Data::List(items) => {
            let [before, after] = [before, after].map(|side| side.children().next().unwrap_or(&null));
            Data::List(items.iter().map(|item| as_in_plan(item, before, after)).collect())
        }
        other => other.clone(),
    };
    Value { data, ..recorded.clone() }
}
