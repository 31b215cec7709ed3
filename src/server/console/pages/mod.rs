//! The handlers: a file for each page, with the actions that it offers.

pub mod audit;
pub mod blueprints;
pub mod deployment;
pub mod deployments;
pub mod drift;
pub mod execution;
pub mod executions;
pub mod inputs;
pub mod labels;
pub mod login;
pub mod plan;
pub mod plans;
pub mod revisions;
pub mod schedules;
pub mod scheduling;
pub mod states;
pub mod workers;
pub mod workflows;
