//! Plans, approval, protection, drift and rollback reach a Component's deployment.

use super::{component, ids, newest, parent, with_a_module, with_scripts};
use crate::support::blueprints::depends_on;
use crate::support::{Shell, module};

on_both_engines!(one_approved_plan_covers_the_whole_tree);

fn approve_and_apply(shell: &Shell, code: i32) {
    let id = newest(shell, "plans");
    shell.run(&format!("kedge plans approve {id} && kedge plans apply {id}")).exits(code);
}

fn two_components(shell: &Shell) {
    let db = component("db", "leaf", "id: db, inputs: {name: db, content: {get_input: content}}");
    let api = component(
        "api",
        "leaf",
        "id: api, inputs: {name: api, content: {get_attribute: [db, capabilities, content]}}",
    );
    parent(shell, "app", &(db + &api + "inputs: {content: {default: one}}"));
}

fn one_approved_plan_covers_the_whole_tree(shell: Shell) {
    with_a_module(&shell, "app/leaf", "");
    two_components(&shell);
    shell
        .run("kedge install app --require-approval")
        .exits(3)
        .says("db/web")
        .says("api/web")
        .says("2 to add");
    assert_eq!((ids(&shell, "deployments"), shell.cloud()), (vec!["app".to_owned()], Vec::new()));
    approve_and_apply(&shell, 0);
    assert_eq!(shell.cloud(), ["api", "db"]);
    shell.run("kedge deployments update db -i content=alone --force").exits(3);

    let planned = shell.ok("kedge plan app -i content=two");
    planned.says("`api/web`: `local_file.conf` is replaced").says("2 to add, 0 to change, 2 to destroy");
    shell.engine_calls();
    approve_and_apply(&shell, 0);
    assert!(!shell.engine_calls().contains(&"plan".to_owned()), "the saved plans are applied");
    assert_eq!(shell.read("cloud/api"), "two");
}

#[test]
fn drift_is_found_and_repaired_through_the_parent_and_protection_holds() {
    let shell = Shell::new();
    with_a_module(&shell, "app/leaf", "protect: ['*']");
    with_scripts(&shell, "app/scripts");
    let after = "    relationships: [{type: cloudify.relationships.depends_on, target: db}]\n";
    parent(
        &shell,
        "app",
        &(component("db", "leaf", "id: db") + &component("last", "scripts", "inputs: {name: last}") + after),
    );
    shell.ok("kedge install app");
    shell.remove("cloud/web");
    let reports = shell.run("kedge drift check --all --json").exits(2);
    reports.says("web:local_file.conf").lacks("\"deployment_id\": \"db\"");
    shell.ok("kedge drift check app --remediate");
    assert_eq!(shell.read("cloud/web"), "one");

    shell.fails("kedge uninstall app").says("local_file.conf").says("protected");
    assert_eq!(shell.cloud(), ["last", "web"]);
    with_a_module(&shell, "app/leaf", "");
    shell.ok("kedge apply app --preview").says("It changes guards: `resource_config.protect` of `db/web`");
    shell.ok("kedge uninstall app -p allow_protected=true");
    assert!(shell.cloud().is_empty());
}

#[test]
fn a_rollback_takes_a_child_back_to_the_source_that_it_had() {
    let shell = Shell::new();
    with_a_module(&shell, "app/leaf", "");
    shell.ok("mv app/leaf/web outside && sed -i 's|location: web|location: @ROOT@/outside|' app/leaf/blueprint.yaml");
    parent(&shell, "app", &component("db", "leaf", ""));
    shell.ok("kedge install app");
    shell.ok("sed -i 's/= var.content/= \"new\"/' outside/main.tf && kedge plan app");
    shell.ok(&format!("kedge plans apply {} && kedge apply app", newest(&shell, "plans")));
    assert_eq!(shell.properties("db")["capabilities"]["content"], "new");
    shell.ok("kedge rollback app");
    assert_eq!(
        (shell.read("cloud/web"), &shell.properties("db")["capabilities"]["content"]),
        ("one".into(), &"one".into())
    );
}

