//! Dependency order, parallelism and filters.

use serde_json::json;

use crate::support::blueprints::{depends_on, web_reading_network};
use crate::support::{FILE_MODULE, Shell, module, wait_until};

/// The nodes in the order that their operations of the last execution began (`+`) and ended (`-`).
fn timeline(shell: &Shell, operation: &str) -> String {
    let events = shell.last_events();
    let marks = events.iter().filter_map(|event| {
        let context = &event["context"];
        let mark = match event["event_type"].as_str()? {
            "task_started" => '+',
            "task_succeeded" => '-',
            _ => return None,
        };
        let wanted = context["operation"].as_str()?.ends_with(operation) && context["node_name"] != "engine";
        wanted.then(|| format!("{mark}{}", context["node_name"].as_str().unwrap()))
    });
    marks.collect::<Vec<_>>().join(" ")
}

#[test]
fn every_workflow_follows_an_edge_that_only_get_attribute_makes() {
    let shell = Shell::new();
    shell.write("app/file/main.tf", FILE_MODULE);
    shell.blueprint(&web_reading_network());
    shell.ok("kedge install app");
    assert_eq!(timeline(&shell, ".configure"), "+network -network +web -web");
    let relationships = &shell.json("kedge nodes get web -d app")["relationships"];
    assert_eq!(
        (relationships.as_array().unwrap().len(), &relationships[0]["target_id"]),
        (1, &json!("engine"))
    );

    for (workflow, operation) in [
        ("refresh_terraform_resources", ".refresh"),
        ("reload_terraform_template", ".reload"),
        ("pull", "lifecycle.pull"),
        ("execute_operation -p operation=terraform.pull", "terraform.pull"),
    ] {
        shell.workflow(workflow);
        assert_eq!(timeline(&shell, operation), "+network -network +web -web", "{workflow}");
    }
    shell.workflow("uninstall");
    assert_eq!(timeline(&shell, ".delete"), "+web -web +network -network");
}

/// Each apply waits until `count` of them are under way.
fn meeting(count: usize) -> String {
    format!(
        r#"variable "name" {{}}
        variable "round" {{ default = "install" }}
        resource "terraform_data" "meet" {{
          triggers_replace = var.round
          provisioner "local-exec" {{
            working_dir = "@ROOT@/cloud"
            command     = "touch ${{var.round}}.${{var.name}}; for i in $(seq 1200); do [ $(ls ${{var.round}}.* | wc -l) -ge {count} ] && exit; sleep 0.1; done; false"
          }}
        }}"#
    )
}

fn independent(count: usize) -> String {
    (0..count)
        .map(|n| module(&format!("m{n}"), &format!("source: {{location: m}}, variables: {{name: m{n}}}")))
        .collect()
}

#[test]
fn ten_modules_on_one_engine_run_at_once_with_no_retry() {
    let shell = Shell::new();
    shell.write("home/config.yaml", "parallelism: 10");
    shell.write("app/m/main.tf", &meeting(10));
    shell.blueprint(&independent(10));
    shell.ok("kedge install app").lacks("retried");
    shell.workflow("reload_terraform_template -p 'variables={round: reload}'");
    assert_eq!(shell.cloud().len(), 20);
}

#[test]
fn parallelism_limits_how_many_run_at_once() {
    let shell = Shell::new();
    shell.write("home/config.yaml", "parallelism: 1");
    shell.write("app/m/main.tf", &meeting(1));
    shell.blueprint(&independent(2));
    shell.ok("kedge install app");
    assert_eq!(timeline(&shell, ".configure"), "+m0 -m0 +m1 -m1");
}

