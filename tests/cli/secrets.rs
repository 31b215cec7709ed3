//! Secrets reach the module, and nothing else.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::git::Repository;
use crate::support::{Shell, keys, module};

const MASK: &str = "**********";

on_both_engines!(secrets_and_sensitive_outputs_flow_but_are_never_shown);

fn secrets_and_sensitive_outputs_flow_but_are_never_shown(shell: Shell) {
    shell.ok("kedge secrets create token -s t0ken-value");
    let database = r#"
        variable "token" {}
        resource "random_password" "admin" {
          length  = 24
          special = false
        }
        resource "terraform_data" "copy" {
          input = random_password.admin.result
          provisioner "local-exec" { command = "echo got ${var.token} and $TOKEN" }
        }
        output "token" { value = "Bearer ${var.token}" }
        output "password" {
          value     = random_password.admin.result
          sensitive = true
        }"#;
    shell.write("app/database/main.tf", database);
    shell.write("app/web/main.tf", crate::support::FILE_MODULE);
    let (token, password) = ("{get_secret: token}", "{get_attribute: [database, outputs, password, value]}");
    shell.blueprint(&format!(
        "{}{}outputs: {{password: {{value: {password}}}, url: {{value: {{concat: ['u:', {token}]}}}}}}",
        module("database", &format!("source: {{location: database}}, variables: {{token: {token}}}, environment_variables: {{TOKEN: {token}}}")),
        module("web", &format!("source: {{location: web}}, variables: {{content: {password}}}")),
    ));
    let mut shown = shell.ok("kedge install app -vv").says(&format!("got {MASK} and {MASK}")).all();
    let password = shell.read("cloud/web");
    assert_eq!(password.len(), 24);
    shell.remove("cloud/web");
    shown += &shell.workflow("refresh_terraform_resources -vv").all();
    for command in [
        "deployments outputs app",
        "node-instances list",
        "nodes get database -d app",
        "secrets list",
        "secrets get token",
    ] {
        shown += &shell.ok(&format!("kedge {command}; kedge {command} --json")).all();
    }
    shown += &shell.read("engine-calls");
    for secret in [password.as_str(), "t0ken-value"] {
        assert!(!shown.contains(secret), "{secret} is in:\n{shown}");
        assert_eq!(shell.home_files_with(secret), [""; 0].map(std::path::PathBuf::from));
    }
    assert_eq!(shell.json("kedge deployments outputs app")["password"]["value"], MASK);
    let revealed = shell.json("kedge deployments outputs app --show-secrets");
    assert_eq!([&revealed["password"]["value"], &revealed["url"]["value"]], [&password, "u:t0ken-value"]);
}

#[test]
fn a_failed_run_leaves_no_secret_in_its_error_or_on_disk() {
    let shell = Shell::new();
    shell.ok("kedge secrets create token -s t0ken-value");
    let main = r#"
        variable "token" {}
        resource "terraform_data" "fails" {
          provisioner "local-exec" { command = "echo ${var.token}; false" }
        }"#;
    shell.one_module(main, "variables: {token: {get_secret: token}}");
    shell.fails("kedge install app").says("provisioner error").lacks("t0ken-value");
    assert!(!format!("{} {:?}", shell.last_execution(), shell.last_events()).contains("t0ken-value"));
    assert!(shell.home_files_with("t0ken-value").is_empty());
}

