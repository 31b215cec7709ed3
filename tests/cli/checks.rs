//! Checks before an apply, with scripts in the place of the checkers. `system/checks.rs` has the real ones.

use crate::support::http::Server;
use crate::support::{FILE_MODULE, Shell, archives, module, wait_until};

/// Prints a report as tfsec does, with a finding if a variable says `bad`.
const TFSEC: &str = r#"echo "$*" >> @ROOT@/tfsec-calls
for arg; do case $arg in --tfvars-file=*) vars=${arg#*=};; --config-file=*) cp "${arg#*=}" @ROOT@/config;; esac; done
said=$(grep -o 'bad[a-z-]*' "$vars") || { echo '{"results": null}'; exit; }
echo '{"results": [{"rule_id": "AVD-1", "long_id": "no-bad", "description": "it is '$said'", "status": 0,
  "location": {"filename": "'$PWD'/main.tf", "start_line": 4}}]}'; exit 1"#;
const FINDING: &str = "main.tf:4: no-bad: it is bad";

/// The Module `web`, made of `main_tf`, with `properties` and the input `content`.
pub fn checked(shell: &Shell, main_tf: &str, properties: &str) {
    shell.write("app/web/main.tf", main_tf);
    let web = module("web", "source: {location: web}, variables: {content: {get_input: content}}");
    let web = web.replace("    properties:\n", &format!("    properties:\n      {properties}\n"));
    shell.blueprint(&format!("{web}inputs: {{content: {{default: one}}}}"));
}

fn with_tfsec(settings: &str) -> Shell {
    let shell = Shell::new();
    shell.write_script("bin/tfsec", TFSEC);
    checked(&shell, FILE_MODULE, &format!("tfsec_config: {{enable: true, {settings}}}"));
    shell
}

