//! A plan is refused, before anything changes, once what it was made from has changed.

use super::{chain, cloud, create, file, id, last_plan, write};
use crate::support::state_server::StateServer;
use crate::support::{FILE_MODULE, Shell, module};

on_both_engines!(a_backend_that_somebody_else_has_written_to_is_noticed);

#[test]
fn each_kind_of_change_is_named() {
    let shell = Shell::new();
    shell.write("elsewhere/main.tf", FILE_MODULE);
    let more =
        file("keyed", "{get_secret: key}", "") + &module("web", "source: {location: '@ROOT@/elsewhere'}");
    write(&shell, &(chain() + &more));
    shell.ok("kedge secrets create key -s first && kedge install app");
    for (change, said) in [
        ("kedge deployments update app -i note=other --skip-drift-check", "the input `note` has changed"),
        ("kedge secrets update key -s second", "the secret `key` has changed"),
        ("echo '# edited' >> elsewhere/main.tf", "node `web`: its source has changed"),
        (
            "kedge executions start reload_terraform_template -d app -p node_ids=[web]",
            "the source of `web` has changed",
        ),
        ("rm cloud/c && kedge executions start pull -d app -p node_ids=[c]", "the state of `c` has changed"),
    ] {
        let plan = shell.json("kedge plan app -i text=two");
        shell.ok(change);
        let before = cloud(&shell);
        shell.fails(&format!("kedge plans apply {}", id(&plan))).says("out of date").says(said);
        assert_eq!((cloud(&shell), last_plan(&shell)["status"].take()), (before, "stale".into()));
        assert_eq!(shell.json("kedge deployments inputs app")["text"], "one");
    }
}

#[test]
fn a_plan_stays_out_of_date_when_the_change_is_undone() {
    let shell = Shell::new();
    shell.blueprint("inputs: {text: {default: one}}");
    shell.ok("kedge install app");
    let plan = shell.json("kedge plan app --destroy");
    shell.ok(&format!("kedge plans approve {}", id(&plan)));
    shell.ok("kedge deployments update app -i text=two && kedge rollback app");
    shell.fails(&format!("kedge plans apply {}", id(&plan))).says("the input `text` has changed");
    assert_eq!(last_plan(&shell)["status"], "stale");

    write(&shell, &file("a", "{get_secret: key}", ""));
    shell.ok("kedge secrets create key -s first && kedge apply app --preview");
    shell.ok("kedge secrets update key -s second && kedge secrets update key -s first");
    assert_eq!(last_plan(&shell)["stale_because"][0], "the secret `key` has changed");
}

#[test]
fn a_plan_that_is_out_of_date_cannot_be_approved_and_a_new_one_starts_afresh() {
    let shell = Shell::new();
    write(&shell, &chain());
    create(&shell, "--require-approval");
    let old = shell.json("kedge plan app");
    shell.ok("kedge deployments update app -i text=two");
    assert_eq!(last_plan(&shell)["status"], "stale");
    shell.fails(&format!("kedge plans approve {}", id(&old))).says("the input `text` has changed");

    let new = shell.json("kedge plan app");
    assert_ne!(id(&new), id(&old));
    shell.run(&format!("kedge plans apply {}", id(&new))).exits(3).says("has not been approved");
    assert_eq!(cloud(&shell), "");
}

fn a_backend_that_somebody_else_has_written_to_is_noticed(shell: Shell) {
    let server = StateServer::start();
    let backend = format!("backend: {{name: http, options: {{address: '{}'}}}}", server.url("/state"));
    write(&shell, &file("a", "{get_input: text}", &backend));
    create(&shell, "");
    shell.ok(&format!("kedge plans apply {}", id(&shell.json("kedge plan app"))));
    let plan = shell.json("kedge plan app -i text=two");
    shell.ok("kedge drift check app && KEDGE_HOME=@ROOT@/other kedge install app -i text=theirs");
    shell.fails(&format!("kedge plans apply {}", id(&plan))).says("its state in the http backend");
    shell.fails(&format!("kedge executions resume {}", shell.last_execution_id())).says("nothing to resume");
    assert_eq!(cloud(&shell), "a=theirs");

    shell.ok(&format!("kedge plans apply {}", id(&shell.json("kedge plan app -i text=two"))));
    assert_eq!(cloud(&shell), "a=two");
}
