//! Tokens that are limited to some deployments and secrets. `system/workers/scopes.rs` has those with a tag.

use serde_json::json;

use crate::remote::with_token;
use crate::support::api::Api;
use crate::support::blueprints::with_engine;
use crate::support::{Shell, module};

const TEAM: &str = "--deployments 'a-*' --secrets 'a-*'";

/// The shared blueprint `app`, the deployments `a-1` and `prod`, and a secret for each.
fn furnished() -> Shell {
    let shell = Shell::new().served();
    let main = "variable \"size\" {}\noutput \"says\" { value = var.size }\n";
    shell.write("app/web/main.tf", main);
    shell.write("app/other/main.tf", main);
    let config = "source: {location: {get_input: from}}, variables: {size: {get_input: size}}, \
                  environment_variables: {REGION: {get_input: region}}";
    let rest = "inputs: {size: {default: small}, from: {default: web}, region: {default: east}}
capabilities: {says: {value: {get_attribute: [web, outputs, says, value]}}}";
    shell.blueprint(&(module("web", config) + rest));
    shell.ok("kedge secrets create a-key -s of-team-a && kedge secrets create prod-key -s of-production");
    shell.ok("kedge install app -b app -d prod -i size=production-size && kedge deployments create a-1 -b app -i region=west");
    shell
}

#[test]
fn a_scoped_operator_reaches_only_its_own_and_chooses_no_code() {
    let shell = furnished();
    let team = with_token(&shell, "team", &format!("--role operator {TEAM}"));
    let (ok, fails) = (
        |line: &str| shell.ok(&format!("{team} {line}")),
        |line: &str| shell.fails(&format!("{team} {line}")),
    );

    ok("kedge executions start install -d a-1 && kedge deployments update a-1 -i 'size={get_secret: a-key}'");
    ok("kedge deployments create a-2 -b app -i 'size: {get_capability: [a-1, says]}' -i from=web");
    let lists = [
        "deployments",
        "executions",
        "plans",
        "nodes",
        "node-instances",
        "secrets",
        "audit",
        "deployments schedule",
    ];
    for list in lists {
        ok(&format!("kedge {list} list --json")).lacks("prod");
    }
    ok("kedge blueprints get app && kedge drift check --all && kedge deployments history")
        .lacks("prod")
        .says("a-1: clean");
    fails("kedge deployments outputs a-prod").lacks("`prod`");

    for line in [
        "state pull -d prod -n web",
        "state list -d prod -n web --deleted",
        "uninstall prod",
        "promote prod a-1",
        "drift check prod",
        "deployments create b-1 -b app",
        "deployments create a-3 -b app --labels csys-obj-parent:prod",
        "deployments create a-3 -b app -i 'size: {get_capability: [prod, says]}'",
        "deployments update a-1 -i 'size: {get_secret: prod-key}'",
        "deployments update a-1 -i 'size: {get_secret: missing}'",
        "deployments schedule create a-1 reload_terraform_template -s +1h -p 'variables: {size: {get_secret: prod-key}}'",
    ] {
        fails(&format!("kedge {line}")).says("outside the scope of the token `team`");
    }
    fails("kedge deployments update a-1 -i 'size: {get_secret: {get_sys: [deployment, name]}}'")
        .says("without naming it");

    ok("kedge state pull -d a-1 -n web > pulled");
    let web = shell.json("kedge node-instances list -d a-1 -n web")[0]["id"].take();
    for line in [
        "blueprints upload app -b own",
        "apply app -d a-1",
        "deployments create a-3 -b app -i from=other",
        "deployments update a-1 -i region=north",
        "executions start reload_terraform_template -d a-1 -p source=other",
        "executions start reload_terraform_template -d a-1 -p 'environment_variables={A: b}'",
        "executions start update_terraform_binary -d a-1 -p installation_source=/bin/sh",
        "executions start execute_operation -d a-1 -p 'operation=terraform.reload;operation_kwargs={source: other}'",
        "state push pulled -d a-1 -n web --force",
        &format!("node-instances update-runtime {web} -p a=b"),
    ] {
        fails(&format!("kedge {line}")).says("is scoped and has no tag");
    }
    let settings = "  settings: {type: Settings, properties: {where: {get_input: from}}}
node_types: {Settings: {derived_from: cloudify.nodes.Root, properties: {where: {}}}}
inputs: {from: {default: web}}";
    shell.blueprint(&(module("web", "source: {location: {get_attribute: [settings, where]}}") + settings));
    shell.ok("kedge blueprints upload app -b indirect");
    fails("kedge deployments create a-3 -b indirect -i from=other")
        .says("sets `resource_config.source` of `web`");
    fails("kedge blueprints delete app").says("shared blueprint");

    // What an admin has given the deployment is not the token's to run, and looking at the plan does not spoil it.
    let plan = shell.json("kedge plan a-1 -i 'size: {get_secret: prod-key}'")["id"].take();
    fails(&format!("kedge plans apply {plan}")).says("the secret `prod-key` is outside the scope");
    ok(&format!("kedge plans show {plan}")).lacks("of-production");
    shell.ok(&format!("kedge plans apply {plan}"));
    fails("kedge drift check a-1").says("outside the scope");
    assert_eq!(shell.json("kedge deployments list --search a-1")[0]["deployment_status"], "good");

    shell.ok("kedge deployments update a-1 -i 'size: {get_capability: [prod, says]}'");
    fails("kedge plan a-1").says("the deployment `prod` is outside the scope");
    ok("kedge deployments delete a-2");
    shell.ok("kedge deployments update a-1 -i size=small");
    ok("kedge uninstall a-1").says("The blueprint app is shared, and stays");
}

