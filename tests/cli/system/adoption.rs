//! `adopt` and `export` with states in S3, on moto, and with Terragrunt.

use crate::adoption::{by_hand, files_of, has_no_change};
use crate::support::moto::Moto;
use crate::support::{Shell, tool};

on_both_engines!(
    roots_with_an_s3_backend_are_adopted_in_order,
    a_terragrunt_tree_is_adopted_with_live_dependencies
);

const THING: &str = "variable \"name\" { type = string }\nvariable \"tags\" { default = \"\" }\n\
    resource \"terraform_data\" \"it\" { input = [var.name, var.tags] }\n\
    output \"id\" { value = terraform_data.it.id }\noutput \"names\" { value = [var.name] }\n";

/// Returns the options that every state in the bucket shares.
fn bucket(shell: &Shell) -> (Moto, String) {
    let moto = Moto::start(shell);
    moto.call(shell, "s3", "create_bucket(Bucket='states')");
    let options = format!(
        "bucket = \"states\"\nregion = \"us-east-1\"\nuse_path_style = true\nendpoints = {{ s3 = \"{}\" }}\n\
         access_key = \"test\"\nsecret_key = \"hunter2\"\nskip_credentials_validation = true\n\
         skip_metadata_api_check = true\nskip_requesting_account_id = true\n",
        moto.url
    );
    (moto, options)
}

fn ids(shell: &Shell, nodes: [&str; 2]) -> [serde_json::Value; 2] {
    nodes.map(|node| shell.output(node, "id"))
}

fn roots_with_an_s3_backend_are_adopted_in_order(shell: Shell) {
    let (moto, options) = bucket(&shell);
    shell.write("repo/modules/thing/main.tf", THING);
    let root = |backend: &str, name: &str| {
        format!(
            "terraform {{\n backend \"s3\" {{\n{backend}\n}}\n}}\nmodule \"m\" {{\n source = \"../modules/thing\"\n name = {name}\n}}\n\
             output \"id\" {{ value = module.m.id }}\noutput \"name\" {{ value = module.m.names[0] }}\n"
        )
    };
    // The options of this one are known only to its last `init`.
    shell.write("repo/network/main.tf", &root("key = \"network\"", "\"one\""));
    shell.write("options.hcl", &options);
    shell.ok(&format!("cd repo/network && {} init -backend-config=../../options.hcl", shell.engine));
    let link = format!(
        "locals {{ up = \"net\" }}\ndata \"terraform_remote_state\" \"up\" {{\n backend = \"s3\"\n config = {{\n{options}key = \"${{local.up}}work\"\n}}\n}}"
    );
    shell.write(
        "repo/app/main.tf",
        &(root(&format!("{options}key = \"app\""), "data.terraform_remote_state.up.outputs.name") + &link),
    );
    ["network", "app"].into_iter().for_each(|root| by_hand(&shell, &format!("repo/{root}"), ""));
    let id = shell.ok(&format!("cd repo/app && {} output -raw id", shell.engine)).stdout;

    shell.ok("mv repo/app/.terraform initialised");
    shell.fails("kedge adopt repo -d app --workspace prdo").says("no workspace `prdo`");
    assert_eq!(moto.call(&shell, "s3", "list_objects_v2(Bucket='states')['KeyCount']"), 2);
    shell.ok("mv initialised repo/app/.terraform");
    shell.ok("kedge adopt repo -d app").says("stays in its backend").lacks("superseded");
    shell.ok("cat repo/blueprint.yaml").says("depends_on, target: network").lacks("hunter2");
    let before = ids(&shell, ["network", "app"]);
    assert_eq!(before[1], id);
    shell.fails("kedge adopt repo -d other").says("held by `network` of the deployment `app`");
    shell.write("repo/network/main.tf", &root("key = \"network\"", "\"two\""));
    shell.ok("kedge apply repo/blueprint.yaml -d app && kedge export app out");
    assert_eq!((shell.output("app", "name"), ids(&shell, ["network", "app"])), ("two".into(), before));
    ["out/network", "out/app", "repo/app"].into_iter().for_each(|folder| has_no_change(&shell, folder));
}

