//! Applying a plan destroys nothing that it did not show.

use serde_json::json;

use super::{id, last_plan, summary};
use crate::support::{Shell, module};

on_both_engines!(a_deferred_node_may_add_but_stops_for_a_follow_up_before_it_destroys);

/// Keeps `n` resources. It cannot create one while `@ROOT@/NAME.broken` exists.
const COUNTED: &str = r#"
variable "n" {}
variable "name" {}
resource "terraform_data" "r" {
  count = var.n
  provisioner "local-exec" { command = "[ ! -e @ROOT@/${var.name}.broken ]" }
}
resource "terraform_data" "n" { input = var.n }
output "n" { value = terraform_data.n.output }
output "nothing" { value = null }
"#;

/// `a` has as many resources as the input says, and `b` as many as `a`.
fn install(shell: &Shell) {
    let node = |name: &str, n: &str| {
        module(name, &format!("source: {{location: counted}}, variables: {{name: {name}, n: {n}}}"))
    };
    shell.write("app/counted/main.tf", COUNTED);
    let nodes = node("a", "{get_input: n}") + &node("b", "{get_attribute: [a, outputs, n, value]}");
    shell.blueprint(&(nodes + "inputs: {n: {type: integer, default: 2}}"));
    shell.ok("kedge install app");
}

fn counts(shell: &Shell) -> [usize; 2] {
    let count = |node| {
        let state = shell.ok(&format!("kedge state pull -d app -n {node}")).stdout;
        state.matches("\"index_key\"").count()
    };
    ["a", "b"].map(count)
}

fn a_deferred_node_may_add_but_stops_for_a_follow_up_before_it_destroys(shell: Shell) {
    install(&shell);
    shell.ok(&format!("kedge plans apply {}", id(&shell.json("kedge plan app -i n=3"))));
    assert_eq!(counts(&shell), [3, 3]);
    assert!(shell.properties("b")["outputs"]["nothing"].is_object());

    let plan = shell.json("kedge plan app -i n=1");
    assert_eq!(summary(&plan), ["a changes 0 1 2", "b deferred 0 0 0 incomplete 0 1 0"]);
    shell
        .run(&format!("kedge plans apply {} --rollback-on-failure", id(&plan)))
        .exits(3)
        .says("what the plan did not show")
        .says("- terraform_data.r[2] (destroy)\n  -     id: \"");
    assert_eq!(counts(&shell), [1, 3]);
    shell.run(&format!("kedge executions resume {}", shell.last_execution_id())).exits(3);
    assert_eq!(counts(&shell), [1, 3]);

    let (plan, next) = (shell.json(&format!("kedge plans show {}", id(&plan))), last_plan(&shell));
    assert_eq!(summary(&next), ["b changes 0 1 2"]);
    assert_eq!([&plan["status"], &plan["followed_by"]], [&json!("applied"), &next["id"]]);
    shell.ok(&format!("kedge plans apply {}", id(&next)));
    assert_eq!(counts(&shell), [1, 1]);
    assert_eq!(shell.json("kedge deployments revisions app")[2]["current"], true);
}

#[test]
fn a_resume_finishes_what_the_plan_showed_and_destroys_no_more() {
    let shell = Shell::new();
    install(&shell);
    let plan = shell.json("kedge plan app -i n=1 --replace 'a:terraform_data.r[0]'");
    shell.fails(&format!("touch a.broken && kedge plans apply {}", id(&plan)));
    shell.run(&format!("rm a.broken && kedge executions resume {}", shell.last_execution_id())).exits(3);
    assert_eq!(counts(&shell), [1, 2]);
    assert_eq!(summary(&last_plan(&shell)), ["b changes 0 1 1"]);
}
