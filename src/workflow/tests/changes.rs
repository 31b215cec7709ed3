//! `heal`, `scale` and updates.

use std::collections::HashSet;

use insta::assert_snapshot;

use super::{Deployment, MODULES, WEB_ON_DB, map};
use crate::model::InstanceState::{Started, Uninitialized};
use crate::workflow::{Heal, Update};

/// Shows what a heal does once the instances in `checks` have passed or failed their status checks.
fn heal(app: &Deployment, parameters: &str, checks: &[(&str, bool)]) -> String {
    let status = |instance: usize| {
        checks.iter().find(|(id, _)| *id == app.instances[instance].id).map(|(_, passed)| *passed)
    };
    app.update(Heal::read(app.subject(), &map(parameters)).and_then(|heal| heal.remedy(&status)))
}

fn ids(id: &str) -> HashSet<String> {
    HashSet::from([id.to_owned()])
}

#[test]
fn what_is_unhealthy_is_healed_or_else_reinstalled() {
    let templates = "
  db: {type: checked}
  cache: {type: checked, interfaces: {cloudify.interfaces.lifecycle: {heal: a.sh}}}";
    let app = Deployment::new(templates, Started);
    assert_snapshot!(app.run("heal", ""), @r"
    1. db1: validation.check_status?
    2. cache1: validation.check_status?
    ");
    assert_snapshot!(heal(&app, "", &[("db1", false), ("cache1", false)]), @r"
    1. cache1: heal
    2. db1, after 1: [stopping] stop? [stopped] [deleting] delete? [deleted]
    3. db1, after 1, after 2: [initializing] [creating] create [created] [starting] start [started]
    ");
    assert_snapshot!(heal(&app, "allow_reinstall: false", &[("db1", false)]), @"refused: only a reinstall can heal `db1`, and `allow_reinstall` is false");
}

#[test]
fn a_named_instance_is_unhealthy_unless_a_check_passes() {
    let templates = "
  box: {type: plain}
  db: {type: checked, relationships: [{type: cloudify.relationships.contained_in, target: box}]}
  other: {type: checked}";
    let app = Deployment::new(templates, Started);
    assert_eq!(app.run("heal", "node_instance_id: box1"), "1. db1: validation.check_status?");
    assert_eq!(heal(&app, "node_instance_id: db1", &[("db1", true)]), "");
    assert_snapshot!(heal(&app, "node_instance_id: box1", &[("db1", true)]), @r"
    1. box1, after 2: [stopping] stop? [stopped] [deleting] delete? [deleted]
    2. db1: [stopping] stop? [stopped] [deleting] delete? [deleted]
    3. box1, after 1: [initializing] [creating] create [created] [starting] start [started]
    4. db1, after 3: [initializing] [creating] create [created] [starting] start [started]
    ");
    assert!(heal(&app, "node_instance_id: box", &[]).contains("no node instance `box`"));
}

const COUNTED: &str = "
  db: {type: plain, capabilities: {scalable: {properties: {min_instances: 1, default_instances: 2, max_instances: 3}}}}
  web: {type: plain}";

#[test]
fn a_scale_adds_or_removes_instances_and_keeps_the_indexes_of_the_rest() {
    let app = Deployment::new(COUNTED, Started);
    let scale = |parameters: &str| app.run("scale", &format!("scalable_entity_name: db, {parameters}"));
    assert_eq!(scale("delta: 1"), "db1 db2 db3 web1");
    assert_eq!(scale("delta: -1"), "db1 web1");
    assert_eq!(scale("delta: -1, include_instances: db1"), "db2 web1");
}

#[test]
fn a_scale_that_cannot_be_is_refused() {
    let app = Deployment::new(COUNTED, Started);
    for (parameters, problem) in [
        ("bd", "no node or scaling group `bd`"),
        ("db, delta: 2", "cannot have more than 3"),
        ("db, delta: -2", "cannot have fewer than 1"),
        ("web, delta: -2", "cannot have fewer than 0"),
        ("web, delta: 9000000000000", "more than 100000 instances"),
        ("db, include_instances: db1", "need a `delta` below zero"),
        ("db, delta: -1, include_instances: nope", "no node instance `nope`"),
        ("db, delta: -1, include_instances: web1", "is no part of `db`"),
        ("db, delta: -1, include_instances: db1, exclude_instances: db1", "both included and excluded"),
        ("db, delta: -1, exclude_instances: '[db1, db2]'", "than would be left"),
    ] {
        let shown = app.run("scale", &format!("scalable_entity_name: {parameters}"));
        assert!(shown.starts_with("refused") && shown.contains(problem), "{parameters}: {shown}");
    }
}

#[test]
fn an_update_uninstalls_before_it_installs_unless_told_otherwise() {
    let mut app = Deployment::new("\n  old: {type: plain}\n  new: {type: plain}", Started);
    app.instance("old1").is_removed = true;
    app.instance("new1").state = Uninitialized;
    let update = Update { install: ids("new1"), uninstall: ids("old1"), ..Update::default() };
    assert_snapshot!(app.update(Ok(update.clone())), @r"
    1. old1: [stopping] stop [stopped] [deleting] delete [deleted]
    2. new1, after 1: [initializing] [creating] create [created] [starting] start [started]
    ");
    assert_snapshot!(app.update(Ok(Update { install_first: true, ..update })), @r"
    1. new1: [initializing] [creating] create [created] [starting] start [started]
    2. old1, after 1: [stopping] stop [stopped] [deleting] delete [deleted]
    ");
}

#[test]
fn an_update_links_what_stays_to_what_it_installs() {
    let mut app = Deployment::new(WEB_ON_DB, Started);
    app.instance("db1").state = Uninitialized;
    assert_snapshot!(app.update(Ok(Update { install: ids("db1"), ..Update::default() })), @r"
    1. web1, after 2: establish(db1)
    2. db1: [initializing] [creating] create [created] [starting] start [started]
    ");
}

#[test]
fn an_update_asks_every_module_that_is_not_left_alone() {
    let app = Deployment::new(MODULES, Started);
    assert_snapshot!(app.update(Ok(Update::default())), @r"
    1. web1, after 2: update
    2. network1: update
    ");
    assert_snapshot!(app.update(Ok(Update { left_alone: ids("web1"), ..Update::default() })), @"1. network1: update");
}
