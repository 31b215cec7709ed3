//! The relay between an engine and its providers changes nothing but the time that a command takes.

use crate::support::state_server::StateServer;
use crate::support::{FILE_MODULE, Shell, tool};

on_both_engines!(
    a_provider_is_started_only_for_real_work_and_only_in_a_private_folder,
    a_process_serves_again_only_where_no_alias_or_change_can_tell,
    every_type_that_the_engine_needs_is_served,
    a_crash_of_a_provider_is_reported_as_by_hand,
    a_module_that_lists_its_folder_finds_what_it_would_without_relays,
);

/// Gives the shell a mirror whose `local` provider is this script. In it, `$real` is the provider itself.
fn wrap_provider(shell: &Shell, body: &str) -> String {
    let package = glob::glob(
        tool("plugins/registry.terraform.io/hashicorp/local").join("*/*/terraform-*").to_str().unwrap(),
    );
    let real = package.unwrap().next().unwrap().unwrap();
    let inside = real.strip_prefix(tool("plugins/registry.terraform.io")).unwrap().display();
    for host in ["registry.terraform.io", "registry.opentofu.org"] {
        let script = format!("real='{}'\necho $$ >> @ROOT@/starts\n{body}", real.display());
        shell.write_script(&format!("mirror/{host}/{inside}"), &script);
    }
    shell.write("rc", "provider_installation {\n filesystem_mirror {\n path = \"@ROOT@/mirror\"\n }\n}");
    "TF_CLI_CONFIG_FILE=@ROOT@/rc kedge".to_owned()
}

/// Runs the command, and returns how often it has started the provider.
fn starts(shell: &Shell, line: &str) -> usize {
    shell.write("starts", "");
    shell.ok(line);
    shell.read("starts").lines().count()
}

fn a_provider_is_started_only_for_real_work_and_only_in_a_private_folder(shell: Shell) {
    let kedge = wrap_provider(&shell, "ls -ld \"$PLUGIN_UNIX_SOCKET_DIR\" > @ROOT@/mode; exec \"$real\"");
    shell.one_module(FILE_MODULE, "");
    shell.ok(&format!("mkdir t && TMPDIR=@ROOT@/t {kedge} install app"));
    assert!(shell.read("mode").starts_with("drwx------"), "{}", shell.read("mode"));
    assert_eq!(shell.ok("ls -A t").stdout, "");

    let check = format!("{kedge} drift check app");
    shell.ok(&check);
    let relayed = starts(&shell, &check);
    shell.write("home/config.yaml", "provider_relay: false");
    assert!(relayed < starts(&shell, &check));
    assert_eq!(shell.read("mode"), "");

    // A cache that a power cut has emptied is asked for again.
    shell.ok("rm home/config.yaml && for file in home/tools/schemas/*/*/schemas; do : > $file; done");
    shell.ok(&format!("{check} && {check}"));
    assert_eq!(starts(&shell, &check), relayed);
}

fn a_process_serves_again_only_where_no_alias_or_change_can_tell(shell: Shell) {
    let kedge = wrap_provider(&shell, "exec \"$real\"");
    let aliased = FILE_MODULE.replace("  content  =", "  provider = local.a\n  content =")
        + "provider \"local\" { alias = \"a\" }";
    for (module, of_destroy) in [(FILE_MODULE, 1), (&aliased, 3)] {
        shell.one_module(module, "");
        // The first run also asks for the schemas, in each environment.
        shell.ok(&format!("{kedge} install app && {kedge} drift check app"));
        assert_eq!(starts(&shell, &format!("{kedge} drift check app")), 1);
        assert_eq!(starts(&shell, &format!("{kedge} uninstall app")), of_destroy);
        assert_eq!(shell.cloud(), [""; 0]);
    }
    shell.one_module(FILE_MODULE, "");
    assert_eq!(starts(&shell, &format!("{kedge} install app")), 2);

    // This one has validated, and waits for a plan that never comes.
    shell.write(
        "app/web/main.tf",
        &FILE_MODULE.replace("  content  =", "  file_permission = \"x\"\n  content ="),
    );
    shell.fails(&format!("mkdir t && TMPDIR=@ROOT@/t {kedge} apply app"));
    assert_eq!(shell.ok("ls -A t").stdout, "");
    shell.ok("for id in $(cat starts); do while ps -o stat= -p $id | grep -qv Z; do sleep 0.02; done; done");
}

fn every_type_that_the_engine_needs_is_served(shell: Shell) {
    let child = r#"
        terraform {
          required_providers { local = { source = "hashicorp/local" } }
        }
        resource "local_sensitive_file" "it" {
          filename = "@ROOT@/cloud/child"
          content  = provider::local::direxists("/") ? "there" : "not"
        }"#;
    // The other engine finds none of this one's settings in its environment.
    let nested = format!(
        r#"resource "terraform_data" "nested" {{
          provisioner "local-exec" {{ command = "! env | grep PLUGIN_ && cd @ROOT@/nested && {0} init && {0} apply -auto-approve" }}
        }}"#,
        shell.engine
    );
    shell.write(
        "nested/main.tf",
        "data \"local_sensitive_file\" \"a\" { filename = \"main.tf\" }\nresource \"random_pet\" \"a\" {}",
    );
    shell.write("app/web/child/main.tf", child);
    shell.one_module(&format!("{FILE_MODULE}module \"child\" {{ source = \"./child\" }}\n{nested}"), "");
    shell.ok("kedge install app");
    assert_eq!(
        (shell.read("cloud/child").as_str(), shell.exists("nested/terraform.tfstate")),
        ("there", true)
    );

    shell.write(
        "app/web/main.tf",
        &FILE_MODULE
            .replace("resource \"local_file\"", "resource \"local_fil\"")
            .replace("local_file.", "local_fil."),
    );
    shell.fails("kedge apply app").says("Did you mean \"local_file\"?");

    // The child's type is now only in the state.
    shell.write("app/web/main.tf", FILE_MODULE);
    shell.remove("app/web/child/main.tf");
    let plan = shell.json("kedge apply app --preview");
    shell.ok(&format!("kedge plans apply {}", plan["id"]));
    assert_eq!(shell.cloud(), ["web"]);
}

