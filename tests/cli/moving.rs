//! Follows `docs/moving.md`. Plain Terraform and `ssh-keygen` make what a Cloudify manager would have left.

use serde_json::json;

use crate::keys::secret_names;
use crate::support::{Shell, module};

/// Its provisioner counts in `cloud/NAME.made` how often the resource was created.
const SERVER: &str = r#"
variable "name" {}
variable "given" {}
resource "terraform_data" "server" {
  triggers_replace = var.given
  provisioner "local-exec" { command = "echo made >> @ROOT@/cloud/${var.name}.made" }
}
output "id" { value = terraform_data.server.id }
"#;

const PREFIX: &str = "  prefix:
    type: cloudify.nodes.Root
    interfaces: {cloudify.interfaces.lifecycle: {create: create.sh, delete: delete.sh}}
";

fn write_blueprint(shell: &Shell) {
    shell.write("app/server/main.tf", SERVER);
    shell.write_script("app/create.sh", "touch @ROOT@/cloud/prefix.made");
    shell.write_script("app/delete.sh", "ctx instance runtime_properties value > @ROOT@/cloud/prefix.freed");
    let server = |name: &str, given: &str, more: &str| {
        module(
            name,
            &format!("source: {{location: server}}, variables: {{name: {name}, given: {given}}}, {more}"),
        )
    };
    let given = "{concat: [{get_attribute: [network, outputs, id, value]}, {get_attribute: [key, public_key_export]}]}";
    let nodes = [
        PREFIX,
        "  key: {type: cloudify.keys.nodes.RSAKey}\n",
        "  password: {type: cloudify.nodes.PasswordSecret}\n",
        &server("network", "{get_attribute: [prefix, value]}", ""),
        &server("web", given, ""),
        &server(
            "db",
            "{get_attribute: [password, password]}",
            "backend: {name: local, options: {path: '@ROOT@/db.tfstate'}}",
        ),
    ];
    shell.blueprint(&nodes.concat());
    let blueprint = shell.read("app/blueprint.yaml");
    shell.write(
        "app/blueprint.yaml",
        &blueprint.replace("-plugin']", "-plugin', 'plugin:cloudify-utilities-plugin']"),
    );
}

/// Applies a module in its instance's folder, and returns its output.
fn apply_as_cloudify(shell: &Shell, name: &str, given: &str) -> String {
    shell.write(&format!("manager/{name}/main.tf"), SERVER);
    let terraform = format!("terraform -chdir=manager/{name}");
    shell.ok(&format!(
        "{terraform} init && {terraform} apply -auto-approve -var name={name} -var 'given={given}'"
    ));
    shell.ok(&format!("{terraform} output -raw id")).stdout
}

fn set_state(shell: &Shell, node: &str, state: &str) -> String {
    format!("kedge node-instances set-state {} {state}", shell.instance(node)["id"])
}

#[test]
fn a_live_deployment_moves_over_and_nothing_is_made_again() {
    let shell = Shell::new();
    write_blueprint(&shell);
    shell.ok("ssh-keygen -q -t rsa -b 1024 -m PEM -N '' -C '' -f old_key");
    let (private, public) = (shell.read("old_key"), shell.read("old_key.pub").trim().to_owned());
    let network = apply_as_cloudify(&shell, "network", "qxzzy");
    let web = apply_as_cloudify(&shell, "web", &format!("{network}{public}"));
    apply_as_cloudify(&shell, "db", "hunter2");
    shell.ok("mv manager/db/terraform.tfstate db.tfstate");
    shell.write("secrets.json", r#"[{"key": "ps_app_password_1", "value": "hunter2", "encrypted": false}]"#);

    shell.ok("kedge secrets import -i secrets.json && kedge blueprints upload app && kedge deployments create app -b app");
    for (node, properties) in [
        ("prefix", json!({"value": "qxzzy"})),
        ("key", json!({"public_key_export": public, "private_key_export": private})),
        ("password", json!({"password": {"get_secret": "ps_app_password_1"}})),
    ] {
        shell.write("properties.json", &properties.to_string());
        let update =
            format!("kedge node-instances update-runtime {} -p properties.json", shell.instance(node)["id"]);
        shell.ok(&update).lacks("hunter2").lacks("PRIVATE KEY");
        shell.ok(&set_state(&shell, node, "started"));
    }
    shell.ok("kedge plan app").says("1 to add");
    for node in ["network", "web"] {
        shell.ok(&format!("kedge state push manager/{node}/terraform.tfstate -d app -n {node}"));
    }
    shell.ok("kedge plan app").says("0 to add, 0 to change, 0 to destroy.");
    shell.workflow("install");
    shell.ok("kedge plan app --detailed-exitcode");

    assert_eq!(shell.output("web", "id"), web);
    assert_eq!(shell.cloud(), ["db.made", "network.made", "web.made"]);
    assert_eq!(shell.ok("cat cloud/*").stdout, "made\n".repeat(3));
    shell.ok("kedge uninstall app");
    assert_eq!(shell.read("cloud/prefix.freed"), "qxzzy");
    assert_eq!(secret_names(&shell), ["ps_app_password_1"]);
}

#[test]
fn a_declared_state_can_be_taken_back_and_is_not_for_terraform_nodes() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", "");
    shell.blueprint(
        &(module("web", "source: {location: web}") + "  db: {type: cloudify.nodes.PasswordSecret}"),
    );
    shell.ok("kedge blueprints upload app && kedge deployments create -b app");
    for node in ["web", "engine"] {
        shell.fails(&set_state(&shell, node, "started")).says("kedge state push");
    }
    for (state, secrets) in [("started", 0), ("uninitialized", 1)] {
        shell.ok(&set_state(&shell, "db", state));
        shell.workflow("install -p node_ids=[db]");
        assert_eq!(secret_names(&shell).len(), secrets);
    }
    assert_eq!(shell.ok("kedge audit list").stdout.matches("node_instance.update").count(), 2);
    let update = format!("kedge node-instances update-runtime {}", shell.instance("db")["id"]);
    shell.fails(&format!("{update} -p '{{a: {{get_secret: lost}}}}'")).says("there is no secret `lost`");
}
