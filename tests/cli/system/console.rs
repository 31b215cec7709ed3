//! The console in a real browser.

use serde_json::json;

use crate::support::blueprints::WAITS;
use crate::support::browser::Browser;
use crate::support::serve::Serve;
use crate::support::{FILE_MODULE, Shell, module, tool, wait_until};

fn log_in(shell: &Shell) -> (Serve, Browser) {
    log_in_with(shell, true)
}

fn log_in_with(shell: &Shell, runs_scripts: bool) -> (Serve, Browser) {
    let token = shell.json("kedge tokens create ops --role operator");
    let (server, browser) = (Serve::start(shell), Browser::start(shell, runs_scripts));
    browser.open(&server.url());
    browser.fill("Token", token["value"].as_str().unwrap());
    browser.click("Log in");
    (server, browser)
}

#[test]
fn an_operator_finds_a_drift_approves_its_repair_and_sees_it_clear() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "");
    shell.run("kedge install app --require-approval").exits(3);
    let install = &shell.json("kedge plans list")[0]["id"];
    shell.ok(&format!("kedge plans approve {install} && kedge plans apply {install}"));
    shell.write("cloud/web", "edited by hand");
    let (_server, browser) = log_in(&shell);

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

#[test]
fn an_operator_creates_a_deployment_changes_an_input_and_rolls_back() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", FILE_MODULE);
    let inputs = r#"inputs: {content: {type: string}, motto: {default: "\nof two\nlines"}}"#;
    shell.blueprint(
        &(module("web", "source: {location: web}, variables: {content: {get_input: content}}") + inputs),
    );
    shell.ok("kedge blueprints upload app -b app");
    let (_server, browser) = log_in(&shell);
    let apply = |is_asked: bool| {
        browser.click("Approve and apply");
        if is_asked {
            browser.confirm();
        }
        browser.wait_for(".title .badge", "completed");
        browser.click("shop");
    };

    browser.click("New deployment");
    browser.click("app");
    browser.fill("Name", "shop");
    browser.fill("content", "one");
    browser.click("Create the deployment");
    browser.click("Make a plan");
    browser.click("Review the plan");
    browser.fill("Comment", "half a thought");
    // A refresh replaces the form, since it finds it in another place.
    browser.evaluate("document.querySelector('main').prepend(document.createElement('hr')) ?? refresh()");
    assert_eq!(
        browser.evaluate("[document.activeElement.value, document.querySelector('hr')]"),
        json!(["half a thought", null])
    );
    apply(false);

    browser.click("Inputs");
    browser.fill("content", " more");
    browser.click("Plan the change");
    browser.click("Review the plan");
    apply(true);
    assert_eq!(
        shell.json("kedge deployments inputs shop"),
        json!({"content": "one more", "motto": "\nof two\nlines"})
    );

    browser.click("Revisions");
    browser.wait_for("#comparison", r#"content: "one" -> "one more""#);
    browser.click("Plan a rollback to 1");
    browser.click("Review the plan");
    assert_eq!(shell.read("cloud/web"), "one more");
    apply(true);
    assert_eq!(shell.read("cloud/web"), "one");

    browser.click("Edit labels");
    browser.fill("Labels", "team:web");
    browser.click("Save the labels");
    browser.wait_for(".facts .tag", "team: web");
    browser.evaluate("document.querySelector('.tabs a:last-child').click()");
    browser.click("New schedule");
    browser.fill("From", "+1d");
    browser.fill("Every", "12h");
    browser.click("Create the schedule");
    browser.wait_for("td", "every 12h");
    assert_eq!(browser.errors(), json!([]));
}

#[test]
fn an_operator_forces_a_cancel_and_confirms_what_that_leaves_untracked() {
    let shell = Shell::new();
    shell.one_module(WAITS, "");
    let deaf = format!("trap '' INT\n'{}' \"$@\" &\nwait $!", tool("bin/terraform").display());
    shell.write_script("bin/terraform", &deaf);
    shell.ok("kedge blueprints upload app -b app && kedge deployments create app -b app");
    let (_server, browser) = log_in(&shell);
    browser.click("app");
    browser.click("Make a plan");
    browser.click("Review the plan");
    browser.click("Approve and apply");
    wait_until("the apply waits", || shell.exists("waiting"));
    for button in ["Cancel", "Force the cancel"] {
        browser.click(button);
        browser.confirm();
    }
    browser.wait_for("#untracked", "terraform_data.slow");
    shell.write("go", "");
    browser.evaluate("document.querySelector('#untracked .check input').click()");
    browser.click("Confirm and resume");
    browser.wait_for(".title .badge", "completed");
    assert_eq!(shell.properties("web")["untracked_resources"], json!([]));
}

#[test]
fn without_scripts_a_destroy_is_confirmed_and_its_log_is_followed() {
    let shell = Shell::new();
    let waits =
        "touch @ROOT@/waiting; for i in $(seq 1200); do [ -e @ROOT@/go ] && exit; sleep 0.1; done; false";
    let provisioner = format!("provisioner \"local-exec\" {{\nwhen = destroy\ncommand = \"{waits}\"\n}}");
    shell.one_module(&format!("resource \"terraform_data\" \"it\" {{\n{provisioner}\n}}"), "");
    let plan = shell.json("kedge install app -q && kedge plan app --destroy")["id"].take();
    let (server, browser) = log_in_with(&shell, false);
    browser.wait_for("a", "app");
    browser.open(&format!("{}/plans/{}", server.url(), plan.as_str().unwrap()));

    browser.click("Approve and apply");
    browser.wait_for("noscript .check:has(input:invalid)", "destroy");
    assert_eq!(shell.json("kedge plans list")[0]["status"], "pending");
    browser.evaluate("document.querySelector('noscript .check input').click()");
    browser.click("Approve and apply");
    browser.wait_for(".title .badge", "running");
    shell.write("go", "");
    browser.wait_for("#log", "Destruction complete");
}
