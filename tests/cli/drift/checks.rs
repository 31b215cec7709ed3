//! What a check costs, leaves behind and exits with.

use serde_json::{Value as Json, json};
use tiny_http::Method;

use super::{changes, check};
use crate::support::blueprints::{WAITS, says, web_reading_network};
use crate::support::state_server::StateServer;
use crate::support::{FILE_MODULE, Shell, module, wait_until};

on_both_engines!(
    a_clean_check_is_one_process_and_no_check_changes_state,
    a_remote_state_is_checked_in_one_process_and_never_written,
);

/// Its plan goes on only while `@ROOT@/hold` is absent, and counts how many run at once.
fn slow_plans(shell: &Shell) {
    let script = shell.read("bin/terraform").replace(
        "exec ",
        "if [ $1 = plan ]; then touch @ROOT@/cloud/$$; ls @ROOT@/cloud | wc -l >> @ROOT@/at-once
         while [ -e @ROOT@/hold ]; do sleep 0.05; done; rm @ROOT@/cloud/$$; fi\nexec ",
    );
    shell.write("bin/terraform", &script);
    shell.write("hold", "");
}

fn a_clean_check_is_one_process_and_no_check_changes_state(shell: Shell) {
    shell.write("app/web/child/main.tf", FILE_MODULE);
    shell.one_module("module \"child\" { source = \"./child\" }", "");
    shell.ok("kedge install app");
    assert_eq!(shell.json("kedge deployments list")[0]["drift_status"], Json::Null);
    let history = shell.json("kedge state list -d app -n web");
    shell.engine_calls();
    for _ in 0..2 {
        let report = check(&shell, "", 0);
        assert_eq!(shell.engine_calls(), ["plan"]);
        assert_eq!(
            (&report["status"], &report["nodes"][0]["status"], &report["nodes"][0]["changes"]),
            (&json!("clean"), &json!("clean"), &json!([]))
        );
    }

    shell.remove("cloud/web");
    let report = check(&shell, "", 2);
    assert_eq!(changes(&report), ["web outside module.child.local_file.conf create"]);
    assert_eq!((shell.json("kedge state list -d app -n web"), shell.cloud().len()), (history, 0));
    let properties = shell.properties("web");
    assert_eq!(
        (&properties["is_drifted"], &properties["drifts"]["conf"]["actions"]),
        (&json!(true), &json!(["create"]))
    );
    let listed = shell.json("kedge deployments list")[0].take();
    assert_eq!(
        (&listed["drift_status"], &listed["drift_checked_at"]),
        (&json!("drifted"), &report["checked_at"])
    );
    shell.ok("kedge deployments list").says("drifted ").says("s ago");

    shell.workflow("reload_terraform_template");
    shell.ok("kedge deployments list").says("ago, applied since");
    shell.ok("rm -r home/work");
    check(&shell, "", 0);
    assert_eq!(shell.properties("web")["drifts"], json!({}));
}

fn a_remote_state_is_checked_in_one_process_and_never_written(shell: Shell) {
    let server = StateServer::start();
    let options = format!("address: '{}', username: ci, password: hunter2x", server.url("/private"));
    shell.one_module(FILE_MODULE, &format!("backend: {{name: http, options: {{{options}}}}}"));
    shell.ok("kedge install app");
    server.refuse(Some(Method::Post));
    shell.engine_calls();
    check(&shell, "", 0);
    assert_eq!(shell.engine_calls(), ["plan"]);
    shell.remove("cloud/web");
    check(&shell, "", 2);
    assert_eq!((server.resources("/private"), shell.home_files_with("hunter2x").len()), (1, 0));
    server.refuse(Some(Method::Get));
    assert_eq!(check(&shell, "", 1)["status"], "failed");
}

#[test]
fn a_check_that_cannot_run_is_failed_and_spares_the_rest() {
    let shell = Shell::new();
    shell.write("note", "one");
    shell.write("app/needs/main.tf", "data \"local_file\" \"note\" { filename = \"@ROOT@/note\" }");
    shell.write("app/file/main.tf", FILE_MODULE);
    let keyed =
        module("keyed", "source: {location: file}, variables: {name: keyed, content: {get_secret: key}}");
    shell.blueprint(
        &(module("needs", "source: {location: needs}") + &keyed + &module("web", "source: {location: file}")),
    );
    shell
        .ok("kedge secrets create key -s value && kedge install app && kedge deployments create idle -b app");
    shell.ok("rm note cloud/web && kedge secrets delete key");

    let report = check(&shell, "", 1);
    let statuses: Vec<&Json> =
        report["nodes"].as_array().unwrap().iter().map(|node| &node["status"]).collect();
    assert_eq!(json!([report["status"], statuses]), json!(["failed", ["failed", "failed", "drifted"]]));
    shell.fails("kedge drift check --all").says("there is no secret `key`").says("left out: `idle`");
    shell.fails("kedge drift check idle").says("idle: failed").says("not installed");
    shell.fails("kedge drift check ap").says("did you mean `app`?");
    for mistake in ["", "app --all", "app --evry"] {
        shell.fails(&format!("kedge drift check {mistake}")).says("Usage");
    }
    shell.run("kedge drift history").exits(2);
    shell.ok("kedge drift check --help");
}

