//! `kedge state`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::json;

use crate::api::history::{StateChange, StateVersion};
use crate::cli::listing::{self, ListOptions};
use crate::cli::output::{Output, print_bytes, print_line, printable};
use crate::cli::running::ProtectionOptions;
use crate::cli::{manager, running};
use crate::manager::{Manager, Started, StateOf};
use crate::model::{Change, ChangeKind, Difference, Error, Map, Result, Value, counted};

#[derive(Subcommand)]
pub enum Command {
    /// List the versions of a Module's state
    List {
        #[command(flatten)]
        of: Of,
        #[command(flatten)]
        options: ListOptions,
    },
    /// Print a state file, unmasked
    Pull {
        #[command(flatten)]
        of: Of,
        /// [default: the latest]
        #[arg(long)]
        version: Option<u32>,
    },
    /// Show the attributes of a resource, or of all in a module
    Show {
        address: String,
        #[command(flatten)]
        of: Of,
    },
    /// Take resources out of a state, and leave them running
    #[command(mut_arg("deleted", |deleted| deleted.hide(true).conflicts_with("addresses")))]
    Rm {
        #[arg(required = true, value_name = "ADDRESS")]
        addresses: Vec<String>,
        #[command(flatten)]
        of: Of,
        #[command(flatten)]
        options: ProtectionOptions,
    },
    /// Give a resource or a module another address, in the same Module or in another
    Mv {
        #[arg(value_name = "NODE:ADDRESS")]
        from: String,
        #[arg(value_name = "NODE:ADDRESS")]
        to: String,
        /// The deployment
        #[arg(short, long, value_name = "ID")]
        deployment_id: String,
        #[command(flatten)]
        options: ProtectionOptions,
    },
    /// Show what differs between two versions
    Diff {
        from: u32,
        to: u32,
        #[command(flatten)]
        of: Of,
    },
    /// Make an earlier version the current one; no resource is changed
    Restore {
        #[command(flatten)]
        of: Of,
        /// See `kedge state list`
        #[arg(long)]
        version: u32,
        /// Accept another lineage
        #[arg(short, long)]
        force: bool,
    },
    /// Release a backend's lock that a killed engine has left
    #[command(mut_arg("deleted", |deleted| deleted.hide(true).conflicts_with("lock_id")))]
    Unlock {
        /// As the error of a run gives it
        lock_id: String,
        #[command(flatten)]
        of: Of,
    },
    /// Bring a state file in; no resource is changed
    #[command(mut_arg("deleted", |deleted| deleted.hide(true).conflicts_with("file")))]
    Push {
        file: PathBuf,
        #[command(flatten)]
        of: Of,
        /// Accept another lineage, or a serial that is not newer
        #[arg(short, long)]
        force: bool,
    },
}

#[derive(Args)]
pub struct Of {
    /// The deployment, which may have been deleted
    #[arg(short, long, value_name = "ID")]
    deployment_id: String,
    /// The Module, or one of its instances
    #[arg(short, long = "node-id", visible_alias = "node", value_name = "NODE")]
    node: String,
    /// Read a deleted deployment that had this id; 1 is the last
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "1")]
    deleted: Option<usize>,
}

