//! Runs a function of an uploaded Python plugin as an operation.
//!
//! The function runs in a child process, under Cloudify's own dispatcher. That takes a loopback `endpoint` for its
//! manager, and `manager_api` answers there through the operation's `Host`.

mod creation;
mod ending;
mod endpoint;
pub(super) mod environment;
mod instances;
mod journal;
mod manager_api;

use std::env;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value as Json, json};

use super::Machine;
use super::script::Folder;
use crate::blueprint::{LIFECYCLE, PLUGIN_PROPERTIES};
use crate::model::{
    Answer, Context, Error, ErrorKind, Host, Level, PluginContext, Purpose, Request, Result, Reveal,
    ScriptContext, TENANT, is_a_check, locked,
};
use crate::process::{self, Manner, Watcher};
use creation::Earlier;
use endpoint::Endpoint;
use journal::Journal;
use manager_api::Session;

const RUNNER: &str = include_str!("../../../plugins/uploaded/run_plugin.py");
/// This leaves a create the time that the runner gives it, and some more to store what it has made.
const LONGEST_PATIENCE: Duration = Duration::from_secs(15);

pub fn run(request: &Request, machine: &Machine, host: &dyn Host) -> Result<Answer> {
    let folder = Folder::of(request, machine);
    let journal = Journal { folder: &folder, host, instance_id: &request.instance_id };
    if let Some(survivor) = folder.launcher().survivor()? {
        if request.purpose == Purpose::Recover && host.stop_requested().is_none() {
            return Err(Error::new("its plugin is still running").kind(ErrorKind::Busy));
        }
        host.log(Level::Info, "Waiting for the plugin, which has outlived the kedge that started it");
        process::adopt(&survivor, &mut Watch(host));
    }
    journal.close()?;
    if request.purpose != Purpose::Run {
        return Ok(Answer::Nothing);
    }
    let result = execute(request, machine, &journal);
    let closed = journal.close();
    Error::all(result.as_ref().err().cloned().into_iter().chain(closed.err())).and(result)
}

fn execute(request: &Request, machine: &Machine, journal: &Journal) -> Result<Answer> {
    let (Some(context), Some(plugin)) = (&request.script_context, &request.plugin_context) else {
        return Err(Error::new("the request names no operation"));
    };
    let Journal { folder, host, .. } = *journal;
    if !is_a_check(&context.operation) {
        journal.check_nothing_is_untracked(request.accepts_untracked)?;
    }
    let creates = creation::creates(context, plugin);
    let earlier = if creates { journal.earlier(request, context, plugin)? } else { Earlier::Nothing };
    if earlier == Earlier::Succeeded {
        return Ok(Answer::Nothing);
    }
    // A plugin that is told of no earlier try creates its resource again.
    let retry_number = context.retry_number.max((earlier == Earlier::Begun).into());
    let context = &ScriptContext { retry_number, ..context.clone() };
    let environment = environment::of(plugin, machine, host)?;
    folder.create()?;
    request.values().try_for_each(|value| journal.note_given(&value))?;
    let (endpoint, session) = (Endpoint::open()?, Session::new(request, context, plugin, journal));
    let input = folder.write("input.json", input(&session, &endpoint, creates)?.to_string())?;
    let command = process::Command {
        program: environment.join("bin/python"),
        args: vec!["-I".into(), folder.write("run_plugin.py", RUNNER)?.into(), folder.run.clone().into()],
        folder: folder.working.clone(),
        environment: variables(&environment, folder, &input)?,
        files: folder.launcher(),
    };
    if creates {
        journal.expect_a_resource(request, &context.operation, &plugin.function)?;
    }
    let exit =
        endpoint.serve_during(&|call| session.answer(call), || process::run(&command, &mut Watch(host)))?;
    // Like an apply, a create that has failed is not tried again unasked: it may have made what it had no time to note.
    let may_repeat = !creates || journal.has_stored()?;
    let answer =
        ending::judge(&plugin.function, context, &exit, folder).map_err(|error| match error.kind {
            ErrorKind::Transient if !may_repeat => error.kind(ErrorKind::Repeatable),
            _ => error,
        })?;
    if context.operation == format!("{LIFECYCLE}.delete") {
        journal.note_deleted()?;
    }
    let to_repeat = locked(&session.to_repeat).clone();
    Ok(if to_repeat.is_empty() || is_a_check(&context.operation) {
        answer
    } else {
        Answer::RepeatPoststart(to_repeat)
    })
}

