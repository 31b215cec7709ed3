//! Runs the schedules: each occurrence that is due gets a thread.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, Instant};

use super::Log;
use super::background::Background;
use super::runs::{self, headline};
use crate::executor::{Stop, Unwatched};
use crate::manager::{Claim, Manager, Reserved};
use crate::model::{Context, DeploymentKey, Error, Result, STACK};

pub const TICK: Duration = Duration::from_millis(200);
/// How long a deployment is passed over, so that it does not keep a place from the others.
const PAUSE_WHEN_BUSY: Duration = Duration::from_secs(1);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(10);

/// Returns when the server ends and the last run has.
pub fn run(manager: &Manager, background: &Background, stop: &Stop) {
    let log = background.log;
    thread::scope(|scope| {
        let mut running: HashMap<DeploymentKey, ScopedJoinHandle<Duration>> = HashMap::new();
        let mut paused: HashMap<DeploymentKey, Instant> = HashMap::new();
        background.every(TICK, "start what is due", || {
            for (deployment, thread) in running.extract_if(|_, thread| thread.is_finished()) {
                paused.insert(deployment, Instant::now() + thread.join().unwrap_or(PAUSE_AFTER_ERROR));
            }
            paused.retain(|_, until| *until > Instant::now());
            let (mut asked, mut errors) = (HashSet::new(), Vec::new());
            for due in manager.schedules().due_occurrences()? {
                if running.len() >= manager.schedules().most_scheduled_runs() {
                    break;
                }
                let deployment = due.deployment;
                if running.contains_key(&deployment)
                    || paused.contains_key(&deployment)
                    || !asked.insert(deployment)
                {
                    continue;
                }
                let start = |reserved| {
                    let work = move || {
                        run_one(manager, reserved, stop, log).unwrap_or_else(|error| {
                            log(&format!("error: {error}"));
                            PAUSE_AFTER_ERROR
                        })
                    };
                    thread::Builder::new()
                        .stack_size(STACK)
                        .spawn_scoped(scope, work)
                        .context(|| "cannot start a thread")
                };
                match manager.schedules().reserve(&due).and_then(|reserved| reserved.map(start).transpose()) {
                    Ok(thread) => running.extend(thread.map(|thread| (deployment, thread))),
                    Err(error) => errors.push(error),
                }
            }
            Error::all(errors)
        });
    });
}

/// Returns how long to pass its deployment over.
fn run_one(manager: &Manager, reserved: Reserved, stop: &Stop, log: Log) -> Result<Duration> {
    let Some((stored, claim)) = manager.schedules().claim(reserved)? else { return Ok(Duration::ZERO) };
    let say = |what: String| log(&format!("{}/{}: {what}", stored.deployment_id, stored.schedule.name));
    let workflow = &stored.schedule.workflow_id;
    match claim {
        Claim::Gone => {}
        Claim::Busy => return Ok(PAUSE_WHEN_BUSY),
        Claim::Skipped(reason) => say(format!("skipped: {reason}")),
        Claim::Failed(error) => say(format!("{workflow} failed to start: {}", headline(&error))),
        Claim::Started(started) => {
            let manager = manager.acting_for(&stored.schedule.created_by, &stored.deployment_id)?;
            runs::run(&manager, *started, Arc::new(Unwatched), stop.child(), &say)?;
        }
    }
    Ok(Duration::ZERO)
}
