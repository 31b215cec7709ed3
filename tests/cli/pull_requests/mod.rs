//! Pull-request triggers against stand-ins for GitHub and GitLab. `system/pull_requests.rs` has a real Gitea.

pub mod stand_in;

use jiff::Timestamp;
use ring::hmac;
use serde_json::Value as Json;

use crate::support::api::{Api, Reply};
use crate::support::blueprints::with_engine;
use crate::support::git::Repository;
use crate::support::http::Server;
use crate::support::serve::Serve;
use crate::support::{Shell, module, wait_until};
use stand_in::{Fault, Pull, StandIn, TOKEN};

pub const DOWNSTREAM: &str = r#"variable "name" {}
resource "terraform_data" "it" { triggers_replace = var.name }
output "says" { value = var.name }
"#;
const NETWORK: &str = "prod/network/main.tf";

pub fn upstream(name: &str) -> String {
    format!(
        "resource \"terraform_data\" \"it\" {{ input = \"{name}\" }}\noutput \"name\" {{ value = \"{name}\" }}\n"
    )
}

/// Writes `infra/prod/`, in which `web` reads from `network`.
pub fn write_blueprint(shell: &Shell, network: &str) {
    let reads = "variables: {name: {get_attribute: [network, outputs, name, value]}}";
    let nodes = module("network", &format!("source: {{location: '{network}'}}"))
        + &module("web", &format!("source: {{location: web}}, {reads}"));
    let rest = nodes + "outputs: {says: {value: {get_attribute: [web, outputs, says, value]}}}\n";
    shell.write(
        "infra/prod/blueprint.yaml",
        &with_engine("{resource_config: {use_existing_resource: true}}", &rest),
    );
    shell.write("infra/prod/web/main.tf", DOWNSTREAM);
}

struct Team {
    server: Option<Serve>,
    api: StandIn,
    _git: Server,
    repository: Repository,
    trigger: Json,
    forge: &'static str,
    shell: Shell,
}

impl Team {
    fn start(forge: &'static str, shell: Shell, install: &str) -> Self {
        let (repository, git, api) =
            (Repository::init(shell.path("infra")), Server::start(), StandIn::start(forge));
        write_blueprint(&shell, "network");
        api.host().branch_commit = repository.commit(&[(NETWORK, &upstream("one"))]);
        shell.ok(&format!("mkdir git && ln -s ../infra/.git git/infra.git && kedge secrets create git-token -s {TOKEN} && {install}"));
        git.serve_git("owner", shell.path("git"));
        let place = format!("--forge {forge} --repo {} --api-url {}", git.url("owner/infra"), api.url());
        let options = "--path prod/blueprint.yaml --branch main --token-secret git-token";
        let trigger =
            shell.json(&format!("kedge triggers create prs -d prod --pull-requests {place} {options}"));
        Self { server: Some(Serve::start(&shell)), api, _git: git, repository, trigger, forge, shell }
    }

