//! The life of several pull requests on a real Gitea.

use serde_json::{Value as Json, json};

use crate::pull_requests::{DOWNSTREAM, upstream, write_blueprint};
use crate::support::git::Repository;
use crate::support::gitea::Gitea;
use crate::support::serve::Serve;
use crate::support::{Shell, wait_until};

const REPO: &str = "repos/owner/infra";

struct Team {
    gitea: Gitea,
    clone: Repository,
    shell: Shell,
}

impl Team {
    /// Pushes a branch from `main` as `user`, to their fork if they are no `writer`. Returns the commit.
    fn push(&self, user: &str, branch: &str, files: &[(&str, &str)]) -> String {
        if self.clone.git(&["branch", "--list", branch]).is_empty() {
            self.clone.git(&["fetch", &self.gitea.remote("owner", "owner/infra"), "main"]);
            self.clone.git(&["branch", branch, "FETCH_HEAD"]);
        }
        self.clone.git(&["checkout", branch]);
        let (commit, to) = (self.clone.commit(files), if user == "writer" { "owner" } else { user });
        self.clone.git(&["push", &self.gitea.remote(user, &format!("{to}/infra")), branch]);
        commit
    }

    fn open(&self, user: &str, head: &str) -> u64 {
        let pull = json!({"title": head, "head": head, "base": "main"});
        self.gitea.ask(user, &format!("POST {REPO}/pulls"), pull)["number"].as_u64().unwrap()
    }

    fn merge(&self, number: u64) -> String {
        let merge = || {
            self.gitea.try_as("writer", &format!("POST {REPO}/pulls/{number}/merge"), &json!({"Do": "merge"}))
        };
        wait_until("Gitea has merged it", || merge().status == 200);
        self.get(&format!("pulls/{number}"))["merge_commit_sha"].as_str().unwrap().to_owned()
    }

    fn get(&self, path: &str) -> Json {
        self.gitea.ask("owner", &format!("GET {REPO}/{path}"), json!({}))
    }

