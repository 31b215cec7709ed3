//! Checks before an apply, with the real tflint, trivy and opa.

use std::os::unix::fs::symlink;

use crate::checks::checked;
use crate::support::archives::{Entry, zip};
use crate::support::moto::Moto;
use crate::support::{FILE_MODULE, Shell, tool};

const RULE_V1: &str = r#"package terraform
deny contains sprintf("%s says %s", [change.address, change.change.after.content]) if {
  some change in input.resource_changes
  startswith(change.change.after.content, "bad")
}
"#;
const RULE_V0: &str = r#"package terraform
deny[message] { input.variables.content.value == "old"; message := data.words.old }
"#;

/// With a small provider in the place of AWS's, to keep `init` quick. It is never planned.
const OPEN_PORT: &str = r#"variable "content" { type = string }
resource "aws_security_group" "ssh" {
  provider    = null
  description = "ssh"
  ingress {
    description = "ssh"
    from_port   = 22
    to_port     = 22
    protocol    = "tcp"
    cidr_blocks = [var.content]
  }
}
"#;

fn with_program(shell: Shell, name: &str) -> Shell {
    symlink(tool(&format!("env/bin/{name}")), shell.path(&format!("bin/{name}"))).unwrap();
    shell
}

fn operation(name: &str, inputs: &str) -> String {
    format!(
        "kedge executions start -d app execute_operation -p operation=terraform.{name} -p 'operation_kwargs={inputs}'"
    )
}

#[test]
fn tflint_takes_cloudifys_settings_and_blocks_until_forced() {
    let shell = with_program(Shell::new(), "tflint");
    let settings = "tflint_config:
        enable: true
        flags_override: [{loglevel: info}]
        config:
          - {type_name: config, option_value: {module: 'true'}}
          - {type_name: plugin, option_name: aws, option_value: {enabled: 'false'}}
          - {type_name: rule, option_name: terraform_required_version, option_value: {enabled: 'false'}}";
    checked(&shell, "variable \"content\" {}\n", settings);
    let ran = shell.fails("kedge install app");
    ran.says("main.tf:1: terraform_typed_variables: `content` variable has no type")
        .lacks("required_version");
    shell
        .ok(&operation("tflint", "{tflint_config: {flags_override: [force]}}"))
        .says("terraform_typed_variables");
    let only = "{tflint_config: {flags_override: [{only: terraform_empty_list_equality}]}}";
    shell.ok(&operation("tflint", only)).says("tflint found nothing");
    let unknown = "{tflint_config: {flags_override: [no-such-flag]}}";
    shell.fails(&operation("tflint", unknown)).says("tflint could not check").says("no-such-flag");
}

#[test]
fn trivy_sees_the_variables_and_takes_tfsecs_settings() {
    let shell = with_program(Shell::new(), "trivy");
    let root =
        "variable \"content\" {}\nmodule \"port\" {\n  source = \"./port\"\n  content = var.content\n}\n";
    checked(&shell, root, "tfsec_config: {enable: true}");
    shell.write("app/web/port/main.tf", OPEN_PORT);
    shell.write(
        "app/web/example/main.tf",
        "module \"web\" {\n  source = \"../\"\n  content = \"10.0.0.1/32\"\n}\n",
    );
    shell
        .fails("kedge install app -i content=0.0.0.0/0")
        .says("port/main.tf:10: AWS-0107 (HIGH): Security group");
    for config in
        ["exclude: [aws-vpc-no-public-ingress-sgr]", "exclude: [AVD-AWS-0107]", "minimum_severity: CRITICAL"]
    {
        shell
            .ok(&operation("tfsec", &format!("{{tfsec_config: {{config: {{{config}}}}}}}")))
            .says("trivy found nothing");
    }
    let other_service = "{tfsec_config: {config: {exclude: [aws-s3-no-public-ingress-sgr]}}}";
    shell.fails(&operation("tfsec", other_service)).says("AWS-0107");
    shell
        .fails(&operation("tfsec", "{tfsec_config: {config: {include: [a]}}}"))
        .says("`config.include` is not a setting");
}

