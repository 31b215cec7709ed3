//! Headless Chromium, driven through chromedriver's W3C WebDriver API.

use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::{env, fs};

use reqwest::blocking::Client;
use rustix::process::{Pid, Signal, geteuid, kill_process_group};
use serde_json::{Value as Json, json};

use super::api::{Reply, client};
use super::{Shell, wait_until};

/// What WebDriver calls the id of an element.
const ELEMENT: &str = "element-6066-11e4-a52e-4f735466cecf";
const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

pub struct Browser {
    driver: Child,
    client: Client,
    /// The URL that commands are under.
    session: String,
}

impl Browser {
    /// Its profile is in the shell's folder.
    pub fn start(shell: &Shell, runs_scripts: bool) -> Self {
        let (chromium, log) = (on_path("chromium"), shell.path("chromedriver.log"));
        let mut driver = Command::new(on_path("chromedriver"));
        driver.arg("--port=0").env("HOME", shell.path("user")).process_group(0);
        let driver = driver.stdout(fs::File::create(&log).unwrap()).stderr(Stdio::null()).spawn().unwrap();
        let mut browser = Self { driver, client: client().build().unwrap(), session: String::new() };
        let port = || {
            Some(
                fs::read_to_string(&log)
                    .ok()?
                    .split_once("successfully on port ")?
                    .1
                    .split_once('.')?
                    .0
                    .to_owned(),
            )
        };
        wait_until("chromedriver listens", || port().is_some());
        browser.session = format!("http://127.0.0.1:{}/session", port().unwrap());

        let mut args = Vec::from(FLAGS.map(str::to_owned));
        args.push(format!("--user-data-dir={}", shell.path("profile")));
        // Chromium does not start as root with its sandbox.
        args.extend(geteuid().is_root().then(|| "--no-sandbox".to_owned()));
        let settings =
            json!({"profile.managed_default_content_settings.javascript": if runs_scripts { 1 } else { 2 }});
        let wanted = json!({"goog:chromeOptions": {"binary": chromium, "args": args, "prefs": settings}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let session = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.session += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    /// Waits until there is a link or a button with these words.
    pub fn click(&self, words: &str) {
        let named = format!("[normalize-space() = '{words}' or @aria-label = '{words}']");
        self.act(&format!("//a{named} | //button[not(@disabled)]{named}"), "click", json!({}));
    }

    /// Answers the page's question with yes.
    pub fn confirm(&self) {
        wait_until("the page asks", || self.send("/alert/accept", json!({})).status == 200);
    }

    pub fn fill(&self, label: &str, text: &str) {
        self.act(
            &format!("//*[@id = //label[starts-with(., '{label}')]/@for]"),
            "value",
            json!({"text": text}),
        );
    }

    /// Until something that matches the CSS selector has this text in it.
    pub fn wait_for(&self, selector: &str, text: &str) {
        let script = "return [...document.querySelectorAll(arguments[0])].some(e => e.textContent.includes(arguments[1]))";
        let ask = || self.send("/execute/sync", json!({"script": script, "args": [selector, text]}));
        wait_until(&format!("{selector} has {text:?}"), || ask().json()["value"] == true);
    }

    pub fn evaluate(&self, expression: &str) -> Json {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []}))
    }

    /// A script's errors, and what the content security policy has blocked.
    pub fn errors(&self) -> Json {
        self.post("/se/log", json!({"type": "browser"}))
    }

    /// A page may replace the element between finding and using it, so both are tried again.
    fn act(&self, xpath: &str, action: &str, body: Json) {
        wait_until(&format!("there is {xpath}"), || {
            let found = self.send("/element", json!({"using": "xpath", "value": xpath})).json();
            let id = found["value"][ELEMENT].as_str();
            id.is_some_and(|id| self.send(&format!("/element/{id}/{action}"), body.clone()).status == 200)
        });
    }

    #[track_caller]
    fn post(&self, path: &str, body: Json) -> Json {
        self.send(path, body).is(200).json()["value"].take()
    }

    fn send(&self, path: &str, body: Json) -> Reply {
        Reply::to(self.client.post(format!("{}{path}", self.session)).body(body.to_string()))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let page =
                self.client.get(format!("{}/source", self.session)).send().and_then(|page| page.text());
            eprintln!("The page:\n{}", page.unwrap_or_default());
        }
        self.client.delete(&self.session).send().ok();
        kill_process_group(Pid::from_child(&self.driver), Signal::KILL).ok();
        self.driver.wait().ok();
    }
}

fn on_path(program: &str) -> PathBuf {
    let folders = env::var_os("PATH").unwrap();
    let found = env::split_paths(&folders).map(|folder| folder.join(program)).find(|path| path.is_file());
    found.unwrap_or_else(|| {
        panic!("{program} is not on PATH: on Debian, install chromium and chromium-driver")
    })
}
