//! kedge is killed, or the engine, or both.

use std::process::Child;

use rustix::process::{Pid, Signal, kill_process, kill_process_group, test_kill_process_group};

use crate::interruptions::{assert_cancelled_and_resumable, install_until_it_waits};
use crate::support::blueprints::{WAITS, depends_on};
use crate::support::state_server::StateServer;
use crate::support::{FILE_MODULE, Shell, keys, module, wait_until};

on_both_engines!(
    a_state_that_never_reached_its_backend_is_rescued,
    resume_waits_for_the_engine_and_takes_its_result,
    what_a_killed_engine_did_not_save_is_named_and_holds_the_node_back
);

fn kill(mut job: Child) {
    kill_process(Pid::from_child(&job), Signal::KILL).unwrap();
    job.wait().unwrap();
}

fn resume_waits_for_the_engine_and_takes_its_result(shell: Shell) {
    shell.write("app/web/main.tf", WAITS);
    shell.write("app/after/main.tf", FILE_MODULE);
    shell.blueprint(
        &(module("web", "source: {location: web}")
            + &module("after", "source: {location: after}")
            + &depends_on("web")),
    );
    let job = shell.spawn("kedge install app");
    wait_until("the apply is under way", || shell.exists("waiting"));
    let id = shell.last_execution_id();
    kill(job);
    shell.ok("kedge secrets list").says(&format!("was interrupted. To go on: kedge executions resume {id}"));
    assert_eq!(shell.last_execution()["status"], "failed");
    shell
        .fails("kedge uninstall app --force")
        .says(&format!("an engine or a script of execution {id} is still running"));

    shell.engine_calls();
    let mut resumed = shell.spawn(&format!("kedge executions resume {id}"));
    wait_until("the resume waits", || shell.read("job.log").contains("Waiting for the engine"));
    shell.write("go", "");
    assert!(resumed.wait().unwrap().success(), "{}", shell.read("job.log"));
    assert_eq!(shell.engine_calls(), ["init", "apply"], "only the next node is applied");
    assert_eq!((shell.read("cloud/first"), shell.read("cloud/web")), ("made\n".to_owned(), "one".to_owned()));
    let web = shell.instance("web");
    assert_eq!(
        (keys(&web["runtime_properties"]["state"]), &web["state"]),
        (vec!["first", "slow"], &"started".into())
    );
    assert_eq!(web["runtime_properties"]["is_drifted"], false);
    assert_eq!((shell.last_execution_id(), &shell.last_execution()["status"]), (id, &"completed".into()));
}

#[test]
fn a_reload_that_finished_without_kedge_counts_as_done() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app");
    shell.write("next/main.tf", &format!("{WAITS}{FILE_MODULE}"));
    let job = shell.spawn("kedge executions start reload_terraform_template -d app -p 'source=@ROOT@/next;variables={content: two};destroy_previous=true'");
    wait_until("the apply is under way", || shell.exists("waiting"));
    kill(job);
    shell.write("go", "");
    wait_until("its result is stored", || {
        shell.ok("kedge deployments list").code.is_some() && shell.run_folders() == 0
    });
    assert_eq!(shell.properties("web")["last_source_location"], shell.path("next"));
    let events = shell.ok(&format!("kedge events list {}", shell.last_execution_id())).stdout;
    let lines = ["first: Creating...", "slow: Creation complete"];
    assert_eq!(lines.map(|line| events.matches(line).count()), [1, 1], "{events}");

    shell.engine_calls();
    shell.ok(&format!("kedge executions resume {}", shell.last_execution_id()));
    assert_eq!(shell.engine_calls(), [""; 0]);
    shell.workflow("reload_terraform_template");
    assert_eq!((shell.read("cloud/first"), shell.read("cloud/web")), ("made\n".to_owned(), "two".to_owned()));
}

#[test]
fn cancel_stops_an_engine_whose_kedge_is_gone() {
    let shell = Shell::new();
    kill(install_until_it_waits(&shell));
    shell.ok(&format!("kedge executions cancel {}", shell.last_execution_id())).says("is cancelled");
    assert_cancelled_and_resumable(&shell);
}

