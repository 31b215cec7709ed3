//! Kills kedge, the engine or both at seeded random moments. Every round must end with each resource
//! that exists either in the state or named, and with a run that can be finished.
//!
//! `KEDGE_KILL_ROUNDS` and `KEDGE_KILL_SEED` give more rounds, or other ones.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use serde_json::Value as Json;

use crate::support::{Shell, sha256, wait_until};

const RESOURCES: usize = 24;

fn main_tf() -> String {
    format!(
        r#"variable "generation" {{ default = 1 }}
        resource "local_file" "f" {{
          count    = {RESOURCES}
          filename = "@ROOT@/cloud/${{var.generation}}-${{count.index}}"
          content  = "${{var.generation}}-${{count.index}}"
          provisioner "local-exec" {{ command = "sleep 0.0${{count.index % 9}}" }}
        }}"#
    )
}

#[derive(Debug, Default)]
struct Tally {
    rounds: usize,
    /// Rounds in which the kill cut the workflow short.
    interrupted: usize,
    /// Rounds that ended with something named, and the resources that existed and were only named.
    with_names: usize,
    only_named: usize,
    in_state: usize,
}

#[test]
fn terraform() {
    run_rounds("terraform");
}

#[test]
fn opentofu() {
    run_rounds("tofu");
}

fn run_rounds(engine: &'static str) {
    let setting =
        |name: &str, default: usize| std::env::var(name).map_or(default, |number| number.parse().unwrap());
    let (seed, mut tally) = (setting("KEDGE_KILL_SEED", 1), Tally::default());
    // Half of the rounds for each engine. Any nine in a row pair each workflow with each victim.
    for number in 0..setting("KEDGE_KILL_ROUNDS", 18) / 2 {
        let random = |what: &str, below: usize| {
            usize::from_str_radix(&sha256(format!("{seed} {engine} {number} {what}").as_bytes())[..7], 16)
                .unwrap()
                % below
        };
        let round = Round {
            shell: Shell::with_engine(engine),
            workflow: number % 3,
            victim: number / 3 % 3,
            random: &random,
        };
        round.play(&format!("{engine}, seed {seed}, round {number}"), &mut tally);
    }
    println!("{engine}: {tally:?}");
    assert!(tally.interrupted > 0, "no kill landed: {tally:?}");
}

struct Round<'a> {
    shell: Shell,
    workflow: usize,
    victim: usize,
    random: &'a dyn Fn(&str, usize) -> usize,
}

impl Round<'_> {
    fn play(&self, name: &str, tally: &mut Tally) {
        let shell = &self.shell;
        let (workflow, generation) = [
            ("install", "1"),
            ("reload_terraform_template -p 'variables={generation: 2}'", "2"),
            ("uninstall", "none"),
        ][self.workflow];
        shell.one_module(&main_tf(), "");
        shell.ok("kedge blueprints upload app && kedge deployments create -b app");
        if workflow != "install" {
            shell.workflow("install");
            shell.remove("engine-calls.pid");
        }
        let earlier = shell.json("kedge executions list").as_array().unwrap().len();
        self.start_and_kill(workflow);
        wait_until("the run is stored", || {
            shell.ok("kedge deployments list").code.is_some() && shell.run_folders() == 0
        });

        let state = shell.run("kedge state pull -d app -n web").stdout;
        let named = shell.properties("web")["untracked_resources"].as_array().cloned().unwrap_or_default();
        for file in shell.cloud() {
            let (of_generation, index) = file.split_once('-').unwrap();
            let is_named = of_generation == generation
                && named.iter().any(|entry| entry["address"] == format!("local_file.f[{index}]"));
            let in_state = state.contains(&format!("/cloud/{file}\""));
            assert!(in_state || is_named, "{name}: {file} is lost\n{}\n{state}", shell.read("job.log"));
            *(if in_state { &mut tally.in_state } else { &mut tally.only_named }) += 1;
        }

        let execution = shell.json("kedge executions list").get(earlier).cloned().unwrap_or(Json::Null);
        match execution["status"].as_str() {
            Some("completed") => {}
            Some("failed") => {
                let resume = format!("kedge executions resume {}", execution["id"]);
                if !named.is_empty() {
                    shell.fails(&resume).says("--force");
                }
                shell.ok(&if named.is_empty() { resume } else { format!("{resume} --force") });
            }
            None => drop(shell.workflow(workflow)),
            Some(other) => panic!("{name}: the execution is {other}"),
        }
        let mut expected: Vec<String> = (0..RESOURCES)
            .map(|index| format!("{generation}-{index}"))
            .filter(|_| generation != "none")
            .collect();
        expected.sort();
        assert_eq!(shell.cloud(), expected, "{name}");
        tally.rounds += 1;
        tally.interrupted += usize::from(execution["status"] != "completed");
        tally.with_names += usize::from(!named.is_empty());
    }

    /// In two rounds of three, the kill comes while resources are changing. Otherwise at any time.
    fn start_and_kill(&self, workflow: &str) {
        let (shell, random) = (&self.shell, self.random);
        let before = shell.cloud();
        let mut job = shell.spawn(&format!("kedge executions start -d app {workflow}"));
        let (started, delay) = (Instant::now(), Duration::from_millis(random("delay", 900) as u64));
        let (by_progress, changes) = (random("how", 3) > 0, 1 + random("changes", RESOURCES));
        while job.try_wait().unwrap().is_none() {
            let now = shell.cloud();
            let changed = now
                .iter()
                .filter(|file| !before.contains(file))
                .count()
                .max(before.len().saturating_sub(now.len()));
            if if by_progress { changed >= changes } else { started.elapsed() >= delay } {
                if self.victim != 1 {
                    kill_process(Pid::from_child(&job), Signal::KILL).unwrap();
                }
                if let Some(engine) = shell.engine_pid().filter(|_| self.victim != 0) {
                    let send = if random("group", 2) == 0 { kill_process } else { kill_process_group };
                    send(engine, Signal::KILL).ok();
                }
                break;
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        job.wait().unwrap();
    }
}
