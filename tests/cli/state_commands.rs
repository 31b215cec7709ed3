//! `exec`, and `state show`, `rm` and `mv`.

use std::io::{Read, Write};

use crate::support::state_server::StateServer;
use crate::support::{Shell, module, tool};

on_both_engines!(
    exec_runs_in_the_nodes_context_and_its_changes_are_stored,
    resources_are_shown_moved_and_removed
);

const THINGS: &str = "variable \"word\" { default = \"none\" }\nresource \"terraform_data\" \"one\" { input = var.word }\n\
    resource \"terraform_data\" \"many\" { for_each = toset([\"a:b\", \"c\"]) }\n";

fn exec_runs_in_the_nodes_context_and_its_changes_are_stored(shell: Shell) {
    shell.one_module(THINGS, "variables: {word: given}, workspace: blue, protect: [terraform_data.one]");
    shell.ok("kedge install app");
    let exec = "kedge exec -d app -n web";
    let typed = shell.ok(&format!("echo '\"${{var.word}} ${{terraform.workspace}}\"' | {exec} -- console"));
    assert_eq!(typed.stdout, "\"given blue\"\n");
    shell.ok(&format!("{exec} -- plan -detailed-exitcode"));
    let planned = shell.run(&format!("{exec} -- plan -detailed-exitcode -var word=hunter2")).exits(2);
    assert_eq!(
        (planned.stderr.as_str(), shell.json("kedge state list -d app -n web").as_array().unwrap().len()),
        ("", 1)
    );

    for command in ["destroy -auto-approve", "state rm terraform_data.one", "taint terraform_data.one"] {
        shell.fails(&format!("{exec} -- {command}")).says("what is protected: `terraform_data.one`");
    }
    shell.ok(&format!("{exec} -p allow_protected=true -- state rm terraform_data.many"));
    assert_eq!(shell.ids("web").len(), 1);
    shell.ok("kedge audit list").says("exec: state rm in web").lacks("hunter2");
    shell.ok(&format!("{exec} -p allow_protected=true -- apply -auto-approve && kedge drift check app"));
    assert_eq!((shell.ids("web").len(), shell.run_folders()), (3, 0));
}

#[test]
fn exec_cannot_get_around_approval_or_the_lock() {
    let shell = Shell::new();
    shell.one_module(THINGS, "");
    shell.run("kedge install app --require-approval").exits(3);
    let plan = shell.json("kedge plans list")[0]["id"].take();
    shell.fails("kedge exec -d app -n web -- import terraform_data.one x").says("has not been applied");
    shell.ok(&format!("kedge plans approve {plan} && kedge plans apply {plan}"));
    for command in ["apply -auto-approve", "-no-color destroy", "test", "state push x"] {
        shell.fails(&format!("kedge exec -d app -n web -- {command}")).says("requires approval");
    }
    shell.write("app/web/main.tf", "");
    let mut console = shell.command("kedge exec -d app -n web -- console");
    let mut console =
        console.stdin(std::process::Stdio::piped()).stdout(std::process::Stdio::piped()).spawn().unwrap();
    crate::support::wait_until("the console runs", || shell.read("engine-calls").contains("console"));
    shell.fails("kedge state rm -d app -n web terraform_data.one").says("exec");
    console.stdin.take().unwrap().write_all(b"1 + 1\n").unwrap();
    let mut answer = String::new();
    console.stdout.take().unwrap().read_to_string(&mut answer).unwrap();
    assert_eq!((console.wait().unwrap().code(), answer.as_str()), (Some(0), "2\n"));
}

fn two_modules(shell: &Shell, backend_of: impl Fn(&str) -> String, config: &str) {
    shell.write("app/old/main.tf", &(backend_of("/old") + THINGS));
    shell.write("app/new/main.tf", &(backend_of("/new") + "resource \"terraform_data\" \"own\" {}\n"));
    shell.blueprint(
        &(module("old", &format!("source: {{location: old}}, {config}"))
            + &module("new", "source: {location: new}")),
    );
}

