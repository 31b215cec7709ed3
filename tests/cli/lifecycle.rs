//! Install and uninstall: what is made, what it costs, and what is recorded.

use std::io::Cursor;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};

use crate::support::blueprints::web_reading_network;
use crate::support::{FILE_MODULE, Shell, keys, module};

on_both_engines!(
    install_fills_the_runtime_properties_and_uninstall_empties_them,
    resources_that_share_a_name_are_all_kept,
);

fn install_fills_the_runtime_properties_and_uninstall_empties_them(shell: Shell) {
    shell.one_module(FILE_MODULE, "variables: {content: 'héllo ✓'}");
    shell.write("app/web/terraform.tfstate", "{\"left\": \"by a run by hand\"}");
    shell.write("app/web/.terraform/providers/junk", "");
    shell.ok("kedge install app/blueprint.yaml").says("terraform.tfstate, which is not used");
    assert_eq!(shell.read("cloud/web"), "héllo ✓");
    assert_eq!(shell.engine_calls(), ["version", "init", "apply"]);

    let properties = shell.properties("web");
    assert_eq!(
        properties["outputs"],
        json!({"content": {"sensitive": false, "type": "string", "value": "héllo ✓"}})
    );
    assert_eq!(properties["state"], properties["resources"]);
    assert_eq!(keys(&properties["state"]), ["conf"]);
    let conf = &properties["state"]["conf"];
    assert_eq!([&conf["mode"], &conf["type"], &conf["name"]], ["managed", "local_file", "conf"]);
    assert_eq!(conf["instances"][0]["attributes"]["content"], "héllo ✓");
    assert_eq!((&properties["drifts"], &properties["is_drifted"]), (&json!({}), &json!(false)));
    assert_eq!(properties["last_source_location"], "web");
    let zip = BASE64_STANDARD.decode(properties["terraform_source"].as_str().unwrap()).unwrap();
    let mut zip = zip::ZipArchive::new(Cursor::new(zip)).unwrap();
    assert_eq!(zip.len(), 1);
    assert_eq!(
        std::io::read_to_string(zip.by_name("main.tf").unwrap()).unwrap(),
        shell.read("app/web/main.tf")
    );

    shell.workflow("uninstall");
    assert_eq!(shell.cloud(), [""; 0]);
    let instance = shell.instance("web");
    assert_eq!(instance["state"], "deleted");
    for name in ["state", "resources", "outputs", "drifts"] {
        assert_eq!(instance["runtime_properties"][name], json!({}), "{name}");
    }

    shell.workflow("install");
    assert_eq!(shell.cloud(), ["web"]);
    shell.ok("kedge uninstall app");
    assert_eq!(shell.cloud(), [""; 0]);
    assert_eq!(
        shell.ok("kedge deployments list; kedge blueprints list").stdout,
        "No deployments yet.\nNo blueprints yet.\n"
    );
}

fn resources_that_share_a_name_are_all_kept(shell: Shell) {
    shell.write("app/web/child/main.tf", "resource \"terraform_data\" \"this\" {}");
    let main = r#"
        resource "terraform_data" "this" {}
        resource "terraform_data" "alone" { count = 2 }
        module "child" { source = "./child" }
        resource "local_file" "this" {
          count    = 2
          filename = "@ROOT@/cloud/${count.index}"
          content  = "x"
        }"#;
    shell.one_module(main, "");
    shell.ok("kedge install app");
    let state = &shell.properties("web")["state"];
    assert_eq!(
        keys(state),
        ["alone", "local_file.this", "module.child.terraform_data.this", "terraform_data.this", "this"]
    );
    assert_eq!(state["alone"]["instances"][1]["index_key"], 1);

    shell.remove("cloud/0");
    shell.remove("cloud/1");
    shell.workflow("refresh_terraform_resources");
    assert_eq!(
        keys(&shell.properties("web")["drifts"]),
        ["local_file.this[0]", "local_file.this[1]", "this"]
    );
}

