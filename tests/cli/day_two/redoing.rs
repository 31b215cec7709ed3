//! `start`, `stop`, `restart`, `reinstall` and `rollback`.

use super::{WEB_ON_DB, calls, scripted, states, write_scripted};
use crate::support::{FILE_MODULE, Shell, module};

#[test]
fn start_stop_and_restart_run_one_operation_and_keep_the_state() {
    let shell = scripted(WEB_ON_DB);
    shell.workflow("stop -p 'operation_parms={SAYS: \"!\"}'");
    assert_eq!(calls(&shell), "db1.stop! web1.stop!");
    assert_eq!(states(&shell, "db"), ["1 started"]);
    shell.workflow("start -p node_ids=web");
    assert_eq!(calls(&shell), "web1.start");
    shell.workflow("restart -p 'start_parms={SAYS: \"?\"}'");
    assert_eq!(calls(&shell), "db1.stop web1.stop db1.start? web1.start?");
}

#[test]
fn a_script_that_runs_again_names_the_modules_that_now_differ() {
    let shell = Shell::new();
    let file = |name: &str, content: &str| {
        module(name, &format!("source: {{location: file}}, variables: {{name: {name}, content: {content}}}"))
    };
    shell.write("app/file/main.tf", FILE_MODULE);
    shell.write("app/name.sh", "#!/bin/sh\nctx instance runtime-properties name \"$(cat @ROOT@/name)\"\n");
    let namer = "  namer: {type: cloudify.nodes.Root, interfaces: {cloudify.interfaces.lifecycle: {start: name.sh}}}\n";
    shell.blueprint(&(file("reader", "{get_attribute: [namer, name]}") + &file("other", "fixed") + namer));
    shell.ok("echo one > name && kedge install app").lacks("not applied");
    shell.workflow("start -p node_ids=namer").lacks("not applied");
    shell.write("name", "two");
    shell.workflow("restart -p node_ids=namer").says("the values that they read have changed: `reader`. ");
    assert_eq!(shell.read("cloud/reader"), "one");
}

#[test]
fn a_reinstall_that_fails_resumes_where_it_stopped() {
    let shell = scripted(WEB_ON_DB);
    shell.write("broken/web1.stop", "");
    shell.write("broken/web1.start", "");
    shell.fails("kedge executions start reinstall -d app -p ignore_failure=true");
    assert_eq!(
        calls(&shell),
        "web1.stop web1-db1.unlink web1.delete db1.stop db1.delete db1.create db1.start web1.create web1.start"
    );
    shell.remove("broken/web1.start");
    shell.ok(&format!("kedge executions resume {}", shell.last_execution_id()));
    assert_eq!(calls(&shell), "web1.start web1-db1.establish");
    assert_eq!(states(&shell, "web"), ["1 started"]);
}

#[test]
fn a_reinstall_makes_a_module_anew_unless_it_is_protected() {
    let shell = Shell::new();
    let module = "resource \"terraform_data\" \"it\" {}\noutput \"id\" { value = terraform_data.it.id }";
    shell.one_module(module, "protect: [terraform_data.it]");
    shell.ok("kedge install app");
    let first = shell.output("web", "id");
    shell.workflow("restart -p node_ids=web");
    shell.fails("kedge executions start reinstall -d app -p node_ids=web").says("protected");
    assert_eq!(shell.output("web", "id"), first);
    shell.workflow("reinstall -p 'node_ids=web;allow_protected=true'");
    assert!(shell.output("web", "id").is_string() && shell.output("web", "id") != first);
}

#[test]
fn rollback_undoes_the_step_that_failed() {
    let shell = Shell::new();
    shell.write("home/config.yaml", "parallelism: 1");
    write_scripted(&shell, &format!("{WEB_ON_DB}  job: {{type: plain}}"));
    shell.write("broken/web1.create", "");
    shell.write("broken/job1.start", "");
    shell.fails("kedge install app");
    calls(&shell);

    shell.write("broken/web1.delete", "");
    shell.fails("kedge executions start rollback -d app -p node_ids=web");
    assert_eq!(states(&shell, "web"), ["1 creating"]);
    shell.remove("broken/web1.delete");
    shell.workflow("rollback -p node_ids=web");
    assert_eq!(calls(&shell), "web1-db1.unlink web1.delete web1-db1.unlink web1.delete");
    assert_eq!(states(&shell, "web"), ["1 uninitialized"]);
    shell
        .fails("kedge executions start rollback -d app -p node_ids=db")
        .says("only undoes an unfinished install")
        .says("to go back to an earlier revision: kedge rollback app");

    shell.workflow("rollback -p full_rollback=true");
    assert_eq!(calls(&shell), "job1.stop job1.delete db1.stop db1.delete");
    assert_eq!(states(&shell, "job"), ["1 deleted"]);
}

#[test]
fn rollback_destroys_what_a_failed_install_of_a_module_made() {
    let shell = Shell::new();
    let fails = "resource \"terraform_data\" \"x\" {\n  depends_on = [local_file.conf]\n  provisioner \"local-exec\" { command = \"false\" }\n}";
    shell.one_module(&format!("{FILE_MODULE}{fails}"), "");
    shell.fails("kedge install app");
    assert_eq!(shell.cloud(), ["web"]);
    shell.workflow("rollback");
    assert!(shell.cloud().is_empty());
    assert_eq!(states(&shell, "web"), ["1 uninitialized"]);
}
