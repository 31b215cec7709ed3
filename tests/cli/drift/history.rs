//! When each drift appeared and ended, and how long that is kept.

use serde_json::Value as Json;

use super::check;
use crate::support::blueprints::FILES;
use crate::support::{FILE_MODULE, Shell};

fn statuses(shell: &Shell) -> Vec<Json> {
    shell
        .json("kedge drift history app")
        .as_array()
        .unwrap()
        .iter()
        .map(|report| report["status"].clone())
        .collect()
}

#[test]
fn each_drift_has_its_own_start_and_end() {
    let shell = Shell::new();
    shell.one_module(FILES, "variables: {n: 2}");
    shell.ok("kedge install app && kedge drift history app").says("No drift checks yet.");
    shell.remove("cloud/0");
    let first = check(&shell, "", 2)["checked_at"].take();
    shell.remove("cloud/1");
    let second = check(&shell, "", 2)["checked_at"].take();
    shell.ok("mv bin/terraform terraform");
    check(&shell, "", 1);
    shell.ok("mv terraform bin/");
    shell.write("cloud/0", "0");
    let last = check(&shell, "", 2)["checked_at"].take();

    assert_eq!(statuses(&shell), ["drifted", "drifted", "failed", "drifted"]);
    let both = shell.json("kedge drift history app")[1]["nodes"][0]["changes"].take();
    assert_eq!([&both[0]["appeared_at"], &both[0]["ended_at"]], [&first, &last]);
    assert_eq!([&both[1]["appeared_at"], &both[1]["ended_at"]], [&second, &Json::Null]);
    let text = shell.ok("kedge drift history app");
    text.says("check failed").says("4 checks since");
    assert_eq!([text.stdout.matches("local_file.f").count(), text.stdout.matches("not yet").count()], [2, 1]);
}

#[test]
fn old_checks_and_events_are_pruned_and_changes_outlast_the_rest() {
    let shell = Shell::new();
    shell.write("home/config.yaml", "retention: {checks: 2}");
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app");
    let install = shell.last_execution_id();
    check(&shell, "", 0);
    shell.remove("cloud/web");
    let appeared = check(&shell, "", 2)["checked_at"].take();
    (0..4).for_each(|_| drop(check(&shell, "", 2)));
    assert_eq!(statuses(&shell), ["drifted"; 3]);
    assert_eq!(shell.json("kedge executions list").as_array().unwrap().len(), 3);
    shell.ok(&format!("kedge events list {install}")).says("succeeded");

    shell.write("home/config.yaml", "retention: {days: 0}");
    assert_eq!(check(&shell, "", 2)["nodes"][0]["changes"][0]["appeared_at"], appeared);
    assert_eq!(statuses(&shell), ["drifted"]);
    assert_eq!(shell.ok(&format!("kedge events list {install}")).stdout, "");
    assert_eq!(shell.json(&format!("kedge executions get {install}"))["status"], "completed");

    shell.write("home/config.yaml", "retention: {checks: 0}");
    shell.fails("kedge drift history app").says("retention.checks");
}
