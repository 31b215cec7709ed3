//! Terraform 0.13.7, which writes no JSON log.

use serde_json::json;

use crate::support::{FILE_MODULE, Shell, keys, module, tool};

fn old_engine() -> String {
    format!(
        "{{terraform_config: {{executable_path: '{}'}}, resource_config: {{use_existing_resource: true}}}}",
        tool("old/bin/terraform").display()
    )
}

#[test]
fn what_only_a_provider_calls_sensitive_is_masked() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", "variable \"n\" {}\nresource \"random_bytes\" \"key\" { length = var.n }");
    let web = module("web", "source: {location: web}, variables: {n: {get_input: n}}");
    shell.blueprint_with_engine(&old_engine(), &(web + "inputs: {n: {default: 12}}"));
    shell.ok("kedge install app");
    let hex = |shell: &Shell| {
        let state = shell.json("kedge state pull -d app -n web");
        state["resources"][0]["instances"][0]["attributes"]["hex"].as_str().unwrap().to_owned()
    };
    let first = hex(&shell);
    shell.ok("kedge node-instances list --json").lacks(&first);
    shell.ok("kedge node-instances list --json --show-secrets").says(&first);

    // This engine marks nothing in a plan either.
    shell.ok("kedge plan app -i n=16").lacks(&first);
    let plan = shell.json("kedge plans list")[0]["id"].as_str().unwrap().to_owned();
    shell.ok(&format!("kedge plans show {plan} -n web --json")).lacks(&first);
    shell.ok(&format!("kedge plans apply {plan} && rm -r home/tools/sensitive-attributes"));
    shell.ok("kedge state diff 1 2 -d app -n web").says("hex").lacks(&first).lacks(&hex(&shell));
}

#[test]
fn terraform_0_13_installs_refreshes_reloads_and_uninstalls() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", &format!("{FILE_MODULE}output \"nothing\" {{ value = null }}"));
    let outputs = "outputs: {nothing: {value: {get_attribute: [web, outputs, nothing, value]}}}";
    shell.blueprint_with_engine(
        &old_engine(),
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
