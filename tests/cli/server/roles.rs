//! Walks every route with every role. `routes.txt` has the least role of each, and a unit test keeps it complete.

use serde_json::{Value as Json, json};

use crate::console::Visitor;
use crate::support::api::Api;
use crate::support::serve::Serve;
use crate::support::{FILE_MODULE, Shell};

const SECRET: &str = "s3cr3t-of-the-home";
const IN_SOURCE: &str = "only_in_the_source";
const ROLES: [&str; 4] = ["worker", "viewer", "operator", "admin"];

/// Each as a method, a path and who may use it.
pub fn routes() -> impl Iterator<Item = [&'static str; 3]> {
    include_str!("routes.txt")
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().try_into().unwrap())
}

/// A deployment with a secret, a drift, a plan and a schedule. Returns what stands for a name in each kind of path.
fn furnish(shell: &Shell) -> Vec<(&'static str, String)> {
    let module = format!(
        "{FILE_MODULE}locals {{ {IN_SOURCE} = 1 }}\noutput \"whole\" {{ value = \"x${{var.content}}\" }}"
    );
    shell.one_module(&module, "variables: {content: {get_secret: key}}");
    let blueprint = shell.read("app/blueprint.yaml")
        + "outputs:\n  it: {value: {get_attribute: [web, outputs, whole, value]}}\n";
    shell.write("app/blueprint.yaml", &(blueprint + "capabilities:\n  it: {value: {get_secret: key}}\n"));
    shell.ok(&format!("kedge secrets create key -s {SECRET} && kedge install app"));
    let execution = shell.last_execution_id();
    shell.remove("cloud/web");
    shell.run("kedge drift check app").exits(2);
    shell.workflow("terraform_plan");
    shell.ok("kedge deployments schedule create app pull -s +1d && kedge triggers create push -d app");
    let id = |object: &Json| object["id"].as_str().unwrap().to_owned();
    vec![
        ("plans", id(&shell.json("kedge plans list")[0])),
        ("executions", execution),
        ("node-instances", id(&shell.instance("web"))),
        ("secrets", "key".to_owned()),
        ("execution-schedules", "pull".to_owned()),
        ("states", "web".to_owned()),
        ("nodes", "web".to_owned()),
        ("deployments", "app".to_owned()),
        ("blueprints", "app".to_owned()),
    ]
}

fn filled(method: &str, path: &str, names: &[(&str, String)]) -> String {
    let segments: Vec<&str> = path.split('/').collect();
    let fill = |(place, segment): (usize, &&str)| {
        let name = names.iter().find(|(kind, _)| place > 0 && *kind == segments[place - 1]);
        if segment.starts_with('{') { name.map_or("nothing", |(_, name)| name) } else { segment }.to_owned()
    };
    let query = match path.rsplit('/').next() {
        Some("diff") if path.contains("/states/") => "?from=1&to=1",
        _ if path.contains("execution-schedules/") => "?deployment_id=app",
        Some("events") => "?deployment_id=app",
        _ => "",
    };
    format!("{method} {}{query}", segments.iter().enumerate().map(fill).collect::<Vec<_>>().join("/"))
}

/// Whether each key of `object` is in `schema`, with its type.
#[track_caller]
fn check_fits(object: &Json, schema: &Json, line: &str) {
    for (key, value) in object.as_object().unwrap() {
        let declared =
            schema["properties"].get(key).unwrap_or_else(|| panic!("{line}: `{key}` is not documented"));
        let kind = match value {
            Json::Null => "null",
            Json::Bool(_) => "boolean",
            Json::Number(_) => "integer",
            Json::String(_) => "string",
            Json::Array(_) => "array",
            Json::Object(_) => "object",
        };
        assert!(
            declared["type"].is_null() || declared["type"].to_string().contains(kind),
            "{line}: `{key}` is {kind}"
        );
        if key == "items" {
            value.as_array().unwrap().iter().for_each(|item| check_fits(item, &declared["items"], line));
        }
    }
}

