//! A real Gitea on the loopback interface, with SQLite.

use std::process::Child;

use serde_json::{Value as Json, json};

use super::api::{Reply, client};
use super::temporal::spare_port;
use super::{Shell, tool, wait_until};

const PASSWORD: &str = "only-for-this-test";

pub struct Gitea {
    server: Child,
    pub url: String,
}

impl Gitea {
    /// `owner` is its administrator, who makes the other `users`.
    pub fn start(shell: &Shell, users: &[&str]) -> Self {
        let port = spare_port();
        let url = format!("http://127.0.0.1:{port}");
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
WORK_PATH = @ROOT@/gitea
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {url}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = 2
[webhook]
ALLOWED_HOST_LIST = loopback
[oauth2]
ENABLED = false
[actions]
ENABLED = false
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"
        );
        shell.write("gitea/app.ini", &settings);
        let gitea = format!("'{}' --config @ROOT@/gitea/app.ini", tool("gitea/bin/gitea").display());
        let owner = format!("--admin --username owner --password {PASSWORD} --email owner@example.com");
        shell.ok(&format!(
            "{gitea} migrate && {gitea} admin user create {owner} --must-change-password=false"
        ));
        let own = Self {
            server: shell.command(&format!("exec {gitea} web > gitea.log 2>&1")).spawn().unwrap(),
            url,
        };
        let client = client().build().unwrap();
        wait_until("Gitea listens", || client.get(format!("{}/api/healthz", own.url)).send().is_ok());
        for name in users {
            let email = format!("{name}@example.com");
            let user = json!({"username": name, "password": PASSWORD, "email": email, "must_change_password": false});
            own.ask("owner", "POST admin/users", user);
        }
        own
    }

    /// `line` is `METHOD PATH`, under the API.
    pub fn try_as(&self, user: &str, line: &str, body: &Json) -> Reply {
        let (method, path) = line.split_once(' ').unwrap();
        let request =
            client().build().unwrap().request(method.parse().unwrap(), format!("{}/api/v1/{path}", self.url));
        Reply::to(
            request
                .basic_auth(user, Some(PASSWORD))
                .header("content-type", "application/json")
                .body(body.to_string()),
        )
    }

    #[track_caller]
    pub fn ask(&self, user: &str, line: &str, body: Json) -> Json {
        let reply = self.try_as(user, line, &body);
        assert!(reply.status < 300, "{line}: {} {}", reply.status, reply.text);
        serde_json::from_str(&reply.text).unwrap_or(reply.text.into())
    }

    /// For git, with the user's login.
    pub fn remote(&self, user: &str, repository: &str) -> String {
        format!("{}/{repository}.git", self.url.replace("//", &format!("//{user}:{PASSWORD}@")))
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        self.server.kill().ok();
        self.server.wait().ok();
    }
}
