//! Where a script comes from: a URL, inline text, an input, another blueprint, or the blueprint before an update.

use serde_json::json;

use super::{HEAD, blueprint, node};
use crate::support::Shell;
use crate::support::http::Server;

#[test]
fn a_type_and_its_scripts_by_url_are_fetched_once_through_a_mirror() {
    let (shell, server) = (Shell::new(), Server::start());
    shell.write("home/config.yaml", &format!("mirrors: {{'https://types.example/': '{}'}}", server.url("/")));
    let types = "node_types:
  Prefix:
    derived_from: cloudify.nodes.ApplicationModule
    interfaces:
      cloudify.interfaces.lifecycle:
        start: {implementation: 'https://types.example/prefix.py?v=1', executor: central_deployment_agent}
        delete: https://types.example/delete.sh";
    server.put("types.yaml", format!("{HEAD}{types}"));
    let script = "import cloudify\ncloudify.ctx.instance.runtime_properties['value'] = cloudify.utils.id_generator(size=4, chars='x')";
    server.put("prefix.py", script);
    let head = HEAD.replace(']', ", 'https://types.example/types.yaml']");
    shell.write(
        "app/blueprint.yaml",
        &format!("{head}node_templates: {{a: {{type: Prefix}}, b: {{type: Prefix}}}}"),
    );

    shell.ok("kedge blueprints inspect app");
    assert_eq!(server.hits("prefix.py"), 0);
    shell.fails("kedge blueprints validate app").says("delete.sh").says("the script of this operation");
    server.put("delete.sh", shell.expand("ctx node id > @ROOT@/cloud/$(ctx node id)"));
    shell.ok("kedge blueprints upload app");
    assert_eq!(server.hits("prefix.py"), 2);

    shell.ok("kedge deployments create -b app && kedge executions start install -d app");
    assert_eq!(shell.properties("a"), json!({"value": "xxxx"}));
    shell
        .ok("kedge blueprints download app -o app.tar.gz && tar tzf app.tar.gz")
        .says("blueprint.yaml")
        .lacks(".kedge");
    shell.ok("kedge uninstall app");
    assert_eq!(
        (shell.cloud(), server.hits("prefix.py"), server.hits("delete.sh")),
        (vec!["a".into(), "b".into()], 2, 2)
    );
}

#[test]
fn inline_text_is_python_if_it_parses_and_is_not_repeated_in_events() {
    let shell = Shell::new();
    let web = "  web:
    type: Thing
    interfaces:
      cloudify.interfaces.lifecycle:
        create: |
          from cloudify import ctx
          ctx.instance.runtime_properties['python'] = __name__
        configure: |
          word=shell
          ctx instance runtime_properties shell $word
        start: |
          #!/bin/sh
          true
          pwd
";
    blueprint(&shell, web);
    shell.ok("kedge install app");
    shell
        .ok(&format!("kedge events list {}", shell.last_execution_id()))
        .says("Task started 'inline script'")
        .says("scripts.work")
        .lacks("runtime_properties");
    assert_eq!(shell.properties("web"), json!({"python": "__main__", "shell": "shell"}));
}

#[test]
fn the_runner_can_be_named_with_the_script_as_an_input() {
    let (shell, server) = (Shell::new(), Server::start());
    shell.write("app/a.sh", "ctx instance runtime_properties path $word");
    server.put("late.sh", "ctx instance runtime_properties url yes");
    let run =
        |inputs: &str| format!("{{implementation: script.script_runner.tasks.run, inputs: {{{inputs}}}}}");
    let operations = format!(
        "create: {}, configure: {}, start: {}",
        run("script_path: a.sh, word: given"),
        run("script_source: '  ctx instance runtime_properties source yes'"),
        run("script_path: {get_input: url}"),
    );
    blueprint(&shell, &(node("web", &operations) + "inputs: {url: {}}"));
    shell.ok(&format!("kedge install app -i url={}", server.url("late.sh")));
    assert_eq!(shell.properties("web"), json!({"path": "given", "source": "yes", "url": "yes"}));
}

#[test]
fn an_imported_blueprint_brings_its_scripts_and_files() {
    let shell = Shell::new();
    shell.write("app/create.sh", "ctx instance runtime_properties own $(cat $(ctx download-resource note))");
    shell.write("app/note", "library");
    blueprint(&shell, &node("db", "create: create.sh"));
    shell.ok("kedge blueprints upload app -b library && rm -r app");
    shell.write(
        "app/create.sh",
        "ctx instance runtime_properties theirs $(cat $(ctx download-resource lib--note))",
    );
    let web = node("web", "create: create.sh").replace("Thing", "cloudify.nodes.Root");
    shell.write(
        "app/blueprint.yaml",
        &format!("{}node_templates:\n{web}", HEAD.replace(']', ", 'lib--blueprint:library']")),
    );
    shell.ok("kedge blueprints upload app && kedge blueprints delete library");
    shell.ok("kedge deployments create -b app && kedge executions start install -d app");
    assert_eq!(shell.properties("lib--db"), json!({"own": "library"}));
    assert_eq!(shell.properties("web"), json!({"theirs": "library"}));
}

#[test]
fn a_removed_node_runs_its_old_scripts_and_a_changed_file_changes_no_node() {
    let shell = Shell::new();
    shell.write("app/create.sh", "echo first >> @ROOT@/cloud/web");
    shell.write("app/delete.sh", "ctx download-resource farewell @ROOT@/cloud/old");
    shell.write("app/farewell", "goodbye");
    let web = node("web", "create: create.sh");
    blueprint(&shell, &(node("old", "delete: delete.sh") + &web));
    shell.ok("kedge install app && rm app/delete.sh app/farewell");
    shell.write("app/create.sh", "echo second >> @ROOT@/cloud/web");
    blueprint(&shell, &web);
    shell.ok("kedge blueprints upload app -b two && kedge deployments update app -b two --skip-uninstall");
    shell.ok("kedge blueprints delete app && kedge deployments update app -b two");
    assert_eq!((shell.read("cloud/old"), shell.read("cloud/web")), ("goodbye".into(), "first\n".into()));
    shell.workflow("execute_operation -p operation=cloudify.interfaces.lifecycle.create");
    assert_eq!(shell.read("cloud/web"), "first\nsecond\n");
}
