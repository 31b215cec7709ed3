//! `moved` and `renamed_from`: a refactoring changes no id, in any environment, and a rollback takes it back.

use crate::support::state_server::StateServer;
use crate::support::{Shell, module};

on_both_engines!(a_module_is_split_by_a_plan_and_joined_by_a_rollback);

const NETWORK: &str =
    "resource \"terraform_data\" \"vpc\" {}\noutput \"id\" { value = terraform_data.vpc.id }\n";
const MOVED: &str = "moved: [{from: 'app:terraform_data.db', to: terraform_data.main}]";

fn database(name: &str, input: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n count = 2\n triggers_replace = {input}\n}}\n")
}

fn whole(shell: &Shell, backend: &str) {
    shell.write("app/app/main.tf", &format!("{backend}{NETWORK}{}", database("db", "terraform_data.vpc.id")));
    shell.blueprint(&module("app", "source: {location: app}"));
}

fn split(shell: &Shell, [of_app, of_db]: [&str; 2]) {
    shell.write("app/app/main.tf", &format!("{of_app}{NETWORK}"));
    shell.write("app/db/main.tf", &format!("{of_db}variable \"vpc\" {{}}\n{}", database("main", "var.vpc")));
    let config = format!(
        "source: {{location: db}}, variables: {{vpc: {{get_attribute: [app, outputs, id, value]}}}}, {MOVED}"
    );
    shell.blueprint(&(module("app", "source: {location: app}") + &module("db", &config)));
}

fn bare_ids(shell: &Shell, nodes: &[&str]) -> Vec<String> {
    let ids = nodes.iter().flat_map(|node| shell.ids(node));
    let mut ids: Vec<String> = ids.map(|own| own.rsplit('=').next().unwrap().to_owned()).collect();
    ids.sort();
    ids
}

fn apply_plan(shell: &Shell, command: &str, moves: usize) {
    let plan = shell.json(command);
    assert_eq!(
        ["add", "change", "may_destroy", "move"].map(|count| plan[count].as_u64().unwrap()),
        [0, 0, 0, moves as u64],
        "{plan}"
    );
    shell.ok(&format!("kedge plans apply {}", plan["id"]));
}

fn a_module_is_split_by_a_plan_and_joined_by_a_rollback(shell: Shell) {
    whole(&shell, "");
    shell.ok("kedge install app && kedge install app -d prod");
    let (before, ids) = (shell.ids("app"), bare_ids(&shell, &["app"]));
    split(&shell, ["", ""]);
    shell.ok("kedge apply app --preview").says("app:terraform_data.db[1]");
    assert_eq!(shell.ids("app"), before);
    apply_plan(&shell, "kedge apply app --preview", 2);
    assert_eq!((bare_ids(&shell, &["app", "db"]), shell.ids("db").len()), (ids.clone(), 2));
    shell.ok("kedge drift check app");
    apply_plan(&shell, "kedge promote app prod", 2);

    apply_plan(&shell, "kedge rollback app --preview", 2);
    assert_eq!(shell.ids("app"), before);
    shell.ok("kedge rollback app --to 2");
    assert_eq!((bare_ids(&shell, &["app", "db"]), shell.ids("db").len()), (ids, 2));

    // The entry has had its effect, and a new resource may have the old address.
    shell.write("app/app/main.tf", &(NETWORK.to_owned() + &database("db", "1")));
    shell.ok("kedge apply app && kedge apply app");
    assert_eq!((shell.ids("app").len(), shell.ids("db").len()), (3, 2));
}

