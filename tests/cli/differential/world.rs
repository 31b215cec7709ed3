//! What one side of a comparison works on: a folder, the servers that the case uses, and the ids seen so far.

use std::fs;
use std::sync::LazyLock;

use fancy_regex::Regex;
use serde_json::Value as Json;

use super::case::{Case, Engine, Step, Version};
use crate::support::Shell;
use crate::support::moto::Moto;
use crate::support::state_server::StateServer;

/// The attributes whose values a provider makes up.
const GENERATED: [&str; 7] = ["id", "result", "bcrypt_hash", "hex", "dec", "b64_std", "b64_url"];
/// A shorter value could be part of any text.
const SHORTEST_ID: usize = 8;

static TIME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d{4}-\d\d-\d\dT[\d:]{8}Z").unwrap());

pub struct World<'a> {
    pub case: &'a Case,
    pub shell: Shell,
    _servers: (Option<StateServer>, Option<Moto>),
    /// Each is a value of this side, and the word that stands for it in a case.
    places: Vec<(String, &'static str)>,
    /// Each is a generated value, and a name that says where and when it first appeared.
    ids: Vec<(String, String)>,
    written: Vec<String>,
}

impl<'a> World<'a> {
    pub fn new(case: &'a Case, engine: Engine) -> Self {
        let shell = Shell::with_engine(engine.program());
        let backend = case.mentions("@BACKEND@").then(StateServer::start);
        let aws = case.mentions("@AWS@").then(|| Moto::start(&shell));
        let mut places = vec![(shell.expand("@ROOT@"), "@ROOT@")];
        places.extend(backend.as_ref().map(|server| (server.url("/states"), "@BACKEND@")));
        places.extend(aws.as_ref().map(|moto| (moto.url.clone(), "@AWS@")));
        Self { case, shell, _servers: (backend, aws), places, ids: Vec::new(), written: Vec::new() }
    }

    pub fn expand(&self, text: &str) -> String {
        self.places.iter().fold(text.to_owned(), |text, (value, word)| text.replace(word, value))
    }

    /// Replaces the files of the last version in `app/web`, and leaves whatever the engine has put there.
    pub fn check_out(&mut self, version: Version) {
        for path in self.written.drain(..) {
            self.shell.remove(&path);
        }
        for (path, text) in self.case.files(version) {
            let path = format!("app/web/{path}");
            self.shell.write(&path, &self.expand(text));
            self.written.push(path);
        }
    }

    pub fn prepare(&self, step: Step) {
        if let Some(script) = self.case.before.get(&step) {
            self.shell.ok(&format!("set -e\n{}", self.expand(script)));
        }
    }

    /// The files in `cloud/`, which stand for real infrastructure.
    pub fn cloud(&self) -> Json {
        let read = |name: &str| fs::read_to_string(self.shell.path(&format!("cloud/{name}"))).unwrap();
        self.shell.cloud().iter().map(|name| (name.clone(), read(name))).collect()
    }

    /// Rewrites what differs by chance. An id is named after its first sight, so a remade resource shows.
    pub fn normalise(&mut self, step: Step, facts: &Json) -> String {
        for (address, instance) in facts["state"].as_object().into_iter().flatten() {
            for attribute in GENERATED {
                if let Some(value) = instance["attributes"][attribute].as_str()
                    && value.len() >= SHORTEST_ID
                    && !self.case.mentions(value)
                    && !self.ids.iter().any(|(known, _)| known == value)
                {
                    self.ids.push((value.to_owned(), format!("<{address}.{attribute} from {step:?}>")));
                }
            }
        }
        // One value can contain another, as `b64_std` does `b64_url`.
        self.ids.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
        let mut facts = facts.clone();
        facts.sort_all_objects();
        let text = format!("{facts:#}\n");
        let text = self.places.iter().fold(text, |text, (value, word)| text.replace(value, word));
        let text = self.ids.iter().fold(text, |text, (value, name)| text.replace(value, name));
        TIME.replace_all(&text, "<time>").into_owned()
    }
}
