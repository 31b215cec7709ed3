//! Modules that keep their state in a backend.

use serde_json::json;
use tiny_http::Method;

use crate::support::blueprints::FILES;
use crate::support::state_server::StateServer;
use crate::support::{FILE_MODULE, Shell, keys};

on_both_engines!(
    a_remote_backend_holds_the_state_and_kedge_a_copy,
    backend_options_arrive_exactly_as_written,
    a_reload_cannot_leave_the_state_behind,
    a_state_that_the_backend_refused_is_kept_and_delivered_later,
);

fn a_remote_backend_holds_the_state_and_kedge_a_copy(shell: Shell) {
    let server = StateServer::start();
    let options = format!("{{address: '{}', username: ci, retry_max: 0}}", server.url("/private/web"));
    shell.one_module(
        FILE_MODULE,
        &format!("backend: {{name: http, options: {options}, credentials: {{TF_HTTP_PASSWORD: hunter2}}}}"),
    );
    shell.ok("kedge install app");
    assert_eq!(server.resources("/private/web"), 1);
    assert_eq!(shell.output("web", "content"), "one");
    assert!(!shell.read("engine-calls").contains("hunter2") && shell.home_files_with("hunter2").is_empty());

    shell.remove("cloud/web");
    shell.workflow("refresh_terraform_resources");
    assert_eq!(keys(&shell.properties("web")["drifts"]), ["conf"]);
    shell.workflow("reload_terraform_template");
    shell.fails("kedge deployments delete app").says("still has 1 resource");
    shell.ok("kedge uninstall app");
    assert_eq!((server.resources("/private/web"), shell.cloud().len()), (0, 0));
}

fn backend_options_arrive_exactly_as_written(shell: Shell) {
    let file = r#"states/007 "a" ${b} %{c}.tfstate"#;
    shell.one_module(
        &format!("terraform {{\n backend \"s3\" {{}}\n}}\n{FILE_MODULE}"),
        &format!("backend: {{name: local, options: {{path: '@ROOT@/{file}'}}}}"),
    );
    shell.ok("kedge install app");
    assert!(shell.read(file).contains("local_file"));

    // kedge's copy stands in for a file that was lost.
    shell.remove(file);
    shell.workflow("refresh_terraform_resources");
    assert_eq!(shell.properties("web")["drifts"], json!({}));
}

#[test]
fn a_backend_needs_no_options() {
    let (shell, server) = (Shell::new(), StateServer::start());
    shell.one_module(
        FILE_MODULE,
        &format!(
            "backend: {{name: http}}, environment_variables: {{TF_HTTP_ADDRESS: '{}'}}",
            server.url("/web")
        ),
    );
    shell.ok("kedge install app");
    assert_eq!(server.resources("/web"), 1);
}

#[test]
fn state_inside_the_working_folder_is_kept_wherever_the_module_puts_it() {
    let own_path = "terraform {\n backend \"local\" { path = \"state/web.json\" }\n}";
    for (block, config) in [(own_path, ""), ("", "environment_variables: {TF_WORKSPACE: prod}")] {
        let shell = Shell::new();
        shell.one_module(&format!("{block}\n{FILE_MODULE}"), config);
        shell.ok("kedge install app");
        shell.workflow("reload_terraform_template").says("0 added");
        assert!(shell.home_files_with("\"local_file\"").is_empty());
        shell.ok("kedge uninstall app");
        assert_eq!(shell.cloud(), [""; 0]);
    }
}

fn a_reload_cannot_leave_the_state_behind(shell: Shell) {
    let server = StateServer::start();
    for name in ["a", "b"] {
        shell.write(
            &format!("app/{name}/main.tf"),
            &format!(
                "terraform {{\n backend \"http\" {{ address = \"{}\" }}\n}}\n{FILE_MODULE}",
                server.url(&format!("/{name}"))
            ),
        );
    }
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app");
    let reload = "kedge executions start reload_terraform_template -d app -p source=";
    shell.fails(&format!("{reload}a")).says("this would change the backend: 1 resource in kedge's database");
    shell.ok(&format!("{reload}a -p destroy_previous=true"));
    assert_eq!(server.resources("/a"), 1);
    for source in ["b", "web"] {
        shell
            .fails(&format!("{reload}{source}"))
            .says("this would change the backend: 1 resource in the http backend");
    }
    shell.ok("kedge uninstall app");
    assert_eq!((server.resources("/a"), shell.cloud().len()), (0, 0));
}

