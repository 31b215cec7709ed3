//! A child that has kedge's own standard input and output.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::sync::atomic::{AtomicBool, Ordering};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{Pid, getpgrp};
use rustix::termios::tcgetpgrp;

use super::{Command, Exit, POLL, Watcher, locked_stdout, watch};
use crate::model::{Context, Result};

static SHARES_TERMINAL: AtomicBool = AtomicBool::new(false);

/// Whether Ctrl-C reaches a child by itself just now. Passed on by kedge too, it would arrive twice.
pub fn child_gets_interrupts() -> bool {
    SHARES_TERMINAL.load(Ordering::Relaxed)
}

pub fn run_attached(command: &Command, watcher: &mut dyn Watcher) -> Result<Exit> {
    let running = || format!("cannot run {}", command.program.display());
    // The child writes nothing to this file. It only inherits the lock that says that it is alive.
    let lock = locked_stdout(&command.files, false).context(running)?;
    fcntl_setfd(&lock, FdFlags::empty()).context(running)?;
    let mut process = command.to_process();
    // Only the terminal's foreground group may read from it.
    let is_in_foreground = File::open("/dev/tty").is_ok_and(|terminal| tcgetpgrp(terminal) == Ok(getpgrp()));
    if !is_in_foreground {
        process.process_group(0);
    }
    let mut child = process.spawn().context(running)?;
    drop(lock);
    SHARES_TERMINAL.store(is_in_foreground, Ordering::Relaxed);
    fs::write(command.files.pid(), child.id().to_string()).ok();
    let stopped = watch(&command.files, Some(Pid::from_child(&child)), watcher, || {
        std::thread::sleep(POLL);
        matches!(child.try_wait(), Ok(None))
    });
    SHARES_TERMINAL.store(false, Ordering::Relaxed);
    Ok(Exit { status: child.wait().context(running)?, stopped })
}
