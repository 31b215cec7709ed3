//! `blueprints init`: the blueprint installs as it is, and the module cannot tell it from no blueprint.

use serde_json::{Value as Json, json};

use crate::support::archives::{Entry, zip};
use crate::support::blueprints::says;
use crate::support::http::Server;
use crate::support::{Shell, keys};

/// Each variable's name, and what its block holds.
const VARIABLES: &[(&str, &str)] = &[
    ("untyped", "default = \"yes\""),
    (
        "anything",
        "type = any\ndefault = [1, \"1.10\", null, {on = \"22:22\", \"a: b\" = \"~\", \"<<\" = {}}]",
    ),
    ("whole", "type = number\ndefault = -3"),
    ("ratio", "type = number\ndefault = 1.5e-7"),
    ("big", "type = number\ndefault = 123456789012345678901234567890"),
    ("precise", "type = number\ndefault = 3.14159265358979323846264338"),
    ("quoted", "type = number\ndefault = \"5\""),
    ("flag", "type = bool\ndefault = \"true\""),
    ("digits", "type = string\ndefault = 10"),
    ("names", "type = set(string)\ndefault = [\"b\", \"a\", \"\", \"0644\", \"2020-01-01\"]"),
    ("pair", "type = tuple([string, number])\ndefault = [\"no\", 1e3]"),
    ("shape", "type = object({\na = string # why\nb = optional(number, 2)\n})\ndefault = {a = \"x\"}"),
    ("nothing", "type = list(string)\ndefault = null"),
    ("template", r#"default = "$${a} %%{b} \"c\" \\ 'd' # \t \u0085 größe 🦀""#),
    (
        "script",
        "description = <<EOT\nTwo: lines\n  # of text\nEOT\ndefault = <<-EOT\n    echo $${HOME} \\n\n\n      more\n    EOT",
    ),
    ("blank", "default = <<-EOT\n\ta\n   \n\t b\n  EOT"),
    ("unindented", "default = <<EOT\n  a %%{b}\nEOT"),
    ("empty", "default = <<EOT\nEOT"),
    ("padded", "default = \" a\\n\\n\""),
    ("call", "type = map(string)\ndefault = {get_secret = \"x\"}"),
    ("nested", "default = [{concat = [\"a\", \"b\"]}]"),
    ("sum", "type = number\ndefault = 60 * 60"),
    ("no", "default = false"),
    ("größe-1", "description = \"Größe, in [cm]: #1\"\ndefault = \"\""),
    (
        "rules",
        "default = [{name = \"a long name, to leave one line\", text = \"a\\nb\", ports = [80, 443, 8080]}]",
    ),
];

fn outputs(shell: &Shell, deployment: &str) -> Json {
    let outputs = shell.json(&format!("kedge deployments outputs {deployment} --show-secrets"));
    outputs
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, output)| (name.clone(), output["value"].clone()))
        .collect()
}

