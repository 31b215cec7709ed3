//! A home on a disk that fills up. The disk is a small tmpfs in a mount namespace of the test's own.

use crate::support::{Ran, Shell};

on_both_engines!(a_disk_that_fills_during_an_apply_loses_nothing);

fn on_small_disk(shell: &Shell, script: &str) -> Ran {
    shell.write_script(
        "on-disk",
        &format!("set -e\nmkdir -p home\nmount -t tmpfs -o size=24m tmpfs home\n{script}"),
    );
    shell.ok("unshare --map-root-user --mount ./on-disk")
}

fn a_disk_that_fills_during_an_apply_loses_nothing(shell: Shell) {
    let main = r#"
        resource "terraform_data" "first" {
          provisioner "local-exec" { command = "echo made >> @ROOT@/cloud/first" }
        }
        resource "terraform_data" "fills" {
          depends_on = [terraform_data.first]
          provisioner "local-exec" {
            command = "[ -e @ROOT@/go ] || { FILL > @ROOT@/home/filler; sleep 120; }"
          }
        }"#;
    // Written once and only up to the brim, as another program's file would be.
    let fill = "head -c $(( $(df -k --output=avail @ROOT@/home | tail -1) * 1024 )) /dev/zero";
    shell.one_module(&main.replace("FILL", fill), "");
    let ran = on_small_disk(
        &shell,
        "kedge install app && exit 9
kedge state pull -d app -n web > state
rm home/filler; touch go
kedge executions resume $(kedge executions list | awk 'NR == 2 {print $1}')",
    );
    ran.says("is full, so the engine was stopped")
        .says("free some space")
        .says("completed")
        .lacks("untracked");
    assert!(shell.read("state").contains("\"first\""));
    assert_eq!(shell.read("cloud/first"), "made\n");
}

#[test]
fn on_a_full_disk_an_apply_does_not_begin() {
    let shell = Shell::new();
    shell.one_module(crate::support::FILE_MODULE, "");
    let ran = on_small_disk(
        &shell,
        "kedge install app
rm cloud/web
head -c 21M /dev/zero > home/filler
kedge executions start reload_terraform_template -d app && exit 9
! cat /dev/zero > home/rest
kedge uninstall app && exit 9
test ! -e cloud/web
rm home/filler home/rest
kedge executions start reload_terraform_template -d app",
    );
    ran.says("is full, so nothing was changed");
    assert_eq!(shell.cloud(), ["web"]);
}

#[test]
fn doctor_finds_a_small_disk_and_one_that_cannot_be_written() {
    let ran = on_small_disk(
        &Shell::new(),
        "! kedge doctor\nmount -o remount,ro home\nkedge doctor && exit 9\ntrue",
    );
    ran.says("only 24 MB free").says("fix: free some space").says("cannot write to");
}
