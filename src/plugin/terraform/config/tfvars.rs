//! The values in the variable files that an engine reads without being told to.

use std::fs;
use std::path::Path;

use super::{DefaultValue, literal, parse, read_text};
use crate::model::{Context, Error, Result};

/// Returns the values in the order in which the engine reads them, so the last of a name holds.
pub fn automatic_values(folder: &Path) -> Result<Vec<(String, DefaultValue)>> {
    let entries: Vec<_> =
        fs::read_dir(folder).and_then(Iterator::collect).context(|| "cannot read the module")?;
    let entries = entries.into_iter();
    let mut names: Vec<String> = entries.flat_map(|entry| entry.file_name().into_string()).collect();
    names.retain(|name| is_automatic_var_file(name));
    names.sort_by_key(|name| (name.contains(".auto.tfvars"), name.clone()));
    names
        .iter()
        .map(|name| values_in(folder, name))
        .collect::<Result<Vec<_>>>()
        .map(|all| all.into_iter().flatten().collect())
}

pub fn is_automatic_var_file(name: &str) -> bool {
    let name = name.strip_suffix(".json").unwrap_or(name);
    name == "terraform.tfvars" || name.ends_with(".auto.tfvars")
}

/// Reads the file `name` in `folder`, which sets variables or a backend's options.
pub fn values_in(folder: &Path, name: &str) -> Result<Vec<(String, DefaultValue)>> {
    let read = if name.ends_with(".json") { in_json } else { in_hcl };
    read(&read_text(folder, name)?).ok_or_else(|| {
        Error::new(format!("`{name}` is not a file of variables"))
            .help("correct it; `terraform plan` says more")
    })
}

fn in_json(text: &str) -> Option<Vec<(String, DefaultValue)>> {
    let values: serde_json::Map<_, _> = serde_json::from_str(text).ok()?;
    Some(values.iter().map(|(name, value)| (name.clone(), literal::of_json(value).into())).collect())
}

fn in_hcl(text: &str) -> Option<Vec<(String, DefaultValue)>> {
    let body = parse(text)?;
    Some(
        body.attributes()
            .map(|set| (set.key.as_str().to_owned(), literal::of_hcl(&set.value, text).into()))
            .collect(),
    )
}
