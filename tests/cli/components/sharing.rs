//! SharedResources, and Components with an external deployment.

use super::{component, ids, parent, with_scripts};
use crate::support::Shell;

const USES: &str =
    "  base: {type: cloudify.nodes.SharedResource, properties: {resource_config: {deployment: {id: base}}}}
outputs: {says: {value: {get_attribute: [base, capabilities, content]}}}";

#[test]
fn a_shared_deployment_must_be_installed_and_stays_while_it_is_used() {
    let shell = Shell::new();
    with_scripts(&shell, "base");
    parent(&shell, "app", USES);
    shell.ok("kedge blueprints upload base && kedge deployments create base -b base");
    shell.fails("kedge install app").says("the shared deployment `base` is not installed");
    shell.ok("kedge executions start install -d base && kedge executions start install -d app");
    shell.ok("kedge deployments outputs app").says("one");
    shell.fails("kedge uninstall base").says("in use by `app`");

    shell.ok("kedge deployments update base -i content=two");
    shell.run("kedge drift check app").exits(2).says("capabilities.content");
    shell.ok("kedge apply app && kedge deployments outputs app").says("two");
    shell.ok("kedge uninstall app");
    assert_eq!(shell.cloud(), ["web"]);
    shell.ok("kedge uninstall base");
}

#[test]
fn an_on_demand_deployment_comes_with_its_first_user_and_goes_with_its_last() {
    let shell = Shell::new();
    with_scripts(&shell, "base");
    let runs = "  user:
    type: cloudify.nodes.Root
    relationships:
      - type: cloudify.relationships.depends_on_shared_resource
        target: base
        target_interfaces:
          cloudify.interfaces.relationship_lifecycle:
            establish: {inputs: {workflow_id: execute_operation, parameters: {operation: cloudify.interfaces.lifecycle.update}}}
            unlink: {inputs: {workflow_id: check_status}}
";
    parent(&shell, "app", &format!("{runs}{USES}"));
    shell.ok("kedge blueprints upload base && kedge deployments create base -b base --labels csys-obj-type:on-demand-resource");
    shell.ok("kedge apply app --preview").says("base/file");
    shell.ok("kedge apply app && kedge install app -d second && kedge uninstall app");
    assert_eq!(shell.read("cloud/web"), "one\n".repeat(3));
    parent(&shell, "app", &USES.replace("  base:", "  renamed:").replace("[base,", "[renamed,"));
    shell
        .ok("kedge apply app -d second --preview")
        .says("`base` is uninstalled first, and then installed again");
    shell.ok("kedge uninstall second");
    assert_eq!((shell.cloud(), ids(&shell, "deployments")), (Vec::new(), vec!["base".to_owned()]));
}

#[test]
fn an_external_deployment_is_left_as_it_was_found_and_keeps_its_own_approval() {
    let shell = Shell::new();
    with_scripts(&shell, "base");
    let config = "{resource_config: {deployment: {id: base, external_resource: true}}}";
    parent(
        &shell,
        "app",
        &format!("  base: {{type: cloudify.nodes.ServiceComponent, properties: {config}}}"),
    );
    shell.ok("kedge install base && kedge install app && kedge uninstall app");
    assert_eq!(shell.cloud(), ["web"]);
    shell.ok("kedge executions start uninstall -d base && kedge install app");
    assert_eq!(shell.cloud(), ["web"]);
    shell.ok("kedge uninstall app");
    assert_eq!((shell.cloud(), ids(&shell, "deployments")), (Vec::new(), vec!["base".to_owned()]));

    shell.ok("kedge deployments delete base && kedge deployments create base -b base --require-approval");
    shell.fails("kedge apply app").says("deployment `base`: this needs approval");
    assert!(shell.cloud().is_empty());
    shell.ok("sed -i 's/id: base/id: ring/' app/blueprint.yaml");
    shell.fails("kedge install app -d ring").says("in a cycle: ring -> ring");
}

#[test]
fn two_deployments_cannot_stand_for_each_other() {
    let shell = Shell::new();
    parent(&shell, "base", "  a: {type: cloudify.nodes.Root}");
    parent(&shell, "app", USES);
    shell.ok("kedge install base && kedge install app");
    parent(&shell, "base", &USES.replace("id: base", "id: app"));
    shell.fails("kedge apply base").says("in a cycle: base -> app -> base");
}

#[test]
fn a_plan_shows_the_uninstall_of_what_its_last_two_users_both_drop() {
    let shell = Shell::new();
    with_scripts(&shell, "base");
    parent(&shell, "app/user", USES);
    parent(&shell, "app", &(component("a", "user", "") + &component("b", "user", "")));
    shell.ok("kedge blueprints upload base && kedge deployments create base -b base --labels csys-obj-type:on-demand-resource");
    shell.ok("kedge install app");
    parent(&shell, "app/user", "  other: {type: cloudify.nodes.Root}");
    shell.ok("kedge apply app --preview").says("/base/file");
}
