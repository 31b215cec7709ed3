//! kedge runs Cloudify blueprints whose nodes are Terraform or OpenTofu modules.
//!
//! The product is the `kedge` command; `docs/architecture.md` is the tour of this code.

mod blueprint;
mod model;
mod source;