fn what_a_killed_engine_did_not_save_is_named_and_holds_the_node_back(shell: Shell) {
    shell.ok("kedge secrets create token -s t0ken-value");
    shell.one_module(&format!("{WAITS}variable \"token\" {{}}"), "variables: {token: {get_secret: token}}");
    let job = shell.spawn("kedge install app");
    wait_until("the apply is under way", || shell.exists("waiting"));
    kill(job);
    let engine = shell.engine_pid().unwrap();
    kill_process(engine, Signal::KILL).unwrap();

    let mut told = String::new();
    wait_until("the run is stored", || {
        told += &shell.ok("kedge blueprints list").stderr;
        shell.run_folders() == 0
    });
    let execution = shell.last_execution();
    assert_eq!(execution["status"], "failed");
    for text in [told.as_str(), execution["error"].as_str().unwrap()] {
        assert!(
            text.contains("interrupted") && text.contains("terraform_data.slow: may have been created"),
            "{text}"
        );
        // Terraform saves after each resource, and OpenTofu only every 20 seconds.
        let first_is_named = text
            .contains("terraform_data.first: was created; to import it: to = terraform_data.first, id = \"");
        assert_ne!(first_is_named, keys(&shell.properties("web")["state"]).contains(&"first"), "{text}");
    }
    assert!(shell.home_files_with("t0ken-value").is_empty());
    if cfg!(target_os = "linux") {
        wait_until("no orphan is left", || test_kill_process_group(engine).is_err());
    }

    shell.write("go", "");
    shell.engine_calls();
    let resume = format!("kedge executions resume {}", execution["id"]);
    for command in [
        resume.as_str(),
        "kedge executions start install -d app",
        "kedge executions start reload_terraform_template -d app -p force=true",
    ] {
        shell.fails(command).says("terraform_data.slow").says("--force");
    }
    assert_eq!(shell.engine_calls(), [""; 0]);
    // Force is not used up by a run that changes nothing.
    shell.write("broken/main.tf", "variable \"unset\" {}");
    shell
        .fails("kedge executions start reload_terraform_template -d app -p source=@ROOT@/broken --force")
        .says("unset");
    shell.fails("kedge executions start install -d app").says("--force");
    shell.ok(&format!("kedge executions resume {} --force", shell.last_execution_id()));
    let web = shell.instance("web");
    assert_eq!(
        (&web["state"], &web["runtime_properties"]["untracked_resources"]),
        (&"started".into(), &serde_json::json!([]))
    );
}

#[test]
fn an_engine_that_is_killed_under_kedge_is_reported_and_uninstall_names_what_it_leaves() {
    let shell = Shell::new();
    let mut job = install_until_it_waits(&shell);
    kill_process_group(shell.engine_pid().unwrap(), Signal::KILL).unwrap();
    assert_eq!(job.wait().unwrap().code(), Some(1));
    let log = shell.read("job.log");
    assert!(
        log.contains("apply was killed") && log.contains("terraform_data.slow: may have been created"),
        "{log}"
    );
    shell.fails("kedge uninstall app").says("terraform_data.slow: may have been created").says("--force");
    let web = shell.properties("web");
    assert!(web["untracked_resources"].to_string().contains("terraform_data.slow"));
    assert_eq!(web["resources"], serde_json::json!({}));
    shell.fails("kedge deployments delete app");
    shell.fails("kedge uninstall app -p ignore_failure=true").says("it may have untracked resources");
    shell
        .ok("kedge uninstall app --force")
        .says("not destroyed, because it is untracked: terraform_data.slow");
    assert_eq!(shell.json("kedge deployments list"), serde_json::json!([]));
}

#[test]
fn a_resumed_reload_skips_the_nodes_that_it_has_done() {
    let shell = Shell::new();
    let main = r#"
        variable "name" {}
        resource "terraform_data" "each_time" {
          triggers_replace = uuid()
          provisioner "local-exec" { command = "test ! -e @ROOT@/hold.${var.name} && echo ${var.name} >> @ROOT@/applied" }
        }"#;
    shell.write("app/m/main.tf", main);
    let node = |name: &str| module(name, &format!("source: {{location: m}}, variables: {{name: {name}}}"));
    shell.blueprint(&(node("a") + &node("b") + &depends_on("a")));
    shell.ok("kedge install app && rm applied && touch hold.b");
    shell
        .fails("kedge executions start reload_terraform_template -d app")
        .says("To go on: kedge executions resume");
    shell.ok(&format!("rm hold.b && kedge executions resume {}", shell.last_execution_id()));
    assert_eq!(shell.read("applied"), "a\nb\n");
}

