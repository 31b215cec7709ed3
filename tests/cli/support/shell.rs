//! A user's terminal: a folder, a home, one engine on PATH, and no way out to the network.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::{env, fs};

use rustix::process::Pid;
use serde_json::Value as Json;
use tempfile::TempDir;
use walkdir::WalkDir;

use super::serve::Serve;
use super::{blueprints, tool};

/// Nothing listens on the discard port, so whatever aims beyond loopback fails at once.
const DEAD_PROXY: &str = "http://127.0.0.1:9";

/// The machine's own engines must not be found, so a folder that has one is replaced by links to the rest.
static PATH_WITHOUT_ENGINES: LazyLock<String> = LazyLock::new(|| {
    let is_engine = |path: &Path| path.ends_with("terraform") || path.ends_with("tofu");
    let without_engines = |folder: PathBuf| {
        let programs: Vec<PathBuf> =
            fs::read_dir(&folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        if !programs.iter().any(|program| is_engine(program)) {
            return folder;
        }
        let links =
            Path::new(env!("CARGO_TARGET_TMPDIR")).join(super::sha256(folder.as_os_str().as_encoded_bytes()));
        fs::create_dir_all(&links).unwrap();
        for program in programs.iter().filter(|program| !is_engine(program)) {
            symlink(program, links.join(program.file_name().unwrap())).ok();
        }
        links
    };
    let folders: Vec<PathBuf> =
        env::split_paths(&env::var_os("PATH").unwrap()).map(without_engines).collect();
    env::join_paths(folders).unwrap().into_string().unwrap()
});

pub struct Shell {
    /// If this is set, commands go to it with this token, and have no home of their own.
    server: Option<(Serve, String)>,
    _folder: TempDir,
    root: PathBuf,
    pub engine: &'static str,
}

pub struct Ran {
    command: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Shell {
    pub fn new() -> Self {
        Self::with_engine("terraform")
    }

    /// The engine on PATH notes its arguments in `engine-calls`, and then becomes the real one.
    pub fn with_engine(engine: &'static str) -> Self {
        let shell = Self::at_home(engine);
        if env::var_os("KEDGE_TEST_SERVED").is_some() { shell.served() } else { shell }
    }

    fn at_home(engine: &'static str) -> Self {
        let folder = tempfile::Builder::new().prefix("kedge").tempdir().unwrap();
        let shell =
            Self { root: folder.path().canonicalize().unwrap(), _folder: folder, engine, server: None };
        let (calls, real) = (shell.path("engine-calls"), tool(&format!("bin/{engine}")));
        shell.write_script(
            &format!("bin/{engine}"),
            &format!("echo \"$*\" >> '{calls}'\necho $$ > '{calls}.pid'\nexec '{}' \"$@\"", real.display()),
        );
        symlink(env!("CARGO_BIN_EXE_kedge"), shell.path("bin/kedge")).unwrap();
        for folder in ["cloud", "user"] {
            fs::create_dir(shell.path(folder)).unwrap();
        }
        shell
    }

    /// Starts a server on the home, and sends every command to it, with an admin's token that has the user's name.
    pub fn served(mut self) -> Self {
        if self.server.is_none() {
            let token = self.ok("kedge tokens create tester --role admin").stdout.trim().to_owned();
            self.server = Some((Serve::start(&self), token));
        }
        self
    }

    pub fn server(&self) -> &Serve {
        &self.server.as_ref().unwrap().0
    }

    pub fn path(&self, relative: &str) -> String {
        self.root.join(relative).display().to_string()
    }

    /// `@ROOT@` in a text stands for this shell's folder.
    pub fn write(&self, relative: &str, text: &str) {
        self.write_bytes(relative, self.expand(text).as_bytes());
    }

    pub fn expand(&self, text: &str) -> String {
        text.replace("@ROOT@", self.root.to_str().unwrap())
    }

    pub fn write_bytes(&self, relative: &str, content: &[u8]) {
        let path = self.root.join(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn write_script(&self, relative: &str, body: &str) {
        self.write(relative, &format!("#!/bin/sh\n{body}\n"));
        fs::set_permissions(self.path(relative), fs::Permissions::from_mode(0o755)).unwrap();
    }

    #[track_caller]
    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
    }

    pub fn exists(&self, relative: &str) -> bool {
        self.root.join(relative).exists()
    }

    pub fn remove(&self, relative: &str) {
        fs::remove_file(self.path(relative)).unwrap();
    }

    /// The names in `cloud/`, where the test modules put their resources.
    pub fn cloud(&self) -> Vec<String> {
        let entries = fs::read_dir(self.path("cloud")).unwrap();
        let mut names: Vec<String> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// Writes `app/blueprint.yaml`: an engine node, then `rest`, which begins with more node templates.
    pub fn blueprint(&self, rest: &str) {
        self.blueprint_with_engine("{resource_config: {use_existing_resource: true}}", rest);
    }

    pub fn blueprint_with_engine(&self, properties: &str, rest: &str) {
        self.write("app/blueprint.yaml", &blueprints::with_engine(properties, rest));
    }

    /// One module, `web`, made of `main_tf`, with `config` added to its `resource_config`.
    pub fn one_module(&self, main_tf: &str, config: &str) {
        self.write("app/web/main.tf", main_tf);
        self.blueprint(&blueprints::module("web", &format!("source: {{location: web}}, {config}")));
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new("/bin/sh");
        command.arg("-c").arg(self.expand(line)).current_dir(&self.root).stdin(Stdio::null()).env_clear();
        command.env("PATH", format!("{}:{}", self.path("bin"), *PATH_WITHOUT_ENGINES));
        command.envs([("HOME", self.path("user")), ("KEDGE_HOME", self.path("home"))]);
        command.env("TF_CLI_CONFIG_FILE", tool("terraformrc"));
        command.envs([
            ("USER", "tester"),
            ("CHECKPOINT_DISABLE", "1"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ]);
        // Tests run side by side, so an engine's other threads would only wake each other.
        command.env("GOMAXPROCS", "1");
        command.envs([("HTTP_PROXY", DEAD_PROXY), ("HTTPS_PROXY", DEAD_PROXY), ("NO_PROXY", "127.0.0.1")]);
        if let Some((server, token)) = &self.server {
            command.env("KEDGE_SERVER", server.url()).env("KEDGE_TOKEN", token);
            // No folder can be made there, so a command that wanted a home would fail.
            command.env("KEDGE_HOME", "/dev/null/home");
        }
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let ran = Ran {
            command: line.to_owned(),
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        };
        ran.lacks("panicked at");
        ran
    }

    /// In a process group of its own, as a shell's job is. What it prints goes to `job.log`.
    pub fn spawn(&self, line: &str) -> Child {
        self.command(&format!("exec {line} > job.log 2>&1")).process_group(0).spawn().unwrap()
    }

    #[track_caller]
    pub fn ok(&self, line: &str) -> Ran {
        self.run(line).exits(0)
    }

    #[track_caller]
    pub fn fails(&self, line: &str) -> Ran {
        self.run(line).exits(1)
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Json {
        serde_json::from_str(&self.ok(&format!("{line} --json")).stdout).unwrap()
    }

    /// Runs a workflow on the deployment `app`.
    #[track_caller]
    pub fn workflow(&self, words: &str) -> Ran {
        self.ok(&format!("kedge executions start -d app {words}"))
    }

    #[track_caller]
    pub fn instance(&self, node: &str) -> Json {
        self.json(&format!("kedge node-instances list -d app -n {node} --show-secrets"))[0].take()
    }

    #[track_caller]
    pub fn properties(&self, node: &str) -> Json {
        self.instance(node)["runtime_properties"].take()
    }

    #[track_caller]
    pub fn output(&self, node: &str, name: &str) -> Json {
        self.properties(node)["outputs"][name]["value"].take()
    }

    /// `ADDRESS=ID` of each resource instance in the node's stored state, sorted.
    #[track_caller]
    pub fn ids(&self, node: &str) -> Vec<String> {
        let state = self.ok(&format!("kedge state pull -d app -n {node}")).stdout;
        let (state, mut ids): (Json, Vec<String>) = (serde_json::from_str(&state).unwrap(), Vec::new());
        for resource in state["resources"].as_array().unwrap() {
            let address = ["module", "type", "name"].iter().filter_map(|part| resource[part].as_str());
            let address = address.collect::<Vec<_>>().join(".");
            for instance in resource["instances"].as_array().unwrap() {
                let key = instance.get("index_key").map(|key| format!("[{key}]")).unwrap_or_default();
                ids.push(format!("{address}{key}={}", instance["attributes"]["id"].as_str().unwrap()));
            }
        }
        ids.sort();
        ids
    }

    pub fn last_execution(&self) -> Json {
        let list = self.json("kedge executions list");
        let id = list.as_array().unwrap().last().unwrap()["id"].as_str().unwrap();
        self.json(&format!("kedge executions get {id}"))
    }

    pub fn last_events(&self) -> Vec<Json> {
        let lines = self.ok(&format!("kedge events list {} --json", self.last_execution()["id"])).stdout;
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The subcommands that the engine has been started with since the last call.
    pub fn engine_calls(&self) -> Vec<String> {
        let calls = fs::read_to_string(self.path("engine-calls")).unwrap_or_default();
        self.write("engine-calls", "");
        calls.lines().map(|line| line.split(' ').next().unwrap().to_owned()).collect()
    }

    /// Of the engine process that was started last, and of its group.
    pub fn engine_pid(&self) -> Option<Pid> {
        Pid::from_raw(fs::read_to_string(self.path("engine-calls.pid")).ok()?.trim().parse().ok()?)
    }

    pub fn last_execution_id(&self) -> String {
        self.last_execution()["id"].as_str().unwrap().to_owned()
    }

    /// The folders of runs that are under way, or were cut short and are not stored yet.
    pub fn run_folders(&self) -> usize {
        glob::glob(&self.path("home/work/*/*/run")).unwrap().count()
    }

    /// The files of the home that hold `text` in clear, kedge's own binary aside.
    pub fn home_files_with(&self, text: &str) -> Vec<PathBuf> {
        let files = WalkDir::new(self.path("home"))
            .into_iter()
            .filter_entry(|entry| !entry.path().ends_with("tools/relays"))
            .map(Result::unwrap)
            .filter(|entry| entry.file_type().is_file());
        let holds =
            |path: &Path| fs::read(path).unwrap().windows(text.len()).any(|window| window == text.as_bytes());
        files.map(|entry| entry.into_path()).filter(|path| holds(path)).collect()
    }
}

impl Ran {
    pub fn all(&self) -> String {
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "$ {}\n{}", self.command, self.all());
        self
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(self.all().contains(text), "expected {text:?} in:\n$ {}\n{}", self.command, self.all());
        self
    }

    #[track_caller]
    pub fn lacks(&self, text: &str) -> &Self {
        assert!(
            !self.all().contains(text),
            "did not expect {text:?} in:\n$ {}\n{}",
            self.command,
            self.all()
        );
        self
    }
}