#[test]
fn every_route_lets_in_its_roles_and_no_other() {
    let shell = Shell::new();
    let names = furnish(&shell);
    let server = Serve::start(&shell);
    let nobody = Api::with_token(&server, "");
    let clients = ROLES.map(|role| Api::with_role(&shell, &server, role));
    let logins = clients
        .iter()
        .zip(ROLES)
        .map(|(client, role)| (role != "worker").then(|| Visitor::with_token(&server, &client.token)))
        .collect::<Vec<_>>();
    let document = clients[1].get("openapi.json");

    for [method, path, least] in routes().filter(|[_, path, _]| *path != "/logout") {
        // Only a GET names what is there, so that nothing is changed.
        let (line, described) = (
            filled(method, path, if method == "GET" { &names } else { &[] }),
            &document["paths"][path][method.to_lowercase()],
        );
        let is_api = path.starts_with("/api/") || ["/healthz", "/metrics"].contains(&path);
        assert_eq!(described.is_object(), is_api, "{line}");
        let anonymous = nobody.call(&line);
        let is_turned_away = anonymous.status == 401
            || anonymous.headers.get("location").is_some_and(|to| to.to_str().unwrap().starts_with("/login"));
        assert!(least == "open" || is_turned_away, "{line}: {}", anonymous.status);
        let Some(least) = ROLES.iter().position(|role| *role == least) else { continue };
        assert!(!is_api || described["x-role"] == ROLES[least], "{line}");

        for (rank, (client, login)) in clients.iter().zip(&logins).enumerate() {
            let reply = match login {
                _ if is_api => client.send(&line, json!({"unknown": 1})),
                Some(login) if method == "GET" => login.get(&line[4..]),
                Some(login) => login.post(&line[5..], &[]),
                None => continue,
            };
            assert_eq!(
                reply.status == 403,
                rank < least || (least == 0 && rank > 0),
                "{line} as {}: {}",
                ROLES[rank],
                reply.text
            );
            assert!(reply.status != 401 && reply.status < 500, "{line} as {}: {}", ROLES[rank], reply.text);
            let schema =
                &described["responses"][reply.status.to_string()]["content"]["application/json"]["schema"];
            if schema.is_object() {
                check_fits(&reply.json(), schema, &line);
            }
            if ROLES[rank] == "viewer" {
                reply.lacks(SECRET).lacks(IN_SOURCE).lacks("UEsDB").lacks("schema_version");
                if is_api && method == "GET" {
                    let joint = if line.contains('?') { '&' } else { '?' };
                    client.call(&format!("{line}{joint}_reveal=true")).lacks(SECRET);
                }
            }
        }
    }
    walk_with_a_scoped_token(&shell, &server, &names);
}

/// It has the highest role, and none of what `furnish` has made is in its scope.
fn walk_with_a_scoped_token(shell: &Shell, server: &Serve, names: &[(&str, String)]) {
    let token =
        shell.ok("kedge tokens create team --role admin --deployments 'team-*' --secrets 'team-*'").stdout;
    let (client, login) = (Api::with_token(server, token.trim()), Visitor::with_token(server, token.trim()));
    let before = shell.json("kedge audit list");
    let names = [names, &[("triggers", "push".to_owned()), ("schedules", "pull".to_owned())]].concat();
    let ids = names.iter().take(3).map(|(_, id)| id.as_str());
    let signs: Vec<&str> =
        ids.chain([SECRET, IN_SOURCE, "\"app\"", ">app<", "\"app/", ">app/", "\"key\":\"key\""]).collect();
    for [method, path, least] in
        routes().filter(|[_, path, least]| *path != "/logout" && ROLES[1..].contains(least))
    {
        let line = filled(method, path, &names);
        let reply = match path.starts_with("/api/") || path == "/metrics" {
            true => client.send(&line, json!({})),
            false if method == "GET" => login.get(&line[4..]),
            false => login.post(&line[5..], &[]),
        };
        assert!(
            reply.status < 500 && (reply.status >= 400 || !path.contains('{')),
            "{line} ({least}): {}",
            reply.text
        );
        // A refusal repeats the name that was asked for.
        for sign in signs.iter().filter(|sign| !line.contains(sign.trim_matches(['<', '>']))) {
            assert!(!reply.text.contains(sign), "{line} shows {sign}: {}", reply.text);
        }
    }
    let metrics = client.call("GET /metrics").says("kedge_plans_pending 0");
    metrics.lacks("kedge_executions{").lacks("kedge_http_requests_total{");
    assert_eq!(shell.json("kedge audit list"), before);
}
