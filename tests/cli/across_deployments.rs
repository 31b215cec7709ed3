//! Functions that read beyond one node: other deployments, labels, and many instances.

use serde_json::json;

use crate::support::blueprints::{depends_on, says};
use crate::support::http::Server;
use crate::support::{FILE_MODULE, Shell, module};

const HEADER: &str = "tosca_definitions_version: cloudify_dsl_1_5\nimports: [cloudify/types/types.yaml]\n";

/// Creates `network`, whose capability `name` comes from a Module, and writes `app`, which reads it.
fn provider_and_consumer(content: &str) -> Shell {
    let shell = Shell::new();
    shell.write("app/file/main.tf", FILE_MODULE);
    let sections = "capabilities: {name: {value: {get_attribute: [net, outputs, content, value]}}}
outputs: {users: {value: {get_consumers: ids}}}
deployment_settings: {default_groups: [edges]}";
    shell.blueprint(&(module("net", "source: {location: file}, variables: {name: network}") + sections));
    shell.ok("kedge blueprints upload app -b network && kedge deployments create -b network");
    shell
        .blueprint(&module("web", &format!("source: {{location: file}}, variables: {{content: {content}}}")));
    shell
}

#[test]
fn a_capability_is_read_at_each_run_and_its_deployment_stays_while_in_use() {
    let shell = provider_and_consumer("{get_capability: [network, name]}");
    shell.fails("kedge install app").says("`network` is not installed");
    shell.ok("kedge executions start install -d network && kedge install app");
    shell.ok("kedge executions start reload_terraform_template -d network -p 'variables={content: two}'");
    shell.workflow("reload_terraform_template");
    assert_eq!(shell.read("cloud/web"), "two");
    assert_eq!(shell.json("kedge deployments outputs network")["users"]["value"], json!(["app"]));

    for command in ["uninstall network", "executions start uninstall -d network"] {
        shell.fails(&format!("kedge {command}")).says("in use by `app`").says("--force");
    }
    assert_eq!(shell.cloud(), ["network", "web"]);
    shell.ok("kedge uninstall network --force && kedge uninstall app");
    assert_eq!(shell.cloud(), [""; 0]);
    shell.fails("kedge install app").says("there is no deployment `network`").says("blueprint.yaml:10");
}

#[test]
fn an_environment_is_named_by_a_label_and_is_free_once_its_user_is_uninstalled() {
    let shell = provider_and_consumer(
        "{concat: [{get_environment_capability: name}, {get_group_capability: [edges, name]}]}",
    );
    shell.ok("kedge executions start install -d network");
    shell.fails("kedge install app").says("csys-obj-parent:DEPLOYMENT");
    shell.ok("kedge install app --deployment-labels csys-obj-parent:network");
    assert_eq!(shell.read("cloud/web"), "one['one']");
    shell.fails("kedge uninstall network").says("in use by `app`");
    shell.workflow("uninstall");
    shell.ok("kedge uninstall network");
}

#[test]
fn a_capability_that_is_missing_or_reads_itself_is_an_error() {
    let shell = provider_and_consumer("{get_capability: [network, nmae]}");
    shell.fails("kedge install app").says("did you mean `name`?");
    shell.write(
        "loop/blueprint.yaml",
        &format!("{HEADER}capabilities: {{a: {{value: {{get_capability: [loop, a]}}}}}}"),
    );
    shell.ok("kedge install loop");
    shell.fails("kedge deployments capabilities loop").says("loop.a -> loop.a");
}

#[test]
fn labels_settings_and_system_values() {
    let shell = Shell::new();
    let sections = "inputs: {customer: {}}
labels: {customer: {values: [{get_input: customer}]}}
deployment_settings:
  display_name: {concat: ['Shop for ', {get_input: customer}]}
  id_template: 'shop-{uuid}'
outputs:
  all:
    value: [{get_label: customer}, {get_label: [env, 0]}, {get_sys: [deployment, name]}, {get_sys: [deployment, owner]}, {get_sys: [tenant, name]}]";
    shell.write("app/blueprint.yaml", &format!("{HEADER}{sections}"));
    shell.ok("kedge blueprints upload app");
    let created =
        shell.json("kedge deployments create -b app --generate-id -i customer=acme --labels env:dev");
    assert!(created["id"].as_str().unwrap().starts_with("shop-"));
    assert_eq!([&created["display_name"], &created["labels"]], ["Shop for acme", "customer:acme,env:dev"]);
    let outputs = shell.json(&format!("kedge deployments outputs {}", created["id"]));
    assert_eq!(
        outputs["all"]["value"],
        json!([["acme"], "dev", "Shop for acme", "tester", "default_tenant"])
    );
}