#[test]
fn a_resume_fails_with_the_error_of_the_engine_that_it_waited_for() {
    let shell = Shell::new();
    shell.one_module(&WAITS.replace("&& exit;", "&& exit 42;"), "");
    let job = shell.spawn("kedge install app");
    wait_until("the apply is under way", || shell.exists("waiting"));
    kill(job);
    shell.engine_calls();
    let mut resumed = shell.spawn(&format!("kedge executions resume {}", shell.last_execution_id()));
    wait_until("the resume waits", || shell.read("job.log").contains("Waiting for the engine"));
    shell.write("go", "");
    assert_eq!((resumed.wait().unwrap().code(), shell.engine_calls().len()), (Some(1), 0));
    assert!(shell.last_execution()["error"].as_str().unwrap().contains("exit status 42"));
}

#[test]
fn a_backend_that_cannot_be_read_after_a_crash_is_read_before_outputs_are_passed_on() {
    resume_past_an_unreadable_backend(Shell::new(), true);
}

fn a_state_that_never_reached_its_backend_is_rescued(shell: Shell) {
    resume_past_an_unreadable_backend(shell, false);
}

fn resume_past_an_unreadable_backend(shell: Shell, after_the_engine_has_saved: bool) {
    let server = StateServer::start();
    shell.write("app/network/main.tf", &format!("{WAITS}output \"name\" {{ value = \"real\" }}"));
    shell.write("app/web/main.tf", FILE_MODULE);
    let backend =
        format!("backend: {{name: http, options: {{address: '{}', retry_max: 0}}}}", server.url("/network"));
    let web = module(
        "web",
        "source: {location: web}, variables: {content: {get_attribute: [network, outputs, name, value]}}",
    );
    shell.blueprint(&(module("network", &format!("source: {{location: network}}, {backend}")) + &web));
    let job = shell.spawn("kedge install app");
    wait_until("the apply is under way", || shell.exists("waiting"));
    kill(job);
    if after_the_engine_has_saved {
        shell.write("go", "");
        wait_until("the engine has ended", || test_kill_process_group(shell.engine_pid().unwrap()).is_err());
    }
    server.refuse(Some(tiny_http::Method::Get));
    shell.write("go", "");
    wait_until("its result is stored", || {
        shell.ok("kedge deployments list").code.is_some() && shell.run_folders() == 0
    });
    let resume = format!("kedge executions resume {}", shell.last_execution_id());
    shell.fails(&resume);
    server.refuse(None);
    shell.ok(&resume);
    assert_eq!(
        (shell.read("cloud/first"), shell.read("cloud/web")),
        ("made\n".to_owned(), "real".to_owned())
    );
}

#[test]
fn a_create_that_errored_or_that_a_crashing_engine_had_begun_is_named() {
    let shell = Shell::with_engine("tofu");
    let errors =
        "resource \"terraform_data\" \"errors\" {\n provisioner \"local-exec\" { command = \"false\" }\n}";
    shell.one_module(&format!("{WAITS}{errors}"), "");
    let mut job = shell.spawn("kedge install app");
    wait_until("one has failed and one waits", || {
        shell.exists("waiting") && shell.read("job.log").contains("Creation errored")
    });
    // Go answers this one by exiting with a code, as it does when it runs out of memory.
    kill_process(shell.engine_pid().unwrap(), Signal::ABORT).unwrap();
    job.wait().unwrap();
    let untracked = shell.properties("web")["untracked_resources"].to_string();
    assert!(
        ["errors", "first", "slow"].iter().all(|name| untracked.contains(&format!("terraform_data.{name}"))),
        "{untracked}"
    );
}

#[test]
fn an_ordinary_failure_leaves_nothing_untracked() {
    let shell = Shell::new();
    let main = r#"
        variable "length" { default = 1 }
        resource "random_bytes" "has_no_id" { length = var.length }
        resource "local_file" "fails" {
          count    = var.length - 1
          filename = "/dev/null/rpc error: Plugin error"
          content  = random_bytes.has_no_id.hex
        }"#;
    shell.one_module(main, "");
    shell.ok("kedge install app");
    shell
        .fails("kedge executions start reload_terraform_template -d app -p 'variables={length: 2}'")
        .lacks("untracked");
    shell.workflow("reload_terraform_template");
}
