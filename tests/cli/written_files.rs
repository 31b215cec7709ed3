//! What a run leaves in its working folder is there again for the next.

use serde_json::json;

use crate::support::git::Repository;
use crate::support::{FILE_MODULE, Shell};

on_both_engines!(files_that_a_module_writes_beside_itself_are_no_drift);

fn files_that_a_module_writes_beside_itself_are_no_drift(shell: Shell) {
    let main = r#"
        resource "local_file" "key" {
          filename = "${path.module}/keys/key.pem"
          content  = join("-", ["not", "in", "clear"])
        }
        resource "terraform_data" "place" { input = abspath(path.module) }"#;
    shell.one_module(main, "");
    shell.ok("kedge install app");
    assert_eq!(shell.home_files_with("not-in-clear"), [""; 0].map(std::path::PathBuf::from));
    shell.workflow("refresh_terraform_resources");
    assert_eq!(shell.properties("web")["drifts"], json!({}));

    shell.write("v2/main.tf", &format!("{main}\n# another source"));
    shell.workflow("reload_terraform_template -p source=@ROOT@/v2").says("0 added, 0 changed, 0 destroyed");
}

#[test]
fn names_modes_and_links_come_back_exactly() {
    let shell = Shell::new();
    let main = r#"
        resource "local_file" "key" {
          filename        = "${path.module}/../key.pem"
          content         = "key"
          file_permission = "0600"
        }
        resource "terraform_data" "odd" {
          depends_on = [local_file.key]
          provisioner "local-exec" { command = "ln -s /no/such link; touch 'a\\b'; mkdir empty; mkfifo pipe" }
          provisioner "local-exec" {
            when    = destroy
            command = "{ ls -l ../key.pem | cut -c1-10; readlink link; ls -d a*b empty; } > @ROOT@/seen"
          }
        }"#;
    shell.one_module(main, "");
    shell.ok("kedge install app");
    shell.workflow("refresh_terraform_resources").lacks("drifted");
    shell.ok("kedge uninstall app");
    assert_eq!(shell.read("seen"), "-rw-------\n/no/such\na\\b\nempty\n");
}

#[test]
fn child_modules_are_part_of_the_snapshot() {
    let shell = Shell::new();
    let child = Repository::init(shell.path("child"));
    let note = "resource \"local_file\" \"note\" {\n filename = \"${path.module}/note\"\n content = upper(\"hush-hush\")\n}";
    child.commit(&[("main.tf", &shell.expand(FILE_MODULE)), ("note.tf", note)]);
    shell.one_module("module \"child\" { source = \"git::file://@ROOT@/child\" }", "");
    shell.ok("kedge install app");
    assert!(shell.home_files_with("HUSH-HUSH").is_empty());

    child.commit(&[("main.tf", &shell.expand(FILE_MODULE).replace("one", "two"))]);
    shell.workflow("refresh_terraform_resources").lacks("drifted");
    shell.workflow("reload_terraform_template");
    assert_eq!(shell.read("cloud/web"), "two");

    shell.ok("mv child gone");
    shell
        .fails("kedge executions start reload_terraform_template -d app")
        .says("will be retried")
        .says("Failed to download module");
    shell.ok("kedge uninstall app");
    assert_eq!(shell.cloud(), [""; 0]);
}
