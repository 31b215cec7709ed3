//! What is tried again, and how often.

use crate::support::blueprints::says;
use crate::support::http::Server;
use crate::support::{Shell, module};

#[test]
fn a_refresh_that_fails_is_retried_as_the_operation_says() {
    let shell = Shell::new();
    shell.write("note", "one");
    shell.write("app/web/main.tf", "data \"local_file\" \"note\" { filename = \"@ROOT@/note\" }");
    let retries = "    interfaces: {terraform: {refresh: {max_retries: 1, retry_interval: 0}}}\n";
    shell.blueprint(&(module("web", "source: {location: web}") + retries));
    shell.ok("kedge install app");
    shell.remove("note");
    shell.engine_calls();
    shell
        .fails("kedge executions start refresh_terraform_resources -d app")
        .says("will be retried")
        .says("cannot be read");
    assert_eq!(shell.engine_calls(), ["refresh", "refresh"]);
}

#[test]
fn an_apply_is_retried_only_when_the_blueprint_asks() {
    let shell = Shell::new();
    let third_time = r#"resource "terraform_data" "flaky" {
      provisioner "local-exec" { command = "echo try >> @ROOT@/tries; [ $(wc -l < @ROOT@/tries) -ge 3 ]" }
    }"#;
    shell.one_module(third_time, "");
    shell.fails("kedge install app -b plain").lacks("retried");
    assert_eq!(shell.read("tries"), "try\n");

    let retries = "    interfaces: {cloudify.interfaces.lifecycle: {configure: {max_retries: 1, retry_interval: 0.1}}}\n";
    shell.blueprint(&(module("web", "source: {location: web}") + retries));
    shell.ok("kedge install app").says("will be retried");
    assert_eq!(shell.read("tries"), "try\ntry\ntry\n");
}

#[test]
fn max_retries_extends_a_downloads_own_retries() {
    let (shell, server) = (Shell::new(), Server::start());
    server.put("/main.tf", says("hi"));
    server.fail_next("/main.tf", 5, 503);
    let retries = "    interfaces: {cloudify.interfaces.lifecycle: {configure: {max_retries: -1, retry_interval: 0}}}\n";
    shell.blueprint(
        &(module("web", &format!("source: {{location: '{}'}}", server.url("/main.tf"))) + retries),
    );
    shell.ok("kedge install app");
    assert_eq!(server.hits("/main.tf"), 6);
}
