//! `import_terraform_resource`, `migrate_state` and `update_terraform_binary`.

use serde_json::json;
use tiny_http::Method;

use crate::support::archives;
use crate::support::http::Server;
use crate::support::state_server::StateServer;
use crate::support::{FILE_MODULE, Shell, module, tool};

on_both_engines!(a_resource_is_imported_with_a_new_source_and_nothing_is_applied);

fn a_resource_is_imported_with_a_new_source_and_nothing_is_applied(shell: Shell) {
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app");
    let import = "kedge executions start import_terraform_resource -d app -p resource_address=terraform_data.old -p resource_id=i-42";
    shell.fails(import).says("terraform_data.old");

    let more = "resource \"terraform_data\" \"old\" {}\noutput \"id\" { value = terraform_data.old.id }";
    shell.write("next/main.tf", &format!("{FILE_MODULE}{more}"));
    shell.ok(&format!("{import} -p source=@ROOT@/next -p 'variables={{content: two}}'"));
    assert_eq!(shell.read("cloud/web"), "one");
    shell.ok("kedge state pull -d app -n web").says("\"old\"");

    shell.workflow("reload_terraform_template");
    assert_eq!((shell.output("web", "id"), shell.read("cloud/web")), (json!("i-42"), "two".to_owned()));
    shell.ok("kedge uninstall app");
}

#[test]
fn a_migration_that_cannot_finish_leaves_the_state_where_it_was() {
    let (shell, server) = (Shell::new(), StateServer::start());
    let backend =
        |path| format!("{{name: http, options: {{address: \"{}\", retry_max: 0}}}}", server.url(path));
    let migrate =
        |path| format!("kedge executions start migrate_state -d app -p 'backend={}'", backend(path));
    shell.write("app/web/main.tf", FILE_MODULE);
    let other =
        format!("source: {{location: web}}, variables: {{name: other}}, backend: {}", backend("/other"));
    shell.blueprint(&(module("web", "source: {location: web}") + &module("other", &other)));
    shell.ok("kedge install app");

    shell.fails(&migrate("/web")).says("name one with `node_ids`");
    shell.fails(&format!("{} -p node_ids=web", migrate("/other"))).says("the state stays in");
    server.refuse(Some(Method::Post));
    shell.fails(&format!("{} -p node_ids=web", migrate("/web"))).says("the state stays in");
    shell.fails(&format!("{} -p node_ids=other", migrate("/elsewhere")));
    server.refuse(None);
    shell.fails(&format!("{} -p node_ids=web --force", migrate("/other"))).says("in use by `other`");
    shell.ok("kedge drift check app && kedge uninstall app");
    assert!(shell.cloud().is_empty());
}

#[test]
fn the_engine_is_changed_only_for_one_that_works() {
    let (shell, server) = (Shell::new(), Server::start());
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app");
    let calls = shell.path("new-calls");
    let script =
        format!("#!/bin/sh\necho $1 >> '{calls}'\nexec '{}' \"$@\"\n", tool("bin/terraform").display());
    server.put("/new.zip", archives::zip(&[archives::Entry::executable("terraform", &script)]));
    server.put(
        "/broken.zip",
        archives::zip(&[archives::Entry::executable(
            "terraform",
            script.replace("exec", "[ $1 = version ] && exec"),
        )]),
    );
    let update = |name: &str| {
        format!(
            "kedge executions start update_terraform_binary -d app -p installation_source={}",
            server.url(name)
        )
    };

    let engine = || shell.properties("engine")["executable_path"].take();
    let old = engine();
    shell.fails(&update("/missing.zip")).says("404");
    shell.fails(&update("/broken.zip")).says("keeps its engine");
    assert_eq!(engine(), old);
    shell.engine_calls();
    shell.ok("kedge drift check app");
    assert!(shell.engine_calls().contains(&"plan".to_owned()));

    shell.ok(&update("/new.zip"));
    shell.workflow("reload_terraform_template -p 'variables={content: two}'");
    shell.workflow("reinstall");
    assert!(engine() != old && engine() == shell.properties("web")["executable_path"]);
    shell.ok("kedge uninstall app");
    assert!(shell.engine_calls().is_empty() && shell.read("new-calls").contains("apply"));
}

#[test]
fn a_migration_outlasts_a_reinstall_and_shows_no_login() {
    let (shell, server) = (Shell::new(), StateServer::start());
    let backend = |path| format!("name: http, options: {{address: \"{}\"}}", server.url(path));
    shell.one_module(FILE_MODULE, &format!("backend: {{{}}}", backend("/old")));
    shell.ok("kedge install app");
    shell.workflow(&format!(
        "migrate_state -p 'backend={{{}, credentials: {{TF_HTTP_PASSWORD: hunter2}}}}'",
        backend("/new")
    ));
    assert!(!shell.last_execution().to_string().contains("hunter2"));

    shell.workflow("uninstall");
    assert_eq!(server.resources("/new"), 0);
    shell.workflow("install");
    assert_eq!(server.resources("/new"), 1);
}
