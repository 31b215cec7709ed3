//! Where a Module's state is: its workspace, how its backend is set, and what may not move or share it.

use crate::support::blueprints::says;
use crate::support::state_server::StateServer;
use crate::support::{FILE_MODULE, Shell, module};

on_both_engines!(
    a_workspace_is_used_and_cannot_be_left,
    a_workspace_works_with_a_local_backend_block,
    a_backend_is_set_by_a_file_and_options_laid_over_it,
    a_stale_lock_is_explained_and_can_be_released,
    a_hosted_backend_refuses_what_cannot_work,
);

const EMPTY_BLOCK: &str = "terraform {\n backend \"http\" {}\n}\n";

fn http(server: &StateServer, path: &str) -> String {
    format!("backend: {{name: http, options: {{address: '{}'}}}}", server.url(path))
}

fn a_workspace_is_used_and_cannot_be_left(shell: Shell) {
    let main = format!("{FILE_MODULE}{}", says("${terraform.workspace}"));
    shell.one_module(&main, "workspace: prod");
    shell.ok("kedge install app");
    assert_eq!(shell.output("web", "says"), "prod");
    shell.ok("kedge drift check app");

    for other in ["workspace: test", ""] {
        shell.one_module(&main, other);
        shell.fails("kedge apply app").says("this would change the workspace: 1 resource in `prod`");
    }
    shell.ok("kedge uninstall app");
    assert!(shell.cloud().is_empty());
}

fn a_workspace_works_with_a_local_backend_block(shell: Shell) {
    shell.one_module(FILE_MODULE, "workspace: prod, backend: {name: local}");
    shell.ok("kedge install app && kedge drift check app");
    shell.workflow("reload_terraform_template").says("0 added");
    shell.ok("kedge uninstall app");
    assert!(shell.cloud().is_empty());
}

fn a_backend_is_set_by_a_file_and_options_laid_over_it(shell: Shell) {
    let server = StateServer::start();
    let address = |path: &str| format!("address = \"{}\"\n", server.url(path));
    for (name, block) in [("a", EMPTY_BLOCK), ("b", EMPTY_BLOCK), ("c", ""), ("d", "")] {
        shell.write(
            &format!("app/{name}/main.tf"),
            &format!("{block}resource \"terraform_data\" \"it\" {{}}"),
        );
    }
    shell.write("app/a/prod.hcl", &address("/a"));
    shell.write("app/b/prod.hcl", &(address("/loses") + "username = \"ci\"\npassword = \"hunter2\"\n"));
    shell.write("app/c.hcl", &address("/c"));
    shell.write("app/d/backend.tf", &format!("terraform {{\n backend \"http\" {{\n{}}}\n}}", address("/d")));
    let backends = [
        ("a", "{config_file: prod.hcl}".to_owned()),
        ("b", format!("{{config_file: prod.hcl, options: {{address: '{}'}}}}", server.url("/private/b"))),
        ("c", "{name: http, config_file: {location: c.hcl}}".to_owned()),
        ("d", "{}".to_owned()),
    ];
    let modules = backends
        .map(|(name, backend)| module(name, &format!("source: {{location: {name}}}, backend: {backend}")));
    shell.blueprint(&modules.concat());
    shell.ok("kedge install app").lacks("hunter2");
    let held = || ["/a", "/private/b", "/c", "/d"].map(|path| server.resources(path));
    assert_eq!(held(), [1; 4]);
    shell.ok("kedge uninstall app");
    assert_eq!(held(), [0; 4]);
}

#[test]
fn skip_state_storage_keeps_no_copy_of_a_remote_state() {
    let (shell, server) = (Shell::new(), StateServer::start());
    shell.one_module(FILE_MODULE, "skip_state_storage: true");
    shell.fails("kedge install app -d local -b local").says("`skip_state_storage` needs a remote backend");

    shell.one_module(FILE_MODULE, &format!("skip_state_storage: true, {}", http(&server, "/web")));
    shell.ok("kedge install app");
    assert_eq!(shell.output("web", "content"), "one");
    assert_eq!(shell.json("kedge state list -d app -n web"), serde_json::json!([]));
    shell.fails("kedge deployments delete app").says("still has 1 resource");

    shell.write("cloud/web", "edited");
    shell.run("kedge drift check app").exits(2).says("outside");
    shell.workflow("reload_terraform_template -p 'variables={content: two}'");
    assert_eq!(shell.json("kedge state list -d app -n web"), serde_json::json!([]));
    shell.ok("kedge uninstall app");
    assert_eq!((server.resources("/web"), shell.cloud().len()), (0, 0));
}

#[test]
fn two_instances_cannot_share_a_remote_state() {
    let (shell, server) = (Shell::new(), StateServer::start());
    shell.one_module(FILE_MODULE, &http(&server, "/web"));
    shell.ok("kedge install app");
    shell.fails("kedge install app -d twin -b twin").says("deployment `app`");
    shell.ok("kedge uninstall twin");
    assert_eq!(shell.cloud(), ["web"]);

    shell.ok("kedge uninstall app && kedge install app -d twin -b twin");
}

#[test]
fn a_rollback_leaves_the_state_where_it_is_now() {
    let (shell, server) = (Shell::new(), StateServer::start());
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app");
    let backend = format!("{{name: http, options: {{address: \"{}\"}}}}", server.url("/web"));
    shell.workflow(&format!("migrate_state -p 'backend={backend}'"));
    shell.one_module(
        &format!("{FILE_MODULE}resource \"terraform_data\" \"new\" {{}}"),
        &http(&server, "/web"),
    );
    shell.ok("kedge apply app");
    assert_eq!(server.resources("/web"), 2);

    shell.ok("kedge rollback app");
    assert_eq!(server.resources("/web"), 1);
    shell.ok("kedge uninstall app");
    assert_eq!((server.resources("/web"), shell.cloud().len()), (0, 0));
}

fn a_stale_lock_is_explained_and_can_be_released(shell: Shell) {
    let server = StateServer::start();
    let url = server.url("/web");
    let options = format!("{{address: '{url}', lock_address: '{url}', unlock_address: '{url}'}}");
    shell.one_module(FILE_MODULE, &format!("backend: {{name: http, options: {options}}}"));
    shell.ok("kedge install app");

    server.lock("/web", "41d3-stale");
    let said = shell.fails("kedge uninstall app").says("the backend's state is locked").all();
    let command = said.lines().find_map(|line| line.split_once("release it: ")).unwrap().1;
    assert!(command.starts_with("kedge state unlock 41d3-stale -d app"), "{command}");
    shell.ok(command);
    shell.ok("kedge uninstall app");
    assert!(shell.cloud().is_empty());
}

fn a_hosted_backend_refuses_what_cannot_work(shell: Shell) {
    let options = "{hostname: '127.0.0.1:9', organization: acme}";
    shell.one_module(FILE_MODULE, &format!("workspace: prod, backend: {{name: remote, options: {options}}}"));
    shell
        .fails("kedge blueprints validate app")
        .says("`workspace` is not supported with the `remote` backend");

    let block = "terraform {\n cloud {\n hostname = \"127.0.0.1:9\"\n organization = \"acme\"\n }\n}\n";
    shell.one_module(&format!("{block}{FILE_MODULE}"), "");
    shell.ok("kedge blueprints upload app && kedge deployments create app -b app");
    shell.fails("kedge plan app").says("saved plans are not supported with the `cloud` backend");
    assert!(!shell.engine_calls().contains(&"init".to_owned()));
}
