//! What pages show, and to whom.

use super::{Visitor, plan_on};
use crate::support::serve::Serve;
use crate::support::{Shell, module};

#[test]
fn empty_lists_give_a_command_and_long_ones_are_searched_and_paged() {
    let shell = Shell::new();
    let server = Serve::start(&shell);
    let viewer = Visitor::with_role(&shell, &server, "viewer");
    viewer.page("/").says("No deployments yet").says("kedge install");
    viewer.page("/plans").says("kedge plan DEPLOYMENT");
    viewer.page("/executions").says("kedge executions start");
    viewer.page("/schedules").says("kedge drift watch");
    viewer.get("/nowhere").is(404).says("There is nothing here");
    viewer.get("/?page=x").is(400).says("must be a whole number");

    shell.write(
        "app/blueprint.yaml",
        "tosca_definitions_version: cloudify_dsl_1_5\nnode_types: {t: {}}\nnode_templates: {a: {type: t}}",
    );
    shell.ok("kedge blueprints upload app -b app && kedge deployments create shop -b app --labels env:prod");
    shell.ok("for n in $(seq 10 34); do kedge deployments create d$n -b app || exit; done");
    viewer.page("/?q=app").says(">d34<").lacks(">shop<").says("?q=app&amp;page=2");
    viewer.page("/?q=app&page=2").says(">shop<").lacks(">d34<").lacks("page=3");
    viewer.page("/?q=ENV:prod").says(">shop<").lacks(">d10<");
    viewer.page("/?show=drifted").says("No deployment matches");
    viewer.page("/executions?page=4294967295");
    viewer.page("/deployments/shop").says("kedge executions start install -d shop");
    viewer.page("/deployments/shop/drift").says("There is nothing to check");
    shell.blueprint("");
    shell.ok("kedge install app -b live");
    viewer.page("/deployments/live/drift").says("kedge drift watch live");
    viewer.get("/deployments/shap").is(404).says("did you mean <code>shop</code>");
}

#[test]
fn users_text_stays_text_secrets_stay_masked_and_a_viewer_has_no_buttons() {
    const HOSTILE: &str = "</title><img src=x>";
    const ESCAPED: &str = "&lt;/title&gt;&lt;img src=x&gt;";
    let shell = Shell::new();
    let main_tf = r#"
variable "password" {}
resource "local_file" "conf" {
  for_each = toset(["HOSTILE"])
  filename = "@ROOT@/cloud/conf"
  content  = var.password
  provisioner "local-exec" { command = "echo 'HOSTILE'" }
}
resource "terraform_data" "other" { input = "only-in-the-state" }
"#;
    shell.write("app/web/main.tf", &main_tf.replace("HOSTILE", HOSTILE));
    let rest = r#"
  '"HOSTILE': {type: cloudify.nodes.Root}
outputs:
  'HOSTILE': {value: 'HOSTILE', description: 'HOSTILE'}
  password: {value: {get_secret: password}}
workflows:
  '"?HOSTILE':
    mapping: default_workflows.cloudify.plugins.workflows.install
    parameters: {'"HOSTILE': {default: '"HOSTILE', description: 'HOSTILE'}}
"#;
    let web = module("web", "source: {location: web}, variables: {password: {get_secret: password}}");
    shell.blueprint(&(web + &rest.replace("HOSTILE", HOSTILE)));
    shell.ok("kedge secrets create password -s hunter2-hunter2 && kedge install app");
    let install = format!("/executions/{}", shell.last_execution_id());
    shell.ok("kedge deployments schedule create app check_drift -s +1day");
    shell.remove("cloud/conf");
    let server = Serve::start(&shell);
    let [viewer, operator] = ["viewer", "operator"].map(|role| Visitor::with_role(&shell, &server, role));
    let check = operator.submit("/deployments/app/check", &[]);
    operator.ended(&check).says("This deployment has drifted").says("/deployments/app/repair");
    let plan = plan_on(&operator.ended(&operator.submit("/deployments/app/plan", &[])));

    let search = "/?q=%22%3C/title%3E%3Cimg+src=x%3E";
    for path in ["/deployments/app", "/deployments/app/drift", &install, &plan, search] {
        let page =
            viewer.page(path).says(ESCAPED).lacks("<img src=x").lacks("hunter2").lacks("only-in-the-state");
        assert_eq!(page.lacks("/workflows").text.matches("method=\"post\"").count(), 1, "only to log out");
    }
    viewer.page("/?show=drifted").says(">app<").says("a plan is waiting");
    viewer.page("/deployments/app?node=web").says("terraform_data.other");
    viewer.page("/schedules").says("check_drift").lacks("Disable");
    viewer.post(&format!("{plan}/approve"), &[]).is(403).says("needs the role");
    viewer.get("/deployments/%3Cimg%20src=x%3E").is(404).lacks("<img src=x");

    let form = "/deployments/app/workflows/%22%3F%3C%2Ftitle%3E%3Cimg%20src%3Dx%3E";
    operator.page("/deployments/app/workflows").says(form).lacks("<img src=x");
    operator.page(form).says(&format!("placeholder=\"&quot;{ESCAPED}\"")).lacks("<img src=x");
    operator.submit(&format!("{plan}/reject"), &[("comment", HOSTILE)]);
    viewer.page(&plan).says("Rejected by operator").lacks("<img src=x");
}
