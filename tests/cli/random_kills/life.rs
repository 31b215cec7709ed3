//! One deployment from install to uninstall, with a kill in each run. Each round sets the next one up.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value as Json;

use super::table::Tally;
use crate::support::state_server::StateServer;
use crate::support::{Shell, module, sha256, wait_until};

const RESOURCES: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Backend {
    Kedge,
    Http,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Install,
    Update,
    PlansApply,
    Reload,
    Rollback,
    Uninstall,
}

pub const KINDS: [Kind; 6] =
    [Kind::Install, Kind::Update, Kind::PlansApply, Kind::Reload, Kind::Rollback, Kind::Uninstall];

impl Kind {
    /// Each run replaces every file with one of this generation.
    fn generation(self) -> Option<usize> {
        match self {
            Self::Install | Self::Rollback => Some(1),
            Self::Update => Some(2),
            Self::PlansApply => Some(3),
            Self::Reload => Some(4),
            Self::Uninstall => None,
        }
    }
}

pub struct Life {
    shell: Shell,
    _server: Option<StateServer>,
    seed: usize,
    number: usize,
    generation: Option<usize>,
    /// The id of the newest execution before this round's.
    last_execution: Json,
}

impl Life {
    pub fn new(engine: &'static str, backend: Backend, seed: usize, number: usize) -> Self {
        let (shell, server) =
            (Shell::with_engine(engine), (backend == Backend::Http).then(StateServer::start));
        shell.write(
            "app/web/main.tf",
            &format!(
                r#"variable "generation" {{}}
                resource "local_file" "f" {{
                  count    = {RESOURCES}
                  filename = "@ROOT@/cloud/${{var.generation}}-${{count.index}}"
                  content  = "${{var.generation}}-${{count.index}}"
                }}"#
            ),
        );
        let address = server.as_ref().map(|server| server.url("/web"));
        let backend = address.map(|url| format!("backend: {{name: http, options: {{address: '{url}'}}}}"));
        let config = "source: {location: web}, variables: {generation: {get_input: generation}}";
        // With one thread, the engine and its provider use less of the processor for the same work.
        let config = format!("{config}, environment_variables: {{GOMAXPROCS: '1'}}");
        let web = module("web", &format!("{config}, {}", backend.unwrap_or_default()));
        shell.blueprint(&(web + "inputs:\n  generation: {type: integer, default: 1}\n"));
        shell.ok("kedge blueprints upload app && kedge deployments create -b app");
        Self { shell, _server: server, seed, number, generation: None, last_execution: Json::Null }
    }

    pub fn play(&mut self, kind: Kind) -> Tally {
        let name = format!("seed {}, deployment {}, {kind:?}", self.seed, self.number);
        self.start_and_kill(kind);
        let execution = self.once_stored();
        let shell = &self.shell;
        let is_cut_short = execution["status"] != "completed";
        let named = shell.properties("web")["untracked_resources"].as_array().cloned().unwrap_or_default();
        let mut tally = Tally {
            rounds: 1,
            interrupted: is_cut_short.into(),
            with_names: (!named.is_empty()).into(),
            ..Tally::default()
        };

        let state = shell.run("kedge state pull -d app -n web").stdout;
        for file in shell.cloud() {
            let (generation, index) = file.split_once('-').unwrap();
            if state.contains(&format!("/cloud/{file}\"")) {
                tally.in_state += 1;
                continue;
            }
            let is_named = generation.parse().ok() == kind.generation()
                && named.iter().any(|entry| entry["address"] == format!("local_file.f[{index}]"));
            if !is_named {
                eprintln!("{name}: {file} is lost\n{}\n{state}", shell.read("job.log"));
            }
            *(if is_named { &mut tally.only_named } else { &mut tally.lost }) += 1;
            // This is what the error tells a user to do.
            shell.remove(&format!("cloud/{file}"));
        }

        let is_undone = is_cut_short && self.finish(kind, &execution, !named.is_empty());
        if !is_undone {
            self.generation = kind.generation();
        }
        let files = |generation| (0..RESOURCES).map(move |index| format!("{generation}-{index}"));
        let mut expected: Vec<String> = self.generation.into_iter().flat_map(files).collect();
        expected.sort();
        assert_eq!(self.shell.cloud(), expected, "{name}, after {execution}\n{}", self.shell.read("job.log"));
        tally
    }

    fn random(&self, kind: Kind, what: &str, below: usize) -> usize {
        let hash = sha256(format!("{} {} {kind:?} {what}", self.seed, self.number).as_bytes());
        usize::from_str_radix(&hash[..7], 16).unwrap() % below
    }

