//! `--dry-run`.

use super::{WEB_ON_DB, calls, id, scripted, states};

fn would_run(ran: &crate::support::Ran) -> Vec<&str> {
    let lines = ran.stderr.lines().filter_map(|line| line.split_once("Would run cloudify.interfaces."));
    lines.map(|(_, rest)| rest.trim_end_matches(" (dry run)")).collect()
}

#[test]
fn a_dry_run_lists_the_operations_and_changes_nothing() {
    let shell = scripted(WEB_ON_DB);
    let ran = shell.workflow("uninstall --dry-run");
    assert_eq!(
        would_run(&ran),
        [
            "lifecycle.stop",
            "relationship_lifecycle.unlink",
            "lifecycle.delete",
            "lifecycle.stop",
            "lifecycle.delete"
        ]
    );
    assert_eq!(shell.last_execution()["is_dry_run"], true);
    shell.fails(&format!("kedge executions resume {}", shell.last_execution_id())).says("nothing to resume");

    let ran = shell.workflow("scale --dry-run -p scalable_entity_name=db");
    assert_eq!(would_run(&ran), ["lifecycle.create", "lifecycle.start", "relationship_lifecycle.establish"]);
    let ran = shell.workflow(&format!("heal --dry-run -p node_instance_id={}", id(&shell, "web", 1)));
    assert_eq!(would_run(&ran).len(), 6);
    shell.fails("kedge executions start -d app stop --dry-run -p node_ids=nope").says("no such node");

    assert_eq!(calls(&shell), "");
    assert_eq!(states(&shell, "db"), ["1 started"]);
    assert_eq!(shell.json("kedge deployments list")[0]["deployment_status"], "good");
}
