//! A new user's first commands: the example, the manual's walk-throughs, help, completions and man pages.

use std::fs;

use crate::support::{Shell, project};

fn code_blocks(page: &str, language: &str) -> Vec<String> {
    let text = fs::read_to_string(project(page)).unwrap();
    let blocks = text.split("```").skip(1).step_by(2);
    blocks.filter_map(|block| Some(block.strip_prefix(language)?.strip_prefix('\n')?.to_owned())).collect()
}

/// Runs the page's commands in `app/`, apart from those that build kedge. A comment may name an exit code.
fn follow(shell: &Shell, page: &str) -> String {
    let blocks = code_blocks(page, "sh");
    let lines = blocks.iter().flat_map(|block| block.lines());
    let run = |line: &str| {
        let code = line.split_once("# exit ").map_or(0, |(_, rest)| rest[..1].parse().unwrap());
        shell.run(&format!("mkdir -p app && cd app && {line}")).exits(code).all()
    };
    lines.filter(|line| !line.starts_with("cargo ") && !line.starts_with("make ")).map(run).collect()
}

#[test]
fn getting_started_runs_as_written() {
    let shell = Shell::new();
    let said = follow(&shell, "docs/getting-started.md");
    for text in ["https://www.shop-", "local_file.config", "replicas = 2\n", "replicas = 3\n"] {
        assert!(said.contains(text), "expected {text:?} in:\n{said}");
    }
    assert_eq!(shell.ok("ls app/cloud").stdout, "");
}

#[test]
fn the_readme_runs_as_written() {
    let shell = Shell::new();
    shell.write("app/blueprint.yaml", &code_blocks("README.md", "yaml")[0]);
    shell.write(
        "app/modules/network/main.tf",
        "variable \"cidr\" {}\noutput \"id\" { value = \"net-${var.cidr}\" }",
    );
    let said = follow(&shell, "README.md");
    assert!(said.contains("net-10.0.0.0/16"), "{said}");
    shell.ok("kedge deployments list").says("No deployments");
}

#[test]
fn the_example_is_the_demo_blueprint_and_overwrites_nothing() {
    let shell = Shell::new();
    shell.ok("kedge init --example 'my shop'").says("kedge install 'my shop' -b demo");
    shell.ok(&format!("diff -r 'my shop' '{}'", project("blueprints/demo").display()));

    shell.write("demo/modules/network/main.tf", "mine");
    shell.fails("kedge init --example").says("demo/modules/network/main.tf exists already");
    assert_eq!(shell.read("demo/modules/network/main.tf"), "mine");
    assert!(!shell.exists("demo/blueprint.yaml"));
}

#[test]
fn help_completions_and_man_pages_reach_every_depth_and_need_no_home() {
    let shell = Shell::new();
    shell
        .ok("kedge deployments schedule get --help")
        .says("Examples:\n  kedge deployments schedule get prod");
    shell.ok("kedge help worker").says("KEDGE_TOKEN holds").says("Examples:\n  kedge worker --server");
    let complete =
        "source <(kedge completions bash); COMP_WORDS=(kedge drift wa); COMP_CWORD=2; _kedge kedge wa drift";
    shell.ok(&format!("bash -c '{complete}; echo $COMPREPLY'")).says("watch");
    shell.ok("kedge completions zsh").says("#compdef kedge");
    shell.ok("kedge man").says(".TH kedge 1");
    shell.ok("kedge man -o man/man1");
    assert!(shell.read("man/man1/kedge-deployments-schedule-get.1").contains("schedule get prod nightly"));
    assert!(!shell.exists("home"));
}
