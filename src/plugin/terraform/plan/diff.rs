//! A plan in short: how much it changes, and which attributes.

use super::marks::fill_unknown;
use super::{EnginePlan, declared_resources};
use crate::model::{Counts, Data, Difference, ResourceDiff, Secrets, Value, real_differences, without_keys};

impl EnginePlan {
    pub fn counts(&self) -> Counts {
        let count = |action| self.changes.iter().filter(|change| change.does(action)).count();
        Counts {
            add: count("create"),
            change: count("update"),
            destroy: count("delete"),
            r#move: self.moves.len(),
            import: self.imports.len(),
            forget: count("forget"),
            invoke: self.invocations.len(),
        }
    }

    /// `document` is the same plan, whole and marked.
    pub fn diff(&self, document: &Value, secrets: &Secrets) -> Vec<ResourceDiff> {
        let plain = |address, actions, attributes| ResourceDiff {
            address,
            actions,
            attributes,
            ..ResourceDiff::default()
        };
        let other = |address: &str, action: &str, from: Option<&String>| ResourceDiff {
            from: from.map(|from| secrets.redact(from)),
            ..plain(secrets.redact(address), vec![action.to_owned()], Vec::new())
        };
        let moves = self.moves.iter().map(|(to, from)| other(to, "move", Some(from)));
        let imports = self.imports.iter().map(|address| other(address, "import", None));
        let invocations = self.invocations.iter().map(|invocation| {
            let mut settings = invocation.settings.clone();
            settings.children_mut().for_each(|setting| secrets.mark(setting));
            ResourceDiff {
                attributes: real_differences(&Value::null(), &settings),
                ..other(&invocation.address, "invoke", invocation.triggered_by.as_ref())
            }
        });
        let declared = declared_resources(document);
        let resources = self.changes.iter().map(|change| {
            let mut attributes = real_differences(&change.before, &change.after);
            // A new object computes many attributes afresh, and they would bury those that were asked for.
            let written = declared.get(&without_keys(&change.raw_address));
            let is_asked_for = |path: &str| {
                let name = path.split(['.', '[']).next().unwrap_or_default();
                change.forcing.iter().any(|own| own == name)
                    || written.and_then(|written| written.get(name)).is_some_and(|argument| {
                        // The provider fills in the rest of a nested block.
                        argument.as_list().is_none()
                            || argument
                                .children()
                                .any(|block| path.split('.').skip(1).any(|step| block.get(step).is_some()))
                    })
            };
            attributes.retain(|Difference { path, before, after }| {
                after.data != Data::Unknown
                    || !change.does("create")
                    || is_asked_for(path)
                    || (path == "id" && !before.is_null())
            });
            // An address with an index does not tell which object it is.
            if let Some(id) = change.before.get("id").filter(|id| !id.is_null() && !change.before.secret)
                && attributes.iter().all(|difference| difference.path != "id")
            {
                attributes.push(Difference { path: "id".to_owned(), before: id.clone(), after: id.clone() });
            }
            attributes.sort_by_key(|difference| difference.path != "id");
            ResourceDiff {
                reason: change.reason.clone(),
                forcing: change.forcing.clone(),
                ..plain(change.address.clone(), change.actions.clone(), attributes)
            }
        });
        let outputs =
            document.get("output_changes").and_then(Value::as_map).into_iter().flat_map(|all| all.iter());
        let outputs = outputs.filter_map(|(name, change)| {
            let part = |name: &str| change.get(name).cloned().unwrap_or_default();
            let actions: Vec<String> =
                part("actions").children().filter_map(Value::as_str).map(str::to_owned).collect();
            let mut after = part("after");
            fill_unknown(&mut after, &part("after_unknown"));
            let attributes = real_differences(&part("before"), &after);
            (actions != ["no-op"]).then(|| plain(format!("output.{}", name.text), actions, attributes))
        });
        moves.chain(imports).chain(resources).chain(invocations).chain(outputs).collect()
    }
}
