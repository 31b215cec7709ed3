//! Renaming a Module whose state is in a backend destroys nothing.

use super::{id, listed_nodes, summary};
use crate::support::blueprints::{depends_on, says};
use crate::support::state_server::StateServer;
use crate::support::{Shell, module};

on_both_engines!(a_renamed_module_takes_its_state_over_and_a_rollback_hands_it_back);

/// Notes in `log` each time that its resource is made or destroyed.
const LOGGED: &str = r#"
resource "terraform_data" "it" {
  provisioner "local-exec" { command = "echo made >> @ROOT@/log" }
  provisioner "local-exec" {
    when    = destroy
    command = "echo destroyed >> @ROOT@/log"
  }
}"#;

fn write_module(shell: &Shell, folder: &str, address: &str) {
    let backend = format!("terraform {{\n backend \"http\" {{ address = \"{address}\" }}\n}}");
    shell.write(&format!("app/{folder}/main.tf"), &format!("{backend}{LOGGED}"));
}

fn node(name: &str, folder: &str) -> String {
    module(name, &format!("source: {{location: {folder}}}"))
}

fn with_backend(name: &str, backend: &str) -> String {
    module(name, &format!("source: {{location: plain}}, backend: {backend}"))
}

fn a_renamed_module_takes_its_state_over_and_a_rollback_hands_it_back(shell: Shell) {
    let server = StateServer::start();
    write_module(&shell, "web", &server.url("/web"));
    shell.blueprint(&node("old", "web"));
    shell.ok("kedge install app");

    shell.blueprint(&node("new", "web"));
    let plan = shell.json("kedge apply app --preview");
    assert_eq!(summary(&plan), ["new no_changes 0 0 0"]);
    assert!(plan["notes"][0].as_str().unwrap().starts_with("`new` takes over from `old`"), "{plan}");
    assert_eq!(listed_nodes(&shell), ["engine", "old"]);
    shell.ok(&format!("kedge plans apply {}", id(&plan)));
    assert_eq!(listed_nodes(&shell), ["engine", "new"]);

    shell.ok("kedge rollback app");
    assert_eq!(listed_nodes(&shell), ["engine", "old"]);
    assert_eq!(shell.read("log"), "made\n");
    shell.ok("kedge uninstall app");
    assert_eq!((shell.read("log").as_str(), server.resources("/web")), ("made\ndestroyed\n", 0));
}

#[test]
fn every_kind_of_update_follows_a_rename_to_a_backend_in_the_blueprint() {
    let shell = Shell::new();
    shell.write("app/plain/main.tf", LOGGED);
    let in_file = |name: &str| with_backend(name, "{name: local, options: {path: '@ROOT@/web.tfstate'}}");
    shell.blueprint(&in_file("first"));
    shell.ok("kedge install app");
    for (name, flag) in [("second", ""), ("third", "--install-first"), ("fourth", "--skip-install")] {
        shell.blueprint(&in_file(name));
        shell.ok(&format!("kedge blueprints upload app -b {name}"));
        shell.ok(&format!("kedge deployments update app -b {name} {flag}")).says("takes over");
        assert_eq!(listed_nodes(&shell), ["engine", name]);
    }
    assert_eq!(shell.read("log"), "made\n");
}

