//! What `revisions` and `rollback` make of a change that did not finish, and of one that applies nothing.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value as Json, json};

use super::{INPUTS, id};
use crate::support::archives::{self, Entry};
use crate::support::http::Server;
use crate::support::state_server::StateServer;
use crate::support::{Shell, module, tool, wait_until};

on_both_engines!(an_import_is_a_revision_so_a_rollback_undoes_only_what_came_after_it);

/// Writes `text` to `cloud/text`. It waits while `hold` is there, and fails while `broken` is.
const HELD: &str = r#"
variable "text" {}
resource "terraform_data" "it" {
  triggers_replace = var.text
  provisioner "local-exec" {
    command = <<-END
      cd @ROOT@; touch waiting
      for i in $(seq 6000); do [ -e hold ] || break; sleep 0.02; done
      [ ! -e broken ] && printf ${var.text} > cloud/text
    END
  }
}"#;

fn at_revision_three() -> Shell {
    let shell = Shell::new();
    shell.write("app/web/main.tf", HELD);
    shell.blueprint(
        &(module("web", "source: {location: web}, variables: {text: {get_input: text}}") + INPUTS),
    );
    shell.ok("kedge install app");
    shell.ok("kedge deployments update app -i text=two && kedge deployments update app -i text=three");
    shell
}

fn interrupt(shell: &Shell, command: &str, signal: Signal) {
    shell.ok("touch hold && rm waiting");
    let mut job = shell.spawn(command);
    wait_until("the engine is at work", || shell.exists("waiting"));
    kill_process(Pid::from_child(&job), signal).unwrap();
    if signal == Signal::KILL {
        job.wait().unwrap();
    } else {
        wait_until("it has stopped", || job.try_wait().unwrap().is_some());
    }
    shell.remove("hold");
    wait_until("the run is stored", || {
        shell.ok("kedge deployments list").code.is_some() && shell.run_folders() == 0
    });
}

fn column(shell: &Shell, name: &str) -> Json {
    let all = shell.json("kedge deployments revisions app");
    all.as_array().unwrap().iter().map(|revision| revision[name].clone()).collect()
}

#[test]
fn a_rollback_that_was_killed_cancelled_or_failed_is_reported_and_the_next_one_finishes_it() {
    let shell = at_revision_three();
    let kill = |signal| interrupt(&shell, "kedge rollback app --to 1", signal);
    let fail =
        || drop(shell.fails("touch broken; kedge rollback app --to 1; code=$?; rm broken; exit $code"));
    for stop in [&(|| kill(Signal::KILL)) as &dyn Fn(), &|| kill(Signal::TERM), &fail] {
        stop();
        assert_eq!(column(&shell, "current"), json!([false, false, false]));
        assert_eq!(
            column(&shell, "note"),
            json!(["the goal of an unfinished rollback", null, "left by an unfinished rollback to 1"])
        );
        shell
            .ok("kedge rollback app")
            .says("the rollback from revision 3 to revision 1 did not finish")
            .says("is at revision 1.");
        assert_eq!(
            (shell.read("cloud/text").as_str(), column(&shell, "current")),
            ("one", json!([true, false, false]))
        );
        shell.ok("kedge rollback app --to 3").lacks("did not finish");
    }
}

#[test]
fn after_a_killed_change_no_revision_is_current_and_a_rollback_goes_to_its_start() {
    let shell = at_revision_three();
    let plan = shell.json("kedge plan app -i text=planned");
    for command in [
        &format!("plans apply {}", id(&plan)),
        "deployments update app -i text=updated",
        "executions start reload_terraform_template -d app -p 'variables={text: reloaded}'",
        "executions start scale -d app -p scalable_entity_name=web",
    ] {
        interrupt(&shell, &format!("kedge {command}"), Signal::KILL);
        assert_eq!(column(&shell, "current"), json!([false, false, false]), "{command}");
        shell
            .ok("kedge rollback app")
            .says("a change since revision 3 did not finish")
            .says("is at revision 3");
        assert_eq!(column(&shell, "current"), json!([false, false, true]), "{command}");
        assert_eq!(shell.properties("web")["resources"].to_string().matches("three").count(), 1, "{command}");
    }
    assert_eq!(super::listed_nodes(&shell), ["engine", "web"]);
}

