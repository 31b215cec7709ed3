//! Runs one operation, given a request and a host. Nothing here can reach the store.

mod abilities;
mod code_choices;
mod components;
mod fields;
mod keys;
mod limits;
mod machine;
mod programs;
mod script;
mod terraform;
mod uploaded;

pub use abilities::{abilities, may_protect};
pub use code_choices::{chooses_no_code, code_choices, source_from_outside};
pub use components::{ComponentSettings, ComponentTask, REPAIR_CHILD, deployment_named, written_settings};
pub use keys::writes_unnamed_secrets;
pub use limits::{add_limits, limit_of};
pub use machine::Machine;
pub use script::{CTX_COMMAND, CTX_SOCKET, ask_context, attachments, python_json, python_on_path};
pub use terraform::{
    ADOPT, EXEC, EXEC_TO_READ, EXPORT, EngineCommand, Exported, FINISH_MOVE, Reach, SYNC_STATE,
};
pub use terraform::{
    Amended, CHANGE_ENGINE, FETCH_ENGINE, Kept, PUSH_STATE, REPAIR, UNLOCK, amended, check_null_read,
    engine_node, fingerprints_of, has_other_values, is_about_protection, kept_of, local_source,
    mark_credentials, objection_to_state, objects_in, refuse_protected, resources_in, time_limit,
    types_to_scaffold,
};
pub use terraform::{Declarations, Declared, has_configuration, is_configuration};
pub use terraform::{
    EditedState, Place, StateEditor, Target, Transfer, declared_moves, is_encrypted_state, undoing,
};
pub use terraform::{LOCATE_STATE, Overlap, StateLocation, UnloggedHistory};
pub use terraform::{Promotion, UNTRACKED_RESOURCES, is_made_by_an_apply, promotion_of, written_variables};
pub use terraform::{ProviderSource, engines_on_path, provider_sources};
pub use terraform::{ReadFiles, UsedPaths, holds_state, is_cache, is_state_file, mark_of_state_in};
pub use terraform::{discovery, relay};
pub use terraform::{
    mark_module_properties, mark_module_property, mark_parameters, mark_undecided_inputs,
    mark_undecided_parameters, report_sensitive_variables, sensitive_attributes_of, sensitive_variables_in,
    sensitive_variables_of, source_id, take_sensitive_variables,
};
pub use uploaded::environment::remove_plugin_environment;

use std::collections::HashSet;
use std::path::PathBuf;

use crate::blueprint::{Node, Operation, RUN_SCRIPT, RUN_UPLOADED, Topology};
use crate::model::{Answer, Context, DeploymentKey, Effect, Error, Host, Map, Outcome, Request, Result};

enum Task {
    Terraform(terraform::Task),
    Keys(keys::Task),
    Component(ComponentTask),
    Script,
    Uploaded,
}

impl Task {
    fn named(implementation: &str) -> Option<Self> {
        (terraform::Task::named(implementation).map(Self::Terraform))
            .or_else(|| keys::Task::named(implementation).map(Self::Keys))
            .or_else(|| ComponentTask::named(implementation).map(Self::Component))
            .or_else(|| (implementation == RUN_SCRIPT).then_some(Self::Script))
            .or_else(|| (implementation == RUN_UPLOADED).then_some(Self::Uploaded))
    }

    /// Refuses what it would not honour.
    fn check(&self, operation: &Operation) -> Result<()> {
        match self {
            Self::Script => script::check(operation),
            Self::Uploaded => Ok(()),
            // A blueprint could get around approval with some of them.
            Self::Terraform(_) | Self::Component(_)
                if operation.plain_implementation().contains(".kedge.") =>
            {
                Err(Error::new(format!("`{}` is for kedge's own use", operation.plain_implementation())))
            }
            Self::Terraform(task) => task.check_inputs(&operation.inputs),
            Self::Keys(task) => task.check_inputs(&operation.inputs),
            Self::Component(task) => task.check_inputs(&operation.inputs),
        }
    }
}

pub fn run(request: &Request, machine: &Machine, host: &dyn Host) -> Outcome {
    let mut runtime_properties = Map::new();
    let result = match Task::named(&request.implementation) {
        Some(Task::Terraform(task)) => {
            let mut result = task.run(request, machine, host, &mut runtime_properties);
            if let Ok(Answer::Preview(preview)) = &mut result {
                preview.foreseen.iter_mut().for_each(|own| mark_module_properties(&mut own.properties));
            }
            mark_module_properties(&mut runtime_properties);
            result
        }
        Some(Task::Keys(task)) => task.run(request, machine, host, &mut runtime_properties),
        Some(Task::Script) => script::run(request, machine, host),
        Some(Task::Uploaded) => uploaded::run(request, machine, host),
        Some(Task::Component(_)) | None => Err(unsupported(&request.implementation)),
    };
    Outcome { runtime_properties, result }
}

