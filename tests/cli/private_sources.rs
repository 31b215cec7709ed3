//! Sources and child modules behind a login, and S3 servers that misbehave.

use crate::support::Shell;
use crate::support::archives::{Entry, zip};
use crate::support::blueprints::{module, says};
use crate::support::git::Repository;
use crate::support::http::Server;

const RELOAD: &str = "kedge executions start reload_terraform_template -d app";

fn zipped(text: &str) -> Vec<u8> {
    zip(&[Entry::file("main.tf", says(text))])
}

fn use_source(shell: &Shell, location: &str, rest: &str) {
    shell.blueprint(&module("web", &format!("source: {{location: '{location}', {rest}}}")));
}

/// Says what its child at `source` says, and notes the environment and files of its apply.
fn parent_of(source: &str) -> String {
    format!(
        r#"module "child" {{ source = "{source}" }}
output "says" {{ value = module.child.says }}
resource "terraform_data" "look" {{
  provisioner "local-exec" {{ command = "env > @ROOT@/seen; grep -rs 's3cre[t]' @ROOT@/home/work >> @ROOT@/seen; true" }}
}}
"#
    )
}

#[test]
fn a_token_stays_with_its_server_through_reloads_and_redirects() {
    let (shell, server, other) = (Shell::new(), Server::start(), Server::start());
    for server in [&server, &other] {
        server.require_token("s3cret");
        server.put("v1.zip", zipped("one"));
    }
    server.redirect("away.zip", &other.url("v1.zip"));
    Repository::init(shell.path("git/web.git")).commit(&[("main.tf", &says("from git"))]);
    server.serve_git("git", shell.path("git"));

    use_source(&shell, &server.url("git/web.git"), "token: wrong");
    shell.fails("kedge install app").says("refused the token");
    use_source(&shell, &server.url("v1.zip"), "token: s3cret");
    shell.ok("kedge install app -vv").lacks("s3cret");
    assert_eq!(shell.output("web", "says"), "one");
    shell.ok(&format!("{RELOAD} -p source={}", server.url("git/web.git")));
    assert_eq!(shell.output("web", "says"), "from git");

    shell.fails(&format!("{RELOAD} -p source={}", server.url("away.zip"))).says("not passed on");
    shell.fails(&format!("{RELOAD} -p source={}", other.url("v1.zip"))).says("401");
    shell.ok("kedge nodes list -d app --json").lacks("s3cret");
}

#[test]
fn a_login_that_does_not_suit_its_location_is_refused_by_name() {
    let shell = Shell::new();
    for (location, rest, said) in [
        ("http://127.0.0.1:9/m.zip", "token: t0k, password: pw1", "`token` cannot go with"),
        ("http://127.0.0.1:9/m.zip", "token: \"t0k\\nX: y\"", "`token` holds a space"),
        ("http://127.0.0.1:9/m.zip", "ssh_key: k3y", "`ssh_key` applies only"),
        ("ssh://127.0.0.1:9/m", "ssh_key: /keys/id_rsa", "not a private key"),
        ("ssh://127.0.0.1:9/m", "known_hosts: nonsense", "line 1 of `known_hosts`"),
        ("s3://mods/m.zip", "use_for_modules: true", "`use_for_modules` cannot lend"),
        ("s3://mods/m.zip", "username: id", "needs both"),
        ("s3://mods/../m.zip", "", "may not contain"),
        ("s3://mods/m.zip", "", "there are no AWS credentials"),
    ] {
        use_source(&shell, location, rest);
        shell.fails("AWS_ENDPOINT_URL=http://127.0.0.1:9 kedge install app").says(said);
    }
}

#[test]
fn a_malformed_role_is_refused_before_anything_runs() {
    let shell = Shell::new();
    for (role, said) in [
        ("role_arn: admin", "role_arn` must be the ARN"),
        ("region: eu-west-1", "role_arn` must be the ARN"),
        ("role_arn: 'arn:aws:iam::1:role/r', duration: 5", "from 900 to 43200 seconds"),
        ("role_arn: 'arn:aws:iam::1:role/r', region: a.b/c", "not an AWS region"),
    ] {
        shell.one_module(&says("x"), &format!("assume_role: {{{role}}}"));
        shell.fails("AWS_ENDPOINT_URL=http://127.0.0.1:9 kedge install app").says(said);
    }
    assert!(!shell.exists("engine-calls"));
}

