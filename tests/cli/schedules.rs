//! Creating, reading and changing schedules.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value as Json, json};

use crate::support::blueprints::says;
use crate::support::serve::Serve;
use crate::support::{Shell, module};

pub const SCHEDULE: &str = "kedge deployments schedule";
const NO_SERVER: &str = "no server is running";

pub fn get(shell: &Shell, which: &str) -> Json {
    shell.json(&format!("{SCHEDULE} get {which}"))
}

/// The deployment `app`, which is not installed.
pub fn created() -> Shell {
    let shell = Shell::new();
    shell.one_module(&says("hello"), "");
    shell.ok("kedge blueprints upload app -b app && kedge deployments create -b app");
    shell
}

#[test]
fn a_schedule_is_created_changed_and_deleted() {
    let shell = created();
    let run = |words: &str| shell.ok(&format!("{SCHEDULE} {words}"));
    run("create app pull -s '2040-01-02 09:00' -u '2040-02-01 00:00' --tz UTC -r 1d --weekdays mo,we -c 3")
        .says("Next run: Mon 2040-01-02 09:00:00 UTC")
        .says(NO_SERVER);
    assert_eq!(
        get(&shell, "app pull")["all_next_occurrences"],
        json!(["2040-01-02 09:00:00", "2040-01-04 09:00:00", "2040-01-09 09:00:00"])
    );
    let row = shell.json(&format!("{SCHEDULE} list app"))[0].take();
    assert_eq!(
        json!([row["id"], row["next_occurrence"], row["until"], row["enabled"], row["created_by"]]),
        json!(["pull", "2040-01-02T09:00:00.000Z", "2040-02-01T00:00:00.000Z", true, "tester"])
    );
    run("list --since '2040-01-05 00:00'").says("pull");
    run("list --since '2040-01-10 00:00'").lacks("pull");
    run("list --until '2039-01-01 00:00'").lacks("pull");
    shell.fails(&format!("{SCHEDULE} create app pull -s +1h")).says("already has a schedule `pull`");
    assert_eq!(
        shell.json(&format!("{SCHEDULE} summary workflow_id")),
        json!([{"workflow_id": "pull", "recurrence": "recurring", "execution_schedules": 1}])
    );

    run("update app pull --rrule 'RRULE:FREQ=DAILY;INTERVAL=20' --tz Asia/Tokyo --stop-on-fail");
    let changed = get(&shell, "app pull");
    assert_eq!(changed["all_next_occurrences"], json!(["2040-01-02 00:00:00", "2040-01-22 00:00:00"]));
    assert_eq!(changed["stop_on_fail"], true);
    assert_eq!(shell.json(&format!("{SCHEDULE} update app pull --continue-on-fail"))["stop_on_fail"], false);

    assert_eq!(shell.json(&format!("{SCHEDULE} update app pull -u never"))["until"], Json::Null);

    run("disable app pull");
    assert_eq!(get(&shell, "app pull")["next_occurrence"], Json::Null);
    shell.fails(&format!("{SCHEDULE} disable app pull")).says("already disabled");
    run("enable app pull").says("2040-01-02 09:00:00 JST");
    shell.fails(&format!("{SCHEDULE} delete app pul")).says("did you mean `pull`?");
    run("delete app pull");
    run("list").says("No schedules yet.");

    shell.ok("kedge executions start install -d app --schedule 204001182230-0500");
    assert_eq!(shell.json(&format!("{SCHEDULE} list"))[0]["next_occurrence"], "2040-01-19T03:30:00.000Z");
    shell.ok("kedge deployments delete app && kedge deployments create -b app");
    run("list").says("No schedules yet.");
}

#[test]
fn a_bad_schedule_is_refused_and_not_stored() {
    let shell = created();
    for (words, message) in [
        ("pul -s +1h", "did you mean `pull`?"),
        ("pull -s +1h -p nod_ids=[web]", "no parameter named `nod_ids`"),
        ("pull -s +1h -p node_ids=[wbe]", "`wbe`"),
        ("pull -s '2040-02-30 10:00'", "is not a time"),
        ("pull -s '2020-01-01 10:00'", "no occurrence to come"),
        ("pull -s +2h -u +1h", "is before `since`"),
        ("pull -s +1h --tz Mars/Olympus", "not a time zone"),
        ("pull -s +1h -r 0s", "interval of 0"),
        ("pull -s +1h -c 2", "needs a recurrence"),
        ("pull -s +1h --weekdays mo", "need a recurrence"),
        ("pull -s +1h -r 1d --rrule FREQ=DAILY", "only one of"),
        ("pull -s +1h --cron '0 0 30 2 *'", "no occurrence to come"),
        ("pull -s +1h --dry-run", "`--dry-run`"),
        ("pull -s +1h --wait-after-fail 5", "`--wait-after-fail`"),
        ("pull -s +1h -n 'a b'", "cannot name a schedule"),
    ] {
        shell.fails(&format!("{SCHEDULE} create app {words}")).says(message);
    }
    shell.run(&format!("{SCHEDULE} create app pull")).exits(2).says("--since");
    assert_eq!(shell.json(&format!("{SCHEDULE} list")), json!([]));
}

