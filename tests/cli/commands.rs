//! The commands that read and manage, with the JSON keys that `cfy` scripts rely on.

use serde_json::{Value as Json, json};

use crate::support::blueprints::says;
use crate::support::http::Server;
use crate::support::{Shell, module};

const OWNER: &str = "visibility tenant_name created_by";

#[track_caller]
fn assert_has(object: &Json, names: &str) {
    let missing: Vec<&str> = names.split_whitespace().filter(|name| object.get(name).is_none()).collect();
    assert!(missing.is_empty(), "{missing:?} are not in {object}");
}

fn column(list: &Json, key: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|row| row[key].as_str().unwrap().to_owned()).collect()
}

fn described() -> Shell {
    let shell = Shell::new();
    shell.write("app/web/main.tf", &says("hi"));
    let sections = "description: A shop.\nmetadata: {team: core}\ninputs: {size: {type: integer, default: 1, description: How big.}, note: {required: false}}";
    shell.blueprint(&(module("web", "source: {location: web}") + sections));
    shell
}

#[test]
fn json_has_cfys_keys() {
    let shell = described();
    shell.ok("kedge install app --blueprint-labels a:b --deployment-labels env:dev,team:core");

    let blueprint = shell.json("kedge blueprints get app");
    assert_has(
        &blueprint,
        &format!("id main_file_name created_at updated_at state error error_traceback {OWNER}"),
    );
    let described =
        ["description", "labels", "#deployments", "deployments", "metadata"].map(|key| &blueprint[key]);
    assert_eq!(json!(described), json!(["A shop.", "a:b", 1, ["app"], {"team": "core"}]));
    assert_eq!(
        shell.json("kedge blueprints inputs app"),
        json!([{"name": "size", "type": "integer", "default": 1, "description": "How big."},
               {"name": "note", "type": "-", "default": "-", "description": "-"}])
    );

    let deployment = &shell.json("kedge deployments list")[0];
    assert_has(
        deployment,
        &format!(
            "id display_name blueprint_id updated_at site_name sub_services_count sub_services_status sub_environments_count sub_environments_status unavailable_instances drifted_instances {OWNER}"
        ),
    );
    assert_eq!(
        [&deployment["labels"], &deployment["installation_status"], &deployment["created_by"]],
        ["env:dev,team:core", "active", "tester"]
    );
    let created = deployment["created_at"].as_str().unwrap();
    assert!(
        created.len() == "2026-01-01T00:00:00.000Z".len() && created.parse::<jiff::Timestamp>().is_ok(),
        "{created}"
    );

    let execution = shell.last_execution();
    assert_has(
        &execution,
        &format!(
            "is_dry_run deployment_id created_at started_at scheduled_for blueprint_id ended_at parameters {OWNER}"
        ),
    );
    assert_eq!(
        [&execution["workflow_id"], &execution["status"], &execution["error"]],
        ["install", "completed", ""]
    );

    let node = shell.json("kedge nodes get web -d app");
    assert_has(
        &node,
        &format!(
            "blueprint_id host_id type type_hierarchy number_of_instances actual_planned_number_of_instances properties operations {OWNER}"
        ),
    );
    let instance = shell.json(&format!("kedge node-instances get {}", node["instances"][0]));
    assert_has(&instance, &format!("deployment_id host_id node_id system_properties {OWNER}"));
    assert_eq!(
        [&instance["state"], &instance["runtime_properties"]["outputs"]["says"]["value"]],
        ["started", "hi"]
    );

    let mut workflows = column(&shell.json("kedge workflows list -d app"), "name");
    workflows.sort();
    assert_eq!(
        workflows,
        [
            "check_drift",
            "check_status",
            "execute_operation",
            "heal",
            "import_terraform_resource",
            "install",
            "migrate_state",
            "pull",
            "refresh_terraform_resources",
            "reinstall",
            "reload_terraform_template",
            "restart",
            "rollback",
            "scale",
            "start",
            "stop",
            "terraform_plan",
            "uninstall",
            "update_terraform_binary"
        ]
    );
    assert_eq!(
        shell.json("kedge workflows get reload_terraform_template -d app")["parameters"]["destroy_previous"]
            ["default"],
        false
    );
}

