//! Starts, watches and stops a child process.
//!
//! A child gets its own process group and writes to files, never pipes. So Ctrl-C reaches it only
//! through kedge, once, and it runs on unharmed if kedge dies. A later kedge can then adopt it.

mod attached;
mod group;
mod presence;
mod stop;
mod tail;

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use rustix::fs::OFlags;
use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};

use crate::model::{Context, Result};
pub use attached::{child_gets_interrupts, run_attached};
pub use presence::Presence;
pub use stop::Manner;
use stop::Stopper;
use tail::Tail;

const POLL: Duration = Duration::from_millis(20);
const BUSY_RETRIES: usize = 50;
/// No child inherits these.
pub const OWN_SECRETS: [&str; 2] = ["KEDGE_SECRET_KEY", "KEDGE_TOKEN"];

/// A child process to start: its program, arguments, folder, environment and output files.
pub struct Command {
    pub program: PathBuf,
    pub args: Vec<OsString>,
    pub folder: PathBuf,
    /// These are laid over kedge's own environment, in order. `None` removes a variable.
    pub environment: Vec<(OsString, Option<OsString>)>,
    pub files: Files,
}

/// What a child leaves on disk: one path, with an extension for each kind.
#[derive(Clone)]
pub struct Files(pub PathBuf);

/// Follows a running child's output, and decides when to stop it.
pub trait Watcher {
    /// Receives a line of standard output.
    fn line(&mut self, line: &str);

    /// This is called every few milliseconds. Once it returns a `Manner`, the child is stopped.
    fn should_stop(&mut self) -> Option<Manner>;

    /// Whether what a child that failed by itself has left in its group is meant to live on.
    fn spares_group(&self) -> bool {
        false
    }

    /// Whether each line must be on the disk before the child goes on, so that it outlasts a power cut.
    fn needs_durable_output(&self) -> bool {
        false
    }
}

/// A watcher that does nothing, for a child that answers at once.
pub struct Unwatched;

impl Watcher for Unwatched {
    fn line(&mut self, _: &str) {}

    fn should_stop(&mut self) -> Option<Manner> {
        None
    }
}

/// How a child process ended.
pub struct Exit {
    pub status: ExitStatus,
    /// This is true if the watcher asked for the child to be stopped.
    pub stopped: bool,
}

/// A child that has outlived the kedge that started it.
pub struct Survivor {
    pub files: Files,
    stdout: File,
}

impl Files {
    pub fn stdout(&self) -> PathBuf {
        self.0.with_extension("out")
    }

    pub fn stderr(&self) -> PathBuf {
        self.0.with_extension("err")
    }

    fn pid(&self) -> PathBuf {
        self.0.with_extension("pid")
    }

    /// How much of `stdout` has been handed to a watcher, so that no later kedge hands it over again.
    fn read_so_far(&self) -> PathBuf {
        self.0.with_extension("read")
    }

    /// For a child that has ended with no kedge to watch it: the lines that no watcher has been given.
    pub fn unread_lines(&self, each: impl FnMut(&str)) {
        Tail::new(&self.stdout(), self.read_so_far()).finish(each);
    }

    /// Made when the child is interrupted, so that no later kedge does it again.
    fn interrupted(&self) -> PathBuf {
        self.0.with_extension("interrupted")
    }

    pub fn was_interrupted(&self) -> Result<bool> {
        self.interrupted().try_exists().context(|| format!("cannot read {}", self.interrupted().display()))
    }

    /// The child, if it is still alive, whoever started it.
    pub fn survivor(&self) -> Result<Option<Survivor>> {
        let find = || {
            let stdout = match File::open(self.stdout()) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
                opened => opened?,
            };
            match stdout.try_lock_shared() {
                Ok(()) => Ok(None),
                Err(TryLockError::WouldBlock) => Ok(Some(Survivor { files: self.clone(), stdout })),
                Err(TryLockError::Error(error)) => Err(error),
            }
        };
        find().context(|| format!("cannot read {}", self.stdout().display()))
    }

    fn read_pid(&self) -> Option<Pid> {
        Pid::from_raw(fs::read_to_string(self.pid()).ok()?.parse().ok().filter(|pid| *pid > 1)?)
    }

    /// Kills what a dead child has left in its group. Its id may have been used again since, so the
    /// group counts as the child's only if a member works under `folder`.
    pub fn kill_orphans(&self, folder: &Path) {
        if let Some(leader) = self.read_pid().filter(|leader| group::works_under(*leader, folder)) {
            group::kill(leader);
        }
    }
}

