//! `heal`, and the checks of scripted nodes.

use super::{calls, id, scripted};
use crate::support::{FILE_MODULE, Shell};

const THREE: &str = "  db: {type: checked}
  cache: {type: healing}
  web: {type: plain, relationships: [{type: link, target: db}, {type: link, target: cache}]}
";

on_both_engines!(a_drifted_module_is_applied_again_and_not_destroyed);

fn a_drifted_module_is_applied_again_and_not_destroyed(shell: Shell) {
    let keeps = "resource \"terraform_data\" \"keeps\" {}\noutput \"id\" { value = terraform_data.keeps.id }";
    shell.one_module(&format!("{FILE_MODULE}{keeps}"), "");
    shell.ok("kedge install app");
    let kept = shell.output("web", "id");
    shell.remove("cloud/web");
    shell.workflow("heal");
    assert_eq!(shell.read("cloud/web"), "one");
    assert_eq!(shell.output("web", "id"), kept);
    assert_eq!(shell.properties("web")["is_drifted"], false);
    assert_eq!(shell.json("kedge deployments list")[0]["unavailable_instances"], 0);
    assert_eq!(shell.json("kedge deployments revisions app").as_array().unwrap().len(), 1);

    shell.engine_calls();
    shell.workflow("heal").says("nothing to do");
    assert_eq!(shell.engine_calls(), ["plan"]);
}

#[test]
fn a_module_whose_heal_fails_is_destroyed_only_by_force() {
    let shell = Shell::new();
    let module = format!(
        "{FILE_MODULE}resource \"local_file\" \"other\" {{
  filename = \"@ROOT@/cloud/other\"
  content = \"x\"
  provisioner \"local-exec\" {{ command = \"test ! -e @ROOT@/broken\" }}
}}"
    );
    shell.one_module(&module, "");
    shell.ok("kedge install app");
    shell.remove("cloud/other");
    shell.write("broken", "");
    shell.engine_calls();
    shell
        .fails("kedge executions start heal -d app")
        .says("would destroy the resources of")
        .says("force_reinstall");
    assert!(!shell.engine_calls().contains(&"destroy".to_owned()) && shell.exists("cloud/web"));

    shell.remove("broken");
    shell.workflow("heal -p force_reinstall=true");
    assert!(shell.engine_calls().contains(&"destroy".to_owned()));
    assert_eq!(shell.cloud(), ["other", "web"]);
}

#[test]
fn what_is_unhealthy_is_healed_or_else_reinstalled() {
    let shell = scripted(THREE);
    shell.workflow("heal");
    assert_eq!(calls(&shell), "db1.check_status cache1.check_status");

    shell.write("broken/db1.check_status", "");
    shell.write("broken/cache1.check_status", "");
    shell
        .fails("kedge executions start heal -d app -p allow_reinstall=false")
        .says("only a reinstall can heal");
    assert_eq!(calls(&shell), "db1.check_status cache1.check_status");
    shell.workflow("heal -p check_status=false");
    assert_eq!(
        calls(&shell),
        "cache1.heal cache1.postheal web1-db1.unlink db1.stop db1.delete db1.create db1.start web1-db1.establish"
    );

    shell.remove("broken/db1.check_status");
    shell.write("broken/cache1.heal", "");
    shell.write("broken/cache1.stop", "");
    shell.workflow("heal").says("Reinstalling, after the failure of");
    assert_eq!(
        calls(&shell),
        "db1.check_status cache1.check_status cache1.heal web1-cache1.unlink cache1.stop cache1.delete \
         cache1.create cache1.start web1-cache1.establish"
    );
}

#[test]
fn under_approval_a_heal_checks_at_once_and_waits_with_the_rest() {
    let shell = Shell::new();
    super::write_scripted(&shell, "  cache: {type: healing}");
    let apply = || {
        let plans = shell.json("kedge plans list");
        let id = &plans.as_array().unwrap().last().unwrap()["id"];
        shell.ok(&format!("kedge plans approve {id} && kedge plans apply {id}"));
    };
    shell.run("kedge install app --require-approval").exits(3).says("runs create, start");
    assert_eq!(calls(&shell), "");
    apply();
    assert_eq!(calls(&shell), "cache1.create cache1.start");

    shell.write("broken/cache1.check_status", "");
    shell.run("kedge executions start heal -d app").exits(3);
    assert_eq!(calls(&shell), "cache1.check_status");
    apply();
    assert_eq!(calls(&shell), "cache1.heal cache1.postheal");
    shell.run("kedge executions start stop -d app").exits(3);
    assert_eq!(calls(&shell), "");
}

#[test]
fn what_a_drift_script_returns_is_drift() {
    let check = "{implementation: drift.sh}";
    let shell = Shell::new();
    shell.write("app/drift.sh", "#!/bin/sh\nctx returns \"$(cat @ROOT@/found)\"");
    shell.write("found", "");
    super::write_scripted(
        &shell,
        &format!(
            "  db: {{type: plain, interfaces: {{cloudify.interfaces.lifecycle: {{check_drift: {check}}}}}}}
  web:
    type: plain
    relationships:
      - {{type: link, target: db, source_interfaces: {{cloudify.interfaces.relationship_lifecycle: {{check_drift: {check}}}}}}}"
        ),
    );
    shell.ok("kedge install app && kedge drift check app");
    shell.write("found", "the port has moved");
    shell.run("kedge drift check app").exits(2).says("the port has moved");
    let (db, web) = (id(&shell, "db", 1), id(&shell, "web", 1));
    let noted = |id: &str| shell.json(&format!("kedge node-instances get {id}"))["system_properties"].take();
    assert_eq!(noted(&db)["configuration_drift"]["result"], "the port has moved");
    assert_eq!(noted(&web)["source_relationships_configuration_drift"][&db]["result"], "the port has moved");
    shell
        .fails("kedge executions start check_drift -d app -p remediate=true")
        .says("only a Module is repaired");
}

#[test]
fn a_heal_replaces_nothing_for_a_value_that_has_changed_meanwhile() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "variables: {content: {get_secret: prefix}}");
    shell.ok(
        "kedge secrets create prefix -s first && kedge install app && kedge secrets update prefix -s second",
    );
    let heal = format!("heal -p 'node_instance_id={};check_status=false'", super::id(&shell, "web", 1));
    shell
        .fails(&format!("kedge executions start -d app {heal}"))
        .says("would destroy or replace `local_file.conf`");
    assert_eq!(shell.read("cloud/web"), "first");
    shell.workflow(&format!("{heal} -p allow_protected=true"));
    assert_eq!(shell.read("cloud/web"), "second");
}
