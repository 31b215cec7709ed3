//! Marks the confidential values that a deployment has stored without a mark.
//!
//! That happens in a home of an earlier format, and when a run finds a sensitive variable in a source that could not
//! be read before. What was masked only because that source was unread is then shown again. Marking changes no
//! value, and may be repeated.

use std::collections::{HashMap, HashSet};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::create::mark_passwords;
use crate::blueprint::{self, Blueprint, Call, Topology};
use crate::executor::{Deployment, RestrictedTexts, StoredRuntime, View};
use crate::manager::blueprints::files::BlueprintFiles;
use crate::manager::changes::{ChangeSpec, Definition, Work};
use crate::manager::{Deployments, Manager};
use crate::model::{
    BlobId, DeploymentKey, DriftReport, Event, EventKind, Map, ResourceDiff, Result, Secrets, Value, decide,
    from_deep_json,
};
use crate::plugin::{self, abilities};
use crate::store::{
    BlueprintDetails, Column, DeploymentDetails, Execution, PlanDetails, Schedule, StoredPlan, Trigger,
};

struct Marking<'a> {
    manager: &'a Manager,
    key: DeploymentKey,
    sensitive_variables: Vec<(String, String)>,
    read_sources: Vec<(String, BlobId)>,
    /// The topology in force, unless the deployment is deleted.
    current: Option<&'a Topology>,
    /// The values that still feed an unread source, in the topology in force or in a plan.
    undecided: Vec<Value>,
    /// The blueprints are cached by archive. One that no longer loads is None.
    blueprints: HashMap<BlobId, Option<Blueprint>>,
    secret_inputs: HashSet<String>,
    secrets: Secrets,
}

impl Deployments<'_> {
    pub(in crate::manager) fn mark_unmarked_deployments(&self) -> Result<()> {
        let unmarked = self.store.unmarked_deployments()?;
        unmarked.iter().try_for_each(|(key, id)| self.mark_deployment(*key, id.as_deref(), None))
    }

    /// Marks values after a run has stored all but its end. Returns the run's saved plan as it then is.
    pub(in crate::manager) fn mark_after(
        &self,
        execution: &Execution,
        plan: Option<StoredPlan>,
    ) -> (Option<StoredPlan>, Result<()>) {
        let marked_plan = || {
            let mut unmarked = self.store.unmarked_deployments()?.into_iter();
            let Some((key, id)) = unmarked.find(|(key, _)| *key == execution.deployment) else {
                return Ok(None);
            };
            self.mark_deployment(key, id.as_deref(), Some(&execution.id))?;
            plan.as_ref().map(|plan| self.plans().get(&plan.id)).transpose()
        };
        match marked_plan() {
            Ok(marked) => (marked.or(plan), Ok(())),
            Err(error) => (None, Err(error)),
        }
    }

    /// A deleted one has no `id`, and only its executions are left.
    fn mark_deployment(
        &self,
        key: DeploymentKey,
        id: Option<&str>,
        own_execution: Option<&str>,
    ) -> Result<()> {
        // One that is damaged must not keep the home from opening.
        let deployment = id.and_then(|id| self.load(&self.get(id).ok()?).ok());
        deployment.iter().try_for_each(|deployment| self.read_applied_sources(deployment))?;
        let mut marking = Marking {
            manager: self,
            key,
            sensitive_variables: self.store.sensitive_variables(key)?,
            read_sources: self.store.read_sources(key)?,
            current: deployment.as_ref().map(|deployment| &deployment.topology),
            undecided: Vec::new(),
            blueprints: HashMap::new(),
            secret_inputs: HashSet::new(),
            secrets: Secrets::default(),
        };
        deployment.iter().try_for_each(|deployment| marking.mark_current_plan(deployment))?;
        marking.mark_what_was_given()?;
        own_execution.iter().try_for_each(|id| {
            self.store
                .rewrite(key, Column::ParametersOf(id), |parameters| marking.decide_parameters(parameters))
        })?;
        deployment.iter().try_for_each(|deployment| marking.drop_secret_labels(deployment))?;
        marking.mark_what_was_made()?;
        deployment.iter().try_for_each(|deployment| marking.mark_runtime_properties(deployment))?;
        if own_execution.is_none() {
            deployment.iter().try_for_each(|deployment| marking.mark_what_was_repeated(deployment))?;
        }
        self.store.set_marked(key, own_execution)
    }

    /// Runs report the sensitive variables that they find, but those of an earlier kedge have not.
    fn read_applied_sources(&self, deployment: &Deployment) -> Result<()> {
        let key = deployment.stored.key;
        if !self.store.read_sources(key)?.is_empty() {
            return Ok(());
        }
        for instance in deployment.instances.iter().filter(|own| is_module(deployment, &own.id)) {
            let names = self.store.record(key, &instance.id).and_then(|record| {
                plugin::sensitive_variables_of(
                    record.as_ref(),
                    |blob| self.store.blob(blob),
                    &self.home.machine,
                )
            });
            // A source that cannot be read stays unread, and so what feeds it is masked.
            if let Ok(Some(names)) = names {
                let source = plugin::source_id(&deployment.topology.nodes[&instance.node_id], &Map::new());
                self.store.note_source(key, &instance.node_id, source.as_ref(), &names)?;
            }
        }
        Ok(())
    }
}

