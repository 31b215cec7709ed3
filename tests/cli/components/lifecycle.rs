//! Installing and uninstalling a tree of deployments, and what is refused.

use serde_json::json;

use super::{HEAD, component, ids, newest, parent, with_a_module, with_scripts};
use crate::console::Visitor;
use crate::support::Shell;

const READS_DB: &str = "inputs: {name: api, content: {get_attribute: [db, capabilities, content]}}";

#[test]
fn three_levels_run_in_one_slot_and_capabilities_flow_up() {
    let shell = Shell::new();
    shell.write("home/config.yaml", "parallelism: 1");
    with_scripts(&shell, "app/mid/leaf");
    let up = "capabilities: {content: {value: {get_capability: [{get_attribute: [in, deployment, id]}, content]}}}";
    parent(&shell, "app/mid", &(component("in", "leaf", "inputs: {content: deep}") + up));
    let output = "outputs: {says: {value: {get_capability: [api-0, content]}}}";
    let api = component(
        "api",
        "mid/leaf",
        &format!("id: api, auto_inc_suffix: true, labels: [{{tier: top}}], {READS_DB}"),
    );
    let output = output.replace("api-0", "{get_attribute: [api, deployment, id]}");
    parent(&shell, "app", &(component("db", "mid", "id: db") + &api + &output));
    shell.ok("kedge install app").says("db/in/file: done").says("api/file: done");
    assert_eq!((shell.read("cloud/web"), shell.read("cloud/api")), ("deep\n".into(), "deep\n".into()));
    shell.ok("kedge deployments outputs app").says("deep");
    shell.ok("kedge deployments labels list api-0").says("tier").says("csys-obj-parent");
    shell.ok(&format!("kedge events list {}", newest(&shell, "executions"))).says("make.sh");
    assert_eq!(shell.json("kedge executions list -d db").as_array().unwrap().len(), 1);

    for command in [
        "uninstall db",
        "deployments delete db",
        "deployments update db --drift-only",
        "executions start stop -d db",
    ] {
        shell.fails(&format!("kedge {command}")).says("`db` is a Component of `app`");
    }
    for workflow in ["stop", "restart"] {
        shell.fails(&format!("kedge executions start {workflow} -d app")).says("would destroy all of `db`");
    }
    shell.ok("kedge executions start restart -d app --force").says("db/in/file: done");
    parent(
        &shell,
        "user",
        "  a: {type: cloudify.nodes.Root}\noutputs: {a: {value: {get_capability: [db, content]}}}",
    );
    shell.ok("kedge install user");
    shell.fails("kedge uninstall app").says("in use by `user`");
    shell.ok("kedge uninstall user && kedge uninstall app");
    assert_eq!((shell.cloud(), ids(&shell, "deployments"), ids(&shell, "blueprints")), Default::default());
}

#[test]
fn an_id_never_stands_for_other_files_and_a_shared_blueprint_stays() {
    let shell = Shell::new();
    with_scripts(&shell, "leaf");
    shell.ok("kedge blueprints upload leaf -b leaf && mkdir app && cp -r leaf app/same && cp -r leaf other");
    shell.ok("sed -i s/one/other/ other/blueprint.yaml && tar czf app/other.tgz other");
    let named = |name: &str, blueprint: &str| {
        component(name, &format!("{blueprint}, id: leaf"), &format!("inputs: {{name: {name}}}"))
    };
    parent(
        &shell,
        "app",
        &(named("a", "same") + &named("b", "other.tgz") + &named("c", "'', external_resource: true")),
    );
    shell.ok("kedge install app").says("`leaf` has other files, so these are stored as `leaf-2`");
    assert_eq!(
        ["a", "b", "c"].map(|name| shell.read(&format!("cloud/{name}"))),
        ["one\n", "other\n", "one\n"]
    );
    assert_eq!(shell.properties("b")["blueprint"]["id"], "leaf-2");
    shell.ok("kedge uninstall app");
    assert_eq!(ids(&shell, "blueprints"), ["leaf"]);
}

#[test]
fn a_mistake_in_a_child_is_named_before_anything_is_made() {
    let shell = Shell::new();
    with_scripts(&shell, "app/leaf");
    let first = component("first", "leaf", "");
    let after = "    relationships: [{type: cloudify.relationships.depends_on, target: first}]\n";
    for (node, message) in [
        (component("x", "leaf", "inputs: {contnet: a}"), "did you mean `content`?"),
        (component("x", "../leaf", ""), "`../leaf` is not in the folder"),
        (component("x", "leaf, main_file_name: no.yaml", ""), "leaf holds no `no.yaml`"),
        (component("x", ".", ""), "in a cycle: app -> app"),
        (component("x", "''", ""), "`blueprint.blueprint_archive` is missing"),
        (component("x", "leaf", "id: a, external_resource: true"), "takes only an `id`"),
        (component("x", "leaf", "") + "      client: {host: other}\n", "`client` is not supported"),
        (component("x", "leaf", "") + "      secrets: {a: b}\n", "`secrets` is not supported"),
    ] {
        parent(&shell, "app", &format!("{first}{node}{after}"));
        shell.fails("kedge install app").says(message);
        assert!(shell.cloud().is_empty());
    }
}

#[test]
fn nesting_has_a_limit_and_what_was_made_is_uninstalled() {
    let shell = Shell::new();
    for depth in 0..9 {
        parent(&shell, &format!("app{}", "/in".repeat(depth)), &component("in", "in", ""));
    }
    shell.fails("kedge install app").says("nest more than 8 deep: app -> in_");
    shell.ok("kedge uninstall app");
    assert_eq!((ids(&shell, "deployments"), ids(&shell, "blueprints")), Default::default());
}

