//! Uploading plugins, and importing them. `system/plugins` runs them.

use serde_json::json;

use crate::support::Shell;

/// A plugin's source, whose type has a property that tells which YAML it is from.
pub fn write_plugin(shell: &Shell, folder: &str, package: &str, version: &str, more: &str) {
    shell.write(&format!("{folder}/setup.py"), "");
    for file in ["plugin", "plugin_1_5"] {
        let yaml = format!(
            "plugins:
  p: &own {{executor: central_deployment_agent, package_name: {package}, package_version: '{version}'}}
  keys: *own
node_types:
  p.Thing:
    derived_from: cloudify.nodes.Root
    properties: {{from: {{default: {version} {file}}}}}
    interfaces: {{cloudify.interfaces.lifecycle: {{create: p.tasks.create}}}}
{more}"
        );
        shell.write(&format!("{folder}/{file}.yaml"), &yaml);
    }
}

fn write_app(shell: &Shell, language: &str, import: &str, node_type: &str) {
    let head = format!(
        "tosca_definitions_version: cloudify_dsl_{language}\nimports: [cloudify/types/types.yaml, '{import}']"
    );
    shell.write("app/blueprint.yaml", &format!("{head}\nnode_templates: {{it: {{type: {node_type}}}}}\n"));
}

fn imports_get_the_version_and_the_yaml_that_fit(shell: &Shell) {
    write_app(shell, "1_5", "plugin:thing-plugin", "p.Thing");
    shell
        .fails("kedge blueprints validate app")
        .says("`thing-plugin` is not uploaded")
        .says("kedge plugins upload");
    for version in ["1.9", "1.10"] {
        write_plugin(shell, "source", "Thing_Plugin", version, "");
        shell.ok("kedge plugins upload source").says(&format!("thing-plugin-{version}"));
    }
    shell.fails("kedge plugins upload source").says("there is already a plugin `thing-plugin-1.10`");

    for (id, language, range, expected) in
        [("new", "1_5", "", "1.10 plugin_1_5"), ("old", "1_4", "?version= >=1.2,<1.10", "1.9 plugin")]
    {
        write_app(shell, language, &format!("plugin:thing-plugin{range}"), "p.Thing");
        shell.ok(&format!("kedge blueprints upload app -b {id} && kedge deployments create -b {id}"));
        assert_eq!(shell.json(&format!("kedge nodes get it -d {id}"))["properties"]["from"], expected);
    }
    write_app(shell, "1_5", "plugin:thing-plugin?version=2", "p.Thing");
    shell.fails("kedge blueprints validate app").says("no uploaded version of `thing-plugin` fits `2`");

    shell.ok("kedge plan old").says("runs create");
    shell.fails("kedge deployments update old -b new --dont-update-plugins").says("`thing-plugin-1.10`");
    shell.fails("kedge plugins delete thing-plugin").says("several versions");
    shell.fails("kedge plugins delete thing-plugin-1.9").says("in use by `old`");
    shell.ok("kedge plugins delete thing-plugin-1.9 --force");
    shell.fails("kedge executions start install -d old").says("`thing-plugin-1.9` has been deleted");
    assert_eq!(shell.json("kedge plugins get thing-plugin")["dsl_versions"], json!(["1_0", "1_5"]));
}

#[test]
fn at_the_home_imports_get_the_version_and_the_yaml_that_fit() {
    imports_get_the_version_and_the_yaml_that_fit(&Shell::new());
}

#[test]
fn on_a_server_imports_get_the_version_and_the_yaml_that_fit() {
    imports_get_the_version_and_the_yaml_that_fit(&Shell::new().served());
}

#[test]
fn a_package_names_itself_and_anything_else_is_refused() {
    let shell = Shell::new();
    write_plugin(&shell, "source", "thing-plugin", "1", "");
    shell.write("wagon/top/package.json", r#"{"package_name": "thing-plugin", "package_version": "2.0"}"#);
    shell.write("wagon/top/wheels/thing_plugin-2.0-py3-none-any.whl", "");
    shell.write("sdist/top/PKG-INFO", "Metadata-Version: 2.1\r\nName: thing-plugin\r\nVersion: 3.0\r\n");
    shell.ok("tar czf a.wgn -C wagon top && tar czf a.tar.gz -C sdist top");

    shell.fails("kedge plugins upload a.wgn").says("name its YAML with `-y`");
    shell
        .ok("kedge plugins upload a.wgn -y source/plugin.yaml -y source/plugin_1_5.yaml")
        .says("thing-plugin-2.0");
    shell.ok("kedge plugins upload a.tar.gz -y source/plugin.yaml").says("thing-plugin-3.0");
    shell
        .fails("kedge plugins upload source -y source/plugin.yaml -y source/plugin.yaml")
        .says("second YAML");
    shell.fails("kedge plugins upload wagon").says("is no Python package");
    write_plugin(&shell, "source", "cloudify-terraform-plugin", "1", "");
    shell.fails("kedge plugins upload source").says("is built in");
}

#[test]
fn keys_stay_built_in_beside_the_utilities_plugin() {
    let shell = Shell::new();
    let key = "  cloudify.keys.nodes.RSAKey: {derived_from: p.Thing}\n";
    write_plugin(&shell, "source", "cloudify-utilities-plugin", "2.0.7", key);
    shell.ok("kedge plugins upload source");
    write_app(&shell, "1_5", "plugin:cloudify-utilities-plugin", "p.Thing");
    shell.ok("kedge blueprints validate app");
    write_app(&shell, "1_5", "plugin:cloudify-utilities-plugin", "cloudify.keys.nodes.RSAKey");
    shell.ok("kedge install app");
    write_app(&shell, "1_5", "plugin:cloudify-utilities-plugin?version=<2", "cloudify.keys.nodes.RSAKey");
    shell.ok("kedge blueprints validate app");
    assert!(shell.properties("it")["public_key_export"].is_string() && !shell.exists("home/tools"));
}
