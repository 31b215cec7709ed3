//! Script operations. None of these needs an engine.

mod endings;
mod origins;
mod processes;
mod python;
mod refusals;
mod relationships;
mod secrets;
mod shell;

use crate::support::Shell;

const HEAD: &str = "tosca_definitions_version: cloudify_dsl_1_5\nimports: [cloudify/types/types.yaml]\n";

/// Shell text that says it has begun, and then waits for the file `go`.
const WAIT: &str = "echo $$ > @ROOT@/pid; touch @ROOT@/waiting; for i in $(seq 6000); do [ -e @ROOT@/go ] && break; sleep 0.02; done";

/// Writes `app/blueprint.yaml` with these node templates, and a type `Thing` that has the property `settings`.
fn blueprint(shell: &Shell, nodes: &str) {
    let types =
        "node_types: {Thing: {derived_from: cloudify.nodes.Root, properties: {settings: {default: {}}}}}";
    shell.write("app/blueprint.yaml", &format!("{HEAD}{types}\nnode_templates:\n{nodes}"));
}

/// A template whose lifecycle is `operations`, in flow style. More of its keys may follow it.
fn node(name: &str, operations: &str) -> String {
    format!(
        "  {name}:\n    type: Thing\n    interfaces: {{cloudify.interfaces.lifecycle: {{{operations}}}}}\n"
    )
}

/// One node, `web`, whose `create` is `file`, with `more` added to the operation.
fn one_script(file: &str, text: &str, more: &str) -> Shell {
    let shell = Shell::new();
    shell.write(&format!("app/{file}"), text);
    let web = node("web", &format!("create: {{implementation: {file}, {more}}}"));
    blueprint(&shell, &(web + "    properties: {settings: {port: 8080, hosts: [a, b]}}\n"));
    shell
}

fn run_folders(shell: &Shell) -> usize {
    glob::glob(&shell.path("home/work/*/*/script-*")).unwrap().count()
}
