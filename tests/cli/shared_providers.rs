//! Doing without `init`, and without the engine's own checksums, gives up no check of a provider.

use crate::support::archives::{self, Entry};
use crate::support::{FILE_MODULE, Shell, module, tool};

on_both_engines!(
    modules_that_need_the_same_providers_share_one_init,
    a_provider_that_has_changed_since_it_was_locked_is_never_started,
    a_provider_that_the_modules_lock_file_does_not_list_is_refused,
    a_provider_that_only_a_plan_has_installed_does_not_trouble_the_next_init,
    a_damaged_copy_in_the_home_is_replaced,
);

fn registry(shell: &Shell) -> &str {
    if shell.engine == "tofu" { "registry.opentofu.org" } else { "registry.terraform.io" }
}

fn file(name: &str) -> String {
    module(name, &format!("source: {{location: file}}, variables: {{name: {name}}}"))
}

fn modules_that_need_the_same_providers_share_one_init(shell: Shell) {
    shell.write("app/file/main.tf", FILE_MODULE);
    shell.write("app/other/main.tf", "resource \"null_resource\" \"it\" {}");
    shell.blueprint(&(file("a") + &file("b") + &file("c") + &module("other", "source: {location: other}")));
    shell.ok("kedge install app");
    assert_eq!(shell.cloud(), ["a", "b", "c"]);
    assert_eq!(shell.engine_calls().iter().filter(|call| *call == "init").count(), 2);
    shell.ok("kedge drift check app");
    assert_eq!(shell.engine_calls(), ["plan"; 4]);
    shell.ok("kedge uninstall app");
    assert_eq!(shell.engine_calls(), ["destroy"; 4]);
}

fn a_provider_that_has_changed_since_it_was_locked_is_never_started(shell: Shell) {
    let host = registry(&shell);
    let (folder, genuine) =
        (format!("mirror/{host}/hashicorp"), tool(&format!("plugins/{host}/hashicorp/local")));
    shell.ok(&format!("mkdir -p {folder} && cp -R '{}' {folder}", genuine.display()));
    shell.write("rc", "provider_installation {\n  filesystem_mirror { path = \"@ROOT@/mirror\" }\n}\n");
    let kedge = |words: &str| shell.run(&format!("TF_CLI_CONFIG_FILE=@ROOT@/rc kedge {words}"));
    shell.write("app/file/main.tf", FILE_MODULE);
    shell.blueprint(&(file("a") + &file("b")));
    kedge("install app").exits(0);

    let provider =
        glob::glob(&shell.path(&format!("{folder}/local/*/*/terraform-provider-*"))).unwrap().next();
    shell.write_script(provider.unwrap().unwrap().to_str().unwrap(), "touch @ROOT@/started");
    kedge("drift check app").exits(1).says("checksum");
    kedge("uninstall app").exits(1).says("checksum");
    assert!(!shell.exists("started"));
    assert_eq!(shell.cloud(), ["a", "b"]);
}

fn a_provider_that_the_modules_lock_file_does_not_list_is_refused(shell: Shell) {
    let host = registry(&shell);
    let wrong = "h1:AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";
    for folder in ["first", "second"] {
        shell.write(&format!("app/{folder}/main.tf"), FILE_MODULE);
    }
    shell.write(
        "app/second/.terraform.lock.hcl",
        &format!(
            "provider \"{host}/hashicorp/local\" {{\n  version = \"2.9.0\"\n  hashes = [\"{wrong}\"]\n}}\n"
        ),
    );
    let own =
        |name: &str| module(name, &format!("source: {{location: {name}}}, variables: {{name: {name}}}"));
    shell.blueprint(&(own("first") + &own("second") + &crate::support::blueprints::depends_on("first")));
    shell.fails("kedge install app").says("checksums");
    assert_eq!(shell.cloud(), ["first"]);
}

/// From a mirror of archives the engine unpacks a provider, as it does from a registry. Returns how to run kedge.
fn with_zipped_null_provider(shell: &Shell) -> impl Fn(&str) -> crate::support::Ran {
    let host = registry(shell);
    let files = tool(&format!("plugins/{host}/hashicorp/null")).join("*/*/terraform-provider-*");
    let program = glob::glob(files.to_str().unwrap()).unwrap().next().unwrap().unwrap();
    let [name, platform, version] =
        [0, 1, 2].map(|up| program.ancestors().nth(up).unwrap().file_name().unwrap().to_str().unwrap());
    shell.write_bytes(
        &format!("mirror/{host}/hashicorp/null/terraform-provider-null_{version}_{platform}.zip"),
        &archives::zip(&[Entry::executable(name, std::fs::read(&program).unwrap())]),
    );
    shell.ok(&format!(
        "cp -R '{}' mirror/{host}/hashicorp",
        tool(&format!("plugins/{host}/hashicorp/local")).display()
    ));
    shell.write("rc", "provider_installation {\n  filesystem_mirror { path = \"@ROOT@/mirror\" }\n}\n");
    |words| shell.ok(&format!("TF_CLI_CONFIG_FILE=@ROOT@/rc kedge {words}"))
}

const NULL_MODULE: &str = "resource \"null_resource\" \"it\" {}";

fn a_provider_that_only_a_plan_has_installed_does_not_trouble_the_next_init(shell: Shell) {
    let kedge = with_zipped_null_provider(&shell);
    shell.one_module(FILE_MODULE, "");
    kedge("install app");
    shell.write("app/web/more.tf", NULL_MODULE);
    kedge("apply app --preview").says("1 to add");
    kedge("apply app").says("1 added");
}

fn a_damaged_copy_in_the_home_is_replaced(shell: Shell) {
    let kedge = with_zipped_null_provider(&shell);
    shell.one_module(NULL_MODULE, "");
    kedge("install app");
    let copy = "home/tools/providers/*/terraform-provider-*";
    let sound = shell.ok(&format!("cksum {copy}")).stdout;
    for damage in ["chmod -x", "echo x | tee -a"] {
        shell.ok(&format!("{damage} {copy}"));
        kedge("drift check app");
        assert_eq!(shell.ok(&format!("test -x {copy} && cksum {copy}")).stdout, sound);
    }
}
