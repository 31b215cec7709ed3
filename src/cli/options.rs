//! Options that several commands share.

use clap::Args;

use crate::api::USUAL_VISIBILITY;
use crate::manager::Approval;
use crate::text::read_label;

#[derive(Args)]
pub struct BlueprintPath {
    /// A YAML file, its folder, or an archive by path or URL
    #[arg(value_name = "BLUEPRINT_PATH")]
    pub location: String,
    /// The main file in a folder or archive [default: blueprint.yaml]
    #[arg(short = 'n', long = "blueprint-filename", value_name = "FILE")]
    pub main_file: Option<String>,
}

#[derive(Args)]
pub struct Inputs {
    /// Inputs, as `k=v`, `k=v;k=v`, JSON, YAML, a file or a folder; may repeat
    #[arg(short, long, value_name = "INPUTS")]
    pub inputs: Vec<String>,
}

#[derive(Args)]
pub struct Labels {
    /// Labels for the blueprint, as `key:value,key:value`
    #[arg(long, value_name = "LABELS", value_delimiter = ',', value_parser = label)]
    pub blueprint_labels: Vec<(String, String)>,
    /// Labels for the deployment
    #[arg(long, value_name = "LABELS", value_delimiter = ',', value_parser = label)]
    pub deployment_labels: Vec<(String, String)>,
}

#[derive(Args)]
pub struct ApprovalFlags {
    /// For a new deployment: change no infrastructure without an approved plan
    #[arg(long)]
    pub require_approval: bool,
    /// As --require-approval, and nobody may approve a plan of their own
    #[arg(long)]
    pub separate_approver: bool,
}

impl ApprovalFlags {
    pub fn rule(&self) -> Approval {
        Approval::new(self.require_approval, self.separate_approver)
    }
}

#[derive(Args, Default)]
pub struct Visibility {
    /// Kept for `cfy` scripts; with one tenant, both mean the same
    #[arg(short = 'l', long, value_parser = ["tenant", "global"], hide = true)]
    pub visibility: Option<String>,
}

impl Visibility {
    pub fn or_default(self) -> String {
        self.visibility.unwrap_or_else(|| USUAL_VISIBILITY.to_owned())
    }
}

/// One item of `key:value,key:value`.
pub fn label(text: &str) -> Result<(String, String), String> {
    read_label(text).ok_or_else(|| "write a label as KEY:VALUE".to_owned())
}
