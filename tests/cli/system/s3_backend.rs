//! The `s3` backend, on moto.

use serde_json::{Value as Json, json};

use crate::support::blueprints::says;
use crate::support::moto::Moto;
use crate::support::{FILE_MODULE, Shell};

on_both_engines!(a_state_moves_to_s3_and_back_with_nothing_lost, each_workspace_has_a_state_of_its_own_in_s3);

fn with_bucket(shell: &Shell) -> (Moto, Json) {
    let moto = Moto::start(shell);
    moto.call(shell, "s3", "create_bucket(Bucket='states')");
    let options = json!({
        "bucket": "states", "key": "web.tfstate", "region": "us-east-1", "use_path_style": true,
        "endpoints": {"s3": moto.url, "sts": moto.url, "iam": moto.url},
        "skip_credentials_validation": true, "skip_metadata_api_check": true, "skip_requesting_account_id": true,
    });
    let credentials = json!({"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": {"get_secret": "aws"}});
    shell.ok("kedge secrets create aws -s hunter2");
    (moto, json!({"name": "s3", "options": options, "credentials": credentials}))
}

fn resources_in(shell: &Shell, moto: &Moto, key: &str) -> usize {
    let text =
        moto.call(shell, "s3", &format!("get_object(Bucket='states', Key='{key}')['Body'].read().decode()"));
    serde_json::from_str::<Json>(text.as_str().unwrap()).unwrap()["resources"].as_array().unwrap().len()
}

fn a_state_moves_to_s3_and_back_with_nothing_lost(shell: Shell) {
    let (moto, backend) = with_bucket(&shell);
    let main = "variable \"n\" { default = 1 }\nresource \"terraform_data\" \"it\" { count = var.n }\n";
    shell.one_module(
        &format!("{main}output \"first\" {{ value = terraform_data.it[0].id }}{FILE_MODULE}"),
        "",
    );
    shell.ok("kedge install app");
    let first = shell.output("web", "first");

    shell.write("to-s3.json", &json!({"backend": backend}).to_string());
    shell.workflow("migrate_state -p to-s3.json").says("with 2 resources").lacks("hunter2");
    assert_eq!(resources_in(&shell, &moto, "web.tfstate"), 2);
    shell.workflow("reload_terraform_template -p 'variables={n: 2}'");
    shell.ok("kedge drift check app");

    shell.workflow("migrate_state -p 'backend={name: local}'").says("with 3 resources");
    drop(moto);
    shell.workflow("reload_terraform_template");
    assert_eq!(shell.output("web", "first"), first);
    assert!(shell.home_files_with("hunter2").is_empty());
    shell.ok("kedge uninstall app");
    assert!(shell.cloud().is_empty());
}

fn each_workspace_has_a_state_of_its_own_in_s3(shell: Shell) {
    let (moto, mut backend) = with_bucket(&shell);
    let main = format!("resource \"terraform_data\" \"it\" {{}}\n{}", says("${terraform.workspace}"));
    for (deployment, workspace) in [("app", "prod"), ("second", "test")] {
        shell.one_module(&main, &format!("workspace: {workspace}, backend: {backend}"));
        shell.ok(&format!("kedge install app -b {deployment} -d {deployment}"));
        assert_eq!(resources_in(&shell, &moto, &format!("env:/{workspace}/web.tfstate")), 1);
    }
    assert_eq!(shell.output("web", "says"), "prod");
    backend["options"]["workspace_key_prefix"] = "env:".into();
    shell.one_module(&main, &format!("workspace: test, backend: {backend}"));
    shell.fails("kedge install app -b third -d third").says("deployment `second`");
    shell.ok("kedge drift check app && kedge uninstall app");
    assert_eq!(resources_in(&shell, &moto, "env:/test/web.tfstate"), 1);
}

#[test]
fn a_server_may_get_a_new_name_but_another_one_is_refused() {
    let shell = Shell::new();
    let (moto, backend) = with_bucket(&shell);
    let other = Moto::start(&shell);
    other.call(&shell, "s3", "create_bucket(Bucket='states')");
    let at =
        |url: &str| shell.one_module(FILE_MODULE, &format!("backend: {backend}").replace(&moto.url, url));
    at(&moto.url);
    shell.ok("kedge install app");
    at(&other.url);
    shell.fails("kedge apply app").says("another server, which does not have that state");
    at(&format!("{}/", moto.url));
    shell.ok("kedge apply app && kedge uninstall app");
    assert_eq!(resources_in(&shell, &moto, "web.tfstate"), 0);
}

#[test]
fn a_lock_file_that_was_left_behind_is_released_with_the_command_that_is_shown() {
    let shell = Shell::new();
    let (moto, mut backend) = with_bucket(&shell);
    backend["options"]["use_lockfile"] = true.into();
    shell.one_module(FILE_MODULE, &format!("backend: {backend}"));
    shell.ok("kedge install app");
    moto.call(
        &shell,
        "s3",
        r#"put_object(Bucket='states', Key='web.tfstate.tflock', Body='{"ID": "41d3-stale"}')"#,
    );

    let said = shell.fails("kedge uninstall app").all();
    let command = said.lines().find_map(|line| line.split_once("release it: ")).expect(&said).1;
    shell.ok(&format!("{command} && kedge uninstall app"));
}
