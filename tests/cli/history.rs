//! `kedge state`: versions, differences, going back, and bringing a state in.

use serde_json::{Value as Json, json};

use crate::support::blueprints::FILES;
use crate::support::{FILE_MODULE, Shell, keys};

on_both_engines!(a_state_made_by_hand_is_pushed_and_nothing_is_created_again);

const WEB: &str = "-d app -n web";

fn column(shell: &Shell, key: &str) -> Json {
    shell
        .json(&format!("kedge state list {WEB}"))
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row[key].clone())
        .collect()
}

fn pulled(shell: &Shell, options: &str) -> Json {
    serde_json::from_str(&shell.ok(&format!("kedge state pull {WEB} {options}")).stdout).unwrap()
}

#[test]
fn each_change_is_a_version_that_can_be_compared_and_restored() {
    let shell = Shell::new();
    shell.one_module(&format!("{FILES}output \"n\" {{ value = var.n }}"), "");
    shell.ok("kedge install app");
    let install = shell.last_execution_id();
    shell.workflow("reload_terraform_template -p 'variables={n: 3}'");
    shell.workflow("refresh_terraform_resources");
    assert_eq!((column(&shell, "version"), column(&shell, "resources")), (json!([1, 2]), json!([1, 3])));
    assert_eq!(column(&shell, "execution_id")[0], install);
    assert_eq!(pulled(&shell, "--version 1")["serial"], column(&shell, "serial")[0]);
    assert_eq!(
        shell.ok(&format!("kedge state diff 1 2 {WEB}")).stdout,
        "~ output.n\n    value: 1 -> 3\n+ local_file.f[1]\n+ local_file.f[2]\n"
    );
    assert_eq!(shell.json(&format!("kedge state diff 2 1 {WEB}"))[0]["change"], "removed");

    let serial = pulled(&shell, "")["serial"].as_u64().unwrap();
    shell
        .ok(&format!("kedge state restore --version 1 {WEB}"))
        .says("not destroyed: `local_file.f[1]`, `local_file.f[2]`")
        .says("now version 3, with 1 resource");
    assert_eq!(
        (&pulled(&shell, "")["serial"], shell.output("web", "n"), shell.cloud().len()),
        (&json!(serial + 1), json!(1), 3)
    );
    shell.fails(&format!("kedge state restore --version 9 {WEB}")).says("no state version 9");
    shell.fails("kedge state list -d app -n wbe").says("did you mean `web`?");

    shell.ok(&format!("kedge state restore --version 2 {WEB} && kedge uninstall app"));
    assert_eq!((shell.cloud().len(), column(&shell, "resources")), (0, json!([1, 3, 1, 3, 0])));
    assert_eq!(pulled(&shell, "--version 2")["outputs"]["n"]["value"], 3);

    // A new deployment of the same name has a history of its own.
    shell.ok("kedge install app");
    assert_eq!(column(&shell, "resources"), json!([1]));
    assert_eq!(pulled(&shell, "--deleted --version 2")["outputs"]["n"]["value"], 3);
    shell.fails(&format!("kedge state restore --deleted --version 2 {WEB}")).says("lineage");
}

fn a_state_made_by_hand_is_pushed_and_nothing_is_created_again(shell: Shell) {
    shell.one_module(&format!("{FILE_MODULE}resource \"random_id\" \"name\" {{ byte_length = 8 }}"), "");
    shell.ok(&format!("cp -r app/web hand && cd hand && {0} init && {0} apply -auto-approve", shell.engine));
    shell.ok(&format!("kedge blueprints upload app && kedge deployments create -b app && kedge state push hand/terraform.tfstate {WEB}"));
    assert_eq!(keys(&shell.properties("web")["state"]), ["conf", "name"]);
    shell.fails("kedge deployments delete app").says("still has 2 resources");
    shell.workflow("install").says("0 added, 0 changed, 0 destroyed");
    shell.ok("kedge uninstall app");
    assert_eq!(shell.cloud(), [""; 0]);
}

