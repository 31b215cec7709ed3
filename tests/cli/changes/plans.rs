//! Making, showing and applying plans.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value as Json, json};

use super::{applies, chain, cloud, create, file, id, last_plan, summary, write};
use crate::support::blueprints::{FILES, depends_on};
use crate::support::{FILE_MODULE, Shell, module, wait_until};

on_both_engines!(
    an_install_an_update_and_a_destroy_are_planned_and_applied_with_real_values,
    the_saved_plan_is_what_is_applied,
    targets_and_replacements_narrow_a_plan_and_must_match,
    a_plan_shows_no_secret_and_keeps_none_in_clear,
    terraform_plan_fills_its_properties_and_blocks_no_reload,
);

fn an_install_an_update_and_a_destroy_are_planned_and_applied_with_real_values(shell: Shell) {
    write(&shell, &chain());
    create(&shell, "");
    let plan = shell.json("kedge plan app");
    assert_eq!(
        summary(&plan),
        ["engine changes 0 0 0", "a changes 1 0 0", "b changes 1 0 0", "c changes 1 0 0"]
    );
    assert_eq!(plan["nodes"][0]["operations"], json!(["cloudify.interfaces.lifecycle.create"]));
    assert_eq!((cloud(&shell), shell.json("kedge state list -d app -n a")), (String::new(), json!([])));
    assert_eq!((&shell.instance("a")["state"], shell.properties("a")), (&json!("uninitialized"), json!({})));
    shell.ok(&format!("kedge plans apply {}", id(&plan)));
    assert_eq!(cloud(&shell), "a=one b=one c=plain");
    shell.fails(&format!("kedge plans apply {}", id(&plan))).says("has been applied");
    shell.ok("kedge plan app --detailed-exitcode").says("No changes.");

    shell
        .run("kedge plan app -i text=two --detailed-exitcode")
        .exits(2)
        .says("! local_file.conf (replace)")
        .says(r#"content: "one" -> "two" (forces replacement)"#)
        .says("because the output `content` of `a` changes");
    let plan = last_plan(&shell);
    assert_eq!(summary(&plan), ["a changes 1 0 1", "b changes 1 0 1", "c no_changes 0 0 0"]);
    assert_eq!(shell.json("kedge deployments inputs app")["text"], "one");
    shell.engine_calls();
    shell.ok(&format!("kedge plans apply {}", id(&plan)));
    assert_eq!((cloud(&shell).as_str(), applies(&shell)), ("a=two b=two c=plain", 2));
    assert_eq!(
        [&shell.json("kedge deployments inputs app")["text"], &last_plan(&shell)["status"]],
        ["two", "applied"]
    );
    shell.ok("kedge drift check app");

    let plan = shell.json("kedge plan app --destroy");
    assert_eq!(
        summary(&plan),
        ["b changes 0 0 1", "a changes 0 0 1", "c changes 0 0 1", "engine changes 0 0 0"]
    );
    assert_eq!(shell.cloud().len(), 3);
    shell.ok(&format!("kedge plans apply {}", id(&plan)));
    assert_eq!((cloud(&shell), &shell.instance("a")["state"]), (String::new(), &json!("deleted")));
    shell.fails("kedge plan app --detailed-exitcode --typo");
    shell.run("kedge plan app --typo").exits(2);
}

fn the_saved_plan_is_what_is_applied(shell: Shell) {
    let reading = FILE_MODULE.replace("= var.content", "= data.local_file.image.content");
    shell.write(
        "app/web/child/main.tf",
        &(reading + "data \"local_file\" \"image\" { filename = \"@ROOT@/image\" }"),
    );
    shell.one_module("module \"child\" { source = \"./child\" }\noutput \"nothing\" { value = null }", "");
    shell.write("image", "planned");
    create(&shell, "");
    let plan = shell.json("kedge plan app");
    shell.write("image", "later");
    shell.ok(&format!("rm -r home/work && kedge plans apply {}", id(&plan)));
    assert_eq!(cloud(&shell), "web=planned");
    assert!(shell.properties("web")["outputs"]["nothing"].is_object());
}

fn targets_and_replacements_narrow_a_plan_and_must_match(shell: Shell) {
    write(
        &shell,
        &(module("web", "source: {location: web}, variables: {n: 3}") + &file("c", "{get_input: note}", "")),
    );
    shell.write("app/web/main.tf", FILES);
    shell.ok("kedge install app && rm cloud/0 cloud/1");
    let apply = |flags: &str| {
        let plan = shell.json(&format!("kedge plan app {flags}"));
        shell.ok(&format!("kedge plans apply {}", id(&plan)));
        summary(&plan)
    };
    assert_eq!(apply("-i note=new --target 'web:local_file.f[1]'"), ["web changes 1 0 0"]);
    assert_eq!(cloud(&shell), "1=1 2=2 c=plain");
    assert_eq!(apply("--replace 'web:local_file.f[2]'"), ["web changes 2 0 1", "c changes 1 0 1"]);
    assert_eq!(apply("--destroy --target 'web:local_file.f[0]'"), ["web changes 0 0 1"]);
    assert_eq!(
        (cloud(&shell).as_str(), &shell.instance("web")["state"]),
        ("1=1 2=2 c=new", &json!("started"))
    );

    for (flags, said) in [
        ("--target web:local_file.g", "`local_file.g` matches no resource"),
        ("--replace web:local_file.f", "to replace `local_file.f` matches"),
        ("--target wbe:local_file.f", "did you mean `web`?"),
        ("--target engine:local_file.f", "not a Module"),
    ] {
        shell.fails(&format!("kedge plan app {flags}")).says(said);
    }
}

fn a_plan_shows_no_secret_and_keeps_none_in_clear(shell: Shell) {
    let more = r#"
variable "unused" {
  default   = "unused-sensitive"
  sensitive = true
}
resource "terraform_data" "copy" { input = "``` ${var.name} | <b>" }"#;
    shell.one_module(&format!("{FILE_MODULE}{more}"), "variables: {content: {get_secret: key}}");
    shell.ok("kedge secrets create key -s s3cret-value");
    create(&shell, "");
    let plan = shell.json("kedge plan app");
    let show = format!("kedge plans show {}", id(&plan));
    for form in ["", "--json", "-n web", "-n web --json", "--format markdown"] {
        shell.ok(&format!("{show} {form}")).lacks("s3cret").lacks("unused-sensitive");
    }
    let revealed = shell.json(&format!("{show} -n web --show-secrets"));
    assert_eq!(revealed["resource_changes"][0]["change"]["after"]["content"], "s3cret-value");
    shell
        .ok(&format!("{show} --format markdown"))
        .says("| web | changes | 2 | 0 | 0 | install |")
        .says("````diff\n+ local_file.conf (create)");
    assert_eq!(shell.home_files_with("s3cret").len(), 0);
}

fn terraform_plan_fills_its_properties_and_blocks_no_reload(shell: Shell) {
    write(&shell, &chain());
    shell.ok("kedge install app");
    shell.workflow("terraform_plan");
    assert!(shell.properties("b")["plain_text_plan"].as_str().unwrap().contains("No changes."));

    shell.workflow("terraform_plan -p 'node_ids=[a];variables={content: two}'");
    let properties = shell.properties("a");
    assert_eq!(properties["plan"]["resource_changes"][0]["change"]["after"]["content"], "two");
    assert!(properties["plain_text_plan"].as_str().unwrap().contains("1 to add, 0 to change, 1 to destroy"));
    assert_eq!(cloud(&shell), "a=one b=one c=plain");
    shell.ok(&format!("kedge plans apply {}", id(&last_plan(&shell))));
    shell.workflow("reload_terraform_template");
    shell.workflow("reload_terraform_template");
    assert_eq!(
        (cloud(&shell).as_str(), &shell.properties("a")["plan"]),
        ("a=two b=two c=plain", &Json::Null)
    );

    shell.workflow("execute_operation -p 'operation=terraform.plan;node_ids=[c]'");
    assert!(shell.properties("c")["plan"].is_object());
}

#[test]
fn a_secret_is_foreseen_and_a_data_source_defers_its_node_behind_the_one_that_makes_them() {
    let shell = Shell::new();
    shell.write("app/looks/main.tf", "data \"local_file\" \"a\" { filename = \"@ROOT@/cloud/a\" }");
    let nodes = [
        file("a", "made", "store_output_secrets: {content: passed}"),
        file("b", "{get_secret: passed}", "") + &depends_on("a"),
        module("looks", "source: {location: looks}") + &depends_on("a"),
        file("after", "fixed", "") + &depends_on("b"),
    ];
    write(&shell, &nodes.concat());
    shell.ok("kedge secrets create passed -s outdated");
    create(&shell, "");
    let plan = shell.json("kedge plan app");
    assert_eq!(
        summary(&plan)[1..],
        [
            "a changes 1 0 0",
            "b changes 1 0 0",
            "looks deferred 0 0 0 incomplete 0 0 0",
            "after changes 1 0 0"
        ]
    );
    shell.fails(&format!("kedge plans show {} -n looks --json", id(&plan))).says("it is deferred");
    shell.ok(&format!("kedge plans apply {}", id(&plan)));
    assert_eq!(cloud(&shell), "a=made after=fixed b=made");
}

#[test]
fn a_plan_of_tens_of_megabytes_is_saved_shown_and_applied() {
    let shell = Shell::new();
    shell.write("big", &"0123456789abcdef".repeat(1 << 16));
    let big = "resource \"terraform_data\" \"big\" {\n  count = 10\n  input = file(\"@ROOT@/big\")\n}";
    shell.one_module(big, "");
    create(&shell, "");
    let plan = shell.json("kedge plan app");
    assert!(shell.ok(&format!("kedge plans show {} -n web --json", id(&plan))).stdout.len() > 20_000_000);
    shell.ok(&format!("kedge plans apply {} && kedge drift check app", id(&plan)));
    assert_eq!(shell.json("kedge state list -d app -n web")[0]["resources"], 10);
}

#[test]
fn a_plan_that_is_interrupted_or_killed_saves_nothing_and_blocks_nothing() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app");
    let stall = "[ $1 = plan ] && [ -e @ROOT@/stall ] && { touch @ROOT@/waiting; while [ -e @ROOT@/stall ]; do sleep 0.1; done; }\nexec";
    shell.write("bin/terraform", &shell.read("bin/terraform").replace("exec", stall));
    for signal in [Signal::INT, Signal::KILL] {
        shell.write("stall", "");
        let mut plan = shell.spawn("kedge plan app --destroy");
        wait_until("the engine plans", || shell.exists("waiting"));
        kill_process(Pid::from_child(&plan), signal).unwrap();
        assert!(!plan.wait().unwrap().success());
        shell.ok("rm stall waiting");
        wait_until("the engine has ended", || shell.run("kedge drift check app").code == Some(0));
        assert_eq!(shell.json("kedge plans list"), json!([]));
    }
    assert_eq!((shell.cloud().len(), shell.run_folders()), (1, 0));
}
