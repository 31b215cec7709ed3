//! Rules of the language that are awkward to reach through the binary.

mod functions;
mod loading;
mod parameters;

use super::yaml::read_yaml;
use super::{Blueprint, Resolver, Topology};
use crate::model::{Error, Map, Result, Reveal, Value};

/// Files and URLs, by name.
struct Files<'a>(&'a [(&'a str, &'a str)]);

impl Resolver for Files<'_> {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self.0.iter().find(|(name, _)| *name == path).map(|(_, text)| text.as_bytes().to_vec()))
    }

    fn exists(&self, path: &str) -> bool {
        self.0.iter().any(|(name, _)| *name == path)
    }

    fn fetch(&self, url: &str) -> Result<Vec<u8>> {
        self.read(url)?.ok_or_else(|| Error::new(format!("cannot fetch {url}")))
    }

    fn stored_blueprint(&self, _: &str) -> Result<String> {
        Ok("main.yaml".to_owned())
    }
}

/// Loads `body` after three lines that import the standard types and define the node type `T`.
fn load(body: &str) -> Result<Blueprint> {
    let text = format!(
        "tosca_definitions_version: cloudify_dsl_1_5\n\
         imports: [cloudify/types/types.yaml]\n\
         node_types: {{T: {{properties: {{p: {{required: false}}, q: {{required: false}}}}}}}}\n\
         {body}"
    );
    Blueprint::load("main.yaml", &Files(&[("main.yaml", &text)]))
}

fn topology(body: &str) -> Topology {
    load(body).unwrap().topology(Map::new()).unwrap()
}

fn refusal(body: &str) -> String {
    load(body).err().unwrap().to_string()
}

fn yaml(text: &str) -> Value {
    read_yaml("test.yaml", text.as_bytes()).unwrap()
}

fn map(text: &str) -> Map {
    yaml(text).as_map().unwrap().clone()
}

fn masked(value: &Value) -> String {
    value.to_json(Reveal::No).to_string()
}
