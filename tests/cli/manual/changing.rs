//! Plans, updates, rollbacks, workflows and recovery.

use serde_json::Value as Json;

use super::{Page, last_plan, said_by, sized_module, write_app};
use crate::support::archives::{Entry, zip};
use crate::support::project;

pub fn a_plan_and_two_updates_are_applied(page: &Page) {
    let shell = &page.shell;
    let network = || said_by(page, "prod", "network");
    write_app(shell, &["network"]);
    shell.ok("kedge install app -b v1 -d prod");
    page.assume("cd app");

    page.run("kedge plan").says("1 to change");
    let id = last_plan(page);
    page.next("kedge plans show").with("ID", &id).run().says(r#""small" -> "large""#);
    let shown = page.next("kedge plans show").with("ID", &id).run();
    let engine_plan: Json = serde_json::from_str(&shown.stdout).unwrap();
    assert_eq!(engine_plan["resource_changes"][0]["address"], "terraform_data.it");
    assert_eq!(network(), ["small"]);
    page.next("kedge plans apply").with("ID", &id).run();
    assert_eq!(network(), ["large"]);

    shell.write("app/module/main.tf", &sized_module("${var.size} v2"));
    shell.ok("kedge blueprints upload app -b v2");
    page.run("kedge deployments update");
    assert_eq!(network(), ["large v2"]);
    shell.write("app/module/main.tf", &sized_module("${var.size} v3"));
    page.run("kedge apply");
    assert_eq!(network(), ["large v3"]);
}

pub fn earlier_revisions_come_back(page: &Page) {
    let network = || said_by(page, "prod", "network");
    write_app(&page.shell, &["network"]);
    page.shell.ok("kedge install app -d prod -i size=first");
    for size in ["second", "third"] {
        page.shell.ok(&format!("kedge deployments update prod -i size={size}"));
    }

    assert_eq!(page.run("kedge deployments revisions").stdout.lines().count(), 4, "a header and three");
    page.run("kedge rollback prod --preview").says(r#""third" -> "second""#);
    assert_eq!(network(), ["third"]);
    page.run("kedge rollback");
    assert_eq!(network(), ["second"]);
    page.run("kedge rollback prod --to");
    assert_eq!(network(), ["first"]);
}

fn copy_blueprints(page: &Page) {
    page.shell.ok(&format!("cp -R '{}' .", project("blueprints").display()));
}

pub fn a_staged_change_reaches_the_canary_first(page: &Page) {
    let shell = &page.shell;
    let versions = || ["canary", "production"].map(|stage| shell.read(&format!("staged/{stage}.release")));
    copy_blueprints(page);

    page.run("kedge install");
    for code in [3, 0] {
        shell.run(&format!("kedge plans approve {0} && kedge plans apply {0}", last_plan(page))).exits(code);
    }
    page.run("kedge deployments update").says("deferred");
    assert_eq!(versions(), ["1.0", "1.0"]);
    page.next("kedge plans approve").with("ID", &last_plan(page)).run();
    assert_eq!(versions(), ["2.0", "1.0"]);
    page.next("kedge plans approve").with("NEXT", &last_plan(page)).run();
    assert_eq!(versions(), ["2.0", "2.0"]);
}

pub fn traffic_switches_to_green_and_back(page: &Page) {
    copy_blueprints(page);
    for (command, route, green) in [
        ("kedge install", "blue-1.0.internal", "1.0"),
        ("kedge deployments update", "blue-1.0.internal", "2.0"),
        ("kedge deployments update", "green-2.0.internal", "2.0"),
        ("kedge rollback", "blue-1.0.internal", "2.0"),
    ] {
        page.run(command);
        let found = ["route", "green.release"].map(|file| page.shell.read(&format!("blue-green/{file}")));
        assert_eq!(found, [route, green]);
    }
}

pub fn a_deployment_is_scaled_and_reloaded(page: &Page) {
    let shell = &page.shell;
    write_app(shell, &["network", "app"]);
    shell.write("app/module/main.tf", &sized_module("${var.replicas} replicas"));
    shell.write_bytes("network-v2.zip", &zip(&[Entry::file("main.tf", sized_module("v2"))]));
    shell.ok("kedge install app -d staging");

    page.run("kedge executions start scale");
    assert_eq!(said_by(page, "staging", "app"), ["1 replicas"; 3]);
    page.next("kedge executions start reload").with("/tmp/", "@ROOT@/").run();
    page.run("kedge executions start reload");
    assert_eq!(said_by(page, "staging", "network"), ["v2"]);
    assert_eq!(said_by(page, "staging", "app"), ["3 replicas"; 3]);
}

pub fn a_state_is_compared_pushed_and_restored(page: &Page) {
    let shell = &page.shell;
    let current = || shell.ok("kedge state pull -d staging -n network");
    write_app(shell, &["network"]);
    shell.ok("kedge install app -d staging -i size=first");
    for size in ["second", "third", "fourth"] {
        shell.ok(&format!("kedge deployments update staging -i size={size}"));
    }

    assert_eq!(page.run("kedge state list").stdout.lines().count(), 5, "a header and four versions");
    page.run("kedge state diff").says(r#""third" -> "fourth""#);
    page.run("kedge state pull");
    assert!(shell.read("terraform.tfstate").contains("fourth"));
    page.run("kedge state restore");
    current().says("third").lacks("fourth");
    page.run("kedge state push");
    current().says("fourth").lacks("third");
}

const FAILS_UNTIL_GO: &str = r#"
resource "terraform_data" "it" {
  provisioner "local-exec" { command = "test -e @ROOT@/go" }
}
"#;

pub fn a_failed_run_is_resumed(page: &Page) {
    let shell = &page.shell;
    shell.one_module(FAILS_UNTIL_GO, "");
    shell.fails("kedge install app -d staging");
    let id = shell.last_execution_id();

    page.run("kedge executions list").says(&id).says("failed");
    page.next("kedge events list").with("ID", &id).run().says("local-exec");
    shell.write("go", "");
    page.next("kedge executions resume").with("ID", &id).run();
    shell.ok("kedge executions list").says("completed").lacks("failed");
}

pub fn a_backup_fills_another_home(page: &Page) {
    write_app(&page.shell, &["network"]);
    page.shell.ok("kedge install app -d staging");

    page.run("kedge backup create");
    page.run("KEDGE_HOME=~/restored kedge backup restore");
    page.shell.ok("KEDGE_HOME=~/restored kedge deployments list").says("staging");
}
