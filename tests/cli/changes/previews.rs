//! The previews of deferred nodes, and what may be applied on their word.

use serde_json::json;

use super::{INPUTS, apply, id, last_plan, node, summary};
use crate::support::Shell;

on_both_engines!(
    a_first_install_is_previewed_whole_and_a_replacement_is_traced_to_its_cause,
    unknown_parts_keep_the_declared_type_and_the_secrecy_of_their_variable,
    a_count_that_is_unknown_makes_the_preview_incomplete,
);

const NETWORK: &str = r#"
variable "text" {}
resource "terraform_data" "net" { triggers_replace = var.text }
resource "terraform_data" "size" { input = var.text == "one" ? 1 : 2 }
output "id" { value = terraform_data.net.id }
output "size" { value = terraform_data.size.output }
output "parts" { value = { id = terraform_data.net.id, port = 5432, zones = ["a", terraform_data.net.id] } }
"#;

const DATABASE: &str = r#"
variable "net" {
  type = string
  validation {
    condition     = length(var.net) > 3
    error_message = "Too short."
  }
}
locals { net = "in ${var.net}" }
resource "terraform_data" "db" { triggers_replace = local.net }
resource "terraform_data" "label" { input = var.net }
resource "terraform_data" "stays" { input = "var.net" }
output "id" { value = terraform_data.db.id }
output "name" { value = "db" }
"#;

const READER: &str = "variable \"v\" {}\nresource \"terraform_data\" \"it\" { input = var.v }";

fn network(shell: &Shell) -> String {
    node(shell, "network", NETWORK, "text: {get_input: text}")
}

fn write_stack(shell: &Shell) {
    let nodes = [
        network(shell),
        node(shell, "database", DATABASE, "net: <network.id>"),
        node(shell, "web", READER, "v: <database.id>"),
        node(shell, "dns", READER, "v: <database.name>"),
    ];
    shell.blueprint(&(nodes.concat() + INPUTS));
}

fn a_first_install_is_previewed_whole_and_a_replacement_is_traced_to_its_cause(shell: Shell) {
    write_stack(&shell);
    let plan = shell.json("kedge apply app --preview --require-approval");
    let expected =
        ["database deferred 0 0 0 preview 3 0 0", "web deferred 0 0 0 preview 1 0 0", "dns changes 1 0 0"];
    assert_eq!(summary(&plan)[2..], expected);
    shell.ok(&format!("kedge plans show {}", &id(&plan)[..6])).says("+     input: (known after apply)");
    assert_eq!((shell.json("kedge state list -d app -n database"), shell.run_folders()), (json!([]), 0));
    apply(&shell, &plan).exits(0);
    shell.ok(&format!("kedge events list {}", &shell.last_execution_id()[..6])).says("succeeded");

    let (before, plan) = (shell.ids("database"), shell.json("kedge plan app -i text=two"));
    let expected =
        ["database deferred 0 0 0 preview 1 1 1", "web deferred 0 0 0 preview 0 1 0", "dns no_changes 0 0 0"];
    assert_eq!(summary(&plan)[1..], expected);
    assert_eq!(plan["nodes"][1]["upstream_changes"], json!(["the output `id` of `network`"]));
    assert_eq!(shell.ids("database"), before);
    let lead = "`network`: `terraform_data.net` is replaced, forced by `triggers_replace`\n\
        `database`: `terraform_data.db` may be replaced (preview), forced by `triggers_replace`, because the output `id` of `network` changes\n";
    let text = shell.ok(&format!("kedge plans show {}", id(&plan)));
    assert!(
        text.stdout.replace("\n  ", "\n").contains(&format!("(pending)\n\nDestroyed or replaced:\n{lead}")),
        "{}",
        text.stdout
    );
    text.says("database (preview):").says("Previews: 1 to add, 2 to change, 1 to destroy.");
    let markdown = shell.ok("kedge deployments update app -i text=two --preview --format markdown").stdout;
    assert!(
        markdown
            .replace("\n- ", "\n")
            .contains(&format!("(pending)\n\n**Destroyed or replaced:**\n\n{lead}")),
        "{markdown}"
    );

    apply(&shell, &plan).exits(0);
    assert_ne!(shell.ids("database")[0], before[0]);
    assert_eq!(shell.ids("database")[1..], before[1..]);
}

