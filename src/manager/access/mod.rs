//! Access to the home: tokens, triggers, secrets, and the audit trail of who has changed what.

mod audit;
mod scopes;
pub(super) mod secrets;
pub(super) mod tokens;
pub(super) mod triggers;
