//! `deployments update`, `apply` and `plan`: from what the user asks for to a change spec.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use super::definition::{Definition, InstanceIds, Member};
use super::spec::Work;
use super::{links, renamed};
use crate::blueprint::{Blueprint, Node, Topology};
use crate::executor::{Deployment, PLAN_SEPARATELY, WORKER_TAG};
use crate::manager::arguments::{self, Arguments, Given};
use crate::manager::blueprints::{Checked, id_is_taken};
use crate::manager::deployments::create::instantiate;
use crate::manager::{Changes, Start, Started, Upload};
use crate::model::{
    BlobId, BranchCommit, Error, InstanceState, Map, Package, PassedDown, Result, Reveal, Value, When, decide,
};
use crate::plugin::abilities;
use crate::store::{BlueprintDetails, StoredDeployment};
use crate::workflow::{self, Update};

/// This is what a user asks of an update: a new blueprint, new inputs, and which steps to skip or force.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct UpdateRequest {
    pub blueprint: Option<NewBlueprint>,
    #[serde(with = "arguments::as_written")]
    pub inputs: Arguments,
    /// These labels are added to the deployment's own.
    pub labels: Vec<(String, String)>,
    /// Read the old inputs anew, as the types that they now have.
    pub auto_correct_types: bool,
    /// Each name is a node or an instance.
    pub reinstall: Vec<String>,
    pub skip_install: bool,
    pub skip_uninstall: bool,
    pub skip_reinstall: bool,
    pub skip_drift_check: bool,
    pub force_reinstall: bool,
    pub ignore_failure: bool,
    pub install_first: bool,
    /// Whether to install also what has been uninstalled, or all of a deployment that was never installed.
    pub installs_all: bool,
    pub only_previews: bool,
    /// Whether to refuse a blueprint that has another version of a plugin.
    pub keeps_plugins: bool,
    #[serde(skip)]
    pub at_commit: Option<BranchCommit>,
    /// Whether an input that is not given goes back to its default.
    #[serde(skip)]
    pub replaces_inputs: bool,
    #[serde(skip)]
    pub instance_ids: InstanceIds,
}

/// This names the blueprint that an update moves a deployment to.
#[derive(Serialize, Deserialize)]
pub enum NewBlueprint {
    Stored(String),
    /// It is stored only once the change is.
    Files(Box<Upload>),
}

/// This says what to plan. Each address in `targets` and `replace` comes with a node or an instance.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PlanOf {
    /// This is None when a destroy is planned.
    pub update: Option<UpdateRequest>,
    pub targets: Vec<(String, String)>,
    pub replace: Vec<(String, String)>,
}

/// The blueprint that an update goes to, loaded.
pub struct Chosen {
    pub id: String,
    pub blueprint: Blueprint,
    pub archive: BlobId,
    pub details: BlueprintDetails,
    pub folder: Option<String>,
}

