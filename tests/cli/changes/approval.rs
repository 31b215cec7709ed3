//! `--require-approval`.

use serde_json::{Value as Json, json};

use super::{cloud, file, id, last_plan, staged_chain, summary, write};
use crate::support::{Ran, Shell};

on_both_engines!(deferred_nodes_need_an_approval_of_their_own);

fn approve_and_apply(shell: &Shell) -> Ran {
    let plan = last_plan(shell);
    shell.run(&format!("USER=lead kedge plans approve {0} && kedge plans apply {0}", id(&plan)))
}

fn deferred_nodes_need_an_approval_of_their_own(shell: Shell) {
    write(&shell, &staged_chain());
    shell.run("kedge install app --require-approval").exits(3).says("kedge plans approve");
    assert_eq!(
        (cloud(&shell), shell.last_execution()["status"].take()),
        (String::new(), json!("awaiting_approval"))
    );
    shell.fails("kedge install app").says("already a deployment");
    let first = last_plan(&shell);
    approve_and_apply(&shell).exits(3).says("the deferred nodes need approval");
    assert_eq!(
        (cloud(&shell).as_str(), &shell.instance("b")["state"]),
        ("a=one c=plain", &json!("uninitialized"))
    );

    let second = last_plan(&shell);
    assert_eq!((summary(&second), &second["follows"]), (vec!["b changes 1 0 0".to_owned()], &first["id"]));
    shell.run(&format!("kedge plans apply {}", id(&second))).exits(3);
    approve_and_apply(&shell).exits(0);
    let first = shell.json(&format!("kedge plans show {}", id(&first)));
    assert_eq!(
        [&first["status"], &first["approved_by"], &first["created_by"]],
        ["applied", "lead", "tester"]
    );
    assert!(first["approved_at"].is_string());

    shell.run("kedge deployments update app -i text=two").exits(3);
    approve_and_apply(&shell).exits(3);
    assert_eq!(cloud(&shell), "a=two b=one c=plain");
    approve_and_apply(&shell).exits(0);
    assert_eq!(cloud(&shell), "a=two b=two c=plain");
    assert_eq!(shell.json("kedge deployments revisions app").as_array().unwrap().len(), 2);

    shell.run("kedge deployments update app -r a").exits(3);
    assert_eq!(summary(&last_plan(&shell))[0], "a deferred 0 0 1 preview 1 0 0");
    approve_and_apply(&shell).exits(0);
    assert_eq!(cloud(&shell), "a=two b=two c=plain");
}

#[test]
fn no_route_changes_anything_without_an_approved_plan() {
    let shell = Shell::new();
    write(&shell, &file("a", "{get_input: text}", ""));
    shell.run("kedge install app --require-approval").exits(3);
    approve_and_apply(&shell).exits(0);
    shell.run("kedge deployments update app -i text=two").exits(3);
    approve_and_apply(&shell).exits(0);
    shell.write("cloud/a", "by hand");
    shell.engine_calls();

    let start = "kedge executions start -d app";
    for route in [
        format!("{start} reload_terraform_template -f"),
        format!("{start} uninstall -p ignore_failure=true"),
        format!("{start} execute_operation -p operation=terraform.reload"),
        format!("{start} execute_operation -p operation=cloudify.interfaces.lifecycle.configure"),
        format!("{start} execute_operation -p 'operation=delete;node_ids=[a]'"),
        format!("{start} check_drift -p remediate=true"),
        "kedge drift check app --remediate".to_owned(),
        "kedge deployments update app -i text=three --skip-drift-check".to_owned(),
        "kedge deployments update app --drift-only".to_owned(),
        "kedge apply app".to_owned(),
        "kedge rollback app".to_owned(),
        "kedge uninstall app".to_owned(),
    ] {
        shell.run(&route).exits(3);
    }
    shell.run(&format!("kedge executions resume {}", shell.last_execution_id())).exits(3);
    shell
        .fails(&format!("{start} reload_terraform_template -p destroy_previous=true"))
        .says("cannot be planned");
    assert!(shell.engine_calls().iter().all(|call| !["apply", "destroy"].contains(&call.as_str())));
    assert_eq!(
        [cloud(&shell).into(), shell.json("kedge deployments inputs app")["text"].take()],
        ["a=by hand", "two"]
    );

    let plans = shell.json("kedge plans list");
    let repairs: Vec<&Json> =
        plans.as_array().unwrap().iter().filter(|plan| plan["workflow_id"] == "remediate").collect();
    assert_eq!(repairs.len(), 1);
    let destroy = last_plan(&shell);
    let rejected = shell.json(&format!("USER=lead kedge plans reject {} -m 'not today'", id(&destroy)));
    assert_eq!(
        [&rejected["status"], &rejected["rejected_by"], &rejected["comment"]],
        ["rejected", "lead", "not today"]
    );
    for verb in ["approve", "apply"] {
        shell.fails(&format!("kedge plans {verb} {}", id(&destroy))).says("rejected by lead");
    }
    shell.ok(&format!("kedge plans approve {0} && kedge plans apply {0}", id(repairs[0])));
    assert_eq!(cloud(&shell), "a=two");

    shell.run("kedge rollback app").exits(3);
    approve_and_apply(&shell).exits(0);
    assert_eq!(cloud(&shell), "a=one");
    shell.run("kedge uninstall app").exits(3);
    approve_and_apply(&shell).exits(0).says("Deleted the deployment");
    assert_eq!(shell.json("kedge deployments list"), json!([]));
    assert_eq!(cloud(&shell), "");
}

#[test]
fn a_separate_approver_is_anyone_but_the_author() {
    let shell = Shell::new();
    shell.one_module(crate::support::FILE_MODULE, "");
    shell.run("kedge install app --separate-approver").exits(3);
    let plan = &shell.json("kedge plans list")[0]["id"];
    shell.fails(&format!("kedge plans approve {plan}")).says("someone else approves");
    shell.run(&format!("kedge plans apply {plan}")).says("has not been approved");
    shell.ok(&format!("USER=second kedge plans approve {plan} && kedge plans apply {plan}"));
    assert_eq!(shell.read("cloud/web"), "one");
    shell.ok("kedge deployments create other -b app --require-approval");
    shell.fails("kedge apply app -d other --separate-approver").says("without `--separate-approver`");
}