#[test]
fn a_run_prints_its_events_as_json_lines_and_they_can_be_filtered_later() {
    let shell = described();
    let printed = shell.ok("kedge install app --json").stdout;
    let printed: Vec<Json> = printed.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(printed, shell.last_events());
    for event in &printed {
        assert_has(event, "type event_type level logger timestamp reported_timestamp");
        assert_has(
            &event["context"],
            "deployment_id execution_id workflow_id node_name node_id operation source_id target_id task_error_causes",
        );
    }
    assert_eq!(printed.last().unwrap()["event_type"], "workflow_succeeded");

    let list = format!("kedge events list {}", shell.last_execution()["id"]);
    let instance = shell.instance("web")["id"].as_str().unwrap().to_owned();
    shell
        .ok(&list)
        .says(&format!("  LOG <app> [{instance}.configure] INFO: Apply complete!"))
        .says(&format!("  CFY <app> [{instance}->engine_"));
    shell
        .ok(&format!("{list} --no-logs --node web"))
        .says("Node instance started")
        .lacks("LOG")
        .lacks("[engine");
    assert_eq!(shell.ok(&format!("{list} --operation start --no-logs")).stdout.lines().count(), 2);
    assert_eq!(
        shell.ok(&format!("{list} --pagination-offset 1 --pagination-size 3")).stdout.lines().count(),
        3
    );
    assert_eq!(
        shell
            .ok(&format!(
                "{list} --before '2 hours'; {list} --to 2020-01-01; {list} --from '2999-01-01 10:00'"
            ))
            .stdout,
        ""
    );
}

#[test]
fn lists_are_oldest_first_and_can_be_sorted_searched_and_paged() {
    let shell = described();
    shell.ok("kedge blueprints upload app -b first && kedge blueprints upload app -b second");
    shell.ok("for id in pear apple plum; do kedge deployments create $id -b first; done; kedge deployments create fig -b second -n 'A fig'");
    let ids = |options: &str| column(&shell.json(&format!("kedge deployments list {options}")), "id");
    assert_eq!(ids(""), ["pear", "apple", "plum", "fig"]);
    assert_eq!(ids("--sort-by id --descending"), ["plum", "pear", "fig", "apple"]);
    assert_eq!(ids("--search PL"), ["apple", "plum"]);
    assert_eq!(ids("-b first --pagination-offset 1 --pagination-size 1"), ["apple"]);
    assert_eq!(
        shell.ok("kedge nodes list -d fig").stdout,
        "ID      DEPLOYMENT ID  TYPE                             NUMBER OF INSTANCES  DRIFTED INSTANCES
engine  fig            cloudify.nodes.terraform         1                    0
web     fig            cloudify.nodes.terraform.Module  1                    0
"
    );
    shell.fails("kedge blueprints upload app -b first").says("already a blueprint `first`");
    shell.fails("kedge deployments create fig -b first").says("already a deployment `fig`");
    shell.ok("kedge deployments delete fig && kedge --json deployments create fig -b first");
}

#[test]
fn a_packaged_or_downloaded_blueprint_installs_again() {
    let (shell, server) = (described(), Server::start());
    shell.ok("cd app && kedge blueprints package . --validate && kedge blueprints package blueprint.yaml");
    assert_eq!(
        shell.ok("tar -tzf app/app.tar.gz | grep '[.]' | sort").stdout,
        "app/blueprint.yaml\napp/web/main.tf\n"
    );
    shell.ok("mv app/app.tar.gz . && kedge blueprints upload app.tar.gz -b stored && kedge blueprints download stored -o copy");
    server.put("/blueprint", std::fs::read(shell.path("copy")).unwrap());
    shell.ok(&format!("kedge install {} -b app", server.url("/blueprint")));
    assert_eq!(shell.output("web", "says"), "hi");

    shell.ok("mv app my_shop && mv my_shop/blueprint.yaml my_shop/aws.yaml && kedge blueprints upload my_shop -n aws.yaml");
    assert_eq!(column(&shell.json("kedge blueprints list"), "id"), ["stored", "app", "my-shop.aws"]);
}

#[test]
fn a_home_inside_the_blueprints_folder_is_not_part_of_it() {
    let shell = described();
    shell.ok("export KEDGE_HOME=app/.kedge; kedge blueprints upload app && kedge blueprints download app");
    shell.ok("tar -tzf app.tar.gz").says("blueprint.yaml").lacks("secret.key");
}

#[test]
fn runtime_properties_can_be_edited_by_hand() {
    let shell = described();
    shell.ok("kedge blueprints upload app && kedge deployments create -b app");
    let id = shell.instance("web")["id"].clone();
    shell.ok(&format!("kedge node-instances update-runtime {id} -p a.b=1 -p '{{a: {{c: 2}}, d: [3]}}'"));
    shell.ok(&format!("kedge node-instances delete-runtime {id} -p a.b -p '{{d: null}}'"));
    shell.fails(&format!("kedge node-instances delete-runtime {id} -p d")).says("no runtime property `d`");
    assert_eq!(shell.properties("web"), json!({"a": {"c": 2}}));
}

#[test]
fn many_processes_share_a_new_home() {
    let shell = Shell::new();
    shell.ok("for n in $(seq 12); do kedge secrets create key$n -s value & done; wait").lacks("error");
    assert_eq!(shell.json("kedge secrets list").as_array().unwrap().len(), 12);
}