#[test]
fn an_input_that_names_something_in_the_home_is_checked() {
    let shell = Shell::new();
    shell.write("empty/blueprint.yaml", HEADER);
    shell.ok("kedge install empty -d prod --deployment-labels env:prod && kedge install empty -d dev && kedge secrets create key -s x");
    let inputs = "inputs:
  peer: {type: deployment_id, constraints: [{labels: [{env: prod}]}]}
  keys: {type: list, item_type: secret_key, default: [key]}";
    shell.write("app/blueprint.yaml", &format!("{HEADER}{inputs}"));
    shell
        .fails("kedge install app -i peer=dev")
        .says("no deployment `dev` that meets the constraints")
        .says("`prod`");
    shell.fails("kedge install app -i 'peer=prod;keys=[kye]'").says("did you mean `key`?");
    shell.ok("kedge install app -i peer=prod");
}

#[test]
fn each_instance_of_a_group_reads_its_own_neighbour() {
    let shell = Shell::new();
    shell.write("app/file/main.tf", FILE_MODULE);
    let own = "{get_attribute: [SELF, node_instance_index]}";
    let disk = module(
        "disk",
        &format!(
            "source: {{location: file}}, variables: {{name: {{concat: [disk, {own}]}}, content: {{concat: [of, {own}]}}}}"
        ),
    );
    let vm = module(
        "vm",
        &format!(
            "source: {{location: file}}, variables: {{name: {{concat: [vm, {own}]}}, content: {{get_attribute: [disk, outputs, content, value]}}}}"
        ),
    );
    let sections = "groups: {server: {members: [disk, vm]}}
policies: {two: {type: cloudify.policies.scaling, targets: [server], properties: {default_instances: 2}}}
outputs: {all: {value: {get_attributes_list: [vm, outputs, content, value]}}}";
    shell.blueprint(&(disk + &vm + sections));
    shell.ok("kedge install app");
    assert_eq!(shell.cloud(), ["disk1", "disk2", "vm1", "vm2"]);
    assert_eq!(shell.json("kedge deployments outputs app")["all"]["value"], json!(["of1", "of2"]));
    shell.fails("kedge state list -d app -n vm").says("several instances");
}

#[test]
fn a_stored_blueprint_is_imported_under_a_namespace_and_runs() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", &says("hi"));
    shell.blueprint(&module("web", "source: {location: '@ROOT@/app/web'}"));
    shell.ok("kedge blueprints upload app -b library");
    let nodes = format!(
        "node_templates:\n  after:\n    type: cloudify.nodes.Root\n    relationships:\n{}",
        depends_on("lib--web")
    );
    let header = HEADER.replace(".yaml]", ".yaml, 'lib--blueprint:library']");
    shell.write("outer/blueprint.yaml", &format!("{header}{nodes}"));
    shell.ok("kedge blueprints upload outer && kedge blueprints delete library && kedge deployments create app -b outer");
    shell.workflow("install");
    assert_eq!(shell.output("lib--web", "says"), "hi");
    shell
        .fails("kedge blueprints validate outer")
        .says("there is no blueprint `library`")
        .says("blueprint.yaml:2");
}

#[test]
fn an_import_by_url_goes_through_mirrors_and_loads_from_its_last_copy_when_offline() {
    let (shell, server) = (Shell::new(), Server::start());
    shell.write("home/config.yaml", &format!("mirrors: {{'https://example.com/': '{}'}}", server.url("/")));
    shell.write(
        "blueprint.yaml",
        &HEADER.replace("cloudify/types/types.yaml", "'https://example.com/more.yaml'"),
    );
    for version in [1, 2] {
        server.put("/more.yaml", format!("outputs: {{version: {{value: {version}}}}}"));
        assert_eq!(
            shell.json("kedge blueprints inspect blueprint.yaml")["outputs"]["version"]["value"],
            version
        );
    }
    server.fail_next("/more.yaml", 100, 503);
    shell
        .ok("kedge blueprints inspect blueprint.yaml --json")
        .says("its last copy is used")
        .says("\"value\":2");
}

#[test]
fn a_group_may_have_members_at_different_depths_of_one_host() {
    let shell = Shell::new();
    let inside = |name: &str, host: &str| {
        format!(
            "  {name}: {{type: cloudify.nodes.Root, relationships: [{{type: cloudify.relationships.contained_in, target: {host}}}]}}\n"
        )
    };
    let groups = "groups: {g: {members: [db, site]}}
policies: {two: {type: cloudify.policies.scaling, targets: [g], properties: {default_instances: 2}}}";
    shell.blueprint(
        &[inside("web", "engine"), inside("db", "engine"), inside("site", "web"), groups.to_owned()].concat(),
    );
    shell.ok("kedge install app");
    let instances = shell.json("kedge node-instances list --sort-by node_id");
    let nodes: Vec<_> = instances.as_array().unwrap().iter().map(|instance| &instance["node_id"]).collect();
    assert_eq!(nodes, ["db", "db", "engine", "site", "site", "web"]);
}
