//! Runs every `sh` block of the README and of `docs/`, from the page's own text.
//!
//! A test sets up what its page assumes, and then takes the commands in order. It fails if it leaves one
//! out, and the guard below fails if a block has no test. Those that need moto, Temporal or OPA are in
//! `system/manual.rs`.

mod adopting;
mod changing;
mod moving;
pub mod page;
mod serving;
mod starting;

use std::fs;

use crate::support::{Shell, module, project};
use page::{Page, blocks};

/// Makes a test of each `fn(&Page)`, and lists in `FOLLOWED` the heading of each block that it is given.
macro_rules! follow {
    ($($file:literal $headings:tt => $module:ident::$test:ident,)+) => {
        pub const FOLLOWED: &[(&str, &[&str])] = &[$(($file, &$headings)),+];
        $(
            #[test]
            fn $test() {
                $crate::manual::page::Page::follow($file, &$headings, $module::$test);
            }
        )+
    };
}
pub(crate) use follow;

follow! {
    "README.md" ["Install it", "Try an example", "Try an example"] => starting::the_readme_installs_the_example,
    "README.md" ["Bring your Terraform or Terragrunt repository"] => adopting::the_readme_adopts_and_exports,
    "docs/guides/adopt.md" [
        "Adopt the first environment",
        "Adopt the next one",
        "Work with it",
        "Leave",
    ] => adopting::two_environments_come_and_one_goes,
    "README.md" ["A blueprint"] => starting::the_readme_installs_and_changes_its_blueprint,
    "docs/commands.md" ["Completions and man pages", "Secrets"] => starting::completions_and_secrets_are_kept,
    "docs/getting-started.md" [
        "Install kedge",
        "Install the example",
        "Find drift and repair it",
        "Plan a change and make it",
        "Edit a module",
        "Uninstall",
    ] => starting::getting_started_goes_from_install_to_uninstall,
    "docs/guides/recover.md" ["Resume a run"] => changing::a_failed_run_is_resumed,
    "docs/guides/recover.md" [
        "Restore an earlier state",
        "Restore an earlier state",
    ] => changing::a_state_is_compared_pushed_and_restored,
    "docs/guides/recover.md" ["Back up and restore"] => changing::a_backup_fills_another_home,
    "docs/guides/review-a-change.md" [
        "Plan, read and apply",
        "Change without a saved plan",
    ] => changing::a_plan_and_two_updates_are_applied,
    "docs/guides/review-a-change.md" ["Roll out in stages"] => changing::a_staged_change_reaches_the_canary_first,
    "docs/guides/roll-back.md" ["Go back to an earlier revision"] => changing::earlier_revisions_come_back,
    "docs/guides/roll-back.md" ["Switch between blue and green"] => changing::traffic_switches_to_green_and_back,
    "docs/guides/run-a-server.md" [
        "Start the server",
        "Deploy through the server",
        "Apply on every git push",
        "Run it under systemd",
    ] => serving::a_server_takes_cfy_and_a_push,
    "docs/guides/watch-for-drift.md" [
        "Check now",
        "Repair it",
        "Check on a schedule",
    ] => serving::drift_is_checked_and_watched,
    "docs/guides/write-a-blueprint.md" [
        "Generate it",
        "Check it and install it",
    ] => starting::two_modules_become_a_blueprint,
    "docs/moving.md" [
        "1. Check the blueprint",
        "3. Create the deployment, and do not install it",
        "4. Take over scripts, keys and passwords",
        "5. Push each state",
        "6. Plan, then install",
        "6. Plan, then install",
        "7. Retire the Cloudify deployment",
    ] => moving::a_deployment_moves_over_and_nothing_is_made_again,
    "docs/guides/github-actions.md" [] => serving::the_steps_of_the_workflow_plan_and_apply,
    "docs/components.md" ["Components"] => starting::a_parent_reaches_its_children,
    "docs/plugins.md" ["Plugins"] => starting::a_plugin_is_uploaded_and_imported,
    "docs/pull-requests.md" ["Set it up"] => serving::a_pull_request_trigger_is_created,
    "docs/remote.md" ["The command line against a server"] => serving::a_laptop_applies_through_the_server,
    "docs/schedules.md" ["Schedules"] => serving::schedules_are_made_beside_a_server,
    "docs/workflows.md" ["Scale", "Reload"] => changing::a_deployment_is_scaled_and_reloaded,
}