    /// Sends a webhook, whose body plays no part.
    fn tell(&self) {
        let (secret, body) =
            (self.trigger["secret"].as_str().unwrap(), r#"{"repository": {"url": "http://127.0.0.1:9/"}}"#);
        let signature = hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes()), body.as_bytes());
        let request = Api::with_token(self.server.as_ref().unwrap(), "")
            .request(&format!("POST {}", self.trigger["path"].as_str().unwrap()));
        Reply::to(match self.forge {
            "gitlab" => request.header("x-gitlab-token", secret).body(body),
            _ => {
                request.header("x-hub-signature-256", format!("sha256={}", hex::encode(signature))).body(body)
            }
        })
        .is(202);
    }

    /// Opens the pull request, or pushes to it. Returns the commit.
    fn push(&self, number: u64, author: &'static str, files: &[(&str, &str)]) -> String {
        let commit = self.commit_to(number, author, files);
        self.tell();
        commit
    }

    /// As `push`, with no webhook.
    fn commit_to(&self, number: u64, author: &'static str, files: &[(&str, &str)]) -> String {
        let from = self.api.host().pulls.get(&number).map_or("main".to_owned(), |own| own.commit.clone());
        self.repository.git(&["checkout", "--detach", &from]);
        let commit = self.repository.commit(files);
        self.repository.git(&["update-ref", &format!("refs/pull/{number}/head"), &commit]);
        self.repository.git(&["checkout", "main"]);
        self.api.host().pulls.insert(
            number,
            Pull { author, commit: commit.clone(), merged: None, updated_at: Timestamp::now() },
        );
        commit
    }

    /// No webhook is sent.
    fn merge(&self, number: u64) {
        let mut host = self.api.host();
        self.repository.git(&["merge", "--no-ff", "--no-edit", &host.pulls[&number].commit]);
        host.branch_commit = self.repository.git(&["rev-parse", "HEAD"]);
        let merged = Pull {
            merged: Some(host.branch_commit.clone()),
            updated_at: Timestamp::now(),
            ..host.pulls[&number].clone()
        };
        host.pulls.insert(number, merged);
    }

    fn say(&self, number: u64, author: &'static str, text: &str) {
        self.api.host().comments.push((number, author, text.to_owned()));
        self.tell();
    }

    /// Waits until kedge's one comment has this text.
    fn comment(&self, number: u64, text: &str) -> String {
        let own = || {
            let all = self.api.host().comments.clone().into_iter();
            all.filter(|own| (own.0, own.1) == (number, "bot")).map(|own| own.2).collect::<Vec<_>>()
        };
        wait_until(&format!("#{number} says {text}"), || own().concat().contains(text));
        let [comment] = own().try_into().unwrap();
        comment
    }

    fn wait_for_status(&self, commit: &str, state: &str) {
        let is_set = || {
            self.api
                .host()
                .statuses
                .iter()
                .rfind(|own| own.0 == commit)
                .is_some_and(|own| own.1.starts_with(state))
        };
        wait_until(&format!("{commit} is {state}"), is_set);
    }

    fn restart(&mut self, meanwhile: impl FnOnce(&Self)) {
        self.server = None;
        meanwhile(self);
        self.server = Some(Serve::start(&self.shell));
    }

    fn says(&self) -> Json {
        self.shell.json("kedge deployments outputs prod")["says"]["value"].take()
    }

    fn plans(&self, status: &str) -> Vec<Json> {
        let all = self.shell.json("kedge plans list").as_array().unwrap().clone().into_iter();
        all.filter(|own| own["status"] == status).map(|mut own| own["id"].take()).collect()
    }
}