fn resources_are_shown_moved_and_removed(shell: Shell) {
    two_modules(
        &shell,
        |_| String::new(),
        "variables: {word: {get_secret: word}}, protect: [terraform_data.one]",
    );
    shell.ok("kedge secrets create word -s hunter2 && kedge install app");
    let ids = shell.ids("old");
    shell.ok("kedge state show -d app -n old terraform_data.one").says("id = ").lacks("hunter2");
    shell.fails("kedge state show -d app -n old terraform_data.on").says("did you mean `terraform_data.one`");

    let mv = "kedge state mv -d app";
    for (addresses, said) in [
        ("old:terraform_data.one new:terraform_data.one", "does not protect it"),
        ("old:terraform_data.many 'new:terraform_data.x[0]'", "has several instances"),
        ("'old:terraform_data.many[\"c\"]' new:terraform_data.own", "in the state already"),
        ("old:terraform_data.many new:null_resource.many", "the types differ"),
        ("old:terraform_data.none new:terraform_data.none", "has nothing at"),
        ("terraform_data.one new:terraform_data.one", "names no node"),
    ] {
        shell.fails(&format!("{mv} {addresses}")).says(said);
    }
    shell.fails("kedge state rm -d app -n old terraform_data.many terraform_data.one").says("protected");
    assert_eq!(shell.ids("old"), ids);

    shell.ok(&format!("{mv} 'old:terraform_data.many[\"a:b\"]' old:terraform_data.single"));
    shell.ok(&format!("{mv} old:terraform_data.one new:module.m.terraform_data.one -p allow_protected=true"));
    shell.ok(&format!("{mv} new:module.m 'new:module.n[\"x\"]'"));
    shell
        .ok("kedge state show -d app -n new module.n")
        .says("module.n[\"x\"].terraform_data.one")
        .lacks("hunter2");
    shell.ok("kedge node-instances list -d app --json").lacks("hunter2");
    shell.ok("kedge state rm -d app -n old terraform_data.many").says("Removed terraform_data.many[\"c\"]");
    assert_eq!(shell.ok("kedge exec -d app -n old -- state list").stdout, "terraform_data.single\n");
    shell.ok("kedge audit list").says("state.move").says("state.remove");

    shell.ok("kedge rollback app --to 1");
    assert_eq!((shell.ids("old"), shell.ids("new").len()), (ids, 1));
}

#[test]
fn a_kill_in_mid_move_leaves_the_resource_in_one_backend() {
    let (shell, server) = (Shell::new(), StateServer::start());
    two_modules(
        &shell,
        |path| format!("terraform {{\n backend \"http\" {{ address = \"{}\" }}\n}}\n", server.url(path)),
        "",
    );
    shell.write("home/config.yaml", "parallelism: 1");
    shell.ok("kedge install app");
    let real = tool("bin/terraform").display().to_string();
    let counts =
        || ["/old", "/new"].map(|path| server.state(path).to_string().matches("\"name\":\"one\"").count());
    // Each kill comes at the first such command, or at the second, and before it or after it.
    for (command, earlier, is_after) in
        [("pull", 1, false), ("push", 0, false), ("push", 0, true), ("push", 1, false), ("push", 1, true)]
    {
        let run = if is_after { format!("'{real}' \"$@\";") } else { String::new() };
        let kills = format!(
            "if [ \"$2\" = {command} ] && echo >> @ROOT@/count && [ $(wc -l < @ROOT@/count) = {} ]; then {run} kill -9 $PPID; exit; fi",
            earlier + 1
        );
        shell.write_script("bin/terraform", &format!("{kills}\nexec '{real}' \"$@\""));
        shell.write("count", "");
        let before = counts();
        let [from, to] = if before[0] == 1 { ["old", "new"] } else { ["new", "old"] };
        shell
            .run(&format!("kedge state mv -d app {from}:terraform_data.one {to}:terraform_data.one"))
            .exits(137);
        crate::support::wait_until("it is recovered", || {
            shell.ok("kedge deployments list").stderr.is_empty() && shell.run_folders() == 0
        });
        let stored = ["old", "new"]
            .map(|node| shell.ids(node).iter().filter(|id| id.starts_with("terraform_data.one=")).count());
        let expected = if command == "pull" { before } else { [before[1], before[0]] };
        assert_eq!((counts(), stored), (expected, expected), "{command} {earlier} {is_after}");
    }
}
