//! What somebody who decides on a plan is told.

use serde_json::json;

use super::{id, last_plan};
use crate::support::Shell;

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
