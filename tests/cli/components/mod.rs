//! Components and SharedResources.

mod changes;
mod lifecycle;
mod sharing;
mod stopping;

use crate::support::blueprints::with_engine;
use crate::support::{FILE_MODULE, Shell, module};

const HEAD: &str = "tosca_definitions_version: cloudify_dsl_1_5\nimports: [cloudify/types/types.yaml]\n";
const ENGINE: &str = "{resource_config: {use_existing_resource: true}}";

/// `deployment` holds that setting's entries in flow style. More of the template may follow it.
pub fn component(name: &str, folder: &str, deployment: &str) -> String {
    let config = format!("blueprint: {{blueprint_archive: {folder}}}, deployment: {{{deployment}}}");
    format!(
        "  {name}:\n    type: cloudify.nodes.Component\n    properties:\n      resource_config: {{{config}}}\n"
    )
}

fn parent(shell: &Shell, folder: &str, nodes: &str) {
    shell.write(&format!("{folder}/blueprint.yaml"), &format!("{HEAD}node_templates:\n{nodes}"));
}

/// A blueprint whose Module `web` keeps `cloud/NAME` filled with `content`, which is also its capability.
pub fn with_a_module(shell: &Shell, folder: &str, config: &str) {
    shell.write(&format!("{folder}/web/main.tf"), FILE_MODULE);
    let variables = "variables: {name: {get_input: name}, content: {get_input: content}}";
    let rest = "inputs: {name: {default: web}, content: {default: one}}
capabilities: {content: {value: {get_attribute: [web, outputs, content, value]}}}";
    let nodes = module("web", &format!("source: {{location: web}}, {variables}, {config}"));
    shell.write(&format!("{folder}/blueprint.yaml"), &with_engine(ENGINE, &(nodes + rest)));
}

/// The same with scripts, which is quicker. It waits for as long as `hold` is there, and fails if `fail` is.
fn with_scripts(shell: &Shell, folder: &str) {
    let waits =
        "while [ -e @ROOT@/hold ]; do touch @ROOT@/waiting; sleep 0.05; done; [ ! -e @ROOT@/fail ] || exit 1";
    shell.write_script(
        &format!("{folder}/make.sh"),
        &format!("{waits}\necho \"$content\" >> @ROOT@/cloud/$name"),
    );
    shell.write_script(&format!("{folder}/remove.sh"), "rm -f @ROOT@/cloud/$name");
    let text = "inputs: {name: {default: web}, content: {default: one}}
capabilities: {content: {value: {get_input: content}}}
node_templates:
  file:
    type: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle:
        create: &make
          implementation: make.sh
          max_retries: 0
          inputs: {name: {get_input: name}, content: {get_input: content}}
        update: *make
        delete: {implementation: remove.sh, inputs: {name: {get_input: name}}}
";
    shell.write(&format!("{folder}/blueprint.yaml"), &format!("{HEAD}{text}"));
}

fn ids(shell: &Shell, kind: &str) -> Vec<String> {
    let list = shell.json(&format!("kedge {kind} list"));
    let mut ids: Vec<_> =
        list.as_array().unwrap().iter().map(|own| own["id"].as_str().unwrap().to_owned()).collect();
    ids.sort();
    ids
}

/// The id of the newest plan or execution of `app`.
pub fn newest(shell: &Shell, kind: &str) -> String {
    shell.json(&format!("kedge {kind} list -d app --descending"))[0]["id"].as_str().unwrap().to_owned()
}