impl Changes<'_> {
    pub fn start_update(
        &self,
        stored: &StoredDeployment,
        request: &UpdateRequest,
        start: &Start,
    ) -> Result<Started> {
        let (lock, current) = self.executions().take(stored, start)?;
        let when = if request.skip_drift_check { When::IfChanged } else { When::IfChangedOrDrifted };
        let (work, _) = self.update_work(&current, request, when)?;
        let spec = start.spec(work)?;
        self.executions().start_change(current, spec, request.only_previews, start, lock)
    }

    /// Unlike an update, it fetches every source again and asks every engine.
    pub fn start_plan(&self, stored: &StoredDeployment, of: &PlanOf, start: &Start) -> Result<Started> {
        let (lock, current) = self.executions().take(stored, start)?;
        let (work, merged) = match &of.update {
            Some(request) => self
                .update_work(&current, request, When::Always)
                .map(|(work, merged)| (work, Some(merged)))?,
            None if of.targets.is_empty() => {
                (Work::Workflow { id: "uninstall".to_owned(), parameters: Map::new() }, None)
            }
            None => (Work::DestroyTargets, None),
        };
        let deployment = merged.as_ref().unwrap_or(&current);
        let mut spec = start.spec(work)?;
        (spec.targets, spec.replace) =
            (addressed(deployment, &of.targets)?, addressed(deployment, &of.replace)?);
        if let Work::Update { update, .. } = &mut spec.work
            && !of.targets.is_empty()
        {
            let named: HashSet<&String> =
                spec.targets.iter().chain(&spec.replace).map(|(id, _)| id).collect();
            let is_other = |node: &Node, id: &String| {
                (abilities(node).is_updated_in_place || node.is_removed) && !named.contains(id)
            };
            let others = deployment
                .instances
                .iter()
                .filter(|instance| is_other(&deployment.topology.nodes[&instance.node_id], &instance.id));
            update.left_alone = others.map(|instance| instance.id.clone()).collect();
        }
        self.executions().start_change(current, spec, true, start, lock)
    }

    pub(super) fn update_work(
        &self,
        current: &Deployment,
        request: &UpdateRequest,
        when: When,
    ) -> Result<(Work, Deployment)> {
        self.update_to(
            current,
            self.blueprint_for(&current.stored, request.blueprint.as_ref())?,
            request,
            when,
        )
    }

    /// Returns the work, and the deployment as that defines it.
    pub(in crate::manager) fn update_to(
        &self,
        current: &Deployment,
        chosen: Chosen,
        request: &UpdateRequest,
        when: When,
    ) -> Result<(Work, Deployment)> {
        let definition = self.new_definition(current, chosen, request)?;
        if request.keeps_plugins {
            check_same_plugins(&current.topology, &definition.topology)?;
        }
        let (merged, _) = self.merge(current, &definition)?;
        let update =
            Update { when, at_commit: request.at_commit.clone(), ..steps(current, &merged, request)? };
        Ok((
            Work::Update { update: Box::new(update), definition: Some(Box::new(definition)), back_to: None },
            merged,
        ))
    }

    fn new_definition(
        &self,
        current: &Deployment,
        chosen: Chosen,
        request: &UpdateRequest,
    ) -> Result<Definition> {
        let Chosen { id: blueprint_id, mut blueprint, archive, details, folder } = chosen;
        blueprint.conceal_variables(&self.store.sensitive_variables(current.stored.key)?);
        let mut kept = current.topology.inputs.clone();
        decide(&mut kept, &[]);
        let old = current
            .stored
            .details
            .follows_defaults
            .then(|| self.blueprints().get(&current.stored.blueprint_id));
        let old = old.transpose()?.map(|old| self.blueprints().load(&old)).transpose()?;
        let follows = |name: &str, value: &Value| {
            let defaults =
                [old.as_ref(), Some(&blueprint)].map(|own| own?.inputs().get(name)?.default.as_ref());
            matches!(defaults, [Some(before), Some(_)] if before == value)
        };
        let kept = kept.iter().filter(|(name, value)| {
            !request.replaces_inputs
                && blueprint.inputs().contains_key(&name.text)
                && !follows(&name.text, value)
        });
        let kept = kept.map(|(name, value)| match value.to_json(Reveal::Yes) {
            _ if !request.auto_correct_types || value.holds_secret() => {
                (name.clone(), Given::Typed(value.clone()))
            }
            serde_json::Value::String(text) => (name.clone(), Given::Text(text)),
            other => (name.clone(), Given::Text(other.to_string())),
        });
        let inputs: Arguments = kept
            .filter(|(name, _)| request.inputs.iter().all(|given| given.0 != *name))
            .chain(request.inputs.clone())
            .collect();
        let mut plan = self.deployments().checked_topology(
            &blueprint,
            arguments::typed(&inputs, blueprint.inputs())?,
            Some(&current.topology),
            &self.store.read_sources(current.stored.key)?,
        )?;
        plan.keep_scale_of(&current.topology)?;
        let instances = instantiate(&plan.instances()?, |planned| request.instance_ids.of(planned));
        let mut members: Vec<Member> = instances.iter().map(Member::of).collect();
        renamed::take_over(&mut members, &plan, current)?;
        let draft = Deployment::new(current.stored.clone(), plan, instances);
        let origin = details.scope.as_ref().filter(|_| blueprint_id != current.stored.blueprint_id);
        self.scopes().check_may_get_code(&current.stored, origin)?;
        self.deployments().check_references(blueprint.inputs(), &draft.topology.inputs, &draft)?;
        Ok(Definition {
            blueprint_id,
            archive,
            blueprint: details,
            topology: draft.topology,
            members,
            labels: request.labels.clone(),
            has_edit_log: true,
            unlogged: Default::default(),
            folder,
        })
    }

    /// Its files are kept with the deployment, since a plan or a revision can outlive the blueprint.
    fn blueprint_for(&self, stored: &StoredDeployment, new: Option<&NewBlueprint>) -> Result<Chosen> {
        let id = match new {
            None => &stored.blueprint_id,
            Some(NewBlueprint::Stored(id)) => id,
            Some(NewBlueprint::Files(upload)) => {
                let mut checked = self.blueprints().check_upload(upload)?;
                checked.details.made_for = upload.id.is_none().then(|| stored.id.clone());
                let archive = self.store.add_blob(stored.key, &checked.archive)?;
                let holds_them = |id| {
                    Ok::<_, Error>(
                        self.store.blueprint(id)?.map(|known| known.is(&archive, &checked.details)),
                    )
                };
                let id = match &upload.id {
                    Some(id) if holds_them(id)? == Some(false) => {
                        return Err(id_is_taken(id));
                    }
                    Some(id) => id.clone(),
                    None if holds_them(&stored.blueprint_id)? == Some(true) => stored.blueprint_id.clone(),
                    None => self.blueprints().new_blueprint_id(&stored.id)?,
                };
                let Checked { blueprint, details, folder, .. } = checked;
                return Ok(Chosen { id, blueprint, archive, details, folder });
            }
        };
        let known = self.blueprints().get(id)?;
        self.store.keep_blob(stored.key, &known.archive)?;
        let blueprint = self.blueprints().load(&known)?;
        Ok(Chosen { id: known.id, blueprint, archive: known.archive, details: known.details, folder: None })
    }
}

