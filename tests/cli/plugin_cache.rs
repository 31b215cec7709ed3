//! Parallel installs with the user's own plugin cache.

use crate::support::archives::{self, Entry};
use crate::support::{Shell, module, tool};

on_both_engines!(inits_take_turns_at_the_cache_and_no_later_command_depends_on_it);

/// A mirror of archives, from which the engine unpacks a provider as it does from a registry.
fn write_mirror(shell: &Shell) {
    let host = if shell.engine == "tofu" { "registry.opentofu.org" } else { "registry.terraform.io" };
    let files = tool(&format!("plugins/{host}/hashicorp/null")).join("*/*/terraform-provider-*");
    let program = glob::glob(files.to_str().unwrap()).unwrap().next().unwrap().unwrap();
    let [name, platform, version] =
        [0, 1, 2].map(|up| program.ancestors().nth(up).unwrap().file_name().unwrap().to_str().unwrap());
    shell.write_bytes(
        &format!("mirror/{host}/hashicorp/null/terraform-provider-null_{version}_{platform}.zip"),
        &archives::zip(&[Entry::executable(name, std::fs::read(&program).unwrap())]),
    );
}

fn inits_take_turns_at_the_cache_and_no_later_command_depends_on_it(shell: Shell) {
    write_mirror(&shell);
    let mirror = "provider_installation {\n  filesystem_mirror { path = \"@ROOT@/mirror\" }\n}\n";
    shell.write("plain.rc", mirror);
    shell.write("cache.rc", &format!("plugin_cache_dir = \"$HOME/cache\"\n{mirror}"));
    let real = tool(&format!("bin/{}", shell.engine));
    shell.write_script(
        &format!("bin/{}", shell.engine),
        &format!(
            "[ \"$1\" = init ] || exec '{0}' \"$@\"\necho begin >> @ROOT@/inits\n'{0}' \"$@\" && echo end >> @ROOT@/inits",
            real.display()
        ),
    );
    // With a child module, each runs an `init` of its own.
    shell.write("app/web/main.tf", "module \"child\" { source = \"./child\" }");
    shell.write("app/web/child/main.tf", "resource \"null_resource\" \"it\" {}");
    shell.blueprint(&["a", "b"].map(|name| module(name, "source: {location: web}")).concat());

    shell.ok(
        "TF_CLI_CONFIG_FILE=@ROOT@/cache.rc kedge install app & first=$!
         TF_CLI_CONFIG_FILE=@ROOT@/plain.rc TF_PLUGIN_CACHE_DIR=$HOME/cache KEDGE_HOME=@ROOT@/other kedge install app
         second=$?; wait $first && exit $second",
    );
    assert_eq!(shell.read("inits"), "begin\nend\n".repeat(4));

    shell.ok("ls user/cache/*/hashicorp/null && rm -r user/cache/* mirror/*");
    shell.ok("TF_CLI_CONFIG_FILE=@ROOT@/cache.rc kedge uninstall app");
}
