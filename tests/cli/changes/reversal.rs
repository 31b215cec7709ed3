//! A rollback over what has changed the state but no resource: moves, imports and forgets.

use serde_json::{Value as Json, json};

use super::id;
use crate::support::state_server::StateServer;
use crate::support::{Shell, module};

on_both_engines!(a_rollback_reverses_moves_imports_and_forgets);

/// Its destroy leaves `cloud/NAME-destroyed`.
fn resource(name: &str, more: &str) -> String {
    format!(
        "resource \"terraform_data\" \"{name}\" {{\n {more}\n provisioner \"local-exec\" {{\n when = destroy\n \
         command = \"touch @ROOT@/cloud/{name}-destroyed\"\n }}\n}}\n"
    )
}

fn moved(from: &str, to: &str) -> String {
    format!("moved {{\n from = {from}\n to = {to}\n}}\n")
}

fn import(name: &str) -> String {
    resource(name, "") + &format!("import {{\n to = terraform_data.{name}\n id = \"theirs\"\n}}\n")
}

fn forget(name: &str) -> String {
    format!("removed {{\n from = terraform_data.{name}\n lifecycle {{ destroy = false }}\n}}\n")
}

fn first() -> String {
    resource("a", "") + &resource("old", "")
}

fn second() -> String {
    let renamed = resource("b", "count = 1") + &moved("terraform_data.a", "terraform_data.b[0]");
    renamed + &import("found") + &forget("old")
}

fn totals(plan: &Json) -> Json {
    ["add", "change", "destroy", "move", "import", "forget"].iter().map(|key| plan[key].clone()).collect()
}

fn a_rollback_reverses_moves_imports_and_forgets(shell: Shell) {
    shell.one_module(&first(), "protect: [terraform_data.a, terraform_data.b]");
    shell.ok("kedge apply app");
    let before = shell.ids("web");
    shell.write("app/web/main.tf", &second());
    let plan = shell.json("kedge apply app --preview");
    assert_eq!(totals(&plan), json!([0, 0, 0, 1, 1, 1]));
    shell
        .ok(&format!("kedge plans show {}", id(&plan)))
        .says("! terraform_data.b[0] (move from terraform_data.a)")
        .says("! terraform_data.old (forget)")
        .says("0 to add, 0 to change, 0 to destroy, 1 to move, 1 to import, 1 to forget.");
    shell.ok(&format!("kedge plans apply {}", id(&plan)));
    let after = shell.ids("web");

    shell
        .ok("kedge rollback app")
        .says("terraform_data.found: forgotten, and not destroyed")
        .lacks("Destroying");
    assert_eq!(shell.ids("web"), before);
    shell.ok("kedge rollback app --to 2");
    assert_eq!(shell.ids("web"), after);
    assert_eq!(shell.cloud(), [""; 0]);
}

#[test]
fn a_previewed_rollback_leaves_a_backend_alone_until_it_is_applied() {
    let (shell, server) = (Shell::new(), StateServer::start());
    shell.one_module(
        &first(),
        &format!("backend: {{name: http, options: {{address: '{}'}}}}", server.url("/s")),
    );
    shell.ok("kedge apply app");
    let before = shell.ids("web");
    shell.write("app/web/main.tf", &(second() + &resource("new", "")));
    shell.ok("kedge apply app");
    let held = server.state("/s");

    let plan = shell.json("kedge rollback app --preview");
    assert_eq!(totals(&plan), json!([0, 0, 1, 1, 1, 1]));
    assert_eq!(server.state("/s"), held);
    shell.ok(&format!("kedge plans apply {}", id(&plan)));
    assert_eq!((shell.ids("web"), server.resources("/s")), (before, 2));
    shell.ok("kedge drift check app");
}

