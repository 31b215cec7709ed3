//! `kedge state`.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use serde_json::{Value as Json, json};

use crate::api::history::{AttributeChange, StateChange};
use crate::cli::client;
use crate::cli::listing::{self, ListOptions};
use crate::cli::output::{Output, print_bytes, print_line, printable};
use crate::cli::running::{ProtectionOptions, run_quietly};
use crate::client::Client;
use crate::client::calls::runs::Work;
use crate::client::calls::states::{DIFF, LIST, PULL, SHOW, StateCommand};
use crate::manager::{Start, StateOf, read_state_file};
use crate::model::{Bytes, Error, Result, counted};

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
        let client = client(output)?;
        match self {
            Self::List { of, options } => {
                let rows = client.call(&LIST, of.into())?;
                let mut columns = vec!["version", "serial", "resources", "execution_id", "created_at"];
                columns.extend(rows.iter().any(|row| *row.get("late") == true).then_some("late"));
                listing::print(output, &options, "versions", &columns, rows)
            }
            Self::Pull { of, version } => {
                client.call(&PULL, (of.into(), version)).map(|state| print_bytes(&state.0))
            }
            Self::Diff { from, to, of } => {
                client.call(&DIFF, (of.into(), from, to)).map(|changes| print_changes(changes, output))
            }
            Self::Restore { of, version, force } => {
                let of = StateOf::from(of);
                let live = StateOf { deleted: None, ..of.clone() };
                replace(&client, StateCommand::Restore { of, version, force }, live, output)
            }
            Self::Unlock { lock_id, of } => {
                let command = StateCommand::Unlock { of: of.into(), lock_id: lock_id.clone() };
                run_quietly(&client, Work::State(command), Start::default())?;
                output.done(json!({"lock_id": lock_id}), "Released the lock.");
                Ok(())
            }
            Self::Push { file, of, force } => {
                let (of, content) = (StateOf::from(of), Bytes(read_state_file(&file, false)?));
                replace(&client, StateCommand::Push { of: of.clone(), content, force }, of, output)
            }
            Self::Show { address, of } => {
                client.call(&SHOW, (of.into(), address)).map(|objects| print_objects(&objects, output))
            }
            Self::Rm { addresses, of, options } => {
                edit(&client, StateCommand::Remove { of: of.into(), addresses }, &options, output)
            }
            Self::Mv { from, to, deployment_id, options } => {
                let (from, to) = (in_node(&from, &deployment_id)?, in_node(&to, &deployment_id)?);
                edit(&client, StateCommand::Move { from, to }, &options, output)
            }
        }
    }
}

/// A colon may also stand in the key of an address.
fn in_node(text: &str, deployment_id: &str) -> Result<(StateOf, String)> {
    let (node, address) = text.split_once(':').filter(|(node, _)| !node.contains('[')).ok_or_else(|| {
        Error::new(format!("`{text}` names no node"))
            .help("write NODE:ADDRESS, such as `network:aws_vpc.main`")
    })?;
    Ok((
        StateOf { deployment_id: deployment_id.to_owned(), node: node.to_owned(), deleted: None },
        address.to_owned(),
    ))
}

fn edit(client: &Client, command: StateCommand, options: &ProtectionOptions, output: &Output) -> Result<()> {
    let done = run_quietly(client, Work::State(command), options.start()?)?;
    output.done(
        json!({"edits": done}),
        &done.iter().map(|line| format!("{line}.")).collect::<Vec<_>>().join("\n"),
    );
    Ok(())
}

fn print_objects(objects: &Json, output: &Output) {
    if output.json {
        return output.object(objects);
    }
    for (address, attributes) in objects.as_object().into_iter().flatten() {
        print_line(&printable(&format!("{address}:")));
        for (name, value) in
            attributes.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null())
        {
            // A state writes the type beside the value of an attribute that takes any.
            let is_typed = value.as_object().is_some_and(|own| own.len() == 2 && own.contains_key("type"));
            let value = value.get("value").filter(|_| is_typed).unwrap_or(value);
            print_line(&printable(&format!("  {name} = {value}")));
        }
    }
}

fn replace(client: &Client, command: StateCommand, of: StateOf, output: &Output) -> Result<()> {
    run_quietly(client, Work::State(command), Start::default())?;
    if let Some(current) = client.call(&LIST, of.clone())?.into_iter().rfind(|row| *row.get("late") != true) {
        let resources = current.get("resources").as_u64().unwrap_or_default() as usize;
        let (version, resources) = (current.get("version"), counted(resources, "resource"));
        output
            .done(&current, &format!("The state of {} is now version {version}, with {resources}.", of.node));
    }
    Ok(())
}

fn print_changes(changes: Vec<StateChange>, output: &Output) {
    if output.json {
        return output.object(changes);
    }
    if changes.is_empty() {
        output.say("The two versions hold the same resources and outputs.");
    }
    for StateChange { address, change, attributes } in &changes {
        let sign = match change.as_str() {
            "added" => '+',
            "removed" => '-',
            _ => '~',
        };
        print_line(&printable(&format!("{sign} {address}")));
        for AttributeChange { path, before, after } in attributes.iter().filter(|_| sign == '~') {
            print_line(&printable(&format!("    {path}: {before} -> {after}")));
        }
    }
}