#[test]
fn what_a_child_holds_secret_is_masked_in_the_parent() {
    let shell = Shell::new();
    with_a_module(&shell, "app/leaf", "");
    let sensitive = shell.read("app/leaf/web/main.tf").replace("default = \"one\"", "sensitive = true");
    shell.write(
        "app/leaf/web/main.tf",
        &sensitive
            .replace("conf.content }", "conf.content\nsensitive = true\n}")
            .replace("{ value", "{\nvalue"),
    );
    let inputs = "id: db, inputs: {content: {get_input: password}, name: {get_input: name}}";
    parent(&shell, "app", &(component("db", "leaf", inputs) + "inputs: {password: {}, name: {}}"));
    shell.ok("kedge install app -i password=hunter22 -i name=plain").lacks("hunter22");
    assert_eq!(shell.read("cloud/plain"), "hunter22");
    shell.ok("kedge deployments inputs app").says("plain").lacks("hunter22");
    shell.ok("kedge deployments inputs db").says("plain").lacks("hunter22");
    shell.ok("kedge node-instances list --json && kedge nodes get db -d app --json").lacks("hunter22");
    shell.ok("kedge plan app -i password=hunter33").lacks("hunter33").lacks("hunter22");
}

#[test]
fn a_secret_is_passed_by_name_and_a_deleted_parent_leaves_its_child() {
    let shell = Shell::new();
    with_scripts(&shell, "app/leaf");
    parent(&shell, "app", &component("db", "leaf", "id: db, inputs: {content: {get_secret: key}}"));
    shell.ok("kedge secrets create key -s first-value && kedge install app").lacks("first-value");
    assert_eq!(shell.read("cloud/web"), "first-value\n");
    assert_eq!(shell.json("kedge deployments inputs db")["content"], json!({"get_secret": "key"}));
    shell.ok("kedge deployments delete app --force").says("`db` stays, and is no longer part of `app`");
    shell.ok("kedge deployments update db -i name=web && kedge uninstall db");
    assert!(shell.cloud().is_empty());
}

#[test]
fn a_component_with_only_its_create_uploads_and_does_no_more() {
    let shell = Shell::new();
    with_scripts(&shell, "app/leaf");
    let unmapped =
        "    interfaces: {cloudify.interfaces.lifecycle: {configure: {}, start: {}, stop: {}, delete: {}}}\n";
    shell.write(
        "app/blueprint.yaml",
        &format!("{HEAD}node_templates:\n{}{unmapped}", component("db", "leaf, id: leaf", "")),
    );
    shell.ok("kedge install app && kedge apply app && kedge drift check app");
    assert_eq!(ids(&shell, "deployments"), ["app"]);
    shell.ok("kedge uninstall app");
    assert_eq!(ids(&shell, "blueprints"), ["leaf"]);
}

#[test]
fn an_ignore_file_leaves_out_nothing_that_a_childs_module_reads() {
    let shell = Shell::new();
    with_a_module(&shell, "app/leaf", "");
    shell.write("app/leaf/web/notes.tf", "output \"notes\" { value = fileset(path.module, \"notes/*\") }");
    shell.write("app/leaf/web/notes/a", "");
    shell.write("app/leaf/unread", "");
    shell.write("app/.terraformignore", "notes/\nunread");
    parent(&shell, "app", &component("db", "leaf", ""));
    let stored =
        shell.ok("kedge blueprints upload app && kedge blueprints download app -o app.tgz && tar tf app.tgz");
    stored.says("leaf/web/notes/a").lacks("unread");
}

#[test]
fn an_imported_blueprint_brings_its_components_and_an_external_blueprint_outlasts_a_child() {
    let shell = Shell::new();
    with_scripts(&shell, "lib/leaf");
    parent(&shell, "lib", &component("db", "leaf", ""));
    shell.ok("kedge blueprints upload lib -b lib && kedge blueprints upload lib/leaf -b leaf");
    parent(
        &shell,
        "app",
        &component("own", "'', id: leaf, external_resource: true", "id: own, inputs: {name: own}"),
    );
    shell.write(
        "app/blueprint.yaml",
        &shell.read("app/blueprint.yaml").replace("yaml]", "yaml, 'ns--blueprint:lib']"),
    );
    shell.ok("kedge install app").says("ns--db/file: done");
    shell.ok("kedge uninstall own --force").says("The blueprint leaf is shared, and stays");
    shell.ok("kedge apply app");
    assert_eq!(shell.cloud(), ["own", "web"]);
}

#[test]
fn the_console_links_a_family_and_leaves_a_childs_plan_to_the_parent() {
    let shell = Shell::new().served();
    with_scripts(&shell, "app/leaf");
    parent(&shell, "app", &component("db", "leaf", "id: db"));
    shell.ok("kedge install app").says("db/file: done");
    let operator = Visitor::with_role(&shell, shell.server(), "operator");
    operator.get("/deployments/app").says(r#"Components <a href="/deployments/db">db</a>"#);
    operator.get("/deployments/db").says(r#"Component of <a href="/deployments/app">app</a>"#);
    let plan = shell.json("kedge plan db -i content=two")["id"].take();
    operator
        .get(&format!("/plans/{}", plan.as_str().unwrap()))
        .says("Make the change there")
        .lacks("Approve and apply");
}
