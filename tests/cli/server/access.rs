//! Tokens, limits and TLS.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::console::Visitor;
use crate::support::api::{Api, Reply, client};
use crate::support::serve::Serve;
use crate::support::{FILE_MODULE, Shell, wait_until};

#[test]
fn a_token_works_in_three_ways_until_it_is_revoked_or_expires() {
    let shell = Shell::new();
    let server = Serve::start(&shell);
    server.wait_for("kedge tokens create");
    let (nobody, admin) = (Api::with_token(&server, ""), Api::with_role(&shell, &server, "admin"));
    nobody.call("GET /healthz").is(200);
    assert_eq!(nobody.call("GET plans").is(401).json()["error_code"], "unauthorized_error");
    let plans = || nobody.request("GET plans");
    Reply::to(plans().basic_auth("admin", Some(&admin.token)).header("Tenant", "default_tenant")).is(200);
    Reply::to(plans().basic_auth("other", Some(&admin.token))).is(401);
    Reply::to(plans().header("Authentication-Token", &admin.token)).is(200);
    Reply::to(admin.request("GET plans").header("Tenant", "other")).is(403);
    assert!(shell.home_files_with(&admin.token[6..]).is_empty());

    let create = |name: &str, expires: &str| {
        let token = admin.send("POST tokens", json!({"name": name, "role": "viewer", "expires": expires}));
        Api::with_token(&server, token.is(201).json()["value"].as_str().unwrap())
    };
    let first = create("ci", "+1h");
    first.get("plans");
    admin.send("POST tokens", json!({"name": "ci", "role": "admin"})).is(409);
    admin.send("POST tokens", json!({"name": "x", "role": "root"})).is(400).says("viewer");
    admin.send("POST tokens", json!({"name": "x", "role": "admin", "expires": "2020-01-01 00:00"})).is(400);
    shell.ok("kedge tokens revoke ci");
    let second = create("cd", "+2s");
    first.call("GET plans").is(401);
    wait_until("it has expired", || shell.json("kedge tokens list")[2]["status"] == "expired");
    second.call("GET plans").is(401);
    admin.call("GET tokens").is(200).lacks("kedge_");
    shell.fails("kedge tokens revoke other").says("no token `other`");
    for ended in ["ci", "cd"] {
        shell.fails(&format!("kedge tokens create {ended} --role admin")).says("there has been a token");
    }
    server.wait_for("failed login from 127.0.0.1: the token `ci` has been revoked");
    server.wait_for("the token `cd` has expired");
}

#[test]
fn failed_logins_are_logged_and_never_lock_a_valid_token_out() {
    let shell = Shell::new();
    let server = Serve::start(&shell);
    let (valid, wrong) = (Api::with_role(&shell, &server, "viewer"), Api::with_token(&server, "kedge_0"));
    Reply::to(wrong.request("POST /login").header("x-forwarded-for", "x, 127.0.0.9").body("token=kedge_0"))
        .is(401);
    wrong.call("POST triggers/none/push").is(401);
    (0..8).for_each(|_| drop(wrong.call("GET plans").is(401)));
    assert_eq!(wrong.call("GET plans").is(429).headers["retry-after"], "60");
    valid.get("plans");
    Visitor::with_token(&server, &valid.token).get("/").is(200);

    server.wait_for("more failed logins from 127.0.0.1");
    server.wait_for("failed login from 127.0.0.1 (forwarded for 127.0.0.9): there is no such token");
    assert_eq!((server.count("failed login from"), server.count("kedge_0")), (10, 0));
}

#[test]
fn a_worker_token_serves_its_own_tags_or_those_that_it_first_served() {
    let shell = Shell::new();
    let server = Serve::start(&shell);
    let admin = Api::with_role(&shell, &server, "admin");
    shell.fails("kedge tokens create ci --role operator --tag east").says("a scoped operator's have tags");
    shell.fails("kedge tokens create ci --role worker --tag 'a b'").says("cannot name a worker tag");
    admin.send("POST tokens", json!({"name": "ci", "role": "viewer", "tags": ["east"]})).is(400);
    admin.send("POST tokens", json!({"name": "ci", "role": "worker", "tags": [1]})).is(400);
    let serve = |worker: &Api, tags: &[&str]| {
        let version = env!("CARGO_PKG_VERSION");
        let pulse =
            json!({"id": "w", "version": version, "host": "h", "tags": tags, "capacity": 1, "tickets": []});
        worker.send("POST worker/pulse", pulse)
    };

    let token = shell.ok("kedge tokens create both --role worker --tag east --tag west").stdout;
    let both = Api::with_token(&server, token.trim());
    serve(&both, &["east", "north"]).is(403).says("may not serve the tag `north`");
    assert_eq!(shell.json("kedge workers list"), json!([]));
    serve(&both, &["west"]).is(200);
    serve(&both, &["east"]).is(200);

    let unbound = Api::with_role(&shell, &server, "worker");
    serve(&unbound, &["south"]).is(200);
    serve(&unbound, &["east"]).is(403).says("is for `south`");
    assert_eq!(admin.get("tokens?name=worker")["items"][0]["tags"], json!(["south"]));
    shell.ok("kedge tokens list").says("east, west");
    shell.ok("kedge audit list").says("token.bind").says("worker (south)");
}

