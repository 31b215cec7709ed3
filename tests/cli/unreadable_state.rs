//! A state file that cannot be read, or has a form that kedge does not know, is never taken for empty.

use crate::support::{Shell, tool};

const MODULE: &str = r#"
resource "terraform_data" "a" {
  provisioner "local-exec" { command = "touch @ROOT@/cloud/a" }
  provisioner "local-exec" {
    when    = destroy
    command = "rm @ROOT@/cloud/a"
  }
}"#;

/// The first apply ends with `harm`, which runs in its folder. The real state file is then in `saved`.
/// OpenTofu writes its state only at the end, so kedge has no copy from the way.
fn install_with(harm: &str) -> Shell {
    let shell = Shell::with_engine("tofu");
    shell.one_module(MODULE, "");
    shell.write_script(
        "bin/tofu",
        &format!(
            "[ $1 = apply -a ! -e @ROOT@/saved ] || exec '{0}' \"$@\"
             mkdir @ROOT@/aside && cp main.tf terraform.tfstate @ROOT@/aside && '{0}' -chdir=@ROOT@/aside \"$@\"
             cp @ROOT@/aside/terraform.tfstate @ROOT@/saved && pwd > @ROOT@/folder && {harm}",
            tool("bin/tofu").display()
        ),
    );
    shell
}

#[test]
fn the_folder_is_kept_until_its_state_can_be_read() {
    for (harm, named) in [
        ("rm terraform.tfstate && mkdir terraform.tfstate", "Is a directory"),
        (r#"sed 's/"version":4/"version":5/' @ROOT@/saved > terraform.tfstate"#, "its version is 5, not 4"),
    ] {
        let shell = install_with(harm);
        shell.fails("kedge install app").says(named).says("what the engine saved stays in");
        shell.fails("kedge uninstall app").says(named);
        shell.fails("kedge uninstall app -p ignore_failure=true").says(named);
        assert_eq!((shell.run_folders(), shell.cloud()), (1, vec!["a".to_owned()]));

        shell.ok("cd $(cat folder) && rm -r terraform.tfstate && cp @ROOT@/saved terraform.tfstate");
        assert_eq!(shell.ids("web").len(), 1);
        shell.ok("kedge uninstall app");
        assert_eq!(shell.cloud(), [""; 0]);
    }
}

#[test]
fn what_a_successful_apply_has_made_is_named_if_its_state_is_gone() {
    install_with("rm terraform.tfstate").fails("kedge install app").says("terraform_data.a: was created");
}

#[test]
fn a_file_of_the_user_that_cannot_be_read_is_not_replaced() {
    let shell = Shell::new();
    shell.one_module(MODULE, "backend: {name: local, options: {path: @ROOT@/own.tfstate}}");
    shell.ok("kedge install app");
    let newer = shell.read("own.tfstate").replace("\"version\": 4", "\"version\": 5");
    shell.write("own.tfstate", &newer);
    shell.fails("kedge uninstall app");
    assert_eq!((shell.read("own.tfstate"), shell.cloud()), (newer, vec!["a".to_owned()]));
}