fn every_default_reaches_the_module_unchanged(shell: Shell) {
    let variable = |(name, body): &(&str, &str)| {
        format!(
            "variable \"{name}\" {{\n{body}\n}}\noutput \"{name}\" {{ value = jsonencode(var.{name}) }}\n"
        )
    };
    shell.write("app/m/main.tf", &VARIABLES.iter().map(variable).collect::<String>());
    let windows = variable(&("windows", "default = <<-EOT\n  a\n\n   b\n  EOT")).replace('\n', "\r\n");
    shell.write("app/m/windows.tf", &format!("\u{feff}{windows}"));
    let in_json = json!({
        "variable": {"json": {"type": "map(any)", "default": {"a": "${b}"}, "//": "why"}},
        "output": [{"json": {"value": "${jsonencode(var.json)}"}}],
    });
    shell.write("app/m/more.tf.json", &in_json.to_string());
    shell.write("app/m/a_override.tf", "variable \"whole\" { default = -4 }");

    shell.ok("kedge blueprints init --from app/m -o app/blueprint.yaml && kedge install app");
    let alone =
        shell.ok(&format!("cd app/m && {0} apply -auto-approve >&2 && {0} output -json", shell.engine));
    let (alone, installed): (Json, _) =
        (serde_json::from_str(&alone.stdout).unwrap(), outputs(&shell, "app"));
    assert_eq!(keys(&installed).len(), VARIABLES.len() + 2);
    for name in keys(&alone) {
        assert_eq!(installed[name], alone[name]["value"], "{name} in\n{}", shell.read("app/blueprint.yaml"));
    }
    assert_eq!(shell.read("app/blueprint.yaml").matches("cannot be written here").count(), 4);

    shell.ok("kedge deployments update app -i 'whole=0.5;sum=7;call={a: b};nothing=[x]'");
    let updated = outputs(&shell, "app");
    assert_eq!(
        ["whole", "sum", "call", "nothing"].map(|name| &updated[name]),
        ["0.5", "7", r#"{"a":"b"}"#, r#"["x"]"#]
    );
}
on_both_engines!(every_default_reaches_the_module_unchanged);

#[test]
fn it_reads_well_and_names_the_secrets_to_create() {
    let shell = Shell::new();
    let main_tf = r#"
variable "zones" {
  type        = list(string)
  description = "Where to run."
  default     = ["a", "b"]
}
variable "size" { type = number }
variable "token" {
  sensitive = true
  default   = "not-for-the-file"
}
output "login" {
  description = "For the app."
  value       = "${var.size}:${var.token}"
  sensitive   = true
}
"#;
    shell.write("app/main.tf", main_tf);
    shell.ok("cd app && kedge blueprints init --from .").says("kedge secrets create token");
    assert_eq!(
        shell.read("app/blueprint.yaml"),
        "# Create these secrets before you install:
#   kedge secrets create token -f FILE    # the variable token; or drop it below to keep its default

tosca_definitions_version: cloudify_dsl_1_5
imports: [cloudify/types/types.yaml, 'plugin:cloudify-terraform-plugin']

inputs:
  zones:
    type: list  # list(string)
    description: Where to run.
    default: [a, b]
  size:
    type: float

node_templates:
  engine:
    type: cloudify.nodes.terraform
    properties:
      resource_config: {use_existing_resource: true}  # the engine on PATH

  module:
    type: cloudify.nodes.terraform.Module
    properties:
      resource_config:
        source:
          location: '.'
        variables:
          zones: {get_input: zones}
          size: {get_input: size}
          token: {get_secret: token}
    relationships:
      - {type: cloudify.relationships.terraform.run_on_host, target: engine}

outputs:
  login:
    description: For the app.
    value: {get_attribute: [module, outputs, login, value]}
"
    );
    shell.ok("kedge secrets create token -s hidden-word && kedge install app -i size=2").lacks("hidden-word");
    assert_eq!(outputs(&shell, "app"), json!({"login": "2:hidden-word"}));
}

#[test]
fn a_folder_elsewhere_is_found_and_no_file_is_overwritten_unasked() {
    let shell = Shell::new();
    shell.write("modules/web/main.tf", &says("hello"));
    let init = "kedge blueprints init --from modules/web -o app/blueprint.yaml";
    shell.ok(init);
    shell.ok("cd user && kedge install ../app");
    assert_eq!(outputs(&shell, "app"), json!({"says": "hello"}));
    assert_eq!(
        shell.ok("kedge blueprints init --from modules/web -o -").stdout,
        shell.read("app/blueprint.yaml")
    );

    shell.write("app/blueprint.yaml", "mine");
    shell.fails(init).says("exists already").says("`-f`");
    assert_eq!(shell.read("app/blueprint.yaml"), "mine");
    shell.ok(&format!("{init} -f && kedge blueprints validate app"));
}

#[test]
fn a_login_in_the_url_becomes_secrets() {
    let (shell, server) = (Shell::new(), Server::start());
    server.put("/m.zip", zip(&[Entry::file("top/web/main.tf", says("hello"))]));
    server.require_login("deployer", "hidden-word");
    let url = server.url("/m.zip").replace("://", "://deployer:hidden-word@");
    let init = format!("kedge blueprints init --from {url} -o app/blueprint.yaml");
    shell.fails(&init).says("set `--source-path` to a folder that has some").lacks("hidden-word");
    let written = shell.json(&format!("{init} --source-path web"));
    assert_eq!(written["secrets"], json!(["source_username", "source_password"]));
    assert!(!["deployer", "hidden-word"].iter().any(|part| shell.read("app/blueprint.yaml").contains(part)));
    shell.ok("kedge secrets create source_username -s deployer");
    shell.ok("kedge secrets create source_password -s hidden-word && kedge install app");
    assert_eq!(outputs(&shell, "app"), json!({"says": "hello"}));

    let signed = shell.ok(&format!("kedge blueprints init --from '{url}?token=abc' --source-path web -o -"));
    signed.says("location: {get_secret: source_location}").lacks("abc");
}

#[test]
fn tofu_files_ask_for_opentofu_and_a_variable_may_be_named_as_a_function() {
    let shell = Shell::with_engine("tofu");
    shell.write("app/main.tf", "variable \"hidden\" {}");
    shell.write(
        "app/main.tofu",
        "variable \"merge\" { default = \"a\" }\noutput \"concat\" { value = var.merge }",
    );
    shell.ok("kedge blueprints init --from app -o app/blueprint.yaml && kedge install app -i merge=b");
    assert!(shell.read("app/blueprint.yaml").contains("executable_path: tofu"));
    assert_eq!(outputs(&shell, "app"), json!({"concat": "b"}));
}

#[test]
fn a_broken_module_gets_an_error_and_no_file() {
    let shell = Shell::new();
    shell.fails("kedge blueprints init --from m").says("no such file or folder");
    for (main_tf, said) in [
        ("\nvariable \"a\" {{", "main.tf:2: "),
        ("variable {}", "exactly one name"),
        ("variable \"a\" {}\nvariable \"a\" {}", "declared twice"),
        ("variable \"a\" {\ntype = bool\ndefault = []\n}", "does not fit a blueprint"),
        (&format!("a = {}", "[".repeat(100_000)), "nested more than"),
    ] {
        shell.write("m/main.tf", main_tf);
        shell.fails("kedge blueprints init --from m").says(said);
        assert!(!shell.exists("blueprint.yaml"));
    }
}
