//! Tells whether one plan does anything that another has not shown.

use indexmap::IndexSet;

use super::PullRequests;
use crate::model::{Data, Difference, PlanOutcome, Result, Value, listing};
use crate::store::{SettingKind, StoredPlan};

/// One thing that a plan does. Instances are told by their node, since a new one has another id in each plan.
struct Effect {
    /// A node, or the deployment's settings.
    owner: String,
    /// A resource, a setting or an operation, with what is done to it.
    what: (String, String),
    attributes: Vec<Difference>,
}

impl PullRequests {
    /// Names what `plan` does beyond `shown`, if there is anything.
    pub(super) fn effects_beyond(
        &self,
        plan: &StoredPlan,
        shown: Option<&StoredPlan>,
    ) -> Result<Option<String>> {
        let mut shown = shown.map(|own| self.effects(own)).transpose()?.unwrap_or_default();
        let mut beyond = IndexSet::new();
        for effect in self.effects(plan)? {
            match shown.iter().position(|own| own.covers(&effect)) {
                Some(place) => drop(shown.swap_remove(place)),
                None => drop(beyond.insert(format!("{}: {}", effect.owner, effect.what.0))),
            }
        }
        Ok((!beyond.is_empty()).then(|| listing(beyond)))
    }

    fn effects(&self, StoredPlan { details, deployment_id, .. }: &StoredPlan) -> Result<Vec<Effect>> {
        let effect = |owner: &str, subject: &str, action: String, attributes| Effect {
            owner: owner.to_owned(),
            what: (subject.to_owned(), action),
            attributes,
        };
        let mut effects = Vec::new();
        // The engine's plan shows what comes of a variable.
        for setting in details.settings.iter().filter(|own| own.kind != SettingKind::Variable) {
            let (owner, difference) =
                (setting.node_id.as_ref().unwrap_or(deployment_id), &setting.difference);
            effects.push(effect(owner, &difference.path, "set".to_owned(), vec![difference.clone()]));
        }
        for node in &details.nodes {
            let owner = &node.node_id;
            effects.extend(node.becomes.map(|state| effect(owner, "state", state.to_string(), Vec::new())));
            for task in &node.tasks {
                let preview = task.preview.as_ref();
                let diffs = preview.map(|own| self.plans().diff_of(own)).transpose()?.unwrap_or_default();
                // A script has no diff, so all that is shown is that it runs.
                if preview.is_none_or(|own| own.outcome != PlanOutcome::NoChanges && own.diff().is_none()) {
                    effects.push(effect(owner, &task.operation, "run".to_owned(), Vec::new()));
                }
                let upgrades = preview.iter().flat_map(|own| &own.upgrades);
                effects.extend(upgrades.map(|own| effect(owner, &own.name, own.after.clone(), Vec::new())));
                for diff in diffs {
                    let action = format!("{:?}", (diff.actions, diff.from));
                    effects.push(effect(owner, &diff.address, action, diff.attributes));
                }
            }
        }
        Ok(effects)
    }
}

impl Effect {
    fn covers(&self, other: &Self) -> bool {
        let is_shown = |new: &Difference| {
            self.attributes.iter().any(|own| match new.path.strip_prefix(&own.path) {
                Some("") => allows(&own.after, &new.after),
                Some(rest) => rest.starts_with(['.', '[']) && own.after.data == Data::Unknown,
                None => false,
            })
        };
        // A new resource that lacks a setting is another resource, while an update that lacks one only does less.
        let is_kept = |own: &Difference| {
            let is_around =
                |new: &Difference| new.path.starts_with(&own.path) || own.path.starts_with(&new.path);
            !own.after.is_known() || own.after.is_null() || other.attributes.iter().any(is_around)
        };
        (self.owner == other.owner && self.what == other.what)
            && other.attributes.iter().all(is_shown)
            && (!self.what.1.contains("create") || self.attributes.iter().all(is_kept))
    }
}

/// What was shown as unknown may turn out to be anything.
fn allows(shown: &Value, now: &Value) -> bool {
    match (&shown.data, &now.data) {
        (Data::Unknown, _) => true,
        (Data::List(shown), Data::List(now)) => {
            shown.len() == now.len() && shown.iter().zip(now).all(|(a, b)| allows(a, b))
        }
        (Data::Map(shown), Data::Map(now)) => {
            shown.names().count() == now.names().count()
                && now.iter().all(|(key, now)| shown.get(&key.text).is_some_and(|shown| allows(shown, now)))
        }
        _ => shown == now,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_same_action_with_the_values_that_were_shown_is_covered() {
        let effect = |action: &str, attributes: &[(&str, Value)]| Effect {
            owner: "web".to_owned(),
            what: ("a.b".to_owned(), action.to_owned()),
            attributes: (attributes.iter().cloned())
                .map(|(path, after)| Difference { path: path.to_owned(), before: Value::null(), after })
                .collect(),
        };
        let shown = effect(
            "update",
            &[("size", 2.into()), ("tags", Value::unknown()), ("ports", json!([80]).into())],
        );
        assert!(shown.covers(&effect("update", &[("size", 2.into()), ("tags.Name", "x".into())])));
        assert!(!shown.covers(&effect("update", &[("size", 20.into())])));
        assert!(!shown.covers(&effect("update", &[("size", Value::unknown())])));
        assert!(!shown.covers(&effect("update", &[("tags_all", "x".into())])));
        assert!(!shown.covers(&effect("update", &[("ports", json!([80, 22]).into())])));
        assert!(!shown.covers(&effect("delete", &[])));
        let shown = effect("create", &[("encrypted", true.into()), ("id", Value::unknown())]);
        assert!(shown.covers(&effect("create", &[("encrypted", true.into())])));
        assert!(!shown.covers(&effect("create", &[("id", Value::unknown())])));
    }
}
