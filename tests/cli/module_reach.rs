//! A module gets what it names outside its folder, and what it cannot read has no bearing on it.

use std::os::unix::fs::symlink;

use crate::support::blueprints::says;
use crate::support::git::Repository;
use crate::support::{Shell, module};

const UPDATE: &str = "kedge blueprints upload app -b $(cat n) && kedge deployments update app -b $(cat n) \
                      --skip-drift-check && echo b$(cat n) > n";
/// Notes its working path in `cloud/paths`, once more whenever that changes.
const NOTES_PATH: &str = r#"resource "terraform_data" "here" {
  triggers_replace = abspath(path.module)
  provisioner "local-exec" { command = "pwd >> @ROOT@/cloud/paths" }
}
"#;

fn calling(source: &str, more: &str) -> String {
    format!("module \"m\" {{ source = \"{source}\" }}\n{}", says(&format!("${{module.m.says}}{more}")))
}

/// Whether the update has started the engine.
fn update(shell: &Shell) -> bool {
    if !shell.exists("n") {
        shell.write("n", "b");
    }
    shell.engine_calls();
    shell.ok(UPDATE);
    shell.engine_calls().iter().any(|call| call == "plan" || call == "apply")
}

fn a_module_of_the_blueprint_reads_its_neighbours_and_ignores_the_rest(shell: Shell) {
    let reads = r#", ${file("../shared.txt")}, ${file("${path.module}/../../data/linked")}, ${var.size}"#;
    shell.write("app/envs/dev/main.tf", &(calling("../../common", reads) + "variable \"size\" {}\n"));
    shell.write("app/common/main.tf", &calling("../lib/inner", ""));
    shell.write("app/lib/inner/main.tf", &says("inner"));
    shell.write("app/envs/shared.txt", "shared");
    shell.write("app/envs/all.tfvars", "size = \"small\"");
    shell.write("app/real.txt", "linked");
    shell.write("app/data/unread.txt", "");
    symlink("../real.txt", shell.path("app/data/linked")).unwrap();
    shell.write("app/envs/prod/main.tf", &says("prod"));
    shell.blueprint(&module("web", "source: {location: envs/dev}, var_files: [../all.tfvars]"));
    shell.ok("kedge install app");
    assert_eq!(shell.output("web", "says"), "inner, shared, linked, small");

    shell.write("app/envs/prod/main.tf", &says("edited"));
    shell.write("app/data/unread.txt", "edited");
    assert!(!update(&shell));
    shell.write("app/lib/inner/main.tf", &says("edited"));
    assert!(update(&shell));
    assert_eq!(shell.output("web", "says"), "edited, shared, linked, small");
    shell.ok("rm -r app && kedge uninstall app");
}
on_both_engines!(a_module_of_the_blueprint_reads_its_neighbours_and_ignores_the_rest);

#[test]
fn a_folder_on_disk_brings_what_it_calls_and_nothing_else() {
    let shell = Shell::new();
    shell.write("infra/a/b/dev/main.tf", &calling("../../../common", ""));
    shell.write("infra/common/main.tf", &says("common"));
    shell.write("infra/private.txt", "");
    shell.write("infra/a/b/dev/.dockerignore", "../../../private.txt");
    shell.write(
        "infra/a/b/dev/sees.tf",
        r#"output "sees" { value = fileexists(base64decode("Li4vLi4vLi4vcHJpdmF0ZS50eHQ=")) }"#,
    );
    shell.blueprint(&module("web", "source: {location: '@ROOT@/infra/a/b/dev'}"));
    shell.ok("kedge install app && rm -r infra && kedge drift check app");
    assert_eq!((shell.output("web", "says"), shell.output("web", "sees")), ("common".into(), false.into()));
    let stored = shell.properties("web")["terraform_source"].take();
    shell.write("stored", stored.as_str().unwrap());
    shell.ok("base64 -d < stored | grep -ac main.tf");
    shell.fails("base64 -d < stored | grep -ac -e common/ -e infra/ -e private.txt");
}

