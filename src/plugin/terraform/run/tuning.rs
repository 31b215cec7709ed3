//! Settings that spare the engine and its providers work, and change nothing that they do.

use std::num::NonZeroUsize;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::model::Map;

/// From here on the settings of Go's runtime would cost much memory, or leave a long plan on one core.
const LARGE_STATE: usize = 2 << 20;

static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get));
static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// For one engine command, which counts as running for as long as this lives.
pub struct Tuning {
    state_size: usize,
    others_running: usize,
}

impl Tuning {
    pub fn begin(state_size: usize) -> Self {
        Self { state_size, others_running: RUNNING.fetch_add(1, Ordering::Relaxed) }
    }

    /// None of those that the user has set, for kedge or in the node's `environment`.
    pub fn variables(&self, environment: &Map) -> impl Iterator<Item = (&'static str, &'static str)> {
        let is_set = |start: &str| {
            environment.names().any(|name| name.starts_with(start))
                || std::env::vars_os().any(|(name, _)| name.to_string_lossy().starts_with(start))
        };
        let is_small = self.state_size < LARGE_STATE;
        [
            // Engines and providers spend up to half their time collecting garbage.
            (is_small && !is_set("GOGC")).then_some(("GOGC", "400")),
            // With every core taken, more threads only wake each other.
            (is_small && self.others_running >= *CORES && !is_set("GOMAXPROCS"))
                .then_some(("GOMAXPROCS", "1")),
            // A provider traces every call, for the engine to parse and throw away.
            (!is_set("TF_LOG")).then_some(("TF_LOG_SDK", "off")),
        ]
        .into_iter()
        .flatten()
    }
}

impl Drop for Tuning {
    fn drop(&mut self) {
        RUNNING.fetch_sub(1, Ordering::Relaxed);
    }
}
