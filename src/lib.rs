//! kedge runs Cloudify blueprints whose nodes are Terraform or OpenTofu modules.
//!
//! The product is the `kedge` command; `docs/architecture.md` is the tour of this code.

mod api;
mod blueprint;
mod calendar;
mod cli;
mod client;
mod executor;
mod forge;
mod home;
mod manager;
mod model;
mod plugin;
mod process;
mod server;
mod source;
mod store;
mod temporal;
mod text;
mod worker;
mod workflow;

pub use cli::run;
