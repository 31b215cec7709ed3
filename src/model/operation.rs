//! An operation is a function from a request to an outcome.
//!
//! Both are plain data, and all else that an operation needs goes through `Host`. So the code that
//! runs one cannot tell whether the store is in this process or across a network.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    BlobId, DeploymentKey, Drift, Error, InstanceFacts, Level, Map, Preview, Result, ScriptContext,
    SecretEdit, SecretFacts, ShownActions, Value,
};

/// Everything that a plugin is given to run one operation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    pub purpose: Purpose,
    pub task: TaskId,
    /// The user has said to go past what kedge would otherwise stop at.
    pub force: bool,
    /// The user has dealt with the untracked resources.
    #[serde(default)]
    pub accepts_untracked: bool,
    #[serde(rename = "directions")]
    pub options: OperationOptions,
    pub deployment: DeploymentKey,
    pub deployment_id: String,
    pub instance_id: String,
    /// This is the number of resources that the instance has, even if no state is stored.
    pub resources: usize,
    pub implementation: String,
    /// This is set only for a script, or a function of an uploaded plugin, that is to run.
    #[serde(rename = "occasion")]
    pub script_context: Option<ScriptContext>,
    #[serde(default)]
    pub plugin_context: Option<Box<super::PluginContext>>,
    /// The node's properties, evaluated just now. One that could not be is unknown.
    pub properties: Map,
    /// This says why a property could not be evaluated. It fails only an operation that needs the properties, which a
    /// destroy does not.
    pub unresolved: Option<Error>,
    /// The properties of the node at the other end, for a relationship's operation. Otherwise
    /// those of the node that it runs on, if it needs them.
    pub peer_properties: Option<Map>,
    pub inputs: Map,
    /// These are the inputs with their functions as written, for an operation that keeps them for later.
    pub written_inputs: Map,
    /// The archive of the blueprint's files. For a node that an update has removed, those that it had before.
    pub blueprint: BlobId,
    /// The latest engine state of the instance.
    pub state: Option<BlobId>,
    /// This is the latest state that was checkpointed as `Applied`. Drift is measured from it.
    pub baseline: Option<BlobId>,
    /// What the plugin last noted about the instance. Only the plugin reads it.
    pub record: Option<serde_json::Value>,
}

impl Request {
    /// All that has been evaluated for it, and so may hold secrets.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        [&self.properties, &self.inputs]
            .into_iter()
            .chain(&self.peer_properties)
            .map(|values| values.clone().into())
    }
}

/// Why an operation is called, which decides whether it may change anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// Before any node is touched: fetch and check what can be known already, and change nothing.
    /// Values that come from other nodes are unknown.
    Prepare,
    Run,
    /// Say what it would do, as `Answer::Preview`, and change nothing. Values that come from other nodes are as their
    /// plans foresee them, or else unknown.
    Plan,
    /// Say where its state would be, as `Answer::Location`, and change nothing. Values that come from nodes
    /// that are not installed are unknown.
    Locate,
    /// After the process that ran it has died: store what it left, and change nothing else. The request
    /// has no inputs. `ErrorKind::Busy` says that it is still going on.
    Recover,
}

/// What a workflow tells an operation beside its inputs.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct OperationOptions {
    pub when: When,
    pub targets: Vec<String>,
    pub replace: Vec<String>,
    pub allow_protected: bool,
    /// During a heal, the operation may create and change resources, but not destroy or replace them.
    pub only_mends: bool,
    /// During a rollback, a removed resource that kedge did not create is forgotten, and not destroyed.
    #[serde(default)]
    pub rolls_back: bool,
    /// Whether its plan also goes into the runtime properties.
    pub shows_plan: bool,
    /// This is what a change that is not stored yet will do to the plugin's record.
    pub amendment: Option<serde_json::Value>,
    /// This is what the operation's `Preview` saved, in the plan that is being applied.
    pub saved: Option<serde_json::Value>,
    /// This is true if that plan shows what the operation does. It is false for an operation that the plan defers.
    pub is_cleared: bool,
    /// This is set when a plan is being applied, and has no engine plan for the operation that still fits.
    #[serde(default)]
    pub shown: Option<ShownActions>,
    /// This is set if `saved` rests on what other nodes were expected to pass on. If that has not come true, the
    /// operation is planned again, and judged by this.
    #[serde(default)]
    pub fallback: Option<ShownActions>,
    #[serde(default)]
    pub upstream: Upstream,
    #[serde(default)]
    pub planned_reads: PlannedReads,
    /// In a plan: an earlier operation of the same plan destroys the instance.
    #[serde(default)]
    pub is_destroyed_first: bool,
    /// In a plan: another node may read from the instance, and so needs `Preview::foreseen`.
    #[serde(default)]
    pub has_readers: bool,
    /// This is the source that another deployment runs, to be applied in place of fetching the latest.
    #[serde(default)]
    pub promoted: Option<serde_json::Value>,
    #[serde(default)]
    pub at_commit: Option<super::BranchCommit>,
    /// This is what the moves of a change that is not stored yet will make of the instance's state.
    #[serde(default)]
    pub state_ahead: Option<serde_json::Value>,
    #[serde(default)]
    pub passed_down: PassedDown,
    /// For a Component, this is its deployment's part of the plan that is being applied. Only the manager reads it.
    #[serde(skip)]
    pub child_plan: Option<serde_json::Value>,
}

/// The choices of an update or an uninstall that hold for the deployments of its Components too.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PassedDown {
    pub skip_install: bool,
    pub skip_uninstall: bool,
    pub skip_reinstall: bool,
    pub install_first: bool,
    pub ignore_failure: bool,
}

