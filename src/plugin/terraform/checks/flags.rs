//! `flags_override`: each item is `name`, `name=value` or `{name: value}`, with or without dashes.

use super::Checker;
use super::settings::items;
use crate::model::{Data, Error, Result, Value};
use crate::plugin::fields::{Fields, as_text};

#[derive(Clone, Default)]
pub struct Flags(Vec<Flag>);

#[derive(Clone)]
struct Flag {
    name: String,
    value: Option<String>,
}

/// Those that would take the report away, check something else, or change the source.
fn refused(checker: Checker) -> &'static [&'static str] {
    match checker {
        Checker::Tflint => {
            &["format", "f", "fix", "init", "chdir", "recursive", "langserver", "version", "v"]
        }
        Checker::Tfsec => &[
            "format",
            "f",
            "out",
            "O",
            "output",
            "o",
            "exit-code",
            "run-statistics",
            "update",
            "version",
            "v",
        ],
        Checker::Opa => {
            &["format", "f", "decision", "stdin-input", "I", "fail", "fail-defined", "fail-non-empty"]
        }
    }
}

impl Flags {
    pub fn read(checker: Checker, section: &Fields) -> Result<Self> {
        let mut all = Vec::new();
        for (place, holder) in items(section, "flags_override")? {
            let item = holder.value(&place).cloned().unwrap_or_default();
            if item.holds_secret() {
                return Err(holder
                    .error(&place, "holds a secret, and every user can read a program's arguments")
                    .help("pass it in `env`"));
            }
            let is_name =
                |name: &str| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
            let flags = flags_in(&item).filter(|flags| flags.iter().all(|flag| is_name(&flag.name)));
            for flag in flags.ok_or_else(|| {
                holder.error(&place, "is not a flag").help("write `name`, `name=value` or `{name: value}`")
            })? {
                let is_json = flag.name == "format" && flag.value.as_deref() == Some("json");
                if !is_json && refused(checker).contains(&flag.name.as_str()) {
                    return Err(holder
                        .error(&place, &format!("sets `{}`, which is not supported", flag.name))
                        .help("remove it: kedge has the module checked as it is, and reads the findings"));
                }
                all.extend((!is_json).then_some(flag));
            }
        }
        Ok(Self(all))
    }

    /// Removes the flag `name`, and returns its values.
    pub fn take(&mut self, name: &str) -> Vec<String> {
        self.0.extract_if(.., |flag| flag.name == name).map(|flag| flag.value.unwrap_or_default()).collect()
    }

    pub fn take_switch(&mut self, name: &str) -> Result<bool> {
        match self.take(name).last().map(|value| value.to_lowercase()).as_deref() {
            None | Some("false") => Ok(false),
            Some("" | "true") => Ok(true),
            Some(other) => {
                Err(Error::new(format!("the flag `{name}` is set to `{other}`"))
                    .help("write `true` or `false`"))
            }
        }
    }

    pub fn rename(&mut self, old: &str, new: &str) {
        self.0.iter_mut().filter(|flag| flag.name == old).for_each(|flag| new.clone_into(&mut flag.name));
    }

    pub fn args(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|Flag { name, value }| {
            let dashes = if name.len() == 1 { "-" } else { "--" };
            value
                .as_ref()
                .map_or_else(|| format!("{dashes}{name}"), |value| format!("{dashes}{name}={value}"))
        })
    }
}

fn flags_in(item: &Value) -> Option<Vec<Flag>> {
    let flag = |name: &str, value| Flag { name: name.trim_start_matches('-').replace('_', "-"), value };
    if let Some(text) = item.as_str().map(str::trim) {
        let (name, value) = text.split_once(['=', ' ']).unzip();
        return Some(vec![flag(name.unwrap_or(text), value.map(str::to_owned))]);
    }
    let mut flags = Vec::new();
    for (name, values) in item.as_map()?.iter() {
        for value in values.as_list().unwrap_or(std::slice::from_ref(values)) {
            match value.data {
                Data::Bool(false) => {}
                Data::Bool(true) | Data::Null => flags.push(flag(&name.text, None)),
                Data::List(_) | Data::Map(_) => return None,
                _ => flags.push(flag(&name.text, Some(as_text(value)))),
            }
        }
    }
    Some(flags)
}