fn a_terragrunt_tree_is_adopted_with_live_dependencies(shell: Shell) {
    let (_moto, options) = bucket(&shell);
    shell.write(
        "repo/modules/thing/main.tf",
        &format!("{THING}output \"made\" {{ value = [local.generated, local.own] }}"),
    );
    let root = format!(
        r#"remote_state {{
          backend  = "s3"
          generate = {{ path = "backend.tf", if_exists = "overwrite" }}
          config = {{
            {options}
            key = "${{path_relative_to_include()}}/state"
            skip_bucket_versioning = true
          }}
        }}
        generate "locals" {{
          path      = "generated.tf"
          if_exists = "overwrite"
          contents  = "locals {{ generated = \"yes\" }}"
        }}
        inputs = {{ unused = 1, tags = {{ team = "a" }} }}"#
    );
    shell.write("repo/live/root.hcl", &root);
    let unit = |rest: &str, hook: &str| {
        format!(
            "include \"root\" {{ path = find_in_parent_folders(\"root.hcl\") }}\nterraform {{\n source = \"${{get_parent_terragrunt_dir(\"root\")}}/../modules//thing\"\n{hook}}}\n{rest}"
        )
    };
    let hook = "before_hook \"greet\" {\n commands = [\"apply\"]\n execute = [\"true\"]\n}\n";
    let reads = "dependency \"net\" { config_path = \"../network\" }\n\
        dependency \"mocked\" {\n config_path = \"../network\"\n skip_outputs = true\n mock_outputs = { on = \"on\" }\n}\n\
        inputs = { name = \"${dependency.mocked.outputs.on} ${dependency.net.outputs.names[0]}\", tags = length(dependency.net.outputs.names) }";
    let terragrunt = format!("PATH=$PATH:'{}' TG_TF_PATH={}", tool("terragrunt/bin").display(), shell.engine);
    for name in ["app", "prod"] {
        shell.write(
            &format!("repo/live/{name}/network/terragrunt.hcl"),
            &unit(&format!("inputs = {{ name = \"{name}\" }}"), ""),
        );
        shell.write(&format!("repo/live/{name}/web/terragrunt.hcl"), &unit(reads, hook));
        for unit in ["network", "web"] {
            shell
                .write(&format!("repo/live/{name}/{unit}/own.tf"), &format!("locals {{ own = \"{unit}\" }}"));
        }
    }
    shell.ok(&format!("cd repo/live && {terragrunt} terragrunt run --all --non-interactive -- apply"));
    let id = shell.ok(&format!("cd repo/live/app/web && {terragrunt} terragrunt output -raw id")).stdout;

    let files = files_of(&shell, "repo");
    shell.fails("kedge adopt repo/live/app -d app").says("`terragrunt` is not on PATH");
    shell
        .ok(&format!("{terragrunt} kedge adopt repo/live/app -d app"))
        .says("does not run its `before_hook \"greet\"`")
        .says("computes with `dependency.net.outputs.names`");
    assert_eq!(files_of(&shell, "repo"), files);
    let blueprint = shell.ok("cat repo/blueprint.yaml");
    blueprint.says("{concat: ['on', ' ', {get_attribute: [network, outputs, names, value, 0]}]}");
    blueprint.lacks("hunter2").lacks("unused").lacks(&shell.path("repo"));
    let before = ids(&shell, ["network", "web"]);
    assert_eq!(before[1], id);
    shell.ok(&format!("{terragrunt} kedge adopt repo/live/prod -d prod"));
    shell.ok("kedge deployments outputs prod").says("on prod");

    shell.write(
        "repo/blueprint.yaml",
        &shell.read("repo/blueprint.yaml").replace("name: {default: app}", "name: {default: other}"),
    );
    shell.ok("kedge apply repo/blueprint.yaml -d app && kedge drift check app && kedge export app out");
    shell.ok("kedge apply repo/blueprint.yaml -d prod -q && kedge deployments outputs prod").says("on prod");
    assert_eq!(
        (shell.output("web", "names")[0].take(), ids(&shell, ["network", "web"])),
        ("on other".into(), before)
    );
    ["out/network", "out/web"].into_iter().for_each(|folder| has_no_change(&shell, folder));
}

#[test]
fn what_is_computed_from_a_dependency_is_named_and_a_sensitive_one_stays_secret() {
    let shell = Shell::new();
    let outputs =
        "output \"name\" { value = \"real\" }\noutput \"code\" {\n value = \"hunter2\"\n sensitive = true\n}";
    shell.write("repo/modules/a/main.tf", outputs);
    shell.write("repo/modules/b/main.tf", "variable \"one\" {}\nvariable \"two\" {}\nvariable \"three\" {}\noutput \"rule\" { value = file(\"rule.hcl\") }");
    shell.write("repo/live/terragrunt.hcl", "generate \"a\" {\n path = \"a.tf\"\n if_exists = \"overwrite\"\n contents = <<EOF\nlocals {\n source = 1\n}\nEOF\n}");
    shell.write("repo/live/secrets.yaml", "other: from-a-file");
    shell.write("repo/live/a/terragrunt.hcl", "terraform { source = \"../../modules//a\" }");
    shell.write("repo/live/b/rule.hcl", "allow = true");
    shell.write(
        "repo/live/b/terragrunt.hcl",
        r#"include { path = "../terragrunt.hcl" }
        terraform { source = "../../modules//b" }
        dependency "a" {
          config_path  = "../a"
          mock_outputs = { name = "mock", code = "mock" }
        }
        inputs = {
          one   = upper(dependency.a.outputs.name)
          two   = trimspace(dependency.a.outputs.code)
          three = yamldecode(file("../secrets.yaml")).other
        }"#,
    );
    let terragrunt = format!("PATH=$PATH:'{}' TG_TF_PATH=terraform", tool("terragrunt/bin").display());
    shell.ok(&format!("for unit in a b; do (cd repo/live/$unit && {terragrunt} terragrunt apply -auto-approve) || exit; done"));
    shell
        .ok(&format!("{terragrunt} kedge adopt repo/live -d app"))
        .says("computes with `dependency.a.outputs.name`");
    shell.ok("cat repo/blueprint.yaml").says("one: {default: REAL}").lacks("hunter2").lacks("from-a-file");
}
