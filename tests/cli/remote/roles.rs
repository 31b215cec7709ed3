//! What a command's token lets it see, on the way as well as in print.

use serde_json::json;

use super::with_token;
use crate::support::api::Api;
use crate::support::{FILE_MODULE, Shell};

const SECRET: &str = "s3cr3t-of-the-home";
const IN_STATE: &str = "only-in-the-state";

#[test]
fn an_answer_holds_no_more_than_its_role_may_see() {
    let shell = Shell::new().served();
    let plain = format!(
        "resource \"local_file\" \"plain\" {{\nfilename = \"@ROOT@/cloud/plain\"\ncontent = \"{IN_STATE}\"\n}}"
    );
    shell.one_module(&format!("{FILE_MODULE}{plain}"), "variables: {content: {get_secret: key}}");
    shell.ok(&format!("kedge secrets create key -s {SECRET} && kedge install app && rm cloud/*"));
    let run = shell.last_execution_id();
    shell.run("kedge drift check app").exits(2);
    let plan = shell.json("kedge plan app")["id"].take();

    let (viewer, operator) =
        (with_token(&shell, "v", "--role viewer"), with_token(&shell, "o", "--role operator"));
    shell.ok(&format!("{viewer} kedge plans show {plan}")).says("local_file.plain").lacks(IN_STATE);
    shell.ok(&format!("{operator} kedge plans show {plan}")).says(IN_STATE).lacks(SECRET);
    shell.fails(&format!("{viewer} kedge state pull -d app -n web")).says("needs the role `operator`");
    shell.fails(&format!("{operator} kedge secrets get key")).says("needs the role `admin`");
    shell.fails(&format!("{operator} kedge deployments inputs app --show-secrets")).says("only an admin");

    let of = json!({"deployment_id": "app", "node": "web", "deleted": null});
    let calls = [
        ("drift.history", json!("app")),
        ("drift.current", json!("app")),
        ("events.list", json!([run, 0])),
        ("executions.get", json!(run)),
        ("nodes.get", json!(["app", "web"])),
        ("node-instances.list", json!({"deployment_id": null, "node_id": null, "with_properties": true})),
        ("plans.show", json!({"id": plan, "node": null, "as_json": false})),
        ("state.list", of),
    ];
    let [viewer, operator] = ["viewer", "operator"].map(|role| Api::with_role(&shell, shell.server(), role));
    let line = |name| format!("POST cli/{name}?id=1&version={}", env!("CARGO_PKG_VERSION"));
    for (name, request) in calls {
        viewer.send(&line(name), request.clone()).says("{\"Answer\":{\"Ok\"").lacks(SECRET).lacks(IN_STATE);
        operator.send(&line(name), request).says("{\"Answer\":{\"Ok\"").lacks(SECRET);
    }

    // An upload brings its files, and cannot name those of the server.
    let upload = json!({"location": shell.path("app"), "main_file": null, "id": "x", "labels": [], "visibility": "tenant"});
    operator.send(&line("blueprints.upload"), upload).says("missing field `packed`");
}