#[test]
fn a_scoped_admin_keeps_its_own_secrets_and_makes_no_token() {
    let shell = Shell::new().served();
    shell.ok("kedge secrets create prod-key -s of-production");
    let admin = Api::with_role(&shell, shell.server(), "admin");
    let new = json!({"name": "team", "role": "admin", "deployments": ["a-*"], "secrets": ["a-*"]});
    let team = format!("export KEDGE_TOKEN={};", admin.send("POST tokens", new).is(201).json()["value"]);
    shell.ok("kedge tokens list").says("DEPLOYMENTS").says("a-*");

    shell
        .ok(&format!(
            "{team} kedge secrets create a-key -s own && kedge secrets export --non-encrypted -o /dev/stdout"
        ))
        .says("a-key")
        .lacks("prod");
    for line in
        ["get prod-key --show-secrets", "create prod-key -u -s x", "delete prod-key", "create b-key -s x"]
    {
        shell.fails(&format!("{team} kedge secrets {line}")).says("outside the scope");
    }
    for line in ["create wider --role admin", "list", "revoke admin"] {
        shell.fails(&format!("{team} kedge tokens {line}")).says("may not manage tokens");
    }
    shell
        .fails("kedge tokens create x --role viewer --deployments a --tag t")
        .says("only a worker's token and a scoped operator's");
    shell.fails("kedge tokens create x --role worker --deployments a").says("limited by its tags");
    shell.fails("kedge tokens create x --role viewer --deployments a,b").says("repeat the option");
}

#[test]
fn a_scoped_operator_chooses_no_source_through_a_label_or_a_secret() {
    let shell = Shell::new().served();
    shell.ok("kedge secrets create a-key -s web");
    let team = with_token(&shell, "team", &format!("--role operator {TEAM}"));
    for (id, source) in [("label", "{get_label: [from, 0]}"), ("secret", "{get_secret: a-key}")] {
        shell.blueprint(&module("web", &format!("source: {{location: {source}}}")));
        shell.ok(&format!(
            "kedge blueprints upload app -b {id} && kedge deployments create a-{id} -b {id} --labels from:web"
        ));
        for line in [
            format!("deployments create a-new -b {id} --labels from:other"),
            format!("deployments labels add from:other a-{id}"),
            format!("executions start install -d a-{id}"),
        ] {
            shell
                .fails(&format!("{team} kedge {line}"))
                .says("`resource_config.source` of `web` comes from a label");
        }
    }
    shell.blueprint(&module(
        "web",
        "source: {location: 'https://example.invalid/a.zip', token: {get_secret: a-key}}",
    ));
    shell.ok(&format!(
        "kedge blueprints upload app -b login && {team} kedge deployments create a-login -b login"
    ));
}

#[test]
fn a_scoped_operator_runs_a_shared_blueprints_component_within_its_scope() {
    let shell = Shell::new().served();
    let team = with_token(&shell, "team", &format!("--role operator {TEAM}"));
    shell.write(
        "app/leaf/blueprint.yaml",
        &with_engine("{resource_config: {use_existing_resource: true}}", ""),
    );
    let config = "blueprint: {blueprint_archive: leaf}, deployment: {id: {concat: [{get_sys: [deployment, id]}, SUFFIX]}}";
    for (id, config) in [
        ("in", config.replace("SUFFIX", "-child")),
        ("out", config.replace("[{get_sys: [deployment, id]}, SUFFIX]", "[prod, '-child']")),
    ] {
        shell.blueprint(&format!(
            "  db: {{type: cloudify.nodes.Component, properties: {{resource_config: {{{config}}}}}}}"
        ));
        shell.ok(&format!(
            "kedge blueprints upload app -b {id} && {team} kedge deployments create a-{id} -b {id}"
        ));
    }
    shell
        .ok(&format!("{team} kedge executions start install -d a-in && {team} kedge deployments list"))
        .says("a-in-child");
    shell.fails(&format!("{team} kedge executions start install -d a-out")).says("prod-child").says("scope");
    shell.ok(&format!("{team} kedge uninstall a-in && kedge deployments list")).lacks("child");
}
