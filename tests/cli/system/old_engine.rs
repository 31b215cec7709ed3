//! Terraform 0.13.7, which writes no JSON log.

use serde_json::json;

use crate::support::{FILE_MODULE, Shell, keys, module, tool};

#[test]
fn terraform_0_13_installs_refreshes_reloads_and_uninstalls() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", &format!("{FILE_MODULE}output \"nothing\" {{ value = null }}"));
    let engine = format!(
        "{{terraform_config: {{executable_path: '{}'}}, resource_config: {{use_existing_resource: true}}}}",
        tool("old/bin/terraform").display()
    );
    let outputs = "outputs: {nothing: {value: {get_attribute: [web, outputs, nothing, value]}}}";
    shell.blueprint_with_engine(
        &engine,
        &(module("web", "source: {location: web}, workspace: prod") + outputs),
    );
    shell.ok("kedge install app").says("0.13.7");
    assert_eq!(shell.output("web", "content"), "one");
    assert_eq!(keys(&shell.properties("web")["outputs"]), ["content", "nothing"]);
    shell.ok("kedge drift check app");

    shell.remove("cloud/web");
    shell.run("kedge drift check app").exits(2).says("local_file.conf");
    shell.workflow("refresh_terraform_resources");
    assert_eq!(keys(&shell.properties("web")["drifts"]), ["conf"]);
    assert_eq!(shell.output("web", "content"), "one");

    shell.workflow("reload_terraform_template -p 'variables={content: two}'");
    assert_eq!(
        (shell.output("web", "content"), &shell.properties("web")["drifts"]),
        (json!("two"), &json!({}))
    );
    shell.ok("kedge uninstall app");
    assert!(shell.cloud().is_empty());
}
