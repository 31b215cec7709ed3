//! `adopt` and `export` of plain root modules with local states. `system/adoption.rs` has S3 and Terragrunt.

use crate::support::Shell;

on_both_engines!(
    a_monorepo_is_adopted_updated_and_exported,
    a_workspace_is_an_environment_with_its_own_variables
);

const SHARED: &str = "variable \"name\" {}\nresource \"terraform_data\" \"it\" { input = var.name }\n\
    output \"id\" { value = terraform_data.it.id }\noutput \"name\" { value = var.name }";

fn calling(name: &str) -> String {
    format!(
        "module \"m\" {{\n source = \"../../../modules/thing\"\n name = {name}\n}}\noutput \"name\" {{\n value = module.m.name\n sensitive = {}\n}}\n",
        name.contains("password")
    )
}

fn reading(sibling: &str) -> String {
    format!(
        "data \"terraform_remote_state\" \"up\" {{\n backend = \"local\"\n config = {{ path = \"${{path.module}}/../{sibling}/terraform.tfstate\" }}\n}}\n"
    )
}

/// `app` reads the state of `network`.
fn environment(shell: &Shell, name: &str) {
    shell.write("repo/modules/thing/main.tf", SHARED);
    shell
        .write(&format!("repo/envs/{name}/network/main.tf"), &(calling("var.cidr") + "variable \"cidr\" {}"));
    shell.write(&format!("repo/envs/{name}/network/terraform.tfvars"), &format!("cidr = \"{name}-1\""));
    let app = calling("\"${data.terraform_remote_state.up.outputs.name}/${var.db_password}\"")
        + &reading("network");
    shell.write(
        &format!("repo/envs/{name}/app/main.tf"),
        &(app + "variable \"db_password\" { sensitive = true }"),
    );
    for root in ["network", "app"] {
        by_hand(shell, &format!("repo/envs/{name}/{root}"), &format!("TF_VAR_db_password=hunter2-{name}"));
    }
}

pub fn by_hand(shell: &Shell, folder: &str, variables: &str) {
    shell.ok(&format!(
        "cd {folder} && export A=1 {variables} && {0} init && {0} apply -auto-approve",
        shell.engine
    ));
}

pub fn has_no_change(shell: &Shell, folder: &str) {
    shell.ok(&format!(
        "cd {folder} && {0} init -input=false && {0} plan -input=false -detailed-exitcode",
        shell.engine
    ));
}

pub fn files_of(shell: &Shell, folder: &str) -> String {
    shell.ok(&format!("find {folder} -type f ! -name blueprint.yaml | sort | xargs cksum")).stdout
}

fn nothing_is_stored(shell: &Shell) {
    for list in ["deployments list", "blueprints list", "secrets list", "audit list"] {
        assert_eq!(shell.json(&format!("kedge {list}")), serde_json::json!([]), "{list}");
    }
    assert_eq!(shell.ok("find . -name blueprint.yaml").stdout, "");
}

