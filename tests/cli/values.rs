//! Values on their way from the command line, through the blueprint, into a module and out again.

use serde_json::json;

use crate::support::{Shell, module};

on_both_engines!(variables_keep_their_type_and_every_character, null_stays_null_through_an_output);

const ECHO: &str = "variable \"v\" {}\noutput \"v\" { value = var.v }";

fn variables_keep_their_type_and_every_character(shell: Shell) {
    let written = r#"{list: [a, b], quoted: 'say "hi" \ ${x} %{y} $(z)', digits: '007', map: {k: [1, 2.5]}, flag: yes, big: 123456789012345678901234567890, text: héllo ✓}"#;
    shell.write("app/m/main.tf", ECHO);
    let second = module(
        "second",
        "source: {location: m}, variables: {v: {get_attribute: [first, outputs, v, value]}}",
    );
    shell.blueprint(
        &(module("first", &format!("source: {{location: m}}, variables: {{v: {written}}}")) + &second),
    );
    shell.ok("kedge install app");
    let expected = r#"{"list": ["a", "b"], "quoted": "say \"hi\" \\ ${x} %{y} $(z)", "digits": "007", "map": {"k": [1, 2.5]}, "flag": true, "big": 123456789012345678901234567890, "text": "héllo ✓"}"#;
    assert_eq!(shell.output("second", "v"), serde_json::from_str::<serde_json::Value>(expected).unwrap());
}

fn null_stays_null_through_an_output(shell: Shell) {
    shell.write("app/m/main.tf", ECHO);
    let typed = ["string", "number", "bool"]
        .map(|kind| format!("variable \"{kind}\" {{ type = {kind} }}\n"))
        .concat();
    shell.write("app/typed/main.tf", &format!("{typed}variable \"text\" {{}}\noutput \"all\" {{ value = [var.string, var.number, var.bool, var.text] }}"));
    let upstream = "{get_attribute: [first, outputs, v, value]}";
    let variables = format!("{{string: {upstream}, number: null, bool: {upstream}, text: 'null'}}");
    shell.blueprint(
        &(module("first", "source: {location: m}, variables: {v: null}")
            + &module("second", &format!("source: {{location: typed}}, variables: {variables}"))),
    );
    shell.ok("kedge install app");
    shell.workflow("refresh_terraform_resources");
    assert_eq!(shell.output("second", "all"), json!([null, null, null, "null"]));
}

#[test]
fn an_output_that_looks_like_a_function_is_data() {
    let shell = Shell::new();
    shell.ok("kedge secrets create token -s hunter2");
    shell.write("app/first/main.tf", "output \"v\" { value = { get_secret = \"token\" } }");
    shell.write("app/m/main.tf", ECHO);
    let second = module(
        "second",
        "source: {location: m}, variables: {v: {get_attribute: [first, outputs, v, value]}}",
    );
    shell.blueprint(&(module("first", "source: {location: first}") + &second));
    shell.ok("kedge install app");
    assert_eq!(shell.output("second", "v"), json!({"get_secret": "token"}));
}

#[test]
fn environment_variables_are_laid_over_the_users() {
    let shell = Shell::new();
    let main = r#"resource "terraform_data" "env" {
      provisioner "local-exec" { command = "echo \"$FLAG $PORT $TEXT $MINE $KEDGE_SECRET_KEY.\" > @ROOT@/env" }
    }"#;
    shell.one_module(main, "environment_variables: {FLAG: true, PORT: 80, TEXT: 'a; b'}");
    shell.ok("MINE=kept TEXT=lost KEDGE_SECRET_KEY=key kedge install app");
    assert_eq!(shell.read("env"), "true 80 a; b kept .\n");
}

#[test]
fn inputs_come_in_every_form_and_are_read_as_their_declared_type() {
    let shell = Shell::new();
    shell.blueprint(
        "inputs:
  url: {type: string}
  port: {type: integer}
  debug: {type: boolean}
  zones: {type: list}
  tags: {type: dict}
  version: {type: string}
  owner: {}
  size: {default: small}",
    );
    shell.write("inputs/a.yaml", "owner: first\nport: 1");
    shell.write("inputs/b.yaml", "owner: second");
    shell.write("more.yaml", "\u{feff}tags: {team: core}\r\n");
    shell.ok("kedge blueprints upload app");
    shell.ok(r#"kedge deployments create -b app -i inputs -i more.yaml -i '{"port": 2}' -i '{debug: yes}' -i 'url=http://h/x?ref=v1&a=b;zones=[a,b]' -i version=1.10"#);
    assert_eq!(
        shell.json("kedge deployments inputs app"),
        json!({"url": "http://h/x?ref=v1&a=b", "port": 2, "debug": true, "zones": ["a", "b"], "tags": {"team": "core"},
               "version": "1.10", "owner": "second", "size": "small"})
    );
}

#[test]
fn types_inherit_across_imports_from_files_and_urls() {
    let (shell, server) = (Shell::new(), crate::support::http::Server::start());
    server.put(
        "/data.yaml",
        "data_types: {acme.Size: {properties: {cpu: {type: integer, default: 1}, ram: {default: 512}}}}",
    );
    shell.write(
        "shared/types.yaml",
        "node_types:
  acme.Echo:
    derived_from: cloudify.nodes.terraform.Module
    properties:
      size: {type: acme.Size}
      resource_config:
        type: cloudify.types.terraform.RootModule
        default: {source: {location: m}, variables: {v: {get_property: [SELF, size]}}}",
    );
    shell.write("app/m/main.tf", ECHO);
    shell.blueprint(
        "  web:
    type: acme.Echo
    properties: {size: {cpu: {get_input: cpu}}}
    relationships: [{type: cloudify.terraform.relationships.run_on_host, target: engine}]
inputs: {cpu: {type: integer}}",
    );
    let imports = format!("imports: ['{}', ../shared/types.yaml, ", server.url("/data.yaml"));
    shell.write("app/blueprint.yaml", &shell.read("app/blueprint.yaml").replace("imports: [", &imports));
    shell.ok("kedge blueprints upload app");

    // A stored blueprint needs nothing that it was read from.
    drop(server);
    shell.ok("rm -r app shared && kedge deployments create -b app -i cpu=4");
    shell.workflow("install");
    assert_eq!(shell.output("web", "v"), json!({"cpu": 4, "ram": 512}));
}

#[test]
fn text_that_spells_a_number_fits_a_number_property() {
    let shell = Shell::new();
    shell.blueprint(
        "  web: {type: Web, properties: {port: {get_input: port}}}\ninputs: {port: {}}\nnode_types: {Web: {properties: {port: {type: integer}}}}",
    );
    shell.ok("kedge blueprints inspect app -i port=8080");
    shell.fails("kedge blueprints inspect app -i port=http").says("is used as an integer");
}
