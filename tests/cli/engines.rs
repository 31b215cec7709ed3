//! `cloudify.nodes.terraform`: downloads, checksums, existing binaries and providers.

use std::fs;

use serde_json::json;
use walkdir::WalkDir;

use crate::support::archives::{Entry, tar_gz, zip};
use crate::support::blueprints::says;
use crate::support::http::Server;
use crate::support::{Shell, module, sha256, tool};

const RELEASE: &str = "/1.2.3/engine_1.2.3_linux_amd64.zip";

on_both_engines!(an_engine_is_downloaded_once_per_home, the_plugins_map_is_what_the_engine_uses);

fn web(shell: &Shell, engine_properties: &str) {
    shell.write("app/web/main.tf", &says("hi"));
    shell.blueprint_with_engine(engine_properties, &module("web", "source: {location: web}"));
}

/// A small release: it holds the script that starts the engine.
fn release(shell: &Shell) -> Vec<u8> {
    zip(&[
        Entry::file("LICENSE", "text"),
        Entry::file(shell.engine, shell.read(&format!("bin/{}", shell.engine))),
    ])
}

fn an_engine_is_downloaded_once_per_home(shell: Shell) {
    let server = Server::start();
    let real = fs::read(tool(&format!("bin/{}", shell.engine))).unwrap();
    let archive = zip(&[Entry::file("LICENSE", "text"), Entry::file(shell.engine, real)]);
    server.put(
        "/1.2.3/engine_1.2.3_SHA256SUMS",
        format!("{}  engine_1.2.3_linux_amd64.zip\n", sha256(&archive)),
    );
    server.put(RELEASE, archive);
    web(&shell, &format!("{{resource_config: {{installation_source: '{}'}}}}", server.url(RELEASE)));

    shell.ok("kedge install app -d one > one.log 2>&1 & kedge install app -b two > two.log 2>&1 && wait $!");
    shell.ok("kedge uninstall one && kedge install app").lacks("pinned");
    assert_eq!(server.hits(RELEASE), 1);
    assert_eq!(shell.engine_calls(), [""; 0], "the engine on PATH is not used");
    assert!(shell.properties("engine")["executable_path"].as_str().unwrap().starts_with(&shell.path("home")));
    assert_eq!(shell.output("web", "says"), "hi");
}

#[test]
fn a_download_is_checked() {
    let (shell, server) = (Shell::new(), Server::start());
    let archive = release(&shell);
    server.put(RELEASE, &archive);
    let with = |more: &str| {
        web(
            &shell,
            &format!("{{resource_config: {{installation_source: '{}', {more}}}}}", server.url(RELEASE)),
        )
    };

    with(&format!("sha256: '{}'", sha256(b"other")));
    shell.fails("kedge install app").says(&sha256(&archive)).says(&sha256(b"other"));
    with("");
    server.put("/1.2.3/SHA256SUMS", format!("{}  engine_1.2.3_linux_amd64.zip\n", sha256(b"other")));
    shell.fails("kedge install app").says("SHA256SUMS");
    assert_eq!(shell.engine_calls(), [""; 0]);

    with(&format!("sha256: '{}'", sha256(&archive)));
    shell.ok("kedge install app").lacks("pinned");
}

#[test]
fn a_download_with_no_checksum_is_pinned_and_refused_over_plain_http() {
    let (shell, server) = (Shell::new(), Server::start());
    let archive = |more: &str| tar_gz(&[Entry::file("bin/terraform", shell.read("bin/terraform") + more)]);
    let from = |source: &str| web(&shell, &format!("{{resource_config: {{installation_source: {source}}}}}"));
    let url = format!("'{}'", server.url("/engine.tar.gz"));
    server.put("/engine.tar.gz", archive(""));
    from(&url);
    shell.ok("kedge install app").says(&format!("pinned to {}", sha256(&archive(""))));

    server.put("/engine.tar.gz", archive("# changed"));
    shell.ok("kedge backup create saved && rm -r home && kedge backup restore saved");
    shell.fails("kedge uninstall app").says("has changed since its first use");
    from(&format!("{url}, sha256: '{}'", sha256(&archive("# changed"))));
    shell.ok("kedge install app -b trusted && kedge uninstall app");

    // The server is also the proxy, so the name is never looked up.
    server.put("http://engines.test/engine.tar.gz", archive(""));
    from("'http://engines.test/engine.tar.gz'");
    let install = format!("HTTP_PROXY={} kedge install app -b plain", server.url(""));
    shell.fails(&install).says("over plain HTTP with no checksum");
}

#[test]
fn the_default_engine_is_terraform_1_5_7_for_this_platform() {
    let (shell, server) = (Shell::new(), Server::start());
    shell.write(
        "home/config.yaml",
        &format!("mirrors: {{'https://releases.hashicorp.com/': '{}'}}", server.url("/")),
    );
    server.put(
        &format!("/terraform/1.5.7/terraform_1.5.7_{}.zip", provider("null").0.rsplit('/').next().unwrap()),
        release(&shell),
    );
    web(&shell, "{}");
    shell.ok("kedge install app");
    assert_eq!(shell.engine_calls(), ["version", "init", "apply"]);
}