/// What the dispatcher reads.
fn input(session: &Session, endpoint: &Endpoint, creates: bool) -> Result<Json> {
    let Session { request, context, plugin, journal, .. } = *session;
    let ScriptContext { operation, between, retry_number, max_retries, .. } = context;
    let PluginContext { package, function, resource_tags, .. } = plugin;
    let (own, mut inputs) = (&request.instance_id, request.inputs.clone());
    let properties = inputs.remove(PLUGIN_PROPERTIES).map_or(json!({}), |own| own.to_json(Reveal::Yes));
    let tags = journal.host.evaluate(&resource_tags.clone().into())?;
    journal.note_given(&tags)?;
    let peer =
        between.as_ref().map(|(source, target)| if source == own { (target, true) } else { (source, false) });
    let mut cloudify_context = json!({
        "type": "operation",
        "task_id": uuid::Uuid::new_v4().to_string(),
        "task_name": function,
        "execution_id": request.task.execution_id,
        "execution_token": endpoint.token,
        "workflow_id": context.workflow_id,
        "rest_host": [endpoint.address.ip()],
        "rest_port": endpoint.address.port(),
        "tenant": {"name": TENANT},
        "blueprint_id": context.blueprint_id,
        "deployment_id": request.deployment_id,
        "deployment_display_name": context.display_name,
        "deployment_creator": context.creator,
        "deployment_resource_tags": tags.to_json(Reveal::Yes),
        "node_id": own,
        "node_name": session.listed(own)?.node_id,
        "operation": {
            "name": operation,
            "retry_number": retry_number,
            "max_retries": max_retries,
            "relationship": peer.map(|(_, is_target)| if is_target { "source" } else { "target" }),
        },
        "plugin": {
            "name": package.plugin,
            "package_name": package.name,
            "package_version": package.version,
            "properties": properties,
        },
    });
    let mut instances = json!({own: session.instance(own)?});
    if let Some((id, is_target)) = peer {
        cloudify_context["related"] =
            json!({"node_id": id, "node_name": session.listed(id)?.node_id, "is_target": is_target});
        instances[id] = session.instance(id)?;
    }
    Ok(json!({
        "cloudify_context": cloudify_context,
        "args": [],
        "kwargs": inputs.to_json(Reveal::Yes),
        "kedge": {"creates": creates, "instances": instances, "version": manager_api::version()},
    }))
}

fn variables(
    environment: &Path,
    folder: &Folder,
    any_file: &Path,
) -> Result<Vec<(OsString, Option<OsString>)>> {
    let rest = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([environment.join("bin")].into_iter().chain(env::split_paths(&rest)));
    // The endpoint's replies hold secrets, so no proxy may see them.
    let direct = env::var("no_proxy").or_else(|_| env::var("NO_PROXY")).unwrap_or_default();
    let direct = if direct == "*" { direct } else { format!("127.0.0.1,{direct}") };
    // Plugins leave logins in temporary files, and some read such a file again in a later operation.
    let temporary = folder.working.join(".tmp");
    std::fs::create_dir_all(&temporary).context(|| format!("cannot write to {}", temporary.display()))?;
    let set: [(&str, OsString); 8] = [
        ("TMPDIR", temporary.into()),
        ("PATH", path.context(|| "cannot put the plugin's environment on PATH")?),
        ("no_proxy", direct.into()),
        ("VIRTUAL_ENV", environment.into()),
        ("REST_PROTOCOL", "http".into()),
        ("MANAGER_FILE_SERVER_SCHEME", "http".into()),
        // The dispatcher wants it to exist, even with no TLS.
        ("LOCAL_REST_CERT_FILE", any_file.into()),
        ("AGENT_WORK_DIR", folder.working.clone().into()),
    ];
    let unset = ["REST_HOST", "REST_PORT"].map(|name| (name.into(), None));
    Ok(set.into_iter().map(|(name, value)| (name.into(), Some(value))).chain(unset).collect())
}

struct Watch<'a>(&'a dyn Host);

impl Watcher for Watch<'_> {
    /// The dispatcher prints what it also sends as events.
    fn line(&mut self, _: &str) {}

    fn should_stop(&mut self) -> Option<Manner> {
        let patience = self.0.stop_requested()?.min(LONGEST_PATIENCE);
        Some(Manner { patience, helpers: "", interrupt_group: true })
    }
}