fn child_modules_get_the_login_only_if_asked_and_only_in_init(shell: Shell) {
    let (server, other) = (Server::start(), Server::start());
    Repository::init(shell.path("git/child.git")).commit(&[("main.tf", &says("git child"))]);
    for server in [&server, &other] {
        server.require_login("ci", "s3cret$'x");
        server.serve_git("git", shell.path("git"));
        server.put("child.zip", zipped("zip child"));
    }
    let git = |server: &Server| format!("git::{}", server.url("git/child.git"));
    let publish =
        |child: &str| server.put("web.zip", zip(&[Entry::file("main.tf", shell.expand(&parent_of(child)))]));
    let reload = |rest: &str| {
        shell.write("reload.yaml", &format!("source: {{location: '{}', {rest}}}", server.url("web.zip")));
        format!("{RELOAD} -p reload.yaml")
    };
    let login = "username: ci, password: \"s3cret$'x\"";

    publish(&git(&server));
    use_source(&shell, &server.url("web.zip"), &format!("{login}, use_for_modules: true"));
    shell.ok("HOME=@ROOT@/user git config --global credential.helper store");
    shell.ok("kedge install app -vv").lacks("s3cret");
    assert_eq!(shell.output("web", "says"), "git child");
    assert!(!shell.read("seen").contains("s3cret") && !shell.read("engine-calls").contains("s3cret"));
    assert!(!shell.exists("user/.git-credentials"));

    publish(&server.url("child.zip"));
    shell.ok(RELOAD);
    assert_eq!(shell.output("web", "says"), "zip child");

    publish(&git(&other));
    shell.fails(RELOAD).says("could not read Username");
    publish(&other.url("child.zip"));
    shell.fails(RELOAD).says("401");
    publish(&git(&server));
    shell.fails(&reload(login)).says("could not read Username");
}
on_both_engines!(child_modules_get_the_login_only_if_asked_and_only_in_init);

#[test]
fn a_token_is_lent_to_git_and_a_destroy_needs_no_server() {
    let (shell, server) = (Shell::new(), Server::start());
    server.require_token("s3cret");
    server.serve_git("git", shell.path("git"));
    Repository::init(shell.path("git/child.git")).commit(&[("main.tf", &says("child"))]);
    let parent = shell.expand(&parent_of(&format!("git::{}", server.url("git/child.git"))));
    Repository::init(shell.path("git/web.git")).commit(&[("main.tf", &parent)]);
    use_source(&shell, &server.url("git/web.git"), "token: s3cret, use_for_modules: true");
    shell.ok("kedge install app -vv").lacks("s3cret");
    assert_eq!(shell.output("web", "says"), "child");
    assert!(!shell.read("seen").contains("s3cret"));
    drop(server);
    shell.ok("kedge uninstall app");
}

/// One page, with no more to come.
fn listing(keys: &[&str]) -> String {
    let entries: String =
        keys.iter().map(|key| format!("<Contents><Key>{key}</Key><Size>1</Size></Contents>")).collect();
    format!("<ListBucketResult>{entries}</ListBucketResult>")
}

#[test]
fn an_s3_folder_is_tried_again_and_its_keys_cannot_leave_it() {
    let (shell, server) = (Shell::new(), Server::start());
    let install = format!("AWS_ENDPOINT_URL_S3={} kedge install app", server.url(""));
    use_source(&shell, "s3://mods/net/", "username: id, password: s3cret");
    for key in ["net/../../escaped.tf", "net//tmp/escaped.tf", "other/escaped.tf"] {
        server.put("mods", listing(&[key]));
        shell.fails(&install).says("not a plain path inside the folder");
    }
    server.put("mods", listing(&["net/", "net/main.tf", "net/.terraform/not-fetched"]));
    server.put("mods/net/main.tf", says("again"));
    server.fail_next("mods/net/main.tf", 1, 503);
    shell.ok(&install);
    assert_eq!(shell.output("web", "says"), "again");
}

#[test]
fn the_aws_chain_goes_on_to_a_container_or_instance_but_never_past_a_profile_that_fails() {
    let (shell, server) = (Shell::new(), Server::start());
    let keys = r#"{"AccessKeyId": "id", "SecretAccessKey": "s3cret", "Token": "t0k"}"#;
    let of_role = "latest/meta-data/iam/security-credentials/web";
    server.put("mods/m.zip", zipped("one"));
    server.put("container", keys);
    server.put("latest/api/token", "session");
    server.put("latest/meta-data/iam/security-credentials/", "web");
    server.put(of_role, keys);
    use_source(&shell, "s3://mods/m.zip", "");
    let on_loopback = format!("AWS_ENDPOINT_URL={0} AWS_EC2_METADATA_SERVICE_ENDPOINT={0}", server.url(""));

    shell.fails(&format!("{on_loopback} kedge install app")).says("there are no AWS credentials");
    assert_eq!(server.hits("latest/api/token"), 0);
    let on_instance = format!("{on_loopback} AWS_EC2_METADATA_DISABLED=false");
    shell.ok(&format!("{on_instance} kedge install app"));
    shell.ok(&format!(
        "{on_instance} AWS_CONTAINER_CREDENTIALS_FULL_URI={} {RELOAD}",
        server.url("container")
    ));
    assert_eq!((server.hits(of_role), server.hits("container")), (1, 1));

    shell.write("user/.aws/config", "[profile work]\nsso_session = acme\n");
    shell.fails(&format!("{on_instance} AWS_PROFILE=work {RELOAD}")).says("there is no `[sso-session acme]`");
    shell.write("user/.aws/config", "[profile work]\nrole_arn = arn:aws:iam::1:role/r\nmfa_serial = 1\n");
    shell
        .fails(&format!("{on_instance} AWS_PROFILE=work {RELOAD}"))
        .says("`mfa_serial`, which is not supported");
    shell.fails(&format!("{on_instance} AWS_PROFILE=wrok {RELOAD}")).says("no AWS profile `wrok`");
}