#[test]
fn an_existing_binary_is_used_where_it_is_and_never_removed() {
    let shell = Shell::new();
    shell.ok("mkdir opt && mv bin/terraform opt/engine");
    web(&shell, "{resource_config: {use_existing_resource: true}}");
    shell.fails("kedge install app").says("no `terraform` or `tofu` on PATH").says("executable_path");

    let at = |path: &str| {
        web(
            &shell,
            &format!(
                "{{terraform_config: {{executable_path: '{path}'}}, resource_config: {{use_existing_resource: true}}}}"
            ),
        )
    };
    at("@ROOT@/opt/missing");
    shell.fails("kedge install app").says("there is no program at");
    shell.write_script("opt/other", "echo not an engine");
    at("@ROOT@/opt/other");
    shell.fails("kedge install app").says("neither Terraform nor OpenTofu");

    at("@ROOT@/opt/engine");
    shell.ok("kedge install app");
    assert_eq!(shell.properties("engine")["executable_path"], shell.path("opt/engine"));
    assert_eq!(shell.properties("web")["terraform_version"]["terraform_version"], "1.15.5");
    shell.ok("kedge uninstall app");
    assert!(shell.exists("opt/engine"));
}

#[test]
fn a_module_keeps_its_engine_when_path_changes() {
    let shell = Shell::with_engine("tofu");
    web(&shell, "{resource_config: {use_existing_resource: true}}");
    shell.ok("kedge install app").says("Using OpenTofu");
    shell.write_script("bin/terraform", "exit 9");
    shell.workflow("refresh_terraform_resources");
    shell.ok("mkdir only && mv bin/kedge only && PATH=@ROOT@/only kedge uninstall app");
}

/// A provider's key in a `plugins` map, under Terraform's default host, and its program.
fn provider(name: &str) -> (String, std::path::PathBuf) {
    let mirror = tool("plugins");
    let files = WalkDir::new(&mirror).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    let program = files
        .filter(|path| path.is_file() && path.to_str().unwrap().contains(&format!("/{name}/")))
        .last()
        .unwrap();
    (program.parent().unwrap().strip_prefix(&mirror).unwrap().display().to_string(), program)
}

fn the_plugins_map_is_what_the_engine_uses(shell: Shell) {
    let server = Server::start();
    let (key, program) = provider("null");
    // An older version than the mirror's, and one that tells when it runs.
    let version = key.rsplit('/').nth(1).unwrap();
    let script =
        shell.expand(&format!("#!/bin/sh\necho run >> @ROOT@/provider-runs\nexec '{}'\n", program.display()));
    server.put("/null.zip", zip(&[Entry::file("terraform-provider-null_v1.0.0", script)]));
    let plugins = format!("{{'{}/': '{}'}}", key.replace(version, "1.0.0"), server.url("/null.zip"));
    let engine = format!("{{resource_config: {{use_existing_resource: true, plugins: {plugins}}}}}");
    shell.blueprint_with_engine(&engine, &module("web", "source: {location: web}"));

    shell.write("app/web/main.tf", "resource \"null_resource\" \"mapped\" {}");
    shell.ok("unset TF_CLI_CONFIG_FILE; kedge install app && kedge executions start pull -d app && kedge uninstall app").says("null v1.0.0");
    shell.remove("provider-runs");

    // The user's own mirror has a newer `null`, and still supplies what the map does not.
    shell.write("app/web/more.tf", "resource \"random_id\" \"mirrored\" { byte_length = 1 }");
    shell.engine_calls();
    shell.ok("kedge install app").says("null v1.0.0").says("hashicorp/random");
    assert_eq!(shell.engine_calls(), ["init", "apply"]);
    assert!(shell.exists("provider-runs"));
    shell.workflow("refresh_terraform_resources");
    assert_eq!((server.hits("/null.zip"), &shell.properties("web")["drifts"]), (1, &json!({})));
}

#[test]
fn a_provider_is_checked_against_the_sums_beside_it() {
    let (shell, server) = (Shell::new(), Server::start());
    server.put("/p_1.0.0_linux_amd64.zip", zip(&[Entry::file("terraform-provider-p", "tampered")]));
    server.put("/p_1.0.0_SHA256SUMS", format!("{}  p_1.0.0_linux_amd64.zip\n", sha256(b"original")));
    let with_key = |key: &str| {
        let plugins = format!("{{'{key}': '{}'}}", server.url("/p_1.0.0_linux_amd64.zip"));
        web(&shell, &format!("{{resource_config: {{use_existing_resource: true, plugins: {plugins}}}}}"));
    };
    with_key("example.com/acme/p/1.0.0/linux_amd64");
    shell.fails("kedge install app").says(&sha256(b"original"));
    with_key("../../acme/p/1.0.0");
    shell
        .fails("kedge blueprints validate app")
        .says("HOST/NAMESPACE/TYPE/VERSION/OS_ARCH")
        .says("blueprint.yaml:6");
}

#[test]
fn a_lock_file_in_the_source_is_honoured_until_provider_upgrade() {
    let shell = Shell::new();
    let address = provider("null").0.split('/').take(3).collect::<Vec<_>>().join("/");
    shell.write(
        "app/web/.terraform.lock.hcl",
        &format!("provider \"{address}\" {{\n  version = \"0.0.1\"\n}}\n"),
    );
    shell.one_module("resource \"null_resource\" \"x\" {}", "");
    shell.fails("kedge install app").says("0.0.1");
    shell.ok("kedge uninstall app");
    shell.write(
        "app/blueprint.yaml",
        &shell.read("app/blueprint.yaml").replace(
            "      resource_config: {source",
            "      provider_upgrade: true\n      resource_config: {source",
        ),
    );
    shell.ok("kedge install app");
}
