//! The real `cfy` and its Python client, unchanged.

use serde_json::{Value as Json, json};

use super::{BARE, column, serve, write_app};
use crate::support::{Shell, tool};

#[test]
fn cfy_drives_a_whole_lifecycle() {
    let shell = Shell::new();
    write_app(&shell);
    let (server, api) = serve(&shell, "admin");
    let cfy = |words: &str| shell.ok(&format!("'{}' {words}", tool("cloudify/bin/cfy").display()));
    let address = server.address().replace(':', " --rest-port ");

    cfy(&format!("profiles use {address} -u admin -p {} -t default_tenant", api.token)).lacks("cluster");
    cfy("secrets create key -s hunter22");
    cfy("install app/blueprint.yaml -b app -i size=2 --deployment-labels team:web")
        .says("terraform_data.it: Creation complete")
        .says("Finished executing workflow install");
    cfy("apply --blueprint-path app/blueprint.yaml -d app -b next -i size=3").says("Successfully updated");
    let outputs: Json = serde_json::from_str(&cfy("deployments outputs app --json").stdout).unwrap();
    assert_eq!(outputs["says"]["value"], "size 3");
    cfy("deployments labels add env:prod app");
    cfy("deployments list -lr env=prod").says("team:web").says("next").says("good");
    cfy("deployments list -lr 'env is null'").lacks("team:web");

    let web = shell.instance("web")["id"].take();
    cfy(&format!("node-instances update-runtime {web} -p note=hello")).lacks("hunter22");
    assert_eq!(
        [&shell.properties("web")["note"], &shell.output("web", "key")],
        [&json!("hello"), &json!("hunter22")]
    );

    cfy("uninstall app").says("terraform_data.it: Destruction complete");
    assert!(column(&api, "deployments", "id").is_empty());
    assert_eq!(column(&api, "blueprints", "id"), ["app"]);
    let actions = column(&api, "audit?author=admin", "action");
    for action in
        ["secret.create", "blueprint.upload", "execution.start", "node_instance.update", "deployment.delete"]
    {
        assert!(actions.iter().any(|done| done == action), "{action} is not in {actions:?}");
    }
}

/// One process, so it can afford the requests that the lifecycle leaves out.
const SCRIPT: &str = r#"
import datetime, sys, time
from cloudify_rest_client import CloudifyClient, exceptions

client = CloudifyClient("127.0.0.1", int(sys.argv[1]), token=sys.argv[2], tenant="default_tenant")
assert client.manager.get_status()["status"] == "OK"
assert client.maintenance_mode.status().status == "deactivated"

client.blueprints.validate("bare/blueprint.yaml", "bare")
client.blueprints.upload("bare/blueprint.yaml", "bare", labels=[{"kind": "test"}])
client.blueprints.publish_archive(client.blueprints.download("bare"), "copy")
assert [each.id for each in client.blueprints.list(sort="id", is_descending=True)] == ["copy", "bare"]
assert client.blueprints.get("bare").plan["inputs"]["size"]["default"] == 1
try:
    client.deployments.create("bare", "one", inputs={"sise": 2})
    sys.exit("a misspelt input was taken")
except exceptions.UnknownDeploymentInputError:
    pass
assert client.deployments.create("bare", "one", inputs={"size": "2"}).inputs == {"size": 2}

run = client.executions.start("one", "install", parameters={"node_ids": "[box]"})
for _ in range(6000):
    if client.executions.get(run.id).status == "terminated":
        break
    time.sleep(0.02)
assert {each.node_id: each.state for each in client.node_instances.list(deployment_id="one")} == {"box": "started", "lid": "uninitialized"}
assert client.nodes.get("one", "box").type == "cloudify.nodes.Root"
assert "install" in [each.name for each in client.deployments.get("one").workflows]
events = client.events.list(execution_id=run.id, from_datetime=datetime.datetime(2020, 1, 1), sort="-@timestamp")
assert events[0]["event_type"] == "workflow_succeeded"

since = datetime.datetime(2100, 1, 4, 9, 30)
client.execution_schedules.create("weekly", "one", "install", since=since, recurrence="1d", weekdays=["tu"], count=2)
assert client.execution_schedules.get("weekly", "one")["all_next_occurrences"] == ["2100-01-05 09:30:00", "2100-01-12 09:30:00"]
assert not client.execution_schedules.update("weekly", "one", enabled=False).enabled
assert client.execution_schedules.update("weekly", "one", weekdays=["we"], enabled=True).next_occurrence == "2100-01-06T09:30:00.000Z"
client.execution_schedules.delete("weekly", "one")
assert not client.execution_schedules.list()

client.secrets.create("map", {"a": 1}, schema={"type": "object"})
client.secrets.create("text", "old")
exported = client.secrets.export()
client.secrets.delete("map")
client.secrets.update("text", "new")
assert client.secrets.import_secrets(exported)["colliding_secrets"] == {"default_tenant": ["text"]}
assert [client.secrets.get(each.key).value for each in client.secrets.list(sort="key")] == [{"a": 1}, "new"]
"#;

#[test]
fn the_python_client_reaches_each_resource() {
    let shell = Shell::new();
    shell.write("bare/blueprint.yaml", BARE);
    shell.write("client.py", SCRIPT);
    let (server, api) = serve(&shell, "admin");
    let (python, address) = (tool("cloudify/bin/python"), server.address());
    let port = address.rsplit(':').next().unwrap();
    shell.ok(&format!("'{}' client.py {port} {}", python.display(), api.token));
}
