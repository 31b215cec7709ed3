//! `kedge doctor`.

use crate::support::Shell;

/// Expects `subject` alone to be broken, with `text` in its detail or its fix.
#[track_caller]
fn finds(shell: &Shell, variables: &str, subject: &str, text: &str) {
    let ran = shell.fails(&format!("{variables} kedge doctor --json"));
    let report: serde_json::Value = serde_json::from_str(&ran.says(text).stdout).unwrap();
    let checks = report["checks"].as_array().unwrap();
    let broken: Vec<_> = checks.iter().filter(|check| check["status"] == "broken").collect();
    assert!(broken.len() == 1 && broken[0]["name"] == subject && report["ok"] == false, "{report}");
    assert_ne!(broken[0]["fix"].as_str().unwrap(), "");
}

#[test]
fn a_new_machine_is_fine_and_a_missing_program_is_a_warning() {
    let shell = Shell::new();
    shell.ok("kedge doctor").says("Terraform 1.").says("from the mirror").says("Python 3.").says("MB free");
    shell.ok("PATH=/nowhere bin/kedge doctor").says("no `terraform` or `tofu`").says("fix: install Python");
    assert!(!shell.exists("home"));
}

#[test]
fn a_broken_home_is_explained_and_left_as_it_is() {
    let shell = Shell::new();
    shell.ok("kedge secrets create password -s hunter2");
    let contents = || shell.ok("find home -type f -exec cksum {} + | sort").stdout;
    let before = contents();
    shell.ok("kedge doctor").says("secret.key opens the database");
    finds(&shell, "KEDGE_SECRET_KEY=another", "key", "is not the one");
    finds(&shell, "KEDGE_HOME=home/kedge.db/inner", "home", "is not a folder");
    shell.ok("mv home/secret.key .");
    finds(&shell, "", "key", "put the key file back");
    shell.ok("mv secret.key home");
    assert_eq!(contents(), before);

    shell.write("home/config.yaml", "parallelism: many");
    finds(&shell, "", "config", "config.yaml:1");
    shell.remove("home/config.yaml");
    shell.write("home/kedge.db", "not a database");
    finds(&shell, "", "home", "not a database");
}

#[test]
fn a_broken_engine_or_mirror_is_named() {
    let shell = Shell::new();
    shell.write("rc", "provider_installation {\n filesystem_mirror { path = \"@ROOT@/gone\" }\n}\n");
    finds(&shell, "TF_CLI_CONFIG_FILE=rc", "providers", "gone is not there");
    finds(&shell, "TF_CLI_CONFIG_FILE=absent", "providers", "cannot read");
    shell.write_script("bin/terraform", "echo Terraform v0.12.31");
    finds(&shell, "", "engine", "0.12.31 is too old");
}

#[test]
fn a_short_key_and_an_open_home_are_warned_of() {
    let shell = Shell::new();
    shell.ok("KEDGE_SECRET_KEY=abc kedge doctor").says("short enough to be guessed").says("openssl rand");
    shell.ok("KEDGE_SECRET_KEY=abc kedge secrets create password -s hunter2 && chmod 755 home");
    shell
        .ok("KEDGE_SECRET_KEY=abc kedge doctor")
        .says("opens the database, and is short")
        .says("fix: chmod 700");
}
