//! Options that several commands share.

use clap::Args;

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
pub struct Visibility {
    /// Kept for `cfy` scripts; with one tenant, both mean the same
    #[arg(short = 'l', long, value_parser = ["tenant", "global"], hide = true)]
    pub visibility: Option<String>,
}

impl Visibility {
    pub fn or_default(self) -> String {
        self.visibility.unwrap_or_else(|| "tenant".to_owned())
    }
}

/// One item of `key:value,key:value`.
pub fn label(text: &str) -> Result<(String, String), String> {
    let parts = text.split_once(':').filter(|(key, value)| !key.is_empty() && !value.is_empty());
    parts
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .ok_or_else(|| "write a label as KEY:VALUE".to_owned())
}
