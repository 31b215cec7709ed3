//! Tests that need more of the machine than `make setup` can give, and so run under `make test-all`:
//! OpenSSH's server, and on Linux the right to mount.

#[cfg(target_os = "linux")]
mod full_disk;
mod ssh;
