//! Which secrets an operation on a worker can reach.

use serde_json::json;

use super::{Cluster, tagged};
use crate::support::{FILE_MODULE, module};

const SCRIPT: &str = r#"
from cloudify import ctx
from cloudify.manager import get_rest_client

secrets = get_rest_client().secrets

def works(call):
    try:
        call()
        return True
    except Exception:
        return False

secrets.create("made", "here")
ctx.instance.runtime_properties["seen"] = {
    "listed": sorted(secret.key for secret in secrets.list()),
    "reads": [key for key in ("app-named", "made", "foreign") if works(lambda: secrets.get(key))],
    "replaces": [key for key in ("made", "foreign") if works(lambda: secrets.create(key, "new", update_if_exists=True))],
    "deletes": [key for key in ("made", "foreign") if works(lambda: secrets.delete(key))],
}
"#;

#[test]
fn a_script_reaches_only_the_secrets_that_its_deployment_names_or_made() {
    let cluster = Cluster::start("{default_tag: east}");
    let (shell, _east) = (&cluster.shell, cluster.machine("east", "terraform"));
    shell.write("app/look.py", SCRIPT);
    shell.blueprint(
        "  look:
    type: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle: {create: {implementation: look.py, inputs: {KEY: {get_secret: {concat: [{get_sys: [deployment, id]}, -named]}}}}}",
    );
    shell.ok("kedge secrets create app-named -s for-this-one && kedge secrets create foreign -s for-another");
    shell.ok("kedge install app");
    assert_eq!(
        shell.properties("look")["seen"],
        json!({"listed": ["app-named", "made"], "reads": ["app-named", "made"], "replaces": ["made"], "deletes": ["made"]})
    );
    shell.ok("kedge secrets get foreign --show-secrets").says("for-another");
}

#[test]
fn a_module_keeps_a_secret_that_a_reload_gave_it_and_a_key_node_its_own() {
    let cluster = Cluster::start("{}");
    let (shell, _east) = (&cluster.shell, cluster.machine("east", "terraform"));
    shell.write("app/file/main.tf", FILE_MODULE);
    shell.blueprint(&format!(
        "{}  key:
    type: cloudify.keys.nodes.RSAKey
    properties: {{worker_tag: east, use_secrets_if_exist: true, key_name: {{concat: [{{get_sys: [deployment, id]}}, -agent]}}}}",
        tagged(module("web", "source: {location: file}, variables: {content: plain}"), "east"),
    ));
    let blueprint = shell.read("app/blueprint.yaml");
    shell.write(
        "app/blueprint.yaml",
        &blueprint.replace("-plugin']", "-plugin', 'plugin:cloudify-utilities-plugin']"),
    );
    shell.ok("kedge secrets create later -s given-later");
    shell.ok("kedge secrets create app-agent_private -s private && kedge secrets create app-agent_public -s public");
    shell.ok("kedge install app");
    shell.ok("kedge executions start reload_terraform_template -d app -p 'variables={content: {get_secret: later}}'");
    shell.ok("kedge secrets update later -s changed-since && kedge executions start reload_terraform_template -d app");
    assert_eq!(shell.read("cloud/web"), "changed-since");
    shell.ok("kedge uninstall app");
}

#[test]
fn an_attribute_that_a_worker_sets_does_not_choose_its_secret() {
    let cluster = Cluster::start("{default_tag: east}");
    let (shell, _east) = (&cluster.shell, cluster.machine("east", "terraform"));
    shell.write("app/choose.sh", "ctx instance runtime-properties wanted foreign");
    shell.write("app/take.sh", "ctx instance runtime-properties got \"$KEY\"");
    shell.blueprint(
        "  look:
    type: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle:
        create: choose.sh
        start: {implementation: take.sh, inputs: {KEY: {get_secret: {get_attribute: [SELF, wanted]}}}}",
    );
    shell.ok("kedge secrets create foreign -s for-another");
    shell.fails("kedge install app").says("a worker may not use the secret `foreign`");
    assert_eq!(shell.properties("look"), json!({"wanted": "foreign"}));
}
