//! Who may reach the home, what they can be given, and what they have done: tokens, triggers, secrets and the audit trail.

mod audit;
pub(super) mod secrets;
pub(super) mod tokens;
pub(super) mod triggers;