fn a_state_that_the_backend_refused_is_kept_and_delivered_later(shell: Shell) {
    let server = StateServer::start();
    shell.one_module(
        FILES,
        &format!("backend: {{name: http, options: {{address: '{}', retry_max: 0}}}}", server.url("/web")),
    );
    shell.ok("kedge install app");
    server.refuse(Some(Method::Post));
    let ran = shell.fails("kedge executions start reload_terraform_template -d app -p 'variables={n: 3}'");
    ran.says("kedge has stored it").says("kedge executions resume").lacks("untracked");
    let kept = || glob::glob(&shell.path("home/work/*/*/errored.tfstate")).unwrap().count();
    assert_eq!((kept(), shell.cloud().len()), (1, 3));
    assert_eq!(shell.json("kedge state list -d app -n web --descending")[0]["resources"], 3);

    // Nothing may act on the backend's old state.
    shell.fails("kedge uninstall app --force").says("the backend lacks the latest state");
    assert_eq!(shell.cloud().len(), 3);
    server.refuse(None);
    shell.workflow("refresh_terraform_resources").says("The backend now has the state");
    assert_eq!(kept(), 0);
    shell.ok("kedge uninstall app");
    assert_eq!(shell.cloud(), [""; 0]);
}

#[test]
fn a_state_that_could_be_written_nowhere_is_taken_from_the_log() {
    let (shell, server) = (Shell::new(), StateServer::start());
    let in_the_way = "resource \"terraform_data\" \"block\" {\n provisioner \"local-exec\" { command = \"mkdir errored.tfstate\" }\n}";
    shell.one_module(
        &format!("{FILES}{in_the_way}"),
        &format!("backend: {{name: http, options: {{address: '{}', retry_max: 0}}}}", server.url("/web")),
    );
    server.refuse(Some(Method::Post));
    shell.fails("kedge install app").says("kedge has stored it").lacks("lineage");
    server.refuse(None);
    shell.ok(&format!("kedge executions resume {}", shell.last_execution_id())).says("0 added");
    assert_eq!(server.resources("/web"), 2);
}

#[test]
fn restore_writes_to_the_backend() {
    let (shell, server) = (Shell::new(), StateServer::start());
    shell.one_module(
        FILE_MODULE,
        &format!("backend: {{name: http, options: {{address: '{}'}}}}", server.url("/web")),
    );
    shell.ok("kedge install app");
    shell.remove("cloud/web");
    shell.workflow("refresh_terraform_resources");
    assert_eq!(server.resources("/web"), 0);
    shell.ok("kedge state restore -d app -n web --version 1");
    assert_eq!(server.resources("/web"), 1);
}

#[test]
fn a_state_pushed_before_the_install_goes_to_the_backend() {
    let (shell, server) = (Shell::new(), StateServer::start());
    shell.one_module(
        FILE_MODULE,
        &format!("backend: {{name: http, options: {{address: '{}'}}}}", server.url("/web")),
    );
    shell.ok("cp -r app/web hand && cd hand && terraform init && terraform apply -auto-approve");
    shell.ok("kedge blueprints upload app && kedge deployments create -b app && kedge state push hand/terraform.tfstate -d app -n web");
    shell.workflow("install").says("0 added");
    assert_eq!(server.resources("/web"), 1);
}

#[test]
fn a_state_is_copied_though_its_first_read_after_an_apply_is_killed() {
    let (shell, server) = (Shell::new(), StateServer::start());
    shell.one_module(
        FILE_MODULE,
        &format!("backend: {{name: http, options: {{address: '{}'}}}}", server.url("/web")),
    );
    let once = "[ $1 = state ] && [ -e @ROOT@/cloud/web ] && mkdir @ROOT@/killed 2>/dev/null && kill -9 $$";
    shell.write_script(
        "bin/terraform",
        &format!("{once}\nexec '{}' \"$@\"", crate::support::tool("bin/terraform").display()),
    );
    shell.ok("kedge install app && test -e killed && kedge state pull -d app -n web").says("/cloud/web\"");
}
