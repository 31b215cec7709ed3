//! Mistakes: each gets an error that says what, where and what to do, before anything is made.

use crate::support::blueprints::says;
use crate::support::{FILE_MODULE, Shell, module};

#[track_caller]
fn assert_nothing_was_made(shell: &Shell) {
    assert_eq!(
        shell.ok("kedge blueprints list; kedge deployments list").stdout,
        "No blueprints yet.\nNo deployments yet.\n"
    );
    assert_eq!(shell.cloud(), [""; 0]);
}

#[test]
fn a_module_without_run_on_host_is_refused_at_validation() {
    let shell = Shell::new();
    shell.blueprint("  web:\n    type: cloudify.nodes.terraform.Module\n    properties: {resource_config: {source: {location: web}}}\n");
    for command in ["blueprints validate", "blueprints upload", "install"] {
        assert_eq!(
            shell.fails(&format!("kedge {command} app/blueprint.yaml")).stderr,
            "error: node `web`: a Module needs a `run_on_host` relationship, which names its engine
 --> blueprint.yaml:7:3
  |
7 |   web:
  |   ^^^ has none
help: add to its relationships: {type: cloudify.relationships.terraform.run_on_host, target: engine}
"
        );
    }
    assert_nothing_was_made(&shell);
}

#[test]
fn a_broken_blueprint_is_shown_at_its_line() {
    let shell = Shell::new();
    for (rest, said, place) in [
        ("  web: {type: [\n".to_owned(), "YAML", "blueprint.yaml:"),
        (
            "  web: {type: cloudify.nodes.terraform.Modul}\n".to_owned(),
            "did you mean `cloudify.nodes.terraform.Module`?",
            "blueprint.yaml:7",
        ),
        (
            module("web", "source: {location: web}, varaibles: {}"),
            "did you mean `variables`?",
            "blueprint.yaml:10",
        ),
        (
            module("web", "source: {location: web}, variables: [a]"),
            "`resource_config.variables` must be a map",
            "blueprint.yaml:10",
        ),
        (
            module("web", "source: {location: web}").replace("target: engine", "target: engnie"),
            "did you mean `engine`?",
            "blueprint.yaml:12",
        ),
        ("outputs: {ip: {value: {get_attribute: [wbe, ip]}}}".to_owned(), "`wbe`", "blueprint.yaml:7"),
    ] {
        shell.blueprint(&rest);
        shell.fails("kedge install app").says(said).says(place);
    }
    shell.fails("kedge install nowhere.yaml").says("cannot read the blueprint nowhere.yaml");
    shell.fails("kedge install app -n main.yaml").says("holds no `main.yaml`").says("`blueprint.yaml`");
    assert_nothing_was_made(&shell);
}

#[test]
fn what_kedge_cannot_do_is_refused_by_name_all_at_once() {
    let shell = Shell::new();
    let web = module("web", "source: {location: web}, flags_override: [x]")
        .replace("    properties:\n", "    properties:\n      terratag_config: {enable: true}\n");
    shell.blueprint(&(web + "  host: {type: cloudify.nodes.Compute}"));
    let ran = shell.fails("kedge blueprints validate app");
    ran.says("`-x` in `flags_override` is not supported").says("`terratag_config.enable` is not supported");
    ran.says("kedge does not support Cloudify's host agent");
}

#[test]
fn a_missing_or_misspelt_input_or_secret_stops_the_install() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", FILE_MODULE);
    let web = module(
        "web",
        "source: {location: web}, variables: {name: {get_input: region}, content: {get_secret: api_key}}",
    );
    shell.blueprint(&format!(
        "{web}inputs: {{region: {{type: string}}, size: {{type: integer, default: 1}}}}"
    ));
    shell.fails("kedge install app").says("`region`").says("-i region=");
    shell.fails("kedge install app -i regoin=eu").says("`regoin`").says("did you mean `region`?");
    shell.fails("kedge install app -i 'region=eu;size=big'").says("`size`").says("integer");
    shell.fails("kedge install app -i inputs.yaml").says("`-i inputs.yaml` is not a file");
    shell
        .fails("kedge install app -i region=eu")
        .says("there is no secret `api_key`")
        .says("blueprint.yaml:10")
        .says("kedge secrets create api_key");
    shell.ok("kedge secrets create api_key -s x");
    shell.fails("kedge install app -i region=eu -p node_ids=[wbe]").says("did you mean `web`?");
    shell.fails("kedge install app -i region=eu -d 'a b'").says("cannot name a deployment");
    assert_nothing_was_made(&shell);
}

