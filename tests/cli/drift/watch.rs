//! Checks that the server runs.

use rustix::process::Signal;

use crate::support::serve::Serve;
use crate::support::webhook::Webhook;
use crate::support::{FILE_MODULE, Shell, wait_until};

#[test]
fn an_alert_outlasts_a_killed_server_and_two_servers_send_it_once() {
    let shell = Shell::new();
    let webhook = Webhook::for_home(&shell);
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app && kedge drift watch app --every 1s");
    webhook.refuse(Some(500));
    let mut server = Serve::start(&shell);
    server.wait_for("(clean)");
    shell.remove("cloud/web");
    wait_until("the alert has been retried", || webhook.refused() >= 2);
    server.signal(Signal::KILL);
    server.wait();

    webhook.refuse(None);
    let servers = [Serve::start(&shell), Serve::start(&shell)];
    wait_until("more checks have run", || {
        servers.iter().map(|server| server.count("(drifted)")).sum::<usize>() >= 3
    });
    shell.workflow("reload_terraform_template");
    wait_until("the drift has cleared", || webhook.events().len() >= 2);
    assert_eq!(webhook.events(), ["drift_appeared", "drift_cleared"]);
}

#[test]
fn a_watch_repairs_and_a_cancelled_check_stops_no_other() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app && kedge drift watch app --every 1s --remediate");
    let holding = "if [ -e @ROOT@/hold ]; then rm @ROOT@/hold; exec sleep 100; fi\nexec ";
    shell.write("bin/terraform", &shell.read("bin/terraform").replace("exec ", holding));
    let server = Serve::start(&shell);
    server.wait_for("(clean)");
    shell.write("hold", "");
    wait_until("a check hangs", || !shell.exists("hold"));
    shell.ok(&format!("kedge executions cancel {}", shell.last_execution_id()));
    server.wait_for("check_drift cancelled");

    shell.remove("cloud/web");
    wait_until("it is repaired", || {
        shell.ok("kedge drift history app --json").stdout.contains("\"repaired\"")
    });
    assert_eq!(shell.read("cloud/web"), "one");
    shell.ok("kedge drift history app").says("local_file.conf").lacks("not yet").lacks("check failed");
}
