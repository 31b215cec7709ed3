//! The server, and what it runs by itself.

use serde_json::json;

use super::{Page, said_by, write_app};
use crate::pull_requests::stand_in::{StandIn, TOKEN};
use crate::support::api::{Api, Reply};
use crate::support::serve::Serve;
use crate::support::{Shell, project, tool};

/// On a port of its own, since the default one may be taken.
fn serve(page: &Page) -> Serve {
    page.next("kedge serve").with("serve", "serve --listen 127.0.0.1:0").start("Listening on ")
}

pub fn drift_is_checked_and_watched(page: &Page) {
    write_app(&page.shell, &["network"]);
    page.shell.ok("kedge install app -d staging && kedge deployments create prod -b app");
    page.shell.ok("kedge executions start install -d prod");

    page.run("kedge drift check").says("staging: clean").says("prod: clean");
    page.run("kedge drift history").says("1 check since");
    page.run("kedge drift check prod --remediate").says("prod: clean");
    page.run("kedge drift watch");
    let schedule = page.shell.json("kedge deployments schedule get prod drift-watch");
    assert_eq!([&schedule["workflow_id"], &schedule["rule"]["recurrence"]], ["check_drift", "30m"]);
}

pub fn schedules_are_made_beside_a_server(page: &Page) {
    write_app(&page.shell, &["network"]);
    page.shell.ok("kedge install app");

    let server = serve(page);
    page.run("kedge drift watch").lacks("no server is running");
    server.wait_for("check_drift completed");
    page.run("kedge deployments schedule create");
    page.run("kedge deployments schedule get").says(" 02:30:00 CE").says("  10: ");
}

pub fn a_laptop_applies_through_the_server(page: &Page) {
    let host = Shell::new();
    let (token, server) = (host.ok("kedge tokens create ada --role operator").stdout, Serve::start(&host));
    write_app(&page.shell, &["network"]);
    page.shell.remove("bin/terraform");
    page.assume("cd app");

    let choose = page.next("kedge profiles use").with("https://kedge.example.com:8680", &server.url());
    choose.with("TOKEN", token.trim()).run();
    page.run("kedge apply").says("network: done");
    page.run("kedge profiles use local");
    assert_eq!(host.json("kedge deployments list")[0]["created_by"], "ada");
    assert!(!page.shell.exists("home"));
}

pub fn a_pull_request_trigger_is_created(page: &Page) {
    let github = StandIn::start("github");
    github.host().branch_commit = "1".repeat(40);
    write_app(&page.shell, &["network"]);
    page.shell.ok(&format!("kedge install app -d prod && echo {TOKEN} > token.txt"));

    page.run("kedge secrets create");
    let place = format!("{0}/owner/infra --api-url {0}", github.url());
    page.next("kedge triggers create").with("https://github.com/OWNER/infra", &place).run();
    page.run("kedge triggers list").says("/owner/infra");
}

pub fn the_steps_of_the_workflow_plan_and_apply(page: &Page) {
    let (host, runner) = (Shell::new(), &page.shell);
    let (token, server) = (host.ok("kedge tokens create ci --role operator").stdout, Serve::start(&host));
    write_app(runner, &["network"]);
    // A script stands in for the binary, which is too large to copy for a test.
    runner.write("download", &format!("#!/bin/sh\nexec '{}' \"$@\"\n", env!("CARGO_BIN_EXE_kedge")));
    runner.ok("mv app prod && mkdir runner && touch runner/path && rm -f bin/terraform");
    let variables = format!(
        "KEDGE_SERVER={} KEDGE_TOKEN={} KEDGE_DOWNLOAD=file://$PWD/download KEDGE_SHA256=$(sha256sum download | cut -c-64) \
         RUNNER_TEMP=$PWD/runner GITHUB_PATH=$PWD/runner/path GITHUB_STEP_SUMMARY=$PWD/runner/summary",
        server.url(),
        token.trim()
    );
    let workflow: serde_yaml::Value = serde_yaml::from_str(&page.example("yaml")).unwrap();
    let run = |step: usize| {
        runner.write("step", workflow["jobs"]["kedge"]["steps"][step]["run"].as_str().unwrap());
        runner.ok(&format!("{variables} PATH=$(cat runner/path):/usr/bin:/bin bash -e step"))
    };

    run(1);
    run(2);
    assert!(
        runner.read("runner/summary").contains("| network | changes |")
            && !host.engine_calls().contains(&"apply".to_owned())
    );
    run(3).says("network: done");
}

pub fn a_server_takes_cfy_and_a_push(page: &Page) {
    let shell = &page.shell;
    write_app(shell, &["network"]);
    shell.ok("kedge install app -b prod");
    page.assume(&format!("cd app && export PATH=\"$PATH\":'{}'", tool("cloudify/bin").display()));

    let token = page.run("kedge tokens create").stdout;
    let server = serve(page);
    let address = server.address().replace(':', " --rest-port ");
    page.next("cfy profiles use")
        .with("127.0.0.1 --rest-port 8680", &address)
        .with("TOKEN", token.trim())
        .run();
    page.run("cfy install");
    assert_eq!(said_by(page, "app", "network"), ["small"]);

    let trigger = page.run("kedge triggers create").stdout;
    let printed = |key: &str| trigger.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    let push = Api::with_token(&server, "").request(&format!("POST {}", printed("path: ")));
    let body = json!({"ref": "refs/heads/main", "after": "a1"}).to_string();
    Reply::to(push.header("X-Gitlab-Token", printed("secret: ")).body(body)).is(202);
    server.wait_for("reload_terraform_template completed");

    // As the tests' user, and with the system's folders inside the shell's.
    shell.ok(&format!("mkdir -p etc/systemd/system && cp -R '{}' app", project("packaging").display()));
    page.next("sudo cp").with("sudo ", "").with(" /etc/", " @ROOT@/etc/").run();
    page.next("sudo -u kedge").with("sudo -u kedge ", "").with("=/var/lib/kedge ", "=@ROOT@/service ").run();
    assert!(shell.read("etc/systemd/system/kedge.service").contains("KEDGE_HOME=/var/lib/kedge\n"));
    shell.ok("KEDGE_HOME=@ROOT@/service kedge tokens list").says("platform");
}