#[test]
fn trivy_sees_the_workspace_and_the_environment() {
    let shell = with_program(Shell::new(), "trivy");
    let main = OPEN_PORT
        .replace("type = string", "type = list(string)")
        .replace("[var.content]", "terraform.workspace == \"prod\" ? var.content : []");
    shell.write("app/web/main.tf", &main);
    shell.write("app/web/tfsec.yml", "minimum_severity: CRITICAL");
    let config =
        "source: {location: web}, workspace: prod, environment_variables: {TF_VAR_content: [0.0.0.0/0]}";
    shell.blueprint(&crate::support::module("web", config));
    shell.ok("kedge blueprints upload app && kedge deployments create app -b app");
    shell.fails(&operation("tfsec", "{}")).says("main.tf:10: AWS-0107");
    shell.write("closed.tfvars", "content = [\"10.0.0.1/32\"]");
    let closed = "TF_CLI_ARGS_apply='-var-file @ROOT@/closed.tfvars'";
    shell.ok(&format!("{closed} {}", operation("tfsec", "{}"))).says("trivy found nothing");
    let open = r#"TF_CLI_ARGS="-var='content=[\"0.0.0.0/0\"]'""#;
    shell.fails(&format!("{closed} {open} {}", operation("tfsec", "{}"))).says("AWS-0107");
    shell.fails(&operation("tfsec", "{tfsec_config: {config: tfsec.yml}}")).says("which trivy does not read");
}

#[test]
fn policies_and_variable_files_come_from_s3_with_the_nodes_login() {
    let shell = with_program(Shell::new(), "opa");
    let moto = Moto::start(&shell);
    moto.call(&shell, "s3", "create_bucket(Bucket='files')");
    moto.call(&shell, "s3", &format!("put_object(Bucket='files', Key='rules/a.rego', Body={RULE_V1:?})"));
    moto.call(&shell, "s3", r#"put_object(Bucket='files', Key='v.tfvars', Body='content = "bad idea"')"#);
    let login = "backend: {name: local, credentials: {AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: s3cret}}";
    let endpoint = format!("environment_variables: {{AWS_ENDPOINT_URL: '{}'}}", moto.url);
    shell.one_module(FILE_MODULE, &format!("{login}, {endpoint}, var_files: ['s3://files/v.tfvars']"));
    let opa = "      opa_config: {enable: true, policy_bundles: ['s3://files/rules/']}\n    relationships:";
    shell.write("app/blueprint.yaml", &shell.read("app/blueprint.yaml").replace("    relationships:", opa));
    shell.fails("kedge install app").says("local_file.conf says bad idea");
}

fn opa_judges_the_plan_with_policies_in_both_syntaxes(shell: Shell) {
    let shell = with_program(shell, "opa");
    shell.write("app/policy/main.rego", &RULE_V1.replace("terraform\n", "terraform\nimport rego.v1\n"));
    let old = [Entry::file("main.rego", RULE_V0), Entry::file("words/data.json", r#"{"old": "too old"}"#)];
    shell.write_bytes("app/old.zip", &zip(&old));
    let bundles = "policy_bundles: [policy, {name: old, location: old.zip}]";
    checked(&shell, FILE_MODULE, &format!("opa_config: {{enable: true, {bundles}}}"));
    shell.ok("kedge install app").says("opa found nothing");
    shell.fails("kedge plan app -i content=old").says("terraform/deny: too old");
    let reload = "reload_terraform_template -p 'variables={content: bad}' -p destroy_previous=true";
    shell
        .fails(&format!("kedge executions start -d app {reload}"))
        .says("terraform/deny: local_file.conf says bad");
    assert_eq!(shell.read("cloud/web"), "one");
}
on_both_engines!(opa_judges_the_plan_with_policies_in_both_syntaxes);

#[test]
fn only_an_empty_or_false_decision_passes() {
    let shell = with_program(Shell::new(), "opa");
    let rules = "yes := true\nno := false\nnumber := 1\nnever if false\n";
    shell.write("app/rules.rego", &format!("{RULE_V1}{rules}"));
    shell.write("app/broken.rego", "package terraform\ndeny contains {{\n");
    let sensitive = FILE_MODULE.replace("{ default = \"one\" }", "{ sensitive = true }");
    let sensitive = sensitive.replace("output \"content\" { value = local_file.conf.content }", "");
    checked(&shell, &sensitive, "opa_config: {enable: true, policy_bundles: [rules.rego]}");
    shell
        .fails("kedge install app -i content=bad-and-secret")
        .says("local_file.conf says")
        .lacks("bad-and-secret");
    assert!(shell.cloud().is_empty());

    shell.ok(&operation("opa", "{decision: data.terraform.no}")).says("opa found nothing");
    for (rule, said) in [("yes", "the plan is denied"), ("never", "undefined"), ("number", "neither a set")] {
        shell.fails(&operation("opa", &format!("{{decision: terraform/{rule}}}"))).says(said);
    }
    shell.fails(&operation("opa", "{opa_config: {policy_bundles: [broken.rego]}}")).says("broken.rego:");
}
