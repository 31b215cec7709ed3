//! `RSAKey`, judged by the real `ssh-keygen`.

use serde_json::json;

use crate::support::blueprints::depends_on;
use crate::support::{FILE_MODULE, Shell, keys, module};

const IMPORT: &str = "plugin:cloudify-utilities-plugin?version= >=1.22.1";
const NAMED: &str = "resource_config: {key_name: agent}";
const USERS_PATHS: &str = "private_key_path: ~/.ssh/id_rsa, public_key_path: ~/.ssh/id_rsa.pub";
const EXPORTS_PRIVATE: &str = "    interfaces:
      cloudify.interfaces.lifecycle:
        create:
          implementation: keys.cloudify_ssh_key.operations.create
          inputs: {store_private_key_material: true}
";

/// The node `key`, with its properties on line 9, and then `rest`.
fn with_key(shell: &Shell, properties: &str, rest: &str) {
    shell.blueprint(&format!(
        "  key:\n    type: cloudify.keys.nodes.RSAKey\n    properties: {{{properties}}}\n{rest}"
    ));
    let blueprint = shell.read("app/blueprint.yaml");
    shell.write("app/blueprint.yaml", &blueprint.replace("-plugin']", &format!("-plugin', '{IMPORT}']")));
}

pub fn secret(shell: &Shell, name: &str) -> String {
    shell.json(&format!("kedge secrets get {name} --show-secrets"))["value"].as_str().unwrap().to_owned()
}

pub fn secret_names(shell: &Shell) -> Vec<String> {
    let list = shell.json("kedge secrets list");
    list.as_array().unwrap().iter().map(|secret| secret["key"].as_str().unwrap().to_owned()).collect()
}

fn public_key_of(shell: &Shell, private: &str) -> String {
    shell.write("private.pem", private);
    shell.ok("chmod 600 private.pem && ssh-keygen -y -f private.pem").stdout.trim_end().to_owned()
}

fn users_files(shell: &Shell) -> String {
    shell.ok("cd user && find . ! -type d | sort").stdout
}

#[test]
fn a_pair_goes_to_secrets_and_to_a_module_and_is_gone_after_uninstall() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", FILE_MODULE);
    let content = "{concat: [{get_attribute: [key, public_key_export]}, '|', {get_secret: agent_public}]}";
    let web = module("web", &format!("source: {{location: web}}, variables: {{content: {content}}}"));
    let capabilities = "capabilities: {key: {value: {get_attribute: [key, private_key_export]}}}";
    with_key(&shell, NAMED, &format!("{EXPORTS_PRIVATE}{web}{capabilities}"));
    let installed = shell.ok("kedge install app");

    let (private, public) = (secret(&shell, "agent_private"), secret(&shell, "agent_public"));
    assert!(private.starts_with("-----BEGIN RSA PRIVATE KEY-----\n"));
    assert_eq!(public_key_of(&shell, &private), public);
    shell.ok("ssh-keygen -l -f private.pem").says("2048 SHA256:");
    assert_eq!(shell.read("cloud/web"), format!("{public}|{public}"));
    assert_eq!(
        shell.properties("key"),
        json!({"secret_key_name": "agent", "secrets_key_owner": true, "public_key_export": public, "private_key_export": private})
    );
    let line = private.lines().nth(5).unwrap();
    installed.lacks(line);
    shell
        .ok("kedge deployments capabilities app; kedge node-instances list -n key --json")
        .lacks(line)
        .says(&public);
    assert!(shell.home_files_with(line).is_empty());
    assert_eq!(users_files(&shell), "");

    shell.workflow("uninstall");
    assert_eq!(secret_names(&shell), [""; 0]);
    assert_eq!(shell.properties("key"), json!({}));
}

#[test]
fn a_secret_whose_name_is_computed_can_be_read_in_the_run_that_makes_it() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", FILE_MODULE);
    let content = "{get_secret: {concat: [{get_sys: [deployment, id]}, _public]}}";
    let web = module("web", &format!("source: {{location: web}}, variables: {{content: {content}}}"));
    with_key(&shell, "resource_config: {key_name: {get_sys: [deployment, id]}}", &(web + &depends_on("key")));
    shell.ok("kedge blueprints upload app && kedge deployments create -b app");
    shell.ok("kedge plan app").says("of `key` is known only after apply");
    shell.workflow("install");
    assert_eq!(shell.read("cloud/web"), secret(&shell, "app_public"));
}