#[test]
fn a_finding_stops_an_install_before_the_plan_and_shows_no_secret() {
    let shell = with_tfsec("config: {exclude: [a]}, flags_override: [{minimum_severity: HIGH}, --debug]");
    shell.ok("kedge secrets create word -s bad-and-secret");
    let ran = shell.fails(r#"kedge install app -i '{"content": {"get_secret": "word"}}'"#);
    ran.says("tfsec found 1 problem").says("main.tf:4: no-bad: it is ").lacks("bad-and-secret");
    assert!(!shell.engine_calls().iter().any(|call| call == "plan" || call == "apply"));
    assert!(shell.read("tfsec-calls").ends_with("--minimum-severity=HIGH --debug\n"));
    assert_eq!(shell.read("config"), r#"{"exclude":["a"]}"#);
    assert!(shell.home_files_with("bad-and-secret").is_empty());
    shell.ok("kedge uninstall app");
}

#[test]
fn every_route_to_an_apply_is_checked_and_no_other() {
    let shell = with_tfsec("");
    shell.ok("kedge install app");
    assert!(!shell.engine_calls().contains(&"plan".to_owned()));
    let start = "kedge executions start -d app -p 'variables={content: bad}'";
    for line in [
        &format!("{start} reload_terraform_template"),
        &format!("{start} reload_terraform_template -p destroy_previous=true"),
        &format!("{start} terraform_plan"),
        &format!("{start} import_terraform_resource -p resource_address=a.b -p resource_id=c"),
        "kedge plan app -i content=bad",
        "kedge deployments update app -i content=bad",
    ] {
        shell.fails(line).says(FINDING);
        assert_eq!(shell.read("cloud/web"), "one", "{line}");
    }
    shell.ok("kedge deployments update app -i content=two");
    shell.write_script("bin/tfsec", "echo the rules are broken >&2; exit 3");
    shell.fails("kedge rollback app --to 1").says("gave no report").says("the rules are broken");
    assert_eq!(shell.read("cloud/web"), "two");

    shell.remove("bin/tfsec");
    shell.workflow("refresh_terraform_resources");
    shell.run("kedge drift check app").lacks("tfsec");
    shell.ok("kedge uninstall app");
    assert!(shell.cloud().is_empty());
}

#[test]
fn soft_fail_makes_warnings_of_findings_but_not_of_a_missing_report() {
    let shell = with_tfsec("flags_override: [soft_fail]");
    shell.ok("kedge install app -i content=bad").says(FINDING);
    for body in ["echo fine", "echo {}", "echo '{\"results\": []}'; exit 1", "kill -9 $$"] {
        shell.write_script("bin/tfsec", body);
        shell.fails("kedge executions start -d app reload_terraform_template").says("tfsec gave no report");
    }
}

#[test]
fn a_checker_is_downloaded_once_as_an_archive_or_bare() {
    let (shell, server) = (Shell::new(), Server::start());
    let script = |report: &str| format!("#!/bin/sh\necho '{report}'\n");
    let tflint = archives::Entry::file("tflint", script(r#"{"issues": [], "errors": []}"#));
    server.put("/tflint.zip", archives::zip(&[archives::Entry::file("LICENSE", ""), tflint]));
    server.put("/tfsec-linux", script(r#"{"results": []}"#));
    let setting =
        |name, path| format!("{name}_config: {{enable: true, installation_source: '{}'}}", server.url(path));
    let settings = [setting("tflint", "/tflint.zip"), setting("tfsec", "/tfsec-linux")];
    checked(&shell, FILE_MODULE, &settings.join("\n      "));
    shell.ok("kedge install app").says("tflint found nothing").says("tfsec found nothing");
    assert_eq!([server.hits("/tflint.zip"), server.hits("/tfsec-linux")], [1, 1]);
}

#[test]
fn a_missing_checker_stops_an_install_before_any_node() {
    let shell = with_tfsec("executable_path: /nowhere/tfsec");
    shell.fails("kedge install app").says("`tfsec_config`: there is no program `/nowhere/tfsec`");
    assert!(!shell.engine_calls().contains(&"init".to_owned()));
}

#[test]
fn a_cancel_reaches_a_checker() {
    let shell = with_tfsec("");
    shell.write_script("bin/tfsec", "touch @ROOT@/waiting; exec sleep 600");
    let mut install = shell.spawn("kedge install app");
    wait_until("the checker runs", || shell.exists("waiting"));
    shell.ok(&format!("kedge executions cancel {} --force", shell.last_execution_id()));
    wait_until("the install ends", || install.try_wait().unwrap().is_some());
    assert_eq!(shell.last_execution()["status"], "cancelled");
    assert!(shell.cloud().is_empty());
}

#[test]
fn a_check_runs_by_itself_whether_or_not_it_is_enabled() {
    let shell = with_tfsec("");
    checked(&shell, FILE_MODULE, "tfsec_config: {enable: false}");
    let operation = "kedge executions start -d app execute_operation -p operation=terraform";
    shell.ok("kedge blueprints upload app && kedge deployments create app -b app -i content=bad");
    shell.fails(&format!("{operation}.tfsec")).says(FINDING);
    shell.workflow("install");
    shell.fails(&format!("{operation}.tfsec")).says(FINDING);
    let soft = "-p 'operation_kwargs={tfsec_config: {flags_override: [soft-fail]}}'";
    shell.ok(&format!("{operation}.tfsec {soft}")).says(FINDING);

    shell.fails(&format!("{operation}.terratag")).says("`terraform.terratag` is not supported");
    shell.fails("kedge executions start -d app run_infracost").says("`run_infracost` is not supported");
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    let shell = Shell::new();
    for (properties, named) in [
        ("infracost_config: {enable: true}", "`infracost_config.enable` is not supported"),
        (
            "tflint_config: {enable: true, flags_override: [fix]}",
            "`tflint_config.flags_override[0]` sets `fix`",
        ),
        ("tflint_config: {enable: true, flags_override: force}", "must be a list"),
        ("tflint_config: {enable: true, config: [{type_name: rules}]}", "did you mean `rule`?"),
        ("tflint_config: {enable: true, config: [{type_name: rule}]}", "config[0].option_name` is missing"),
        ("tfsec_config: {enable: true, executable_path: bin/tfsec}", "is relative"),
        ("opa_config: {enable: true}", "`opa_config.policy_bundles` is empty"),
        ("opa_config: {enable: true, policy_bundles: [{name: a}]}", "policy_bundles[0]` has no `location`"),
    ] {
        checked(&shell, FILE_MODULE, properties);
        shell.fails("kedge blueprints validate app").says(named);
    }
    checked(&shell, FILE_MODULE, "");
    let mapped = "interfaces: {terraform: {terratag: tf.cloudify_tf.tasks.terratag}}\n    relationships";
    shell.write(
        "app/blueprint.yaml",
        &shell.read("app/blueprint.yaml").replace("relationships:", &format!("{mapped}:")),
    );
    shell.fails("kedge blueprints validate app").says("cannot run `tf.cloudify_tf.tasks.terratag`");
    checked(&shell, FILE_MODULE, "terratag_config: {enable: {get_input: content}}");
    shell.ok("kedge blueprints upload app");
    shell
        .fails(r#"kedge deployments create app -b app -i '{"content": true}'"#)
        .says("`terratag_config.enable`");

    let shell = with_tfsec("flags_override: [{token: {get_secret: word}}]");
    shell.ok("kedge secrets create word -s hidden-word");
    shell.fails("kedge install app").says("holds a secret").lacks("hidden-word");
}

#[test]
fn a_switch_that_is_neither_true_nor_false_is_refused() {
    let shell = with_tfsec("flags_override: ['soft_fail=no']");
    shell.fails("kedge blueprints validate app").says("`soft-fail` is set to `no`");
}