#[test]
fn an_operation_that_waits_for_a_retry_lets_another_run() {
    let shell = Shell::new();
    shell.write("home/config.yaml", "parallelism: 1");
    shell.write("app/waiter.sh", "[ -e @ROOT@/ready ] || ctx retry-operation waiting @0");
    shell.write("app/other.sh", "touch @ROOT@/ready");
    let node = |name: &str| {
        let interfaces = format!("{{cloudify.interfaces.lifecycle: {{create: {name}.sh}}}}");
        format!("  {name}: {{type: cloudify.nodes.Root, interfaces: {interfaces}}}\n")
    };
    shell.blueprint(&(node("waiter") + &node("other")));
    shell.ok("kedge install app");
    assert_eq!(timeline(&shell, "lifecycle.create"), "+waiter +other -other -waiter");
}

#[test]
fn a_cancel_ends_the_wait_for_a_retry() {
    let shell = Shell::new();
    shell.write("app/a.sh", "echo try >> @ROOT@/tries; ctx retry-operation waiting @86400");
    shell.blueprint("  waiter: {type: cloudify.nodes.Root, interfaces: {cloudify.interfaces.lifecycle: {create: a.sh}}}\n");
    let has_event = |kind: &str| shell.last_events().iter().any(|event| event["event_type"] == kind);
    let mut install = shell.spawn("kedge install app");
    wait_until("the script waits", || shell.exists("tries") && has_event("task_rescheduled"));
    shell.ok(&format!("kedge executions cancel {}", shell.last_execution_id()));
    wait_until("the install has ended", || install.try_wait().unwrap().is_some());
    assert_eq!(shell.last_execution()["status"], "cancelled");
    assert_eq!(shell.read("tries"), "try\n");
    assert!(has_event("task_failed"));
}

#[test]
fn a_cycle_of_relationships_lists_its_members() {
    let shell = Shell::new();
    let node = |name: &str, target: &str| {
        format!("  {name}:\n    type: cloudify.nodes.Root\n    relationships:\n{}", depends_on(target))
    };
    shell.blueprint(&(node("orders", "billing") + &node("billing", "stock") + &node("stock", "orders")));
    let ran = shell.fails("kedge blueprints validate app");
    let headline = ran.stderr.lines().next().unwrap();
    assert!(["cycle", "orders", "billing", "stock"].iter().all(|word| headline.contains(word)), "{headline}");
}

#[test]
fn a_get_attribute_against_the_order_makes_no_cycle() {
    let shell = Shell::new();
    shell.write("app/m/main.tf", "variable \"v\" { default = \"unset\" }\noutput \"v\" { value = [var.v] }");
    let early =
        module("early", "source: {location: m}, variables: {v: {get_attribute: [late, outputs, v, value]}}");
    shell.blueprint(&(early + &module("late", "source: {location: m}") + &depends_on("early")));
    shell.ok("kedge install app");
    assert_eq!(timeline(&shell, ".configure"), "+early -early +late -late");
    assert_eq!(shell.output("early", "v"), json!([null]));
}

#[test]
fn filters_choose_instances() {
    let shell = Shell::new();
    shell.write("app/file/main.tf", FILE_MODULE);
    shell.blueprint(&web_reading_network());
    shell.ok("kedge blueprints upload app && kedge deployments create -b app");
    shell
        .fails("kedge executions start install -d app -p node_ids=[web]")
        .says("`web` depends on `network`, which is not installed");
    shell.workflow("install -p node_ids=[engine,network]");
    assert_eq!(shell.cloud(), ["network"]);
    shell.workflow("refresh_terraform_resources").says("`web` is not installed, so it is left out");
    shell.fails("kedge executions start pull -d app -p node_ids=web").says("`web` is not installed");

    shell.workflow("install -p type_names=[cloudify.nodes.ApplicationModule]");
    shell.workflow(&format!(
        "refresh_terraform_resources -p node_instance_ids=[{}]",
        shell.instance("web")["id"]
    ));
    assert_eq!(timeline(&shell, ".refresh"), "+web -web");
    shell.workflow("uninstall -p '{\"node_ids\": [\"web\"]}'");
    assert_eq!(shell.cloud(), ["network"]);
}
