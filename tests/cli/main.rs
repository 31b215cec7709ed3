//! Drives the built `kedge` against real Terraform, OpenTofu, git and a loopback web server.
//!
//! `make test` installs the engines and providers into `.tools/` first.

#[macro_use]
mod support;

mod across_deployments;
mod against_cfy;
mod backends;
mod backup;
mod bad_input;
mod blueprint_init;
mod changes;
mod checks;
mod commands;
mod conformance;
mod console;
mod crashes;
mod day_two;
mod diagrams;
mod differential;
mod doctor;
mod drift;
mod encryption;
mod engines;
mod examples;
mod failures;
mod first_steps;
mod history;
mod installing;
mod interruptions;
mod keys;
mod language;
mod lifecycle;
mod limits;
mod manual;
mod moving;
mod order;
mod passwords;
mod placement;
mod plugin_cache;
mod private_sources;
mod provisioners;
mod random_input;
mod random_kills;
mod refresh;
mod reload;
mod rest;
mod retries;
mod saved_files;
mod scheduled_runs;
mod schedules;
mod scripts;
mod secrets;
mod server;
mod settings;
mod shared_providers;
mod sources;
mod stored_formats;
mod system;
mod terminal;
mod tuning;
mod unreadable_state;
mod unsupported;
mod upkeep;
mod values;
mod written_files;
