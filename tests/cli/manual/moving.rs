//! Taking a deployment over. Plain Terraform makes what Cloudify would have left, and a second kedge
//! stands in for its manager.

use serde_json::json;

use super::Page;
use crate::support::serve::Serve;
use crate::support::{Shell, module, tool};

const SERVER: &str = r#"
variable "given" {}
resource "terraform_data" "server" { triggers_replace = var.given }
output "id" { value = terraform_data.server.id }
"#;

fn write_blueprint(shell: &Shell) {
    let server =
        |name, given| module(name, &format!("source: {{location: server}}, variables: {{given: {given}}}"));
    shell.write("app/server/main.tf", SERVER);
    shell.write_script("app/create.sh", "ctx instance runtime_properties value another");
    let parts = [
        "  prefix: {type: cloudify.nodes.Root, interfaces: {cloudify.interfaces.lifecycle: {create: create.sh}}}\n",
        &server(
            "network",
            "{concat: [{get_attribute: [prefix, value]}, {get_input: site}, {get_secret: key}]}",
        ),
        &server("web", "{get_attribute: [network, outputs, id, value]}"),
        "inputs: {site: {}}\n",
    ];
    shell.blueprint(&parts.concat());
    shell.write("app/blueprint.yaml", &shell.read("app/blueprint.yaml").replace("engine", "terraform"));
}

/// Leaves `NAME.tfstate`, and returns the resource's id.
fn apply_as_cloudify(shell: &Shell, name: &str, given: &str) -> String {
    shell.write(&format!("manager/{name}/main.tf"), SERVER);
    let terraform = format!("terraform -chdir=manager/{name}");
    shell.ok(&format!("{terraform} apply -auto-approve -var given={given}"));
    shell
        .ok(&format!("cp manager/{name}/terraform.tfstate {name}.tfstate && {terraform} output -raw id"))
        .stdout
}

pub fn a_deployment_moves_over_and_nothing_is_made_again(page: &Page) {
    let shell = &page.shell;
    write_blueprint(shell);
    let network = apply_as_cloudify(shell, "network", "qxzzy-east-hunter2");
    let web = apply_as_cloudify(shell, "web", &network);
    page.run("kedge blueprints validate");

    shell
        .write("secrets.json", &json!([{"key": "key", "value": "-hunter2", "encrypted": false}]).to_string());
    shell.write("inputs.yaml", "site: -east");
    shell.write("prefix.json", &json!({"value": "qxzzy"}).to_string());
    page.run("kedge secrets import");
    page.run("kedge blueprints upload");
    shell
        .ok("kedge blueprints download app -o app.tgz && tar tzf app.tgz")
        .says("main.tf")
        .lacks("secrets.json");
    page.run("kedge deployments create");
    let prefix = shell.instance("prefix")["id"].as_str().unwrap().to_owned();
    page.run("kedge node-instances list").says(&prefix);

    page.next("kedge node-instances update-runtime").with("prefix_k3x9a1", &prefix).run();
    page.next("kedge node-instances set-state").with("prefix_k3x9a1", &prefix).run();
    page.run("kedge state push");
    page.run("kedge state push");
    page.run("kedge plan").says("0 to add, 0 to change, 0 to destroy.");
    page.run("kedge executions start install");
    assert_eq!(shell.instance("web")["state"], "started");
    assert_eq!([shell.output("network", "id"), shell.output("web", "id")], [network, web]);

    let manager = Shell::new();
    manager.blueprint("");
    manager.ok("kedge install app");
    let token = manager.ok("kedge tokens create admin --role admin").stdout;
    let server = Serve::start(&manager);
    let (cfy, address) = (tool("cloudify/bin"), server.address().replace(':', " --rest-port "));
    shell.ok(&format!(
        "'{}/cfy' profiles use {address} -u admin -p {} -t default_tenant",
        cfy.display(),
        token.trim()
    ));
    page.assume(&format!("export PATH=\"$PATH\":'{}'", cfy.display()));
    page.run("cfy deployments delete");
    manager.ok("kedge deployments list").says("No deployments");
}
