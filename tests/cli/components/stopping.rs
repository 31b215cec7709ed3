//! A cancel, a time limit, a failure and a kill reach a Component's deployment, and so does the resume.

use rustix::process::{Pid, Signal, kill_process};

use super::{ENGINE, component, newest, parent, with_scripts};
use crate::support::blueprints::{WAITS, with_engine};
use crate::support::{Shell, module, wait_until};

/// The status of each execution of the child.
fn statuses(shell: &Shell) -> Vec<String> {
    let list = shell.json("kedge executions list -d db");
    list.as_array().unwrap().iter().map(|own| own["status"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn a_child_is_cancelled_and_resumed_with_its_parent() {
    let shell = Shell::new();
    with_scripts(&shell, "app/leaf");
    parent(&shell, "app", &component("db", "leaf", "id: db"));
    shell.write("hold", "");
    let mut job = shell.spawn("kedge install app");
    wait_until("the child waits", || shell.exists("waiting"));
    let id = newest(&shell, "executions");
    shell.ok(&format!("kedge executions cancel {id}"));
    assert!(!job.wait().unwrap().success());
    assert_eq!(statuses(&shell), ["cancelled"]);
    let own = shell.json("kedge executions list -d db")[0]["id"].as_str().unwrap().to_owned();
    shell.fails(&format!("kedge executions resume {own}")).says(&format!("kedge executions resume {id}"));

    shell.ok("mv hold fail");
    shell
        .fails(&format!("kedge executions resume {id}"))
        .says("node `db` (start): deployment `db`: node `file` (create)");
    shell.ok(&format!("rm fail && kedge executions resume {id}"));
    assert_eq!(
        (statuses(&shell), shell.read("cloud/web")),
        (vec!["completed".to_owned()], "one\n".to_owned())
    );
}

#[test]
fn a_timeout_cancels_the_child() {
    let shell = Shell::new();
    with_scripts(&shell, "app/leaf");
    let limit = "    interfaces: {cloudify.interfaces.lifecycle: {start: {inputs: {timeout: 1}}}}\n";
    parent(&shell, "app", &(component("db", "leaf", "id: db") + limit));
    shell.write("hold", "");
    shell.fails("kedge install app").says("timed out after 1 s");
    assert!(shell.cloud().is_empty() && statuses(&shell).iter().all(|own| own == "cancelled"));
}

#[test]
fn after_a_kill_the_parent_waits_for_the_childs_engine_or_stops_it() {
    for cancels in [false, true] {
        let shell = Shell::new();
        shell.write("app/leaf/web/main.tf", WAITS);
        shell.write(
            "app/leaf/blueprint.yaml",
            &with_engine(ENGINE, &module("web", "source: {location: web}")),
        );
        parent(&shell, "app", &component("db", "leaf", "id: db"));
        let mut job = shell.spawn("kedge install app");
        wait_until("the apply is under way", || shell.exists("waiting"));
        let id = newest(&shell, "executions");
        kill_process(Pid::from_child(&job), Signal::KILL).unwrap();
        job.wait().unwrap();
        shell.fails("kedge uninstall app").says(&format!("of execution {id} is still running"));
        if cancels {
            shell.ok(&format!("kedge executions cancel {id}"));
            assert_eq!(shell.run_folders(), 0);
            shell.ok("kedge uninstall app");
            continue;
        }
        let mut resumed = shell.spawn(&format!("kedge executions resume {id}"));
        wait_until("the resume waits", || shell.read("job.log").contains("db/web: Waiting for the engine"));
        shell.write("go", "");
        assert!(resumed.wait().unwrap().success(), "{}", shell.read("job.log"));
        assert_eq!(
            (statuses(&shell), shell.read("cloud/first")),
            (vec!["completed".to_owned()], "made\n".to_owned())
        );
    }
}
