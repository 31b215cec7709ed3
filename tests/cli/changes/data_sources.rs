//! A Module whose data sources may see what the nodes before it change.

use serde_json::json;

use super::{INPUTS, create, id, last_plan, summary};
use crate::support::blueprints::{depends_on, says};
use crate::support::state_server::StateServer;
use crate::support::{Shell, module};

on_both_engines!(a_reader_of_a_remote_state_is_planned_again_at_its_turn);

/// `a` puts the input `text` out. `b` reads that from `a`'s state, in a child module, and depends on `a` only through `between`.
fn write(shell: &Shell, server: &StateServer) {
    let address = server.url("/a");
    shell.write("app/a/main.tf", "variable \"text\" {}\noutput \"text\" { value = var.text }");
    shell.write("app/between/main.tf", &says("fixed"));
    shell.write(
        "app/b/main.tf",
        &format!("module \"child\" {{ source = \"./child\" }}\n{}", says("${module.child.says}")),
    );
    shell.write(
        "app/b/child/main.tf",
        &format!(
            "data \"terraform_remote_state\" \"a\" {{\n backend = \"http\"\n config = {{ address = \"{address}\" }}\n}}\n{}",
            says("${data.terraform_remote_state.a.outputs.text}")
        ),
    );
    let a = format!(
        "source: {{location: a}}, variables: {{text: {{get_input: text}}}}, backend: {{name: http, options: {{address: '{address}'}}}}"
    );
    let nodes = [
        module("a", &a),
        module("between", "source: {location: between}") + &depends_on("a"),
        module("b", "source: {location: b}") + &depends_on("between"),
    ];
    shell.blueprint(&(nodes.concat() + INPUTS));
}

fn a_reader_of_a_remote_state_is_planned_again_at_its_turn(shell: Shell) {
    let server = StateServer::start();
    write(&shell, &server);
    shell.ok("kedge install app");
    let plan = shell.json("kedge plan app -i text=two");
    assert_eq!(
        summary(&plan),
        ["a changes 0 0 0", "between no_changes 0 0 0", "b deferred 0 0 0 incomplete 0 0 0"]
    );
    assert_eq!(
        plan["nodes"][2]["reason"],
        "it has data sources, and depends on `a`, which has planned changes"
    );
    shell.ok(&format!("kedge plans apply {}", id(&plan)));
    assert_eq!(shell.output("b", "says"), "two");

    shell.ok("kedge deployments update app -i text=three --skip-drift-check");
    assert_eq!(shell.output("b", "says"), "three");
    shell.ok("kedge rollback app");
    assert_eq!(shell.output("b", "says"), "two");

    shell.engine_calls();
    shell.ok("kedge deployments update app -i note=unrelated --skip-drift-check");
    assert_eq!(shell.engine_calls(), [""; 0]);
    assert_eq!(shell.instance("b")["system_properties"].as_object().map_or(0, |own| own.len()), 0);
}

#[test]
fn under_approval_the_reader_gets_a_plan_of_its_own_though_its_settings_are_unchanged() {
    let (shell, server) = (Shell::new(), StateServer::start());
    write(&shell, &server);
    create(&shell, "--require-approval");
    let go_on =
        || shell.run(&format!("kedge plans approve {0} && kedge plans apply {0}", id(&last_plan(&shell))));
    for (command, text) in [
        ("executions start install -d app", "one"),
        ("deployments update app -i text=two --skip-drift-check", "two"),
    ] {
        shell.run(&format!("kedge {command}")).exits(3);
        go_on().exits(3);
        assert_eq!(summary(&last_plan(&shell)), ["b changes 0 0 0"]);
        go_on().exits(0);
        assert_eq!(shell.output("b", "says"), text);
    }
}

#[test]
fn a_reader_follows_a_script_also_when_a_failure_comes_between() {
    let shell = Shell::new();
    shell.write("app/write.sh", "#!/bin/sh\nprintf %s \"$text\" > @ROOT@/note\n[ ! -e @ROOT@/broken ]");
    shell.write(
        "app/b/main.tf",
        &format!(
            "data \"local_file\" \"it\" {{ filename = \"@ROOT@/note\" }}\n{}",
            says("${data.local_file.it.content}")
        ),
    );
    let operation = "{implementation: write.sh, max_retries: 0, inputs: {text: {get_input: text}}}";
    let writer = format!(
        "  writer:\n    type: cloudify.nodes.Root\n    interfaces:\n      cloudify.interfaces.lifecycle: {{create: {operation}, update: {operation}}}\n"
    );
    shell.blueprint(&(writer + &module("b", "source: {location: b}") + &depends_on("writer") + INPUTS));
    shell.ok("kedge install app");
    let plan = shell.json("kedge deployments update app -i text=two --preview --skip-drift-check");
    assert_eq!(summary(&plan), ["writer changes 0 0 0", "b deferred 0 0 0 incomplete 0 0 0"]);

    shell.fails(&format!("touch broken && kedge plans apply {}", id(&plan)));
    shell.ok("rm broken && kedge deployments update app -i note=unrelated --skip-drift-check");
    assert_eq!(shell.output("b", "says"), json!("two"));
}
