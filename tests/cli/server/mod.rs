//! `kedge serve`: who may use it, its own routes, and the runs that it owns.

mod access;
mod confidential;
mod own_routes;
mod restarts;
mod roles;
mod scopes;
mod triggers;
