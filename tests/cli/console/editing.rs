//! The forms for inputs, labels, schedules and new deployments, and the pages of a deployment's past.

use serde_json::json;

use super::{Visitor, plan_on};
use crate::support::serve::Serve;
use crate::support::state_server::StateServer;
use crate::support::{FILE_MODULE, Shell, module};

const INPUTS: &str = "inputs:
  size: {type: integer, default: 1, constraints: [{in_range: [1, 5]}]}
  note: {default: first}
  zones: {required: false}
  key: {type: string, hidden: true, default: hunter2-hunter2, constraints: [{pattern: '(?s)(hunter2|t).*'}]}
";

#[test]
fn only_edited_inputs_are_planned_and_a_secret_never_comes_back() {
    let shell = Shell::new();
    shell.blueprint(INPUTS);
    shell.ok(r#"kedge install app -i '{"zones": ["a"]}'"#);
    let server = Serve::start(&shell);
    let [viewer, operator] = ["viewer", "operator"].map(|role| Visitor::with_role(&shell, &server, role));
    let form = "/deployments/app/inputs";
    viewer.page(form).says("must be in the range").says("first").lacks("hunter2").lacks("Plan the change");
    operator.page(form).says("leave blank to keep it").lacks("hunter2");
    let unedited = [("was.note", "first"), ("parameter.note", "first"), ("parameter.key", "")];
    operator.post(form, &unedited).is(400).says("no input has been edited");
    let wrong = [("parameter.size", "9"), ("parameter.key", "typed-secret")];
    operator.post(form, &wrong).is(400).says("but is <code>9").says("value=\"9\"").lacks("typed-secret");

    operator.post(form, &[("parameter.zones", "[a, b")]).is(400).says("must be a list");

    shell.ok("kedge deployments update app -i note=by-another");
    let edited =
        [("parameter.size", "2"), ("parameter.zones", r#"["a","b"]"#), ("parameter.key", "two\r\nlines")];
    let plan = plan_on(&operator.ended(&operator.submit(form, &[&unedited[..], &edited].concat())));
    assert_eq!(shell.json("kedge deployments inputs app")["size"], 1);
    operator.page(&plan).says("Approve and apply");
    operator.ended(&operator.submit(&format!("{plan}/apply"), &[]));
    assert_eq!(
        shell.json("kedge deployments inputs app --show-secrets"),
        json!({"size": 2, "note": "by-another", "zones": ["a", "b"], "key": "two\nlines"})
    );
    viewer
        .page("/deployments/app/revisions?from=1&to=3")
        .says("size: 1 -&gt; 2")
        .lacks("hunter2")
        .lacks("two\\n");
    viewer
        .get("/deployments/app/revisions?from=9")
        .is(400)
        .says("has no revision 9")
        .lacks("kedge deployments");

    let empty = plan_on(&operator.ended(&operator.submit("/deployments/app/plan", &[])));
    operator.page(&empty).says("nothing to approve").lacks("Approve and apply");
    shell.ok("kedge blueprints upload app -b copy");
    operator
        .page(&format!("/plans/{}", shell.json("kedge plan app -b copy")["id"].as_str().unwrap()))
        .says("Approve and apply");

    shell.blueprint(&INPUTS.replace("{default: first}", "{default: first, hidden: true}"));
    shell.ok("kedge apply app");
    viewer.page("/deployments/app/revisions?from=1&to=2").says("note").lacks("by-another");
}

#[test]
fn a_viewer_sees_the_versions_of_a_state_and_only_an_operator_their_content() {
    let shell = Shell::new();
    shell.write(
        "app/web/main.tf",
        "variable \"n\" {}\nresource \"terraform_data\" \"it\" { input = \"kept-${var.n}\" }",
    );
    let long = format!("outputs: {{long: {{value: {}the-end}}}}\n", "word ".repeat(1000));
    shell.blueprint(
        &(module("web", "source: {location: web}, variables: {n: {get_input: size}}") + INPUTS + &long),
    );
    shell.ok("kedge install app && kedge deployments update app -i size=2");
    let versions = shell.json("kedge state list -d app -n web").as_array().unwrap().len();
    let server = Serve::start(&shell);
    let [viewer, operator] = ["viewer", "operator"].map(|role| Visitor::with_role(&shell, &server, role));
    viewer.page("/deployments/app").says("<details>").says("the-end");
    viewer.page("/deployments/app/states").says(&format!("Version {versions}")).lacks("What changed");
    let changes = format!("/deployments/app/states?of=web&from=1&to={versions}");
    viewer.get(&changes).is(403).lacks("kept-");
    operator.page(&changes).says("terraform_data.it").says("kept-2");
}

#[test]
fn a_deployment_is_created_labelled_and_scheduled() {
    let shell = Shell::new();
    shell.blueprint(INPUTS);
    shell.ok(
        "kedge blueprints upload app -b app && kedge deployments create other -b app --labels env:production",
    );
    let server = Serve::start(&shell);
    let operator = Visitor::with_role(&shell, &server, "operator");
    operator.page("/blueprints").says("/blueprints/app");
    operator.page("/blueprints/app").lacks("hunter2");
    operator
        .post("/blueprints/app", &[("name", "other"), ("parameter.note", "kept")])
        .is(409)
        .says("value=\"kept\"");
    let fields =
        [("name", "shop"), ("parameter.size", "3"), ("labels", "team:web"), ("separate_approver", "on")];
    assert_eq!(operator.submit("/blueprints/app", &fields), "/deployments/shop");
    assert_eq!(shell.json("kedge deployments inputs shop")["size"], 3);
    operator.page("/deployments/shop").says("Changes need approval").says("team: web");
    let plan = plan_on(&operator.ended(&operator.submit("/deployments/shop/plan", &[])));
    operator.page(&plan).says("someone else must approve").lacks("Approve");
    operator.post(&format!("{plan}/approve"), &[("apply", "true")]).is(400).says("someone else approves");
    Visitor::with_role(&shell, &server, "admin").submit(&format!("{plan}/approve"), &[]);

    operator.post("/deployments/shop/labels", &[("labels", "env")]).is(400).says("key:value");
    shell.ok("kedge deployments labels add by:another shop");
    operator.submit(
        "/deployments/shop/labels",
        &[("labels_before", "team:web\r\n"), ("labels", "env: prod\r\n\r\nurl:http://a,b")],
    );
    assert_eq!(
        shell.json("kedge deployments labels list shop"),
        json!({"by": ["another"], "env": ["prod"], "url": ["http://a,b"]})
    );
    operator.page("/?label=env%3Dprod").says(">shop<").lacks(">other<");

    let (new, path) =
        ("/deployments/shop/workflows/uninstall/schedule", "/deployments/shop/schedules/nightly");
    let when = [("name", "nightly"), ("since", "2100-01-01 02:30"), ("recurrence", "1d"), ("zone", "UTC")];
    operator.post(new, &when).is(400).says("tick the box").says("value=\"1d\"");
    operator.submit(new, &[&when[..], &[("confirmed", "on")]].concat());
    operator.page(path).says("placeholder=\"2100-01-01 02:30\"");
    operator.post(path, &[("cron", "nonsense")]).is(400).says("value=\"nonsense\"");
    operator.submit(path, &[("cron", "0 4 * * *"), ("stop_on_fail", "on")]);
    let schedule = shell.json("kedge deployments schedule get shop nightly");
    assert_eq!(
        [&schedule["next_occurrence"], &schedule["stop_on_fail"]],
        [&json!("2100-01-01T04:00:00.000Z"), &json!(true)]
    );
    operator.submit(&format!("{path}/delete"), &[]);
    operator.get(path).is(404);
}

#[test]
fn an_edited_function_stays_a_function() {
    let shell = Shell::new();
    shell.blueprint("inputs: {key: {type: string, default: {get_secret: one}}}");
    shell.ok("kedge secrets create one -s first-value && kedge secrets create two -s second-value && kedge install app");
    let server = Serve::start(&shell);
    let (operator, form) = (Visitor::with_role(&shell, &server, "operator"), "/deployments/app/inputs");
    operator.post(form, &[("parameter.key", r#"{"get_secret":"two""#)]).is(400);
    let plan =
        plan_on(&operator.ended(&operator.submit(form, &[("parameter.key", r#"{"get_secret":"two"}"#)])));
    operator.ended(&operator.submit(&format!("{plan}/apply"), &[]));
    assert_eq!(shell.json("kedge deployments inputs app")["key"], json!({"get_secret": "two"}));
}

#[test]
fn confirming_untracked_resources_forces_nothing_else() {
    let (shell, backend) = (Shell::new(), StateServer::start());
    shell.one_module(FILE_MODULE, "");
    let block = format!("terraform {{\n backend \"http\" {{ address = \"{}\" }}\n}}", backend.url("/taken"));
    shell.write("other/main.tf", &(block + "\nresource \"terraform_data\" \"theirs\" { count = 2 }"));
    shell.ok("kedge install app && cd other && terraform init && terraform apply -auto-approve");
    let target = format!("-p 'backend={{name: http, options: {{address: \"{}\"}}}}'", backend.url("/taken"));
    shell
        .fails(&format!("kedge executions start migrate_state -d app {target}"))
        .says("already holds another state");
    let server = Serve::start(&shell);
    let operator = Visitor::with_role(&shell, &server, "operator");
    let resume = format!("/executions/{}/resume", shell.last_execution_id());
    operator.ended(&operator.submit(&resume, &[("untracked", "on")]));
    assert_eq!(shell.last_execution()["status"], "failed");
    shell.ok("cd other && terraform state list").says("terraform_data.theirs[1]");
}
