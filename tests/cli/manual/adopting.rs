//! A repository that is applied by hand comes to kedge, and goes again.

use super::Page;
use crate::adoption::{by_hand, has_no_change};

fn live_repository(page: &Page, environments: &[&str]) {
    let app = "data \"terraform_remote_state\" \"network\" {\n backend = \"local\"\n config = { path = \"../network/terraform.tfstate\" }\n}\n\
        resource \"terraform_data\" \"it\" { input = data.terraform_remote_state.network.outputs.cidr }";
    page.shell
        .write("repo/modules/range/main.tf", "variable \"cidr\" {}\noutput \"cidr\" { value = var.cidr }");
    for name in environments {
        let network = format!(
            "variable \"cidr\" {{ default = \"of {name}\" }}\nmodule \"range\" {{\n source = \"../../../modules/range\"\n cidr = var.cidr\n}}\n\
             output \"cidr\" {{ value = module.range.cidr }}"
        );
        for (root, main) in [("network", network.as_str()), ("app", app)] {
            page.shell.write(&format!("repo/envs/{name}/{root}/main.tf"), main);
            by_hand(&page.shell, &format!("repo/envs/{name}/{root}"), "");
        }
    }
    page.assume("cd repo");
}

pub fn the_readme_adopts_and_exports(page: &Page) {
    live_repository(page, &["staging"]);
    page.run("kedge adopt").says("wrote blueprint.yaml");
    page.run("kedge drift check").says("staging: clean");
    page.run("kedge apply");
    page.run("kedge export");
    has_no_change(&page.shell, "plain/app");
}

pub fn two_environments_come_and_one_goes(page: &Page) {
    live_repository(page, &["staging", "prod"]);
    page.run("kedge adopt").says("state_links");
    page.run("kedge adopt").says("superseded");
    page.run("kedge adopt").says("its own `folder`");
    page.shell.write("repo/envs/staging/app/more.tf", "resource \"terraform_data\" \"more\" {}");
    page.run("kedge apply").says("1 to add");
    page.run("kedge apply");
    page.run("kedge drift check").says("prod: clean");
    page.run("echo").says("\"of prod\"");
    page.run("kedge export");
    page.run("kedge deployments delete");
    ["plain/network", "plain/app"].into_iter().for_each(|folder| has_no_change(&page.shell, folder));
}
