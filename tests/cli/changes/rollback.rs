//! Revisions, and going back to one.

use serde_json::Value as Json;

use super::{chain, cloud, file, listed_nodes, write};
use crate::support::archives::{self, Entry};
use crate::support::http::Server;
use crate::support::{FILE_MODULE, Shell, module};

on_both_engines!(
    a_change_that_fails_halfway_is_undone_with_all_that_it_added,
    a_rollback_needs_neither_the_source_nor_its_child_modules,
);

fn revisions(shell: &Shell) -> Vec<Json> {
    let all = shell.json("kedge deployments revisions app");
    all.as_array().unwrap().iter().map(|revision| revision["current"].clone()).collect()
}

fn a_change_that_fails_halfway_is_undone_with_all_that_it_added(shell: Shell) {
    write(&shell, &(chain() + &file("dropped", "x", "")));
    shell.ok("kedge install app && kedge deployments update app -i text=two");
    write(&shell, &(chain() + &file("added", "x", "")));
    let extra = "\nresource \"local_file\" \"extra\" {\n filename = \"@ROOT@/cloud/${var.name}-extra\"\n content = \"x\"\n}";
    shell.write("app/file/main.tf", &(shell.read("app/file/main.tf") + extra));
    shell.fails("kedge apply app -i text=bad").says("node `b`");
    assert!(["a-extra", "added", "b-extra"].iter().all(|name| shell.exists(&format!("cloud/{name}"))));

    shell.ok("rm -r app && kedge blueprints delete app");
    for _ in 0..2 {
        shell.ok("kedge rollback app").says("is at revision 2");
        assert_eq!(cloud(&shell), "a=two b=two c=plain dropped=x");
    }
    assert_eq!(listed_nodes(&shell), ["engine", "a", "b", "c", "dropped"]);
    assert_eq!(
        [
            &shell.json("kedge deployments inputs app")["text"],
            &shell.json("kedge deployments list")[0]["blueprint_id"]
        ],
        ["two", "app"]
    );
    shell.ok("kedge drift check app && kedge deployments update app -i note=new");
    assert_eq!(revisions(&shell), [false, false, true]);
}

fn a_rollback_needs_neither_the_source_nor_its_child_modules(shell: Shell) {
    let server = Server::start();
    let publish = |content: &str| {
        let child = shell.expand(&FILE_MODULE.replace("\"one\"", &format!("\"{content}\"")));
        let root = format!("module \"child\" {{ source = \"{}\" }}", server.url("child.zip"));
        server.put("child.zip", archives::zip(&[Entry::file("main.tf", child)]));
        server
            .put("root.zip", archives::zip(&[Entry::file("main.tf", root), Entry::file("version", content)]));
    };
    publish("first");
    write(&shell, &module("web", &format!("source: {{location: '{}'}}", server.url("root.zip"))));
    shell.ok("kedge install app");
    publish("second");
    shell.workflow("reload_terraform_template");
    assert_eq!(cloud(&shell), "web=second");

    server.require_login("nobody", "knows");
    shell.ok("kedge rollback app");
    assert_eq!(cloud(&shell), "web=first");
    shell.ok("kedge rollback app --to 2");
    assert_eq!(cloud(&shell), "web=second");
}

#[test]
fn rollbacks_step_back_through_what_was_in_force_and_stop_at_the_first() {
    let shell = Shell::new();
    write(&shell, &file("a", "{get_input: text}", ""));
    shell.ok("kedge install app && kedge deployments update app -i text=two");
    shell.workflow("reload_terraform_template -p 'variables={content: three}'");
    shell.ok("kedge rollback app && kedge drift check app");
    assert_eq!(
        (cloud(&shell).as_str(), revisions(&shell)),
        ("a=two", [false, true, false].map(Json::from).into())
    );
    shell.ok("kedge deployments update app -i text=four && kedge rollback app && kedge rollback app");
    shell.fails("kedge rollback app").says("no revision to go back to");
    shell.fails("kedge rollback app --to 9").says("no revision 9");
    assert_eq!(cloud(&shell), "a=one");
    shell.ok("kedge rollback app --to 3");
    shell.fails("kedge executions start reload_terraform_template -d app -p source=@ROOT@/nowhere");
    shell.ok("kedge rollback app");
    assert_eq!(cloud(&shell), "a=three");
}

#[test]
fn a_failure_rolls_back_by_itself_where_there_is_a_revision_and_still_counts() {
    let shell = Shell::new();
    write(&shell, &chain());
    shell.fails("kedge install app --rollback-on-failure -i text=bad").says("no revision to roll back to");
    shell.fails("kedge rollback app").says("nothing is changed");
    assert_eq!(cloud(&shell), "a=bad b=bad c=plain");
    shell.ok("kedge deployments update app -i text=good");

    for change in [
        "deployments update app -i text=bad",
        "executions start reload_terraform_template -d app -p 'variables={content: bad}'",
    ] {
        shell.fails(&format!("kedge {change}")).says("rolled back to revision 1");
        assert_eq!(
            (cloud(&shell).as_str(), shell.last_execution()["status"].as_str()),
            ("a=good b=good c=plain", Some("failed"))
        );
        shell
            .fails(&format!("kedge executions resume {}", shell.last_execution_id()))
            .says("nothing to resume");
    }
    shell.ok("kedge drift check app");
}

#[test]
fn a_rollback_that_failed_has_the_same_goal_next_time_and_a_targeted_apply_is_no_revision() {
    let shell = Shell::new();
    write(&shell, &(file("a", "{get_input: text}", "") + &file("c", "{get_input: text}", "")));
    shell.ok("kedge install app && kedge deployments update app -i text=two");
    shell.ok("mv cloud cloud.away && touch cloud");
    shell.fails("kedge rollback app");
    shell.ok("rm cloud && mv cloud.away cloud && kedge rollback app");
    assert_eq!(cloud(&shell), "a=one c=one");

    let plan = shell.json("kedge plan app -i text=three --target c:local_file.conf");
    shell.ok(&format!("kedge plans apply {} && kedge rollback app", plan["id"]));
    assert_eq!((cloud(&shell).as_str(), revisions(&shell).len()), ("a=one c=one", 2));
}
