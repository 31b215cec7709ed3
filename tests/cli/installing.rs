//! A new user's first commands: the example, help, completions and man pages.

use crate::support::{Shell, project};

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
