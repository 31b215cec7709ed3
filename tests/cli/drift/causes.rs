//! What counts as drift, and whose change it is.

use serde_json::json;

use super::{SETTINGS, attributes, change_outside, changes, check};
use crate::support::blueprints::web_reading_network;
use crate::support::{FILE_MODULE, Shell, module};

on_both_engines!(
    outside_and_pending_are_told_apart_before_and_after_a_refresh,
    one_resource_can_have_both_kinds,
    what_follows_from_an_outside_change_is_outside,
    what_every_apply_remakes_or_the_module_ignores_is_no_drift,
    a_muted_attribute_is_silent_and_its_neighbour_is_not,
);

fn outside_and_pending_are_told_apart_before_and_after_a_refresh(shell: Shell) {
    shell.write("app/file/main.tf", FILE_MODULE);
    let secret =
        module("keyed", "source: {location: file}, variables: {name: keyed, content: {get_secret: key}}");
    shell.blueprint(&(web_reading_network() + &secret));
    shell.ok("kedge secrets create key -s first-key && kedge install app");
    shell.workflow("reload_terraform_template -p 'node_ids=[network];variables={content: two}'");
    shell.write("cloud/network", "by hand");
    shell.ok("kedge secrets update key -s second-key");

    for _ in 0..2 {
        let report = check(&shell, "", 2);
        assert_eq!(
            changes(&report),
            [
                "web pending local_file.conf delete+create",
                "network outside local_file.conf create",
                "keyed pending local_file.conf delete+create"
            ]
        );
        assert_eq!(attributes(&report, 0), &json!([{"path": "content", "expected": "two", "actual": "one"}]));
        assert_eq!(
            report["nodes"][2]["changes"][0]["attributes"],
            json!([{"path": "content", "expected": "**********", "actual": "**********"}])
        );
        assert_eq!([shell.read("cloud/web"), shell.read("cloud/network")], ["one", "by hand"]);
        shell.workflow("refresh_terraform_resources");
    }
    shell
        .run("kedge drift check app -vv; kedge drift history app --json; kedge node-instances list --json")
        .lacks("t-key")
        .lacks("d-key");
    shell.run("kedge drift check app --show-secrets").says(r#"expected "second-key", actual "first-key""#);
    assert_eq!(shell.home_files_with("second-key").len(), 0);
}

fn one_resource_can_have_both_kinds(shell: Shell) {
    shell.one_module(SETTINGS, "variables: {size: {get_secret: size}}");
    shell.ok("kedge secrets create size -s tiny && kedge install app && kedge secrets update size -s huge");
    change_outside(&shell, "owner", "intern");
    for _ in 0..2 {
        let report = check(&shell, "--show-secrets", 2);
        assert_eq!(
            changes(&report),
            ["web outside terraform_data.server update", "web pending terraform_data.server update"]
        );
        assert_eq!(
            attributes(&report, 0),
            &json!([{"path": "input.owner", "expected": "ops", "actual": "intern"}])
        );
        assert_eq!(
            attributes(&report, 1),
            &json!([{"path": "input.size", "expected": "huge", "actual": "tiny"}])
        );
        shell.workflow("refresh_terraform_resources");
    }
    shell
        .run("kedge drift check app")
        .says("app: drifted (1 module, 1 outside, 1 pending)")
        .says("outside  terraform_data.server: changed outside")
        .says(r#"input.owner: expected "ops", actual "intern""#);
}

fn what_follows_from_an_outside_change_is_outside(shell: Shell) {
    let follower = "resource \"terraform_data\" \"restart\" { triggers_replace = local_file.conf.id }";
    let job = "\nresource \"terraform_data\" \"job\" {\ntriggers_replace = timestamp()\ndepends_on = [local_file.conf]\n}";
    shell.one_module(&format!("{FILE_MODULE}{job}"), "");
    shell.ok("kedge install app && rm cloud/web");
    assert_eq!(changes(&check(&shell, "", 2)), ["web outside local_file.conf create"]);
    shell.ok("kedge uninstall app");

    shell.one_module(&format!("{FILE_MODULE}{follower}"), "");
    shell.ok("kedge install app");
    shell.remove("cloud/web");
    assert_eq!(
        changes(&check(&shell, "", 2)),
        ["web outside local_file.conf create", "web outside terraform_data.restart delete+create"]
    );
}

fn what_every_apply_remakes_or_the_module_ignores_is_no_drift(shell: Shell) {
    let ignoring = SETTINGS.replace("\"a\" }", "\"a\" }\n  lifecycle { ignore_changes = [input] }");
    let always = r#"
resource "terraform_data" "always" { triggers_replace = timestamp() }
data "local_file" "note" { filename = "@ROOT@/note" }
output "note" { value = data.local_file.note.content }"#;
    shell.write("note", "one");
    shell.one_module(&(ignoring + always), "");
    shell.ok("kedge install app");
    shell.write("note", "two");
    change_outside(&shell, "owner", "intern");
    assert_eq!(check(&shell, "", 0)["status"], "clean");
    shell.workflow("refresh_terraform_resources");
    assert_eq!(shell.properties("web")["is_drifted"], false);
}

fn a_muted_attribute_is_silent_and_its_neighbour_is_not(shell: Shell) {
    shell.one_module(
        &format!("{SETTINGS}{FILE_MODULE}"),
        "ignore_drift: ['*.server.input.owner', local_file.conf]",
    );
    shell.ok("kedge install app");
    shell.remove("cloud/web");
    shell.engine_calls();
    check(&shell, "", 0);
    assert_eq!(shell.engine_calls(), ["plan"]);

    change_outside(&shell, "owner", "robot");
    check(&shell, "", 0);
    shell.workflow("refresh_terraform_resources");
    assert_eq!(shell.properties("web")["is_drifted"], false);
    change_outside(&shell, "zone", "b");
    assert_eq!(
        attributes(&check(&shell, "", 2), 0),
        &json!([{"path": "input.zone", "expected": "a", "actual": "b"}])
    );
}

#[test]
fn a_data_source_that_changed_and_a_tainted_resource_are_pending() {
    let shell = Shell::new();
    let main = r#"
data "local_file" "image" { filename = "@ROOT@/image" }
resource "terraform_data" "server" { input = data.local_file.image.content }
variable "n" { default = 0 }
resource "terraform_data" "broken" {
  count = var.n
  provisioner "local-exec" { command = "false" }
}"#;
    let lines = |third: &str| {
        format!("first line of a long text\nsecond line of a long text\n{third}\nfourth line\n")
    };
    shell.write("image", &lines("old"));
    shell.one_module(main, "");
    shell.ok("kedge install app");
    shell.fails("kedge executions start reload_terraform_template -d app -p 'variables={n: 1}'");
    shell.write("image", &lines("new"));
    assert_eq!(
        changes(&check(&shell, "", 2)),
        ["web pending terraform_data.broken[0] delete+create", "web pending terraform_data.server update"]
    );
    shell.run("kedge drift check app").says("tainted").says("        - old\n        + new\n");
}

#[test]
fn a_setting_of_the_wrong_shape_is_refused() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "ignore_drift: [{a: b}]");
    shell.fails("kedge install app").says("`resource_config.ignore_drift` must hold only texts");
}

