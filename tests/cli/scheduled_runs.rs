//! `kedge serve` runs schedules.

use std::collections::HashSet;

use jiff::{SignedDuration, Timestamp};
use rustix::process::Signal;
use serde_json::{Value as Json, json};

use crate::schedules::{SCHEDULE, created, get};
use crate::support::blueprints::WAITS;
use crate::support::serve::Serve;
use crate::support::{Shell, wait_until};

fn installed() -> Shell {
    let shell = created();
    shell.workflow("install");
    shell
}

/// An install of `app` waits for the file `go`.
fn with_slow_install() -> Shell {
    let shell = Shell::new();
    shell.one_module(WAITS, "");
    shell.ok("kedge blueprints upload app -b app && kedge deployments create -b app");
    shell
}

fn create(shell: &Shell, words: &str) {
    shell.ok(&format!("{SCHEDULE} create {words}"));
}

fn runs(shell: &Shell) -> Vec<Json> {
    let all = shell.json("kedge executions list -d app");
    let scheduled = all.as_array().unwrap().iter().filter(|run| !run["scheduled_for"].is_null());
    scheduled.map(|run| shell.json(&format!("kedge executions get {}", run["id"]))).collect()
}

fn time(value: &Json) -> Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

#[test]
fn a_running_server_notices_a_new_schedule_and_runs_it_count_times() {
    let shell = installed();
    let server = Serve::start(&shell);
    create(&shell, "app refresh_terraform_resources -n often -s +0s -r '1 sec' -c 2 -p node_ids=[web]");
    server.wait_for_times("app/often: refresh_terraform_resources completed", 2);

    let (schedule, runs) = (get(&shell, "app often"), runs(&shell));
    assert_eq!((runs.len(), &schedule["next_occurrence"]), (2, &Json::Null));
    assert_eq!(runs[0]["scheduled_for"], schedule["since"]);
    assert_eq!(json!([runs[1]["created_by"], runs[1]["parameters"]["node_ids"]]), json!(["tester", ["web"]]));
    assert_eq!(schedule["latest_execution"], runs[1]["id"]);
    assert_eq!(schedule["latest_execution_status"], "completed");
}

#[test]
fn what_was_missed_while_no_server_ran_collapses_into_one_run() {
    let shell = installed();
    let server = Serve::start(&shell);
    create(&shell, "app pull -s +0s -r 1s");
    server.wait_for("pull completed");
    drop(server);
    let (before, missed) = (runs(&shell).len(), time(&get(&shell, "app pull")["next_occurrence"]));
    let restart = missed + SignedDuration::from_secs(3);
    wait_until("several occurrences are missed", || Timestamp::now() > restart);

    Serve::start(&shell).wait_for_times("pull completed", 2);
    let runs = runs(&shell);
    assert_eq!(time(&runs[before]["scheduled_for"]), missed);
    assert!(time(&runs[before + 1]["scheduled_for"]) > restart);
}

#[test]
fn two_servers_fire_nothing_twice_overlap_nothing_and_let_a_user_in() {
    let shell = installed();
    let servers = [Serve::start(&shell), Serve::start(&shell)];
    create(&shell, "app pull -s +0s -r 1s -c 4");
    create(&shell, "app refresh_terraform_resources -s +0s --cron '* * * * * *' -c 4");
    shell.workflow("reload_terraform_template --queue");
    wait_until("all have run", || {
        servers.iter().map(|server| server.count(" completed in ")).sum::<usize>() >= 8
    });

    let runs = runs(&shell);
    let occurrences: HashSet<_> =
        runs.iter().map(|run| (&run["workflow_id"], &run["scheduled_for"])).collect();
    assert_eq!((runs.len(), occurrences.len()), (8, 8));
    assert!(runs.windows(2).all(|pair| time(&pair[0]["ended_at"]) <= time(&pair[1]["started_at"])));
}

