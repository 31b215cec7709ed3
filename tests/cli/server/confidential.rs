//! No confidential value is shown to anyone who may not see it. `tests/homes/confidential/furnish` plants the markers.

use serde_json::Value as Json;

use super::roles::routes;
use crate::console::Visitor;
use crate::support::api::Api;
use crate::support::serve::Serve;
use crate::support::webhook::Webhook;
use crate::support::{Shell, project};

const SECRET: &[&str] = &["s3cret"];
/// With the start of a zip in base64, and the id of a resource in the engine's log.
const CONFIDENTIAL: &[&str] = &["s3cret", "st4te", "uesdb", "[id="];

#[test]
fn no_marker_is_on_any_route_page_alert_or_command() {
    let shell = Shell::new();
    let webhook = Webhook::for_home(&shell);
    shell.ok(&format!("'{}'", project("tests/homes/confidential/furnish").display()));
    check_markers_are_hidden(&shell);

    let alert = webhook.alerts()[0].to_string();
    assert!(alert.contains("input.size"), "{alert}");
    check_lacks("the alert", &alert, CONFIDENTIAL);
    shell
        .ok("kedge executions start reload_terraform_template -d app -p 'environment_variables={TOKEN: s3cret-live}'")
        .says("st4te-printed ********** **********")
        .lacks("s3cret");
}

#[test]
fn a_home_that_was_written_without_marks_is_protected_too() {
    let shell = Shell::new();
    let home = project("tests/homes/confidential/format-2.tar.gz");
    shell.ok(&format!("mkdir home && tar -xzf '{}' -C home", home.display()));
    check_markers_are_hidden(&shell);
    // A value that has only got a mark has not changed, so its node is not reinstalled.
    shell
        .ok("kedge deployments update app -i hidden=s3cret-hidden --skip-drift-check")
        .lacks("copy.sh")
        .lacks("s3cret");
}

fn check_markers_are_hidden(shell: &Shell) {
    let server = Serve::start(shell);
    let [viewer, operator] = ["viewer", "operator"].map(|role| Api::with_role(shell, &server, role));
    let names = names(&operator);
    for (client, markers) in [(&viewer, CONFIDENTIAL), (&operator, SECRET)] {
        let visitor = Visitor::with_token(&server, &client.token);
        let is_raw = |route: &str| route.ends_with("/file") || route.ends_with("/archive");
        for [_, route, least] in routes().filter(|[method, route, _]| *method == "GET" && !is_raw(route)) {
            let is_api = route.starts_with("/api/") || route == "/metrics";
            let mut has_answered = false;
            for path in paths(route, &names) {
                let reply = if is_api { client.call(&format!("GET {path}")) } else { visitor.get(&path) };
                has_answered |= reply.status == 200;
                check_lacks(&path, &reply.text, markers);
            }
            assert!(
                has_answered || least != "viewer",
                "{route} has shown nothing: give `names` one that fits it"
            );
        }
    }
    for route in ["deployments/app/states/web/file", "blueprints/app/archive"] {
        viewer.call(&format!("GET {route}")).is(403);
    }
    viewer.call("GET deployments/app").says("in-clear");
    viewer.call("GET deployments/app/outputs").says("in-clear").says("an operator can read this");
    viewer.call("GET deployments/app/drift").says("terraform_data.server").says("input.size");
    operator.call("GET deployments/app/drift").says("st4te-large");
    operator.call("GET deployments/reader/outputs").says("st4te-name");

    for command in commands(&names) {
        check_lacks(&command, &shell.ok(&format!("kedge {command} && kedge {command} --json")).all(), SECRET);
    }
    shell.ok("kedge deployments inputs app --show-secrets").says("s3cret-hidden").says("s3cret-far-2");
}

#[track_caller]
fn check_lacks(place: &str, shown: &str, markers: &[&str]) {
    let shown = shown.to_lowercase();
    if let Some((marker, at)) = markers.iter().find_map(|marker| Some((marker, shown.find(marker)?))) {
        let around = shown.floor_char_boundary(at.saturating_sub(200))..shown.floor_char_boundary(at + 100);
        panic!("`{marker}` is in {place}: {}", &shown[around]);
    }
}

/// All that may follow each segment of a path.
type Names = Vec<(&'static str, Vec<String>)>;

fn names(api: &Api) -> Names {
    let ids = |list: &str| -> Vec<String> {
        let id = |item: &Json| item["id"].as_str().unwrap().to_owned();
        api.get(list)["items"].as_array().unwrap().iter().map(id).collect()
    };
    let listed = [
        "blueprints",
        "deployments",
        "deployment-updates",
        "execution-schedules",
        "executions",
        "node-instances",
        "plans",
    ];
    let fixed = [("states", "web"), ("nodes", "web"), ("workflows", "reload_terraform_template")];
    let fixed = fixed.map(|(segment, name)| (segment, vec![name.to_owned()]));
    listed.map(|list| (list, ids(list))).into_iter().chain(fixed).collect()
}

fn named<'a>(names: &'a Names, segment: &str) -> &'a [String] {
    names.iter().find(|(own, _)| *own == segment).map_or(&[], |(_, names)| names)
}

/// Every way to fill in the route.
fn paths(route: &str, names: &Names) -> Vec<String> {
    let segments: Vec<&str> = route.split('/').collect();
    let paths = segments.windows(2).fold(vec![String::new()], |starts, pair| {
        let ends =
            if pair[1].starts_with('{') { named(names, pair[0]).to_vec() } else { vec![pair[1].to_owned()] };
        starts.iter().flat_map(|start| ends.iter().map(move |end| format!("{start}/{end}"))).collect()
    });
    let query = match route {
        _ if route.ends_with("states/{node}/diff") => "?from=1&to=2",
        "/api/v3.1/events" | "/api/v3.1/execution-schedules/{id}" => "?deployment_id=app",
        "/executions/{id}" => "?after=0",
        _ => "",
    };
    paths.into_iter().map(|path| path + query).collect()
}

/// Those that show anything of the deployment.
fn commands(names: &Names) -> Vec<String> {
    let fixed = [
        "blueprints get app",
        "blueprints inputs app",
        "deployments inputs app",
        "deployments outputs app",
        "deployments outputs reader",
        "deployments capabilities app",
        "deployments revisions app",
        "deployments schedule get app reload",
        "drift history app",
        "node-instances list",
        "nodes get web -d app",
        "nodes get far -d app",
        "nodes get script -d app",
        "secrets get stored",
        "state diff 1 2 -d app -n web",
        "triggers list",
        "audit list",
    ];
    let each = [
        ("executions get", "executions"),
        ("events list", "executions"),
        ("node-instances get", "node-instances"),
        ("plans show", "plans"),
    ];
    let each = each
        .into_iter()
        .flat_map(|(command, kind)| named(names, kind).iter().map(move |id| format!("{command} {id}")));
    fixed.map(str::to_owned).into_iter().chain(each).collect()
}