impl From<Of> for StateOf {
    fn from(Of { deployment_id, node, deleted }: Of) -> Self {
        Self { deployment_id, node, deleted }
    }
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        let manager = manager()?;
        match self {
            Self::List { of, options } => {
                let states = manager.states().history(&of.into())?;
                let mut columns = vec!["version", "serial", "resources", "execution_id", "created_at"];
                columns.extend(states.iter().any(|state| state.is_late).then_some("late"));
                listing::print(
                    output,
                    &options,
                    "versions",
                    &columns,
                    states.into_iter().map(StateVersion::from),
                )
            }
            Self::Pull { of, version } => {
                manager.states().pull(&of.into(), version).map(|state| print_bytes(&state))
            }
            Self::Diff { from, to, of } => {
                print_changes(manager.states().diff(&of.into(), from, to)?, output);
                Ok(())
            }
            Self::Restore { of, version, force } => {
                let of = of.into();
                finish(
                    &manager,
                    manager.states().restore(&of, version, force)?,
                    StateOf { deleted: None, ..of },
                    output,
                )
            }
            Self::Unlock { lock_id, of } => {
                running::run_quietly(&manager, manager.states().unlock(&of.into(), &lock_id)?)?;
                output.done(json!({"lock_id": lock_id}), "Released the lock.");
                Ok(())
            }
            Self::Push { file, of, force } => {
                let of = of.into();
                finish(&manager, manager.states().push(&of, &file, force)?, of, output)
            }
            Self::Show { address, of } => {
                manager.states().show(&of.into(), &address).map(|objects| print_objects(&objects, output))
            }
            Self::Rm { addresses, of, options } => {
                edit(&manager, manager.states().remove(&of.into(), &addresses, &options.start()?)?, output)
            }
            Self::Mv { from, to, deployment_id, options } => {
                let (from, to) = (in_node(&from, &deployment_id)?, in_node(&to, &deployment_id)?);
                let started =
                    manager.states().move_resources((&from.0, from.1), (&to.0, to.1), &options.start()?)?;
                edit(&manager, started, output)
            }
        }
    }
}

/// A colon may also stand in the key of an address.
fn in_node<'a>(text: &'a str, deployment_id: &str) -> Result<(StateOf, &'a str)> {
    let (node, address) = text.split_once(':').filter(|(node, _)| !node.contains('[')).ok_or_else(|| {
        Error::new(format!("`{text}` names no node"))
            .help("write NODE:ADDRESS, such as `network:aws_vpc.main`")
    })?;
    Ok((StateOf { deployment_id: deployment_id.to_owned(), node: node.to_owned(), deleted: None }, address))
}

fn edit(manager: &Manager, started: Started, output: &Output) -> Result<()> {
    let done = running::run_quietly(manager, started)?;
    output.done(
        json!({"edits": done}),
        &done.iter().map(|line| format!("{line}.")).collect::<Vec<_>>().join("\n"),
    );
    Ok(())
}

fn print_objects(objects: &Map, output: &Output) {
    if output.json {
        return output.object(objects.to_json(output.reveal));
    }
    for (address, attributes) in objects.iter() {
        print_line(&printable(&format!("{}:", address.text)));
        let shown = Value::from(attributes.to_json(output.reveal));
        for (name, value) in
            shown.as_map().into_iter().flat_map(Map::iter).filter(|(_, value)| !value.is_null())
        {
            // A state writes the type beside the value of an attribute that takes any.
            let is_typed = value.children().count() == 2 && value.get("type").is_some();
            let value = value.get("value").filter(|_| is_typed).unwrap_or(value);
            print_line(&printable(&format!("  {} = {}", name.text, value.to_json(output.reveal))));
        }
    }
}

fn finish(manager: &Manager, started: Started, of: StateOf, output: &Output) -> Result<()> {
    running::run_quietly(manager, started)?;
    if let Some(current) = manager.states().history(&of)?.into_iter().rfind(|state| !state.is_late) {
        let sentence = format!(
            "The state of {} is now version {}, with {}.",
            of.node,
            current.version,
            counted(current.resources, "resource")
        );
        output.done(StateVersion::from(current), &sentence);
    }
    Ok(())
}

fn print_changes(changes: Vec<Change>, output: &Output) {
    if output.json {
        return output.object(
            changes.into_iter().map(|change| StateChange::new(change, output.reveal)).collect::<Vec<_>>(),
        );
    }
    let sign = |kind| match kind {
        ChangeKind::Added => '+',
        ChangeKind::Removed => '-',
        ChangeKind::Changed => '~',
    };
    if changes.is_empty() {
        output.say("The two versions hold the same resources and outputs.");
    }
    for Change { address, kind, attributes } in &changes {
        print_line(&printable(&format!("{} {address}", sign(*kind))));
        for Difference { path, before, after } in attributes.iter().filter(|_| *kind == ChangeKind::Changed) {
            print_line(&printable(&format!(
                "    {path}: {} -> {}",
                before.to_json(output.reveal),
                after.to_json(output.reveal)
            )));
        }
    }
}