/// Whether the operation has something to fetch or check before a workflow touches any node.
pub fn needs_preparation(implementation: &str) -> bool {
    terraform::Task::named(implementation).is_some_and(terraform::Task::needs_preparation)
        || ComponentTask::named(implementation).is_some_and(ComponentTask::needs_preparation)
}

/// An operation with an effect can be planned, and needs approval where that is required.
pub fn effect(implementation: &str, inputs: &Map) -> Effect {
    match Task::named(implementation) {
        Some(Task::Component(task)) => task.effect(inputs),
        Some(Task::Terraform(task)) => task.effect(),
        Some(Task::Script | Task::Uploaded | Task::Keys(_)) => Effect::Unforeseeable,
        None => Effect::None,
    }
}

/// Whether the operation takes a resource that exists already into a state.
pub fn imports(implementation: &str) -> bool {
    terraform::Task::named(implementation) == Some(terraform::Task::Import)
}

/// Whether an operation that has no effect on resources changes what is managed, from where, or with which engine.
pub fn changes_setup(implementation: &str) -> bool {
    use terraform::Task::{ChangeEngine, FetchEngine, Import, MigrateState};
    implementation == EXEC
        || matches!(
            terraform::Task::named(implementation),
            Some(Import | MigrateState | FetchEngine | ChangeEngine)
        )
}

/// The keys of the secrets that the node is known to set.
pub fn secrets_written(node: &Node) -> Vec<String> {
    [terraform::secrets_written(node), keys::secrets_written(node)].concat()
}

/// The same for one instance, whose `node` has its functions evaluated.
pub fn secrets_of_instance(node: &Node, deployment_id: &str, instance_id: &str) -> Vec<String> {
    [secrets_written(node), keys::default_secrets(deployment_id, instance_id)].concat()
}

/// The node whose properties the operation needs beside its own.
pub fn runs_on<'a>(implementation: &str, node: &'a Node) -> Option<&'a str> {
    terraform::Task::named(implementation)
        .filter(|task| task.needs_engine_node())
        .and(terraform::engine_node(node))
}

/// Every reason why kedge cannot run `node`, beside those of `add_limits`. In `properties`, what only a run can tell is unknown.
pub fn refusals(topology: &Topology, node: &Node, properties: &Map) -> Vec<Error> {
    let of_relationships = node.relationships.iter().flat_map(|relationship| {
        relationship.source_operations.iter().chain(&relationship.target_operations)
    });
    let mut errors = Vec::new();
    for (name, operation) in node.operations.iter().chain(of_relationships) {
        let task = Task::named(operation.plain_implementation());
        let checked = task.map_or(Ok(()), |task| task.check(operation));
        errors.extend(checked.err().map(|error| error.within(format!("operation `{name}`"))));
    }
    errors.extend(terraform::refusals(topology, node, properties));
    errors.extend(keys::refusals(node, properties));
    errors.extend(components::refusal(node, properties));
    errors.into_iter().map(|error| error.within(format!("node `{}`", node.id))).collect()
}

fn unsupported(implementation: &str) -> Error {
    let limit = limit_of(implementation);
    Error::new(limit.message).help(limit.help)
}

/// The folder in which an engine has left what is not stored yet. In doubt, there is one.
pub fn unstored_run(machine: &Machine, deployment: DeploymentKey, instance_id: &str) -> Option<PathBuf> {
    Some(terraform::run_folder(machine.instance_folder(deployment, instance_id)))
        .filter(|run| !matches!(run.try_exists(), Ok(false)))
}

/// The deployment's instance folders in which an engine's run is under way, or was cut short.
pub fn folders_with_a_run(machine: &Machine, deployment: DeploymentKey) -> Result<HashSet<PathBuf>> {
    let folder = machine.deployment_folder(deployment);
    let listed = match std::fs::read_dir(&folder) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => return Ok(HashSet::new()),
        listed => listed.and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect()),
    };
    let mut folders: HashSet<PathBuf> = listed.context(|| format!("cannot read {}", folder.display()))?;
    // No instance's folder has a dot in its name, but the one that scripts share has.
    folders.retain(|instance| {
        instance.extension().is_none()
            && !matches!(terraform::run_folder(instance.clone()).try_exists(), Ok(false))
    });
    Ok(folders)
}
