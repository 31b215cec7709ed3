//! Homes that earlier releases wrote. `tests/homes/README.md` says how one is added.

use serde_json::json;

use crate::support::{Shell, project};

fn format_of(shell: &Shell) -> u32 {
    let header = std::fs::read(shell.path("home/kedge.db")).unwrap();
    u32::from_be_bytes(header[60..64].try_into().unwrap())
}

#[test]
fn a_home_of_each_format_opens_whole_and_runs() {
    let new = Shell::new();
    new.ok("kedge secrets list");
    for format in 1..=format_of(&new) {
        let shell = Shell::new();
        shell.ok(&format!(
            "mkdir home && tar -xzf '{}' -C home",
            project(&format!("tests/homes/format-{format}.tar.gz")).display()
        ));
        assert_eq!(format_of(&shell), format);

        assert_eq!(shell.json("kedge secrets get token --show-secrets")["value"], "t0ken-value");
        assert_eq!(shell.json("kedge deployments inputs app"), json!({"size": 2}));
        assert_eq!(shell.json("kedge deployments outputs app")["label"]["value"], "reloaded");
        assert_eq!(shell.json("kedge state list -d app -n web").as_array().unwrap().len(), 2);
        assert_eq!(shell.json("kedge state list -d gone -n web")[0]["resources"], 3);
        assert_eq!(shell.last_events().last().unwrap()["event_type"], "workflow_succeeded");
        shell.ok("kedge node-instances list --json").lacks("t0ken-value");

        shell.workflow("refresh_terraform_resources").lacks("drifted");
        shell.workflow("reload_terraform_template").says("0 added, 0 changed, 0 destroyed");
        shell.ok("kedge deployments create second -b app && kedge uninstall app").says("4 destroyed");
    }
}

#[test]
fn a_rollback_spares_what_was_imported_before_imports_were_logged() {
    let shell = Shell::new();
    shell.ok(&format!("kedge backup restore '{}'", project("tests/homes/format-2-imports.tar.gz").display()));
    let said = shell.ok("kedge rollback app --to 1").all();
    let count = |text: &str| said.matches(text).count();
    assert_eq!((count("forgotten, and not destroyed"), count("Destroying")), (3, 2), "{said}");
    assert_eq!(count("terraform_data.made: Destroying"), 2, "{said}");
}

#[test]
fn a_newer_format_is_refused_and_left_as_it_is() {
    let shell = Shell::new();
    shell.ok("kedge secrets list");
    let mut database = std::fs::read(shell.path("home/kedge.db")).unwrap();
    database[60..64].copy_from_slice(&99_u32.to_be_bytes());
    shell.write_bytes("home/kedge.db", &database);
    shell.fails("kedge secrets list").says("has format 99").says("upgrade kedge");
    assert_eq!(std::fs::read(shell.path("home/kedge.db")).unwrap(), database);
}
