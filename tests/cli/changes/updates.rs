//! `deployments update` and `apply`.

use serde_json::json;

use super::{INPUTS, applies, chain, cloud, file, last_plan, listed_nodes, reader, summary, write};
use crate::support::blueprints::says;
use crate::support::{FILE_MODULE, Shell, module, tool};

on_both_engines!(
    an_update_applies_what_changes_and_what_follows_from_it,
    a_removed_node_is_destroyed_from_its_stored_source_and_listed_until_then,
);

const STUBBORN: &str = r#"
resource "terraform_data" "stubborn" {
  depends_on = [local_file.conf]
  provisioner "local-exec" {
    when    = destroy
    command = "test ! -e @ROOT@/stuck"
  }
}"#;

fn an_update_applies_what_changes_and_what_follows_from_it(shell: Shell) {
    write(&shell, &chain());
    shell.ok("kedge install app");
    let instance = shell.instance("a")["id"].take();
    shell.engine_calls();
    shell
        .ok("kedge deployments update app -i text=two --preview")
        .says("2 to add, 0 to change, 2 to destroy.");
    assert_eq!((cloud(&shell).as_str(), applies(&shell)), ("a=one b=one c=plain", 0));
    shell.ok("kedge deployments update app -i text=two");
    assert_eq!((cloud(&shell).as_str(), applies(&shell)), ("a=two b=two c=plain", 2));

    write(&shell, &(chain() + &reader("d", "b")));
    shell.ok("kedge blueprints upload app -b v2 && kedge deployments update app -b v2 --skip-drift-check");
    assert_eq!(shell.engine_calls(), ["init", "apply"]);
    assert_eq!(
        (cloud(&shell).as_str(), shell.instance("a")["id"].take()),
        ("a=two b=two c=plain d=two", instance)
    );
    assert_eq!(shell.json("kedge deployments list")[0]["blueprint_id"], "v2");

    shell.ok("rm cloud/c && kedge deployments update app --drift-only");
    assert_eq!((shell.read("cloud/c").as_str(), applies(&shell)), ("plain", 1));
    shell.fails("kedge deployments update app -i txet=x").says("did you mean `text`?");
    shell.fails("kedge deployments update app -i text=x -w custom").says("`--workflow-id` is not supported");
    shell.run("kedge deployments update app").exits(2);
}

fn a_removed_node_is_destroyed_from_its_stored_source_and_listed_until_then(shell: Shell) {
    shell.write("app/old/main.tf", &format!("{FILE_MODULE}{STUBBORN}"));
    write(
        &shell,
        &(module("old", "source: {location: old}, variables: {name: shared}") + &file("c", "x", "")),
    );
    shell.ok("kedge install app && rm -r app/old && touch stuck");
    write(
        &shell,
        &(module("new", "source: {location: file}, variables: {name: shared, content: new}")
            + &file("c", "x", "")),
    );
    shell.ok("kedge apply app --preview").says("- local_file.conf (destroy)");
    assert_eq!(summary(&last_plan(&shell)), ["old changes 0 0 2", "new changes 1 0 0", "c no_changes 0 0 0"]);
    assert_eq!(listed_nodes(&shell), ["engine", "old", "c"]);

    shell.fails("kedge apply app").says("node `old` (delete)");
    assert_eq!((listed_nodes(&shell).len(), &shell.instance("old")["removed"]), (4, &json!(true)));
    assert_eq!(cloud(&shell), "c=x shared=one");
    shell.ok(&format!("rm stuck && kedge executions resume {}", shell.last_execution_id()));
    assert_eq!(
        (listed_nodes(&shell), cloud(&shell).as_str()),
        (vec![json!("engine"), json!("c"), json!("new")], "c=x shared=new")
    );
    shell.ok("kedge nodes list -d app").lacks("old");
    shell.ok("kedge state pull -d app -n old --version 1").says("stubborn");
    shell.ok("kedge uninstall app");
    assert_eq!(cloud(&shell), "");
}

#[test]
fn an_uninstall_that_fails_on_the_last_node_goes_on_with_that_one() {
    let shell = Shell::new();
    shell.write("app/old/main.tf", &format!("{FILE_MODULE}{STUBBORN}"));
    write(&shell, &(module("a", "source: {location: old}") + &reader("b", "a") + &reader("c", "b")));
    shell.ok("kedge install app && touch stuck");
    shell.fails("kedge uninstall app");
    assert_eq!(cloud(&shell), "web=one");
    shell.engine_calls();
    shell.ok("rm stuck && kedge uninstall app");
    assert_eq!((shell.engine_calls(), cloud(&shell)), (vec!["destroy".to_owned()], String::new()));
}

