//! What an operator's forms do.

use super::{Visitor, between, plan_on};
use crate::support::blueprints::WAITS;
use crate::support::serve::Serve;
use crate::support::{Shell, wait_until};

#[test]
fn a_workflow_is_started_followed_cancelled_and_resumed() {
    let shell = Shell::new();
    shell.one_module(WAITS, "");
    shell.ok("kedge blueprints upload app -b app && kedge deployments create app -b app");
    let server = Serve::start(&shell);
    let operator = Visitor::with_role(&shell, &server, "operator");
    let install = "/deployments/app/workflows/install";
    let refused = operator.post(install, &[("parameter.node_ids", "wep")]);
    refused.says("did you mean <code>web</code>").says("value=\"wep\"");

    let run =
        operator.submit(install, &[("parameter.node_ids", "engine, web"), ("parameter.type_names", "")]);
    wait_until("the apply waits", || shell.exists("waiting"));
    let page = operator.page(&run).says("Starting 'install'").says("http-equiv=\"refresh\"");
    operator
        .page(&format!("{run}?after={}", between(&page.text, "data-lines=\"", "\"")))
        .lacks("Starting 'install'");
    operator.page("/deployments/app").says("web: configuring").says("Follow the log");
    operator
        .post("/deployments/app/plan", &[])
        .is(400)
        .says("is busy")
        .says(&format!("href=\"{run}\""))
        .lacks("kedge executions")
        .says("href=\"/deployments/app\"");

    operator.submit(&format!("{run}/cancel"), &[]);
    operator.ended(&run).says(&format!("{run}/resume")).lacks("http-equiv");
    operator.page("/deployments/app").says("web: left configuring");
    shell.write("go", "");
    operator.ended(&operator.submit(&format!("{run}/resume"), &[])).says("completed").lacks("/resume");
    assert_eq!(shell.last_execution()["created_by"], "operator");
}

#[test]
fn destroying_takes_a_confirmation_and_schedules_and_plans_can_be_decided_on() {
    let shell = Shell::new();
    shell.blueprint("");
    shell.ok("kedge install app && kedge deployments schedule create app check_drift -s +1day");
    let server = Serve::start(&shell);
    let operator = Visitor::with_role(&shell, &server, "operator");
    let disable = "/deployments/app/schedules/check_drift/disable";
    assert_eq!(operator.submit(&format!("{disable}?next=/schedules"), &[]), "/schedules");
    operator.page("/schedules").says("disabled").says("check_drift/enable");
    operator.post(disable, &[]).is(400).says("already disabled");

    let uninstall = "/deployments/app/workflows/uninstall";
    operator.post(uninstall, &[]).is(400).says("tick the box");
    operator.ended(&operator.submit(uninstall, &[("dry_run", "true")])).says("dry run");
    assert_eq!(shell.instance("engine")["state"], "started");
    operator.ended(&operator.submit(uninstall, &[("confirmed", "on")]));
    assert_eq!(shell.instance("engine")["state"], "deleted");

    let plan = plan_on(&operator.ended(&operator.submit("/deployments/app/plan", &[])));
    assert_eq!(operator.submit(&format!("{plan}/approve"), &[("comment", "go ahead")]), plan);
    operator.page(&plan).says("Approved by operator").says("go ahead");
    operator.page("/plans?show=waiting").says(&plan);
    operator.ended(&operator.submit(&format!("{plan}/apply"), &[]));
    assert_eq!(shell.instance("engine")["state"], "started");
    operator.page("/plans?show=waiting").lacks(&plan);
    operator.page("/audit").says("plan.approve");
}

#[test]
fn approve_and_apply_says_what_it_did_not_do_and_leads_to_the_run_that_took_the_plan() {
    let shell = Shell::new();
    shell.one_module(WAITS, "protect: ['*']");
    shell.ok("kedge blueprints upload app -b app && kedge deployments create app -b app");
    let plan = |flags: &str| {
        format!("/plans/{}", shell.json(&format!("kedge plan app {flags}"))["id"].as_str().unwrap())
    };
    let (install, other) = (plan(""), plan(""));
    let server = Serve::start(&shell);
    let operator = Visitor::with_role(&shell, &server, "operator");
    let (approve, and_apply) = (format!("{install}/approve"), [("apply", "true")]);

    let run = operator.submit(&approve, &and_apply);
    assert_eq!(operator.submit(&approve, &and_apply), run);
    wait_until("the apply waits", || shell.exists("waiting"));
    operator.post(&format!("{other}/apply"), &[]).is(400).says("Not applied</b>, because").says("is busy");
    shell.write("go", "");
    operator.ended(&run);
    assert_eq!(operator.submit(&approve, &and_apply), run);

    let destroy = plan("--destroy -p allow_protected=true");
    operator
        .post(&format!("{destroy}/approve"), &and_apply)
        .is(400)
        .says("Approved, not applied</b>, because this would destroy")
        .says("Approved by operator");
    assert_eq!(shell.instance("web")["state"], "started");
}
