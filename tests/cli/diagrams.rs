//! `blueprints graph`, and a blueprint's problems as data.

use serde_json::{Value as Json, json};

use crate::support::Shell;
use crate::support::blueprints::web_reading_network;

#[test]
fn a_graph_shows_relationships_and_reads_with_any_name_kept_as_text() {
    let shell = Shell::new();
    shell.blueprint(
        &(web_reading_network()
            + "  'say \"hi\" --> <b>': {type: cloudify.nodes.Root}\ninputs: {not_needed: {}}"),
    );
    assert_eq!(
        shell.ok("kedge blueprints graph app --format mermaid").stdout,
        r#"flowchart BT
    n0["engine<br/>cloudify.nodes.terraform"]
    n1["web<br/>cloudify.nodes.terraform.Module"]
    n2["network<br/>cloudify.nodes.terraform.Module"]
    n3["say #34;hi#34; --#62; #60;b#62;<br/>cloudify.nodes.Root"]
    n1 -->|"run_on_host"| n0
    n1 -.->|"reads"| n2
    n2 -->|"run_on_host"| n0
"#
    );
    let dot = shell.ok("kedge blueprints graph app --format dot");
    dot.says("digraph blueprint {")
        .says(r#""web" -> "network" [label="reads", style=dashed];"#)
        .says(r#""say \"hi\" --> <b>" [label="#);
    shell.run("kedge blueprints list --format dot").exits(2);
}

#[test]
fn every_problem_is_reported_in_one_run_as_text_and_as_data() {
    let shell = Shell::new();
    shell.blueprint("  a: {type: cloudify.nodes.Rot}\n  b: {type: cloudify.nodes.Root, propertes: {}}\noutputs: {c: {value: {get_input: size}}}");
    for command in ["inspect", "validate", "upload"] {
        let ran = shell.fails(&format!("kedge blueprints {command} app --json"));
        assert!(
            ["blueprint.yaml:7", "blueprint.yaml:8", "blueprint.yaml:9"]
                .iter()
                .all(|place| ran.stderr.contains(place)),
            "{}",
            ran.stderr
        );
        let errors = serde_json::from_str::<Json>(&ran.stdout).unwrap()["errors"].take();
        let first = &errors[0];
        assert_eq!(
            errors.as_array().unwrap().iter().map(|error| &error["line"]).collect::<Vec<_>>(),
            [7, 8, 9]
        );
        assert_eq!(
            json!([first["file"], first["column"], first["snippet"], first["help"]]),
            json!([
                "blueprint.yaml",
                13,
                "  a: {type: cloudify.nodes.Rot}",
                ["did you mean `cloudify.nodes.Root`?"]
            ])
        );
    }
}