fn faults_lose_nothing_and_a_missed_merge_is_applied(forge: &'static str, shell: Shell) {
    let mut team = Team::start(forge, shell, "kedge install infra/prod -d prod");
    // The plan's pull request is on the last page.
    let others = [2, 3].map(|number| team.push(number, "outsider", &[("README.md", &number.to_string())]));
    others.iter().for_each(|commit| team.wait_for_status(commit, "success"));

    team.api.host().faults.extend([Fault::Down, Fault::RateLimit, Fault::LostReply]);
    let commit = team.push(1, "reader", &[(NETWORK, &upstream("two"))]);
    let is_paused = || {
        team.shell.json("kedge triggers list")[0]["problem"].as_str().is_some_and(|own| own.contains(" 4"))
    };
    wait_until("the host has limited the rate", is_paused);
    team.restart(|_| ());
    team.wait_for_status(&commit, "pending");
    team.comment(1, "is not planned yet");
    assert_eq!(team.api.host().requests_while_limited, 0);

    ["reader", "outsider"].into_iter().for_each(|author| team.say(1, author, "kedge plan"));
    team.say(1, "writer", "kedge plan 0123456789");
    team.say(1, "writer", " `Kedge plan`\r\n");
    team.comment(1, r#"input: "one" -> "two""#);
    team.wait_for_status(&commit, "success");
    let [plan] = team.plans("proposed").try_into().unwrap();
    team.shell.fails(&format!("kedge plans apply {plan}")).says("has not been merged");

    team.restart(|team| team.merge(1));
    team.comment(1, "is applied");
    (0..3).for_each(|_| team.tell());
    let broken = team.push(4, "writer", &[("prod/blueprint.yaml", "node_templates: [")]);
    team.comment(4, "cannot be planned");
    team.wait_for_status(&broken, "fail");
    assert_eq!(team.says(), "two");
    let runs = team.shell.json("kedge executions list --include-system-workflows");
    let runs: Vec<_> =
        runs.as_array().unwrap().iter().map(|own| own["workflow_id"].as_str().unwrap()).collect();
    assert_eq!(runs, ["install", "plan", "plan", "update"]);
    assert_eq!(team.shell.json("kedge deployments revisions prod")[1]["merged_by"], "writer");
    assert!(team.api.host().comments.iter().all(|own| ![2, 3].contains(&own.0)));
}

#[test]
fn on_github_faults_lose_nothing_and_a_missed_merge_is_applied() {
    faults_lose_nothing_and_a_missed_merge_is_applied("github", Shell::new());
}

#[test]
fn on_gitlab_faults_lose_nothing_and_a_missed_merge_is_applied() {
    faults_lose_nothing_and_a_missed_merge_is_applied("gitlab", Shell::with_engine("tofu"));
}

#[test]
fn a_direct_push_saves_a_plan_and_a_merge_that_does_more_than_was_shown_waits() {
    let team = Team::start("github", Shell::new(), "kedge install infra/prod -d prod");
    // The first plan hangs, so only a newer push can end it.
    let real = crate::support::tool("bin/terraform");
    let hangs = "[ $1 = plan ] && grep -qs hangs main.tf && touch @ROOT@/waiting && exec sleep 100";
    team.shell.write_script("bin/terraform", &format!("{hangs}\nexec '{}' \"$@\"", real.display()));
    team.push(1, "writer", &[(NETWORK, &upstream("hangs"))]);
    wait_until("the plan is in the making", || team.shell.exists("waiting"));
    team.push(1, "writer", &[(NETWORK, &upstream("two"))]);
    team.comment(1, r#""one" -> "two""#);

    team.api.host().branch_commit =
        team.repository.commit(&[("prod/web/more.tf", "resource \"terraform_data\" \"unseen\" {}")]);
    team.tell();
    team.comment(1, "This branch lacks commits");
    let [pushed] = team.plans("pending").try_into().unwrap();
    team.shell
        .ok(&format!("kedge plans show {pushed}"))
        .says("terraform_data.unseen")
        .says(&team.api.host().branch_commit);

    team.merge(1);
    team.tell();
    team.comment(1, "it does more than the comment showed: `web: terraform_data.unseen`");
    assert_eq!(team.says(), "one");
    let [plan] = team.plans("pending").try_into().unwrap();
    team.shell.ok(&format!("kedge plans apply {plan}"));
    team.comment(1, "is applied");
    assert_eq!(team.shell.json("kedge deployments revisions prod")[1]["pull_request"], 1);
}

#[test]
fn a_merge_waits_where_approval_is_required_and_a_long_plan_is_cut_to_fit() {
    let install = "kedge apply infra/prod -d prod --require-approval --preview";
    let team = Team::start("github", Shell::new(), install);
    let long = "resource \"terraform_data\" \"long\" {\ncount = 100\ninput = join(\"\", [for n in range(100) : \"ten bytes.\"])\n}";
    team.push(1, "writer", &[("prod/network/long.tf", long)]);
    assert!(team.comment(1, "The attributes are left out").contains("terraform_data.long[99]"));
    team.merge(1);
    team.tell();
    let comment = team.comment(1, "because the deployment requires approval");
    let plan = team.plans("pending").pop().unwrap();
    assert!(comment.contains(plan.as_str().unwrap()));
    team.shell.ok(&format!("kedge plans reject {plan}"));
    team.comment(1, "its plan has been rejected");
}

#[test]
fn the_branch_keeps_one_plan_through_a_failure_a_stale_plan_and_a_revert() {
    let mut team = Team::start("github", Shell::new(), "kedge install infra/prod -d prod");
    let resource = |body: &str| format!("resource \"terraform_data\" \"new\" {{\n{body}\n}}");
    // The status comes after kedge has stored what its comment shows.
    team.wait_for_status(&team.push(1, "writer", &[("prod/web/new.tf", &resource(""))]), "success");

    // The plan looks the same with a provisioner, and the engine fails once after the merge.
    let real = crate::support::tool("bin/terraform");
    team.shell.write_script(
        "bin/terraform",
        &format!("[ -e @ROOT@/down ] && exit 1\nexec '{}' \"$@\"", real.display()),
    );
    team.restart(|team| {
        team.commit_to(
            1,
            "writer",
            &[("prod/web/new.tf", &resource("provisioner \"local-exec\" { command = \"true\" }"))],
        );
        team.merge(1);
        team.shell.write("down", "");
    });
    team.comment(1, "The merged commit cannot be planned");
    team.shell.remove("down");
    team.say(1, "writer", "kedge plan");
    team.comment(1, "the comment showed the plan of an earlier commit");

    team.shell.ok("kedge executions start reload_terraform_template -d prod -p 'node_ids=[web]' -p 'variables={name: x}'");
    team.comment(1, "the deployment has changed since its first plan");
    let [waiting] = team.plans("pending").try_into().unwrap();

    team.api.host().branch_commit = team.repository.commit(&[("prod/web/new.tf", "")]);
    team.tell();
    team.comment(1, "the plan of a later commit includes this merge");
    team.shell.fails(&format!("kedge plans apply {waiting}")).says("there is no plan");
}

#[test]
fn a_merge_that_could_not_be_planned_is_not_applied_after_its_revert() {
    let team = Team::start("github", Shell::new(), "kedge install infra/prod -d prod");
    team.push(1, "writer", &[(NETWORK, &upstream("two"))]);
    team.comment(1, "would change");
    let real = crate::support::tool("bin/terraform");
    let fails = format!("[ $1 = plan ] && grep -qs two main.tf && exit 1\nexec '{}' \"$@\"", real.display());
    team.shell.write_script("bin/terraform", &fails);
    team.merge(1);
    team.tell();
    team.comment(1, "The merged commit cannot be planned");

    let revert = team.repository.commit(&[(NETWORK, &upstream("one"))]);
    team.api.host().branch_commit = revert.clone();
    team.tell();
    wait_until("the revert has a plan, in place of more tries", || team.plans("pending").len() == 1);
    team.shell.ok(&format!("kedge plans show {}", team.plans("pending")[0])).says(&revert);
}

#[test]
fn merges_of_one_second_are_applied_in_the_order_of_their_commits() {
    let mut team = Team::start("github", Shell::new(), "kedge install infra/prod -d prod");
    let pages = "resource \"terraform_data\" \"page\" { for_each = fileset(path.module, \"*.md\") }";
    let first = team.push(1, "writer", &[("prod/web/pages.tf", pages), ("prod/web/a.md", "")]);
    // Markdown may be what a module makes resources of.
    let second = team.push(2, "writer", &[("prod/network/b.md", "")]);
    [first, second].iter().for_each(|commit| team.wait_for_status(commit, "success"));
    let _ = [1, 2].map(|number| team.comment(number, "would change"));
    team.restart(|team| {
        let now = Timestamp::now();
        for number in [2, 1] {
            team.merge(number);
            team.api.host().pulls.get_mut(&number).unwrap().updated_at = now;
        }
    });
    let _ = [1, 2].map(|number| team.comment(number, "is applied"));
}

#[test]
fn a_trigger_with_wrong_settings_is_refused() {
    let shell = Shell::new();
    write_blueprint(&shell, "web");
    shell.ok("kedge blueprints upload infra/prod && kedge deployments create -b prod && kedge secrets create key -s x");
    let create = "kedge triggers create prs -d prod --pull-requests --forge gitea --branch main";
    for (options, refusal) in [
        ("--repo git@host:o/r.git --path b.yaml --token-secret key", "must be an http(s) URL"),
        ("--repo https://host/o/r --path ../b.yaml --token-secret key", "no path inside a repository"),
        ("--repo https://host/o/r --path b.yaml --token-secret kye", "there is no secret `kye`"),
    ] {
        shell.fails(&format!("{create} {options}")).says(refusal);
    }
    let whole = format!("{create} --repo https://host/o/r --path b.yaml --token-secret key");
    shell.ok(&whole);
    shell.fails(&whole.replace("prs", "second")).says("follows pull requests through `prs`");
    shell.run(&format!("{create} --repo https://host/o/r")).exits(2).says("--path");
    shell.run("kedge triggers create prs -d prod --forge gitea").exits(2).says("--pull-requests");
}
