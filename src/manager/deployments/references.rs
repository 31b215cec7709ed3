//! Inputs and parameters whose type names something in the home, such as `deployment_id`. The language
//! cannot tell whether that exists, or meets its constraints.

use indexmap::IndexMap;

use crate::blueprint::{Parameter, Runtime};
use crate::executor::{Deployment, StoredRuntime, View};
use crate::manager::Deployments;
use crate::model::{Error, Map, Result, TENANT, Value, suggestion};

/// What a value may name.
struct Candidate {
    value: String,
    /// What `name_pattern` is matched against.
    name: String,
    labels: Vec<(String, String)>,
}

impl Deployments<'_> {
    /// `own` is where a node, say, is looked for, unless a constraint names another deployment.
    pub(in crate::manager) fn check_references(
        &self,
        declared: &IndexMap<String, Parameter>,
        values: &Map,
        own: &Deployment,
    ) -> Result<()> {
        Error::all(declared.iter().filter_map(|(name, parameter)| {
            let error = self.check_reference(parameter, values.get(name)?, values, own).err()?;
            Some(error.at(parameter.span.as_ref(), "declared here").within(format!("`{name}`")))
        }))
    }

    fn check_reference(
        &self,
        parameter: &Parameter,
        value: &Value,
        siblings: &Map,
        own: &Deployment,
    ) -> Result<()> {
        let constraint =
            |name: &str| parameter.constraints.iter().find_map(|constraint| constraint.get(name));
        let Some(kind) = parameter.item_type.as_ref().or(parameter.type_name.as_ref()) else { return Ok(()) };
        let items: Vec<&Value> =
            if parameter.item_type.is_some() { value.children().collect() } else { vec![value] };
        let given: Vec<&str> =
            items.iter().filter_map(|item| item.as_str()).filter(|text| !text.is_empty()).collect();
        if given.is_empty() {
            return Ok(());
        }
        let from_sibling = |value: &Value| siblings.get(value.get("get_input")?.as_str()?);
        let other = constraint("deployment_id").and_then(|id| from_sibling(id).unwrap_or(id).as_str());
        let other = other.map(|id| self.load(&self.get(id)?)).transpose()?;
        let Some((noun, mut candidates)) = self.candidates(kind, other.as_ref().unwrap_or(own))? else {
            return Ok(());
        };

        if constraint("filter_id").is_some() {
            return Err(Error::new("the constraint `filter_id` is not supported")
                .help("kedge has no saved filters: use `labels` or `name_pattern`"));
        }
        let exist = candidates.len();
        candidates.retain(|candidate| {
            constraint("tenants")
                .is_none_or(|tenants| tenants.children().any(|tenant| tenant.as_str() == Some(TENANT)))
                && constraint("labels").is_none_or(|labels| candidate.has_labels(labels))
                && constraint("name_pattern").is_none_or(|pattern| candidate.fits(pattern))
        });
        let narrowed = if candidates.len() < exist { " that meets the constraints" } else { "" };
        let known = || candidates.iter().map(|candidate| candidate.value.as_str());
        Error::all(given.into_iter().filter(|given| !known().any(|known| known == *given)).map(|given| {
            Error::new(format!("there is no {noun} `{given}`{narrowed}")).help(suggestion(
                given,
                known(),
                "choices",
            ))
        }))
    }

    /// Returns None for a type that names nothing in the home.
    fn candidates(
        &self,
        kind: &str,
        deployment: &Deployment,
    ) -> Result<Option<(&'static str, Vec<Candidate>)>> {
        let named = |name: &String| Candidate { value: name.clone(), name: name.clone(), labels: Vec::new() };
        let nodes = || deployment.topology.nodes.values();
        Ok(Some(match kind {
            "deployment_id" => {
                let each = self.list()?.into_iter();
                (
                    "deployment",
                    each.map(|found| Candidate {
                        value: found.id,
                        name: found.details.display_name,
                        labels: found.details.labels,
                    })
                    .collect(),
                )
            }
            "blueprint_id" => {
                let each = self.blueprints().list()?.into_iter();
                (
                    "blueprint",
                    each.map(|found| Candidate { labels: found.details.labels, ..named(&found.id) })
                        .collect(),
                )
            }
            "secret_key" => {
                ("secret", self.secrets().list()?.iter().map(|secret| named(&secret.key)).collect())
            }
            "node_id" => ("node", nodes().map(|node| named(&node.id)).collect()),
            "node_type" => ("node type", nodes().flat_map(|node| &node.type_hierarchy).map(named).collect()),
            "node_instance" => {
                ("node instance", deployment.instances.iter().map(|instance| named(&instance.id)).collect())
            }
            "operation_name" => {
                ("operation", nodes().flat_map(|node| node.operations.keys()).map(named).collect())
            }
            "scaling_group" => {
                ("scaling group", deployment.topology.scaling_groups.keys().map(named).collect())
            }
            "capability_value" => {
                let runtime = StoredRuntime::of(&self.store, deployment, View::Now);
                let with_value = |name: &String| {
                    let value =
                        runtime.capability(&deployment.stored.id, name).ok().filter(|value| !value.secret)?;
                    Some(Candidate { value: value.as_str()?.to_owned(), ..named(name) })
                };
                (
                    "capability with the value",
                    deployment.topology.capabilities.keys().filter_map(with_value).collect(),
                )
            }
            _ => return Ok(None),
        }))
    }
}

impl Candidate {
    fn has_labels(&self, wanted: &Value) -> bool {
        let mut wanted = wanted.children().filter_map(Value::as_map).flat_map(Map::iter);
        wanted.all(|(key, value)| {
            self.labels.iter().any(|label| label.0 == key.text && Some(label.1.as_str()) == value.as_str())
        })
    }

    fn fits(&self, pattern: &Value) -> bool {
        let name = self.name.to_lowercase();
        pattern.as_map().into_iter().flat_map(Map::iter).all(|(rule, text)| {
            let text = text.as_str().unwrap_or_default().to_lowercase();
            match rule.text.as_str() {
                "contains" => name.contains(&text),
                "starts_with" => name.starts_with(&text),
                "ends_with" => name.ends_with(&text),
                _ => name == text,
            }
        })
    }
}
