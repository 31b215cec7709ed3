//! The verdict and the drift page merge each node's latest result.

use serde_json::{Value as Json, json};

use super::{check, file, viewer};
use crate::support::blueprints::{module, web_reading_network};
use crate::support::serve::Serve;
use crate::support::webhook::Webhook;
use crate::support::{FILE_MODULE, Shell};

fn listed(shell: &Shell) -> Json {
    let row = shell.json("kedge deployments list")[0].take();
    json!([row["drift_status"], row["drift_failed_instances"], row["drift_unchecked_instances"]])
}

#[test]
fn a_check_that_cannot_evaluate_todays_values_says_so() {
    let shell = Shell::new();
    shell.write("app/file/main.tf", FILE_MODULE);
    let reading = "resources, conf, instances, 0, attributes, content";
    shell.blueprint(&web_reading_network().replace("outputs, content, value", reading));
    shell.ok("kedge install app && rm cloud/network");
    shell.workflow("refresh_terraform_resources");
    shell
        .run("kedge drift check app")
        .exits(2)
        .says("(1 of 2 modules, 1 outside, 1 partly checked)")
        .says("partly checked: pending changes were not looked for");
    assert_eq!(listed(&shell), json!(["drifted", 0, 1]));
}

#[test]
fn a_partial_or_failed_check_hides_no_drift_and_an_uninstall_is_no_check() {
    let shell = Shell::new();
    let webhook = Webhook::for_home(&shell);
    shell.write("app/file/main.tf", FILE_MODULE);
    let side =
        module("side", "source: {location: file}, variables: {name: side, content: {get_secret: key}}");
    shell.blueprint(&(file("web") + &file("db") + &side));
    shell.ok("kedge secrets create key -s value && kedge install app && rm cloud/web cloud/db");
    let server = Serve::start(&shell);
    let (api, console) = viewer(&shell, &server);
    let check_side = || shell.workflow("check_drift -p node_ids=[side]");

    check_side().says("app: clean (1 of 3 modules, 2 not checked)");
    assert_eq!(listed(&shell), json!(["clean", 0, 2]));
    console.get("/deployments/app/drift").says("only partly checked").lacks("No drift");
    console.get(&format!("/executions/{}", shell.last_execution_id())).lacks("No drift");

    let id = shell.properties("web")["resources"]["conf"]["instances"][0]["attributes"]["id"].take();
    let whole = shell.run("kedge drift check app").exits(2);
    whole.says("app: drifted (2 of 3 modules, 2 outside)").lacks("actual null");
    whole.says(&format!("local_file.conf: gone, or no longer recognised (id {id})\n  db: drifted"));
    let drifted_at = api.get("deployments/app/drift")["checked_at"].take();
    check_side();
    let merged = api.get("deployments/app/drift");
    let of_nodes = |merged: &Json, key: &str| json!([0, 1, 2].map(|node| &merged["nodes"][node][key]));
    assert_eq!(of_nodes(&merged, "status"), json!(["drifted", "drifted", "clean"]));
    assert_eq!([&merged["checked_at"], &merged["nodes"][0]["checked_at"]], [&drifted_at; 2]);
    assert!(merged["nodes"][2]["checked_at"].as_str() > drifted_at.as_str());
    assert_eq!(shell.json("kedge deployments list")[0]["drift_checked_at"], drifted_at);
    console.get("/deployments/app/drift").says("2 of 3 modules").says("local_file.conf").lacks("No drift");
    shell.ok("kedge drift history app").says("LATEST RESULT");

    shell.ok("kedge secrets delete key");
    shell.fails("kedge executions start check_drift -d app -p node_ids=[side]");
    assert_eq!(listed(&shell), json!(["drifted", 1, 0]));
    shell.ok("kedge deployments list").says("ago, 1 failed");
    assert_eq!(api.get("deployments?drift_status=drifted")["items"][0]["id"], "app");
    for status in ["drifted", "failed"] {
        console.get(&format!("/?show={status}")).says(">app<");
        api.call("GET /metrics")
            .says(&format!("kedge_drift_status{{deployment=\"app\",status=\"{status}\"}} 1\n"));
    }
    console.get("/deployments/app").says("This deployment has drifted").says("A drift check is failing");

    shell.ok("mv bin/terraform terraform");
    check(&shell, "", 1);
    assert_eq!(api.get("deployments/app/drift")["status"], "drifted");
    console.get("/deployments/app/drift").says("The last check that worked").says("gone, or no longer");

    shell.ok("mv terraform bin/ && kedge secrets create key -s value");
    shell.workflow("uninstall");
    console.get("/deployments/app/drift").says("nothing to check").lacks("No drift").lacks("Latest check");
    api.call("GET deployments/app/drift").is(404);
    shell.ok("kedge drift history app").says("5 checks since").lacks("not yet").lacks("was clean");
    let last = webhook.alerts().pop().unwrap();
    assert_eq!([&last["event"], &last["status"]], [&json!("drift_cleared"), &Json::Null]);
    shell.workflow("install");
    assert_eq!(listed(&shell), json!([null, null, null]));
    console.get("/deployments/app/drift").says("Not checked since it was installed");
}
