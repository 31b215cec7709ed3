//! Drives the built `kedge` against real Terraform, OpenTofu, git and a loopback web server.
//!
//! `make test` installs the engines and providers into `.tools/` first.

#[macro_use]
mod support;

mod backends;
mod bad_input;
mod commands;
mod conformance;
mod engines;
mod examples;
mod failures;
mod interruptions;
mod lifecycle;
mod limits;
mod order;
mod random_input;
mod refresh;
mod reload;
mod saved_files;
mod secrets;
mod sources;
mod terminal;
mod values;
