//! What stays is unlinked from what goes, and linked to what comes.

use super::{WEB_ON_DB, calls, scripted, write_scripted};

#[test]
fn an_update_unlinks_and_establishes_relationships() {
    let shell = scripted(WEB_ON_DB);
    write_scripted(
        &shell,
        "  db: {type: plain, relationships: [{type: link, target: web}]}\n  web: {type: plain}",
    );
    shell.ok("kedge apply --blueprint-path app -d app");
    assert_eq!(calls(&shell), "web1-db1.unlink db1-web1.establish");

    write_scripted(
        &shell,
        "  db: {type: plain, relationships: [{type: link, target: new}]}\n  new: {type: plain}",
    );
    shell.ok("kedge apply --blueprint-path app -d app");
    assert_eq!(
        calls(&shell),
        "db1-web1.unlink web1.stop web1.delete new1.create new1.start db1-new1.establish"
    );
}

#[test]
fn a_relationship_that_an_update_removes_runs_its_old_script() {
    let shell = scripted(WEB_ON_DB);
    shell.write(
        "next/blueprint.yaml",
        "tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml]
node_templates:
  web: {type: cloudify.nodes.Root}",
    );
    shell.ok("kedge apply --blueprint-path next -d app");
    assert_eq!(calls(&shell), "web1-db1.unlink db1.stop db1.delete");
}
