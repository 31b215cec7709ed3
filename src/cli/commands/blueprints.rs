//! `kedge blueprints`.

use std::path::{Path, PathBuf};

use clap::Subcommand;
use serde_json::json;

use crate::cli::listing::{self, ListOptions};
use crate::cli::options::{BlueprintPath, Inputs, Visibility, label};
use crate::cli::output::{Output, cell, print_line};
use crate::cli::{Format, arguments, client, graph, topology_json, workspace};
use crate::client::calls::blueprints::{DELETE, DOWNLOAD, GET, INPUTS, LIST, UPLOAD};
use crate::manager::Upload;
use crate::model::{Context, Result, counted};

const ARCHIVE_ENDING: &str = ".tar.gz";

#[derive(Subcommand)]
pub enum Command {
    /// Write a blueprint for an existing module
    Init(super::blueprints_init::Init),
    /// Check a blueprint, and store it with all files in its folder
    Upload {
        #[command(flatten)]
        path: BlueprintPath,
        /// [default: the name of the blueprint's folder]
        #[arg(short, long, value_name = "ID")]
        blueprint_id: Option<String>,
        /// Labels, as `key:value,key:value`
        #[arg(long, value_delimiter = ',', value_parser = label)]
        labels: Vec<(String, String)>,
        /// A blueprint is always validated
        #[arg(long, hide = true)]
        validate: bool,
        #[command(flatten)]
        visibility: Visibility,
    },
    /// List the stored blueprints
    List(ListOptions),
    /// Show a blueprint and its deployments
    Get { blueprint_id: String },
    /// List the inputs that a blueprint takes
    Inputs { blueprint_id: String },
    /// Check a blueprint, and that kedge can run it, without storing it
    Validate(BlueprintPath),
    /// Show a blueprint with its types resolved and its inputs filled in
    Inspect {
        #[command(flatten)]
        path: BlueprintPath,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// Draw a blueprint's nodes and what each waits for; choose with --format mermaid|dot
    Graph {
        #[command(flatten)]
        path: BlueprintPath,
        #[command(flatten)]
        inputs: Inputs,
    },
    /// Pack a blueprint's folder as a tar.gz
    Package {
        #[command(flatten)]
        path: BlueprintPath,
        /// The file to write; `.tar.gz` is added if it is missing [default: the folder's name]
        #[arg(short, long, value_name = "FILE")]
        output_path: Option<String>,
        /// Check the blueprint first
        #[arg(long)]
        validate: bool,
    },
    /// Write a stored blueprint as a tar.gz
    Download {
        blueprint_id: String,
        /// [default: BLUEPRINT_ID.tar.gz]
        #[arg(short, long, value_name = "FILE")]
        output_path: Option<PathBuf>,
    },
    /// Delete a blueprint that no deployment uses
    Delete {
        blueprint_id: String,
        /// Nothing more is needed: a blueprint that imports another keeps its own copy
        #[arg(short, long, hide = true)]
        force: bool,
    },
}

impl Command {
    pub fn run(self, output: &Output) -> Result<()> {
        match self {
            Self::Init(init) => init.run(output)?,
            Self::Upload {
                path: BlueprintPath { location, main_file },
                blueprint_id,
                labels,
                visibility,
                ..
            } => {
                let upload = Upload {
                    location,
                    main_file,
                    id: blueprint_id,
                    labels,
                    visibility: visibility.or_default(),
                    packed: None,
                };
                let client = client(output)?;
                let blueprint = client.call(&UPLOAD, client.with_files(upload)?)?;
                output.done(&blueprint, &format!("Uploaded the blueprint {}.", cell(&blueprint.get("id"))));
            }
            Self::List(options) => {
                let rows = client(output)?.call(&LIST, ())?;
                listing::print(
                    output,
                    &options,
                    "blueprints",
                    &["id", "main_file_name", "created_at", "created_by", "labels"],
                    rows,
                )?;
            }
            Self::Get { blueprint_id } => output.row(&client(output)?.call(&GET, blueprint_id)?),
            Self::Inputs { blueprint_id } => {
                let rows = client(output)?.call(&INPUTS, blueprint_id)?;
                listing::print(
                    output,
                    &ListOptions::default(),
                    "inputs",
                    &["name", "type", "default", "description"],
                    rows,
                )?;
            }
            Self::Validate(path) => {
                let blueprint = workspace()?.home.validate(&path.location, path.main_file.as_deref())?;
                let nodes = blueprint.outline().nodes.len();
                output.done(
                    json!({"valid": true, "nodes": nodes}),
                    &format!("The blueprint is valid: {}.", counted(nodes, "node")),
                );
            }
            Self::Inspect { path, inputs } => {
                let inputs = arguments::read("-i", &inputs.inputs)?;
                let plan =
                    workspace()?.home.inspect(&path.location, path.main_file.as_deref(), Some(&inputs))?;
                topology_json::print(&plan, output)?;
            }
            Self::Graph { path, inputs } => {
                let inputs = Some(arguments::read("-i", &inputs.inputs)?).filter(|given| !given.is_empty());
                let plan =
                    workspace()?.home.inspect(&path.location, path.main_file.as_deref(), inputs.as_ref())?;
                print_line(&if output.format == Some(Format::Dot) {
                    graph::dot(&plan)
                } else {
                    graph::mermaid(&plan)
                });
            }
            Self::Package { path, output_path, validate } => {
                let workspace = workspace()?;
                let (home, main_file) = (&workspace.home, path.main_file.as_deref());
                if validate {
                    home.validate(&path.location, main_file)?;
                }
                let file = |id: &str| {
                    let name = output_path.as_deref().unwrap_or(id);
                    format!("{}{ARCHIVE_ENDING}", name.strip_suffix(ARCHIVE_ENDING).unwrap_or(name)).into()
                };
                let (file, archive) = home.package(&path.location, main_file, file)?;
                write(&file, &archive, output)?;
            }
            Self::Download { blueprint_id, output_path } => {
                let archive = client(output)?.call(&DOWNLOAD, blueprint_id.clone())?.0;
                write(
                    &output_path.unwrap_or_else(|| format!("{blueprint_id}{ARCHIVE_ENDING}").into()),
                    &archive,
                    output,
                )?;
            }
            Self::Delete { blueprint_id, .. } => {
                client(output)?.call(&DELETE, blueprint_id.clone())?;
                output.done(json!({"id": blueprint_id}), &format!("Deleted the blueprint {blueprint_id}."));
            }
        }
        Ok(())
    }
}

fn write(file: &Path, archive: &[u8], output: &Output) -> Result<()> {
    std::fs::write(file, archive).context(|| format!("cannot write {}", file.display()))?;
    output.done(json!({"path": file.to_string_lossy()}), &format!("Wrote {}.", file.display()));
    Ok(())
}
