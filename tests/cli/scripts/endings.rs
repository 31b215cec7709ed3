//! Failures, retries, aborts and time limits.

use serde_json::json;

use super::one_script;

const COUNT: &str = "ctx instance runtime_properties tries @$(( $(ctx -j operation retry_number) + 1 ))\n";
const COUNT_IN_PYTHON: &str = "from cloudify import ctx\nfrom cloudify.exceptions import *
ctx.instance.runtime_properties['tries'] = ctx.operation.retry_number + 1\n";

#[track_caller]
fn assert_fails(file: &str, text: &str, more: &str, said: &str, tries: u32) {
    let count = if file.ends_with(".py") { COUNT_IN_PYTHON } else { COUNT };
    let shell = one_script(file, &format!("{count}{text}"), &format!("retry_interval: 0, {more}"));
    shell.fails("kedge install app").says(said);
    assert_eq!(shell.properties("web"), json!({"tries": tries}), "{text}");
}

#[test]
fn a_shell_script_is_retried_unless_it_aborts() {
    assert_fails("a.sh", "echo no disk >&2; exit 3", "", "`a.sh` exited with status 3", 3);
    assert_fails("a.sh", "exit 3", "max_retries: 0", "status 3", 1);
    assert_fails("a.sh", "ctx abort-operation no way; exit 0", "max_retries: 5", "`a.sh` aborted: no way", 1);
    assert_fails("a.sh", "ctx retry-operation soon", "max_retries: 3", "asked for a retry: soon", 4);
    assert_fails("a.sh", "ctx returns 1; ctx returns 2; exit 0", "", "only one of `returns`", 1);
}

#[test]
fn a_python_script_is_retried_unless_that_cannot_help() {
    assert_fails("a.py", "1 / 0", "", "`a.py` failed: ZeroDivisionError: division by zero", 3);
    assert_fails("a.py", "raise RecoverableError('later')", "", "later", 3);
    assert_fails("a.py", "raise SystemExit(4)", "max_retries: 1", "status 4", 2);
    assert_fails("a.py", "raise NonRecoverableError('never')", "", "`a.py` failed: never", 1);
    assert_fails("a.py", "ctx.abort_operation('stop'); 1 / 0", "", "aborted: stop", 1);
    assert_fails("a.py", "ctx.instance.runtime_properties['odd'] = {1}", "", "JSON value, unlike `odd`", 1);
}

#[test]
fn a_script_that_asks_for_retries_gets_sixty_after_the_seconds_it_gives() {
    let shell = one_script("a.sh", &format!("{COUNT}ctx retry-operation waiting @0"), "");
    shell.fails("kedge install app");
    assert_eq!(shell.properties("web")["tries"], 61);

    let script = "number = ctx.operation.retry_number
if number == 0: ctx.operation.retry('a', 0)
if number == 1: ctx.retry_operation('b', retry_after=0.01)
if number == 2: raise OperationRetry('c', retry_after=0)
if number == 3: raise RecoverableError('d', retry_after=0)";
    let shell = one_script("a.py", &format!("{COUNT_IN_PYTHON}{script}"), "retry_interval: 1000");
    shell.ok("kedge install app").says("will be retried: `a.py` asked for a retry: d");
    assert_eq!(shell.properties("web")["tries"], 5);
}

#[test]
fn a_timeout_is_retried_only_if_it_is_recoverable() {
    let script = "echo try >> @ROOT@/tries; [ $(ctx -j operation retry_number) = 1 ] || sleep 600";
    let shell = one_script("a.sh", script, "timeout: 1");
    shell.fails("kedge install app").says("timed out after 1 s");
    assert_eq!(shell.read("tries"), "try\n");
    let shell = one_script("a.sh", script, "timeout: 2, timeout_recoverable: true, retry_interval: 0");
    shell.ok("kedge install app").says("will be retried: timed out");
}

#[test]
fn what_a_script_returns_is_the_answer_of_its_operation() {
    let shell = one_script("status.sh", r#"ctx returns '@{"load": 3}'"#, "");
    let check = "cloudify.interfaces.validation: {check_status: status.sh}, cloudify.interfaces.lifecycle";
    shell.write(
        "app/blueprint.yaml",
        &shell.read("app/blueprint.yaml").replace("cloudify.interfaces.lifecycle", check),
    );
    shell.ok("kedge install app");
    shell.workflow("check_status");
    assert_eq!(shell.instance("web")["system_properties"]["status"]["result"], json!({"load": 3}));
}