#[test]
fn all_deployments_are_checked_at_once_within_the_homes_limit() {
    let shell = Shell::new();
    shell.write("home/config.yaml", "parallelism: 3");
    shell.write("app/web/main.tf", &says("hello"));
    shell.blueprint(&(module("a", "source: {location: web}") + &module("b", "source: {location: web}")));
    shell.ok("for id in one two three; do kedge install app -d $id || exit; done");
    slow_plans(&shell);
    let mut job = shell.spawn("kedge drift check --all --json");
    wait_until("three plans run", || shell.exists("at-once") && shell.read("at-once").contains('3'));
    shell.remove("hold");
    assert!(job.wait().unwrap().success());
    assert_eq!(shell.read("at-once").lines().map(str::trim).max(), Some("3"));
    let reports: Vec<Json> = serde_json::from_str(&shell.read("job.log")).unwrap();
    assert_eq!(
        reports.iter().map(|report| &report["deployment_id"]).collect::<Vec<_>>(),
        ["one", "two", "three"]
    );
}

#[test]
fn a_run_waits_for_a_check_and_a_check_does_not_pass_a_run() {
    let shell = Shell::new();
    shell.one_module(&says("hello"), "");
    shell.ok("kedge install app");
    slow_plans(&shell);
    let mut checking = shell.spawn("kedge drift check app");
    wait_until("the plan runs", || shell.cloud().len() == 1);
    shell.write("app/slow/main.tf", WAITS);
    let mut reload =
        shell.command("kedge executions start reload_terraform_template -d app -p source=@ROOT@/app/slow > reload.log 2>&1").spawn().unwrap();
    wait_until("the reload waits", || {
        shell.exists("reload.log") && shell.read("reload.log").contains("queued")
    });
    shell.remove("hold");
    assert!(checking.wait().unwrap().success());

    wait_until("the reload applies", || shell.exists("waiting"));
    assert!(check(&shell, "", 1)["error"].as_str().unwrap().contains("busy"));
    shell.write("go", "");
    assert!(reload.wait().unwrap().success());
    assert_eq!(shell.json("kedge drift history app").as_array().unwrap().len(), 1);
}

#[test]
fn cloudifys_checks_give_true_answers() {
    let shell = Shell::new();
    shell.write("app/file/main.tf", FILE_MODULE);
    shell.blueprint(&web_reading_network());
    shell.ok("kedge install app");
    let answer = |node: &str, name: &str| shell.instance(node)["system_properties"][name].take();
    shell.workflow("check_drift");
    shell.workflow("check_status");
    assert_eq!([&answer("web", "status")["ok"], &answer("web", "configuration_drift")["ok"]], [true, true]);
    assert_eq!(answer("web", "configuration_drift")["result"], Json::Null);

    shell.workflow("reload_terraform_template -p 'node_ids=[network];variables={content: two}'");
    shell.remove("cloud/network");
    shell.workflow("check_drift").says("app: drifted");
    assert_eq!(
        answer("network", "configuration_drift")["result"],
        json!([{"address": "local_file.conf", "kind": "outside", "actions": ["create"]}])
    );
    shell.workflow("check_status").says("`local_file.conf` is gone");
    assert_eq!(
        [&answer("network", "status")["ok"], &answer("network", "previous_status")["ok"]],
        [false, true]
    );
    assert_eq!(answer("web", "status")["ok"], true, "a pending change is no ill health");
    let listed = shell.json("kedge deployments list")[0].take();
    assert_eq!([&listed["drifted_instances"], &listed["unavailable_instances"]], [2, 1]);

    shell.workflow("reload_terraform_template -p node_ids=[web]");
    shell.workflow("check_drift -p node_ids=[web]");
    assert_eq!(shell.json("kedge deployments list")[0]["drift_status"], "drifted", "the rest still counts");
}