pub fn run(command: &Command, watcher: &mut dyn Watcher) -> Result<Exit> {
    let running = || format!("cannot run {}", command.program.display());
    let mut child = spawn(command, watcher.needs_durable_output()).context(running)?;
    let pid = Pid::from_child(&child);
    // Without this file a later kedge can still wait for the child, though not stop it.
    fs::write(command.files.pid(), child.id().to_string()).ok();
    tracing::debug!(pid = child.id(), program = %command.program.display(), args = ?command.args, "started");

    let (ended, has_ended) = mpsc::channel();
    std::thread::spawn(move || {
        // Left unreaped, the child keeps its id, so no signal can reach a stranger.
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        let status = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(pid), options));
        ended.send(matches!(status, Ok(Some(status)) if status.exit_status() == Some(0))).ok();
    });
    let mut clean = false;
    let stopped = watch(&command.files, Some(pid), watcher, || match has_ended.recv_timeout(POLL) {
        Err(RecvTimeoutError::Timeout) => true,
        ended => {
            clean = ended == Ok(true);
            false
        }
    });
    // After a clean exit, what is left was started on purpose, by a provisioner or a script.
    if stopped || !(clean || watcher.spares_group()) {
        group::kill(pid);
    }
    let status = child.wait().context(running)?;
    tracing::debug!(pid = child.id(), %status, "ended");
    Ok(Exit { status, stopped })
}

/// Watches a child whose own kedge has died, to its end.
pub fn adopt(Survivor { files, stdout }: &Survivor, watcher: &mut dyn Watcher) {
    let pid = files.read_pid();
    let stopped = watch(files, pid, watcher, || {
        std::thread::sleep(POLL);
        stdout.try_lock_shared().is_err()
    });
    pid.filter(|_| stopped).into_iter().for_each(group::kill);
}

/// `lives_on` takes a moment to answer.
fn watch(
    files: &Files,
    pid: Option<Pid>,
    watcher: &mut dyn Watcher,
    mut lives_on: impl FnMut() -> bool,
) -> bool {
    let mut output = Tail::new(&files.stdout(), files.read_so_far());
    let mut stopper = Stopper::new(files.interrupted());
    while lives_on() {
        if let Some(child) = pid {
            stopper.advance(child, watcher.should_stop());
        }
        output.read_lines(|line| watcher.line(line));
        // There the child's own writes stop at the drive's cache.
        if cfg!(target_os = "macos") && watcher.needs_durable_output() {
            output.sync();
        }
    }
    output.finish(|line| watcher.line(line));
    stopper.has_begun()
}

impl Command {
    fn to_process(&self) -> std::process::Command {
        let mut process = std::process::Command::new(&self.program);
        process.args(&self.args).current_dir(&self.folder);
        OWN_SECRETS.iter().for_each(|name| _ = process.env_remove(name));
        for (name, value) in &self.environment {
            match value {
                Some(value) => process.env(name, value),
                None => process.env_remove(name),
            };
        }
        process
    }
}

/// The child inherits the lock with the file, and holds it for exactly as long as it lives.
fn locked_stdout(files: &Files, is_durable: bool) -> io::Result<File> {
    // A new file each time: a process that the last child left may still hold the old one's lock.
    for stale in [files.stdout(), files.read_so_far(), files.pid(), files.interrupted()] {
        fs::remove_file(stale).ok();
    }
    let flags = if is_durable { OFlags::SYNC } else { OFlags::empty() }.bits().cast_signed();
    let stdout =
        File::options().write(true).create(true).truncate(true).custom_flags(flags).open(files.stdout())?;
    stdout.lock().map(|()| stdout)
}

fn spawn(command: &Command, is_durable: bool) -> io::Result<Child> {
    let stdout = locked_stdout(&command.files, is_durable)?;
    // So that the child can go on saying what it does when the disk is full.
    #[cfg(target_os = "linux")]
    rustix::fs::fallocate(&stdout, rustix::fs::FallocateFlags::KEEP_SIZE, 0, 1 << 20).ok();
    let mut process = command.to_process();
    process
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(stdout)
        .stderr(File::create(command.files.stderr())?);
    // A program that was just unpacked can still be open in another thread's half-started child.
    for _ in 0..BUSY_RETRIES {
        match process.spawn() {
            Err(error) if error.kind() == io::ErrorKind::ExecutableFileBusy => std::thread::sleep(POLL),
            spawned => return spawned,
        }
    }
    process.spawn()
}
