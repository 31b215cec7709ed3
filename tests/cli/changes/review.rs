//! What somebody who decides on a plan is told.

use serde_json::json;

use super::{id, last_plan, staged_chain, write};
use crate::console::Visitor;
use crate::support::Shell;
use crate::support::api::Api;
use crate::support::serve::Serve;

const MODULE: &str = r#"
variable "tags" { default = {} }
variable "password" {
  default   = ""
  sensitive = true
}
resource "terraform_data" "it" { input = var.tags }
resource "terraform_data" "each" { for_each = var.tags }
"#;

#[test]
fn a_plan_names_every_changed_setting_with_guards_first_and_keeps_every_approval() {
    let shell = Shell::new();
    shell.one_module(MODULE, "protect: ['*'], variables: {password: first-s3cret}");
    shell.run("kedge install app --require-approval").exits(3);
    shell.ok(&format!("kedge plans approve {0} && kedge plans apply {0}", id(&last_plan(&shell))));

    shell.one_module(
        MODULE,
        "environment_variables: {REGION: west}, ignore_drift: ['*'], variables: {password: second-s3cret}",
    );
    shell
        .run("kedge apply app")
        .exits(3)
        .says(
            "It changes guards: `resource_config.protect` of `web`, `resource_config.ignore_drift` of `web`",
        )
        .says("guards:\n  ! web: resource_config.protect: [\"*\"] -> null")
        .says("REGION")
        .says("resource_config.variables.password")
        .lacks("No changes")
        .lacks("s3cret");
    let plan = last_plan(&shell);
    assert_eq!(
        plan["settings"][0],
        json!({"name": "resource_config.protect", "before": ["*"], "after": null, "node_id": "web", "is_guard": true})
    );
    assert!(!plan.to_string().contains("s3cret"));

    let id = id(&plan);
    for (user, comment) in [("first", "fine"), ("second", "me too"), ("second", "me too")] {
        shell.ok(&format!("USER={user} kedge plans approve {id} -m '{comment}'"));
    }
    shell.ok(&format!("kedge plans show {id}")).says("Approved by first").says(": me too");
    assert_eq!(last_plan(&shell)["approvals"].as_array().unwrap().len(), 2);

    shell
        .run("kedge executions start reload_terraform_template -d app -p 'environment_variables={ZONE: b}'")
        .exits(3)
        .says("! web: environment_variables.ZONE");
}

#[test]
fn a_rejected_follow_up_is_the_reason_for_attention_and_a_rejected_plan_is_none() {
    let shell = Shell::new();
    write(&shell, &staged_chain());
    shell.run("kedge install app --require-approval").exits(3);
    let decide = |line: &str| shell.run(&line.replace("ID", id(&last_plan(&shell))));
    let apply = "kedge plans approve ID && kedge plans apply ID";
    decide(apply).exits(3);
    decide(apply).exits(0);
    let attention = || shell.json("kedge deployments list")[0]["attention"].take();

    shell.run("kedge deployments update app -i text=two").exits(3);
    decide("kedge plans reject ID").exits(0);
    assert_eq!(attention(), json!(null));

    shell.run("kedge deployments update app -i text=two").exits(3);
    let canary = last_plan(&shell);
    decide(apply).exits(3).says(&format!("plan {} is applied", id(&canary)));
    decide("kedge plans reject ID").exits(0);
    let next = last_plan(&shell);
    let run = format!("/executions/{}", shell.last_execution_id());
    shell.workflow("refresh_terraform_resources");
    let (canary, next) = (id(&canary), id(&next));
    assert_eq!(
        attention(),
        format!(
            "plan {canary} is applied to `a`, but its follow-up for `b`, plan {next}, was rejected: plan again, or roll back"
        )
    );

    let server = Serve::start(&shell);
    let viewer = Visitor::with_token(&server, &Api::with_role(&shell, &server, "viewer").token);
    viewer.get("/deployments/app").says("was rejected").says(&run);
    viewer.get(&run).says("applied in part").says("which changed <code>a</code>").says(canary).says(next);
    for (plan, other) in [(canary, next), (next, canary)] {
        viewer.get(&format!("/plans/{plan}")).says(&format!("href=\"/plans/{other}\""));
    }
}

#[test]
fn a_key_with_a_newline_or_backticks_stays_text() {
    let shell = Shell::new();
    shell.one_module(MODULE, r#"protect: ['*'], variables: {tags: {"a\n+ forged\r`[x](y)`\u202e": b}}"#);
    shell.ok("kedge install app");
    let plan = shell.json("kedge plan app --destroy");
    shell.ok(&format!("kedge plans approve {} -m 'so\n+ forged _x_ ` <b>'", id(&plan)));
    let show = format!("kedge plans show {}", id(&plan));
    for form in ["", "--format markdown"] {
        let shown = shell.ok(&format!("{show} {form}"));
        shown.says(r"input.a\n+ forged\r`[x](y)`\u202e").says(r"\u0060[x](y)\u0060").lacks("\u{202e}");
        assert!(
            shown.stdout.lines().all(|line| !line.trim_start().starts_with("+ forged")),
            "{}",
            shown.stdout
        );
    }
    shell.ok(&format!("{show} --format markdown")).says(r"so + forged \_x\_ \` &lt;b>");
}
