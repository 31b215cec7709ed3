//! A git host's push starts a workflow.

use ring::hmac;
use serde_json::json;

use crate::support::Shell;
use crate::support::api::{Api, Reply};
use crate::support::serve::Serve;

#[test]
fn only_a_signed_new_push_to_the_branch_starts_the_workflow() {
    let shell = Shell::new();
    shell.one_module("variable \"text\" { default = \"one\" }\noutput \"says\" { value = var.text }", "");
    shell.ok("kedge install app");
    shell.fails("kedge triggers create push -d app -w relod").says("no workflow `relod`");
    shell.fails("kedge triggers create push -d app -p node_ids=nope").says("no such node");
    let trigger = shell.json("kedge triggers create push -d app --branch main -p 'variables={text: pushed}'");
    let (path, secret) = (trigger["path"].as_str().unwrap(), trigger["secret"].as_str().unwrap());
    shell.ok("kedge triggers list --json").lacks(secret);
    assert!(shell.home_files_with(secret).is_empty());
    let server = Serve::start(&shell);
    let host = Api::with_token(&server, "");
    let post = |body: &str| host.request(&format!("POST {path}")).body(body.to_owned());
    let signed = |body: &str, key: &str| {
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key.as_bytes()), body.as_bytes());
        Reply::to(post(body).header("X-Hub-Signature-256", format!("sha256={}", hex::encode(signature))))
    };

    let push = |branch: &str, commit: &str| {
        json!({"ref": format!("refs/heads/{branch}"), "after": commit}).to_string()
    };
    Reply::to(post(&push("main", "a1"))).is(401);
    signed(&push("main", "a1"), "another secret").is(401);
    signed(r#"{"zen": "a ping"}"#, secret).is(202).says("it is no push");
    signed(&push("topic", "a1"), secret).is(202).says("no push to `main`");
    signed(&push("main", "0000"), secret).is(202).says("deletes its branch");
    signed("nonsense", secret).is(400);
    assert_eq!(shell.json("kedge deployments schedule list"), json!([]));

    assert_eq!(signed(&push("main", "a1"), secret).is(202).json()["started"], true);
    server.wait_for("reload_terraform_template completed");
    assert_eq!(shell.output("web", "says"), "pushed");
    assert_eq!(shell.last_execution()["created_by"], "trigger:push");
    signed(&push("main", "a1"), secret).says("delivered before");

    let form = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("payload", &push("main", "b2"))
        .finish();
    assert_eq!(signed(&form, secret).json()["started"], true);
    server.wait_for_times("reload_terraform_template completed", 2);
    assert_eq!(Reply::to(post(&push("main", "c3")).header("X-Gitlab-Token", secret)).json()["started"], true);
    server.wait_for_times("reload_terraform_template completed", 3);
    shell.ok("kedge deployments schedule disable app trigger-push");
    signed(&push("main", "d4"), secret).is(409).says("is disabled");
    shell.ok("kedge triggers delete push");
    assert_eq!(shell.json("kedge deployments schedule list"), json!([]));
    signed(&push("main", "d4"), secret).is(401);
}

#[test]
fn the_same_push_from_gitlab_is_dropped_only_as_a_redelivery() {
    let shell = Shell::new();
    shell.one_module(&crate::support::blueprints::says("x"), "");
    shell.ok("kedge install app");
    let trigger = shell.json("kedge triggers create push -d app");
    let server = Serve::start(&shell);
    let host = Api::with_token(&server, "");
    let starts = |commit: &str, headers: &[(&str, &str)]| {
        let push = json!({"ref": "refs/heads/main", "after": commit}).to_string();
        let post = host.request(&format!("POST {}", trigger["path"].as_str().unwrap())).body(push);
        let post = post.header("X-Gitlab-Token", trigger["secret"].as_str().unwrap());
        let post = headers.iter().fold(post, |post, (name, value)| post.header(*name, *value));
        Reply::to(post).is(202).json()["started"] == true
    };
    let (key, event) = ("Idempotency-Key", "X-Gitlab-Event-UUID");
    assert!(starts("a1", &[(key, "1"), (event, "x")]));
    assert!(starts("a1", &[(key, "2"), (event, "y")]));
    assert!(!starts("a1", &[(key, "1"), (event, "z")]));

    assert!(starts("a1", &[(event, "v")]) && starts("a1", &[(event, "w")]) && !starts("a1", &[(event, "v")]));
    assert_eq!(
        ["a1", "a1", "b2", "a1", "a1"].map(|commit| starts(commit, &[])),
        [true, false, true, true, false]
    );
}
