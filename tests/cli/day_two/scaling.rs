//! `scale`.

use super::{WEB_ON_DB, calls, id, scripted, states, write_scripted};
use crate::support::{FILE_MODULE, Ran, Shell};

fn scale(shell: &Shell, parameters: &str) -> Ran {
    shell.run(&format!("kedge executions start scale -d app -p 'scalable_entity_name={parameters}'"))
}

#[test]
fn each_instance_of_a_module_has_its_own_state_and_keeps_its_index() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "variables: {name: {get_attribute: [SELF, node_instance_index]}}");
    shell.ok("kedge install app");
    shell.engine_calls();
    scale(&shell, "web;delta=2").exits(0);
    assert_eq!(shell.engine_calls().iter().filter(|call| *call == "apply").count(), 2);
    assert_eq!(shell.cloud(), ["1", "2", "3"]);

    let second = id(&shell, "web", 2);
    scale(&shell, &format!("web;delta=-1;include_instances={second}")).exits(0);
    assert_eq!(shell.cloud(), ["1", "3"]);
    shell.ok("kedge apply --blueprint-path app -d app --skip-drift-check");
    assert_eq!(states(&shell, "web"), ["1 started", "3 started"]);
    shell
        .ok(&format!("kedge state pull -d app -n {}", id(&shell, "web", 3)))
        .says("cloud/3")
        .lacks("cloud/1");
    shell.ok("kedge uninstall app");
    assert!(shell.cloud().is_empty());
}

#[test]
fn dependents_are_linked_to_new_instances_and_unlinked_from_old_ones() {
    let shell = scripted(WEB_ON_DB);
    scale(&shell, "db").exits(0);
    assert_eq!(calls(&shell), "db2.create db2.start web1-db2.establish");
    scale(&shell, "db;delta=0").exits(0).says("nothing to do");
    scale(&shell, &format!("db;delta=-1;exclude_instances=[{}]", id(&shell, "db", 2))).exits(0);
    assert_eq!(calls(&shell), "web1-db1.unlink db1.stop db1.delete");
    assert_eq!(states(&shell, "db"), ["2 started"]);

    shell.ok("kedge rollback app");
    assert_eq!(calls(&shell), "db1.create db1.start web1-db1.establish");
    scale(&shell, "db;delta=-2").exits(0);
    assert_eq!(shell.json("kedge nodes get db -d app")["number_of_instances"], 0);
    scale(&shell, "db").exits(0);
    assert_eq!(states(&shell, "db"), ["1 started"]);
}

#[test]
fn a_group_is_scaled_whole_and_a_node_in_each_of_its_hosts() {
    let shell = scripted(
        "  box: {type: plain}
  app: {type: plain, relationships: [{type: cloudify.relationships.contained_in, target: box}]}
  ip: {type: plain, relationships: [{type: link, target: app}]}
groups:
  unit: {members: [box, ip]}
policies:
  units: {type: cloudify.policies.scaling, targets: [unit], properties: {default_instances: 2}}",
    );
    scale(&shell, "app").exits(0);
    assert_eq!(
        calls(&shell),
        "app3.create app4.create app3.start app4.start ip1-app3.establish ip2-app4.establish"
    );

    scale(&shell, &format!("unit;delta=-1;include_instances={}", id(&shell, "app", 3))).exits(0);
    assert_eq!(states(&shell, "app"), ["2 started", "4 started"]);
    assert_eq!([states(&shell, "box"), states(&shell, "ip")], [["2 started"], ["2 started"]]);
    assert!(!calls(&shell).contains('2'));
    scale(&shell, "unit").exits(0);
    assert_eq!(states(&shell, "app"), ["2 started", "4 started", "5 started", "6 started"]);
}

#[test]
fn an_update_keeps_the_count_until_the_blueprint_changes_it() {
    let counted = |count| {
        format!(
            "  db: {{type: plain, capabilities: {{scalable: {{properties: {{default_instances: {count}}}}}}}}}"
        )
    };
    let shell = scripted(&counted(1));
    scale(&shell, "db;delta=2").exits(0);
    write_scripted(&shell, &(counted(1) + "\n  web: {type: plain}"));
    shell.ok("kedge apply --blueprint-path app -d app");
    assert_eq!(states(&shell, "db").len(), 3);
    write_scripted(&shell, &counted(2));
    shell.ok("kedge apply --blueprint-path app -d app");
    assert_eq!(states(&shell, "db"), ["1 started", "2 started"]);
}

#[test]
fn a_scale_that_fails_is_undone_unless_told_otherwise() {
    let shell = scripted(WEB_ON_DB);
    shell.write("broken/db2.start", "");
    scale(&shell, "db").exits(1);
    assert_eq!(calls(&shell), "db2.create db2.start db2.stop db2.delete");
    assert_eq!(states(&shell, "db"), ["1 started"]);

    scale(&shell, "db;rollback_if_failed=false").exits(1);
    shell.remove("broken/db2.start");
    shell.ok(&format!("kedge executions resume {}", shell.last_execution_id()));
    assert_eq!(calls(&shell), "db2.create db2.start db2.start web1-db2.establish");

    shell.write("broken/db2.delete", "");
    scale(&shell, "db;delta=-1").exits(1);
    scale(&shell, "db;delta=-1;rollback_if_failed=false").exits(1);
    scale(&shell, "db;delta=-1").exits(1).says("has yet to destroy");
    assert_eq!(states(&shell, "db"), ["1 started", "2 deleting"]);
    shell.remove("broken/db2.delete");
    scale(&shell, "db;delta=0;abort_started=true").exits(0);
    assert_eq!(states(&shell, "db"), ["1 started"]);
}

#[test]
fn a_scale_that_is_undone_is_no_revision() {
    let shell = scripted(WEB_ON_DB);
    scale(&shell, "db").exits(0);
    shell.write("broken/db3.start", "");
    scale(&shell, "db").exits(1);
    assert_eq!(shell.json("kedge deployments revisions app").as_array().unwrap().len(), 2);
    shell.ok("kedge rollback app && kedge rollback app");
    assert_eq!(states(&shell, "db"), ["1 started", "2 started"]);
}

#[test]
fn an_undo_that_fails_names_the_way_on() {
    let shell = scripted(WEB_ON_DB);
    shell.write("broken/db2.start", "");
    shell.write("broken/db2.delete", "");
    scale(&shell, "db").exits(1).says("kedge rollback app");
    shell.remove("broken/db2.delete");
    shell.ok("kedge rollback app");
    assert_eq!(states(&shell, "db"), ["1 started"]);
}

#[test]
fn a_scale_that_would_leave_a_module_guessing_is_refused() {
    let shell = Shell::new();
    shell.write("app/file/main.tf", FILE_MODULE);
    shell.blueprint(&crate::support::blueprints::web_reading_network());
    shell.ok("kedge install app");
    scale(&shell, "network").exits(1).says("`web` would be unusable").says("get_attributes_list");
    assert_eq!(states(&shell, "network"), ["1 started"]);
}

#[test]
fn a_group_with_no_instances_in_it_cannot_grow_without_limit() {
    let shell = Shell::new();
    shell.blueprint(
        "  web: {type: cloudify.nodes.Root, instances: {deploy: 0}}
groups: {tier: {members: [web]}}
policies:
  size: {type: cloudify.policies.scaling, targets: [tier], properties: {default_instances: 1000000000000}}",
    );
    shell.ok("kedge install app");
    scale(&shell, "tier;delta=1").exits(1).says("cannot have more than 100000 instances");
}