#[test]
fn a_password_given_to_a_reload_or_as_an_input_is_masked() {
    let (shell, server) = (Shell::new(), crate::support::http::Server::start());
    server.put("/main.tf", crate::support::blueprints::says("hi"));
    let source = format!("{{location: '{}', username: ci, password: PASSWORD}}", server.url("/main.tf"));
    let web = module("web", &format!("source: {}", source.replace("PASSWORD", "{get_input: password}")));
    shell.blueprint(&format!("{web}inputs: {{password: {{}}}}"));
    shell.ok("kedge install app -i password=hunter2");
    shell.write("reload.yaml", &format!("source: {}", source.replace("PASSWORD", "hunter3")));
    shell.workflow("reload_terraform_template -p reload.yaml -v").lacks("hunter3");
    assert_eq!(shell.last_execution()["parameters"]["source"]["password"], MASK);
    shell.workflow(&format!(
        "reload_terraform_template -p \"source={}\"",
        source.replace("PASSWORD", "hunter4")
    ));
    assert_eq!(shell.last_execution()["parameters"]["source"]["password"], MASK);
    assert_eq!(shell.json("kedge deployments inputs app"), json!({"password": MASK}));
}

#[test]
fn a_destroy_falls_back_to_a_secret_that_has_been_rotated() {
    let shell = Shell::new();
    shell.write("valid", "old-key");
    shell.ok("kedge secrets create key -f valid");
    let main = r#"
        variable "key" {
          validation {
            condition     = var.key == file("@ROOT@/valid")
            error_message = "The key has expired."
          }
        }"#;
    shell
        .one_module(&format!("{main}{}", crate::support::FILE_MODULE), "variables: {key: {get_secret: key}}");
    shell.ok("kedge install app");
    shell.write("valid", "new-key");
    shell.ok("kedge secrets update key -f valid");
    shell.workflow("refresh_terraform_resources").says("trying the current ones");
    shell.ok("kedge uninstall app");
    assert_eq!(shell.cloud(), [""; 0]);
}

#[test]
fn a_destroy_needs_no_secret_that_has_been_deleted() {
    let shell = Shell::new();
    shell.ok("kedge secrets create content -s hunter2");
    shell.one_module(crate::support::FILE_MODULE, "variables: {content: {get_secret: content}}");
    shell.ok("kedge install app && kedge secrets delete content");
    shell
        .fails("kedge executions start reload_terraform_template -d app")
        .says("kedge secrets create content");
    shell.ok("kedge uninstall app");
    assert_eq!(shell.cloud(), [""; 0]);
}

