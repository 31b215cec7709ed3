//! `--remediate`.

use serde_json::Value as Json;

use super::{changes, check, viewer};
use crate::support::serve::Serve;
use crate::support::{FILE_MODULE, Shell};

on_both_engines!(a_repair_uses_the_last_apply_and_leaves_what_is_pending);

fn remediation(report: &Json) -> &str {
    report["nodes"][0]["remediation"]["status"].as_str().unwrap()
}

fn a_repair_uses_the_last_apply_and_leaves_what_is_pending(shell: Shell) {
    let more = r#"
data "local_file" "image" { filename = "@ROOT@/image" }
resource "local_file" "server" {
  filename = "@ROOT@/cloud/server"
  content  = data.local_file.image.content
}
resource "local_file" "muted" {
  filename = "@ROOT@/cloud/muted"
  content  = "ours"
}"#;
    shell.write("image", "old");
    shell.one_module(
        &format!("{FILE_MODULE}{more}"),
        "variables: {content: {get_secret: key}}, ignore_drift: ['*.muted']",
    );
    shell.ok("kedge secrets create key -s first && kedge install app");
    shell.write("cloud/web", "by hand");
    shell.ok("kedge drift check app --remediate").says("repaired `local_file.conf`");
    assert_eq!(shell.read("cloud/web"), "first");

    shell.ok("kedge secrets update key -s second && rm -r app cloud/web && echo new > image && echo theirs > cloud/muted");
    let report = check(&shell, "--remediate", 2);
    assert_eq!(remediation(&report), "repaired");
    assert_eq!(
        changes(&report),
        ["web pending local_file.conf delete+create", "web pending local_file.server delete+create"]
    );
    assert_eq!(
        ["web", "server", "muted"].map(|name| shell.read(&format!("cloud/{name}"))),
        ["first", "old", "theirs\n"]
    );

    shell.engine_calls();
    check(&shell, "--remediate", 2);
    assert!(!shell.engine_calls().contains(&"apply".to_owned()));
}

#[test]
fn a_repair_that_needs_a_pending_change_is_refused() {
    let shell = Shell::new();
    let main = r#"
data "local_file" "image" { filename = "@ROOT@/image" }
resource "terraform_data" "server" { input = data.local_file.image.content }
resource "local_file" "conf" {
  filename   = "@ROOT@/cloud/web"
  content    = "one"
  depends_on = [terraform_data.server]
}"#;
    shell.write("image", "old");
    shell.one_module(main, "");
    shell.ok("kedge install app && echo new > image && rm cloud/web");
    shell
        .run("kedge drift check app --remediate")
        .exits(2)
        .says("would also apply a change to `terraform_data.server`");
    assert_eq!(shell.cloud(), [""; 0]);
}

#[test]
fn a_repair_that_does_not_hold_fails_and_only_a_schedule_backs_off() {
    let shell = Shell::new();
    let undone = FILE_MODULE.replace(
        "var.content\n",
        "var.content\n  provisioner \"local-exec\" { command = \"rm ${self.filename}\" }\n",
    );
    shell.one_module(&undone, "");
    shell.ok("kedge install app");
    shell.ok("kedge drift watch app --every 1s --remediate").says("which repairs the drift");
    assert_eq!(shell.json("kedge deployments schedule list")[0]["repairs"], true);
    let server = Serve::start(&shell);
    viewer(&shell, &server).1.get("/schedules").says("repairs drift");
    server.wait_for("is not repaired: backing off");
    shell.ok("kedge deployments schedule delete app drift-watch");
    assert_eq!([server.count("and still drifted"), server.count("check_drift completed")], [2, 0]);

    for _ in 0..2 {
        assert_eq!(remediation(&check(&shell, "--remediate --queue", 2)), "did_not_hold");
    }
    shell
        .fails("kedge executions start check_drift -d app -p remediate=true")
        .says("node `web` is not repaired: applied again, and still drifted");
    let health = || shell.json("kedge deployments list")[0]["deployment_status"].take();
    assert_eq!(health(), "requires_attention");
    shell.write("cloud/web", "one");
    check(&shell, "", 0);
    assert_eq!(health(), "good");
}

#[test]
fn a_resource_that_is_gone_is_not_remade_from_a_data_source_that_has_changed() {
    let shell = Shell::new();
    let reading = FILE_MODULE.replace("= var.content", "= data.local_file.image.content");
    shell.one_module(&(reading + "data \"local_file\" \"image\" { filename = \"@ROOT@/image\" }"), "");
    shell.ok("echo old > image && kedge install app && echo new > image && rm cloud/web");
    let report = check(&shell, "--remediate", 2);
    assert_eq!(
        changes(&report),
        ["web outside local_file.conf create", "web pending local_file.conf create"]
    );
    assert_eq!((remediation(&report), shell.cloud().len()), ("failed", 0));
}

#[test]
fn a_repair_destroys_nothing_that_only_depends_on_it_and_is_not_blocked_by_what_it_needs() {
    let shell = Shell::new();
    let file = FILE_MODULE.replace("var.content\n", "var.content\n  depends_on = [terraform_data.job]\n");
    let more = r#"
resource "terraform_data" "job" { triggers_replace = timestamp() }
resource "terraform_data" "database" { triggers_replace = local_file.conf.id }
output "database" { value = terraform_data.database.id }"#;
    shell.one_module(&(file + more), "");
    shell.ok("kedge install app && echo more >> cloud/web");
    let database = shell.output("web", "database");
    check(&shell, "--remediate", 0);
    assert_eq!((shell.read("cloud/web").as_str(), shell.output("web", "database")), ("one", database));
}
