//! The settings of `resource_config` that shape a run.

use serde_json::json;

use crate::support::blueprints::{FILES, WAITS};
use crate::support::git::Repository;
use crate::support::http::Server;
use crate::support::{FILE_MODULE, Shell};

on_both_engines!(
    targets_limit_an_apply_and_not_a_destroy,
    variable_files_come_from_anywhere_and_inline_variables_win,
    text_is_read_as_the_list_or_map_that_a_variable_needs,
    providers_are_configured_from_the_blueprint,
);

fn targets_limit_an_apply_and_not_a_destroy(shell: Shell) {
    shell.one_module(&format!("{FILE_MODULE}{FILES}"), "");
    shell.ok("kedge install app");

    let config = "targets: [local_file.conf], variables: {content: two, n: 2}";
    shell.one_module(&format!("{FILE_MODULE}{FILES}"), config);
    shell.ok("kedge apply app");
    assert_eq!((shell.read("cloud/web"), shell.cloud().len()), ("two".to_owned(), 2));
    shell.ok("kedge drift check app");
    shell.ok("kedge uninstall app");
    assert!(shell.cloud().is_empty());
}

#[test]
fn a_target_that_matches_nothing_is_an_error() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "targets: [local_file.cnof]");
    shell.fails("kedge install app").says("local_file.cnof");
    assert!(shell.cloud().is_empty());
}

fn variable_files_come_from_anywhere_and_inline_variables_win(shell: Shell) {
    let names = ["a", "b", "c", "d", "e", "f"];
    let declared = names.map(|name| format!("variable \"{name}\" {{}}\n")).concat();
    let from = |first: usize, text: &str| -> String {
        names[first..].iter().map(|name| format!("{name} = \"{text}\"\n")).collect()
    };
    let server = Server::start();
    shell.write("app/web/base.tfvars", &from(0, "tfvars"));
    shell.write("app/web/env/prod.tfvars", &from(1, "module"));
    shell.write("app/values.tfvars", &format!("\u{feff}{}", from(2, "blueprint")));
    server.put("/v.tfvars.json", br#"{"d": "url", "e": "url", "f": "url"}"#);
    Repository::init(shell.path("values.git")).commit(&[("env/x.tfvars", &from(4, "git"))]);
    let files = format!(
        "[env/prod.tfvars, {{location: values.tfvars}}, '{}', {{location: 'git::file://@ROOT@/values.git', path: env/x.tfvars}}]",
        server.url("/v.tfvars.json")
    );
    shell.one_module(
        &format!("{declared}output \"all\" {{ value = [var.a, var.b, var.c, var.d, var.e, var.f] }}"),
        &format!("tfvars: base.tfvars, var_files: {files}, variables: {{f: inline}}"),
    );
    shell.ok("kedge install app");
    assert_eq!(shell.output("web", "all"), json!(["tfvars", "module", "blueprint", "url", "git", "inline"]));

    // They are stored with the source.
    drop(server);
    shell.ok("rm -rf values.git app; kedge uninstall app");
}

#[test]
fn a_missing_variables_file_is_named() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "var_files: [prod.tfvars]");
    shell.fails("kedge install app").says("`prod.tfvars`, and the module has no such file");
}

fn text_is_read_as_the_list_or_map_that_a_variable_needs(shell: Shell) {
    let module = r#"
variable "zones" { type = list(string) }
variable "tags" { type = map(string) }
variable "ports" { type = set(number) }
variable "policy" { type = string }
output "all" { value = [var.zones, var.tags, var.ports, var.policy] }"#;
    let variables = r#"zones: '[a, b]', tags: '{env = "prod"}', ports: '[80, 443]', policy: '{"a": 1}'"#;
    shell.one_module(module, &format!("variables: {{{variables}}}"));
    shell.ok("kedge install app");
    assert_eq!(shell.output("web", "all"), json!([["a", "b"], {"env": "prod"}, [80, 443], r#"{"a": 1}"#]));
    shell
        .fails("kedge executions start reload_terraform_template -d app -p 'variables={zones: \"[a\"}'")
        .says("zones");
}

fn providers_are_configured_from_the_blueprint(shell: Shell) {
    let module = r#"
resource "local_file" "conf" {
  provider = files.second
  filename = "@ROOT@/cloud/web"
  content  = "one"
}"#;
    shell.write("app/web/provider.tf", "provider \"replaced\" {}");
    let provider =
        "provider: {providers: [{name: files, options: {}}, {name: files, options: {alias: second}}]}";
    let required = |version: &str| {
        format!(
            "required_providers: {{required_providers: {{files: {{source: hashicorp/local, version: '{version}'}}}}}}"
        )
    };
    shell.one_module(module, &format!("{provider}, {}", required("> 99")));
    shell.fails("kedge install app").says("> 99");
    shell.one_module(module, &format!("{provider}, {}", required(">= 2")));
    shell.ok("kedge install app -d second -b second");
    assert_eq!(shell.cloud(), ["web"]);
}

#[test]
fn flags_reach_the_commands_that_take_them() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "flags_override: [compact_warnings, {parallelism: 3}, '-lock-timeout=5s']");
    shell.ok("kedge install app");
    let calls = shell.read("engine-calls");
    let call = |command: &str| calls.lines().find(|line| line.starts_with(command)).unwrap();
    assert!(call("init").contains("-lock-timeout=5s") && !call("init").contains("-parallelism"));
    assert!(call("apply").contains("-compact-warnings -parallelism=3 -lock-timeout=5s"), "{calls}");
    shell.ok("kedge drift check app && kedge uninstall app");

    shell.one_module(FILE_MODULE, "flags_override: [{var: a=b}]");
    shell.fails("kedge blueprints validate app").says("`-var` in `flags_override`").says("use `variables`");
}

#[test]
fn skip_refresh_trusts_the_state_except_in_a_drift_check() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "skip_refresh: true");
    shell.ok("kedge install app");
    shell.remove("cloud/web");
    shell.workflow("reload_terraform_template");
    assert!(shell.cloud().is_empty());
    shell.run("kedge drift check app").exits(2).says("local_file.conf");
}

#[test]
fn a_timeout_stops_the_engine_and_keeps_what_it_made() {
    let shell = Shell::new();
    shell.one_module(WAITS, "timeout: 8");
    shell.fails("kedge install app").says("timed out");
    assert_eq!(shell.read("cloud/first"), "made\n");
    shell.ok("kedge state pull -d app -n web").says("\"first\"");

    shell.one_module(WAITS, "timeout: soon");
    shell.fails("kedge blueprints validate app").says("timeout");
}

#[test]
fn a_secret_that_is_read_as_another_type_stays_one() {
    let shell = Shell::new();
    let main = "variable \"keys\" { default = [] }\nvariable \"n\" { type = number }\noutput \"all\" { value = [var.keys[0], var.n + 1] }";
    shell.one_module(main, "variables: {keys: {get_secret: keys}, n: {get_secret: n}}");
    shell.ok(r#"echo 41 > n; kedge secrets create n -f n; kedge secrets create keys -s '["first-key"]'"#);
    shell.ok("kedge install app && kedge node-instances list -d app --json").lacks("first-key");
    assert_eq!(shell.output("web", "all"), json!(["first-key", 42]));
}
