//! `kedge serve`: who may use it, its own routes, and the runs that it owns.

mod access;
