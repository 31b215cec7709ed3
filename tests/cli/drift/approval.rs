//! Repairs in a deployment that requires approval.

use serde_json::{Value as Json, json};

use super::{SETTINGS, check, file, viewer};
use crate::support::blueprints::{depends_on, module};
use crate::support::serve::Serve;
use crate::support::{FILE_MODULE, Shell};

/// The remediation of each node.
fn statuses(report: &Json) -> Json {
    report["nodes"].as_array().unwrap().iter().map(|node| node["remediation"]["status"].clone()).collect()
}

#[track_caller]
fn apply(shell: &Shell, id: &str) {
    shell.ok(&format!("kedge plans approve {id} && kedge plans apply {id}"));
}

fn plan_of(report: &Json) -> String {
    report["nodes"][0]["remediation"]["plan_id"].as_str().unwrap().to_owned()
}

#[test]
fn a_protected_resource_holds_up_no_other_repair() {
    let shell = Shell::new();
    shell.write("app/file/main.tf", FILE_MODULE);
    shell.write("app/b/main.tf", &SETTINGS.replace("input = ", "triggers_replace = "));
    shell.blueprint(&(file("a") + &module("b", "source: {location: b}, protect: ['*']")));
    shell.run("kedge install app --require-approval").exits(3);
    apply(&shell, shell.json("kedge plans list")[0]["id"].as_str().unwrap());
    shell.remove("cloud/a");
    shell.write("world.tfstate", &shell.read("world.tfstate").replace("\"ops\"", "\"intern\""));

    let report = check(&shell, "--remediate", 3);
    assert_eq!(statuses(&report), json!(["awaiting_approval", "failed"]));
    assert!(report["nodes"][1]["remediation"]["message"].as_str().unwrap().contains("protect"));
    apply(&shell, &plan_of(&report));
    assert_eq!(shell.cloud(), ["a"]);
}

#[test]
fn what_can_be_repaired_gets_a_plan_and_the_pages_follow_it() {
    let shell = Shell::new();
    shell.write("app/file/main.tf", FILE_MODULE);
    let reading = FILE_MODULE.replace("= var.content", "= data.local_file.image.content");
    shell
        .write("app/b/main.tf", &(reading + "data \"local_file\" \"image\" { filename = \"@ROOT@/image\" }"));
    let b = module("b", "source: {location: b}, variables: {name: b}");
    shell.blueprint(&(file("a") + &depends_on("b") + &b + &file("c")));
    shell.write("image", "old");
    shell.run("kedge install app --require-approval").exits(3);
    apply(&shell, shell.json("kedge plans list")[0]["id"].as_str().unwrap());
    let server = Serve::start(&shell);
    let (api, console) = viewer(&shell, &server);
    let page = || console.get("/deployments/app/drift");
    let now = || statuses(&api.get("deployments/app/drift"));

    shell.ok("echo new > image && rm cloud/a cloud/b");
    let first = check(&shell, "--remediate", 3);
    assert_eq!(statuses(&first), json!(["awaiting_approval", "failed", null]));
    assert!(first["nodes"][1]["remediation"]["message"].as_str().unwrap().contains("would also apply"));
    assert_eq!(plan_of(&check(&shell, "--remediate", 3)), plan_of(&first));
    page().says("the repair needs approval");
    shell.ok(&format!("kedge plans reject {}", plan_of(&first)));
    page().says("has been rejected by tester").lacks("the repair needs approval").lacks("is waiting");
    assert_eq!(now(), json!(["rejected", "failed", null]));

    shell.write("image", "old");
    shell.write("cloud/b", "old");
    let second = plan_of(&check(&shell, "--remediate", 3));
    shell.write("cloud/a", "one");
    check(&shell, "", 0);
    shell.fails(&format!("kedge plans approve {second}")).says("the drift of `a` has ended");
    console.get("/").lacks("a plan is waiting");
    shell.ok("kedge drift history app --json").lacks("awaiting_approval");

    shell.remove("cloud/a");
    let third = plan_of(&check(&shell, "--remediate", 3));
    shell.remove("cloud/c");
    let both = plan_of(&check(&shell, "--remediate", 3));
    shell.fails(&format!("kedge plans approve {third}")).says(&both);
    apply(&shell, &both);
    assert_eq!((now(), shell.cloud().len()), (json!(["repaired", null, "repaired"]), 3));
}
