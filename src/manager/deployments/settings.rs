//! A deployment's labels, display name and groups, from its blueprint and from the user.

use crate::api::labels::LabelRule;
use crate::blueprint;
use crate::blueprint::PARENT_LABEL;
use crate::executor::{Deployment, StoredRuntime, View};
use crate::manager::Deployments;
use crate::manager::blueprints::with_labels;
use crate::model::{Error, Mark, Result, Value};
use crate::store::StoredDeployment;

impl Deployments<'_> {
    pub fn labelled(&self, rules: &[LabelRule]) -> Result<Vec<StoredDeployment>> {
        let mut all = self.list()?;
        all.retain(|stored| rules.iter().all(|rule| rule.holds_for(&stored.details.labels)));
        Ok(all)
    }

    pub fn replace_labels(&self, id: &str, new: Vec<(String, String)>) -> Result<StoredDeployment> {
        self.edit_labels(id, |labels| {
            // `cfy` sends them in any order, and `get_label` can ask for one by its place.
            labels.retain(|label| new.contains(label));
            labels.extend(new);
            Ok(())
        })
    }

    /// Takes the deployment's lock, since a run would write its own copy of the labels back.
    pub fn edit_labels(
        &self,
        id: &str,
        edit: impl FnOnce(&mut Vec<(String, String)>) -> Result<()>,
    ) -> Result<StoredDeployment> {
        let _lock = self.locks().lock(&self.get(id)?)?;
        let (old, mut new) = (self.get(id)?, self.get(id)?);
        self.scopes().check_chooses_no_source(&old)?;
        edit(&mut new.details.labels)?;
        new.details.labels = with_labels([], &new.details.labels);
        if !old.label(PARENT_LABEL).eq(new.label(PARENT_LABEL)) {
            return Err(Error::new(format!(
                "the label `{PARENT_LABEL}` cannot be edited, since it says whose capabilities `{id}` reads"
            ))
            .help("give it when you create the deployment"));
        }
        if new.details.labels != old.details.labels {
            self.audited("deployment.labels", id).set_details(&new)?;
        }
        Ok(new)
    }

    /// Makes the blueprint's labels follow an update. The labels that a user gave, and the name, stay.
    pub(in crate::manager) fn follow_settings(
        &self,
        deployment: &mut Deployment,
        old: &Deployment,
        more_labels: &[(String, String)],
    ) -> Result<()> {
        let mut given = old.stored.details.labels.clone();
        let is_declared = |key: &String, text: &String| {
            let mut values = old.topology.labels.get(key).into_iter().flatten();
            values.any(|value| self.text_now(old, value).is_ok_and(|declared| declared == *text))
        };
        given.retain(|(key, text)| !is_declared(key, text));
        given.extend_from_slice(more_labels);
        let [was, is] =
            [old, &*deployment].map(|side| side.topology.deployment_settings.display_name.clone());
        self.apply_settings(deployment, &given, was == is)
    }

    /// Labels, the display name and groups are evaluated now, and not again until an update.
    pub(super) fn apply_settings(
        &self,
        deployment: &mut Deployment,
        given_labels: &[(String, String)],
        keeps_name: bool,
    ) -> Result<()> {
        // The parent comes first, since other labels may read its capabilities.
        for of_parent in [true, false] {
            let mut labels = deployment.topology.labels.clone();
            labels.retain(|key, _| !of_parent || key == PARENT_LABEL);
            for value in labels.values_mut().flatten() {
                *value = self.text_now(deployment, value)?.into();
            }
            deployment.stored.details.labels = with_labels(&labels, given_labels);
        }
        let settings = &deployment.topology.deployment_settings;
        let name = settings.display_name.as_ref().filter(|_| !keeps_name);
        let name = name.map(|name| self.text_now(deployment, name)).transpose()?;
        let groups = settings
            .default_groups
            .iter()
            .map(|group| self.text_now(deployment, group))
            .collect::<Result<_>>()?;
        let details = &mut deployment.stored.details;
        details.groups = groups;
        details.display_name = name.unwrap_or_else(|| details.display_name.clone());
        Ok(())
    }

    fn text_now(&self, deployment: &Deployment, written: &Value) -> Result<String> {
        let value = self.evaluate_ahead(deployment, written)?;
        let problem = match value.as_str() {
            Some(text) if matches!(value.mark(), Mark::Public | Mark::Undecided) => return Ok(text.to_owned()),
            Some(_) if value.secret => {
                "comes from a secret, or from an input that is `hidden` or feeds a sensitive variable, and every list of deployments would show it".to_owned()
            }
            Some(_) => "comes from a state or a source, and every list of deployments would show it".to_owned(),
            None => format!("must be text, but is {}", value.kind()),
        };
        Err(Error::new(format!("a label, group or display name {problem}"))
            .at(written.span.as_ref(), "this one"))
    }

    pub(in crate::manager) fn evaluate_ahead(&self, deployment: &Deployment, value: &Value) -> Result<Value> {
        blueprint::evaluate(
            value,
            &deployment.topology,
            None,
            &StoredRuntime::of(&self.scopes().store_for(&deployment.stored)?, deployment, View::AheadOfRun),
        )
    }
}