fn check_same_plugins(old: &Topology, new: &Topology) -> Result<()> {
    let [old, new] =
        [old, new].map(|own| own.nodes.values().flat_map(Node::packages).collect::<HashSet<_>>());
    let replaces = |new: &&&Package| old.iter().any(|old| old.name == new.name && old.version != new.version);
    new.iter().find(replaces).map_or(Ok(()), |new| {
        Err(Error::new(format!("the blueprint has the plugin `{}`, which is another version", new.id()))
            .help("leave out `--dont-update-plugins`, or name the old version in the import"))
    })
}

/// Works out which instances are installed, updated or uninstalled on the way from `current` to `merged`.
pub fn steps(current: &Deployment, merged: &Deployment, request: &UpdateRequest) -> Result<Update> {
    let named = request
        .reinstall
        .iter()
        .map(|name| instances_named(merged, name))
        .collect::<Result<Vec<_>>>()?
        .concat();
    // A deployment that is not installed only gets the new definition.
    let is_installed = current.instances.iter().any(|instance| instance.state.is_live());
    let new_names = renamed::new_names(current, merged);
    let as_json = |node: &Node, new_names: &HashMap<&str, &str>| {
        // Where a node's operations run, when they are planned, and what it was called are no part of what they make.
        let is_made_of = |name: &str| ![WORKER_TAG, PLAN_SEPARATELY, renamed::RENAMED_FROM].contains(&name);
        let mut properties: Map =
            node.properties.clone().into_iter().filter(|(name, _)| is_made_of(&name.text)).collect();
        let mut operations = node.operations.clone();
        // Nor is a plugin's version.
        operations.values_mut().for_each(|operation| operation.package = None);
        let inputs = operations.values_mut().flat_map(|operation| operation.inputs.values_mut());
        properties.values_mut().chain(inputs).for_each(|value| renamed::follow(value, new_names));
        crate::model::without_marks(serde_json::json!([node.type_hierarchy, properties, operations]))
    };
    let is_changed = |node: &&Node| {
        let old_name =
            new_names.iter().find(|(_, new)| **new == node.id).map_or(node.id.as_str(), |(old, _)| old);
        current
            .topology
            .nodes
            .get(old_name)
            .is_some_and(|old| as_json(old, &new_names) != as_json(node, &HashMap::new()))
    };
    let changed_nodes: HashSet<&String> =
        merged.topology.nodes.values().filter(is_changed).map(|node| &node.id).collect();

    let mut links = links::changes(current, merged);
    links.removed.retain(|_| !request.skip_uninstall);
    links.added.retain(|_| !request.skip_install);
    let mut update = Update {
        links,
        install_first: request.install_first,
        ignore_failure: request.ignore_failure,
        passed_down: PassedDown {
            skip_install: request.skip_install,
            skip_uninstall: request.skip_uninstall,
            skip_reinstall: request.skip_reinstall,
            install_first: request.install_first,
            ignore_failure: request.ignore_failure,
        },
        ..Update::default()
    };
    for instance in &merged.instances {
        let (id, is_changed) = (&instance.id, changed_nodes.contains(&instance.node_id));
        let must_reinstall = request.force_reinstall
            || !(request.skip_reinstall || workflow::can_update(&merged.topology.nodes[&instance.node_id]));
        let reinstalls = named.contains(id) || (is_changed && must_reinstall && instance.state.is_live());
        let installs = match instance.state {
            InstanceState::Started => false,
            InstanceState::Stopping
            | InstanceState::Stopped
            | InstanceState::Deleting
            | InstanceState::Deleted => request.installs_all,
            _ => is_installed || request.installs_all,
        };
        update.changed.extend(is_changed.then(|| id.clone()));
        update.install.extend(
            (!instance.is_removed && (reinstalls || (installs && !request.skip_install))).then(|| id.clone()),
        );
        update.uninstall.extend(
            (if instance.is_removed { !request.skip_uninstall } else { reinstalls }).then(|| id.clone()),
        );
    }
    Ok(update)
}

fn addressed(deployment: &Deployment, given: &[(String, String)]) -> Result<Vec<(String, String)>> {
    let mut each = Vec::new();
    for (name, address) in given {
        for id in instances_named(deployment, name)? {
            let instance = deployment.instance(&id).filter(|instance| !instance.is_removed);
            if !instance.is_some_and(|instance| {
                abilities(&deployment.topology.nodes[&instance.node_id]).can_be_planned
            }) {
                return Err(Error::new(format!(
                    "`{name}` is not a Module of the blueprint, so it has no `{address}`"
                )));
            }
            each.push((id, address.clone()));
        }
    }
    Ok(each)
}

/// `name` is a node, or one of its instances.
fn instances_named(deployment: &Deployment, name: &str) -> Result<Vec<String>> {
    let named =
        deployment.instances.iter().filter(|instance| instance.id == name || instance.node_id == name);
    let ids: Vec<String> = named.map(|instance| instance.id.clone()).collect();
    if ids.is_empty() {
        return Err(Error::not_found("node", name, &deployment.topology.nodes.keys().collect::<Vec<_>>()));
    }
    Ok(ids)
}
