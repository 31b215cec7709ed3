//! What a resume may go on with, and how it ends.

use serde_json::json;

use super::{WEB_ON_DB, calls, scripted, states};
use crate::console::Visitor;
use crate::support::Shell;
use crate::support::api::Api;
use crate::support::serve::Serve;

#[test]
fn a_run_is_not_resumed_once_a_later_one_has_changed_the_deployment() {
    let shell = scripted(WEB_ON_DB);
    let resume = |id: &str| format!("kedge executions resume {id}");
    shell.write("broken/db1.stop", "");
    shell.fails("kedge uninstall app");
    let uninstall = shell.last_execution_id();
    shell.ok("kedge drift check app && kedge plan app && kedge executions start install -d app --dry-run");
    shell.fails(&resume(&uninstall)).says("db1.stop is broken");

    shell.fails("kedge executions start stop -d app -p node_ids=db");
    let stop = shell.last_execution_id();
    shell.remove("broken/db1.stop");
    shell.workflow("install");
    calls(&shell);
    shell.fails(&resume(&uninstall)).says(&format!("execution {stop} (stop) has changed `app` since"));
    shell.fails(&resume(&stop)).says("(install) has changed `app` since");

    let server = Serve::start(&shell);
    let api = Api::with_role(&shell, &server, "operator");
    let force = json!({"action": "force-resume"});
    api.send(&format!("POST executions/{uninstall}"), force).is(400).says("cannot be resumed");
    let (visitor, page) = (Visitor::with_token(&server, &api.token), format!("/executions/{uninstall}"));
    visitor.get(&page).is(200).lacks("/resume");
    visitor.post(&format!("{page}/resume"), &[]).is(400).says("cannot be resumed");
    assert_eq!((calls(&shell), states(&shell, "web")), (String::new(), vec!["1 started".to_owned()]));
}

#[test]
fn an_uninstall_deletes_the_deployment_also_when_it_is_resumed() {
    let shell = scripted(WEB_ON_DB);
    shell.write("broken/db1.delete", "");
    shell.fails("kedge uninstall app");
    shell.remove("broken/db1.delete");
    shell
        .ok(&format!("kedge executions resume {}", shell.last_execution_id()))
        .says("Deleted the deployment app and the blueprint app.");
    assert_eq!(
        [shell.json("kedge deployments list"), shell.json("kedge blueprints list")],
        [json!([]), json!([])]
    );
}

#[test]
fn an_uninstall_is_not_resumed_over_a_state_that_was_pushed_since() {
    let shell = Shell::new();
    let guard = r#"provisioner "local-exec" {
    when    = destroy
    command = "false"
  }"#;
    shell.one_module(&format!("resource \"terraform_data\" \"kept\" {{\n  {guard}\n}}"), "");
    shell.ok("kedge install app && kedge state pull -d app -n web > saved.tfstate");
    shell.fails("kedge uninstall app");
    let uninstall = shell.last_execution_id();
    shell.ok("kedge state push saved.tfstate -d app -n web --force");
    shell.fails(&format!("kedge executions resume {uninstall}")).says("(state_push) has changed `app` since");
}