/// Each state change and operation of `node`, in order.
fn steps(events: &[Json], node: &str) -> String {
    let step = |event: &Json| match event["event_type"].as_str()? {
        "workflow_node_event" => {
            Some(format!("[{}]", event["message"]["text"].as_str()?.rsplit(' ').next()?))
        }
        "task_started" => Some(event["context"]["operation"].as_str()?.replace("cloudify.interfaces.", "")),
        _ => None,
    };
    events
        .iter()
        .filter(|event| event["context"]["node_name"] == node)
        .filter_map(step)
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn operations_and_states_come_in_cloudifys_order() {
    let shell = Shell::new();
    let each = |names: &str| {
        let mapped = names.split(' ').map(|name| format!("{name}: tf.cloudify_tf.tasks.uninstall"));
        format!("{{{}}}", mapped.collect::<Vec<_>>().join(", "))
    };
    shell.blueprint(&format!(
        "  plain: {{type: cloudify.nodes.Root}}
  full:
    type: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.validation: {}
      cloudify.interfaces.monitoring: {}
      cloudify.interfaces.lifecycle: {}
    relationships:
      - type: cloudify.relationships.connected_to
        target: plain
        source_interfaces:
          cloudify.interfaces.relationship_lifecycle: {}
        target_interfaces:
          cloudify.interfaces.relationship_lifecycle: {}
",
        each("create delete creation deletion"),
        each("start stop"),
        each("precreate create configure start poststart prestop stop delete postdelete"),
        each("preconfigure postconfigure establish unlink"),
        each("establish"),
    ));
    shell.ok("kedge install app");
    let events = shell.last_events();
    assert_eq!(
        steps(&events, "full"),
        "[initializing] validation.create lifecycle.precreate [creating] lifecycle.create [created] \
         relationship_lifecycle.preconfigure [configuring] lifecycle.configure [configured] \
         relationship_lifecycle.postconfigure [starting] lifecycle.start lifecycle.poststart monitoring.start \
         relationship_lifecycle.establish [started]"
    );
    assert_eq!(steps(&events, "plain"), "[initializing] [started] relationship_lifecycle.establish");

    shell.workflow("install").says("nothing to do");
    shell.workflow("uninstall");
    assert_eq!(
        steps(&shell.last_events(), "full"),
        "[stopping] validation.delete monitoring.stop lifecycle.prestop lifecycle.stop [stopped] \
         relationship_lifecycle.unlink [deleting] lifecycle.delete lifecycle.postdelete [deleted]"
    );
}

#[test]
fn both_spellings_of_run_on_host_work_and_outputs_flow_to_the_deployment() {
    let shell = Shell::new();
    shell.write("app/file/main.tf", FILE_MODULE);
    let nodes = web_reading_network().replacen(
        "relationships.terraform.run_on_host",
        "terraform.relationships.run_on_host",
        1,
    );
    shell.blueprint(&format!(
        "{nodes}outputs:
  line: {{description: Both., value: {{concat: [{{get_attribute: [web, outputs, content, value]}}, ' in ', {{get_property: [web, resource_config, source, location]}}]}}}}
capabilities:
  file: {{value: {{get_attribute: [network, resources, conf, instances, 0, attributes, filename]}}}}"
    ));
    shell.ok("kedge blueprints upload app && kedge deployments create -b app");
    assert_eq!(shell.json("kedge deployments capabilities app")["file"]["value"], json!(null));
    shell.workflow("install");
    assert_eq!(
        shell.json("kedge deployments outputs app"),
        json!({"line": {"value": "one in file", "description": "Both."}})
    );
    assert_eq!(
        shell.json("kedge deployments capabilities app")["file"]["value"],
        shell.path("cloud/network")
    );
}

#[test]
fn a_deployment_with_resources_is_deleted_only_by_force() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app");
    shell
        .fails("kedge deployments delete app")
        .says("still has 1 resource")
        .says("kedge uninstall app")
        .says("--force");
    shell.fails("kedge blueprints delete app").says("in use by `app`");
    shell.ok("kedge deployments delete app --force && kedge blueprints delete app");
    assert_eq!(shell.cloud(), ["web"]);
    assert_eq!(shell.json("kedge deployments list"), json!([]));
}

#[test]
fn two_deployments_of_one_blueprint_keep_their_own_state() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", FILE_MODULE);
    let web = module("web", "source: {location: web}, variables: {name: {get_input: name}}");
    shell.blueprint(&format!("{web}inputs: {{name: {{type: string}}}}"));
    shell.ok("kedge install app -d blue -i name=blue && kedge install app -d green -i name=green");
    shell.fails("kedge install app -d blue -i name=red").says("there is already a deployment `blue`");
    shell.ok("kedge uninstall blue").says("The blueprint app stays");
    assert_eq!(shell.cloud(), ["green"]);
}

#[test]
fn uninstall_reaches_resources_of_an_instance_that_is_not_live() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app");
    shell.workflow("uninstall");
    shell.workflow("execute_operation -p operation=terraform.reload");
    shell.fails("kedge uninstall app -p node_ids=[web]").says("takes no `node_ids`");
    assert_eq!(shell.cloud(), ["web"]);
    shell.ok("kedge uninstall app");
    assert_eq!(shell.cloud(), [""; 0]);
}
