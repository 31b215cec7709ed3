//! A blueprint that needs what kedge lacks gets one list of it all, with the user's own lines.

use crate::support::blueprints::with_engine;
use crate::support::http::Server;
use crate::support::{Ran, Shell};

const NEEDS_EVERYTHING: &str = "tosca_definitions_version: cloudify_dsl_1_5
imports:
  - cloudify/types/types.yaml
  - plugin:cloudify-aws-plugin?version= >=3.0
  - http://www.getcloudify.org/spec/fabric-plugin/2.0.7/plugin.yaml
  - plugin:cloudify-utilities-plugin
  - more.yaml
plugins:
  dns: {executor: central_deployment_agent, package_name: dns}
inputs:
  login: {type: cloudify.datatypes.aws.ConnectionConfig}
node_types:
  my.Vm: {derived_from: cloudify.nodes.aws.ec2.Instances}
node_templates:
  vpc: {type: cloudify.nodes.aws.ec2.Vpc, properties: {cidr: 10.0.0.0/16}}
  vm:
    type: my.Vm
    properties: {network: {get_property: [vpc, cidr]}}
    relationships: [{type: cloudify.relationships.aws.connected_to, target: vpc}]
  app:
    type: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle:
        create: fabric.fabric_plugin.tasks.run_script
        delete: fabric.fabric_plugin.tasks.run_script
        start: dns.records.add
        stop: dns.records.remove
  init: {type: cloudify.nodes.CloudInit.CloudConfig, properties: {resource_config: {}}}
  key: {type: cloudify.nodes.keys.RSAKey}
workflows:
  backup: backup.py
  rotate: dns.workflows.rotate
";

const MORE: &str = "node_templates:
  host: {type: cloudify.nodes.Compute}
  db: {type: cloudify.nodes.Blueprint}
  cache: {type: cloudify.nodes.Blueprint}
  agent_app:
    type: cloudify.nodes.Root
    interfaces: {cloudify.interfaces.lifecycle: {create: backup.py, delete: backup.py}}
    relationships: [{type: cloudify.relationships.contained_in, target: host}]
";

/// Each error's sentence, and the list of places under it.
fn summary(ran: &Ran) -> String {
    let is_place = |line: &str| line.starts_with("  ") && line.contains(".yaml:") && !line.contains("-->");
    let lines = ran.stderr.lines().filter(|line| line.starts_with("error") || is_place(line));
    lines.map(|line| format!("{line}\n")).collect()
}

#[test]
fn everything_is_listed_once_with_its_places_before_anything_is_made() {
    let shell = Shell::new();
    shell.write("app/blueprint.yaml", NEEDS_EVERYTHING);
    shell.write("app/more.yaml", MORE);
    shell.write("app/backup.py", "");
    shell.write("old/blueprint.yaml", &with_engine("{resource_config: {use_existing_resource: true}}", ""));
    shell.ok("kedge install old");
    for command in ["blueprints validate app", "blueprints upload app", "install app", "apply app -d old"] {
        let ran = shell.fails(&format!("kedge {command}"));
        ran.says("--> blueprint.yaml:4:5").says("--> blueprint.yaml:5:5").lacks("built in");
        assert_eq!(
            summary(&ran),
            "error: the plugin `cloudify-aws-plugin` is not uploaded
  blueprint.yaml:13: node type `my.Vm`
  blueprint.yaml:11: input `login`
  blueprint.yaml:15: node `vpc`
  blueprint.yaml:19: a relationship of node `vm`
error: the plugin `cloudify-fabric-plugin` is not uploaded
  blueprint.yaml:24: node `app`
error: the plugin `cloudify-utilities-plugin` is not uploaded
  blueprint.yaml:28: node `init` needs `cloudify.nodes.CloudInit.CloudConfig`
error: the plugin `dns` is not uploaded
  blueprint.yaml:26: node `app`
  blueprint.yaml:32: workflow `rotate`
error: kedge does not support Cloudify's host agent
  more.yaml:2: node `host` is a Compute node that installs one
  more.yaml:7: node `agent_app`: `backup.py` would run on the host agent of `host`
error: kedge does not support the node type `cloudify.nodes.Blueprint`
  more.yaml:3: node `db`
  more.yaml:4: node `cache`
error: kedge does not support custom workflows
  blueprint.yaml:31: workflow `backup`
"
        );
    }
    for kind in ["blueprints", "deployments"] {
        assert_eq!(shell.json(&format!("kedge {kind} list")).as_array().unwrap().len(), 1);
    }
}

