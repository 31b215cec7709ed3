//! A node whose values stay the same, or are known in the plans before it, is planned for real.

use serde_json::json;

use super::{INPUTS, applies, apply, create, last_plan, node, summary};
use crate::support::blueprints::depends_on;
use crate::support::{Shell, module};

on_both_engines!(
    what_stays_or_is_known_defers_nobody,
    a_value_that_does_not_come_true_has_its_reader_planned_again,
);

const NETWORK: &str = r#"
variable "text" {}
variable "note" {}
resource "terraform_data" "net" { input = "fixed" }
resource "local_file" "conf" {
  filename = "@ROOT@/cloud/${var.text}"
  content  = "x"
}
resource "terraform_data" "extra" { count = var.note == "plain" ? 0 : 1 }
output "id" { value = terraform_data.net.id }
output "text" { value = upper(var.text) }
"#;

const READER: &str = r#"
variable "v" {}
resource "terraform_data" "it" { triggers_replace = var.v }
output "v" { value = var.v }
"#;

const BOTH_INPUTS: &str = "text: {get_input: text}, note: {get_input: note}";

fn what_stays_or_is_known_defers_nobody(shell: Shell) {
    let attribute = |resource: &str, name: &str| {
        format!("v: {{get_attribute: [network, resources, {resource}, instances, 0, attributes, {name}]}}")
    };
    let nodes = [
        node(&shell, "network", NETWORK, BOTH_INPUTS)
            .replace("variables:", "store_output_secrets: {text: passed}, variables:"),
        node(&shell, "by_id", READER, "v: <network.id>"),
        node(&shell, "by_state", READER, &attribute("net", "input")),
        node(&shell, "by_name", READER, &attribute("conf", "filename")),
        node(&shell, "by_secret", READER, "v: {get_secret: passed}") + &depends_on("network"),
        node(&shell, "far", READER, "v: <by_name.v>"),
    ];
    shell.write("app/by_secret/main.tf", &READER.replace("output \"v\" { value = var.v }", ""));
    shell.blueprint(&(nodes.concat() + INPUTS));
    shell.ok("kedge install app");
    let statuses = |changed: &[&str]| {
        let line = |name: &str| {
            format!("{name} {}", if changed.contains(&name) { "changes 1 0 1" } else { "no_changes 0 0 0" })
        };
        ["by_id", "by_state", "by_name", "by_secret", "far"].map(line)
    };

    let plan = shell.json("kedge plan app -i note=more");
    assert_eq!(summary(&plan)[0], "network changes 1 0 0");
    assert_eq!(summary(&plan)[1..], statuses(&[]));
    applies(&shell);
    apply(&shell, &plan).exits(0);
    assert_eq!(applies(&shell), 1);

    let plan = shell.json("kedge plan app -i text=two");
    assert_eq!(summary(&plan)[1..], statuses(&["by_name", "by_secret", "far"]));
    shell
        .ok(&format!("kedge plans show {}", plan["id"]))
        .says("`far`: `terraform_data.it` is replaced, forced by `triggers_replace`, because the output `v` of `by_name` changes")
        .says("because the secret `passed` of `network` changes")
        .lacks("TWO");
    shell.engine_calls();
    apply(&shell, &plan).exits(0);
    assert!(!shell.engine_calls().contains(&"plan".to_owned()));
    assert_eq!(shell.output("far", "v"), shell.path("cloud/two"));
}

/// A script changes the output after the apply, so no plan can foresee its value.
fn a_value_that_does_not_come_true_has_its_reader_planned_again(shell: Shell) {
    let script = "from cloudify import ctx\noutputs = ctx.instance.runtime_properties['outputs']\n\
        outputs['text']['value'] += '!'\nctx.instance.runtime_properties['outputs'] = outputs\n";
    shell.write("app/edit.py", script);
    let network = node(&shell, "network", NETWORK, BOTH_INPUTS)
        + "    interfaces: {cloudify.interfaces.lifecycle: {postupdate: edit.py}}\n";
    let follows = READER.replace("triggers_replace", "input");
    let counts =
        "variable \"v\" {}\nresource \"terraform_data\" \"it\" { count = endswith(var.v, \"!\") ? 0 : 1 }";
    let readers = node(&shell, "follows", &follows, "v: <network.text>")
        + &node(&shell, "counts", counts, "v: <network.text>");
    shell.blueprint(&(network + &readers + INPUTS));
    shell.ok("kedge install app");

    let plan = shell.json("kedge plan app -i text=two");
    assert_eq!(summary(&plan)[1..], ["follows changes 0 1 0", "counts no_changes 0 0 0"]);
    apply(&shell, &plan).exits(3).says("what the plan did not show: `terraform_data.it[0]`");
    assert_eq!(shell.output("follows", "v"), "TWO!");
    assert_eq!(summary(&last_plan(&shell)), ["counts changes 0 0 1"]);
}

