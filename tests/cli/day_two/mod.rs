//! The workflows for a deployment that is installed: heal, scale, start, stop, restart, reinstall and rollback.

mod dry_run;
mod healing;
mod links;
mod redoing;
mod resuming;
mod scaling;

use crate::support::Shell;

/// Notes each call in `calls`, and fails if there is a file named after it in `broken/`.
const NOTE: &str = r#"#!/bin/sh
operation=$(ctx operation name); operation=${operation##*.}
case $SIDE in
  '') call=$(ctx node id)$(ctx instance index).$operation ;;
  *) call=$(ctx source node id)$(ctx source instance index)-$(ctx target node id)$(ctx target instance index).$operation ;;
esac
echo "$call$SAYS" >> @ROOT@/calls
[ ! -e "@ROOT@/broken/$call" ] || ctx abort-operation "$call is broken"
"#;

/// `plain` has four lifecycle operations, `checked` also a status check, and `healing` also heal operations.
/// `link` is a relationship with `establish` and `unlink`.
fn write_scripted(shell: &Shell, templates: &str) {
    shell.write("app/note.sh", NOTE);
    shell.write(
        "app/blueprint.yaml",
        &format!(
            "tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml]
node_types:
  plain:
    derived_from: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle: {{create: note.sh, start: note.sh, stop: note.sh, delete: note.sh}}
  checked:
    derived_from: plain
    interfaces:
      cloudify.interfaces.validation: {{check_status: note.sh}}
  healing:
    derived_from: checked
    interfaces:
      cloudify.interfaces.lifecycle: {{heal: note.sh, postheal: note.sh}}
relationships:
  link:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: &linking {{implementation: note.sh, inputs: {{SIDE: {{default: source}}}}}}
        unlink: *linking
node_templates:
{templates}"
        ),
    );
}

/// Installed, with one operation at a time so that the order is always the same.
fn scripted(templates: &str) -> Shell {
    let shell = Shell::new();
    shell.write("home/config.yaml", "parallelism: 1");
    write_scripted(&shell, templates);
    shell.ok("kedge install app");
    calls(&shell);
    shell
}

/// Those since the last look.
fn calls(shell: &Shell) -> String {
    let calls = std::fs::read_to_string(shell.path("calls")).unwrap_or_default();
    shell.write("calls", "");
    calls.lines().collect::<Vec<_>>().join(" ")
}

/// Each of a node's instances, as its index and its state.
fn states(shell: &Shell, node: &str) -> Vec<String> {
    let instances = shell.json(&format!("kedge node-instances list -d app -n {node}"));
    let state = |instance: &serde_json::Value| {
        format!("{} {}", instance["index"], instance["state"].as_str().unwrap())
    };
    instances.as_array().unwrap().iter().map(state).collect()
}

fn id(shell: &Shell, node: &str, index: u64) -> String {
    let instances = shell.json(&format!("kedge node-instances list -d app -n {node}"));
    let instance = instances.as_array().unwrap().iter().find(|instance| instance["index"] == index).unwrap();
    instance["id"].as_str().unwrap().to_owned()
}

const WEB_ON_DB: &str = "  db: {type: plain}
  web: {type: plain, relationships: [{type: link, target: db}]}
";