#[test]
fn a_move_between_backends_is_undone_when_its_update_fails() {
    let (shell, server) = (Shell::new(), StateServer::start());
    let backend =
        |path| format!("terraform {{\n backend \"http\" {{ address = \"{}\" }}\n}}\n", server.url(path));
    whole(&shell, &backend("/app"));
    shell.ok("kedge install app");
    let (before, ids) = (shell.ids("app"), bare_ids(&shell, &["app"]));
    split(&shell, [&backend("/app"), &backend("/db")]);
    shell.write(
        "app/db/fails.tf",
        "resource \"terraform_data\" \"x\" {\n provisioner \"local-exec\" { command = \"false\" }\n}",
    );
    shell.fails("kedge apply app --rollback-on-failure").says("rolled back to revision 1");
    assert_eq!((shell.ids("app"), server.resources("/app"), server.resources("/db")), (before, 2, 0));

    shell.remove("app/db/fails.tf");
    apply_plan(&shell, "kedge apply app --preview", 2);
    assert_eq!(
        (bare_ids(&shell, &["app", "db"]), server.resources("/app"), server.resources("/db")),
        (ids, 1, 1)
    );
}

#[test]
fn a_renamed_node_keeps_its_instance_and_its_readers() {
    let shell = Shell::new();
    shell.write("app/net/main.tf", NETWORK);
    shell.write_script("app/note.sh", "echo ran >> @ROOT@/cloud/log");
    let blueprint = |name: &str, renamed: &str| {
        let reader = format!(
            "  reader:\n    type: cloudify.nodes.Root\n    interfaces:\n      cloudify.interfaces.lifecycle:\n        \
             create: {{implementation: note.sh, inputs: {{id: {{get_attribute: [{name}, outputs, id, value]}}}}}}\n"
        );
        shell.blueprint(
            &(module(name, "source: {location: net}")
                .replace("    properties:\n", &format!("    properties:\n{renamed}"))
                + &reader),
        );
    };
    blueprint("old", "");
    shell.ok("kedge install app");
    let (ids, instance) = (shell.ids("old"), shell.instance("old")["id"].take());
    blueprint("new", "      renamed_from: old\n");
    shell.run("kedge plan app -b ./app --detailed-exitcode").exits(2).says("`new` takes over from `old`");
    shell.ok("kedge apply app --dont-skip-reinstall && kedge apply app && kedge install app -d fresh");
    assert_eq!((shell.ids("new"), shell.instance("new")["id"].take()), (ids.clone(), instance));
    shell.ok("kedge rollback app --to 1");
    assert_eq!((shell.ids("old"), shell.read("cloud/log").lines().count()), (ids, 2));

    blueprint("new", "      renamed_from: reader\n");
    shell.fails("kedge apply app").says("still in the blueprint");
    for (moved, said) in
        [("[{from: 'nod:a.b', to: a.b}]", "no other Module"), ("[{from: a.b}]", "must be a list of")]
    {
        shell.blueprint(&module("web", &format!("source: {{location: net}}, moved: {moved}")));
        shell.fails("kedge blueprints validate app").says(said);
    }
}

#[test]
fn a_split_that_goes_wrong_loses_nothing_and_can_be_taken_back() {
    let shell = Shell::new();
    let backend =
        |name| format!("terraform {{\n backend \"local\" {{ path = \"@ROOT@/{name}.tfstate\" }}\n}}\n");
    whole(&shell, &backend("app"));
    shell.write("other/main.tf", &(backend("other") + NETWORK));
    shell.ok("kedge install app && cd other && terraform init && terraform apply -auto-approve");
    let before = shell.ids("app");
    for (name, said) in [("app", "is in use by `app`"), ("other", "holds resources already")] {
        split(&shell, [&backend("app"), &backend(name)]);
        shell.fails("kedge apply app").says(said);
        assert_eq!(shell.ids("app"), before);
    }

    split(&shell, [&backend("app"), "output \"o\" { value = nope.x.y }\n"]);
    shell.fails("kedge apply app --rollback-on-failure").says("rolled back to revision 1");
    assert_eq!(shell.ids("app"), before);

    split(&shell, [&(backend("app") + "output \"o\" { value = nope.x.y }\n"), ""]);
    shell.fails("kedge apply app");
    whole(&shell, &backend("app"));
    shell.fails("kedge apply app --preview").says("terraform_data.main[0]").says("kedge rollback");
    shell.ok("kedge rollback app");
    assert_eq!(shell.ids("app"), before);
}