#[test]
fn a_name_that_matches_nothing_is_an_error() {
    let shell = Shell::new();
    shell.one_module(&says("hi"), "");
    shell.ok("kedge blueprints upload app && kedge deployments create -b app");
    shell
        .fails("kedge executions start refresh_terraform_resources -d app")
        .says("not installed")
        .says("run the `install` workflow first");
    shell.workflow("install");
    shell.engine_calls();
    for (words, said) in [
        ("refresh_terraform_resource", "did you mean `refresh_terraform_resources`?"),
        ("refresh_terraform_resources -p node_ids=[wbe]", "did you mean `web`?"),
        ("refresh_terraform_resources -p node_ids=[we]", "`we`"),
        ("refresh_terraform_resources -p node_ids=[engine]", "no selected node has the operation"),
        ("refresh_terraform_resources -p node_id=web", "did you mean `node_ids`?"),
        ("pull -p node_instance_ids=[web_1]", "no such node instance"),
        ("uninstall -p type_names=[Module]", "no such node type"),
        ("uninstall -p 'node_ids=[web];type_names=[cloudify.nodes.terraform]'", "no node instance matches"),
        ("execute_operation", "`operation`"),
        ("execute_operation -p operation=terraform.refrsh", "did you mean `terraform.refresh`?"),
        ("execute_operation -p 'operation=refresh;operation_kwargs={fast: true}'", "`fast` is not a setting"),
        ("reload_terraform_template -p force='__import__(1)'", "`force`"),
        ("reload_terraform_template -p '{source: {url: x}}'", "`source.url` is not a setting"),
    ] {
        shell.fails(&format!("kedge executions start -d app {words}")).says(said);
    }
    assert_eq!(shell.engine_calls(), [""; 0]);
    for command in [
        "uninstall apps",
        "deployments outputs apps",
        "blueprints get apps",
        "nodes list -d apps",
        "deployments create -b apps",
    ] {
        shell.fails(&format!("kedge {command}")).says("did you mean `app`?");
    }
    for command in [
        "nodes get wbe -d app",
        "node-instances list -n wbe",
        "executions get nothing",
        "events list nothing",
        "node-instances get web",
        "nodes list --sort-by name",
    ] {
        shell.fails(&format!("kedge {command}")).says("help:");
    }
}

#[test]
fn a_usage_error_exits_2() {
    let shell = Shell::new();
    for command in
        ["", "instal", "executions start install", "secrets create key", "deployments list -t other"]
    {
        shell.run(&format!("kedge {command}")).exits(2);
    }
}

#[test]
fn a_setting_that_config_yaml_does_not_have_is_refused() {
    let shell = Shell::new();
    for (config, said) in [("paralelism: 2", "unknown field `paralelism`"), ("parallelism: 0", "nonzero")] {
        shell.write("home/config.yaml", config);
        shell.fails("kedge deployments list").says("config.yaml").says(said);
    }
}

#[test]
fn a_misspelt_function_is_warned_about() {
    let shell = Shell::new();
    shell.blueprint("outputs: {a: {value: [{get_inptu: size}, {get_user: x}, {contact: x}]}}");
    assert_eq!(
        shell.ok("kedge blueprints validate app").stderr,
        "warning: blueprint.yaml:7: `get_inptu` is no function, so it is read as data; did you mean `get_input`?\n"
    );
}

#[test]
fn an_input_that_breaks_a_minimum_gives_a_plan_but_no_deployment() {
    let shell = Shell::new();
    let scalable = "{scalable: {properties: {min_instances: {get_input: least}}}}";
    shell.blueprint(&format!(
        "  web: {{type: cloudify.nodes.Root, capabilities: {scalable}}}\ninputs: {{least: {{default: 2}}}}"
    ));
    shell.ok("kedge blueprints inspect app");
    shell.fails("kedge install app").says("below its `min_instances` of 2").says("blueprint.yaml:7");
    assert_nothing_was_made(&shell);
}
