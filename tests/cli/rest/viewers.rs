//! What a viewer does not see, and what only an admin does.

use serde_json::json;

use super::{column, serve, workflow, write_app};
use crate::support::api::Api;
use crate::support::blueprints::says;
use crate::support::{Shell, module};

const SECRET: &str = "hunter22";
const IN_SOURCE: &str = "only_in_the_source";

#[test]
fn a_viewer_sees_no_secret_state_or_source() {
    let shell = Shell::new();
    write_app(&shell);
    shell.ok(&format!("kedge secrets create key -s {SECRET} && kedge install app"));
    let (server, viewer) = serve(&shell, "viewer");
    let [operator, admin] = ["operator", "admin"].map(|role| Api::with_role(&shell, &server, role));

    let instances = "GET node-instances?node_id=web&_include=runtime_properties";
    operator.call(instances).is(200).says("terraform_source").says("schema_version").lacks(SECRET);
    viewer
        .call(instances)
        .is(200)
        .says("size 1")
        .lacks("terraform_source")
        .lacks("schema_version")
        .lacks(SECRET);
    for path in ["node-instances", "deployments/app/capabilities"] {
        admin.call(&format!("GET {path}")).is(200).lacks(SECRET);
        admin.call(&format!("GET {path}?_reveal=true")).says(SECRET);
        operator.call(&format!("GET {path}?_reveal=true")).is(403);
    }
    admin.call("GET secrets/key").says(SECRET);
    viewer.call("GET secrets?_include=key,value").is(200).says("key").lacks(SECRET);
    viewer.call(&format!("GET secrets?value={SECRET}")).is(400);
    for line in ["GET secrets/key", "GET secrets/share/export", "DELETE secrets/key"] {
        operator.call(line).is(403);
    }
    viewer.call("GET blueprints/app/archive").is(403);
    assert_eq!(
        viewer.get("nodes?id=web")["items"][0]["operations"]["cloudify.interfaces.lifecycle.configure"],
        json!({})
    );

    // The engine quotes the line that it fails on.
    shell.write("app/web/main.tf", &format!("output \"it\" {{ value = var.missing }} # {IN_SOURCE}\n"));
    shell.ok("kedge blueprints upload app -b broken && kedge deployments create -b broken");
    let failed = operator.run("POST executions", workflow("broken", "install"));
    let id = failed["id"].as_str().unwrap();
    for path in ["executions".to_owned(), format!("executions/{id}"), format!("events?execution_id={id}")] {
        operator.call(&format!("GET {path}")).says(IN_SOURCE);
        viewer.call(&format!("GET {path}")).is(200).says("an operator can read the rest").lacks(IN_SOURCE);
    }
    let search = format!("events?execution_id={id}&_search={IN_SOURCE}");
    assert!(
        !column(&operator, &search, "message").is_empty() && column(&viewer, &search, "message").is_empty()
    );
}

#[test]
fn a_viewer_sees_no_line_that_a_program_prints_and_the_audit_sees_a_runs_secrets() {
    let shell = Shell::new();
    let provisioner = format!("provisioner \"local-exec\" {{ command = \"true {IN_SOURCE}\" }}");
    shell.write(
        "app/web/main.tf",
        &format!("resource \"terraform_data\" \"it\" {{\n{provisioner}\n}}\n{}", says("hello")),
    );
    shell.write("app/traced.sh", &format!("set -x\n: {IN_SOURCE}\n"));
    let traced = "  traced: {type: cloudify.nodes.Root, interfaces: {cloudify.interfaces.lifecycle: {create: traced.sh}}}\n";
    shell.blueprint(&(module("web", "source: {location: web}, store_output_secrets: {says: made}") + traced));
    shell.ok("kedge blueprints upload app && kedge deployments create -b app");
    let (server, operator) = serve(&shell, "operator");
    operator.run("POST executions", workflow("app", "install"));
    operator
        .call("GET events?deployment_id=app")
        .says(&format!("true {IN_SOURCE}"))
        .says(&format!(": {IN_SOURCE}"));
    Api::with_role(&shell, &server, "viewer").call("GET events?deployment_id=app").is(200).lacks(IN_SOURCE);
    assert_eq!(column(&operator, "audit?action=secret.create&subject=made", "author"), ["operator"]);
}
