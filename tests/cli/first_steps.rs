//! What trips somebody who knows Terraform and is new to kedge.

use crate::support::blueprints::says;
use crate::support::{Shell, module};

const EDITED: &str = "this uses the uploaded blueprint, which differs from its folder";

#[test]
fn a_command_that_does_not_see_an_edit_names_the_one_that_does() {
    let shell = Shell::new();
    shell.one_module(&says("one"), "");
    shell.ok("touch common.tf && ln -s ../../common.tf app/web && kedge install app");
    shell.write("app/inputs.yaml", "");
    shell.ok("kedge plan app").lacks(EDITED);

    shell.write("app/web/main.tf", &says("two"));
    for command in ["plan app", "executions start reload_terraform_template -d app"] {
        shell.ok(&format!("kedge {command}")).says(EDITED).says("/app -d app");
    }
    shell
        .fails("kedge plan app/blueprint.yaml")
        .says("kedge apply app/blueprint.yaml -d DEPLOYMENT --preview");
    shell.ok("kedge apply app");
    assert_eq!(shell.output("web", "says"), "two");
    shell.ok("kedge plan app").lacks(EDITED);
    shell.ok("touch app/web/terraform.tfvars && kedge plan app").says(EDITED);
    shell.ok("rm -r app && kedge plan app").lacks(EDITED);
}

#[test]
fn a_failed_install_names_the_command_that_takes_the_correction() {
    let shell = Shell::new();
    shell.one_module(&says("${oops}"), "");
    shell.fails("kedge install app").says("kedge apply BLUEPRINT -d app");
    shell.write("app/web/main.tf", &says("fine"));
    shell.fails("kedge install app").says("kedge apply BLUEPRINT -d app");
    shell.ok("kedge apply app -d app");
    assert_eq!(shell.output("web", "says"), "fine");
}

#[test]
fn another_folder_of_the_same_name_takes_over_no_deployment_unasked() {
    let shell = Shell::new();
    shell.one_module(&says("one"), "");
    shell.ok("kedge apply app && mkdir other && cp -R app other");
    shell.write("other/app/web/main.tf", &says("other"));
    shell.fails("kedge apply other/app").says("is from another folder").says("add `-d app`");
    assert_eq!(shell.output("web", "says"), "one");
    shell.ok("mv app moved && kedge apply other/app");
    assert_eq!(shell.output("web", "says"), "other");
    shell.ok("kedge apply moved -d app");
    assert_eq!(shell.output("web", "says"), "one");
    shell.ok("mkdir twin && cp -R moved twin/app && kedge apply twin/app -d app && kedge apply twin/app");
}

#[test]
fn edited_files_make_a_second_deployment_and_uninstalling_leaves_no_blueprint() {
    let shell = Shell::new();
    shell.one_module(&says("one"), "");
    shell.ok("kedge install app -d staging && kedge blueprints upload app -b kept");
    for (text, command) in
        [("two", "install app -d prod"), ("three", "apply app -d staging"), ("four", "apply app -d staging")]
    {
        shell.write("app/web/main.tf", &says(text));
        shell.ok(&format!("kedge {command}"));
    }
    shell.ok("kedge node-instances list -d prod --json").says("\"two\"");
    shell.fails("kedge install app -d third -b kept").says("there is already a blueprint `kept`");
    shell.ok("kedge uninstall staging && kedge uninstall prod");
    let left = shell.json("kedge blueprints list");
    assert!(left.as_array().unwrap().len() == 1 && left[0]["id"] == "kept", "{left}");
}

#[test]
fn a_rollback_passes_over_applies_that_changed_nothing() {
    let shell = Shell::new();
    shell.one_module(&says("one"), "");
    shell.ok("kedge install app");
    shell.write("app/web/main.tf", &says("two"));
    shell.ok("kedge apply app && kedge apply app && kedge executions start reload_terraform_template -d app");
    shell.ok("kedge rollback app").says("is at revision 1");
    assert_eq!(shell.output("web", "says"), "one");
}

#[test]
fn a_rollback_does_not_pass_over_a_new_secret() {
    let shell = Shell::new();
    shell.write(
        "app/web/main.tf",
        &format!("variable \"size\" {{}}\nvariable \"pw\" {{}}\n{}", says("${var.size}")),
    );
    let web =
        module("web", "source: {location: web}, variables: {size: {get_input: size}, pw: {get_secret: pw}}");
    shell.blueprint(&(web + "inputs: {size: {default: small}}"));
    shell.ok("kedge secrets create pw -s first && kedge install app && kedge apply app -i size=large");
    shell.ok("kedge secrets update pw -s second && kedge executions start reload_terraform_template -d app");
    shell.ok("kedge rollback app").says("is at revision 2");
    assert_eq!(shell.output("web", "says"), "large");
}