fn unknown_parts_keep_the_declared_type_and_the_secrecy_of_their_variable(shell: Shell) {
    let typed = r#"
        variable "parts" { type = object({ id = string, port = string, zones = list(string), tier = optional(string, "gold") }) }
        variable "login" { sensitive = true }
        resource "terraform_data" "known" { input = [var.parts.port, var.parts.tier, var.parts.zones[0]] }
        resource "terraform_data" "mixed" { input = var.parts.zones }
        resource "terraform_data" "each" { count = length(var.parts.zones) }
        resource "terraform_data" "secret" { input = var.login.password }"#;
    let in_json =
        r#"{"variable": {"id": {}}, "resource": {"terraform_data": {"it": {"input": "${var.id}"}}}}"#;
    let typed = node(
        &shell,
        "typed",
        typed,
        "parts: <network.parts>, login: {password: hunter22, host: <network.id>}",
    );
    let from_environment =
        node(&shell, "json", "", "TF_VAR_id: <network.id>").replace("variables:", "environment_variables:");
    shell.write("app/json/more.tf.json", in_json);
    shell.blueprint(&(network(&shell) + &typed + &from_environment + INPUTS));
    shell
        .ok("kedge apply app --preview")
        .says(r#"input: ["5432","gold","a"]"#)
        .says(r#"input: ["a",(known after apply)]"#)
        .lacks("hunter22");
    apply(&shell, &last_plan(&shell)).exits(0);
    let plan = shell.json("kedge plan app -i text=two");
    assert_eq!(
        summary(&plan)[1..],
        ["typed deferred 0 0 0 preview 0 1 0", "json deferred 0 0 0 preview 0 1 0"]
    );
}

fn a_count_that_is_unknown_makes_the_preview_incomplete(shell: Shell) {
    let counted = r#"
        variable "n" {}
        resource "terraform_data" "many" { count = var.n }
        resource "terraform_data" "after" { input = length(terraform_data.many) }
        resource "terraform_data" "one" { input = var.n }"#;
    shell.blueprint(&(network(&shell) + &node(&shell, "counted", counted, "n: <network.size>") + INPUTS));
    shell
        .run("kedge install app --require-approval --format markdown")
        .exits(3)
        .says("- The preview of `counted` is incomplete: the `count` of `terraform_data.many` is known only after apply")
        .says("- Missing from the preview of `counted`: `terraform_data.after`, `terraform_data.many`");
    let plan = last_plan(&shell);
    assert_eq!(summary(&plan)[2], "counted deferred 0 0 0 incomplete 1 0 0");
    apply(&shell, &plan).exits(3).says("would change what the plan did not show");
    assert_eq!(summary(&last_plan(&shell)), ["counted changes 3 0 0"]);
    apply(&shell, &last_plan(&shell)).exits(0);
}

#[test]
fn a_protected_resource_in_a_preview_stops_the_apply_before_any_node() {
    let shell = Shell::new();
    let database = node(&shell, "database", DATABASE, "net: <network.id>")
        .replace("variables:", "protect: [terraform_data.db], variables:");
    shell.blueprint(&(network(&shell) + &database + INPUTS));
    shell.ok("kedge install app");
    let (before, plan) = (shell.ids("network"), shell.json("kedge plan app -i text=two"));
    apply(&shell, &plan).exits(1).says("what is protected: `terraform_data.db`");
    assert_eq!(shell.ids("network"), before);
    shell.ok(&format!("kedge plans apply {} -p allow_protected=true", id(&plan)));
}

#[test]
fn a_node_with_an_unknown_setting_says_why_it_has_no_preview() {
    let shell = Shell::new();
    let reader = node(&shell, "reader", READER, "v: 1")
        .replace("variables:", "workspace: {get_attribute: [network, outputs, id, value]}, variables:");
    shell.blueprint(&(network(&shell) + &reader + INPUTS));
    shell
        .ok("kedge apply app --preview")
        .says("`reader` has no preview: a setting other than its variables is not known yet");
    assert_eq!(summary(&last_plan(&shell))[2], "reader deferred 0 0 0");
}

#[test]
fn an_install_may_follow_its_preview_and_a_plan_takes_a_path() {
    let shell = Shell::new();
    shell.blueprint(&(network(&shell) + INPUTS));
    shell.ok("kedge apply app --preview && kedge install app");
    shell.write("app/network/more.tf", "resource \"terraform_data\" \"more\" {}");
    shell.ok("kedge plan app -b app").says("For the files, write `./app`").says("No changes.");
    let plan = shell.json("kedge plan app -b ./app");
    assert_eq!(summary(&plan), ["network changes 1 0 0"]);
    shell.fails("kedge plans show ''").says("there is no plan");
    shell.ok(&format!("kedge plans approve {0} && kedge plans apply {0}", &id(&plan)[..8]));
    assert_eq!(shell.ids("network").len(), 3);
}

#[test]
fn no_member_of_a_set_has_a_known_place_until_all_are_known() {
    let shell = Shell::new();
    let sets = r#"
        variable "text" {}
        resource "terraform_data" "x" { input = var.text == "one" ? "z" : "a" }
        output "ids" { value = toset(["m", tostring(terraform_data.x.output)]) }"#;
    let first = READER.replace("var.v }", "var.v[0] }");
    shell.blueprint(
        &(node(&shell, "a", sets, "text: {get_input: text}")
            + &node(&shell, "b", &first, "v: <a.ids>")
            + INPUTS),
    );
    shell.ok("kedge install app");
    assert_eq!(summary(&shell.json("kedge plan app -i text=two"))[1], "b deferred 0 0 0 preview 0 1 0");
}

#[test]
fn a_deferred_module_that_is_wrong_fails_the_plan_and_only_a_true_cause_is_named() {
    let shell = Shell::new();
    let checked = r#"
        variable "cfg" {}
        variable "text" {
          validation {
            condition     = var.text != "bad"
            error_message = "Not that one."
          }
        }
        resource "terraform_data" "label" { input = var.cfg.id }
        resource "terraform_data" "db" { triggers_replace = [terraform_data.label.id, var.cfg.size] }"#;
    let variables = "text: {get_input: text}, cfg: {id: <network.id>, size: {get_input: text}}";
    shell.blueprint(&(network(&shell) + &node(&shell, "checked", checked, variables) + INPUTS));
    shell.ok("kedge install app");
    shell.fails("kedge plan app -i text=bad").says("Not that one.");
    shell
        .ok("kedge plan app -i text=two")
        .says("`terraform_data.db` may be replaced (preview)")
        .lacks("because");
    assert_eq!(last_plan(&shell)["may_destroy"], 2);
}

#[test]
fn a_preview_opens_no_state_that_an_unknown_variable_places_and_leaves_none_behind() {
    let shell = Shell::with_engine("tofu");
    let with_state = |name: &str| {
        format!(
            "variable \"v\" {{ default = \"default\" }}\nterraform {{\n backend \"local\" {{ path = \"@ROOT@/cloud/{name}\" }}\n}}"
        )
    };
    let nodes = [("placed", "${var.v}"), ("fixed", "fixed")]
        .map(|(name, file)| node(&shell, name, &with_state(file), "v: <network.id>"));
    shell.blueprint(&(network(&shell) + &nodes.concat() + INPUTS));
    let plan = shell.json("kedge apply app --preview");
    assert_eq!(plan["nodes"][2]["no_preview_because"], "its backend or its encryption is not known yet");
    assert_eq!((summary(&plan)[3].as_str(), shell.cloud()), ("fixed deferred 0 0 0 preview 0 0 0", vec![]));
    apply(&shell, &plan).exits(0);
}