#[test]
fn the_flags_skip_order_and_reinstall() {
    let shell = Shell::new();
    write(&shell, &(file("a", "x", "") + &file("b", "x", "")));
    shell.ok("kedge apply -p app/blueprint.yaml").says("install of app completed");
    write(&shell, &(file("a", "x", "") + &file("c", "x", "")));
    shell.ok("kedge apply app --skip-install --skip-uninstall");
    assert_eq!((cloud(&shell).as_str(), listed_nodes(&shell).len()), ("a=x b=x", 4));
    shell.workflow("reload_terraform_template").says("`b` is no longer in the blueprint");

    shell.engine_calls();
    shell.ok("kedge apply app --install-first --skip-drift-check");
    assert_eq!(shell.engine_calls(), ["init", "apply", "destroy"]);
    shell.ok("kedge deployments update app -r a --skip-drift-check");
    assert_eq!(shell.engine_calls(), ["destroy", "init", "apply"]);
    write(&shell, &(file("a", "y", "") + &file("c", "x", "")));
    shell.ok("kedge apply app --force-reinstall --skip-drift-check");
    assert_eq!(shell.engine_calls(), ["destroy", "init", "apply"]);
    assert_eq!(cloud(&shell), "a=y c=x");

    write(&shell, "  a: {type: cloudify.nodes.Root}\n");
    shell.fails("kedge apply app").says("give the new node another name");
}

#[test]
fn an_update_drops_only_the_override_that_it_changes_and_keeps_a_source_that_it_does_not() {
    let shell = Shell::new();
    shell.write("elsewhere/main.tf", FILE_MODULE);
    let web =
        module("web", "source: {location: '@ROOT@/elsewhere'}, variables: {content: {get_input: text}}");
    write(&shell, &(web + &file("c", "{get_input: note}", "")));
    shell.ok("kedge install app");
    shell.workflow(
        "reload_terraform_template -p 'node_ids=[web];variables={name: moved, content: by-reload}'",
    );
    shell.ok("rm -r elsewhere && kedge deployments update app -i note=new").lacks("dropped");
    assert_eq!(cloud(&shell), "c=new moved=by-reload");
    shell.ok("kedge deployments update app -i text=two --preview").says("`variables.content`");
    shell.ok("kedge drift check app");
    shell
        .ok("kedge deployments update app -i text=two")
        .says("changes `variables.content`, so its override is dropped");
    assert_eq!(cloud(&shell), "c=new moved=two");
}

#[test]
fn a_source_that_cannot_be_fetched_stops_an_update_before_it_stores_anything() {
    let shell = Shell::new();
    write(&shell, &chain());
    shell.ok("kedge install app");
    write(&shell, &(file("a", "new", "") + &module("d", "source: {location: '@ROOT@/nowhere'}")));
    shell.fails("kedge apply app -i text=two").lacks("executions resume");
    assert_eq!((cloud(&shell).as_str(), listed_nodes(&shell).len()), ("a=one b=one c=plain", 4));
    assert_eq!(shell.json("kedge deployments inputs app")["text"], "one");
}

#[test]
fn an_update_follows_the_engine_the_count_the_labels_and_the_schedules() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", &says("hello"));
    let rest = |count: usize, name: &str| {
        format!(
            "{}    capabilities: {{scalable: {{properties: {{default_instances: {count}}}}}}}\n{INPUTS}\
             labels: {{stage: {{values: [{name}]}}}}\n\
             deployment_settings: {{default_schedules: {{{name}: {{workflow: check_drift, since: +1h, recurrence: 1d}}}}}}",
            module("web", "source: {location: web}")
        )
    };
    shell.blueprint(&rest(3, "old"));
    shell.ok("kedge install app --deployment-labels team:ops");
    let engine = format!(
        "{{resource_config: {{use_existing_resource: true}}, terraform_config: {{executable_path: '{}'}}}}",
        tool("bin/tofu").display()
    );
    shell.blueprint_with_engine(&engine, &rest(2, "new"));
    shell.ok("kedge apply app");
    assert_eq!(listed_nodes(&shell), ["engine", "web", "web"]);
    assert!(shell.properties("web")["executable_path"].as_str().unwrap().ends_with("tofu"));
    assert_eq!(shell.json("kedge deployments list")[0]["labels"], "stage:new,team:ops");
    shell.ok("kedge deployments schedule list").says("new").lacks("old");
}

#[test]
fn a_node_never_gets_null_from_one_that_is_not_installed() {
    let shell = Shell::new();
    write(&shell, &file("b", "one", ""));
    shell.ok("kedge install app");
    write(&shell, &(file("a", "two", "") + &reader("b", "a")));
    for flags in ["--preview", ""] {
        shell.fails(&format!("kedge apply app --skip-install {flags}")).says("node `a` is not installed");
    }
    assert_eq!(cloud(&shell), "b=one");
}
