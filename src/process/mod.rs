//! Starts, watches and stops a child process. This is the only place that spawns one.
//!
//! A child gets its own process group and writes to files, never pipes. So Ctrl-C reaches it only
//! through kedge, once, and it runs on unharmed if kedge dies.

mod stop;
mod tail;

use std::ffi::OsString;
use std::fs::{File, TryLockError};
use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use crate::model::{Context, Result};
use stop::Stopper;
use tail::Tail;

const POLL: Duration = Duration::from_millis(20);
const BUSY_RETRIES: usize = 50;

pub struct Command {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub folder: PathBuf,
    /// Laid over kedge's own environment, in order. `None` removes a variable.
    pub environment: Vec<(OsString, Option<OsString>)>,
    pub stdout: PathBuf,
    pub stderr: PathBuf,
}

pub trait Watcher {
    /// A line of standard output.
    fn line(&mut self, line: &str);

    /// Called every few milliseconds. Once it returns false, the child is stopped.
    fn keep_going(&mut self) -> bool;
}

pub struct Exit {
    pub status: ExitStatus,
    /// Whether the watcher asked for it.
    pub stopped: bool,
}

pub fn run(command: &Command, watcher: &mut dyn Watcher) -> Result<Exit> {
    let running = || format!("cannot run {}", command.program.display());
    let mut child = spawn(command).context(running)?;
    let pid = Pid::from_child(&child);
    tracing::debug!(pid = child.id(), program = %command.program.display(), args = ?command.args, "started");

    let (ended, has_ended) = mpsc::channel();
    std::thread::spawn(move || {
        // Left unreaped, the child keeps its id, so no signal below can reach a stranger.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        while matches!(waitid(WaitId::Pid(pid), options), Err(rustix::io::Errno::INTR)) {}
        ended.send(()).ok();
    });

    let mut output = Tail::new(&command.stdout);
    let mut stopper = Stopper::new(pid);
    while has_ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
        output.read_lines(|line| watcher.line(line));
        if !watcher.keep_going() || stopper.has_begun() {
            stopper.advance();
        }
    }
    output.finish(|line| watcher.line(line));

    // After a clean exit, what is left was started on purpose, by a provisioner.
    if stopper.has_begun() || !stop::exited_cleanly(pid) {
        stop::kill_group(pid);
    }
    let status = child.wait().context(running)?;
    tracing::debug!(pid = child.id(), %status, "ended");
    Ok(Exit { status, stopped: stopper.has_begun() })
}

/// Whether a child that was given `stdout` is still alive, whoever started it.
pub fn is_writing_to(stdout: &Path) -> bool {
    File::open(stdout).is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

fn spawn(command: &Command) -> io::Result<Child> {
    let stdout = File::create(&command.stdout)?;
    // The child inherits this lock with the file, and holds it for exactly as long as it lives.
    stdout.lock()?;
    let mut process = std::process::Command::new(&command.program);
    process.args(&command.args).current_dir(&command.folder).process_group(0);
    process.stdin(Stdio::null()).stdout(stdout).stderr(File::create(&command.stderr)?);
    for (name, value) in &command.environment {
        match value {
            Some(value) => process.env(name, value),
            None => process.env_remove(name),
        };
    }
    // A program that was just unpacked can still be open in another thread's half-started child.
    for _ in 0..BUSY_RETRIES {
        match process.spawn() {
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => std::thread::sleep(POLL),
            spawned => return spawned,
        }
    }
    process.spawn()
}