#[test]
fn a_promotion_gives_a_child_the_source_that_the_other_child_runs() {
    let shell = Shell::new();
    with_a_module(&shell, "app/leaf", "");
    shell.ok("mv app/leaf/web outside && sed -i 's|location: web|location: @ROOT@/outside|' app/leaf/blueprint.yaml");
    parent(
        &shell,
        "app",
        &(component("db", "leaf", "inputs: {name: {get_input: name}}") + "inputs: {name: {}}"),
    );
    shell.ok(
        "kedge install app -d staging -i name=staging && kedge deployments create app -b app -i name=app",
    );
    shell.ok("sed -i 's/= var.content/= \"untried\"/' outside/main.tf && kedge promote staging app");
    shell.ok(&format!("kedge plans apply {}", newest(&shell, "plans")));
    assert_eq!(shell.read("cloud/app"), "one");
}

#[test]
fn a_plan_is_stale_once_a_child_has_changed_and_an_update_removes_a_child() {
    let shell = Shell::new();
    with_scripts(&shell, "app/leaf");
    two_components(&shell);
    shell.ok("kedge install app && kedge plan app").says("No changes.");
    shell.ok("kedge plan app -i content=two").says("api/file");
    shell.ok("kedge deployments update db -i content=alone --force");
    shell
        .fails(&format!("kedge plans apply {}", newest(&shell, "plans")))
        .says("the deployment of `db` has changed");
    shell.run("kedge drift check app").exits(2).says("inputs.content").says("capabilities.content");

    parent(&shell, "app", &component("db", "leaf", "id: other"));
    shell.fails("kedge apply app").says("it stands for the deployment `db`");
    parent(&shell, "app", &component("db", "leaf", "id: db, inputs: {name: db}"));
    shell.ok("kedge apply app");
    assert_eq!(
        (shell.cloud(), shell.read("cloud/db")),
        (vec!["db".to_owned()], "one\nalone\none\n".to_owned())
    );
    shell.ok("kedge rollback app");
    assert_eq!(ids(&shell, "deployments"), ["api", "app", "db"]);
}

#[test]
fn what_a_child_could_not_show_waits_for_a_second_approval() {
    let shell = Shell::new();
    with_scripts(&shell, "app/leaf");
    let second = "  later:
    type: cloudify.nodes.Root
    properties: {plan_separately: true}
    relationships: [{type: cloudify.relationships.depends_on, target: file}]
    interfaces: {cloudify.interfaces.lifecycle: {create: &own {implementation: make.sh, inputs: {name: later, content: {get_input: content}}}, update: *own}}
";
    shell.write("app/leaf/blueprint.yaml", &(shell.read("app/leaf/blueprint.yaml") + second));
    parent(
        &shell,
        "app",
        &(component("db", "leaf", "inputs: {content: {get_input: content}}")
            + "inputs: {content: {default: one}}"),
    );
    for (command, later) in
        [("install app --require-approval", "one\n"), ("apply app -i content=two", "one\ntwo\n")]
    {
        shell.run(&format!("kedge {command}")).exits(3).says("deferred");
        approve_and_apply(&shell, 3);
        assert_eq!(shell.read("cloud/web"), later);
        approve_and_apply(&shell, 0);
        assert_eq!(
            (shell.read("cloud/web"), shell.read("cloud/later")),
            (later.to_owned(), later.to_owned())
        );
    }
}

const AFTER_DB: &str = "    relationships: [{type: cloudify.relationships.depends_on, target: db}]\n";

#[test]
fn an_update_is_refused_for_a_childs_protection_before_any_node_is_touched() {
    let shell = Shell::new();
    with_scripts(&shell, "app/scripts");
    with_a_module(&shell, "app/leaf", "protect: ['*']");
    let nodes = component("db", "scripts", "inputs: {name: db, content: {get_input: v}}")
        + &component("kept", "leaf", "inputs: {content: {get_input: v}}")
        + AFTER_DB;
    parent(&shell, "app", &(nodes.clone() + "inputs: {v: {default: one}}"));
    shell.ok("kedge install app");
    shell.fails("kedge apply app -i v=two").says("what is protected: `local_file.conf`");
    assert_eq!(shell.read("cloud/db"), "one\n");
    let lifts = "    interfaces: {cloudify.interfaces.lifecycle: {stop: {inputs: {parameters: {allow_protected: true}}}}}\n";
    parent(&shell, "app", &(nodes + lifts + "inputs: {v: {default: one}}"));
    shell.fails("kedge apply app").says("cannot have `allow_protected`");
}

