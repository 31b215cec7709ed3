//! The vocabulary that every other folder shares. Nothing here imports from the rest of the crate.

mod bytes;
mod commit;
mod diff;
mod drift;
mod error;
mod event;
mod globs;
mod ids;
mod instance;
mod locking;
mod mask;
mod operation;
mod package;
mod preview;
mod quoting;
pub mod remote;
mod role;
mod scope;
mod script_context;
mod sensitive_attributes;
mod shown;
mod span;
mod status;
mod suggest;
mod text;
mod value;
mod withheld;

pub use bytes::Bytes;
pub use commit::{BranchCommit, Provenance};
pub use diff::{Change, ChangeKind, Difference, changes, exact_differences, real_differences};
pub use drift::{
    Cause, Deviation, Drift, DriftReport, DriftStatus, NodeDrift, Remediation, RemediationStatus,
};
pub use error::{Context, Diagnostic, Error, ErrorKind, Reason, Result};
pub use event::{Event, EventKind, Level, Origin, time_text};
pub use globs::{Globs, without_keys};
pub use ids::{BlobId, DeploymentKey, TENANT, check_id, new_instance_id};
pub use instance::{Instance, Link};
pub use locking::locked;
pub use mask::{MASK, Secrets, URL_ESCAPED, without_password};
pub use operation::{
    Answer, Checkpoint, Effect, Host, OperationOptions, Outcome, PassedDown, PlannedReads, Purpose, Request,
    StateClaim, StateVersion, TaskId, Upstream, When,
};
pub use package::{ListedInstance, Package, PluginContext, PluginImport, PluginTypes};
pub use preview::{
    ChangedRead, Counts, Foreseen, Loss, PlanDocuments, PlanOutcome, Preview, ResourceDiff, SpeculativePlan,
    Upgrade,
};
pub use quoting::{ascii_json_quoted, in_backticks, one_line, python_quoted};
pub use role::Role;
pub use scope::Scope;
pub use script_context::{InstanceFacts, LinkFacts, ScriptContext, SecretEdit, SecretFacts, is_a_check};
pub use sensitive_attributes::SensitiveAttributes;
pub use shown::ShownActions;
pub use span::{SourceFile, Span};
pub use status::{ExecutionStatus, InstanceState};
pub use suggest::{closest, counted, listing, suggestion};
pub use text::decode_text;
pub use value::{
    Data, Integer, Key, Map, Mark, Reveal, STACK, Value, WITHHELD, decide, from_deep_json, without_marks,
};
pub use withheld::{headline, public_text};