#[test]
fn moves_are_reversed_after_their_blocks_are_gone_and_after_a_failure() {
    let shell = Shell::new();
    shell.write("app/web/child/main.tf", &resource("c", ""));
    shell.one_module(&(resource("a", "") + &moved("terraform_data.x", "terraform_data.a")), "workspace: dev");
    shell.ok("kedge apply app");
    let before = shell.ids("web");
    let child = "module \"m\" { source = \"./child\" }\n";
    shell.write("app/web/main.tf", &(moved("terraform_data.a", "module.m.terraform_data.c") + child));
    shell.ok("kedge apply app");
    let broken = resource("a", "provisioner \"local-exec\" { command = \"false\" }");
    shell.write("app/web/main.tf", &(broken + child));
    shell.fails("kedge apply app");

    shell.ok("kedge rollback app --to 1");
    assert_eq!(shell.ids("web"), before);
}

#[test]
fn a_rollback_that_removes_a_node_spares_what_the_node_imported() {
    let shell = Shell::new();
    shell.one_module(&resource("a", ""), "");
    shell.ok("kedge apply app");
    shell.write("app/db/main.tf", &(import("found") + &resource("own", "")));
    shell.blueprint(&(module("web", "source: {location: web}") + &module("db", "source: {location: db}")));
    shell.ok("kedge apply app && kedge rollback app");
    assert_eq!(shell.cloud(), ["own-destroyed"]);
}

#[test]
fn a_rollback_forgets_what_a_workflow_or_a_push_has_brought_in() {
    let shell = Shell::new();
    let switched = "variable \"n\" { default = 0 }\n".to_owned() + &resource("found", "count = var.n");
    shell.one_module(&(switched + &resource("a", "")), "");
    shell.ok("kedge apply app");
    let before = shell.ids("web");
    let parameters =
        "-p 'resource_address=terraform_data.found[0]' -p resource_id=theirs -p '{variables: {n: 2}}'";
    shell.workflow(&format!("import_terraform_resource {parameters}"));
    let mut state: Json = serde_json::from_str(&shell.ok("kedge state pull -d app -n web").stdout).unwrap();
    let instances = state["resources"][1]["instances"].as_array_mut().unwrap();
    instances.push(instances[0].clone());
    (instances[1]["index_key"], instances[1]["attributes"]["id"]) = (1.into(), "pushed".into());
    state["serial"] = 99.into();
    shell.write("edited.tfstate", &state.to_string());
    shell.ok("kedge state push edited.tfstate -d app -n web && kedge rollback app --to 1");
    assert_eq!((shell.ids("web"), shell.cloud()), (before, vec![]));
}

#[test]
fn protect_covers_forgetting() {
    let shell = Shell::new();
    shell.one_module(&first(), "protect: [terraform_data.old, terraform_data.found]");
    shell.ok("kedge apply app");
    let before = shell.ids("web");
    shell.write("app/web/main.tf", &second());
    shell.fails("kedge apply app").says("forget what is protected: `terraform_data.old`");
    assert_eq!(shell.ids("web"), before);
    shell.ok("kedge apply app -p allow_protected=true");
    let after = shell.ids("web");
    shell.fails("kedge rollback app").says("forget what is protected: `terraform_data.found`");
    assert_eq!(shell.ids("web"), after);
}

#[test]
fn a_protection_follows_a_move() {
    let shell = Shell::new();
    shell.one_module(&resource("a", ""), "protect: [terraform_data.a]");
    shell.ok("kedge apply app");
    shell.write("app/web/main.tf", &(resource("b", "") + &moved("terraform_data.a", "terraform_data.b")));
    shell.ok("kedge apply app");
    shell.write("app/web/main.tf", "");
    shell.fails("kedge apply app").says("protected: `terraform_data.b`");
}

#[test]
fn an_import_whose_replacement_has_failed_is_still_forgotten() {
    let shell = Shell::new();
    shell.one_module(&resource("a", ""), "");
    shell.ok("kedge apply app");
    let found = r#"
resource "random_integer" "found" {
  min = 10
  max = 1
  lifecycle { create_before_destroy = true }
}
import {
  to = random_integer.found
  id = "5,1,10"
}"#;
    shell.write("app/web/found.tf", found);
    let ran = shell.fails("kedge apply app --rollback-on-failure");
    ran.says("random_integer.found: forgotten, and not destroyed").lacks("Destroying");
}