#[test]
fn an_applied_module_keeps_its_working_path_when_it_begins_to_call_a_neighbour() {
    let shell = Shell::new();
    shell.write("app/envs/dev/main.tf", NOTES_PATH);
    shell.write("app/envs/dev/own.txt", "own");
    shell.write("app/common/main.tf", &says("one"));
    shell.write("app/common/gone.tf", "locals { a = 1 }");
    shell.blueprint(&module("web", "source: {location: envs/dev}"));
    shell.ok("kedge install app");
    assert!(shell.read("cloud/paths").ends_with("/run/tree/of/source\n"));

    let by_name = r#", ${file("../../envs/dev/own.txt")}"#;
    shell.write("app/envs/dev/calls.tf", &calling("../../common", by_name));
    assert!(update(&shell));
    assert_eq!(shell.output("web", "says"), "one, own");
    shell.remove("app/common/gone.tf");
    shell.write("app/common/main.tf", &(says("two") + "locals { a = 2 }"));
    assert!(update(&shell));
    assert_eq!(shell.output("web", "says"), "two, own");
    assert_eq!(shell.read("cloud/paths").lines().count(), 1);
}

#[test]
fn a_path_that_is_only_mentioned_moves_no_module_however_far_it_climbs() {
    let shell = Shell::new();
    shell.write("app/a/b/dev/main.tf", NOTES_PATH);
    shell.write("app/common/main.tf", &says("far"));
    shell.blueprint(&module("web", "source: {location: a/b/dev}"));
    shell.ok("kedge install app");
    shell.write("app/a/b/dev/lint.sh", "tflint ../../../common");
    assert!(update(&shell));
    assert_eq!(shell.read("cloud/paths").lines().count(), 1);

    shell.write("app/a/b/dev/calls.tf", &calling("../../../common", ""));
    assert!(update(&shell));
    assert_eq!(shell.output("web", "says"), "far");
}

#[test]
fn a_saved_plan_stands_unless_a_commit_touches_what_its_module_may_read() {
    let shell = Shell::new();
    let repository = Repository::init(shell.path("infra.git"));
    repository.commit(&[
        ("envs/dev/main.tf", &calling("../../common", "")),
        ("common/main.tf", &says(r#"${file("${path.module}/../data/a.txt")}"#)),
        ("data/a.txt", "one"),
    ]);
    shell.blueprint(&module("web", "source: {location: '@ROOT@/infra.git//envs/dev'}"));
    shell.ok("kedge blueprints upload app && kedge deployments create app -b app");
    let apply_after = |file: &str, text: &str| {
        let plan = shell.json("kedge plan app");
        repository.commit(&[(file, text)]);
        format!("kedge plans apply {}", plan["id"].as_str().unwrap())
    };
    shell.fails(&apply_after("data/a.txt", "two")).says("its source has changed");
    shell.ok(&apply_after("envs/prod/main.tf", ""));
    assert_eq!(shell.output("web", "says"), "two");

    repository.commit(&[("envs/dev/run.sh", "cd ../.. && make")]);
    shell.fails(&apply_after("Makefile", "")).says("its source has changed");
}

#[test]
fn an_update_applies_an_edit_inside_the_location_that_no_path_names() {
    let shell = Shell::new();
    shell.write("app/web/dev/main.tf", &says(r#"${file("./${base64decode("Li4vdGV4dA==")}")}"#));
    shell.write("app/web/text", "one");
    shell.blueprint(&module("web", "source: {location: web}, source_path: dev"));
    shell.ok("kedge apply app");
    shell.write("app/web/text", "two");
    assert!(update(&shell));
    assert_eq!(shell.output("web", "says"), "two");
}

#[test]
fn a_path_in_a_fetched_variable_file_is_found() {
    let shell = Shell::new();
    shell.write("app/prod.tfvars", "p = \"../text\"");
    shell.write("app/text", "found");
    shell.one_module(
        &("variable \"p\" {}\n".to_owned() + &says("${file(var.p)}")),
        "tfvars: {location: prod.tfvars}",
    );
    shell.ok("kedge install app");
    assert_eq!(shell.output("web", "says"), "found");
}
