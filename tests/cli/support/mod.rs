//! What the tests share: a shell with its own kedge home, and the real parts around it.

pub mod api;
pub mod archives;
pub mod blueprints;
pub mod browser;
pub mod git;
pub mod gitea;
pub mod http;
pub mod moto;
pub mod serve;
mod shell;
pub mod state_server;
pub mod temporal;
pub mod tls;
pub mod webhook;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use blueprints::{FILE_MODULE, module};
pub use shell::{Ran, Shell};

/// Makes a test of each engine out of `fn name(shell: Shell)`.
macro_rules! on_both_engines {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn terraform() {
                super::$name($crate::support::Shell::with_engine("terraform"));
            }

            #[test]
            fn opentofu() {
                super::$name($crate::support::Shell::with_engine("tofu"));
            }
        }
    )+};
}

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn tool(path: &str) -> PathBuf {
    let path = project(".tools").join(path);
    assert!(
        path.exists(),
        "{} is missing: run the tests with `make test` or `make test-all`",
        path.display()
    );
    path
}

pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn sha256(content: &[u8]) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(content))
}

/// The keys of a JSON object, sorted.
pub fn keys(object: &serde_json::Value) -> Vec<&str> {
    let mut keys: Vec<&str> = object.as_object().expect("an object").keys().map(String::as_str).collect();
    keys.sort_unstable();
    keys
}
