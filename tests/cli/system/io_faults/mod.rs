//! Makes one file operation fail, at the end of an apply or in the recovery after a kill. Whichever it is,
//! every resource is afterwards in the state or named.
//!
//! `make test-all` tries a seeded sample of the operations, and `make test-faults` each of them.

use std::env;

use crate::support::{Shell, project, sha256, tool, wait_until};

const SAMPLE: usize = 8;

/// With `kill`, the last resource runs that command while it is being created.
fn module(kill: &str) -> String {
    let resource = |name: &str, after: &str, more: &str| {
        format!(
            r#"
resource "terraform_data" "{name}" {{
  depends_on = [{after}]
  provisioner "local-exec" {{ command = "touch @ROOT@/cloud/{name} written-by-{name}; {more}" }}
  provisioner "local-exec" {{
    when    = destroy
    command = "rm @ROOT@/cloud/{name} written-by-{name}"
  }}
}}"#
        )
    };
    resource("first", "", "") + &resource("last", "terraform_data.first", kill)
}

/// A deployment that is not installed yet. OpenTofu writes its state only at the end, so one failed read is all
/// that stands between its resources and their loss.
fn prepare(kill: &str) -> Shell {
    let shell = Shell::with_engine("tofu");
    shell.ok(&format!(
        "cc -shared -fPIC -Wall -Werror -o inject.so '{}' -ldl",
        project("tests/cli/system/io_faults/inject.c").display()
    ));
    let engine = tool("bin/tofu").display().to_string();
    let apply = format!("KEDGE_PID=$PPID '{engine}' \"$@\"\ncode=$?\ntouch @ROOT@/applied\nexit $code");
    shell.write_script("bin/tofu", &format!("[ $1 = apply ] || exec '{engine}' \"$@\"\n{apply}"));
    shell.one_module(&module(kill), "");
    shell.ok("kedge blueprints upload app && kedge deployments create app -b app");
    shell
}

/// Runs `command` once for each operation, from the files as they are now. The operations count once `after` exists.
fn fail_each_operation(shell: &Shell, command: &str, after: &str) {
    shell.ok("mkdir saved && cp -a home cloud saved");
    let run = |at: usize| {
        shell.ok("rm -rf home cloud applied faults && cp -a saved/home saved/cloud . && touch faults");
        let settings = format!(
            "FAULT_FOLDER=@ROOT@/home FAULT_AFTER=@ROOT@/{after} FAULT_LOG=@ROOT@/faults FAULT_AT={at}"
        );
        shell.run(&format!("{settings} LD_PRELOAD=@ROOT@/inject.so {command}")).all()
    };
    run(0);
    let operations = shell.read("faults");
    assert!(operations.lines().any(|line| line.starts_with("read") && line.ends_with("terraform.tfstate")));

    let seed = env::var("KEDGE_FAULT_SEED").unwrap_or("1".to_owned());
    let mut numbers: Vec<usize> = (1..=operations.lines().count()).collect();
    numbers.sort_by_key(|number| sha256(format!("{seed} {number}").as_bytes()));
    numbers.truncate(if env::var_os("KEDGE_ALL_FAULTS").is_some() { usize::MAX } else { SAMPLE });
    let (mut injected, mut named) = (0, 0);
    for &number in &numbers {
        let said = run(number);
        let (fault, mut uninstalled) = (shell.read("faults"), shell.run("kedge uninstall app"));
        if uninstalled.code == Some(0) {
            assert!(shell.cloud().is_empty(), "a success left resources after operation {number}, {fault}");
        } else if uninstalled.all().contains("may exist, but are untracked") {
            uninstalled = shell.run("kedge uninstall app --force");
        }
        let (code, uninstalled) = (uninstalled.code, uninstalled.all());
        assert_eq!(code, Some(0), "no uninstall after operation {number}, {fault}{said}{uninstalled}");
        for name in shell.cloud() {
            let is_named = uninstalled.contains(&format!("untracked: terraform_data.{name}"));
            assert!(is_named, "`{name}` is lost after operation {number}, {fault}{said}{uninstalled}");
            named += 1;
        }
        injected += fault.lines().count();
    }
    assert!(injected * 2 > numbers.len(), "most of the faults were never reached");
    println!("{command}: {injected} faults, {named} resources named, none lost");
}

/// Kills with `kill`, and waits until the engine has ended.
fn after_a_kill(kill: &str) -> Shell {
    let shell = prepare(kill);
    shell.run("kedge executions start install -d app");
    wait_until("the engine has ended", || {
        shell.run("flock -n home/work/*/*/run/change.out true").code == Some(0)
    });
    shell
}

#[test]
fn at_the_end_of_an_apply() {
    fail_each_operation(&prepare(""), "kedge executions start install -d app", "applied");
}

#[test]
fn in_the_recovery_of_an_engine_that_outlived_kedge() {
    fail_each_operation(&after_a_kill("kill -9 $KEDGE_PID"), "kedge executions list", "home");
}

#[test]
fn in_the_recovery_of_an_engine_that_was_killed() {
    fail_each_operation(&after_a_kill("kill -9 $KEDGE_PID $PPID"), "kedge deployments list", "home");
}