#[test]
fn clock_changes_neither_skip_nor_double_a_daily_run() {
    let shell = created();
    shell.ok(&format!("{SCHEDULE} create app pull -s '2040-03-24 02:30' -r 1d --tz Europe/Berlin"));
    shell
        .ok(&format!("{SCHEDULE} get app pull --preview 3"))
        .says("1: Sat 2040-03-24 02:30:00 CET\n  2: Sun 2040-03-25 03:00:00 CEST\n  3: Mon 2040-03-26 02:30:00 CEST");
    shell.ok(&format!("{SCHEDULE} update app pull -s '2040-10-28 00:00' --cron '30 2 * * *'"));
    assert_eq!(
        get(&shell, "app pull --preview 2")["all_next_occurrences"],
        json!(["2040-10-28 00:30:00", "2040-10-29 01:30:00"])
    );
}

#[test]
fn a_blueprint_brings_its_schedules() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", &says("hello"));
    let with = |workflow: &str| {
        shell.blueprint(&format!(
            "{}inputs: {{node: {{default: web}}}}
deployment_settings:
  default_schedules:
    nightly:
      workflow: {workflow}
      workflow_parameters: {{node_ids: [{{get_input: node}}], variables: {{key: {{get_secret: key}}}}}}
      since: '2040-03-25 02:30'
      timezone: Europe/Berlin
      recurrence: 1d
      count: 2
      stop_after_fail: true
    spare: {{workflow: pull, since: +1h, default_enabled: false}}
",
            module("web", "source: {location: web}")
        ))
    };
    shell.ok("kedge secrets create key -s hunter2hunter2");
    with("reload");
    shell.fails("kedge install app").says("the schedule `nightly`").says("blueprint.yaml");
    assert_eq!(shell.json("kedge deployments list"), json!([]));

    with("reload_terraform_template");
    shell.ok("kedge install app").says(NO_SERVER);
    let nightly = get(&shell, "app nightly");
    assert_eq!(nightly["all_next_occurrences"], json!(["2040-03-25 01:00:00", "2040-03-26 00:30:00"]));
    assert_eq!(
        (&nightly["stop_on_fail"], &get(&shell, "app spare")["enabled"]),
        (&json!(true), &json!(false))
    );
    assert!(!nightly.to_string().contains("hunter2"));
    assert_eq!(
        get(&shell, "app nightly --show-secrets")["parameters"],
        json!({"node_ids": ["web"], "variables": {"key": "hunter2hunter2"}})
    );
    assert!(shell.home_files_with("hunter2").is_empty());
}

#[test]
fn a_server_answers_and_is_known_to_run_for_as_long_as_it_does() {
    let shell = created();
    let server = Serve::start(&shell);
    let (mut connection, mut answer) = (TcpStream::connect(server.address()).unwrap(), String::new());
    connection.write_all(b"GET /healthz HTTP/1.0\r\n\r\n").unwrap();
    connection.read_to_string(&mut answer).unwrap();
    assert!(answer.contains("200 OK"), "{answer}");
    shell.fails(&format!("kedge serve --listen {}", server.address())).says("cannot listen on");

    shell.ok(&format!("{SCHEDULE} create app pull -s +1h")).lacks(NO_SERVER);
    drop(server);
    shell.ok(&format!("{SCHEDULE} create app install -s +1h")).says(NO_SERVER);
}

#[test]
fn drift_watch_checks_at_once_and_replaces_its_schedule() {
    let shell = created();
    shell.workflow("install");
    shell.run("kedge drift watch app").exits(2);
    shell.ok("kedge drift watch app --cron '0 3 * * *' --tz Europe/Berlin --remediate").says(NO_SERVER);
    let watch = get(&shell, "app drift-watch");
    assert_eq!(
        (&watch["workflow_id"], &watch["parameters"]),
        (&json!("check_drift"), &json!({"remediate": true}))
    );

    let server = Serve::start(&shell);
    shell.ok("kedge drift watch app --every 30m");
    server.wait_for("app/drift-watch: check_drift completed");
    shell.ok("kedge drift watch app --every 1s");
    server.wait_for_times("app/drift-watch: check_drift completed", 3);
    assert_eq!(shell.json(&format!("{SCHEDULE} list")).as_array().unwrap().len(), 1);
    assert_eq!(get(&shell, "app drift-watch")["parameters"], json!({}));
}