#[test]
fn a_plugin_from_any_url_is_shown_at_the_nodes_that_use_it() {
    let (shell, server) = (Shell::new(), Server::start());
    server.put(
        "/plugin.yaml",
        "plugins: {vault: {executor: central_deployment_agent, package_name: vault}}
node_types:
  vault.Secret:
    derived_from: cloudify.nodes.Root
    interfaces: {cloudify.interfaces.lifecycle: {create: vault.tasks.create, delete: vault.tasks.delete}}",
    );
    shell.write(
        "app/blueprint.yaml",
        &format!(
            "tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml, '{}']
node_templates:
  one: {{type: vault.Secret}}
  two: {{type: vault.Secret}}",
            server.url("/plugin.yaml")
        ),
    );
    assert_eq!(
        summary(&shell.fails("kedge install app")),
        "error: the plugin `vault` is not uploaded
  blueprint.yaml:4: node `one`
  blueprint.yaml:5: node `two`
"
    );
}

#[test]
fn a_missing_plugin_hides_no_mistake_and_is_not_buried_by_its_users() {
    let shell = Shell::new();
    let many: String = (0..300).map(|number| format!("  n{number}: {{type: Remote}}\n")).collect();
    shell.write(
        "app/blueprint.yaml",
        &format!(
            "tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml, 'far--plugin:cloudify-fabric-plugin']
node_types:
  Remote: {{interfaces: {{lifecycle: {{create: far--fabric.fabric_plugin.tasks.run_task}}}}}}
node_templates:
  misspelt: {{type: cloudify.nodes.Rot}}
  lost: {{type: cloudify.nodes.Root, interfaces: {{lifecycle: {{create: scripts/fabric.sh}}}}}}
  unheard_of: {{type: acme.nodes.Switch}}
{many}"
        ),
    );
    let ran = shell.fails("kedge blueprints validate app");
    ran.says("node `n299`")
        .says("did you mean `cloudify.nodes.Root`?")
        .says("`scripts/fabric.sh` is neither");
    ran.says("blueprint.yaml:8: node `unheard_of` needs `acme.nodes.Switch`");
    assert_eq!(ran.stderr.matches("error: ").count(), 4);
    shell.fails("kedge blueprints inspect app").says("the plugin `cloudify-fabric-plugin`");
}

#[test]
fn a_misspelt_or_forgotten_import_is_told_as_that() {
    let shell = Shell::new();
    shell.blueprint("  key: {type: cloudify.keys.nodes.RSAKey}");
    shell.fails("kedge install app").says("such as `plugin:cloudify-utilities-plugin`");
    shell.write("app/blueprint.yaml", &shell.read("app/blueprint.yaml").replace("terraform-", "terrafrom-"));
    shell.fails("kedge install app").says("did you mean `cloudify-terraform-plugin`?");
}

#[test]
fn an_input_that_asks_for_an_agent_stops_a_creation_and_an_update() {
    let shell = Shell::new();
    shell.blueprint(
        "  host: {type: cloudify.nodes.Compute, properties: {agent_config: {install_method: {get_input: how}}}}
inputs: {how: {default: none}}",
    );
    shell.ok("kedge install app");
    for command in ["create other -b app", "update app"] {
        let ran = shell.fails(&format!("kedge deployments {command} -i how=remote"));
        ran.says("blueprint.yaml:7: node `host` is a Compute node that installs one");
    }
    assert_eq!(shell.json("kedge deployments list").as_array().unwrap().len(), 1);
}
