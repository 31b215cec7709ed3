//! No input panics or overflows the stack: random input goes through every reader, and on to the display.
//!
//! These tests live here because only the command line sees every layer. A test's thread has the same
//! 2 MB of stack as the threads that run operations.

mod generate;
mod sources;

use annotate_snippets::Renderer;
use proptest::prelude::*;

use super::{arguments, diagnostics};
use crate::blueprint::{Blueprint, InstanceRef, Resolver, Runtime, Topology, evaluate, read_values};
use crate::manager::Given;
use crate::model::{Error, Map, Result, Reveal, Value};
use generate::{SEED_BLUEPRINT, SEED_TYPES, changed_blueprint, config, file_content, token_soup, value};

struct MainFile<'a>(&'a [u8]);

impl Resolver for MainFile<'_> {
    fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        Ok(self
            .exists(path)
            .then(|| if path == "main.yaml" { self.0 } else { SEED_TYPES.as_bytes() }.to_vec()))
    }

    fn exists(&self, path: &str) -> bool {
        matches!(path, "main.yaml" | "types.yaml")
    }

    fn fetch(&self, url: &str) -> Result<Vec<u8>> {
        Err(Error::new(format!("cannot fetch {url}")))
    }

    fn stored_blueprint(&self, _: &str) -> Result<String> {
        Ok("main.yaml".to_owned())
    }
}

/// Answers every question about a value with the same one.
struct Answering(Value);

fn instance_of(node: &str) -> InstanceRef {
    InstanceRef { id: format!("{node}_1"), node_id: node.to_owned(), index: 1 }
}

impl Runtime for Answering {
    fn instance(&self, reference: &str) -> Result<Option<InstanceRef>> {
        Ok(Some(instance_of(reference)))
    }

    fn instances(&self, node_id: &str) -> Result<Vec<InstanceRef>> {
        Ok(vec![instance_of(node_id)])
    }

    fn runtime_property(&self, _: &str, name: &str) -> Result<Option<Value>> {
        Ok((name.len() > 1).then(|| self.0.clone()))
    }

    fn secret(&self, _: &str) -> Result<Value> {
        Ok(Value::from(self.0.to_json(Reveal::Yes).to_string()).into_secret())
    }

    fn capability(&self, _: &str, _: &str) -> Result<Value> {
        Ok(self.0.clone())
    }

    fn group_members(&self, group_id: &str) -> Result<Vec<String>> {
        Ok(vec![group_id.to_owned()])
    }

    fn label(&self, key: &str) -> Result<Vec<String>> {
        Ok(vec![key.to_owned()])
    }

    fn system(&self, _: &str, _: &str) -> Result<Value> {
        Ok(self.0.clone())
    }

    fn consumers(&self) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }
}

/// The value, or else `None` once the error has been rendered.
fn shown<T>(result: Result<T>) -> Option<T> {
    result
        .inspect_err(|error| {
            let text = diagnostics::render_all(error, Renderer::plain());
            assert!(text.starts_with("error: ") && !error.to_string().is_empty(), "{text}");
        })
        .ok()
}

fn load(content: &[u8]) -> Result<Blueprint> {
    Blueprint::load("main.yaml", &MainFile(content))
}

/// Plans, stores, reads back, expands and evaluates.
fn deploy(blueprint: &Blueprint, inputs: Map, answer: Value) -> Result<()> {
    let stored = serde_json::to_string(&blueprint.topology(inputs)?).unwrap();
    let topology: Topology = serde_json::from_str(&stored).unwrap();
    assert_eq!(serde_json::to_string(&topology).unwrap(), stored);
    topology.instances()?;
    let runtime = Answering(answer);
    for node in topology.nodes.values() {
        let inputs = node.operations.values().map(|operation| &operation.inputs);
        for values in inputs.chain([&node.properties]) {
            shown(evaluate(&values.clone().into(), &topology, Some(&instance_of(&node.id)), &runtime));
        }
    }
    for output in topology.outputs.values().chain(topology.capabilities.values()) {
        shown(evaluate(&output.value, &topology, None, &runtime));
    }
    Ok(())
}

#[test]
fn the_seed_is_valid_so_that_changes_to_it_reach_every_step() {
    deploy(&load(SEED_BLUEPRINT.as_bytes()).unwrap(), Map::new(), Value::null()).unwrap();
}

proptest! {
    #![proptest_config(config(3000))]

    #[test]
    fn any_file_is_read_or_refused(content in file_content()) {
        if let Some(value) = shown(read_values("file.yaml", &content)) {
            let stored = serde_json::to_string(&value).unwrap();
            let back: Value = serde_json::from_str(&stored).unwrap();
            prop_assert_eq!(back.to_json(Reveal::No), value.to_json(Reveal::No));
        }
        shown(load(&content));
    }
}

proptest! {
    #![proptest_config(config(300))]

    #[test]
    fn any_changed_blueprint_is_deployed_or_refused(text in changed_blueprint(), answer in value()) {
        shown(load(text.as_bytes()).and_then(|blueprint| deploy(&blueprint, Map::new(), answer.into())));
    }

    #[test]
    fn any_function_is_evaluated_or_refused(call in value(), answer in value()) {
        let text = SEED_BLUEPRINT.replace("{get_attribute: [SELF, ip]}", &call.to_string());
        shown(load(text.as_bytes()).and_then(|blueprint| deploy(&blueprint, Map::new(), answer.into())));
    }

    #[test]
    fn any_input_is_taken_or_refused(
        name in "name|size|zones|port|login",
        separator in "=|: ",
        text in prop_oneof![token_soup(), value().prop_map(|value| value.to_string())],
    ) {
        let blueprint = load(SEED_BLUEPRINT.as_bytes()).unwrap();
        for (key, given) in shown(arguments::read("-i", &[format!("{name}{separator}{text}")])).unwrap_or_default() {
            let value = match given {
                Given::Typed(value) => Ok(value),
                Given::Text(text) => blueprint.inputs()[&name].read_text(&key.text, &text),
            };
            shown(value.and_then(|value| deploy(&blueprint, Map::from_iter([(key, value)]), Value::null())));
        }
    }
}
