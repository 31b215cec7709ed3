//! Drives the built `kedge` against real Terraform, OpenTofu, git and a loopback web server.
//!
//! `make test` installs the engines and providers into `.tools/` first.

#[macro_use]
mod support;

mod across_deployments;
mod backends;
mod backup;
mod bad_input;
mod changes;
mod commands;
mod conformance;
mod crashes;
mod diagrams;
mod drift;
mod engines;
mod examples;
mod failures;
mod history;
mod interruptions;
mod lifecycle;
mod limits;
mod order;
mod private_sources;
mod random_input;
mod random_kills;
mod refresh;
mod reload;
mod retries;
mod saved_files;
mod scheduled_runs;
mod schedules;
mod secrets;
mod sources;
mod stored_formats;
mod system;
mod terminal;
mod values;
mod written_files;
