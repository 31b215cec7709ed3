//! The console in a real browser.

use serde_json::json;

use crate::support::browser::Browser;
use crate::support::serve::Serve;
use crate::support::{FILE_MODULE, Shell};

#[test]
fn an_operator_finds_a_drift_approves_its_repair_and_sees_it_clear() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "");
    shell.run("kedge install app --require-approval").exits(3);
    let install = &shell.json("kedge plans list")[0]["id"];
    shell.ok(&format!("kedge plans approve {install} && kedge plans apply {install}"));
    shell.write("cloud/web", "edited by hand");
    let token = shell.json("kedge tokens create ops --role operator");
    let (server, browser) = (Serve::start(&shell), Browser::start(&shell));

    browser.open(&server.url());
    browser.fill("Token", token["value"].as_str().unwrap());
    browser.click("Log in");
    browser.click("app");
    browser.click("Check drift");
    // Nothing here reloads a page: these links appear as the script keeps it up to date.
    browser.click("See the diff");
    browser.wait_for(".change", "local_file.conf");
    browser.click("Overview");
    browser.wait_for(".node.warning", "web: drifted");

    browser.click("Repair");
    browser.click("Review the plan");
    browser.wait_for(".diff .added", "local_file.conf (create)");
    assert_eq!(shell.read("cloud/web"), "edited by hand");
    browser.fill("Comment", "put it back");
    browser.click("Approve and apply");
    browser.wait_for(".title .badge", "completed");
    assert_eq!(browser.evaluate("document.querySelectorAll('#log .line').length"), shell.last_events().len());
    assert_eq!(shell.read("cloud/web"), "one");
    let repair = &shell.json("kedge plans list")[1];
    assert_eq!([&repair["approved_by"], &repair["comment"]], ["ops", "put it back"]);

    browser.click("See the deployment");
    browser.wait_for(".node.good", "web: started");
    browser.wait_for(".verdict", "clean");

    let background = || browser.evaluate("getComputedStyle(document.body).backgroundColor");
    let before = background();
    browser.click("Switch between light and dark");
    browser.click("Log out");
    browser.wait_for("h1", "Log in");
    assert_ne!(background(), before);
    assert_eq!(browser.errors(), json!([]));
}
