//! What a unit takes from its dependencies, as far as that can be judged only once all units are rendered.

use std::collections::HashMap;

use super::super::{Root, logins};
use crate::model::Value;

/// Each output's name, and whether it is sensitive.
pub type Outputs = HashMap<String, bool>;

#[derive(Default)]
pub struct Reads {
    /// The unit's own.
    pub outputs: Outputs,
    pub mocks: Vec<Mock>,
    pub fixed: Vec<Fixed>,
}

/// The value that Terragrunt gives in place of an output that the dependency does not have.
pub struct Mock {
    pub node: String,
    pub output: String,
    pub call: Value,
    pub value: Value,
}

/// A value that is computed from an output, and so is written out.
pub struct Fixed {
    /// None if it is not known which node, output or input that is.
    pub node: Option<String>,
    pub output: Option<String>,
    pub input: Option<String>,
}

impl Reads {
    /// `outputs` are by node.
    pub fn settle(&self, root: &mut Root, outputs: &HashMap<String, Outputs>) {
        let is_used =
            |mock: &&Mock| outputs.get(&mock.node).is_some_and(|own| !own.contains_key(&mock.output));
        for mock in self.mocks.iter().filter(is_used) {
            root.settings.values_mut().for_each(|setting| mock.put_into(setting));
            root.losses.push(format!(
                "`{}` has no output `{}`, so its mock is fixed in the blueprint",
                mock.node, mock.output
            ));
        }
        let is_among = |wanted: &Option<String>, name: &str| wanted.as_deref().is_none_or(|own| own == name);
        let is_sensitive = |Fixed { node, output, .. }: &&Fixed| {
            let mut read = outputs.iter().filter(|(name, _)| is_among(node, name)).flat_map(|(_, own)| own);
            read.any(|(name, is_sensitive)| {
                is_among(output, name) && (*is_sensitive || logins::is_login_name(name))
            })
        };
        for Fixed { input, .. } in self.fixed.iter().filter(is_sensitive) {
            for section in ["variables", "environment_variables", "files"] {
                let Some(values) = root.settings.get_mut(section) else { continue };
                let names: Vec<String> =
                    values.as_map().into_iter().flat_map(|own| own.names()).map(str::to_owned).collect();
                for (name, value) in names.iter().zip(values.children_mut()) {
                    let is_fetched = section == "files" && value.get("location").is_some();
                    if is_among(input, name.trim_start_matches("TF_VAR_")) && !is_fetched {
                        logins::mark(name, value, true, &Default::default());
                    }
                }
            }
        }
    }
}

impl Mock {
    fn put_into(&self, setting: &mut Value) {
        match *setting == self.call {
            true => setting.clone_from(&self.value),
            false => setting.children_mut().for_each(|child| self.put_into(child)),
        }
    }
}