#[test]
fn a_name_that_is_known_before_its_file_exists_defers_its_reader_and_a_wrong_value_fails_the_plan() {
    let shell = Shell::new();
    let network = format!("{NETWORK}output \"file\" {{ value = local_file.conf.filename }}");
    let reader = r#"
        variable "v" {
          validation {
            condition     = !endswith(var.v, "bad")
            error_message = "Not that one."
          }
        }
        resource "terraform_data" "it" { input = file(var.v) }"#;
    shell.blueprint(
        &(node(&shell, "network", &network, BOTH_INPUTS)
            + &node(&shell, "reader", reader, "v: <network.file>")
            + INPUTS),
    );
    create(&shell, "");
    shell.fails("kedge plan app -i text=bad").says("Not that one.");
    let plan = shell.json("kedge plan app");
    assert_eq!(summary(&plan)[2], "reader deferred 0 0 0 incomplete 0 0 0");
    assert_eq!(plan["nodes"][2]["preview"]["missing"], json!(["terraform_data.it"]));
    apply(&shell, &plan).exits(0);
    assert_eq!(shell.ids("reader").len(), 1);
}

#[test]
fn plan_separately_gives_any_node_an_approval_of_its_own() {
    let shell = Shell::new();
    shell.write("app/tell.sh", "touch @ROOT@/told");
    let last = node(&shell, "last", READER, "v: <network.text>")
        .replace("    properties:\n", "    properties:\n      plan_separately: true\n");
    let script = "  tell:\n    type: cloudify.nodes.Root\n    properties: {plan_separately: true}\n    \
        interfaces: {cloudify.interfaces.lifecycle: {create: tell.sh}}\n    relationships:\n";
    shell.blueprint(
        &(node(&shell, "network", NETWORK, BOTH_INPUTS) + &last + script + &depends_on("last") + INPUTS),
    );
    shell
        .run("kedge install app --require-approval")
        .exits(3)
        .says("it is planned separately, after `network`");
    for expected in [&["last changes 1 0 0", "tell deferred 0 0 0"][..], &["tell changes 0 0 0"]] {
        apply(&shell, &last_plan(&shell)).exits(3);
        assert_eq!(summary(&last_plan(&shell)), expected);
        assert!(!shell.exists("told"));
    }
    apply(&shell, &last_plan(&shell)).exits(0);
    assert!(shell.exists("told"));
    assert_eq!(summary(&shell.json("kedge plan app")), ["network no_changes 0 0 0", "last no_changes 0 0 0"]);
}

/// Each of the two plans waits until the other has begun.
#[test]
fn nodes_that_do_not_wait_for_each_other_are_planned_at_once() {
    let shell = Shell::new();
    shell.write("app/m/main.tf", "variable \"v\" {}\noutput \"v\" { value = var.v }");
    let real = crate::support::tool("bin/terraform");
    let meet = "touch @ROOT@/cloud/$$; for i in $(seq 1200); do [ $(ls @ROOT@/cloud | wc -l) -ge 2 ] && break; sleep 0.1; done";
    let body = format!(
        "if [ \"$1\" = plan ]; then {meet}; [ $i -lt 1200 ] || exit 1; fi\nexec '{}' \"$@\"",
        real.display()
    );
    shell.write_script("bin/terraform", &body);
    let nodes = ["a", "b"].map(|name| module(name, "source: {location: m}, variables: {v: 1}"));
    shell.blueprint(&nodes.concat());
    assert_eq!(
        summary(&shell.json("kedge apply app --preview"))[1..],
        ["a changes 0 0 0", "b changes 0 0 0"]
    );
}
