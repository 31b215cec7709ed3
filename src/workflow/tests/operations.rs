//! The workflows that run one operation on each instance, and their filters.

use insta::assert_snapshot;

use super::{Deployment, MODULES, WEB_ON_DB};
use crate::model::InstanceState::{Started, Uninitialized};

#[test]
fn start_stop_and_restart_all_begin_with_targets() {
    let app = Deployment::new(WEB_ON_DB, Started);
    assert_snapshot!(app.run("start", ""), @"");
    assert_snapshot!(app.run("stop", ""), @"");
    assert_snapshot!(app.run("restart", ""), @"");
    assert_snapshot!(app.run("stop", "run_by_dependency_order: false"), @"");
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
    assert_snapshot!(Deployment::new(MODULES, Started).run("refresh_terraform_resources", ""), @"");
}

#[test]
fn a_module_that_is_not_installed_is_left_out_unless_it_is_named() {
    let mut app = Deployment::new(MODULES, Started);
    app.instance("web1").state = Uninitialized;
    assert_snapshot!(app.run("refresh_terraform_resources", ""), @"");
    assert_snapshot!(app.run("refresh_terraform_resources", "node_ids: [web]"), @"");
}

#[test]
fn an_instance_must_match_every_filter() {
    let app = Deployment::new("\n  web: {type: plain}\n  db: {type: checked}", Started);
    assert_eq!(app.run("start", "type_names: [checked]"), "1. db1: start");
    assert_eq!(app.run("start", "type_names: [plain], node_instance_ids: [web1]"), "1. web1: start");
    assert_snapshot!(app.run("start", "type_names: [checked], node_ids: [web]"), @"");
    assert_snapshot!(app.run("start", "type_names: [plian], node_ids: [wbe]"), @"");
}

#[test]
fn an_operation_that_no_node_has_is_refused() {
    let app = Deployment::new(WEB_ON_DB, Started);
    assert_snapshot!(app.run("execute_operation", "operation: strat"), @"");
    assert_snapshot!(app.run("check_status", "node_ids: [web]"), @"");
}
