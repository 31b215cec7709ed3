//! AWS profiles that log in through SSO or a program, and AWS's own trusted certificates.

use serde_json::json;

use crate::support::archives::{Entry, zip};
use crate::support::blueprints::says;
use crate::support::http::Server;
use crate::support::tls::{Tls, certify};
use crate::support::{Shell, module};

const FETCH: &str = "kedge blueprints init --from s3://mods/m.zip -o b.yaml -f";

fn bucket() -> Server {
    let server = Server::start();
    server.put("mods/m.zip", zip(&[Entry::file("main.tf", says("from s3"))]));
    server
}

#[track_caller]
fn assert_last_signed_by(server: &Server, path: &str, key: &str) {
    let login = server.requests(path).pop().unwrap().login;
    assert!(login.contains(&format!("Credential={key}/")), "{login}");
}

/// As `aws sso login` leaves it. `key` is the session's name, or else the start URL.
fn cache_token(shell: &Shell, home: &str, key: &str, token: serde_json::Value) -> String {
    let hash = ring::digest::digest(&ring::digest::SHA1_FOR_LEGACY_USE_ONLY, key.as_bytes());
    let path = format!("{home}/.aws/sso/cache/{}.json", hex::encode(hash));
    shell.write(&path, &token.to_string());
    path
}

#[test]
fn an_sso_profile_renews_its_token_in_the_nodes_own_home() {
    let (shell, server) = (Shell::new(), bucket());
    let (start, far) = (server.url("start"), "2999-01-01T00:00:00Z");
    let keys = json!({"accessKeyId": "OFSSO", "secretAccessKey": "s3cret", "sessionToken": "t0k", "expiration": 32503680000000_u64});
    server.put("federation/credentials", json!({"roleCredentials": keys}).to_string());
    server.put("token", json!({"accessToken": "renewed-s3cret", "expiresIn": 3600}).to_string());
    let role = "sso_account_id = 123456789012\nsso_role_name = Reader";
    let portal = format!("sso_start_url = {start}\nsso_region = eu-west-1");
    let config = format!("[profile work]\nsso_session = acme\n{role}\n[sso-session acme]\n{portal}\n");
    shell.write("node/.aws/config", &config);
    let environment =
        format!("HOME: '@ROOT@/node', AWS_PROFILE: work, AWS_ENDPOINT_URL: '{}'", server.url(""));
    let source = "source: {location: 's3://mods/m.zip'}";
    shell.blueprint(&module("web", &format!("{source}, environment_variables: {{{environment}}}")));

    shell.fails("kedge install app").says("aws sso login --profile work");
    let expired = json!({
        "accessToken": "old", "expiresAt": "2001-01-01T00:00:00Z", "refreshToken": "again",
        "clientId": "id", "clientSecret": "s3cret", "registrationExpiresAt": far,
    });
    let cache = cache_token(&shell, "node", "acme", expired);
    shell.ok("AWS_PROFILE=absent kedge install app -vvv").lacks("s3cret");
    assert_last_signed_by(&server, "mods/m.zip", "OFSSO");
    assert!(server.requests("federation/credentials")[0].query.contains("role_name=Reader"));
    assert!(shell.read(&cache).contains("renewed-s3cret"));

    // The older form, with no session, and as the source of a role.
    let granted =
        "<AccessKeyId>OFROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>";
    server.put("/", format!("<Credentials>{granted}</Credentials>"));
    let assuming = "[default]\nrole_arn = arn:aws:iam::123456789012:role/r\nsource_profile = old";
    shell.write("user/.aws/config", &format!("{assuming}\n[profile old]\n{role}\n{portal}\n"));
    cache_token(&shell, "user", &start, json!({"accessToken": "valid", "expiresAt": far}));
    shell.ok(&format!("AWS_ENDPOINT_URL={} {FETCH}", server.url("")));
    assert_last_signed_by(&server, "/", "OFSSO");
    assert_last_signed_by(&server, "mods/m.zip", "OFROLE");
}

#[test]
fn a_credential_process_gets_the_nodes_environment_and_its_output_is_never_shown() {
    let (shell, server) = (Shell::new(), bucket());
    shell.write_script(
        "my keys",
        r#"[ "$WHO" ] || { echo the vault is sealed >&2; exit 3; }
echo "{\"Version\": ${VERSION:-1}, \"AccessKeyId\": \"$WHO\", \"SecretAccessKey\": \"s3cret\", \"Expiration\": \"${YEAR:-2999}-01-01T00:00:00Z\"}""#,
    );
    let config = format!(
        "[default]\ncredential_process = \"@ROOT@/my keys\" --json\nendpoint_url = {}\n",
        server.url("")
    );
    shell.write("user/.aws/config", &config);
    shell.fails(FETCH).says("`credential_process` ended with").says("the vault is sealed");
    shell.fails(&format!("WHO=A VERSION=2 {FETCH}")).says("printed no credentials").lacks("s3cret");
    shell.fails(&format!("WHO=A YEAR=2001 {FETCH}")).says("expired at 2001");

    shell.blueprint(&module(
        "web",
        "source: {location: 's3://mods/m.zip'}, environment_variables: {WHO: NODE}",
    ));
    shell.ok("WHO=PROCESS kedge install app -vvv").lacks("s3cret");
    assert_last_signed_by(&server, "mods/m.zip", "NODE");
}

#[test]
fn the_ca_bundle_decides_which_servers_are_trusted() {
    let (shell, server) = (Shell::new(), bucket());
    certify(&shell, "authority", "127.0.0.1", "");
    certify(&shell, "elsewhere", "127.0.0.2", "");
    let signed = "-CA authority.pem -CAkey authority.key -addext basicConstraints=critical,CA:FALSE";
    certify(&shell, "leaf", "127.0.0.1", signed);
    let [leaf, itself, elsewhere] =
        ["leaf", "authority", "elsewhere"].map(|name| Tls::before(&server, &shell, name));
    let fetch =
        |tls: &Tls, bundle: &str| format!("AWS_ENDPOINT_URL={} AWS_CA_BUNDLE={bundle} {FETCH}", tls.url(""));
    shell.write("user/.aws/credentials", "[default]\naws_access_key_id = id\naws_secret_access_key = s\n");

    shell.fails(&fetch(&leaf, "")).says("not trusted");
    shell.ok(&fetch(&leaf, "authority.pem"));
    shell.ok(&fetch(&itself, "authority.pem"));
    shell.fails(&fetch(&itself, "elsewhere.pem")).says("not trusted");
    shell.fails(&fetch(&elsewhere, "elsewhere.pem")).says("not trusted");
    shell.fails(&fetch(&leaf, "leaf.key")).says("holds no certificates");
    shell.write("user/.aws/config", "[default]\nca_bundle = @ROOT@/authority.pem\n");
    shell.ok(&fetch(&leaf, ""));
}