    fn comments(&self, number: u64) -> Vec<String> {
        let all = self.get(&format!("issues/{number}/comments")).as_array().unwrap().clone().into_iter();
        all.filter(|own| own["user"]["login"] == "bot")
            .map(|own| own["body"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Waits until kedge's one comment has this text.
    fn comment(&self, number: u64, text: &str) -> String {
        wait_until(&format!("#{number} says {text}"), || self.comments(number).concat().contains(text));
        let [comment] = self.comments(number).try_into().unwrap();
        comment
    }

    fn wait_for_status(&self, commit: &str, state: &str) {
        let now = || self.get(&format!("commits/{commit}/status"))["statuses"][0]["status"].clone();
        wait_until(&format!("{commit} is {state}"), || now() == state);
    }

    fn plans(&self, status: &str) -> usize {
        self.shell
            .json("kedge plans list")
            .as_array()
            .unwrap()
            .iter()
            .filter(|own| own["status"] == status)
            .count()
    }
}

#[test]
fn pull_requests_are_planned_held_merged_and_reported_on_gitea() {
    let shell = Shell::new();
    let gitea = Gitea::start(&shell, &["bot", "writer", "outsider"]);
    gitea.ask("owner", "POST user/repos", json!({"name": "infra", "default_branch": "main"}));
    for (user, permission) in [("bot", "admin"), ("writer", "write")] {
        gitea.ask("owner", &format!("PUT {REPO}/collaborators/{user}"), json!({"permission": permission}));
    }
    let token = json!({"name": "kedge", "scopes": ["write:repository", "write:issue", "read:user"]});
    let token = gitea.ask("bot", "POST users/bot/tokens", token)["sha1"].take();
    let (clone, repo) = (Repository::init(shell.path("infra")), format!("{}/owner/infra", gitea.url));
    write_blueprint(&shell, &format!("git::{repo}.git//modules/network?ref=main"));
    clone.commit(&[("modules/network/main.tf", &upstream("one"))]);
    clone.git(&["push", &gitea.remote("owner", "owner/infra"), "main"]);
    gitea.ask("outsider", &format!("POST {REPO}/forks"), json!({}));

    shell.ok(&format!("kedge install infra/prod -d prod && kedge secrets create git-token -s {token}"));
    let options = format!(
        "--forge gitea --repo {repo} --path prod/blueprint.yaml --branch main --token-secret git-token"
    );
    let (server, trigger) = (
        Serve::start(&shell),
        shell.json(&format!("kedge triggers create prs -d prod --pull-requests {options}")),
    );
    let hook = json!({"url": server.url() + trigger["path"].as_str().unwrap(), "content_type": "json", "secret": trigger["secret"]});
    let hook = json!({"type": "gitea", "active": true, "events": ["push", "pull_request", "issue_comment"], "config": hook});
    gitea.ask("owner", &format!("POST {REPO}/hooks"), hook);
    let team = Team { gitea, clone, shell };
    let (shell, network) = (&team.shell, "modules/network/main.tf");
    let says = || shell.json("kedge deployments outputs prod")["says"]["value"].take();

    // The Module from the same branch is taken from the commit, and the plan reaches the one that reads it.
    let commit = team.push("writer", "first", &[(network, &upstream("draft"))]);
    let first = team.open("writer", "first");
    let comment = team.comment(first, &commit[..10]);
    assert!(
        comment.contains("`web`: `terraform_data.it` is replaced") && !comment.contains("draft"),
        "{comment}"
    );
    team.wait_for_status(&commit, "success");
    let commit = team.push("writer", "first", &[(network, &upstream("two"))]);
    team.comment(first, &commit[..10]);
    assert_eq!(says(), "one");

    let readme = team.push("writer", "docs", &[("README.md", "Words."), ("app/main.go", "package main")]);
    let docs = team.open("writer", "docs");
    team.wait_for_status(&readme, "success");

    let marked =
        "resource \"terraform_data\" \"more\" { for_each = toset([\"`@owner #1 <img src=x> [a](//b)\"]) }";
    team.push("writer", "second", &[("prod/web/more.tf", marked)]);
    let second = team.open("writer", "second");
    let comment = team.comment(second, "1 to add");
    let page = team.gitea.ask(
        "owner",
        "POST markdown",
        json!({"Text": comment, "Mode": "comment", "Context": "/owner/infra"}),
    );
    let page = page.as_str().unwrap();
    assert!(
        page.contains("<details") && !page.contains("<img") && page.matches("<a ").count() == 1,
        "{page}"
    );

    // A fork's code is planned only when a writer says so, and only at that commit.
    let runs = |name: &str| {
        format!("data \"local_file\" \"it\" {{ filename = \"main.tf\" }}\noutput \"{name}\" {{ value = 1 }}")
    };
    let executions =
        || shell.json("kedge executions list --include-system-workflows").as_array().unwrap().len();
    let (before, commit) = (executions(), team.push("outsider", "fork", &[("prod/web/fork.tf", &runs("a"))]));
    let fork = team.open("outsider", "outsider:fork");
    team.comment(fork, "is not planned yet");
    let ask = |user| {
        team.gitea.ask(user, &format!("POST {REPO}/issues/{fork}/comments"), json!({"body": "kedge plan"}))
    };
    ask("outsider");
    team.wait_for_status(&commit, "pending");
    ask("writer");
    team.comment(fork, "output.a");
    let commit = team.push("outsider", "fork", &[("prod/web/fork.tf", &runs("b"))]);
    team.comment(fork, &format!("kedge plan {commit}"));
    assert_eq!(executions(), before + 1);
    team.gitea.ask("outsider", &format!("PATCH {REPO}/pulls/{fork}"), json!({"state": "closed"}));
    team.comment(fork, "its plans are dropped");
    wait_until("only the open ones have plans", || team.plans("proposed") == 2);

    let merged = team.merge(first);
    team.comment(first, "is applied");
    team.wait_for_status(&merged, "success");
    assert_eq!(says(), "two");
    let revision = shell.json("kedge deployments revisions prod --descending")[0].take();
    assert_eq!(
        json!([revision["commit"], revision["pull_request"], revision["merged_by"]]),
        json!([merged, first, "writer"])
    );
    shell.ok("kedge audit list").says(&format!("commit {merged}, pull request #{first}, merged by writer"));
    team.comment(second, "This branch lacks commits");

    let failing = format!(
        "{DOWNSTREAM}resource \"terraform_data\" \"bad\" {{\nprovisioner \"local-exec\" {{ command = \"echo in-the-log; false\" }}\n}}"
    );
    team.push("writer", "third", &[("prod/web/main.tf", &failing)]);
    let third = team.open("writer", "third");
    team.comment(third, "terraform_data.bad");
    let merged = team.merge(third);
    assert!(!team.comment(third, "has failed to apply").contains("in-the-log"));
    team.wait_for_status(&merged, "failure");
    assert_eq!((team.comments(docs).len(), team.plans("pending")), (0, 0));
}
