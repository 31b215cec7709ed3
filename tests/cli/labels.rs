//! Editing a deployment's labels, and choosing deployments by them.

use serde_json::json;

use crate::support::Shell;
use crate::support::api::Api;
use crate::support::serve::Serve;

#[test]
fn labels_are_edited_filter_lists_and_outlast_an_update() {
    let shell = Shell::new();
    shell.blueprint("inputs: {size: {default: 1}}\nlabels: {kind: {values: [shop]}}");
    shell.ok("kedge install app && kedge deployments create other -b app");
    let plan = shell.json("kedge plan app -i size=2")["id"].take();
    shell.ok("kedge deployments labels add 'env:prod, env:eu,team:web,team:web' app");
    shell.fails(&format!("kedge plans apply {plan}")).says("the labels have changed");
    shell
        .ok("kedge deployments list --labels-rule env=prod -lr 'team is not null'")
        .says("team:web")
        .lacks("other");
    shell.run("kedge deployments list --labels-rule env:prod").exits(2).says("KEY=VALUE");

    shell.fails("kedge deployments labels delete team,env:test app").says("env:test");
    shell.fails("kedge deployments labels add a:b,team app").says("KEY:VALUE");
    shell.fails("kedge deployments labels add csys-obj-parent:other app").says("cannot be edited");
    shell.ok("kedge deployments labels delete team,env:eu app && kedge deployments update app -i size=3");
    assert_eq!(shell.json("kedge deployments labels list app"), json!({"kind": ["shop"], "env": ["prod"]}));
    assert_eq!(shell.ok("kedge audit list").stdout.matches("deployment.labels").count(), 2);

    let server = Serve::start(&shell);
    let api = Api::with_role(&shell, &server, "viewer");
    let rule = json!({"key": "blueprint_id", "values": ["app"], "operator": "any_of", "type": "attribute"});
    api.send("POST /api/v3.1/searches/deployments", json!({"filter_rules": [rule]}))
        .is(400)
        .says("attribute");
}