#[test]
fn a_type_that_someone_else_has_put_into_a_backend_is_served() {
    let (shell, server) = (Shell::new(), StateServer::start());
    let backend = format!("terraform {{\n backend \"http\" {{ address = \"{}\" }}\n}}\n", server.url("/a"));
    // Only for a large provider is the backend asked what it holds.
    let kedge = wrap_provider(&shell, "exec \"$real\"");
    shell.ok("for file in mirror/*/*/*/*/*/*; do dd of=$file bs=1048576 seek=50 count=0; done");
    shell.one_module(&(backend.clone() + FILE_MODULE), "");
    shell.ok(&format!("{kedge} install app"));
    let other = "resource \"local_sensitive_file\" \"other\" {\n filename = \"@ROOT@/cloud/other\"\n content = \"x\"\n}";
    shell.write("other/main.tf", &(backend + FILE_MODULE + other));
    shell.ok("cd other && terraform init && terraform apply -auto-approve");
    shell.ok(&format!("{kedge} uninstall app"));
    assert_eq!(shell.cloud(), [""; 0]);
}

#[test]
fn a_provider_that_cannot_keep_its_socket_private_runs_the_plain_way_with_tls() {
    let shell = Shell::new();
    let kedge = wrap_provider(
        &shell,
        "echo ${PLUGIN_CLIENT_CERT:+tls} >> @ROOT@/tls; unset PLUGIN_UNIX_SOCKET_DIR; exec \"$real\"",
    );
    shell.one_module(FILE_MODULE, "");
    shell.ok(&format!("{kedge} install app && rm tls && {kedge} drift check app"));
    assert!(shell.read("tls").lines().all(|line| line == "tls"));
    assert_eq!(shell.cloud(), ["web"]);
}

fn a_crash_of_a_provider_is_reported_as_by_hand(shell: Shell) {
    let crashes = "\"$real\" & own=$!\n\
        while kill -0 $own 2> /dev/null; do\n\
          if [ -e @ROOT@/crash ]; then printf 'panic: out of luck\\n\\ngoroutine 1\\n' >&2; kill -9 $own; touch @ROOT@/crashed; exit 2; fi\n\
          sleep 0.02\n\
        done";
    let kedge = wrap_provider(&shell, crashes);
    let first = r#"resource "terraform_data" "first" {
        provisioner "local-exec" { command = "touch @ROOT@/crash; while [ ! -e @ROOT@/crashed ]; do sleep 0.02; done" }
    }"#;
    let before =
        "resource \"local_file\" \"before\" {\n filename = \"@ROOT@/cloud/before\"\n content = \"x\"\n}\n";
    let first = first.replace("{\n        provisioner", "{\n depends_on = [local_file.before]\n provisioner");
    shell.one_module(
        &(before.to_owned()
            + &first
            + &FILE_MODULE.replace("  content  =", "  depends_on = [terraform_data.first]\n  content =")),
        "",
    );
    let failed = shell.fails(&format!("{kedge} install app"));
    failed.says("ValidateResourceConfig");
    // By hand, OpenTofu does not print the last words of this crash either.
    if shell.engine == "terraform" {
        failed.says("Stack trace from the").says("panic: out of luck");
    }
    assert_eq!(shell.ids("web").len(), 2);
}

fn a_module_that_lists_its_folder_finds_what_it_would_without_relays(shell: Shell) {
    let lists = "output \"files\" { value = fileset(path.module, \".terraform/providers/**\") }";
    shell.one_module(&format!("{FILE_MODULE}{lists}"), "");
    shell.ok("kedge install app");
    let relayed = shell.output("web", "files");
    shell.write("home/config.yaml", "provider_relay: false");
    shell.ok("kedge uninstall app && kedge install app");
    assert!(relayed.to_string().contains("terraform-provider-local"), "{relayed}");
    assert_eq!(relayed, shell.output("web", "files"));
}

#[test]
fn an_engine_finds_its_relays_after_an_upgrade_has_removed_kedge() {
    let shell = Shell::new();
    let upgrade = "[ \"$1\" != apply ] || rm @ROOT@/old/kedge";
    shell.write_script(
        "bin/terraform",
        &format!("{upgrade}\nexec '{}' \"$@\"", tool("bin/terraform").display()),
    );
    shell.one_module(FILE_MODULE, "");
    shell.ok(&format!("mkdir old && cp '{}' old/ && old/kedge install app", env!("CARGO_BIN_EXE_kedge")));
    assert_eq!((shell.cloud(), shell.exists("old/kedge")), (vec!["web".to_owned()], false));
}
