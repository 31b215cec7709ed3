//! Offers an operation to the workers with its tag, until one has claimed it.

use std::time::{Duration, Instant};

use super::supervisor::POLL;
use crate::executor::Job;
use crate::model::{Error, Host, Level, Result};
use crate::store::{DispatchStatus, RemoteOperation};

/// It is offered again and again, since a ticket is lost with a worker that dies before its claim.
const PAUSE: Duration = Duration::from_secs(2);
const TIME_TO_CLAIM: Duration = Duration::from_secs(6);

/// Returns the ticket. Workers that are merely busy are waited for without a limit.
pub fn until_claimed(job: &Job, order: &RemoteOperation, host: &dyn Host) -> Result<String> {
    let (Job { store, workers, .. }, tag) = (job, &order.tag);
    let (temporal, ticket) = (workers.temporal(tag)?, uuid::Uuid::new_v4().to_string());
    store.add_dispatch(&ticket, order)?;
    let (mut next_offer, mut hindered_since, mut has_told) = (Instant::now(), None, false);
    let first_offer = Instant::now();
    while store.dispatch(&ticket)?.is_some_and(|dispatch| dispatch.status == DispatchStatus::Waiting) {
        let mut reason_to_give_up = job.stop.is_requested().then(Error::cancelled);
        if reason_to_give_up.is_none() && Instant::now() >= next_offer {
            let began = Instant::now();
            let hindrance = temporal
                .offer(&ticket, tag, workers.lost_after)
                .and_then(|()| check_served(job, tag, first_offer.elapsed()))
                .err();
            hindered_since = hindrance.as_ref().map(|_| hindered_since.unwrap_or(began));
            next_offer = Instant::now() + PAUSE;
            let seconds = workers.wait.as_secs();
            match hindrance.zip(hindered_since.map(|since| since.elapsed())) {
                Some((error, waited)) if waited >= workers.wait => {
                    reason_to_give_up = Some(error.within(format!("after waiting {seconds} s")));
                }
                Some((error, waited)) if waited >= PAUSE && !std::mem::replace(&mut has_told, true) => {
                    host.log(Level::Warning, &format!("{}; waiting for up to {seconds} s", error.message()));
                }
                _ => {}
            }
        }
        if let Some(error) = reason_to_give_up
            && store.delete_dispatch(&ticket, DispatchStatus::Waiting)?
        {
            temporal.withdraw(&ticket, "no worker has claimed it").ok();
            return Err(error);
        }
        std::thread::sleep(POLL);
    }
    Ok(ticket)
}

fn check_served(job: &Job, tag: &str, unclaimed_for: Duration) -> Result<()> {
    let serving: Vec<_> = job.store.workers()?.into_iter().filter(|worker| worker.serves(tag)).collect();
    if let Some(worker) = serving.first() {
        if unclaimed_for < TIME_TO_CLAIM || serving.iter().any(|worker| !worker.heartbeat.tickets.is_empty())
        {
            return Ok(());
        }
        return Err(Error::new(format!(
            "the worker `{}` is idle, yet has not taken the operation",
            worker.name
        ))
        .help("give it the server's `temporal.address` and `temporal.namespace`"));
    }
    Err(Error::new(format!("no worker serves the tag `{tag}`"))
        .help(format!(
            "with `kedge serve` running on this home, start one: kedge worker --server URL --tag {tag}"
        ))
        .help("see `kedge workers list`"))
}