/// In a plan, says whether a request has values from nodes that are about to change, in rising order of doubt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlannedReads {
    #[default]
    None,
    Certain,
    /// One of those nodes has only a preview that may not come true.
    Uncertain,
}

/// What has become of the instances that one waits for, directly or not, since it was last applied.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Upstream {
    #[default]
    Unchanged,
    Changed,
    /// In a plan: one of them has changes, is deferred, or runs a script.
    WillChange,
}

/// When an apply is run. Only `Always` fetches again a source whose location is unchanged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum When {
    #[default]
    Always,
    IfChanged,
    IfChangedOrDrifted,
}

/// What an operation can do to infrastructure.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    None,
    Applies,
    Destroys,
    Repairs,
    /// It can do anything, so a plan can only say that it would run.
    Unforeseeable,
}

impl OperationOptions {
    pub fn names_addresses(&self) -> bool {
        !self.targets.is_empty() || !self.replace.is_empty()
    }
}

/// Identifies a task within an execution. It is the same for each retry and resume, so that an operation can tell what
/// it has done already.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TaskId {
    pub execution_id: String,
    pub key: String,
}

/// What a plugin returns from one operation.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Outcome {
    /// These are stored over the instance's runtime properties, key by key, whether or not `result` is an error.
    /// An unknown value removes its key.
    pub runtime_properties: Map,
    pub result: Result<Answer>,
}

/// What an operation has found out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    #[default]
    Nothing,
    Drift(Vec<Drift>),
    /// The check found this drift. The text says what it could not look at, and why.
    PartialDrift(Vec<Drift>, String),
    Preview(Box<Preview>),
    /// This says where the instance's state would be. Only the plugin reads it.
    Location(serde_json::Value),
    /// This describes the files of an export. Only the plugin reads it.
    Export(serde_json::Value),
    /// What a script has returned.
    Returned(Value),
    /// A plugin has changed what these instances stand for, and asks that their `poststart` reads it again.
    RepeatPoststart(Vec<String>),
}

/// Something that must outlast a crash of the operation.
pub enum Checkpoint<'a> {
    State(StateVersion<'a>),
    /// The latest state is kedge's own doing, and no mere reading of the world. Drift is measured from it.
    Applied,
    Record(&'a serde_json::Value),
    /// This records the number of resources, in place of a state that is not to be stored.
    Resources(usize),
    /// This claims a place in a backend. It is refused if another instance has its state there.
    Claim(Option<&'a StateClaim>),
}

/// Identifies, by hashes of the backend's settings, the place where a state is kept.
#[derive(Clone, Serialize, Deserialize)]
pub struct StateClaim {
    pub place: BlobId,
    /// This hashes only some of the settings. An instance that has not run since an upgrade holds its state under it.
    pub partial: BlobId,
}

/// One version of an engine's state file, as it is handed to the store.
pub struct StateVersion<'a> {
    pub content: &'a [u8],
    pub lineage: &'a str,
    pub serial: u64,
    /// This is the number of managed resource instances.
    pub resources: usize,
    /// This is true if the engine is still at work. The operation's next version then replaces this one.
    pub interim: bool,
}

/// All that an operation may ask of kedge while it runs, whether in this process or on a worker.
pub trait Host: Sync {
    fn log(&self, level: Level, message: &str);

    /// Keeps the secrets in `value` out of this operation's events and errors. The host
    /// knows those of the request already.
    fn conceal(&self, value: &Value);

    /// Returns once the checkpoint is on disk.
    fn checkpoint(&self, checkpoint: Checkpoint<'_>) -> Result<()>;

    fn read_blob(&self, id: &BlobId) -> Result<Vec<u8>>;

    fn write_blob(&self, content: &[u8]) -> Result<BlobId>;

    /// Evaluates runtime functions, as for the request's inputs.
    fn evaluate(&self, value: &Value) -> Result<Value>;

    /// The value is marked secret, and concealed.
    fn read_secret(&self, key: &str) -> Result<Option<Value>>;

    fn write_secret(&self, key: &str, value: &str) -> Result<()>;

    /// Deleting a secret that is not there is no error.
    fn delete_secret(&self, key: &str) -> Result<()>;

    /// The other deployments in which a live node has set or taken the secret.
    fn others_with_secret(&self, key: &str) -> Result<Vec<String>>;

    /// Lists the secrets without their values.
    fn list_secrets(&self) -> Result<Vec<SecretFacts>>;

    /// Returns false if the key is taken and may not be replaced. The value is concealed.
    fn edit_secret(&self, edit: &SecretEdit) -> Result<bool>;

    /// Describes any instance of the deployment. The next two methods also take any instance.
    fn instance(&self, id: &str) -> Result<InstanceFacts>;

    /// Returns the properties evaluated just now, and conceals their secrets.
    fn node_properties(&self, instance_id: &str) -> Result<Map>;

    /// Returns the runtime properties as they are now, and conceals their secrets.
    fn runtime_properties(&self, instance_id: &str) -> Result<Map>;

    /// Stores at once what differs between `before` and `after`, over what others have stored meanwhile,
    /// and marks the secrets in those keys. Only for the operation's own instance and its peer.
    fn edit_runtime_properties(&self, instance_id: &str, before: &Map, after: &Map) -> Result<()>;

    /// Once the operation is to stop, returns how long to wait for that before using force.
    fn stop_requested(&self) -> Option<Duration>;
}
