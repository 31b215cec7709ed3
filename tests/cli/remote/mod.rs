//! The command line against a server.
//!
//! With `KEDGE_TEST_SERVED=1`, every other test's commands go to a server too. CONTRIBUTING.md says what to expect.

mod connection;
mod profiles;
mod roles;
mod transcripts;

use crate::support::Shell;

/// What goes before a command to run it with a new token. `options` follow its name.
pub fn with_token(shell: &Shell, name: &str, options: &str) -> String {
    let token = shell.ok(&format!("kedge tokens create {name} {options}")).stdout;
    format!("export KEDGE_TOKEN={};", token.trim())
}