/// Installs a Module with a backend, and makes each later `state` command wait. Returns its settings and a plan.
fn held_in_preparations(shell: &Shell, server: &StateServer) -> (String, serde_json::Value) {
    let config = format!(
        "source: {{location: web}}, variables: {{text: {{get_input: text}}}}, backend: {{name: http, options: {{address: '{}'}}}}",
        server.url("/web")
    );
    shell.write("app/web/main.tf", HELD);
    shell.blueprint(&(module("web", &config) + INPUTS));
    shell.ok("kedge install app");
    let plan = shell.json("kedge plan app -i text=two");

    let wait = "touch @ROOT@/waiting; for i in $(seq 6000); do [ -e @ROOT@/hold ] || break; sleep 0.02; done";
    let real = tool("bin/terraform");
    shell.write_script(
        "bin/terraform",
        &format!("[ \"$1\" = state ] && {{ {wait}; }}\nexec '{}' \"$@\"", real.display()),
    );
    (config, plan)
}

#[test]
fn an_apply_that_was_killed_just_after_it_reserved_its_plan_is_resumed() {
    let (shell, server) = (Shell::new(), StateServer::start());
    let (_, plan) = held_in_preparations(&shell, &server);
    interrupt(&shell, &format!("kedge plans apply {}", id(&plan)), Signal::KILL);
    let execution = shell.last_execution_id();
    // No engine runs at that moment, so a test cannot wait for it.
    let database = rusqlite::Connection::open(shell.path("home/kedge.db")).unwrap();
    assert_eq!(
        database.execute("UPDATE plans SET execution = ?1 WHERE execution IS NULL", [&execution]),
        Ok(1)
    );
    shell.ok(&format!("kedge executions resume {execution}"));
    assert_eq!(shell.read("cloud/text"), "two");
}

#[test]
fn a_kill_during_the_preparations_leaves_no_working_folder_behind() {
    let (shell, server) = (Shell::new(), StateServer::start());
    let (config, plan) = held_in_preparations(&shell, &server);
    shell.blueprint(&(module("renamed", &config) + INPUTS));
    for command in [&format!("kedge plans apply {}", id(&plan)), "kedge apply app"] {
        interrupt(&shell, command, Signal::KILL);
        assert_eq!(shell.home_files_with(&server.url("/web")), [""; 0].map(std::path::PathBuf::from));
    }
    shell.ok("kedge apply app").says("takes over");
}

fn an_import_is_a_revision_so_a_rollback_undoes_only_what_came_after_it(shell: Shell) {
    let main = r#"
variable "text" {}
variable "n" { default = 0 }
resource "terraform_data" "bucket" { count = var.n }
output "text" { value = var.text }
output "buckets" { value = terraform_data.bucket[*].id }"#;
    shell.write("app/web/main.tf", main);
    shell.blueprint(
        &(module("web", "source: {location: web}, variables: {text: {get_input: text}}") + INPUTS),
    );
    shell.ok("kedge install app");
    let inputs = |n: usize| {
        format!(
            "resource_address: \"terraform_data.bucket[{}]\", resource_id: b{n}, variables: {{n: {n}}}",
            n - 1
        )
    };
    for (workflow, buckets) in [
        (format!("import_terraform_resource -p '{{{}}}'", inputs(1)), json!(["b1"])),
        (
            format!(
                "execute_operation -p '{{operation: terraform.import_resource, allow_kwargs_override: true, operation_kwargs: {{{}}}}}'",
                inputs(2)
            ),
            json!(["b1", "b2"]),
        ),
    ] {
        shell.workflow(&workflow);
        shell.ok("kedge deployments update app -i text=two && kedge rollback app");
        assert_eq!([shell.output("web", "text"), shell.output("web", "buckets")], [json!("one"), buckets]);
    }
}

#[test]
fn what_makes_no_revision_outlasts_the_rollback_of_a_later_update() {
    let shell = at_revision_three();
    shell.workflow("migrate_state -p 'backend={name: local, options: {path: @ROOT@/moved.tfstate}}'");
    let (server, tofu) =
        (Server::start(), format!("#!/bin/sh\nexec '{}' \"$@\"", tool("bin/tofu").display()));
    server.put("tofu.zip", archives::zip(&[Entry::executable("tofu", tofu)]));
    shell.workflow(&format!("update_terraform_binary -p installation_source={}", server.url("tofu.zip")));
    shell.ok("kedge state restore -d app -n web --version 3");
    shell.workflow("heal");
    assert_eq!(column(&shell, "current"), json!([false, false, true]));

    shell.ok("kedge deployments update app -i text=four && kedge rollback app");
    assert_eq!(shell.read("cloud/text"), "three");
    let state: Json = serde_json::from_str(&shell.read("moved.tfstate")).unwrap();
    assert_eq!(state["resources"][0]["instances"][0]["attributes"]["triggers_replace"]["value"], "three");
    assert!(shell.properties("web")["executable_path"].as_str().unwrap().ends_with("tofu"));
}
