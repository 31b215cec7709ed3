//! `install`, `uninstall`, `reinstall` and `rollback`.

use insta::assert_snapshot;

use super::{Deployment, MODULES, WEB_ON_DB};
use crate::model::InstanceState::{Created, Creating, Deleted, Started, Starting, Uninitialized};

#[test]
fn install_begins_with_targets_and_uninstall_with_sources() {
    assert_snapshot!(Deployment::new(WEB_ON_DB, Uninitialized).run("install", ""), @"");
    assert_snapshot!(Deployment::new(WEB_ON_DB, Started).run("uninstall", ""), @"");
}

#[test]
fn install_skips_what_is_done() {
    let mut app = Deployment::new(WEB_ON_DB, Started);
    assert_eq!(app.run("install", ""), "");
    app.instance("web1").state = Created;
    assert_snapshot!(app.run("install", ""), @"");
}

#[test]
fn relationships_are_unlinked_in_reverse_and_run_on_both_ends() {
    let templates = "
  db: {type: cloudify.nodes.Root}
  cache: {type: cloudify.nodes.Root}
  web:
    type: cloudify.nodes.Root
    relationships:
      - {type: link, target: db}
      - {type: link, target: cache, target_interfaces: {cloudify.interfaces.relationship_lifecycle: {establish: a.sh}}}";
    assert_snapshot!(Deployment::new(templates, Uninitialized).run("install", ""), @"");
    assert_snapshot!(Deployment::new(templates, Started).run("uninstall", ""), @"");
}

#[test]
fn a_node_can_wait_for_just_one_operation_of_another() {
    let templates = "
  db: {type: plain}
  web:
    type: plain
    relationships:
      - {type: cloudify.relationships.depends_on_lifecycle_operation, target: db, properties: {operation: create}}";
    assert_snapshot!(Deployment::new(templates, Uninitialized).run("install", ""), @"");
}

#[test]
fn a_filtered_uninstall_and_install_see_to_the_links_of_dependents() {
    let mut app = Deployment::new(WEB_ON_DB, Started);
    assert_snapshot!(app.run("uninstall", "node_ids: [db]"), @"");
    app.instance("db1").state = Deleted;
    assert_snapshot!(app.run("install", "node_ids: [db]"), @"");
}

#[test]
fn a_module_is_not_installed_without_the_module_that_it_reads() {
    assert_snapshot!(Deployment::new(MODULES, Uninitialized).run("install", "node_ids: [web]"), @"");
}

#[test]
fn a_reinstall_ignores_only_the_failures_of_its_uninstall() {
    assert_snapshot!(Deployment::new(WEB_ON_DB, Started).run("reinstall", "ignore_failure: true"), @"");
}

#[test]
fn rollback_undoes_only_an_unfinished_step() {
    let mut app = Deployment::new(WEB_ON_DB, Started);
    assert_snapshot!(app.run("rollback", ""), @"");
    app.instance("web1").state = Creating;
    assert_snapshot!(app.run("rollback", ""), @"");
    app.instance("web1").state = Starting;
    assert_snapshot!(app.run("rollback", "full_rollback: true"), @"");
}
