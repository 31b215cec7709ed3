//! A `kedge serve` on a shell's home, on a port of its own, or a worker of one.

use std::fs;
use std::process::{Child, ExitStatus};
use std::sync::atomic::{AtomicUsize, Ordering};

use rustix::process::{Pid, Signal, kill_process};

use super::{Shell, wait_until};

pub struct Serve {
    process: Child,
    log: String,
}

impl Serve {
    /// Returns once it listens.
    pub fn start(shell: &Shell) -> Self {
        Self::start_with(shell, "--listen 127.0.0.1:0")
    }

    pub fn start_with(shell: &Shell, options: &str) -> Self {
        Self::launch(shell, &format!("USER=server exec kedge serve {options}"), "Listening on ")
    }

    /// Returns once it has logged `greeting`.
    pub fn launch(shell: &Shell, line: &str, greeting: &str) -> Self {
        static STARTED: AtomicUsize = AtomicUsize::new(0);
        let log = shell.path(&format!("serve-{}.log", STARTED.fetch_add(1, Ordering::Relaxed)));
        let line = format!("{line} 2> '{log}'");
        let server = Self { process: shell.command(&line).spawn().unwrap(), log };
        server.wait_for(greeting);
        server
    }

    /// Its whole lines.
    pub fn log(&self) -> String {
        let mut log = fs::read_to_string(&self.log).unwrap_or_default();
        log.truncate(log.rfind('\n').unwrap_or(0));
        log
    }

    pub fn url(&self) -> String {
        self.log().split_once("Listening on ").unwrap().1.lines().next().unwrap().to_owned()
    }

    /// `HOST:PORT`.
    pub fn address(&self) -> String {
        self.url().split_once("//").unwrap().1.to_owned()
    }

    pub fn count(&self, text: &str) -> usize {
        self.log().matches(text).count()
    }

    pub fn wait_for(&self, text: &str) {
        self.wait_for_times(text, 1);
    }

    pub fn wait_for_times(&self, text: &str, times: usize) {
        wait_until(&format!("the server has logged {text:?} {times} times"), || self.count(text) >= times);
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.process), signal).unwrap();
    }

    pub fn wait(&mut self) -> ExitStatus {
        wait_until("the server ends", || self.process.try_wait().unwrap().is_some());
        self.process.wait().unwrap()
    }
}

impl Drop for Serve {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
        if std::thread::panicking() {
            eprintln!("The server's log:\n{}", self.log());
        }
    }
}
