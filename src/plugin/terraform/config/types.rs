//! The types of resource that a module and its state may use. They are told by the words alone, so too many are found.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use aho_corasick::AhoCorasick;
use serde::{Deserialize, Serialize};

use super::reads::{file_names, module_folders};
use crate::model::{Context, Result, decode_text};
use crate::plugin::terraform::engine::Flavor;

const BLOCKS_WITH_A_TYPE: [&str; 4] = ["resource", "data", "ephemeral", "action"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TypesInUse {
    pub possible: BTreeSet<String>,
    /// These stand where a type belongs, and so may be misspelt ones.
    pub declared: BTreeSet<String>,
}

impl TypesInUse {
    /// Looks in the module, and in the child modules that `init` has installed.
    pub fn of_module(module: &Path, flavor: Flavor) -> Result<Self> {
        let mut types = Self::default();
        for folder in module_folders(module)? {
            for name in file_names(&folder, flavor)? {
                let content = fs::read(folder.join(&name)).context(|| format!("cannot read `{name}`"))?;
                types.add_text(&decode_text(&content).lossy, name.ends_with(".json"));
            }
        }
        Ok(types)
    }

    /// Adds the text after each key `type`, which is far quicker than parsing a large state.
    pub fn add_state(&mut self, state: &[u8]) {
        let Ok(keys) = AhoCorasick::new(["\"type\""]) else { return };
        for key in keys.find_iter(state) {
            let value = state[key.end()..].trim_ascii_start().strip_prefix(b":").unwrap_or_default();
            let value = value.trim_ascii_start().strip_prefix(b"\"").unwrap_or_default();
            let name = value.split(|byte| !is_in_word(char::from(*byte))).next().unwrap_or_default();
            self.add_word(&String::from_utf8_lossy(name));
        }
    }

    fn add_text(&mut self, text: &str, is_json: bool) {
        let mut before = "";
        for word in text.split(|c| !is_in_word(c)).filter(|word| !word.is_empty()) {
            self.add_word(word);
            if BLOCKS_WITH_A_TYPE.contains(&before) || (is_json && word.contains('_')) {
                self.declared.insert(word.to_owned());
            }
            before = word;
        }
    }

    fn add_word(&mut self, word: &str) {
        if !self.possible.contains(word) {
            self.possible.insert(word.to_owned());
        }
    }
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '-'
}