#[test]
fn the_plugin_is_found_offline_however_it_is_imported() {
    let shell = Shell::new();
    for (position, import) in [
        "plugin:cloudify-utilities-plugin",
        "util--plugin:cloudify-utilities-plugin?version=1.25.0",
        "http://www.getcloudify.org/spec/utilities-plugin/1.18.0/plugin.yaml",
        "https://github.com/cloudify-incubator/cloudify-utilities-plugin/releases/download/1.25.0/v2_plugin.yaml",
    ]
    .into_iter()
    .enumerate()
    {
        shell.write(
            "app/blueprint.yaml",
            &format!(
                "tosca_definitions_version: cloudify_dsl_1_3
imports: [cloudify/types/types.yaml, '{import}']
node_templates: {{my key: {{type: cloudify.nodes.keys.RSAKey}}}}"
            ),
        );
        shell.ok(&format!("kedge install app -b d{position}"));
        let instance = shell.json(&format!("kedge node-instances list -d d{position}"))[0].take();
        let name = format!("d{position}-{}", instance["id"].as_str().unwrap().replace(' ', "_"));
        let published = &instance["runtime_properties"];
        assert_eq!(keys(published), ["public_key_export", "secret_key_name", "secrets_key_owner"]);
        assert_eq!(published["public_key_export"], secret(&shell, &format!("{name}_public")));
    }
}

#[test]
fn another_deployments_secrets_are_never_replaced_and_are_shared_only_if_asked() {
    let shell = Shell::new();
    with_key(&shell, "key_name: agent", "");
    shell.ok("kedge install app -b first");
    let public = secret(&shell, "agent_public");
    shell.fails("kedge install app -b second").says("`agent_private`").says("`use_secrets_if_exist: true`");
    shell.ok("kedge uninstall second");

    with_key(&shell, &format!("{NAMED}, use_secrets_if_exist: true"), "");
    shell.ok("kedge install app");
    assert_eq!(
        shell.properties("key"),
        json!({"secret_key_name": "agent", "secrets_key_owner": false, "public_key_export": public})
    );
    shell.workflow("uninstall");
    assert_eq!(secret(&shell, "agent_public"), public);

    shell.ok("kedge secrets update agent_private -s rotated");
    shell.ok("kedge uninstall first").says("the secret `agent_private` has been changed");
    shell.ok("kedge secrets delete agent_public");
    shell.fails("kedge executions start install -d app").says("half a pair").says("no `agent_public`");
    assert_eq!(secret(&shell, "agent_private"), "rotated");
}

#[test]
fn a_pair_that_another_deployment_has_taken_outlasts_its_maker() {
    let shell = Shell::new();
    with_key(&shell, &format!("{NAMED}, use_secrets_if_exist: true"), "");
    shell.ok("kedge install app -b first && kedge install app");
    let private = secret(&shell, "agent_private");
    shell.ok("kedge uninstall first").says("the secret `agent_private` is in use by `app`");
    assert_eq!(secret(&shell, "agent_private"), private);
    assert_eq!(secret(&shell, "agent_public"), public_key_of(&shell, &private));
}

#[test]
fn instances_that_are_created_at_once_agree_on_one_pair() {
    let shell = Shell::new();
    with_key(&shell, &format!("{NAMED}, use_secrets_if_exist: true"), "    instances: {deploy: 4}");
    shell.ok("kedge install app");
    let public = public_key_of(&shell, &secret(&shell, "agent_private"));
    let instances = shell.json("kedge node-instances list -n key");
    let published: Vec<_> =
        instances.as_array().unwrap().iter().map(|own| &own["runtime_properties"]).collect();
    assert!(published.iter().all(|own| own["public_key_export"] == public));
    assert_eq!(published.iter().filter(|own| own["secrets_key_owner"] == true).count(), 1);
}

#[test]
fn files_are_written_where_named_and_removed_unless_changed() {
    let shell = Shell::new();
    let config = format!("{USERS_PATHS}, bits: 1024, comment: ops@example");
    with_key(&shell, &format!("use_secret_store: false, resource_config: {{{config}}}"), "");
    shell.ok("kedge install app");
    let public = public_key_of(&shell, &shell.read("user/.ssh/id_rsa"));
    assert_eq!(shell.read("user/.ssh/id_rsa.pub"), format!("{public} ops@example"));
    shell.ok("ssh-keygen -l -f user/.ssh/id_rsa.pub").says("1024 SHA256:");
    shell.ok("ls -l user/.ssh/id_rsa; ls -ld user/.ssh").says("-rw-------").says("drwx------");
    assert_eq!(shell.properties("key")["private_key_path"], "~/.ssh/id_rsa");
    assert_eq!(secret_names(&shell), [""; 0]);

    shell.write("user/.ssh/id_rsa.pub", "mine now");
    shell.workflow("uninstall").says("id_rsa.pub has been changed, so it stays");
    assert_eq!(users_files(&shell), "./.ssh/id_rsa.pub\n");
}

#[test]
fn the_users_own_keys_are_left_alone() {
    for (own, paths) in [
        ("id_rsa", USERS_PATHS),
        ("id_rsa.pub", USERS_PATHS),
        ("id_rsa", "public_key_path: ~/.ssh/id_rsa.pub"),
        ("id_rsa.pub", "private_key_path: ~/.ssh/id_rsa"),
    ] {
        let shell = Shell::new();
        shell.write(&format!("user/.ssh/{own}"), "mine");
        with_key(&shell, &format!("resource_config: {{bits: 1024, {paths}}}"), "");
        shell.ok("kedge install app").says(&format!("{own} exists and is not of this key"));
        assert_eq!(users_files(&shell), format!("./.ssh/{own}\n"));
        assert_eq!(
            keys(&shell.properties("key")),
            ["public_key_export", "secret_key_name", "secrets_key_owner"]
        );
        shell.ok("kedge uninstall app");
        assert_eq!(shell.read(&format!("user/.ssh/{own}")), "mine");
    }
}

