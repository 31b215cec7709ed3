//! A scoped operator with a tag, whose code runs on its own workers alone.

use super::{Cluster, tagged};
use crate::remote::with_token;
use crate::support::blueprints::says;
use crate::support::module;

#[test]
fn a_teams_code_runs_only_on_its_workers_whoever_starts_it() {
    let cluster = Cluster::start("{}");
    let (shell, machine) = (&cluster.shell, cluster.machine("east", "terraform"));
    let token = with_token(shell, "team", "--role operator --deployments 'a-*' --secrets 'a-*' --tag east");
    let team = format!("{token} KEDGE_SERVER={} kedge", cluster.server().url());
    shell.ok("kedge secrets create prod-key -s of-production");
    let script = "  script:\n    type: cloudify.nodes.Root\n    interfaces: {cloudify.interfaces.lifecycle: {create: run.sh}}\n";
    shell.write_script("app/run.sh", "echo \"on $MACHINE\"");
    shell.write("app/web/main.tf", &says("hi"));
    let web = module("web", "source: {location: web}");
    shell.blueprint(&format!("{web}{script}"));

    // The server has no engine.
    shell.ok(&format!("{team} install app -b own -d a-1")).says("on east");
    assert_eq!(machine.applies(), 1);
    shell
        .ok("kedge executions start execute_operation -d a-1 -p 'operation=create;node_ids=[script]'")
        .says("on east");
    shell.fails("kedge exec -d a-1 -n web -- show").says("east");
    shell.fails("kedge deployments create prod -b own").says("is from the scoped token `team`");
    shell.ok("kedge deployments create a-2 -b own && kedge executions start install -d a-2").says("on east");

    // An admin's deployment follows once the team has run it.
    shell.ok("kedge blueprints upload app -b shared && kedge deployments create a-3 -b shared");
    shell.fails("kedge deployments update a-3 -b own --preview").says("is from the scoped token `team`");
    shell.ok(&format!("{team} executions start install -d a-3 --dry-run")).lacks("from now on");
    shell
        .ok(&format!("{team} executions start install -d a-3"))
        .says("from now on, `a-3` runs only on workers");
    shell.ok("kedge drift check a-3 && kedge audit list").says("deployment.bind");
    shell.ok("kedge deployments create prod -b shared");
    shell.fails("kedge promote a-3 prod").says("is from the scoped token `team`");

    for (nodes, refusal) in [
        (tagged(web.clone(), "west"), "has the worker tag `west`"),
        (format!("{web}outputs: {{x: {{value: {{get_secret: prod-key}}}}}}"), "outside the scope"),
        (format!("{web}deployment_settings: {{default_groups: [all]}}"), "default_groups"),
    ] {
        shell.blueprint(&nodes);
        shell.fails(&format!("{team} apply app -d a-1")).says(refusal);
    }
    let computed = "{get_secret: {concat: [prod-, {get_sys: [deployment, name]}]}}";
    shell.blueprint(&format!("{web}outputs: {{x: {{value: {computed}}}}}"));
    shell.ok(&format!(
        "{team} blueprints upload app -b computed && {team} deployments create a-4 -b computed -n key"
    ));
    shell.ok("kedge executions start install -d a-4");
    shell
        .fails("kedge deployments outputs a-4 --show-secrets")
        .says("outside the scope")
        .lacks("of-production");

    // Neither a wider token nor an import takes the code out of its scope. The successor of a revoked token does.
    let with = |name, options: &str| {
        let token = with_token(shell, name, &format!("--role operator --secrets '*' {options}"));
        format!("{token} KEDGE_SERVER={} kedge", cluster.server().url())
    };
    shell.ok(&format!("{} drift check a-4", with("platform", "--tag east"))).lacks("from now on");
    let next = with("next", "--deployments 'b-*' --deployments 'a-*' --tag west");
    shell.fails(&format!("{next} drift check a-4")).says("is bound to the workers of the token `team`");
    shell.write(
        "user/blueprint.yaml",
        "tosca_definitions_version: cloudify_dsl_1_5\nimports: ['own--blueprint:own']",
    );
    shell.fails("kedge blueprints upload user").says("is from the scoped token `team`");
    shell.ok(&format!("kedge tokens revoke team && {next} deployments create b-1 -b own"));
    shell
        .ok(&format!("{next} deployments schedule create a-4 pull -s +1d"))
        .says("within the scope of `next`");
}
