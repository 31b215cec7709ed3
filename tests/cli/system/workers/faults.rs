//! Something dies or stalls in the middle of an apply.

use std::process::Child;

use rustix::process::Signal;
use serde_json::json;

use super::{Cluster, Machine};
use crate::support::api::Api;
use crate::support::blueprints::WAITS;
use crate::support::wait_until;

fn with_one_worker(lost_after: u32) -> (Cluster, Machine) {
    let cluster = Cluster::start(&format!("{{default_tag: any, lost_after: {lost_after}}}"));
    let machine = cluster.machine("any", "terraform");
    cluster.shell.one_module(WAITS, "");
    cluster.shell.ok("kedge blueprints upload app");
    (cluster, machine)
}

impl Cluster {
    /// Makes `app` anew, and has `start` install it as far as the wait for `go`.
    fn under_way<T>(&self, start: impl FnOnce() -> T) -> T {
        self.shell.ok("kedge deployments delete app --force; rm -f go waiting cloud/first; kedge deployments create -b app");
        let started = start();
        wait_until("the first resource is stored", || self.shell.exists("waiting") && self.resources() > 0);
        started
    }

    fn installing(&self) -> Child {
        self.under_way(|| self.shell.spawn("kedge executions start install -d app"))
    }

    fn resources(&self) -> usize {
        self.shell.run("kedge state pull -d app -n web").stdout.matches("\"mode\"").count()
    }

    /// Nothing has been made twice, and all is in the state.
    #[track_caller]
    fn is_whole(&self, machine: &Machine) {
        assert_eq!(self.shell.instance("web")["state"], "started");
        assert_eq!(
            (self.resources(), self.shell.read("cloud/first").as_str(), machine.applies()),
            (2, "made\n", 1)
        );
    }

    fn resume(&self) -> String {
        format!("kedge executions resume {}", self.shell.last_execution_id())
    }
}

#[test]
fn a_restart_of_any_part_loses_nothing_and_repeats_no_apply() {
    let (mut cluster, mut machine) = with_one_worker(120);

    let mut install = cluster.installing();
    machine.worker = None;
    machine.start_worker();
    cluster.shell.write("go", "");
    assert!(!install.wait().unwrap().success());
    assert!(cluster.shell.read("job.log").contains("its worker was restarted"));
    cluster.shell.ok(&cluster.resume());
    cluster.is_whole(&machine);

    // The command that runs it.
    let mut install = cluster.installing();
    install.kill().unwrap();
    install.wait().unwrap();
    cluster.shell.fails("kedge executions start install -d app").says("is busy");
    cluster.shell.write("go", "");
    cluster.shell.ok(&cluster.resume());
    cluster.is_whole(&machine);

    // The server, which runs it, and is away until the engine has ended.
    let api = Api::with_role(&cluster.shell, cluster.server(), "operator");
    cluster.under_way(|| {
        api.send("POST executions", json!({"deployment_id": "app", "workflow_id": "install"})).is(201)
    });
    cluster.server = None;
    cluster.shell.write("go", "");
    let log = glob::glob(&machine.shell.path("home/worker/work/*/*/run/**/terraform.tfstate"))
        .unwrap()
        .last()
        .unwrap()
        .unwrap();
    wait_until("the worker alone has the whole state", || {
        std::fs::read_to_string(&log)
            .is_ok_and(|state| state.matches("\"mode\"").count() == 2 && !state.contains("tainted"))
    });
    cluster.start_server().wait_for("install completed");
    cluster.is_whole(&machine);

    let mut install = cluster.installing();
    cluster.temporal.kill();
    cluster.shell.write("go", "");
    wait_until("the next operation waits for Temporal", || {
        cluster.shell.read("job.log").contains("cannot use Temporal")
    });
    cluster.temporal.start_again(&cluster.shell);
    assert!(install.wait().unwrap().success(), "{}", cluster.shell.read("job.log"));
    cluster.is_whole(&machine);
}