#[test]
fn secrets_are_created_changed_moved_and_deleted() {
    let shell = Shell::new();
    shell.ok(r#"kedge secrets create token -s "-it's; one" && kedge secrets create login --dict -s '{"user": "ci"}'"#);
    shell.fails("kedge secrets create token -s two").says("add `-u`");
    shell.fails("kedge secrets create zones --list -s two").says("not a JSON array");
    shell.fails("kedge secrets update tokne -s two").says("did you mean `token`?");
    assert_eq!(shell.json("kedge secrets get token")["value"], MASK);
    assert_eq!(shell.json("kedge secrets get token --show-secrets")["value"], "-it's; one");
    shell.ok("printf two | kedge secrets create token -u -f /dev/stdin");
    assert_eq!(
        keys(&shell.json("kedge secrets list")[0]),
        [
            "created_at",
            "created_by",
            "is_hidden_value",
            "key",
            "provider_name",
            "tenant_name",
            "updated_at",
            "visibility"
        ]
    );

    shell.ok("kedge secrets export --non-encrypted && kedge secrets delete login && kedge secrets update token -s three");
    shell.ok("kedge secrets import -i secrets.json").says("Imported 1 secret. Kept `token`");
    assert_eq!(shell.json("kedge secrets get login --show-secrets")["value"], json!({"user": "ci"}));
    shell.ok("kedge secrets import -i secrets.json --override-collisions");
    assert_eq!(shell.json("kedge secrets get token --show-secrets")["value"], "two");
}

#[test]
fn the_home_is_private_and_opens_only_with_its_key() {
    let shell = Shell::new();
    shell.ok("kedge secrets create token -s hunter2");
    let mode = |path: &str| std::fs::metadata(shell.path(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode("home"), mode("home/kedge.db"), mode("home/secret.key")], [0o700, 0o600, 0o600]);
    shell
        .fails("KEDGE_SECRET_KEY=other kedge secrets list")
        .says("the key in KEDGE_SECRET_KEY is not the one");
    shell.ok("mv home/secret.key key");
    shell.fails("kedge secrets list").says("secret.key is missing");
    shell.ok("KEDGE_SECRET_KEY=$(cat key) kedge secrets get token --show-secrets").says("hunter2");
}

#[test]
fn a_secret_given_to_a_reload_is_read_anew_and_its_old_value_stays_masked() {
    let shell = Shell::new();
    let main = r#"
        variable "key" { default = "none" }
        resource "terraform_data" "keeps_the_first" {
          count = var.key == "none" ? 0 : 1
          input = var.key
          lifecycle { ignore_changes = [input] }
        }
        resource "terraform_data" "keyed" { for_each = toset([var.key]) }
        output "keyed" { value = { (var.key) = 1 } }"#;
    shell.one_module(main, "backend: {credentials: {TOKEN: literal-token}}");
    shell.ok("kedge secrets create key -s first-key && kedge install app");
    shell.workflow("reload_terraform_template -p 'variables={key: {get_secret: key}}'").lacks("first-key");
    shell.ok("kedge secrets update key -s second-key");
    shell.workflow("reload_terraform_template").lacks("-key");
    assert_eq!(shell.output("web", "keyed"), json!({"second-key": 1}));
    shell.workflow("refresh_terraform_resources");
    let shown = shell.ok("kedge node-instances list --json; kedge nodes get web -d app; kedge state diff 1 3 -d app -n web --json");
    shown.lacks("first-key").lacks("second-key").lacks("literal-token");
}

#[test]
fn outputs_go_to_secrets_and_are_obfuscated_as_asked() {
    let shell = Shell::new();
    let outputs = r#"
        output "plain" { value = "in clear" }
        output "hosts" { value = ["a", "b"] }
        output "password" {
          value     = "hunter2"
          sensitive = true
        }"#;
    shell.write("app/database/main.tf", outputs);
    shell.write("app/web/main.tf", crate::support::FILE_MODULE);
    let stored = "store_output_secrets: {password: db_password, hosts: db_hosts}";
    shell.blueprint(
        &[
            module("database", &format!("source: {{location: database}}, {stored}")),
            module("hidden", "source: {location: database}, obfuscate_sensitive: true"),
            module("web", "source: {location: web}, variables: {content: {get_secret: db_password}}"),
            crate::support::blueprints::depends_on("database"),
        ]
        .concat(),
    );
    shell.ok("kedge install app").lacks("hunter2");
    assert_eq!(shell.read("cloud/web"), "hunter2");
    assert_eq!(shell.json("kedge secrets get db_hosts --show-secrets")["value"], r#"["a","b"]"#);
    for node in ["database", "hidden"] {
        let outputs =
            &shell.json(&format!("kedge node-instances list -n {node}"))[0]["runtime_properties"]["outputs"];
        assert_eq!([&outputs["password"], &outputs["plain"]["value"]], [MASK, "in clear"]);
    }

    shell
        .blueprint(&module("database", "source: {location: database}, store_output_secrets: {pasword: key}"));
    shell.fails("kedge install app -b typo").says("did you mean `password`?");
}

#[test]
fn what_feeds_a_source_that_is_not_read_yet_is_masked_until_it_is() {
    let shell = Shell::new();
    let source = |name: &str| {
        format!(
            "variable \"{name}\" {{ sensitive = true }}\nvariable \"region\" {{}}\nvariable \"size\" {{}}"
        )
    };
    let repository = Repository::init(shell.path("remote"));
    repository.commit(&[("main.tf", &source("login")), ("next/main.tf", &source("login"))]);
    let variables =
        "login: {get_input: login}, region: {concat: [eu-, {get_input: zone}]}, size: {get_input: size}";
    let web = module(
        "web",
        &format!("source: {{location: 'git::file://@ROOT@/remote'}}, variables: {{{variables}}}"),
    );
    shell.blueprint(&format!(
        "{web}inputs: {{login: {{}}, zone: {{}}, size: {{default: small}}}}
labels: {{zone: {{values: [{{get_input: zone}}]}}}}
outputs: {{login: {{value: {{get_input: login}}}}, zone: {{value: {{get_input: zone}}}}}}"
    ));
    shell.ok("kedge blueprints upload app -b app && kedge deployments create app -b app -i login=hunter22 -i zone=north");
    let shown = || {
        let commands =
            ["deployments inputs app", "deployments outputs app", "nodes get web -d app", "executions list"];
        commands.map(|command| shell.ok(&format!("kedge {command} --json")).stdout).concat()
    };
    assert!(!shown().contains("hunter22") && !shown().contains("north") && shown().contains("small"));
    shell.ok("kedge deployments inputs app --show-secrets").says("hunter22");

    shell.workflow("install").lacks("hunter22");
    assert!(!shown().contains("hunter22") && shown().contains("eu-north"), "{}", shown());
    assert_eq!(shell.json("kedge deployments outputs app")["zone"]["value"], "north");

    // A reload that fails to fetch its source learns nothing of it.
    let reload = |path: &str| {
        format!(
            "kedge executions start reload_terraform_template -d app -p source_path={path} -p 'variables={{login: hunter33, extra: hunter44, region: west}}'"
        )
    };
    shell.fails(&reload("missing"));
    assert_eq!(shell.last_execution()["parameters"]["variables"]["extra"], MASK);
    shell.ok(&reload("next").replace(" extra: hunter44,", ""));
    assert_eq!(shell.last_execution()["parameters"]["variables"], json!({"login": MASK, "region": "west"}));
}

#[test]
fn no_script_label_or_broken_source_shows_what_may_be_sensitive() {
    let shell = Shell::new();
    let main =
        "variable \"login\" { sensitive = true }\nvariable \"name\" {}\noutput \"name\" { value = var.name }";
    let repository = Repository::init(shell.path("remote"));
    repository.commit(&[("main.tf", main), ("z.tf", "resource \"x\" {")]);
    shell.write("app/pre.sh", "ctx logger info \"using $PW\"; ctx instance runtime-properties pw $PW; ctx instance runtime-properties zone $ZONE");
    shell.write("app/net/main.tf", "resource \"terraform_data\" \"a\" {}");
    let name = "{concat: [{get_input: zone}, '-', {get_attribute: [net, resources, a, instances, 0, attributes, id]}]}";
    let config = format!(
        "source: {{location: 'git::file://@ROOT@/remote'}}, variables: {{login: {{get_input: login}}, name: {name}}}"
    );
    shell.blueprint(&format!(
        "{}{}{}  pre:
    type: cloudify.nodes.Root
    interfaces: {{cloudify.interfaces.lifecycle: {{create: {{implementation: pre.sh, inputs: {{PW: {{get_input: login}}, ZONE: {{get_input: zone}}}}}}}}}}
inputs: {{login: {{}}, zone: {{}}}}
labels: {{careless: {{values: [{{get_input: login}}]}}}}",
        module("net", "source: {location: net}"),
        module("web", &config),
        crate::support::blueprints::depends_on("pre"),
    ));
    shell.fails("kedge install app -i login=hunter22 -i zone=north").says("using").lacks("hunter22");
    let shown = "kedge deployments inputs app && kedge node-instances list -d app --json";
    shell.ok(&format!("{shown} && kedge events list {}", shell.last_execution_id())).lacks("hunter22");

    repository.commit(&[("z.tf", "")]);
    shell.workflow("install");
    shell
        .ok(&format!("{shown} && kedge deployments list"))
        .says(r#""zone":"north""#)
        .says(r#""value":"north-"#)
        .lacks("hunter22");
}
