//! Workflows on workers, with nothing going wrong.

use serde_json::{Value as Json, json};

use super::{Cluster, tagged};
use crate::console::Visitor;
use crate::support::api::Api;
use crate::support::blueprints::WAITS;
use crate::support::{FILE_MODULE, module, wait_until};

const SECRET: &str = "s3cr3t-for-a-worker";
const TEN_MEGABYTES: &str = r#"
locals { kilobyte = join("", [for i in range(16) : sha256(i)]) }
resource "local_sensitive_file" "large" {
  filename = "@ROOT@/cloud/large"
  content  = join("", [for i in range(100) : join("", [for j in range(100) : local.kilobyte])])
}
"#;

#[test]
fn two_workers_install_check_plan_and_apply() {
    let cluster = Cluster::start("{}");
    let (shell, east, west) =
        (&cluster.shell, cluster.machine("east", "terraform"), cluster.machine("west", "terraform"));
    shell.write("app/file/main.tf", FILE_MODULE);
    shell.write(
        "app/note.sh",
        "echo \"$KEY\"; ctx instance runtime_properties seen \"$MACHINE:$KEDGE_TOKEN:$KEY\"",
    );
    let content =
        "content: {concat: [{get_input: text}, {get_attribute: [network, outputs, content, value]}]}";
    shell.blueprint(&format!(
        "{}{}  note:
    type: cloudify.nodes.Root
    properties: {{worker_tag: west}}
    interfaces:
      cloudify.interfaces.lifecycle: {{create: {{implementation: note.sh, inputs: {{KEY: {{get_secret: key}}}}}}}}
inputs: {{tag: {{default: east}}, text: {{default: 'one '}}}}",
        tagged(module("network", "source: {location: file}, variables: {name: network, content: {get_secret: key}}"), "{get_input: tag}"),
        tagged(module("web", &format!("source: {{location: file}}, variables: {{{content}}}")), "west"),
    ));
    shell.ok(&format!("kedge secrets create key -s {SECRET}"));
    shell.ok("kedge install app").says("<out> ****").lacks(SECRET);
    assert_eq!(shell.read("cloud/web"), format!("one {SECRET}"));
    assert_eq!((east.applies(), west.applies()), (1, 1));
    assert_eq!(shell.properties("note")["seen"], format!("west::{SECRET}"));
    shell.ok("kedge node-instances list --json").lacks(SECRET);

    shell.remove("cloud/network");
    shell.run("kedge drift check app").exits(2).says("local_file.conf");
    let api = Api::with_role(shell, cluster.server(), "operator");
    api.run("POST deployments/app/drift", json!({"remediate": true}));
    assert_eq!(shell.cloud(), ["network", "web"]);
    // The Module moves to another worker with the same plan.
    api.run("POST plans", json!({"deployment_id": "app", "inputs": {"text": "two ", "tag": "west"}}));
    let plan = shell.json("kedge plans list")[0].take();
    assert_eq!(plan["destroy"], 1, "{plan}");
    let ran = api.run(&format!("POST plans/{}/apply", plan["id"].as_str().unwrap()), json!({}));
    assert_eq!(ran["status_display"], "completed", "{ran}");
    assert_eq!(shell.read("cloud/web"), format!("two {SECRET}"));
    assert_eq!((east.applies(), west.applies()), (1, 1));

    shell.ok("kedge workers list").says("TAGS").lacks("[");
    let listed = shell.json("kedge workers list");
    let brief = |worker: &Json| json!([worker["name"], worker["tags"], worker["status"]]);
    assert_eq!(
        listed.as_array().unwrap().iter().map(brief).collect::<Json>(),
        json!([["east", ["east"], "online"], ["west", ["west"], "online"]])
    );
    Visitor::with_token(cluster.server(), &api.token)
        .get("/workers")
        .says("east")
        .says("online")
        .says("0 of ");
    shell.ok("kedge uninstall app");
    assert!(shell.cloud().is_empty());

    let workflows: Json =
        serde_json::from_str(&cluster.temporal.ask(shell, "workflow list -o json")).unwrap();
    let history = cluster
        .temporal
        .ask(shell, &format!("workflow show -o json -w {}", workflows[3]["execution"]["workflowId"]));
    assert!(history.contains("EVENT_TYPE_ACTIVITY_TASK_COMPLETED") && history.len() < 20_000, "{history}");
    shell.run(&format!("cat temporal.db* | grep -a -c -e {SECRET} -e local_file")).exits(1);
    assert!([&east, &west].iter().all(|machine| machine.shell.home_files_with(SECRET).is_empty()));
}

