//! `protect`.

use super::{cloud, file, id, last_plan, reader, write};
use crate::support::Shell;

on_both_engines!(no_run_destroys_or_replaces_what_is_protected_unless_told_to);

fn no_run_destroys_or_replaces_what_is_protected_unless_told_to(shell: Shell) {
    write(
        &shell,
        &(file("a", "{get_input: text}", "protect: ['local_file.*']")
            + &reader("b", "a")
            + &file("c", "{get_input: note}", "")),
    );
    shell.ok("kedge install app && kedge deployments update app -i note=new");
    let [destroy, replace] = ["--destroy", "--replace a:local_file.conf -p allow_protected=true"]
        .map(|flags| shell.json(&format!("kedge plan app {flags}")));
    assert_eq!(replace["nodes"][0]["protected"][0], "local_file.conf");
    write(&shell, &file("c", "{get_input: note}", ""));
    shell.ok("kedge blueprints upload app -b without");
    write(&shell, &file("a", "other", ""));
    shell.ok("kedge blueprints upload app -b lifted");

    let start = "executions start -d app";
    for route in [
        "uninstall app --force -p ignore_failure=true".to_owned(),
        "deployments update app -i 'text=two;note=newer'".to_owned(),
        "deployments update app -b without".to_owned(),
        "deployments update app -b lifted".to_owned(),
        "deployments update app -r a".to_owned(),
        format!("{start} reload_terraform_template -p 'variables={{content: two}}'"),
        format!("{start} reload_terraform_template -p destroy_previous=true"),
        format!("{start} execute_operation -p operation=delete"),
        format!("plans apply {}", id(&destroy)),
        format!("plans apply {}", id(&replace)),
    ] {
        shell.fails(&format!("kedge {route}")).says("what is protected: `local_file.conf`");
        assert_eq!(
            (cloud(&shell).as_str(), shell.instance("b")["state"].as_str()),
            ("a=one b=one c=new", Some("started")),
            "{route}"
        );
    }
    assert_eq!(shell.json("kedge deployments inputs app")["text"], "one");
    shell.ok(&format!("USER=lead kedge plans apply {} -p allow_protected=true", id(&replace)));
    assert_eq!(last_plan(&shell)["status"], "applied");
    shell
        .ok(&format!("kedge plans show {}", id(&replace)))
        .says("`allow_protected` was given by: tester, lead");
    shell.ok("kedge deployments update app -i text=two -p allow_protected=true");
    shell.fails("kedge rollback app").says("protected");
    shell.fails("kedge uninstall app -p allow_protected=maybe").says("true or false");
    shell.ok("kedge uninstall app -p allow_protected=true");
    assert_eq!(cloud(&shell), "");
}

#[test]
fn a_replacement_that_follows_from_an_upstream_is_refused_when_its_turn_comes() {
    let shell = Shell::new();
    let content = "{get_attribute: [a, outputs, content, value]}";
    write(&shell, &(file("a", "{get_input: text}", "") + &file("b", content, "protect: [local_file.conf]")));
    shell.ok("kedge install app");
    shell.fails("kedge deployments update app -i text=two").says("node `b`").says("protected");
    assert_eq!(cloud(&shell), "a=two b=one");
    shell.ok(&format!("kedge executions resume {} -p allow_protected=true", shell.last_execution_id()));
    assert_eq!(cloud(&shell), "a=two b=two");
}

#[test]
fn neither_a_move_nor_a_change_that_fails_lifts_a_protection() {
    let shell = Shell::new();
    write(&shell, &file("c", "{get_input: text}", "protect: [local_file.conf]"));
    shell.ok("kedge install app");
    let original = shell.read("app/file/main.tf");
    let renamed = original.replace("\"conf\"", "\"other\"").replace("local_file.conf", "local_file.other");
    shell.write(
        "app/file/main.tf",
        &(renamed + "\nmoved {\n from = local_file.conf\n to = local_file.other\n}"),
    );
    shell.fails("kedge apply app -i text=two").says("protected: `local_file.other`");

    write(&shell, &file("c", "{get_input: text}", ""));
    shell.write("app/file/main.tf", &original.replace("var.content == \"bad\"", "true"));
    shell.fails("kedge apply app").says("local-exec");
    shell.fails("kedge uninstall app").says("protected");
    assert_eq!(cloud(&shell), "c=one");
}