#[test]
fn a_private_key_whose_only_place_is_taken_fails_the_install() {
    let shell = Shell::new();
    shell.ok("mkdir user/.ssh && ln -s ../elsewhere user/.ssh/id_rsa");
    with_key(&shell, &format!("use_secret_store: false, resource_config: {{{USERS_PATHS}}}"), "");
    shell.fails("kedge install app").says("kept nowhere").says("choose another `private_key_path`");
    shell.ok("kedge uninstall app");
    assert_eq!(users_files(&shell), "./.ssh/id_rsa\n");
}

#[test]
fn a_create_that_was_cut_short_goes_on_with_the_same_key() {
    let shell = Shell::new();
    shell.write("cloud/public", "a file where a folder must go");
    let paths = "private_key_path: cloud/key, public_key_path: cloud/public/key";
    with_key(&shell, &format!("resource_config: {{key_name: agent, {paths}}}"), "");
    shell.fails("kedge install app").says("cannot write the key");
    let private = shell.read("cloud/key");
    shell.remove("cloud/public");
    shell.ok("kedge secrets delete agent_public");

    shell.ok(&format!("kedge executions resume {}", shell.last_execution_id()));
    assert_eq!(secret(&shell, "agent_private"), private);
    assert_eq!(secret(&shell, "agent_public"), public_key_of(&shell, &private));
    assert_eq!(shell.properties("key")["private_key_path"], shell.path("cloud/key"));
    shell.ok("kedge uninstall app");
    assert_eq!(shell.ok("find cloud -type f").stdout, "");
    assert_eq!(secret_names(&shell), [""; 0]);
}

#[test]
fn plans_updates_and_rollbacks_keep_a_key_until_its_node_changes() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", FILE_MODULE);
    let variables = "name: {get_input: file}, content: {get_attribute: [key, public_key_export]}";
    let web = module("web", &format!("source: {{location: web}}, variables: {{{variables}}}"));
    let inputs = "inputs: {file: {default: one}, name: {default: agent}}";
    with_key(&shell, "resource_config: {key_name: {get_input: name}}", &format!("{web}{inputs}"));
    shell.ok("kedge blueprints upload app && kedge deployments create -b app");
    shell.ok("kedge plan app").says("of `key` is known only after apply");
    assert_eq!(secret_names(&shell), [""; 0]);
    shell.workflow("install");
    let public = secret(&shell, "agent_public");
    shell.ok("kedge plan app --detailed-exitcode");

    for (command, file) in [("deployments update app -i file=two", "two"), ("rollback app", "one")] {
        shell.ok(&format!("kedge {command}"));
        assert_eq!(shell.read(&format!("cloud/{file}")), public);
    }
    shell.ok("kedge deployments update app -i name=other");
    assert_eq!(secret_names(&shell), ["other_private", "other_public"]);
    assert_eq!(shell.read("cloud/one"), secret(&shell, "other_public"));
}

#[test]
fn a_setting_that_would_not_be_honoured_is_refused_by_name() {
    let shell = Shell::new();
    for (properties, said) in [
        ("resource_config: {algorithm: DSA}", "`resource_config.algorithm` can only be `RSA`"),
        ("resource_config: {bits: 100000}", "`resource_config.bits` must be an integer from 1024 to 8192"),
        ("resource_config: {openssh_format: false}", "`resource_config.openssh_format` can only be true"),
        ("resource_config: {passphrase: {concat: [a, b]}}", "`resource_config.passphrase` is not supported"),
        ("resource_config: {unvalidated: {a: b}}", "`resource_config.unvalidated` is not supported"),
        (r#"resource_config: {comment: "a\nb"}"#, "must be one line"),
        ("resource_config: {key_name: a b}", "`a b` cannot name a secret"),
        ("resource_config: {private_key_path: ~root/key}", "must name a file"),
        ("resource_config: {private_key_path: a, public_key_path: a}", "also the private key's path"),
        ("use_external_resource: true", "set `use_secrets_if_exist`"),
        ("use_secret_store: false", "kept nowhere"),
        ("use_secret_store: false, use_secrets_if_exist: true", "needs `use_secret_store: true`"),
    ] {
        with_key(&shell, properties, "");
        shell.fails("kedge blueprints validate app").says(said).says("blueprint.yaml:9");
    }
    with_key(&shell, NAMED, &EXPORTS_PRIVATE.replace("store_private", "store_privat"));
    shell.fails("kedge blueprints validate app").says("did you mean `store_private_key_material`?");
    with_key(&shell, NAMED, "outputs: {a: {value: {get_secret: agent_secret}}}");
    shell.fails("kedge install app").says("there is no secret `agent_secret`");
}