#[test]
fn the_audit_trail_says_what_was_done_and_by_whom() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "variables: {content: one}");
    shell.ok("kedge install app");
    shell.remove("cloud/web");
    shell.ok("USER=ann kedge drift check app --remediate");
    shell.write("app/fail.sh", &format!("test -e {} && ctx logger info done", shell.path("mended")));
    let blueprint = shell.read("app/blueprint.yaml");
    let node = "  last:\n    type: cloudify.nodes.Root\n    interfaces: {cloudify.interfaces.lifecycle: {create: fail.sh}}\n";
    shell.write("app/blueprint.yaml", &format!("{blueprint}\n{node}"));
    shell.fails("USER=ann kedge apply app -d app");
    let (failed, server) = (shell.last_execution_id(), Serve::start(&shell));
    shell.write("mended", "");
    let operator = Api::with_role(&shell, &server, "operator");
    shell.fails("kedge executions start reload_terraform_template -d app -p source=missing");
    operator.send(&format!("POST executions/{failed}"), json!({"action": "resume"})).is(200);
    let execution = || operator.get(&format!("executions/{failed}"));
    wait_until("the execution has ended", || !execution()["ended_at"].is_null());
    let resumed = execution();
    assert_eq!(shell.last_execution_id(), failed);
    assert_eq!(operator.get("deployments/app")["deployment_status"], "good");
    shell.ok("kedge drift watch app --cron '0 0 1 1 *'");
    shell.ok(
        "for switch in disable enable; do USER=bob kedge deployments schedule $switch app drift-watch; done",
    );
    assert_eq!(
        [&resumed["status"], &resumed["created_by"], &resumed["resumed_by"]],
        ["terminated", "ann", "operator"]
    );
    Visitor::with_token(&server, &operator.token)
        .get(&format!("/executions/{failed}"))
        .says("Resumed by operator");

    let trail = shell.json("kedge audit list");
    let author_of = |action: &str| {
        let entry = trail.as_array().unwrap().iter().find(|entry| entry["action"] == action);
        entry.unwrap_or_else(|| panic!("no {action} in {trail}"))["author"].clone()
    };
    assert_eq!([author_of("drift.repair"), author_of("execution.resume")], ["ann", "operator"]);
    assert_eq!([author_of("schedule.disable"), author_of("schedule.enable")], ["bob", "bob"]);
    shell.ok("kedge audit list").says("(check_drift and repair)");
}

#[test]
#[cfg(target_os = "linux")]
fn a_token_or_trigger_whose_value_cannot_be_written_is_not_kept() {
    let shell = Shell::new();
    shell.blueprint("");
    shell.ok("kedge install app");
    for create in [
        "tokens create ci --role viewer",
        "tokens create cd --role viewer --json",
        "triggers create push -d app -w install",
    ] {
        shell.fails(&format!("kedge {create} > /dev/full")).says("is not kept");
        shell.ok(&format!("kedge {create}"));
    }
}

#[test]
fn a_request_that_is_too_large_or_malformed_is_refused_by_name() {
    let shell = Shell::new();
    let server = Serve::start(&shell);
    let admin = Api::with_role(&shell, &server, "admin");
    for (framing, body) in [
        ("Content-Length: 1048577".to_owned(), String::new()),
        ("Transfer-Encoding: chunked".to_owned(), format!("100001\r\n{}", " ".repeat(0x100001))),
    ] {
        let (mut connection, mut answer) = (TcpStream::connect(server.address()).unwrap(), [0; 12]);
        let head =
            format!("POST /api/v3.1/tokens HTTP/1.1\r\nAuthorization: Bearer {}\r\n{framing}", admin.token);
        connection.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).unwrap();
        connection.read_exact(&mut answer).unwrap();
        assert_eq!(&answer, b"HTTP/1.1 413");
    }
    Reply::to(admin.request("POST tokens").body("[")).is(400).says("must be a JSON object");
    admin.send("POST tokens", json!({"name": "x"})).is(400).says("`role` is required");
    admin
        .send("POST tokens", json!({"name": 1, "role": "admin"}))
        .is(400)
        .says("`name` must be of the type string");
    admin
        .send("POST tokens", json!({"name": "x", "role": "admin", "expire": "+1h"}))
        .is(400)
        .says("did you mean `expires`");
    admin.call("GET tokens?rol=admin").is(400).says("`rol` is not supported");
    admin.call("GET tokens?_size=-1").is(400).says("`_size` must be a whole number");
    admin.call("GET tokens?_sort=age").is(400).says("cannot be sorted by `age`");
    admin.call("GET plans/%ff").is(400);
    admin.call("GET sites").is(404).says("not_found_error");
    admin.call("PATCH tokens").is(405);
}

#[test]
fn tls_needs_a_certificate_and_its_key() {
    let shell = Shell::new();
    for name in ["own", "other"] {
        shell.ok(&format!(
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key -out {name}.pem \
             -subj /CN=kedge -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:false"
        ));
    }
    let with = |certificate: &str, key: &str| {
        format!("--listen 127.0.0.1:0 --tls-cert {certificate} --tls-key {key}")
    };
    shell
        .fails(&format!("kedge serve {}", with("own.pem", "other.key")))
        .says("cannot use the certificate with this key");
    shell
        .fails(&format!("kedge serve {}", with("own.key", "own.key")))
        .says("cannot read a certificate from own.key");
    shell.run("kedge serve --tls-cert own.pem").exits(2);

    let server = Serve::start_with(&shell, &with("own.pem", "own.key"));
    let trusted = reqwest::Certificate::from_pem(shell.read("own.pem").as_bytes()).unwrap();
    let client = client().tls_certs_only([trusted]).build().unwrap();
    assert!(client.get(format!("http://{}/healthz", server.address())).send().is_err());
    Reply::to(client.get(format!("https://{}/healthz", server.address()))).is(200);
    assert!(!server.log().contains("plain HTTP"));
}
