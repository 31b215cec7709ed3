//! Refresh and pull: finding what changed, and changing nothing.

use serde_json::json;

use crate::support::blueprints::web_reading_network;
use crate::support::{FILE_MODULE, Shell, keys};

on_both_engines!(
    a_deleted_resource_is_found_again_and_again_and_then_repaired,
    a_changed_upstream_output_is_not_frozen
);

fn a_deleted_resource_is_found_again_and_again_and_then_repaired(shell: Shell) {
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app");
    shell.workflow("pull");
    assert_eq!(shell.properties("web")["is_drifted"], false);

    shell.remove("cloud/web");
    for workflow in
        ["refresh_terraform_resources", "pull", "execute_operation -p operation=terraform.refresh"]
    {
        shell.workflow(workflow).says("drifted: `local_file.conf`");
        let properties = shell.properties("web");
        assert_eq!((&properties["is_drifted"], &properties["state"]), (&json!(true), &json!({})));
        let drift = &properties["drifts"]["conf"];
        assert_eq!(
            (&drift["actions"], &drift["before"], &drift["after"]["content"]),
            (&json!(["create"]), &json!(null), &json!("one"))
        );
        assert_eq!(properties["outputs"]["content"]["value"], "one", "a known output stays known");
        assert_eq!(shell.cloud(), [""; 0]);
    }
    assert_eq!(shell.json("kedge deployments list")[0]["drifted_instances"], 1);

    shell.workflow("reload_terraform_template");
    let properties = shell.properties("web");
    assert_eq!((&properties["is_drifted"], &properties["drifts"]), (&json!(false), &json!({})));
    assert_eq!(shell.read("cloud/web"), "one");

    shell.remove("cloud/web");
    shell.workflow("refresh_terraform_resources");
    shell.workflow("uninstall");
    let properties = shell.properties("web");
    assert_eq!((&properties["is_drifted"], &properties["state"]), (&json!(false), &json!({})));
}

fn a_changed_upstream_output_is_not_frozen(shell: Shell) {
    shell.write("app/file/main.tf", &format!("{FILE_MODULE}output \"asked\" {{ value = var.content }}"));
    shell.blueprint(&web_reading_network());
    shell.ok("kedge install app");
    shell.workflow("reload_terraform_template -p 'node_ids=[network];variables={content: two}'");

    shell.workflow("refresh_terraform_resources -p node_ids=[web]");
    let properties = shell.properties("web");
    assert_eq!(properties["drifts"]["conf"]["after"]["content"], "two");
    assert_eq!(properties["outputs"]["asked"]["value"], "one", "outputs tell what was applied");
    assert_eq!(shell.read("cloud/web"), "one");

    shell.workflow("reload_terraform_template -p node_ids=[web]");
    assert_eq!(shell.read("cloud/web"), "two");
}

#[test]
fn a_change_to_an_output_alone_is_no_drift() {
    let shell = Shell::new();
    shell.write("note", "one");
    shell.one_module("data \"local_file\" \"note\" { filename = \"@ROOT@/note\" }\noutput \"note\" { value = data.local_file.note.content }", "");
    shell.ok("kedge install app");
    shell.write("note", "two");
    shell.workflow("refresh_terraform_resources");
    let properties = shell.properties("web");
    assert_eq!(
        (&properties["is_drifted"], &properties["outputs"]["note"]["value"]),
        (&json!(false), &json!("two"))
    );
    assert_eq!(keys(&properties["state"]), ["note"]);
}

#[test]
fn a_workspace_left_in_the_users_shell_does_not_hide_the_state() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app");
    shell.ok("TF_WORKSPACE=other TF_DATA_DIR=@ROOT@/data kedge executions start pull -d app");
    assert_eq!(shell.properties("web")["is_drifted"], false);
}

#[test]
fn a_resource_that_is_gone_upstream_is_not_passed_on_as_null() {
    let shell = Shell::new();
    shell.write("app/file/main.tf", FILE_MODULE);
    let nodes = web_reading_network();
    shell.blueprint(
        &nodes.replace("outputs, content, value", "resources, conf, instances, 0, attributes, content"),
    );
    shell.ok("kedge install app");
    shell.remove("cloud/network");
    shell.workflow("refresh_terraform_resources").says("comparing with the values of the last apply");
    assert_eq!(
        [&shell.properties("network")["is_drifted"], &shell.properties("web")["is_drifted"]],
        [true, false]
    );
    shell
        .fails("kedge executions start reload_terraform_template -d app -p node_ids=[web]")
        .says("reload `network` first");
    shell.workflow("reload_terraform_template");
    assert_eq!(shell.read("cloud/web"), "one");

    shell.blueprint(&nodes.replace("outputs,", "output,"));
    shell.fails("kedge install app -b typo").says("did you mean `outputs`?");
}
