//! `kedge adopt`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use serde_json::json;

use crate::api::plans::Plan;
use crate::cli::listing::table;
use crate::cli::options::ApprovalFlags;
use crate::cli::output::{Output, eprint_line, print_line, printable, warning};
use crate::cli::signals::stop_when_asked;
use crate::cli::{manager, plan_view, progress};
use crate::client::calls::runs::Beginning;
use crate::manager::{Adoption, Choices, Started, Trial};
use crate::model::{Error, Result, listing};
use crate::text::plan::View;

#[derive(Args)]
pub struct Adopt {
    /// The folder with the root modules or Terragrunt units of one environment
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// The new deployment
    #[arg(short, long, value_name = "ID")]
    deployment_id: String,
    /// The blueprint to write, or one to share [default: blueprint.yaml, in the folder that holds all that the roots use]
    #[arg(short, long, value_name = "FILE")]
    output_path: Option<PathBuf>,
    /// Plan and print the blueprint, and write and store nothing
    #[arg(long)]
    preview: bool,
    /// The roots' workspace [default: the one named as the deployment, or else the selected one]
    #[arg(long, value_name = "NAME")]
    workspace: Option<String>,
    /// A file of variables, in each root or in the current folder; may repeat
    #[arg(long = "var-file", value_name = "FILE")]
    var_files: Vec<PathBuf>,
    /// A file of backend options, in each root or in the current folder
    #[arg(long, value_name = "FILE")]
    backend_config: Option<PathBuf>,
    /// A folder to leave out; may repeat
    #[arg(long = "exclude", value_name = "DIR")]
    excluded: Vec<PathBuf>,
    #[command(flatten)]
    approval: ApprovalFlags,
}

impl Adopt {
    pub fn run(self, output: &Output) -> Result<()> {
        let Self { deployment_id: name, workspace, var_files, backend_config, excluded, .. } = self;
        let (manager, choices) =
            (manager("adopt")?, Choices { name, workspace, var_files, backend_config, excluded });
        let adoption = manager.adoptions().examine(&self.folder, self.output_path.as_deref(), &choices)?;
        for node in &adoption.nodes {
            node.losses.iter().for_each(|loss| eprint_line(&warning(&format!("`{}`: {loss}", node.name))));
        }
        let observer =
            |started: &Started| progress::observer_of_planning(output, &Beginning::of(started), true);
        let stop = stop_when_asked()?;
        let trial = manager.adoptions().try_out(&adoption, observer, stop.clone());
        let trial = trial.map_err(|error| error.help("nothing is adopted; `--exclude` leaves a root out"))?;
        let is_adopted = trial.changed_nodes().is_empty() && !self.preview;
        if is_adopted {
            manager.adoptions().take_over(
                &adoption,
                self.approval.rule(),
                Arc::new(progress::WarningsOnly),
                stop,
            )?;
        }
        match output.json {
            true => output.object(as_json(&adoption, &trial, is_adopted, output)),
            false => report(&adoption, &trial, self.preview, output)?,
        }
        if trial.changed_nodes().is_empty() {
            return Ok(());
        }
        Err(Error::new(format!("an apply would change {}, so nothing is adopted", listing(trial.changed_nodes())))
            .help("apply or undo that by hand first")
            .help("for another environment, give `--workspace`, `--var-file` or `--backend-config`; `--exclude` leaves a root out"))
    }
}

fn report(adoption: &Adoption, trial: &Trial, previews: bool, output: &Output) -> Result<()> {
    let (id, file) = (&adoption.deployment_id, shown(&adoption.file));
    if let Some(text) = adoption.new_text.as_ref().filter(|_| previews) {
        print_line(text);
    }
    if !trial.changed_nodes().is_empty() {
        let view = trial.manager.plans().view(&trial.plan, None, output.reveal)?;
        let title = format!("What an apply of {id} would change");
        plan_view::print_view(&View { title, facts: Vec::new(), rows: Vec::new(), ..view }, output);
        return Ok(());
    }
    let rows = adoption.nodes.iter().map(|node| {
        let state = node.state_file.as_deref().map_or_else(|| "stays in its backend".to_owned(), shown);
        [&node.name, &shown(&node.folder), &state].map(|cell| printable(cell)).into()
    });
    output.say(&table(Some(["NODE", "FOLDER", "STATE"].map(str::to_owned).into()), rows));
    if !adoption.skipped.is_empty() {
        output.say(&format!(
            "Left out, with no state or backend: {}.",
            listing(adoption.skipped.iter().map(|own| shown(own)))
        ));
    }
    if previews {
        output.say(&format!(
            "No node would change. Without `--preview`, they are adopted as `{id}`, with {file}."
        ));
        return Ok(());
    }
    output.say(&match (&adoption.new_text, adoption.inputs.is_empty()) {
        (Some(_), _) => format!("No node would change. Adopted them as `{id}`, and wrote {file}."),
        (None, true) => format!("No node would change. Adopted them as `{id}`, with {file}."),
        (None, false) => format!(
            "No node would change. Adopted them as `{id}`, with {file} and its own {}.",
            listing(adoption.inputs.names())
        ),
    });
    adoption.secret_keys().for_each(|key| output.say(&format!("Stored the secret `{key}`.")));
    let superseded: Vec<String> =
        adoption.nodes.iter().filter_map(|node| node.state_file.as_deref()).map(shown).collect();
    if !superseded.is_empty() {
        output.say("These state files are now superseded. kedge will not update them, so do not apply by hand with them:");
        superseded.iter().for_each(|file| output.say(&format!("  {file}")));
    }
    output.say(&format!(
        "To roll out an edit: kedge apply {} -d {id} [--preview]",
        shlex::try_quote(&file).unwrap_or_default()
    ));
    Ok(())
}

fn as_json(adoption: &Adoption, trial: &Trial, is_adopted: bool, output: &Output) -> serde_json::Value {
    let nodes = adoption.nodes.iter().map(|own| json!({"node_id": own.name, "folder": own.folder.to_string_lossy(), "not_carried_over": own.losses}));
    let superseded =
        adoption.nodes.iter().filter_map(|node| Some(node.state_file.as_ref()?.to_string_lossy()));
    json!({
        "deployment_id": adoption.deployment_id,
        "adopted": is_adopted,
        "path": adoption.file.to_string_lossy(),
        "blueprint": adoption.new_text,
        "nodes": nodes.collect::<Vec<_>>(),
        "secrets": adoption.secret_keys().collect::<Vec<_>>(),
        "superseded": superseded.collect::<Vec<_>>(),
        "plan": Plan::new(&trial.plan, output.reveal),
    })
}

/// From the current folder, if it is in there.
fn shown(path: &Path) -> String {
    let inside = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
    Some(inside.unwrap_or(path).display().to_string())
        .filter(|text| !text.is_empty())
        .unwrap_or_else(|| ".".to_owned())
}