#[test]
fn a_worker_that_is_given_up_is_fenced_and_its_late_state_kept_aside() {
    let (cluster, mut machine) = with_one_worker(5);
    let shell = &cluster.shell;
    let late = || {
        let versions = shell.json("kedge state list -d app -n web");
        let is_whole = |version: &&serde_json::Value| version["late"] == true && version["resources"] == 2;
        versions.as_array().unwrap().iter().rfind(is_whole).map(|version| version["version"].clone())
    };

    let mut install = cluster.installing();
    machine.worker().signal(Signal::STOP);
    assert!(!install.wait().unwrap().success());
    let log = shell.read("job.log");
    assert!(
        log.contains("the worker `any` has been silent for 5 s")
            && log.contains("may exist, but are untracked"),
        "{log}"
    );
    let other = cluster.machine("other", "terraform");
    shell.write("home/config.yaml", &shell.read("home/config.yaml").replace("any", "other"));
    shell.fails(&cluster.resume()).says("untracked");
    shell.write("go", "");
    shell.ok(&format!("{} --force", cluster.resume()));
    let newer = shell.ok("kedge state pull -d app -n web").stdout;
    machine.worker().signal(Signal::CONT);
    wait_until("the stalled worker has delivered", || late().is_some());
    assert_eq!(shell.ok("kedge state pull -d app -n web").stdout, newer);
    assert_eq!((machine.applies(), other.applies()), (1, 1));
    shell.ok("kedge drift check app");

    shell.write("home/config.yaml", &shell.read("home/config.yaml").replace("other", "any"));
    let mut install = cluster.installing();
    machine.worker = None;
    assert!(!install.wait().unwrap().success());
    let (resume, execution) = (cluster.resume(), shell.last_execution_id());
    shell.write("go", "");
    let files = || glob::glob(&machine.shell.path("home/worker/work/*/*/run/*.out")).unwrap().flatten();
    wait_until("its engine has ended", || {
        files().any(|file| std::fs::read_to_string(file).unwrap().contains("Apply complete"))
    });
    let new_token = shell.ok("kedge -q tokens create new --role worker").stdout;
    machine.command = machine.command.replace(&machine.token, new_token.trim());
    shell.ok("kedge tokens revoke any");
    machine.start_worker();
    wait_until("the restarted worker has delivered", || late().is_some());
    assert_eq!(cluster.resources(), 1);
    let restore = format!("kedge state restore --version {} -d app -n ", late().unwrap());
    shell.ok(&format!("kedge events list {execution}")).says(&restore);
    shell.ok(&format!("{restore} web && {resume}"));
    assert_eq!((cluster.resources(), shell.read("cloud/first").as_str()), (2, "made\n"));
}

#[test]
fn what_a_worker_cannot_deliver_is_neither_stored_by_a_later_operation_nor_lost() {
    let (cluster, mut machine) = with_one_worker(5);
    let shell = &cluster.shell;
    let mut install = cluster.installing();
    machine.worker = None;
    assert!(!install.wait().unwrap().success());
    let resume = cluster.resume();
    shell.write("go", "");
    let new_token = shell.ok("kedge -q tokens create new --role worker").stdout;
    machine.command = machine.command.replace(&machine.token, new_token.trim());
    machine.start_worker();
    shell.fails(&format!("{resume} --force")).says("an interrupted attempt that it could not deliver");
    assert_eq!(cluster.resources(), 1);
    assert_eq!(glob::glob(&machine.shell.path("home/worker/work/*/*/run")).unwrap().count(), 1);
}

#[test]
fn the_time_that_the_server_and_temporal_are_down_is_not_held_against_a_worker() {
    let (mut cluster, machine) = with_one_worker(5);
    let mut install = cluster.installing();
    cluster.server = None;
    cluster.temporal.kill();
    wait_until("the command warns", || {
        cluster.shell.read("job.log").contains("is silent, and no server is running")
    });
    cluster.temporal.start_again(&cluster.shell);
    cluster.start_server();
    cluster.shell.write("go", "");
    assert!(install.wait().unwrap().success(), "{}", cluster.shell.read("job.log"));
    cluster.is_whole(&machine);
}
