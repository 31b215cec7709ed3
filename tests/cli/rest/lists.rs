//! Paging, sorting and filters.

use serde_json::json;

use super::{column, serve_bare, with, workflow};
use crate::support::{Shell, keys};

#[test]
fn a_list_is_filtered_sorted_paged_and_cut_down() {
    let shell = Shell::new();
    let (_server, api) = serve_bare(&shell, &["b", "c", "a"]);
    api.send("PUT deployments/d", json!({"blueprint_id": "bare", "display_name": "The Last"})).is(201);
    api.run("POST executions", workflow("c", "install"));
    let ids = |query: &str| column(&api, &format!("deployments?{query}"), "id").concat();
    for (query, expected) in [
        ("", "bcad"),
        ("_sort=-id", "dcba"),
        ("_sort=id&_offset=1&_size=2", "bc"),
        ("_sort=installation_status&_sort=-id", "cdba"),
        ("id=a&id=d", "ad"),
        ("installation_status=active", "c"),
        ("blueprint_id=other", ""),
        ("_search=B", "b"),
        ("_search_name=last", "d"),
    ] {
        assert_eq!(ids(query), expected, "{query}");
    }
    let page = api.get("deployments?_offset=3&_size=2&_include=id,inputs");
    assert_eq!(page["items"], json!([{"id": "d", "inputs": {"size": 1}}]));
    assert_eq!(page["metadata"]["pagination"], json!({"total": 4, "size": 2, "offset": 3}));
    assert_eq!(keys(&api.get("deployments/a?_include=blueprint_id")), ["blueprint_id"]);
    assert_eq!(api.get("deployments/a?_include=id,id"), json!({"id": "a"}));

    assert_eq!(column(&api, "nodes?deployment_id=a&deployment_id=b&id=lid", "deployment_id"), ["a", "b"]);
    assert_eq!(column(&api, "node-instances?state=started&_sort=-node_id", "node_id"), ["lid", "box"]);
    api.call("GET deployments?_sort=colour").is(400).says("`colour`");
    api.call("GET deployments?_size=-1").is(400).says("`_size`");
    api.call("GET nodes?deployment_id=e").is(404);
}

#[test]
fn plans_are_listed_for_each_deployment_that_is_named() {
    let shell = Shell::new();
    let (_server, api) = serve_bare(&shell, &["a", "b", "c"]);
    shell.ok("for name in a b c; do kedge plan $name || exit; done");
    assert_eq!(column(&api, "plans?deployment_id=a&deployment_id=c", "deployment_id"), ["a", "c"]);
}

#[test]
fn runtime_properties_are_sorted_by_and_masked_in_every_form() {
    let shell = Shell::new();
    let (_server, api) = serve_bare(&shell, &["app"]);
    shell.ok("kedge secrets create word -s hunter22");
    let id = |node: &str| shell.instance(node)["id"].as_str().unwrap().to_owned();
    for (node, rank) in [("box", 2), ("lid", 1)] {
        let properties = json!({"a": rank, "b": [{"key": {"get_secret": "word"}}, 1], "c": {}, "d": [1]});
        shell.write("properties.json", &properties.to_string());
        shell.ok(&format!("kedge node-instances update-runtime {} -p properties.json", id(node)));
    }
    let masked = json!({"a": 1, "b": [{"key": "**********"}, 1], "c": {}, "d": [1]});

    let page = api.get("node-instances?_sort=runtime_properties&_include=runtime_properties,node_id&_size=1");
    assert_eq!(page["items"], json!([{"runtime_properties": masked, "node_id": "lid"}]));
    let listed = shell.json("kedge node-instances list --sort-by runtime_properties");
    assert_eq!(json!([listed[0]["node_id"], listed[0]["runtime_properties"]]), json!(["lid", masked]));
    let get = format!("kedge node-instances get {}", id("lid"));
    shell.ok(&get).says(
        "runtime_properties:\n  a: 1\n  b:\n    -\n      key: **********\n    - 1\n  c: {}\n  d: [1]\n",
    );
    shell.ok(&format!("{get} --show-secrets")).says("key: hunter22");
}

#[test]
fn executions_are_the_same_whether_or_not_the_store_cuts_the_page() {
    let shell = Shell::new();
    let (_server, api) = serve_bare(&shell, &["a", "b", "gone"]);
    for (deployment, name) in [("a", "install"), ("gone", "uninstall"), ("b", "install"), ("a", "uninstall")]
    {
        api.run("POST executions", workflow(deployment, name));
    }
    api.run("POST plans", json!({"deployment_id": "b"}));
    api.call("DELETE deployments/gone").is(204);
    for (query, expected, total) in [
        ("", "aba", 3),
        ("_include_system_workflows=True&_sort=-created_at&_size=3", "bab", 4),
        ("_offset=1&_size=1", "b", 3),
        ("deployment_id=a", "aa", 2),
        ("deployment_id=a&deployment_id=b&workflow_id=install", "ab", 2),
        ("status=terminated&status=failed&_offset=2", "a", 3),
        ("status=started", "", 0),
        ("status=pending", "", 0),
    ] {
        for beyond_the_store in ["", "&created_by=operator"] {
            let path = format!("executions?{query}{beyond_the_store}");
            assert_eq!(column(&api, &path, "deployment_id").concat(), expected, "{path}");
            assert_eq!(api.get(&path)["metadata"]["pagination"]["total"], total, "{path}");
        }
    }
}

#[test]
fn events_keep_their_order_from_page_to_page() {
    let shell = Shell::new();
    let (_server, api) = serve_bare(&shell, &["a"]);
    let run = api.run("POST executions", workflow("a", "install"));
    api.run("POST executions", with(workflow("a", "uninstall"), "dry_run", "true"));
    let of_run = format!("events?execution_id={}", run["id"].as_str().unwrap());
    let messages = |query: &str| column(&api, &format!("{of_run}&{query}"), "message");
    let all = messages("");
    assert!(all[0].contains("Starting") && all.last().unwrap().contains("succeeded"), "{all:?}");
    for types in ["type=cloudify_event", "type=cloudify_event&type=cloudify_log"] {
        let page = |offset| messages(&format!("{types}&_sort=reported_timestamp&_offset={offset}&_size=3"));
        assert_eq!((0..all.len() + 3).step_by(3).flat_map(page).collect::<Vec<_>>(), all);
        assert_eq!(messages(&format!("{types}&_sort=-@timestamp&_size=1")), all[all.len() - 1..]);
    }
    let nodes = column(&api, &format!("{of_run}&node_id=lid"), "node_name");
    assert!(!nodes.is_empty() && nodes.iter().all(|node| node == "lid"));
    assert!(
        messages("type=cloudify_log").is_empty()
            && messages("_range=@timestamp,,2020-01-01T00:00:00").is_empty()
    );
    assert_eq!(
        column(&api, "events?deployment_id=a&event_type=workflow_started", "workflow_id"),
        ["install", "uninstall"]
    );
    for wrong in ["_sort=message", "_range=soon", "type=other"] {
        api.call(&format!("GET {of_run}&{wrong}")).is(400);
    }
    api.call("GET events").is(400).says("`execution_id`");
}