#[test]
fn push_refuses_another_lineage_an_older_serial_and_what_is_no_state() {
    let shell = Shell::new();
    shell.one_module(FILE_MODULE, "");
    shell.ok("kedge install app");
    let current = pulled(&shell, "");
    let serial = current["serial"].as_u64().unwrap();
    let push = format!("kedge state push changed.tfstate {WEB}");
    for (key, value, said) in [
        ("lineage", json!("other"), "its lineage is other"),
        ("serial", json!(serial - 1), "it is not newer"),
        ("outputs", json!({}), "it is not newer"),
        ("version", json!(3), "not a state file of Terraform 0.12 or later: its version is 3"),
        ("lineage", json!(""), "its lineage is empty"),
        ("outputs", json!(null), "at line 1 column"),
        ("resources", json!([7]), "not a state file"),
        ("resources", json!([{"mode": "", "type": "", "name": "", "instances": [7]}]), "not a state file"),
        ("outputs", json!([]), "not a state file"),
        ("serial", json!(-1), "not a state file"),
    ] {
        let mut changed = current.clone();
        changed[key] = value;
        shell.write("changed.tfstate", &changed.to_string());
        shell.fails(&push).says(said);
    }
    let text = current.to_string();
    let with_key = |key: &[u8]| [b"{", key, b",", &text.as_bytes()[1..]].concat();
    for content in [
        Vec::new(),
        br#"[4, "x", 1, {}, []]"#.to_vec(),
        with_key(b"\"note\": \"caf\xe9\""),
        with_key(br#""note": "\ud800""#),
        with_key(br#""serial": 99"#),
        text.replacen(r#""instances":"#, r#""instances":[],"instances":"#, 1).into_bytes(),
    ] {
        let cause = if str::from_utf8(&content).is_ok() { "not a state file" } else { "not UTF-8" };
        std::fs::write(shell.path("changed.tfstate"), content).unwrap();
        shell.fails(&format!("{push} --force")).says(cause);
    }
    assert_eq!(
        (pulled(&shell, ""), &shell.json("kedge deployments list")[0]["deployment_status"]),
        (current.clone(), &json!("good"))
    );

    let mut other = current;
    other.sort_all_objects();
    shell.write("changed.tfstate", &other.to_string());
    assert_eq!((shell.ok(&push).stderr.as_str(), pulled(&shell, "")["serial"].as_u64()), ("", Some(serial)));
    shell.write("changed.tfstate", &text.replacen(r#""attributes":"#, r#""attributes":{},"attributes":"#, 1));
    assert_eq!(shell.ok(&push).stderr, "");
    other["lineage"] = json!("other");
    shell.write("changed.tfstate", &format!("\u{feff}{other}"));
    shell.ok(&format!("{push} --force"));
    assert_eq!(column(&shell, "lineage").as_array().unwrap().last().unwrap(), "other");
    shell.workflow("refresh_terraform_resources").lacks("drifted");
}

#[test]
fn history_keeps_the_newest_versions_and_those_that_an_apply_ended_with() {
    let shell = Shell::new();
    shell.one_module(
        "variable \"v\" { default = 1 }\noutput \"v\" { value = [var.v, file(\"@ROOT@/n\")] }",
        "",
    );
    shell.ok("echo 0 > n && kedge install app");
    shell.workflow("reload_terraform_template -p 'variables={v: 2}'");
    shell.ok("for n in $(seq 52); do echo $n > n; kedge executions start pull -d app -q || exit; done");
    assert_eq!(column(&shell, "version"), [1, 2].into_iter().chain(5..=54).collect::<Json>());
}

#[test]
fn updates_are_listed_and_shown_with_their_secrets_masked() {
    let shell = Shell::new();
    shell.blueprint("inputs: {size: {default: 1}, key: {hidden: true, default: hunter2}}");
    shell.ok("kedge install app");
    shell.fails(&format!("kedge deployments get-update {}", shell.last_execution_id())).says("is no update");
    shell.ok("kedge deployments create other -b app && kedge deployments update app -i size=2");
    shell.ok("kedge deployments history -d other").says("No updates yet");
    let updates = shell.json("kedge deployments history -d app");
    assert_eq!((updates.as_array().unwrap().len(), &updates[0]["state"]), (1, &"successful".into()));
    let get = format!("kedge deployments get-update {}", updates[0]["id"]);
    shell.ok(&get).lacks("hunter2");
    let update = shell.json(&get);
    assert_eq!([&update["old_inputs"]["size"], &update["new_inputs"]["size"]], [1, 2]);
}
