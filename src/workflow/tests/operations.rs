//! The workflows that run one operation on each instance, and their filters.

use insta::assert_snapshot;

use super::{Deployment, MODULES, WEB_ON_DB};
use crate::model::InstanceState::{Started, Uninitialized};

#[test]
fn start_stop_and_restart_all_begin_with_targets() {
    let app = Deployment::new(WEB_ON_DB, Started);
    assert_snapshot!(app.run("start", ""), @r"
    1. web1, after 2: start
    2. db1: start
    ");
    assert_snapshot!(app.run("stop", ""), @r"
    1. web1, after 2: stop
    2. db1: stop
    ");
    assert_snapshot!(app.run("restart", ""), @r"
    1. web1, after 2: stop
    2. db1: stop
    3. web1, after 4: start
    4. db1, after 1: start
    ");
    assert_snapshot!(app.run("stop", "run_by_dependency_order: false"), @r"
    1. web1: stop
    2. db1: stop
    ");
}

#[test]
fn order_holds_through_a_node_that_has_no_work() {
    let templates = "
  last: {type: plain, relationships: [{type: link, target: between}]}
  between: {type: cloudify.nodes.Root, relationships: [{type: link, target: first}]}
  first: {type: plain}";
    assert_eq!(
        Deployment::new(templates, Started).run("start", ""),
        "1. last1, after 2: start\n2. first1: start"
    );
}

#[test]
fn a_module_waits_for_the_module_that_it_reads() {
    assert_snapshot!(Deployment::new(MODULES, Started).run("refresh_terraform_resources", ""), @r"
    1. web1, after 2: terraform.refresh
    2. network1: terraform.refresh
    ");
}

#[test]
fn a_module_that_is_not_installed_is_left_out_unless_it_is_named() {
    let mut app = Deployment::new(MODULES, Started);
    app.instance("web1").state = Uninitialized;
    assert_snapshot!(app.run("refresh_terraform_resources", ""), @r"
    1. network1: terraform.refresh
    note: `web` is not installed, so it is left out
    ");
    assert_snapshot!(app.run("refresh_terraform_resources", "node_ids: [web]"), @r"
    refused: `web` is not installed
    help: run the `install` workflow first
    ");
}

#[test]
fn an_instance_must_match_every_filter() {
    let app = Deployment::new("\n  web: {type: plain}\n  db: {type: checked}", Started);
    assert_eq!(app.run("start", "type_names: [checked]"), "1. db1: start");
    assert_eq!(app.run("start", "type_names: [plain], node_instance_ids: [web1]"), "1. web1: start");
    assert_snapshot!(app.run("start", "type_names: [checked], node_ids: [web]"), @r"
    refused: no node instance matches all of the filters
    help: an instance must match every filter that is given
    ");
    assert_snapshot!(app.run("start", "type_names: [plian], node_ids: [wbe]"), @r"
    refused: `type_names` names `plian`, and the deployment has no such node type
    help: did you mean `plain`?
    `node_ids` names `wbe`, and the deployment has no such node
    help: did you mean `web`?
    ");
}

#[test]
fn an_operation_that_no_node_has_is_refused() {
    let app = Deployment::new(WEB_ON_DB, Started);
    assert_snapshot!(app.run("execute_operation", "operation: strat"), @r"
    refused: no selected node has the operation `strat`
    help: the operations are `cloudify.interfaces.lifecycle.create`, `cloudify.interfaces.lifecycle.start`, `cloudify.interfaces.lifecycle.stop`, `cloudify.interfaces.lifecycle.delete`
    ");
    assert_snapshot!(app.run("check_status", "node_ids: [web]"), @r"
    refused: no selected node has the operation `cloudify.interfaces.validation.check_status`
    help: name a Module
    ");
}