    fn command(&self, kind: Kind) -> String {
        match kind {
            Kind::Install => "kedge executions start install -d app".to_owned(),
            Kind::Update => "kedge deployments update app -i generation=2".to_owned(),
            Kind::PlansApply => {
                format!("kedge plans apply {}", self.shell.json("kedge plan app -i generation=3")["id"])
            }
            Kind::Reload => {
                "kedge executions start reload_terraform_template -d app -p 'variables={generation: 4}'"
                    .to_owned()
            }
            Kind::Rollback => "kedge rollback app --to 1".to_owned(),
            Kind::Uninstall => "kedge executions start uninstall -d app".to_owned(),
        }
    }

    /// In three rounds of four, the kill comes while resources are changing. Otherwise it comes at any time.
    fn start_and_kill(&mut self, kind: Kind) {
        let command = self.command(kind);
        self.last_execution = self.newest_execution()["id"].take();
        let (shell, random) = (&self.shell, |what, below| self.random(kind, what, below));
        // Twelve deployments in a row pair each kind of run with each victim, engine and backend.
        let (kills_kedge, kills_engine) =
            [(true, true), (true, false), (false, true)][(self.number + kind as usize) % 3];
        let before = shell.cloud();
        let most_changes = before.len() + kind.generation().map_or(0, |_| RESOURCES);
        let changes = (random("how", 4) > 0).then(|| 1 + random("changes", most_changes));
        let (delay, kills_group) =
            (Duration::from_millis(random("delay", 500) as u64), random("group", 2) == 0);

        shell.write("engine-calls.pid", "");
        let (mut job, started) = (shell.spawn(&command), Instant::now());
        while job.try_wait().unwrap().is_none() {
            let is_time = changes.map_or(started.elapsed() >= delay, |changes| {
                let now = shell.cloud();
                before.len() + now.len() - 2 * now.iter().filter(|file| before.contains(file)).count()
                    >= changes
            });
            if is_time && (kills_kedge || shell.engine_pid().is_some()) {
                if kills_kedge {
                    kill_process(Pid::from_child(&job), Signal::KILL).unwrap();
                }
                if let Some(engine) = shell.engine_pid().filter(|_| kills_engine) {
                    let send = if kills_group { kill_process_group } else { kill_process };
                    send(engine, Signal::KILL).ok();
                }
                break;
            }
            std::thread::sleep(Duration::from_millis(3));
        }
        job.wait().unwrap();
    }

    fn newest_execution(&self) -> Json {
        self.shell.json("kedge executions list").as_array_mut().unwrap().pop().unwrap_or_default()
    }

    /// The execution of the killed run, or null if it had none yet. Any command stores what a killed run has left.
    fn once_stored(&self) -> Json {
        let mut execution = Json::Null;
        wait_until("the run is stored", || {
            execution = self.newest_execution();
            let is_stored = self.shell.run_folders() == 0;
            if !is_stored {
                // Each look starts a kedge, which would take the processor from an engine that is still at work.
                std::thread::sleep(Duration::from_millis(150));
            }
            is_stored
        });
        if execution["id"] == self.last_execution { Json::Null } else { execution }
    }

    /// Goes on as a user would. Returns whether that has undone the run, rather than finished it.
    fn finish(&self, kind: Kind, execution: &Json, has_names: bool) -> bool {
        let shell = &self.shell;
        if execution.is_null() {
            shell.ok(&self.command(kind));
            return false;
        }
        assert_eq!(execution["status"], "failed");
        // A run that was killed before it began its change leaves nothing to roll back.
        let is_unfinished = || {
            let revisions = shell.json("kedge deployments revisions app");
            revisions.as_array().unwrap().iter().any(|revision| revision["note"].is_string())
        };
        let rolls_back = matches!(kind, Kind::Update | Kind::PlansApply | Kind::Rollback)
            && self.random(kind, "way on", 2) == 0
            && is_unfinished();
        let command = match rolls_back {
            true => "kedge rollback app".to_owned(),
            false => format!("kedge executions resume {}", execution["id"]),
        };
        let ran = shell.run(&command);
        if has_names {
            ran.exits(1).says("--force");
            shell.ok(&format!("{command} --force"));
        } else if ran.all().contains("nothing to resume") {
            shell.ok(&self.command(kind));
        } else {
            ran.exits(0);
        }
        rolls_back && kind != Kind::Rollback
    }
}