#[test]
fn an_output_that_is_read_as_an_attribute_is_an_error_and_no_null() {
    let shell = Shell::new();
    shell.write("app/net/main.tf", &says("one"));
    shell.write("app/web/main.tf", "variable \"net\" {}");
    let (net, read) = (module("net", "source: {location: net}"), "{get_attribute: [net, says]}");
    shell.blueprint(
        &(module("web", &format!("source: {{location: web}}, variables: {{net: {read}}}")) + &net),
    );
    shell.fails("kedge install app").says("its module's output is `[net, outputs, says, value]`");

    shell.blueprint(&format!("{net}outputs: {{said: {{value: {read}}}}}"));
    shell.ok("kedge install app -d second");
    shell.run("kedge deployments outputs second").says("`[net, outputs, says, value]`");
}

#[test]
fn a_map_in_terraforms_syntax_is_refused() {
    let shell = Shell::new();
    shell.blueprint("inputs: {tags: {type: dict}, rules: {type: list, default: []}}");
    shell.fails("kedge install app -i 'tags={env=\"prod\"}'").says("must be a map, such as");
    shell.fails("kedge install app -i 'tags={}' -i 'rules=[{port = 80}]'").says("must be a list, such as");
    shell.ok("kedge install app -i 'tags={a=b: c}'");
}

#[test]
fn a_first_blueprint_keeps_what_the_variable_files_set() {
    let shell = Shell::new();
    let variables = ["size", "zone", "tier", "api_token", "sum"]
        .map(|name| format!("variable \"{name}\" {{ default = \"no\" }}\n"));
    shell.write("app/main.tf", &(variables.concat() + &says("${var.size} ${var.zone} ${var.tier}")));
    shell.write(
        "app/terraform.tfvars",
        "size = \"large\"\nzone = \"a\"\napi_token = \"hunter2\"\nsum = 2 * 3\n",
    );
    shell.write("app/a.auto.tfvars.json", r#"{"zone": "b"}"#);
    shell.write("app/terraform.tfstate", "{}");
    for path in ["app", "app/main.tf"] {
        shell.fails(&format!("kedge install {path}")).says("kedge blueprints init --from");
    }
    shell.ok("cd app && kedge blueprints init --from .").says("kedge adopt");
    shell.ok("cat app/blueprint.yaml").lacks("hunter2").lacks("sum");
    shell.ok("kedge install app");
    assert_eq!(shell.output("app", "says"), "large b no");
}

#[test]
fn validate_warns_of_a_source_that_is_not_there() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", "");
    shell.blueprint(
        &(module("web", "source: {location: web}") + &module("vpc", "source: {location: acme/vpc/aws}")),
    );
    shell.ok("kedge blueprints validate app").says("the source of `vpc`").lacks("`web`");
    shell.fails("kedge install app").says("call it from a module of your own");
}

#[test]
fn a_secret_comes_and_goes_with_a_word_of_warning() {
    let shell = Shell::new();
    shell.ok("echo hunter2 | kedge secrets create password -f /dev/stdin").says("ends with the line break");
    shell.ok("printf 'a\\nb\\n' | kedge secrets create pem -f /dev/stdin").lacks("line break");
    shell.ok("touch out.json && chmod 644 out.json && kedge secrets export --non-encrypted -o out.json");
    shell.ok("ls -l out.json").says("-rw-------");
    shell.blueprint("outputs: {password: {value: {get_secret: password}}}");
    shell.ok("kedge install app && kedge secrets delete pem").lacks("is read by");
    shell.ok("kedge secrets delete password").says("is read by `app`");
}

#[test]
fn a_backup_replaces_only_a_backup() {
    let shell = Shell::new();
    shell.write("notes.txt", "mine");
    shell.fails("kedge backup create notes.txt").says("exists, and is no backup");
    assert_eq!(shell.read("notes.txt"), "mine");
    shell.ok("kedge backup create nightly && kedge backup create nightly");
}

#[test]
fn the_start_of_a_workflows_name_finds_it() {
    let shell = Shell::new();
    shell.blueprint("");
    shell.ok("kedge install app");
    shell.fails("kedge executions start reload -d app").says("did you mean `reload_terraform_template`?");
}