#[test]
fn a_busy_or_failing_deployment_holds_up_no_other() {
    let shell = with_slow_install();
    shell.write("app/web/main.tf", "not a module {");
    shell.ok("kedge blueprints upload app -b broken && kedge deployments create -b broken");
    let mut install = shell.spawn("kedge executions start install -d app");
    wait_until("the install is under way", || shell.exists("waiting"));
    create(&shell, "app pull -s +0s");
    create(&shell, "broken install -n stops -s +0s -r 1s --stop-on-fail");
    create(&shell, "broken install -n goes-on -s +0s -r 1s");
    let server = Serve::start(&shell);
    server.wait_for_times("broken/goes-on: install failed", 2);

    let stopped = get(&shell, "broken stops");
    assert_eq!(
        json!([stopped["enabled"], stopped["runs"], stopped["latest_execution_status"]]),
        json!([false, 1, "failed"])
    );
    assert!(stopped["latest_execution_error"].as_str().unwrap().contains("web"), "{stopped}");
    assert_eq!(server.count("app/pull"), 0);
    shell.write("go", "");
    assert!(install.wait().unwrap().success());
    shell.ok(&format!("{SCHEDULE} disable broken goes-on"));
    server.wait_for("app/pull: pull completed");
}

#[test]
fn an_occurrence_before_the_install_is_skipped_and_is_no_failure() {
    let shell = created();
    create(&shell, "app pull -s +0s -r 1s -c 1 --stop-on-fail");
    let server = Serve::start(&shell);
    server.wait_for("app/pull: skipped");
    let schedule = get(&shell, "app pull");
    assert!(schedule["latest_skip"]["reason"].as_str().unwrap().contains("not installed"), "{schedule}");

    shell.workflow("install");
    server.wait_for("pull completed");
}

#[test]
fn the_run_of_a_killed_server_goes_on_and_has_not_failed_its_schedule() {
    let shell = with_slow_install();
    create(&shell, "app install -s +0s -r 1s -c 2 --stop-on-fail");
    let server = Serve::start(&shell);
    wait_until("the install is under way", || shell.exists("waiting"));
    drop(server);

    let server = Serve::start(&shell);
    server.wait_for("install resumed");
    let schedule = get(&shell, "app install");
    assert_eq!(json!([schedule["enabled"], schedule["runs"]]), json!([true, 1]));
    shell.write("go", "");
    server.wait_for_times("install completed", 2);
    assert_eq!(runs(&shell).len(), 2);
    assert_eq!(shell.read("cloud/first"), "made\n");
}

#[test]
fn one_signal_lets_a_run_finish_and_a_second_stops_it() {
    for (is_patient, status) in [(true, "completed"), (false, "cancelled")] {
        let shell = with_slow_install();
        create(&shell, "app install -s +0s -r 1s");
        let mut server = Serve::start(&shell);
        wait_until("the install is under way", || shell.exists("waiting"));
        server.signal(Signal::TERM);
        server.wait_for("Ending once");
        if is_patient {
            shell.write("go", "")
        } else {
            server.signal(Signal::INT)
        }
        assert!(server.wait().success());
        let statuses: Vec<Json> = runs(&shell).iter().map(|run| run["status"].clone()).collect();
        assert_eq!(statuses, [status]);
    }
}

#[test]
fn an_occurrence_later_than_its_slip_is_dropped() {
    let shell = installed();
    let since = Timestamp::now() - SignedDuration::from_secs(50);
    create(&shell, &format!("app pull -n strict -s {since} -r 1h --slip 1"));
    create(&shell, &format!("app pull -n patient -s {since} -r 1h"));
    wait_until("both are a minute late", || Timestamp::now() > since + SignedDuration::from_mins(1));

    let server = Serve::start(&shell);
    server.wait_for("app/strict: skipped: it was more than 1 min late");
    server.wait_for("app/patient: pull completed");
    assert_eq!(runs(&shell).len(), 1);
    assert_eq!(get(&shell, "app strict")["next_occurrence"], get(&shell, "app patient")["next_occurrence"]);
}

#[test]
fn the_server_outlives_a_database_error() {
    let shell = installed();
    let server = Serve::start(&shell);
    let database = rusqlite::Connection::open(shell.path("home/kedge.db")).unwrap();
    database.execute_batch("ALTER TABLE schedules RENAME TO away").unwrap();
    server.wait_for("cannot start what is due");
    database.execute_batch("ALTER TABLE away RENAME TO schedules").unwrap();
    create(&shell, "app pull -s +0s");
    server.wait_for("app/pull: pull completed");
}