fn a_monorepo_is_adopted_updated_and_exported(shell: Shell) {
    environment(&shell, "app");
    environment(&shell, "prod");
    let (files, adopt) =
        (files_of(&shell, "repo"), "TF_VAR_db_password=hunter2-app kedge adopt repo/envs/app -d app");
    shell.ok(&format!("{adopt} --preview")).says("state_links").lacks("hunter2");
    nothing_is_stored(&shell);
    shell.engine_calls();
    shell.ok(adopt).says("superseded").says("repo/envs/app/network/terraform.tfstate").lacks("hunter2");
    assert!(!shell.engine_calls().iter().any(|call| ["apply", "refresh"].contains(&call.as_str())));
    assert_eq!(files_of(&shell, "repo"), files);
    let blueprint = shell.read("repo/blueprint.yaml");
    assert!(!blueprint.contains("hunter2") && !blueprint.contains(&shell.path("")), "{blueprint}");
    let id_in = |node| shell.properties(node)["resources"]["it"]["instances"][0]["attributes"]["id"].take();
    let ids = ["network", "app"].map(id_in);
    assert!(shell.read("repo/envs/app/app/terraform.tfstate").contains(ids[1].as_str().unwrap()));
    shell.ok("kedge drift check app && kedge plan app --detailed-exitcode");

    shell
        .ok("TF_VAR_db_password=hunter2-prod kedge adopt repo/envs/prod -d prod")
        .says("its own `secret_prefix`, `folder`");
    assert_eq!(shell.read("repo/blueprint.yaml"), blueprint);
    shell.ok("kedge deployments outputs prod").says("prod-1");
    shell
        .fails("kedge adopt repo/envs/app/network -d again -o again.yaml")
        .says("held by `network` of the deployment `app`");

    shell.write("repo/envs/app/network/terraform.tfvars", "cidr = \"app-2\"");
    shell.ok("kedge apply repo/blueprint.yaml -d app --preview").says("deferred");
    shell.ok("kedge apply repo/blueprint.yaml -d app && kedge drift check app");
    shell.ok("kedge deployments outputs app --show-secrets").says("app-2/hunter2-app");
    assert_eq!(["network", "app"].map(id_in), ids);

    shell.ok("kedge export app out");
    assert_eq!(shell.ok("find out ! -type l -perm -004 -o ! -type l -perm -040").stdout, "");
    shell.fails("kedge export app out").says("not empty");
    shell.ok("mv out moved");
    ["network", "app"].into_iter().for_each(|node| has_no_change(&shell, &format!("moved/{node}")));
    shell.ok(&format!("cd moved/network && {} apply -auto-approve -var cidr=by-hand", shell.engine));
    shell
        .ok(&format!("cd moved/app && {0} apply -auto-approve && {0} output -raw name", shell.engine))
        .says("by-hand/");
    shell.ok("kedge uninstall app");
}

fn a_workspace_is_an_environment_with_its_own_variables(shell: Shell) {
    shell.write(
        "repo/web/main.tf",
        &SHARED.replace("input = var.name", "input = [var.name, terraform.workspace, basename(path.cwd)]"),
    );
    for name in ["app", "prod"] {
        shell.write(&format!("repo/web/vars/{name}.tfvars"), &format!("name = \"of {name}\""));
        shell.ok(&format!(
            "cd repo/web && {0} workspace new {name} && {0} apply -auto-approve -var-file vars/{name}.tfvars",
            shell.engine
        ));
    }
    shell.ok("kedge adopt repo -d app && kedge adopt repo -d live --workspace prod");
    assert_eq!(shell.output("web", "name"), "of app");
    shell.ok("kedge deployments outputs live").says("of prod");
    shell.ok("kedge export live out");
    has_no_change(&shell, "out/web");
}

#[test]
fn what_cannot_be_adopted_is_named_and_nothing_is_stored() {
    let shell = Shell::new();
    shell.write("repo/one/main.tf", &SHARED.replace("{}", "{ default = \"old\" }"));
    shell.fails("kedge adopt cloud -d app").says("no live root module");
    shell.fails("kedge adopt repo -d app").says("neither a state file nor a backend: `./one`");
    by_hand(&shell, "repo/one", "");
    shell.write("repo/one/terraform.tfvars", "name = \"new\"");
    shell.fails("kedge adopt repo -d app").says("\"old\" -> \"new\"").says("would change `one`");
    let answer: serde_json::Value =
        serde_json::from_str(&shell.fails("kedge adopt repo -d app --json").stdout).unwrap();
    assert_eq!((answer["adopted"].as_bool(), answer["plan"]["change"].as_u64()), (Some(false), Some(1)));
    shell.remove("repo/one/terraform.tfvars");
    shell.write("repo/blueprint.yaml", "node_templates: {}");
    shell.fails("kedge adopt repo -d app").says("does not fit these roots");
    shell.remove("repo/blueprint.yaml");

    shell.write(
        "repo/far/main.tf",
        "terraform {\n backend \"http\" {\n address = \"http://127.0.0.1:9/a\"\n retry_max = 0\n }\n}",
    );
    shell.fails("kedge adopt repo -d app").says("far").says("connection refused");
    shell.ok("mkdir repo/two && cp repo/one/* repo/two/");
    shell.write("repo/one/up.tf", &reading("two"));
    shell.write("repo/two/up.tf", &reading("one"));
    shell.fails("kedge adopt repo -d app --exclude far").says("cycle: one -> two -> one");
    shell.fails("kedge adopt repo/one -d app").says("the state of no root that is adopted");
    nothing_is_stored(&shell);
}
