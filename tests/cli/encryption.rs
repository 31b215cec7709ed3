//! Modules whose state and plans OpenTofu encrypts.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use tiny_http::Method;

use crate::support::state_server::StateServer;
use crate::support::{FILE_MODULE, Shell, module, wait_until};

const KEY: &str = "the first passphrase";
const OTHER_KEY: &str = "the second passphrase";

/// With the fewest iterations that the engine takes.
fn key(name: &str, passphrase: &str) -> String {
    format!(
        "key_provider \"pbkdf2\" \"{name}\" {{\n passphrase = {passphrase}\n iterations = 200000\n hash_function = \"sha256\"\n}}
         method \"aes_gcm\" \"{name}\" {{ keys = key_provider.pbkdf2.{name} }}\n"
    )
}

fn settings(passphrase: &str) -> String {
    let enforced = "{\n method = method.aes_gcm.k\n enforced = true\n}\n";
    format!("{}state {enforced}plan {enforced}", key("k", passphrase))
}

fn encrypted(rest: &str) -> String {
    format!("variable \"key\" {{}}\nterraform {{\n encryption {{\n{}}}\n}}\n{rest}", settings("var.key"))
}

fn apply_new_plan(shell: &Shell, line: &str) {
    shell.ok(&format!("kedge plans apply {}", shell.json(line)["id"]));
}

#[test]
fn the_whole_life_cycle_works_with_an_encrypted_state() {
    let shell = Shell::with_engine("tofu");
    let copies = r#"
resource "terraform_data" "copy" {
  provisioner "local-exec" { command = "cp terraform.tfstate @ROOT@/seen" }
}"#;
    shell.write("app/web/main.tf", &encrypted(&format!("{FILE_MODULE}{copies}")));
    shell.write("app/reader/main.tf", "variable \"text\" {}\noutput \"text\" { value = var.text }");
    shell.blueprint(&format!(
        "{}{}inputs: {{text: {{default: one}}, key: {{default: {KEY}}}}}",
        module(
            "web",
            "source: {location: web}, variables: {key: {get_input: key}, content: {get_input: text}}"
        ),
        module(
            "reader",
            "source: {location: reader}, variables: {text: {get_attribute: [web, outputs, content, value]}}"
        ),
    ));
    shell.ok("kedge install app");
    assert!(shell.read("seen").contains("encrypted_data"));
    assert_eq!(shell.output("reader", "text"), "one");

    shell.write("cloud/web", "edited");
    shell.run("kedge drift check app").exits(2).says("local_file.conf");
    apply_new_plan(&shell, "kedge plan app -i text=two");
    assert_eq!(shell.output("reader", "text"), "two");
    let history = shell.json("kedge state list -d app -n web");
    assert_eq!(
        history.as_array().unwrap().iter().map(|state| &state["resources"]).collect::<Vec<_>>(),
        [2, 2]
    );
    shell.ok("kedge state diff 1 2 -d app -n web").says("\"one\"").says("\"two\"");

    let ids = shell.ids("web");
    for _ in 0..2 {
        shell.fails(&format!("kedge deployments update app -i 'key={OTHER_KEY}'")).says("decryption failed");
    }
    assert_eq!(shell.ids("web"), ids);
    shell.fails("kedge state push seen -d app -n web").says("OpenTofu has encrypted it");
    shell.ok("kedge rollback app --to 1");
    assert_eq!(shell.read("cloud/web"), "one");
    shell.ok("kedge uninstall app");
    assert_eq!(shell.cloud(), [""; 0]);
}

#[test]
fn a_state_that_the_environment_encrypts_is_recovered_after_a_kill() {
    let shell = Shell::with_engine("tofu");
    shell.one_module(crate::support::blueprints::WAITS, "");
    shell.write("encryption.hcl", &settings(&json!(KEY).to_string()));
    let with_key = "env \"TF_ENCRYPTION=$(cat encryption.hcl)\" kedge";
    let mut kedge = shell.spawn(&format!("{with_key} install app"));
    wait_until("the apply waits", || shell.exists("waiting"));
    kill_process(Pid::from_child(&kedge), Signal::KILL).unwrap();
    kedge.wait().unwrap();
    shell.write("go", "");

    // Without the key nothing can be read, and nothing is taken for empty.
    wait_until("the engine has ended", || {
        shell.ok("kedge executions list").all().contains("cannot decrypt the state")
    });
    shell.fails("kedge uninstall app -p ignore_failure=true").says("cannot decrypt the state");
    shell.ok(&format!("{with_key} executions start install -d app"));
    assert_eq!((shell.ids("web").len(), shell.read("cloud/first").as_str()), (2, "made\n"));

    // An encrypted version cannot be put back, and the history says why.
    shell.fails("kedge state restore --version 1 -d app -n web").says("OpenTofu has encrypted it");
}

#[test]
fn a_backend_gets_only_encrypted_states_also_after_it_has_refused_one() {
    let (shell, server) = (Shell::with_engine("tofu"), StateServer::start());
    let backend =
        format!("backend: {{name: http, options: {{address: '{}', retry_max: 0}}}}", server.url("/s"));
    shell.one_module(&encrypted(FILE_MODULE), &format!("variables: {{key: {KEY}}}, {backend}"));
    server.refuse(Some(Method::Post));
    shell.fails("kedge install app").says("could not save its state");
    assert_eq!(shell.ids("web").len(), 1);
    assert_eq!(shell.home_files_with("\"content_sha256\""), [""; 0].map(std::path::PathBuf::from));

    server.refuse(None);
    shell.ok(&format!("kedge executions resume {}", shell.last_execution_id()));
    assert!(server.state("/s")["encrypted_data"].is_string());
    assert_eq!(shell.output("web", "content"), "one");
}

#[test]
fn a_plan_that_only_changes_the_key_writes_the_state_with_it() {
    let shell = Shell::with_engine("tofu");
    let write = |keys: &[(&str, &str)], state: &str| {
        let keys: String =
            keys.iter().map(|(name, passphrase)| key(name, &json!(passphrase).to_string())).collect();
        let encryption = format!("terraform {{\n encryption {{\n{keys}state {{\n{state}\n}}\n}}\n}}\n");
        let backend = "backend: {name: local, options: {path: @ROOT@/own.tfstate}}";
        shell.one_module(&(encryption + "resource \"terraform_data\" \"a\" {}"), backend);
    };
    write(&[("old", KEY)], "method = method.aes_gcm.old");
    shell.ok("kedge apply app");
    let ids = shell.ids("web");
    write(
        &[("old", KEY), ("new", OTHER_KEY)],
        "method = method.aes_gcm.new\nfallback { method = method.aes_gcm.old }",
    );
    apply_new_plan(&shell, "kedge apply app --preview");
    write(&[("new", OTHER_KEY)], "method = method.aes_gcm.new");
    shell.ok("kedge apply app");
    assert!(shell.read("own.tfstate").contains("encrypted_data"));
    assert_eq!(shell.ids("web"), ids);
}