impl Marking<'_> {
    fn mark_current_plan(&mut self, Deployment { stored, .. }: &Deployment) -> Result<()> {
        let (store, key) = (&self.manager.store, self.key);
        let Ok(blueprint) = self.manager.blueprints().get(&stored.blueprint_id) else { return Ok(()) };
        store.rewrite(key, Column::Topology, |plan| {
            self.mark_topology(plan, &stored.details.archive, &blueprint.details, true)
        })
    }

    /// Marks the inputs and parameters.
    fn mark_what_was_given(&mut self) -> Result<()> {
        let (store, key) = (&self.manager.store, self.key);
        store.rewrite(key, Column::PlanSpec, |spec| self.mark_spec(spec))?;
        store.rewrite(key, Column::PlanDetails, |details: &mut PlanDetails| {
            decide(details, &self.undecided)
        })?;
        store.rewrite(key, Column::ExecutionSpec, |spec| self.mark_spec(spec))?;
        store.rewrite(key, Column::RevisionDefinition, |definition| self.mark_definition(definition))?;
        store.rewrite(key, Column::ExecutionParameters, |parameters| self.mark_parameters(parameters))?;
        store.rewrite(key, Column::Trigger, |trigger: &mut Trigger| {
            self.mark_parameters(&mut trigger.parameters);
            self.decide_parameters(&mut trigger.parameters);
        })?;
        store.rewrite(key, Column::Schedule, |schedule: &mut Schedule| {
            self.mark_parameters(&mut schedule.parameters);
            self.decide_parameters(&mut schedule.parameters);
            self.redact(schedule.last_run.iter_mut().flat_map(|run| &mut run.error));
        })
    }

    /// All in which a secret can only be recognised by its text.
    fn mark_what_was_made(&self) -> Result<()> {
        let (store, key) = (&self.manager.store, self.key);
        if self.secrets.is_empty() && self.secret_inputs.is_empty() {
            return Ok(());
        }
        store.rewrite(key, Column::PlanDetails, |details| self.mark_saved_plan(details))?;
        store.rewrite(key, Column::StateSecrets, |own: &mut Secrets| own.add_all(self.secrets.clone()))?;
        store.rewrite(key, Column::ExecutionError, |error: &mut String| self.redact([error]))?;
        store.rewrite(key, Column::Event, |event: &mut Event| self.redact([&mut event.message]))?;
        store.rewrite(key, Column::SystemProperty, |value| self.secrets.mark(value))?;
        store.rewrite(key, Column::DriftReport, |report: &mut DriftReport| {
            self.redact(&mut report.error);
            for node in &mut report.nodes {
                self.redact(&mut node.error);
                for drift in &mut node.changes {
                    self.redact(std::iter::once(&mut drift.address).chain(&mut drift.message));
                    let sides =
                        drift.attributes.iter_mut().flat_map(|own| [&mut own.expected, &mut own.actual]);
                    sides.for_each(|side| self.secrets.mark(side));
                }
            }
        })
    }

    fn mark_saved_plan(&self, details: &mut PlanDetails) {
        let is_secret = |path: &str| {
            let mut ends = path.match_indices(['.', '[']).map(|(end, _)| end).chain([path.len()]);
            ends.any(|end| self.secret_inputs.contains(&path[..end]))
        };
        for input in details.inputs.iter_mut().filter(|input| is_secret(&input.path)) {
            [&mut input.before, &mut input.after].into_iter().for_each(|side| side.secret |= !side.is_null());
        }
        for setting in &mut details.settings {
            [&mut setting.difference.before, &mut setting.difference.after]
                .into_iter()
                .for_each(|side| self.secrets.mark(side));
        }
        let previews =
            details.nodes.iter_mut().flat_map(|node| &mut node.tasks).flat_map(|task| &mut task.preview);
        for preview in previews {
            if let Some(documents) = &mut preview.documents {
                self.rewrite_blob(&mut documents.json, |plan: &mut Value| {
                    plan.children_mut().for_each(|part| self.secrets.mark(part));
                });
            }
            let Some(diff) = preview.diff_mut() else { continue };
            self.rewrite_blob(diff, |diffs: &mut Vec<ResourceDiff>| {
                for diff in diffs {
                    self.redact(std::iter::once(&mut diff.address).chain(&mut diff.from));
                    let sides = diff.attributes.iter_mut().flat_map(|own| [&mut own.before, &mut own.after]);
                    sides.for_each(|side| self.secrets.mark(side));
                }
            });
        }
    }

    /// One that cannot be read stays as it is, since nobody can be shown it either.
    fn rewrite_blob<T: Serialize + DeserializeOwned>(&self, id: &mut BlobId, edit: impl FnOnce(&mut T)) {
        let store = &self.manager.store;
        let rewritten = || {
            let mut content = from_deep_json(&store.blob(id).ok()?).ok()?;
            edit(&mut content);
            store.add_blob(self.key, &serde_json::to_vec(&content).ok()?).ok()
        };
        *id = rewritten().unwrap_or_else(|| id.clone());
    }

    fn mark_runtime_properties(&self, deployment: &Deployment) -> Result<()> {
        let store = &self.manager.store;
        store.runtime_property_names(self.key)?.iter().try_for_each(|(instance, name)| {
            store.rewrite(self.key, Column::RuntimeProperty(instance, name), |value: &mut Value| {
                self.secrets.mark(value);
                if !value.undecided_parts().is_empty() {
                    decide(value, &self.undecided);
                }
                if is_module(deployment, instance) {
                    plugin::mark_module_property(name, value);
                }
            })
        })
    }

    /// An earlier kedge has not marked what an instance made of another's state. So for a script any part of any
    /// state counts, and for a Module any part of the states that it reads directly.
    fn mark_what_was_repeated(&self, deployment: &Deployment) -> Result<()> {
        let (store, mut of_states) = (&self.manager.store, RestrictedTexts::default());
        for module in deployment.instances.iter().filter(|own| is_module(deployment, &own.id)) {
            of_states.learn(&store.runtime_properties(self.key, &module.id).unwrap_or_default().into());
        }
        store.rewrite(self.key, Column::Event, |event: &mut Event| {
            let is_of_a_script =
                event.origin.as_ref().is_some_and(|own| !is_module(deployment, &own.instance_id));
            if is_of_a_script && matches!(event.kind, EventKind::Log(_)) {
                event.message = of_states.with_public_headline(std::mem::take(&mut event.message));
            }
        })?;
        let names = store.runtime_property_names(self.key)?;
        for (position, instance) in deployment.instances.iter().enumerate() {
            let of_module =
                is_module(deployment, &instance.id).then(|| self.restricted_settings(deployment, position));
            let texts = of_module.as_ref().unwrap_or(&of_states);
            for (_, name) in names.iter().filter(|(id, _)| *id == instance.id) {
                store.rewrite(self.key, Column::RuntimeProperty(&instance.id, name), |value| {
                    texts.mark(value)
                })?;
            }
        }
        Ok(())
    }

    fn restricted_settings(&self, deployment: &Deployment, position: usize) -> RestrictedTexts {
        let (runtime, own) =
            (StoredRuntime::of(&self.manager.store, deployment, View::Now), deployment.reference(position));
        let mut texts = RestrictedTexts::default();
        let evaluated = |value| blueprint::evaluate(value, &deployment.topology, Some(&own), &runtime).ok();
        deployment.topology.nodes[&own.node_id]
            .properties
            .values()
            .filter_map(evaluated)
            .for_each(|value| texts.learn(&value));
        texts
    }

    fn mark_spec(&mut self, spec: &mut ChangeSpec) {
        for work in std::iter::once(&mut spec.work).chain(&mut spec.undo) {
            match work {
                Work::Workflow { parameters, .. } => self.mark_parameters(parameters),
                Work::Update { definition: Some(definition), .. } => self.mark_definition(definition),
                _ => {}
            }
        }
    }

    fn mark_definition(&mut self, Definition { topology, archive, blueprint, .. }: &mut Definition) {
        self.mark_topology(topology, archive, blueprint, false);
    }

    fn mark_topology(
        &mut self,
        topology: &mut Topology,
        archive: &BlobId,
        details: &BlueprintDetails,
        is_current: bool,
    ) {
        let blueprint = self.blueprints.entry(archive.clone()).or_insert_with(|| {
            let content = self.manager.store.blob(archive).ok()?;
            let mut blueprint =
                BlueprintFiles::stored(&self.manager.home, "", &content, details).ok()?.load().ok()?;
            blueprint.conceal_variables(&self.sensitive_variables);
            Some(blueprint)
        });
        if let Some(blueprint) = blueprint {
            let (mut inputs, had_undecided) =
                (topology.inputs.clone(), !undecided_in(&topology.inputs).is_empty());
            decide(&mut inputs, &[]);
            // An earlier kedge has run the sources of its revisions, without noting them as read.
            if had_undecided || is_current {
                plugin::mark_undecided_inputs(&mut inputs, blueprint, topology, &self.read_sources);
            }
            let left = undecided_in(&inputs);
            if let Ok(twin) = blueprint.topology(inputs) {
                if had_undecided {
                    decide(topology, &left);
                }
                topology.take_marks_of(&twin);
            }
            self.undecided.extend(left);
        }
        mark_passwords(topology);
        let secret = topology.inputs.iter().filter(|(_, input)| input.holds_secret());
        self.secret_inputs.extend(secret.map(|(name, _)| name.text.clone()));
        let properties = topology.nodes.values().flat_map(|node| node.properties.values());
        topology
            .inputs
            .values()
            .chain(properties)
            .for_each(|value| learn_outside_calls(value, &mut self.secrets));
    }

    fn decide_parameters(&self, parameters: &mut Map) {
        if let Some(topology) = self.current.filter(|_| !undecided_in(parameters).is_empty()) {
            decide(parameters, &[]);
            plugin::mark_undecided_parameters(parameters, topology, &self.read_sources);
        }
    }

    /// A label, a group or a display name cannot be masked. One that has turned out to be a secret goes.
    fn drop_secret_labels(&self, Deployment { stored, topology, .. }: &Deployment) -> Result<()> {
        let settings = &topology.deployment_settings;
        let written =
            topology.labels.values().flatten().chain(&settings.display_name).chain(&settings.default_groups);
        let texts = written.filter(|value| value.undecided).filter_map(Value::as_str);
        let secret: Vec<&str> = texts.filter(|text| self.secrets.redact(text) != *text).collect();
        let is_secret = |text: &String| secret.contains(&text.as_str());
        self.manager.store.rewrite(self.key, Column::DeploymentDetails, |details: &mut DeploymentDetails| {
            details.labels.retain(|(_, text)| !is_secret(text));
            details.groups.retain(|group| !is_secret(group));
            if is_secret(&details.display_name) {
                details.display_name.clone_from(&stored.id);
            }
        })
    }

    fn mark_parameters(&mut self, parameters: &mut Map) {
        plugin::mark_parameters(parameters, &self.sensitive_variables);
        let mut all = Value::from(parameters.clone());
        plugin::mark_credentials(&mut all);
        all.as_map().into_iter().for_each(|marked| parameters.take_marks_of(marked));
        parameters.values().for_each(|value| learn_outside_calls(value, &mut self.secrets));
    }

    fn redact<'t>(&self, texts: impl IntoIterator<Item = &'t mut String>) {
        texts.into_iter().for_each(|text| *text = self.secrets.redact(text));
    }
}

fn undecided_in(values: &Map) -> Vec<Value> {
    values.values().flat_map(Value::undecided_parts).collect()
}

/// What is written in a call is a name, or only a piece of a secret, such as a separator.
fn learn_outside_calls(value: &Value, secrets: &mut Secrets) {
    match Call::of(value) {
        Some(_) => {}
        None if value.secret => secrets.learn(value),
        None => value.children().for_each(|child| learn_outside_calls(child, secrets)),
    }
}

fn is_module(deployment: &Deployment, instance_id: &str) -> bool {
    let node = deployment.instance(instance_id).and_then(|own| deployment.topology.nodes.get(&own.node_id));
    node.is_some_and(|node| abilities(node).holds_state)
}
