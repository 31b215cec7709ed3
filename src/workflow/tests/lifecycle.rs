//! `install`, `uninstall`, `reinstall` and `rollback`.

use insta::assert_snapshot;

use super::{Deployment, MODULES, WEB_ON_DB};
use crate::model::InstanceState::{Created, Creating, Deleted, Started, Starting, Uninitialized};

#[test]
fn install_begins_with_targets_and_uninstall_with_sources() {
    assert_snapshot!(Deployment::new(WEB_ON_DB, Uninitialized).run("install", ""), @r"
    1. web1, after 2: [initializing] [creating] create [created] [starting] start establish(db1) [started]
    2. db1: [initializing] [creating] create [created] [starting] start [started]
    ");
    assert_snapshot!(Deployment::new(WEB_ON_DB, Started).run("uninstall", ""), @r"
    1. web1: [stopping] stop [stopped] unlink(db1) [deleting] delete [deleted]
    2. db1, after 1: [stopping] stop [stopped] [deleting] delete [deleted]
    ");
}

#[test]
fn install_skips_what_is_done() {
    let mut app = Deployment::new(WEB_ON_DB, Started);
    assert_eq!(app.run("install", ""), "");
    app.instance("web1").state = Created;
    assert_snapshot!(app.run("install", ""), @"1. web1: [starting] start establish(db1) [started]");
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
    assert_snapshot!(Deployment::new(templates, Uninitialized).run("install", ""), @r"
    1. db1: [initializing] [started]
    2. cache1: [initializing] [started]
    3. web1, after 1, after 2: [initializing] establish(db1) establish(cache1) establish(on cache1) [started]
    ");
    assert_snapshot!(Deployment::new(templates, Started).run("uninstall", ""), @r"
    1. db1, after 3: [stopping] [stopped] [deleted]
    2. cache1, after 3: [stopping] [stopped] [deleted]
    3. web1: [stopping] [stopped] unlink(cache1) unlink(db1) [deleted]
    ");
}

#[test]
fn a_node_can_wait_for_just_one_operation_of_another() {
    let templates = "
  db: {type: plain}
  web:
    type: plain
    relationships:
      - {type: cloudify.relationships.depends_on_lifecycle_operation, target: db, properties: {operation: create}}";
    assert_snapshot!(Deployment::new(templates, Uninitialized).run("install", ""), @r"
    1. db1: [initializing] [creating] create [created] [starting] start [started]
    2. web1, after 1 create: [initializing] [creating] create [created] [starting] start [started]
    ");
}

#[test]
fn a_filtered_uninstall_and_install_see_to_the_links_of_dependents() {
    let mut app = Deployment::new(WEB_ON_DB, Started);
    assert_snapshot!(app.run("uninstall", "node_ids: [db]"), @r"
    1. web1: unlink(db1)?
    2. db1, after 1: [stopping] stop [stopped] [deleting] delete [deleted]
    ");
    app.instance("db1").state = Deleted;
    assert_snapshot!(app.run("install", "node_ids: [db]"), @r"
    1. web1, after 2: establish(db1)
    2. db1: [initializing] [creating] create [created] [starting] start [started]
    ");
}

#[test]
fn a_module_is_not_installed_without_the_module_that_it_reads() {
    assert_snapshot!(Deployment::new(MODULES, Uninitialized).run("install", "node_ids: [web]"), @r"
    refused: `web` depends on `network`, which is not installed
    help: include `network` too, or install it first
    ");
}

#[test]
fn a_reinstall_ignores_only_the_failures_of_its_uninstall() {
    assert_snapshot!(Deployment::new(WEB_ON_DB, Started).run("reinstall", "ignore_failure: true"), @r"
    1. web1: [stopping] stop? [stopped] unlink(db1)? [deleting] delete? [deleted]
    2. db1, after 1: [stopping] stop? [stopped] [deleting] delete? [deleted]
    3. web1, after 4: [initializing] [creating] create [created] [starting] start establish(db1) [started]
    4. db1, after 2: [initializing] [creating] create [created] [starting] start [started]
    ");
}

#[test]
fn rollback_undoes_only_an_unfinished_step() {
    let mut app = Deployment::new(WEB_ON_DB, Started);
    assert_snapshot!(app.run("rollback", ""), @r"
    refused: the `rollback` workflow only undoes an unfinished install, and no selected instance has a step to undo
    help: to go back to an earlier revision: kedge rollback app
    help: to list those: kedge deployments revisions app
    ");
    app.instance("web1").state = Creating;
    assert_snapshot!(app.run("rollback", ""), @"1. web1: unlink(db1) delete [uninitialized]");
    app.instance("web1").state = Starting;
    assert_snapshot!(app.run("rollback", "full_rollback: true"), @r"
    1. web1: stop [configured]
    2. web1, after 1: unlink(db1) [deleting] delete [deleted]
    3. db1, after 2: [stopping] stop [stopped] [deleting] delete [deleted]
    ");
}
