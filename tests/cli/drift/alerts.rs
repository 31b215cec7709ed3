//! One alert for each change, delivered in the end.

use super::{SETTINGS, change_outside, check};
use crate::support::http::Server;
use crate::support::webhook::Webhook;
use crate::support::{FILE_MODULE, Shell};

#[test]
fn each_change_is_told_once() {
    let shell = Shell::new();
    let webhook = Webhook::for_home(&shell);
    shell.one_module(SETTINGS, "variables: {size: {get_secret: size}}, ignore_drift: ['*.zone']");
    shell.ok("kedge secrets create size -s s3cret-size && kedge install app");
    let twice = |code| (0..2).for_each(|_| drop(check(&shell, "", code)));
    twice(0);
    change_outside(&shell, "zone", "b");
    twice(0);
    assert_eq!(webhook.events(), [""; 0]);

    change_outside(&shell, "size", "<!channel>");
    twice(2);
    change_outside(&shell, "zone", "c");
    twice(2);
    change_outside(&shell, "owner", "intern");
    twice(2);
    shell.ok("mv bin/terraform terraform");
    twice(1);
    shell.ok("mv terraform bin/");
    twice(2);
    shell.workflow("reload_terraform_template");
    twice(0);
    assert_eq!(webhook.events(), ["drift_appeared", "drift_changed", "check_failing", "drift_cleared"]);
    let first = &webhook.alerts()[0];
    assert_eq!(first["text"], "app has drifted\n• web: terraform_data.server: changed outside (input.size)");
    assert_eq!(first["report"]["nodes"][0]["changes"][0]["attributes"][0]["expected"], "**********");
}

#[test]
fn a_key_starts_no_line_and_is_no_markup() {
    let shell = Shell::new();
    let webhook = Webhook::for_home(&shell);
    let key = "a\n```*b* _c_ [d](e) @here";
    shell.one_module(&SETTINGS.replace("zone = ", &format!("{key:?} = ")), "");
    shell.ok("kedge install app");
    change_outside(&shell, key, "b");
    shell.run("kedge drift check app").exits(2).says(r"input.a\n```*b*").lacks("\n```");
    shell.ok("kedge drift history app").says(r"input.a\n```*b*");
    let spelt = r"a\n\u0060\u0060\u0060\u002ab\u002a \u005fc\u005f [d]\u0028e) \u0040here";
    assert_eq!(
        webhook.alerts()[0]["text"],
        format!("app has drifted\n• web: terraform_data.server: changed outside (input.{spelt})")
    );
}

#[test]
fn alerts_wait_in_order_for_a_receiver_that_is_down() {
    let shell = Shell::new();
    let webhook = Webhook::for_home(&shell);
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app");
    webhook.refuse(Some(503));
    shell.remove("cloud/web");
    shell
        .run("kedge drift check app")
        .exits(2)
        .says("has not reached the webhook at http://127.0.0.1")
        .lacks("t0ken");
    shell.write("cloud/web", "one");
    check(&shell, "", 0);
    assert!(webhook.refused() > 2);
    webhook.refuse(None);
    check(&shell, "", 0);
    assert_eq!(webhook.events(), ["drift_appeared", "drift_cleared"]);

    webhook.refuse(Some(400));
    shell.remove("cloud/web");
    check(&shell, "", 2);
    shell.run("kedge drift check app").says("an alert is dropped");

    shell.write("home/config.yaml", "notify: [{url: 'hooks/t0ken'}]");
    shell.fails("kedge drift check app").says("not an http or https URL").lacks("t0ken");
}

#[test]
fn a_receiver_that_asks_for_a_pause_gets_it_from_later_commands_too() {
    let (shell, server) = (Shell::new(), Server::start());
    shell.write("home/config.yaml", &format!("notify: [{{url: '{}'}}]", server.url("hook")));
    server.put("hook", "");
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app && rm cloud/web");
    server.ask_to_retry("hook", 429, "2");
    check(&shell, "", 2);
    let posts = server.requests("hook");
    assert!(posts.len() == 2 && (posts[1].at - posts[0].at).as_secs() >= 2, "{posts:?}");

    server.ask_to_retry("hook", 503, "600");
    shell.write("cloud/web", "one");
    check(&shell, "", 0);
    shell.ok("kedge drift check app").says("has asked to be sent no alert before");
    assert_eq!(server.hits("hook"), 3);
}

#[test]
fn an_uninstall_ends_the_drift() {
    let shell = Shell::new();
    let webhook = Webhook::for_home(&shell);
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app && rm cloud/web");
    check(&shell, "", 2);
    shell.workflow("uninstall");
    assert_eq!(webhook.events(), ["drift_appeared", "drift_cleared"]);
    shell.ok("kedge drift history app").lacks("not yet");
}