#[test]
fn what_an_ignored_failure_has_left_in_a_child_is_destroyed_by_the_next_uninstall() {
    let shell = Shell::new();
    with_a_module(&shell, "app/leaf", "");
    let sticks = "resource \"terraform_data\" \"a\" {\nprovisioner \"local-exec\" {\nwhen = destroy\ncommand = \"rm @ROOT@/loose\"\n}\n}";
    shell.write("app/leaf/web/sticks.tf", sticks);
    parent(&shell, "app", &component("db", "leaf", ""));
    shell.ok("kedge install app");
    shell.fails("kedge uninstall app -p ignore_failure=true").says("still has 1 resource");
    shell.ok("touch loose && kedge uninstall app");
    assert!(!shell.exists("loose") && ids(&shell, "deployments").is_empty());
}

#[test]
fn a_child_gets_another_id_by_a_reinstall_and_an_id_passes_to_another_node() {
    let shell = Shell::new();
    with_scripts(&shell, "app/leaf");
    parent(&shell, "app", &(component("db", "leaf", "id: {get_input: id}") + "inputs: {id: {default: old}}"));
    shell.ok("kedge install app && kedge deployments update old -i content=alone --force");
    shell.run("kedge drift check app").exits(2).says("inputs.content");
    shell.fails("kedge apply app -i id=new").says("repeat the command with `--reinstall-list db`");
    shell.ok("kedge apply app -i id=new --reinstall-list db");
    assert_eq!(ids(&shell, "deployments"), ["app", "new"]);
    shell.ok("kedge rollback app");
    parent(&shell, "app", &component("other", "leaf", "id: old"));
    shell
        .fails("kedge apply app --preview --install-first")
        .says("another Component has the deployment `old`");
    shell.ok("kedge apply app --preview").says("db/file").says("other/file");
    shell.ok(&format!("kedge plans apply {}", newest(&shell, "plans")));
    assert_eq!(
        (ids(&shell, "deployments"), shell.read("cloud/web")),
        (vec!["app".into(), "old".into()], "one\n".into())
    );
}

#[test]
fn a_child_that_reads_its_sibling_is_planned_and_uninstalled_with_it() {
    let shell = Shell::new();
    with_scripts(&shell, "app/leaf");
    with_scripts(&shell, "app/reader");
    shell.ok("sed -i 's/content: {default: one}/content: {default: {get_capability: [db, content]}}/' app/reader/blueprint.yaml");
    let narrows = "    interfaces: {cloudify.interfaces.lifecycle: {start: {inputs: {parameters: {node_ids: [file]}}}}}\n";
    let nodes = component("db", "leaf, id: same", "id: db")
        + narrows
        + &component("api", "reader, id: same", "inputs: {name: api}")
        + AFTER_DB;
    parent(&shell, "app", &nodes);
    shell.run("kedge install app --require-approval").exits(3).says("db/file").says("api/file");
    approve_and_apply(&shell, 0);
    assert_eq!(shell.read("cloud/api"), "one\n");
    shell.run("kedge uninstall app").exits(3);
    approve_and_apply(&shell, 0);
    assert_eq!((shell.cloud(), ids(&shell, "deployments")), Default::default());
}

#[test]
fn a_plan_foresees_a_childs_secret_and_the_new_resources_of_a_child_that_is_reinstalled() {
    let shell = Shell::new();
    let config =
        "backend: {name: local, options: {path: '@ROOT@/db.tfstate'}}, store_output_secrets: {content: made}";
    with_a_module(&shell, "app/leaf", config);
    let id = "id: {concat: [{get_sys: [deployment, id]}, '-', {get_input: id}]}";
    shell.write("app/reader/main.tf", crate::support::FILE_MODULE);
    let reader = module(
        "reader",
        "source: {location: reader}, variables: {name: reader, content: {get_secret: made}}",
    );
    let db = component("db", "leaf", &format!("{id}, inputs: {{content: {{get_input: v}}}}"));
    shell.blueprint(&(db + &reader + &depends_on("db") + "inputs: {v: {default: first}, id: {default: a}}"));
    shell.ok("kedge secrets create made -s placeholder && kedge install app");
    shell.ok("kedge plan app -i v=second").says("`reader`: `local_file.conf` is replaced");
    shell.ok("kedge plan app-a").says("--force");

    shell.ok("kedge deployments update app -i id=b -r db --preview").says("1 to add");
    shell.ok(&format!("kedge plans apply {} && kedge rollback app", newest(&shell, "plans")));
    assert_eq!(
        (ids(&shell, "deployments"), shell.read("cloud/web")),
        (vec!["app".into(), "app-a".into()], "first".into())
    );
}