#[test]
fn a_failed_reload_leaves_the_outside_drift_that_it_never_reached() {
    let shell = Shell::new();
    let gate = r#"
variable "command" { default = "true" }
resource "terraform_data" "gate" {
  triggers_replace = var.command
  provisioner "local-exec" { command = var.command }
}"#;
    let file = FILE_MODULE.replace("var.content\n", "var.content\n  depends_on = [terraform_data.gate]\n");
    shell.one_module(&(file + gate), "");
    shell.ok("kedge install app && rm cloud/web");
    shell.fails("kedge executions start reload_terraform_template -d app -p 'variables={command: exit 1}'");
    assert_eq!(
        changes(&check(&shell, "", 2)),
        ["web outside local_file.conf create", "web pending terraform_data.gate delete+create"]
    );
}

#[test]
fn a_new_variable_is_pending_even_where_no_plan_knows_the_value() {
    let shell = Shell::new();
    let stamped = FILE_MODULE.replace("= var.content", "= \"${var.content} at ${timestamp()}\"");
    shell.one_module(&stamped, "variables: {content: {get_secret: key}}");
    shell.ok("kedge secrets create key -s first && kedge install app && kedge drift check app");
    shell.ok("kedge secrets update key -s second");
    assert_eq!(changes(&check(&shell, "", 2)), ["web pending local_file.conf delete+create"]);
}
