//! Choosing a server, and trusting it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::support::Shell;
use crate::support::api::{Api, Reply};
use crate::support::http::Server;
use crate::support::serve::Serve;
use crate::support::tls::certify;

#[test]
fn a_profile_keeps_its_token_private_and_trusts_only_the_ca_that_it_names() {
    let (host, laptop) = (Shell::new(), Shell::new());
    certify(&host, "ca", "127.0.0.1", "");
    certify(&host, "other", "127.0.0.1", "");
    certify(&host, "own", "127.0.0.1", "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE");
    let token =
        host.ok("kedge secrets create key -s value -q && kedge tokens create ada --role viewer").stdout;
    let server = Serve::start_with(&host, "--listen 127.0.0.1:0 --tls-cert own.pem --tls-key own.key");
    let choose = format!("kedge profiles use {} --profile-name work -T {}", server.url(), token.trim());

    laptop.fails(&choose).says("certificate").says("KEDGE_CA_CERT");
    laptop.fails(&format!("{choose} -c {}", host.path("other.pem"))).says("certificate");
    let choose = format!("{choose} -c {}", host.path("ca.pem"));
    laptop.fails(&choose.replace("kedge_", "wrong_")).says("the token is wrong");
    laptop.fails(&format!("{choose} -u bob")).says("the token's name is `ada`");
    laptop.ok("kedge profiles list").says("No profiles yet");
    laptop.ok(&choose).says("as ada (viewer)");

    let file = glob::glob(&laptop.path("user/**/profiles.json")).unwrap().next().unwrap().unwrap();
    assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600);
    laptop.ok("kedge secrets list").says("key");
    laptop
        .ok("kedge profiles list --json && kedge profiles show-current --show-secrets")
        .says(&server.url())
        .lacks(token.trim());
    assert!(!laptop.exists("home"));

    // The stored token is for that server alone.
    laptop.fails("KEDGE_SERVER=127.0.0.1:9 kedge secrets list").says("KEDGE_TOKEN is not");
    laptop.ok("kedge profiles use local && kedge secrets list").says("No secrets yet");
    laptop.ok("kedge profiles use work && kedge secrets list").says("key");
    laptop.fails("kedge profiles delete wrk").says("did you mean `work`");
    laptop.ok("kedge profiles delete work");
    assert_eq!(laptop.json("kedge profiles show-current")["name"], "local");
    assert!(!fs::read_to_string(&file).unwrap().contains(token.trim()));
    fs::write(&file, format!("{{\"current\": [\"{}", token.trim())).unwrap();
    laptop.fails("kedge secrets list").says("profiles.json").lacks(token.trim());
}

#[test]
fn a_job_with_a_token_and_no_server_gets_no_home_of_its_own() {
    let shell = Shell::new();
    shell.fails("KEDGE_TOKEN=x kedge deployments list").says("KEDGE_SERVER is not");
    shell
        .fails("KEDGE_TOKEN=x KEDGE_SERVER=127.0.0.1:9 kedge deployments list")
        .says("cannot reach the server");
    assert!(!shell.exists("home"));
}

#[test]
fn a_server_of_another_version_is_explained() {
    let (shell, other) = (Shell::new(), Server::start());
    let list = |prefix: &str| {
        shell.fails(&format!("KEDGE_TOKEN=x KEDGE_SERVER={} kedge deployments list", other.url(prefix)))
    };
    other.put("newer/api/v3.1/cli", json!({"version": "9.0.0"}).to_string().as_bytes());
    list("newer").says("the server is kedge 9.0.0").says("install 9.0.0 here");
    other.put("site/api/v3.1/cli", b"<html>");
    list("site").says("does not seem to be kedge");

    let server = Serve::start(&shell);
    let api = Api::with_role(&shell, &server, "operator");
    let older = api.request("POST cli/deployments.list?id=1&version=0.0.1").body("[null,[]]");
    Reply::to(older).is(400).says("this is kedge 0.0.1");
}