#[test]
fn a_default_tag_takes_a_ten_megabyte_state_and_cancels_and_timeouts_reach_the_engine() {
    let cluster = Cluster::start("{default_tag: any, wait: 3}");
    let shell = &cluster.shell;
    shell.write("large/web/main.tf", TEN_MEGABYTES);
    shell.one_module(WAITS, "");
    shell.ok("cp app/blueprint.yaml large/");
    shell
        .fails("kedge install app")
        .says("no worker serves the tag `any`; waiting for up to 3 s")
        .says("after waiting 3 s");

    let machine = cluster.machine("any", "tofu");
    let stranger = Api::with_role(shell, cluster.server(), "worker");
    let mut install = shell.spawn("kedge install app");
    wait_until("the install is under way", || shell.exists("waiting"));
    wait_until("its load shows", || shell.json("kedge workers list")[0]["running"] == 1);
    let ticket = std::fs::read_dir(machine.shell.path("home/worker/activities"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .file_name();
    let operation = format!("worker/operations/{}", ticket.display());
    for line in [
        format!("POST {operation}?worker=x"),
        format!("PUT {operation}/outcome"),
        format!("PUT {operation}/messages/99"),
    ] {
        stranger.call(&line).is(404);
    }
    let own = Api::with_token(cluster.server(), &machine.token);
    own.call(&format!("GET {operation}/blobs/{}", "0".repeat(64))).is(404);
    own.call("GET secrets").is(403);

    shell.ok(&format!("kedge executions cancel {}", shell.last_execution_id()));
    assert!(!install.wait().unwrap().success());
    assert_eq!(shell.last_execution()["status"], "cancelled");
    shell.ok("kedge state pull -d app -n web").says("\"first\"");
    shell.one_module(WAITS, "timeout: 2");
    shell.fails("kedge install app -d limited -b limited").says("timed out after 2 s");

    shell.ok("kedge install large");
    assert!(shell.ok("kedge state pull -d large -n web").stdout.len() > 10_000_000);
    shell.ok("kedge drift check large");
}

#[test]
#[ignore = "installs a second plugin, which takes long; `make test-all` runs it"]
fn a_worker_installs_a_plugin_for_itself_and_runs_it() {
    let cluster = Cluster::start("{default_tag: east}");
    let (shell, mut east) = (&cluster.shell, cluster.machine("east", "terraform"));
    east.worker = None;
    crate::system::plugins::offline(&east.shell, "wheels", "");
    east.start_worker();
    shell.write("app/blueprint.yaml", crate::system::plugins::BLUEPRINT);
    shell.write("app/files/note.txt", "noted");
    let sample = crate::support::project("tests/cli/system/plugins/sample");
    shell
        .ok(&format!("kedge plugins upload '{}' && kedge secrets create word -s {SECRET}", sample.display()));

    shell.ok("kedge install app").says("Installing the plugin sample-plugin-1.2").lacks(SECRET);
    assert_eq!((shell.cloud().len(), shell.properties("second")["resource"].take()), (2, json!("noted")));
    shell.ok("kedge node-instances list -d app --json").lacks(SECRET);
    assert!(!shell.exists("home/tools"));
}

#[test]
fn a_planned_component_runs_on_a_worker_which_may_read_its_capability() {
    let cluster = Cluster::start("{default_tag: east}");
    let (shell, east) = (&cluster.shell, cluster.machine("east", "tofu"));
    crate::components::with_a_module(shell, "app/leaf", "");
    shell.write("app/web/main.tf", FILE_MODULE);
    let reads = "name: reader, content: {get_capability: [{get_attribute: [db, deployment, id]}, content]}";
    let reader = module("reader", &format!("source: {{location: web}}, variables: {{{reads}}}"));
    shell.blueprint(&(crate::components::component("db", "leaf", "") + &reader));
    shell.ok("kedge apply app --preview").says("2 to add");
    shell.ok(&format!("kedge plans apply {}", crate::components::newest(shell, "plans")));
    assert_eq!(
        (shell.read("cloud/reader"), east.applies(), shell.engine_calls().len()),
        ("one".to_owned(), 2, 0)
    );
}
