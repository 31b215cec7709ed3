//! Asking a run to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// Long enough for an engine that still answers to write its state.
const PATIENCE_IN_A_HURRY: Duration = Duration::from_secs(3);
const STOP_POLL: Duration = Duration::from_millis(50);

/// A shared request for a run to stop. Asking again changes nothing.
#[derive(Clone, Default)]
pub struct Stop {
    requested: Arc<AtomicBool>,
    hurried: Arc<AtomicBool>,
    parent: Option<Arc<Stop>>,
}

impl Stop {
    /// Stops when this one does, and can also be stopped alone.
    pub fn child(&self) -> Self {
        Self { parent: Some(Arc::new(self.clone())), ..Self::default() }
    }

    pub fn request(&self) {
        self.requested.store(true, Ordering::Relaxed);
    }

    /// Takes the same steps, with a shorter wait.
    pub fn hurry(&self) {
        self.hurried.store(true, Ordering::Relaxed);
        self.request();
    }

    pub fn is_requested(&self) -> bool {
        self.requested.load(Ordering::Relaxed)
            || self.parent.as_ref().is_some_and(|parent| parent.is_requested())
    }

    pub(super) async fn until_requested(&self) {
        while !self.is_requested() {
            tokio::time::sleep(STOP_POLL).await;
        }
    }

    pub(super) fn patience(&self, usual: Duration) -> Duration {
        let usual = self.parent.as_ref().map_or(usual, |parent| parent.patience(usual));
        if self.hurried.load(Ordering::Relaxed) { usual.min(PATIENCE_IN_A_HURRY) } else { usual }
    }
}
