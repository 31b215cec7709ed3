//! Tests that need more of the machine than `make setup` can give, and so run under `make test-all`:
//! the AWS provider and moto, the checkers, an old engine, OpenSSH's server, Temporal, Terragrunt, Chromium, and on
//! Linux the right to mount and a library that is preloaded.

mod adoption;
mod aws_access;
mod aws_drift;
mod aws_example;
mod aws_previews;
mod checks;
mod console;
#[cfg(target_os = "linux")]
mod full_disk;
#[cfg(target_os = "linux")]
mod io_faults;
mod lfs;
pub mod manual;
mod old_engine;
mod plugins;
mod power_cut;
mod pull_requests;
mod relay;
mod s3_backend;
mod ssh;
mod workers;
