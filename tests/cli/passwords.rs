//! `PasswordSecret`.

use crate::keys::{secret, secret_names};
use crate::support::Shell;

fn with_password(shell: &Shell, properties: &str, rest: &str) {
    shell.blueprint(&format!(
        "  db: {{type: cloudify.nodes.PasswordSecret, properties: {{{properties}}}}}\n{rest}"
    ));
}

#[test]
fn a_password_has_what_is_asked_for_and_is_masked() {
    let shell = Shell::new();
    let outputs = "outputs: {a: {value: {get_attribute: [db, password]}}, b: {value: {get_secret: db}}}";
    with_password(&shell, "secret_name: db, length: 40, uppercase: 30, digits: 9, symbols: -1", outputs);
    let installed = shell.ok("kedge install app");
    let password = secret(&shell, "db");
    let count = |is_of_kind: fn(&char) -> bool| password.chars().filter(is_of_kind).count();
    assert_eq!([password.len(), count(char::is_ascii_alphanumeric)], [40, 40]);
    assert!(count(char::is_ascii_uppercase) >= 30 && count(char::is_ascii_digit) >= 9, "{password}");
    assert_eq!(shell.properties("db")["password"], password);
    installed.lacks(&password);
    shell.ok("kedge deployments outputs app; kedge node-instances list --json").lacks(&password);

    shell.workflow("execute_operation -p 'operation=create;node_ids=[db]'");
    assert_eq!(secret(&shell, "db"), password);
    shell.workflow("uninstall");
    assert_eq!(secret_names(&shell), [""; 0]);
}

#[test]
fn a_password_with_no_name_gets_a_secret_of_its_own() {
    let shell = Shell::new();
    with_password(&shell, "", "");
    shell.ok("kedge install app");
    let name = format!("ps_app_{}", shell.instance("db")["id"].as_str().unwrap());
    assert_eq!(secret(&shell, &name).len(), 8);
}

#[test]
fn a_secret_that_exists_is_used_only_if_asked_and_outlasts_the_deployment() {
    let shell = Shell::new();
    shell.ok("kedge secrets create db -s hunter2");
    with_password(&shell, "secret_name: db", "");
    shell.fails("kedge install app -b other").says("`use_secret_if_exists: true`");
    with_password(&shell, "secret_name: db, use_secret_if_exists: true", "");
    shell.ok("kedge install app");
    assert_eq!(shell.properties("db")["password"], "hunter2");
    shell.ok("kedge uninstall app && kedge uninstall other");
    assert_eq!(secret(&shell, "db"), "hunter2");
}

#[test]
fn a_password_that_cannot_be_made_is_refused() {
    let shell = Shell::new();
    for (properties, said) in [
        ("length: 5", "`length` must be an integer from 6"),
        ("digits: -2", "`digits` must be an integer from -1"),
        ("length: 8, digits: 5, symbols: 4, lowercase: -1", "9 characters are asked for"),
        ("uppercase: -1, lowercase: -1, digits: -1, symbols: -1", "leaves no characters"),
        ("use_secret_if_exists: true", "needs a `secret_name`"),
    ] {
        with_password(&shell, properties, "");
        shell.fails("kedge blueprints validate app").says(said).says("blueprint.yaml:7");
    }
}