/// The only commands that no test runs, each with the reason.
const NOT_RUN: &[(&str, &str)] = &[
    ("cargo install --locked --path .", "builds for minutes; `scripts/check-package` installs the package"),
    ("make demo", "builds kedge, and may download engines"),
    ("make test", "starts these tests"),
    ("KEDGE_RANDOM_FACTOR=100 KEDGE_RANDOM_SEED=2 cargo test random", "starts tests of this binary"),
    ("sudo useradd --system --home-dir /var/lib/kedge kedge", "adds a user to the machine"),
    ("sudo systemctl enable --now kedge", "starts a service on the machine"),
];

fn pages() -> Vec<String> {
    let files_in = |folder: &'static str| {
        let names = fs::read_dir(project(folder)).unwrap().map(|entry| entry.unwrap().file_name());
        names.map(move |name| format!("{folder}/{}", name.display()))
    };
    let docs = ["docs", "docs/guides"].into_iter().flat_map(files_in).filter(|file| file.ends_with(".md"));
    docs.chain(["README.md".to_owned()]).collect()
}

#[test]
fn every_block_of_commands_has_a_test() {
    for file in pages() {
        let followed = FOLLOWED.iter().chain(crate::system::manual::FOLLOWED);
        let mut headings: Vec<&str> =
            followed.filter(|(page, _)| *page == file).flat_map(|(_, headings)| *headings).copied().collect();
        for block in blocks(&file) {
            let place = format!("{file}, under {:?}", block.heading);
            if block.language != "sh" {
                let is_data =
                    ["", "text", "yaml", "json", "hcl", "rego", "python"].contains(&&*block.language);
                let has_command =
                    block.text.lines().any(|line| line.starts_with("kedge ") || line.starts_with("$ "));
                assert!(is_data && !has_command, "{place}: mark a block of commands as `sh`");
            } else if let Some(index) = headings.iter().position(|heading| *heading == block.heading) {
                headings.remove(index);
            } else {
                assert!(
                    block.runnable().next().is_none(),
                    "{place}: no test runs this block:\n{}",
                    block.text
                );
            }
        }
        assert!(headings.is_empty(), "{file} has no block left under {headings:?}");
    }
}

#[test]
fn only_commands_of_the_manual_are_excused() {
    let blocks = pages().into_iter().flat_map(|file| blocks(&file));
    let commands: Vec<String> =
        blocks.flat_map(|block| block.commands()).map(|command| command.line).collect();
    for (line, reason) in NOT_RUN {
        assert!(commands.iter().any(|command| command == line), "no page has `{line}`, which {reason}");
    }
}

/// Needs no provider, and so is quick. Its output `says` is `text`, a Terraform template.
pub fn sized_module(text: &str) -> String {
    format!(
        "variable \"size\" {{ default = \"small\" }}
variable \"replicas\" {{ default = 1 }}
resource \"terraform_data\" \"it\" {{ input = \"{text}\" }}
output \"says\" {{ value = terraform_data.it.output }}
"
    )
}

/// Writes `app/`, whose Modules are all in its folder `module`, and say the input `size`.
pub fn write_app(shell: &Shell, nodes: &[&str]) {
    shell.write("app/module/main.tf", &sized_module("${var.size}"));
    let config = "source: {location: module}, variables: {size: {get_input: size}}";
    let nodes: String = nodes.iter().map(|node| module(node, config)).collect();
    shell.blueprint(&format!("{nodes}inputs: {{size: {{default: small}}}}\n"));
}

/// What each instance of a Module says.
pub fn said_by(page: &Page, deployment: &str, node: &str) -> Vec<String> {
    let instances = page.shell.json(&format!("kedge node-instances list -d {deployment} -n {node}"));
    let said =
        instances.as_array().unwrap().iter().map(|each| &each["runtime_properties"]["outputs"]["says"]);
    said.map(|output| output["value"].as_str().unwrap().to_owned()).collect()
}

/// The id of the newest plan.
fn last_plan(page: &Page) -> String {
    page.shell.json("kedge plans list --descending")[0]["id"].as_str().unwrap().to_owned()
}
