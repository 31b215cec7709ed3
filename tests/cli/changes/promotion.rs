//! `kedge promote`.

use super::{apply, summary};
use crate::support::git::Repository;
use crate::support::{Shell, module};

on_both_engines!(prod_gets_the_blueprint_commits_and_child_modules_of_dev_with_its_own_inputs);

fn says(shell: &Shell, deployment: &str) -> String {
    shell.json(&format!("kedge deployments outputs {deployment}"))["says"]["value"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn prod_gets_the_blueprint_commits_and_child_modules_of_dev_with_its_own_inputs(shell: Shell) {
    let (roots, child) = (Repository::init(shell.path("roots")), Repository::init(shell.path("child")));
    let release = |version: &str| {
        child.commit(&[("main.tf", &format!("output \"v\" {{ value = \"child{version}\" }}"))]);
        let root = shell.expand(&format!(
            "variable \"size\" {{}}\nvariable \"note\" {{}}\nmodule \"c\" {{ source = \"git::file://@ROOT@/child\" }}\n\
             output \"says\" {{ value = \"root{version} ${{module.c.v}} ${{var.size}} ${{var.note}}\" }}"
        ));
        roots.commit(&[("main.tf", &root)])
    };
    let write = |note: &str| {
        let source = "source: {location: {concat: ['git::file://@ROOT@/roots?ref=', {get_input: ref}]}}";
        let web = module("web", &format!("{source}, variables: {{size: {{get_input: size}}, note: {note}}}"));
        let output = "outputs: {says: {value: {get_attribute: [web, outputs, says, value]}}}";
        shell.blueprint(&format!("{web}inputs: {{size: {{}}, ref: {{default: main}}}}\n{output}"));
    };
    release("1");
    roots.git(&["tag", "stable"]);
    write("old");
    shell.ok("kedge install app -d prod -i size=large -i ref=stable");
    let commit = release("2");
    write("new");
    shell.ok("kedge apply app -d dev -i size=small --preview");
    shell.fails("kedge promote dev prod").says("`dev` is not installed");
    shell.ok("kedge apply app -d dev");
    release("3");
    write("newer");

    let plan = shell.json("kedge promote dev prod");
    assert_eq!(summary(&plan), ["web changes 0 0 0"]);
    assert_eq!(plan["notes"][1], format!("`web` gets commit {commit}"));
    assert_eq!(says(&shell, "prod"), "root1 child1 large old");
    shell.ok("kedge uninstall dev");
    apply(&shell, &plan).exits(0);
    assert_eq!(says(&shell, "prod"), "root2 child2 large new");
    shell.ok("kedge deployments update prod -i size=huge");
    assert_eq!(says(&shell, "prod"), "root2 child2 huge new");
    shell.ok("kedge rollback prod --to 1");
    assert_eq!(says(&shell, "prod"), "root1 child1 large old");
}

#[test]
fn a_source_that_is_no_repository_is_promoted_only_from_the_same_place() {
    let shell = Shell::new();
    let write = |folder: &str, text: &str| {
        shell.write(&format!("{folder}/main.tf"), &crate::support::blueprints::says(text))
    };
    let web = module("web", "source: {location: {get_input: source}}");
    shell.blueprint(&format!("{web}inputs: {{source: {{}}}}\noutputs: {{says: {{value: {{get_attribute: [web, outputs, says, value]}}}}}}"));
    write("v1", "one");
    write("v2", "two");
    shell.ok("kedge install app -d prod -i source=@ROOT@/v1 && kedge install app -d dev -i source=@ROOT@/v2");
    write("v2", "edited since");
    shell.fails("kedge promote dev prod").says("its source has other files than the one that `dev` runs");
    shell.fails("kedge promote dev dev").says("cannot be promoted to itself");
    apply(&shell, &shell.json("kedge promote dev prod -i source=@ROOT@/v2")).exits(0);
    assert_eq!(says(&shell, "prod"), "two");
    shell.ok("kedge executions start reload_terraform_template -d dev -p source=@ROOT@/v1");
    shell.fails("kedge promote dev prod").says("a reload has chosen that one");
}