#[test]
fn a_rollback_destroys_nothing_that_was_put_into_a_backend_by_hand() {
    let shell = Shell::new();
    let backend = "terraform {\n backend \"local\" { path = \"@ROOT@/db.tfstate\" }\n}\n";
    let write_db = |folder: &str, more: &str| {
        shell.write(&format!("{folder}/main.tf"), &(resource("own", "") + backend + more))
    };
    write_db("by-hand", "");
    shell.ok("cd by-hand && terraform init && terraform apply -auto-approve");
    shell.one_module("locals {}", "");
    shell.ok("kedge apply app");
    write_db("app/db", "");
    shell.blueprint(&(module("web", "source: {location: web}") + &module("db", "source: {location: db}")));
    shell.ok("kedge apply app");
    let adopted = shell.ids("db");
    shell.fails("kedge rollback app").says("before kedge took it over");

    write_db("by-hand", &resource("found", ""));
    shell.ok("cd by-hand && terraform import terraform_data.found theirs && cp main.tf ../app/db");
    shell.ok("kedge apply app && kedge rollback app").says("terraform_data.found: forgotten");
    assert_eq!((shell.ids("db"), shell.cloud()), (adopted, vec![]));
}

#[test]
fn a_forgotten_resource_comes_back_for_its_dependents_and_stays_kedges_own() {
    let shell = Shell::new();
    shell.one_module("locals {}", "");
    shell.ok("kedge apply app");
    let dependent = "resource \"terraform_data\" \"each\" { for_each = toset([terraform_data.old.id]) }";
    for source in [resource("old", ""), resource("old", "") + dependent, forget("old")] {
        shell.write("app/web/main.tf", &source);
        shell.ok("kedge apply app");
    }
    shell.ok("kedge rollback app").says("terraform_data.old: taken into the state");
    shell.ok("kedge rollback app --to 1").says("terraform_data.old: Destruction complete");
}

#[test]
fn a_forgotten_resource_comes_back_with_its_removed_node() {
    let shell = Shell::new();
    let web = module("web", "source: {location: web}");
    shell.write("app/web/main.tf", "locals {}");
    shell.write("app/db/main.tf", &resource("old", ""));
    shell.blueprint(&(web.clone() + &module("db", "source: {location: db}")));
    shell.ok("kedge apply app");
    let before = shell.ids("db");
    shell.write("app/db/main.tf", &forget("old"));
    shell.ok("kedge apply app");
    shell.blueprint(&web);
    shell.ok("kedge apply app");

    let plan = shell.json("kedge rollback app --to 1 --preview");
    assert_eq!(totals(&plan), json!([0, 0, 0, 0, 1, 0]));
    shell.ok(&format!("kedge plans apply {}", id(&plan)));
    assert_eq!(shell.ids("db"), before);
}

#[test]
fn a_resource_that_changed_its_type_is_destroyed_only_if_the_revision_lacks_it() {
    let shell = Shell::new();
    let null = |name: &str| format!("resource \"null_resource\" \"{name}\" {{}}\n");
    let converted = |name: &str| {
        resource(name, "") + &moved(&format!("null_resource.{name}"), &format!("terraform_data.{name}"))
    };
    shell.one_module(&null("first"), "");
    shell.ok("kedge apply app");
    let before = shell.ids("web");
    for source in [null("first") + &null("later"), converted("first") + &converted("later")] {
        shell.write("app/web/main.tf", &source);
        shell.ok("kedge apply app");
    }
    shell
        .ok("kedge rollback app --to 1")
        .says("terraform_data.later: Destruction complete")
        .lacks("terraform_data.first: Destr");
    assert_eq!(shell.ids("web"), before);
}