#[test]
fn a_rename_is_followed_where_the_backend_comes_from_a_node_that_is_renamed_too() {
    let (shell, server) = (Shell::new(), StateServer::start());
    shell.write("app/plain/main.tf", LOGGED);
    write_module(&shell, "base", &server.url("/base"));
    shell.write("app/base/url.tf", &format!("output \"url\" {{ value = \"{}\" }}", server.url("/web")));
    let reading = |name: &str, base: &str| {
        let address = format!("{{get_attribute: [{base}, outputs, url, value]}}");
        with_backend(name, &format!("{{name: http, options: {{address: {address}}}}}")) + &depends_on(base)
    };
    shell.blueprint(&(node("base", "base") + &reading("web", "base")));
    shell.ok("kedge install app");
    shell.blueprint(&(node("base2", "base") + &reading("web2", "base2")));
    shell.ok("kedge apply app");
    assert_eq!(listed_nodes(&shell), ["engine", "base2", "web2"]);

    // Here the address is known only once a new node is installed, which would be after the destroy.
    shell.write("app/other/url.tf", &shell.read("app/base/url.tf"));
    shell.blueprint(&(node("base2", "base") + &node("other", "other") + &reading("web3", "other")));
    shell.fails("kedge apply app").says("cannot tell whether `web3` uses the state of `web2`");
    assert_eq!(shell.read("log"), "made\nmade\n");
}

#[test]
fn a_removal_goes_ahead_beside_a_new_module_with_another_state_and_a_value_that_is_yet_to_come() {
    let (shell, server) = (Shell::new(), StateServer::start());
    for folder in ["old", "new"] {
        write_module(&shell, folder, &server.url(&format!("/{folder}")));
    }
    shell.write("app/base/main.tf", "");
    shell.blueprint(&(node("base", "base") + &node("old", "old")));
    shell.ok("kedge install app");

    shell.write("app/base/main.tf", &says("later"));
    shell.write("app/new/variables.tf", "variable \"text\" {}");
    let reading = "source: {location: new}, variables: {text: {get_attribute: [base, outputs, says, value]}}";
    shell.blueprint(&(node("base", "base") + &module("new", reading)));
    shell.ok("kedge apply app").lacks("takes over");
    assert_eq!(shell.read("log"), "made\ndestroyed\nmade\n");
}

#[test]
fn modules_that_would_swap_or_shift_their_states_are_refused_before_a_destroy() {
    let (shell, server) = (Shell::new(), StateServer::start());
    for folder in ["a", "b"] {
        write_module(&shell, folder, &server.url(&format!("/{folder}")));
    }
    shell.blueprint(&(node("a", "a") + &node("b", "b")));
    shell.ok("kedge install app");
    for nodes in [node("b", "a"), node("a", "b") + &node("b", "a")] {
        shell.blueprint(&nodes);
        shell.fails("kedge apply app").says("this would change the backend");
    }
    assert_eq!(shell.read("log"), "made\nmade\n");
}

#[test]
fn a_rename_to_a_copy_of_the_state_is_refused_with_a_way_to_keep_the_resources() {
    let shell = Shell::new();
    shell.write("app/plain/main.tf", LOGGED);
    let backend = |name: &str| format!("{{name: local, options: {{path: \"@ROOT@/{name}.tfstate\"}}}}");
    shell.blueprint(&with_backend("old", &backend("old")));
    shell.ok("kedge install app && cp old.tfstate new.tfstate");
    shell.blueprint(&with_backend("new", &backend("new")));
    shell.fails("kedge apply app").says("`new` has a copy of the state of `old`").says("`migrate_state`");

    shell.workflow(&format!("migrate_state -p 'backend={}'", backend("new")));
    shell.ok("kedge apply app").says("takes over");
    assert_eq!(shell.read("log"), "made\n");
}

#[test]
fn a_copy_is_recognised_also_of_a_state_that_kedge_does_not_store() {
    let (shell, server) = (Shell::new(), StateServer::start());
    shell.write("app/plain/main.tf", LOGGED);
    let unstored = |name: &str, host: &str| {
        let address = server.url("/s").replace("127.0.0.1", host);
        with_backend(
            name,
            &format!("{{name: http, options: {{address: '{address}'}}}}, skip_state_storage: true"),
        )
    };
    shell.blueprint(&unstored("old", "127.0.0.1"));
    shell.ok("kedge install app");
    shell.blueprint(&unstored("new", "localhost"));
    shell.fails("kedge apply app").says("`new` has a copy of the state of `old`");
    assert_eq!(shell.read("log"), "made\n");
}
