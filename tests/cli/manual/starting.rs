//! A new user's first commands.

use super::{Page, last_plan};

pub fn the_readme_installs_the_example(page: &Page) {
    page.run("kedge doctor").says("Terraform 1.");
    page.run("kedge init");
    page.run("kedge install");
    assert!(page.shell.read("cloud/app.conf").contains("replicas = 2\n"));
    page.run("kedge uninstall");
    assert!(page.shell.cloud().is_empty());
}

pub fn the_readme_installs_and_changes_its_blueprint(page: &Page) {
    let shell = &page.shell;
    shell.write("app/blueprint.yaml", &page.example("yaml"));
    shell.write(
        "app/modules/network/main.tf",
        "variable \"cidr\" {}\noutput \"id\" { value = \"net-${var.cidr}\" }",
    );
    page.assume("cd app");

    page.run("kedge install");
    page.run("kedge deployments outputs").says("net-10.0.0.0/16");
    page.run("kedge drift check").says("staging: clean");
    shell.write("app/modules/network/more.tf", "output \"edited\" { value = true }");
    page.run("kedge apply");
    shell.ok("kedge node-instances list -d staging --json").says("edited");
    page.run("kedge plan");
    shell.ok(&format!("kedge plans apply {}", last_plan(page)));
    shell.ok("kedge deployments outputs staging").says("net-10.1.0.0/16");
    page.run("kedge rollback");
    shell.ok("kedge deployments outputs staging").says("net-10.0.0.0/16");
    page.run("kedge uninstall");
    shell.ok("kedge deployments list").says("No deployments");
}

pub fn getting_started_goes_from_install_to_uninstall(page: &Page) {
    page.run("kedge doctor").says("Terraform 1.");
    page.run("kedge init");
    page.run("kedge install");
    page.run("kedge deployments outputs").says("https://www.shop-");

    page.run("echo");
    page.run("kedge drift check").says("app: drifted").says("local_file.config");
    page.run("kedge executions start reload");
    page.run("kedge drift check").says("demo: clean");
    page.run("cat").says("replicas = 2\n");

    page.run("kedge plan").says(&format!("kedge plans apply {}", last_plan(page)));
    page.shell.ok("cat cloud/app.conf").says("replicas = 2\n");
    page.run("kedge deployments update");
    page.run("cat").says("replicas = 3\n");

    page.run("echo");
    page.run("kedge apply demo --preview").says("cache");
    page.run("kedge apply");
    page.shell.ok("kedge node-instances list -d demo -n cache --json").says("edited");

    page.run("kedge uninstall");
    assert!(page.shell.cloud().is_empty());
}

pub fn two_modules_become_a_blueprint(page: &Page) {
    let shell = &page.shell;
    shell.write(
        "app/modules/network/main.tf",
        "variable \"cidr\" { default = \"any\" }\noutput \"id\" { value = \"net-${var.cidr}\" }",
    );
    shell.write(
        "app/modules/web/main.tf",
        "variable \"network_id\" {}\nvariable \"api_key\" {}\noutput \"url\" { value = \"web.${var.network_id}\" }",
    );
    page.assume("cd app");

    page.run("kedge blueprints init");
    shell.ok("kedge install app -b generated -i 'network_id=one;api_key=two'");
    shell.ok("kedge deployments outputs generated").says("net-any").says("web.one");

    shell.write("app/blueprint.yaml", &page.example("yaml"));
    shell.write("user/api_key.txt", "hunter22");
    page.run("kedge blueprints validate");
    page.run("kedge secrets create");
    page.run("kedge install");
    page.run("kedge deployments outputs").says("web.net-10.1.0.0/16");
}

pub fn completions_and_secrets_are_kept(page: &Page) {
    let shell = &page.shell;
    page.run("mkdir");
    page.run("kedge completions");
    shell
        .ok("bash -c '. ~/.local/share/bash-completion/completions/kedge && complete -p kedge'")
        .says("_kedge");
    page.run("kedge man");
    assert!(shell.read("user/.local/share/man/man1/kedge-install.1").contains(".TH kedge-install 1"));

    shell.write("key.txt", "hunter22");
    page.run("kedge secrets create").lacks("hunter22");
    page.run("kedge secrets get").says("hunter22");
}

pub fn a_plugin_is_uploaded_and_imported(page: &Page) {
    crate::plugins::write_plugin(&page.shell, "cloudify-aws-plugin", "cloudify-aws-plugin", "3.2", "");
    page.run("kedge plugins upload");
    page.run("kedge plugins list").says("cloudify-aws-plugin-3.2");
    let rest = "tosca_definitions_version: cloudify_dsl_1_5\nnode_templates: {it: {type: p.Thing}}";
    page.shell.write("app/blueprint.yaml", &(page.example("yaml") + rest));
    page.shell.ok("kedge blueprints validate app");
}

pub fn a_parent_reaches_its_children(page: &Page) {
    let head = "tosca_definitions_version: cloudify_dsl_1_5\nimports: [cloudify/types/types.yaml]
node_templates: {web: {type: cloudify.nodes.Root}}\n";
    page.shell.write("shop/blueprint.yaml", &page.example("yaml"));
    page.shell
        .write("shop/network/blueprint.yaml", &format!("{head}capabilities: {{subnet: {{value: net-1}}}}"));
    let rest = "inputs: {subnet: {}}\noutputs: {in: {value: {get_input: subnet}}}";
    page.shell.write("shop/service/blueprint.yaml", &format!("{head}{rest}"));
    page.run("kedge install").says("service/web: done");
    page.run("kedge plan").says("No changes.");
    page.run("kedge drift check").says("clean");
    page.run("kedge deployments outputs").says("net-1");
    page.run("kedge uninstall");
}
