//! What an upload takes from a folder, files past a limit, and results that cannot be written.

use crate::support::{Shell, blueprints::says};

#[test]
fn an_upload_leaves_out_states_caches_and_what_terraformignore_names() {
    let shell = Shell::new();
    shell.one_module(&says("hi"), "");
    shell.write(
        "app/.terraformignore",
        "\u{feff}# Local files\r\n*.yaml\r\nlogs/\r\n!logs/keep\r\n/top\r\n!fixture.tfstate\r\n!other/\r\n",
    );
    shell.write("app/web/.terraformignore", "*.tfvars");
    let kept = "fixture.tfstate logs/keep other/main.tf other/own.tfvars web/top";
    let left_out = "web/terraform.tfstate other/terraform.tfstate other/terraform.tfstate.1712.backup other/prod.tfstate \
        other/terraform.tfstate.d/dev/terraform.tfstate other/.terragrunt-cache/a/main.tf other/.terraform/x other/.git/config \
        inputs.yaml logs/today web/logs/today top web/local.auto.tfvars";
    kept.split(' ').for_each(|name| shell.write(&format!("app/{name}"), ""));
    left_out.split_whitespace().for_each(|name| shell.write(&format!("app/{name}"), "private"));

    let installed = shell.ok("kedge install app");
    installed.says("leaves out web/local.auto.tfvars");
    let warnings: Vec<String> =
        installed.all().lines().filter(|line| line.contains("terraform.tfstate")).map(Into::into).collect();
    assert!(warnings.len() == 1 && warnings[0].contains("web"), "{warnings:?}");
    for command in ["download app", "package app"] {
        let listed = shell.ok(&format!("kedge blueprints {command} -q -o out.tar.gz && tar -tvzf out.tar.gz | grep ^- | sed 's|.* app/||' | LC_ALL=C sort"));
        let expected = ".terraformignore blueprint.yaml fixture.tfstate logs/keep other/main.tf other/own.tfvars \
            web/.terraformignore web/main.tf web/top";
        assert_eq!(listed.stdout.lines().collect::<Vec<_>>().join(" "), expected);
    }
    shell.write("app/web/.terraformignore", "\n[oops");
    shell.fails("kedge blueprints upload app -b again").says("web/.terraformignore:2");
}

#[test]
fn a_result_that_cannot_be_written_fails_unless_its_reader_has_left() {
    let shell = Shell::new();
    shell.one_module(&says("hi"), "");
    shell.ok("kedge install app && mkfifo pipe");
    for command in [
        "deployments list",
        "deployments list --json",
        "state pull -d app -n web",
        "blueprints inspect app --json",
        "--help",
    ] {
        shell.fails(&format!("kedge {command} > /dev/full")).says("cannot write the result");
        let closed = shell.ok(&format!("exec 3<> pipe 4> pipe 3<&-; kedge {command} >&4"));
        assert_eq!(closed.stderr, "");
    }

    shell.ok("truncate -s 5G huge.tfstate");
    shell.fails("kedge state push huge.tfstate -d app -n web").says("larger than the limit of 1000 MB");
}
