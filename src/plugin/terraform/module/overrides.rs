//! What reloads lay over a Module's properties.

use serde::{Deserialize, Serialize};

use super::origin::{LOGIN_KEYS, Origin, checked_source};
use super::placement::Placement;
use super::record::Record;
use super::settings::{Values, checked_environment};
use crate::model::{Data, Host, Map, Request, Result, Value};
use crate::plugin::fields::{Fields, as_text};
use crate::source;

/// Stored with their functions as written, so that a secret given to a reload is read anew each time.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Overrides {
    pub source: Option<Map>,
    pub source_path: Option<String>,
    pub variables: Map,
    pub environment: Map,
    #[serde(default)]
    pub placement: Option<Placement>,
}

/// The inputs of `terraform.reload`. An apply is a reload with none.
pub struct Reload {
    pub overrides: Overrides,
    pub destroy_previous: bool,
    /// False while preparing, if the source depends on another node.
    pub origin_is_known: bool,
}

impl Overrides {
    /// What a reload adds to the environment is most often a login, and so counts as a secret.
    pub fn evaluated(&self, host: &dyn Host) -> Result<Self> {
        self.evaluated_by(&|value| host.evaluate(value))
    }

    fn evaluated_by(&self, evaluate: &dyn Fn(&Value) -> Result<Value>) -> Result<Self> {
        let mut evaluated = self.clone();
        let maps =
            [&mut evaluated.variables, &mut evaluated.environment].into_iter().chain(&mut evaluated.source);
        let maps = maps.chain(evaluated.placement.as_mut().map(|placement| &mut placement.backend));
        for value in maps.flat_map(Map::values_mut) {
            *value = evaluate(value)?;
        }
        evaluated.environment.values_mut().for_each(|value| value.secret = true);
        Ok(evaluated)
    }

    /// Everything that may hold a secret.
    pub fn to_value(&self) -> Value {
        let maps = [&self.variables, &self.environment].into_iter().chain(&self.source);
        let maps = maps.chain(self.placement.as_ref().map(|placement| &placement.backend));
        Data::List(maps.map(|map| map.clone().into()).collect()).into()
    }
}

impl Reload {
    /// `force` is Cloudify's way past a stored plan. kedge compares with none, so it changes nothing.
    pub const INPUTS: &[&str] =
        &["source", "source_path", "variables", "environment_variables", "destroy_previous", "force"];

    pub const IMPORT_INPUTS: &[&str] =
        &["source", "source_path", "variables", "environment_variables", "resource_address", "resource_id"];

    /// Lays the request's inputs over what earlier reloads set.
    pub fn read(request: &Request, earlier: &Overrides, host: &dyn Host) -> Result<Self> {
        let inputs = Fields::of(&request.inputs);
        // Where the whole map comes from a function, only its result has entries to keep.
        let as_written = |name: &str, checked: Map| {
            let written = request.written_inputs.get(name).and_then(Value::as_map);
            written.filter(|written| written.names().eq(checked.names())).cloned().unwrap_or(checked)
        };
        let mut overrides = earlier.clone();
        if inputs.is_known("source") && inputs.is_set("source") {
            overrides.source =
                Some(match inputs.value("source").filter(|source| source.as_str().is_some()) {
                    Some(location) => {
                        source_at(location, Origin::read(&request.properties, &earlier.evaluated(host)?)?)
                    }
                    None => as_written("source", checked_source(&inputs)?),
                });
        }
        overrides.source_path = inputs.text("source_path")?.or(overrides.source_path);
        overrides.variables.extend(as_written("variables", inputs.map("variables")?));
        overrides.environment.extend(as_written(
            "environment_variables",
            checked_environment(&inputs, "environment_variables")?,
        ));
        Ok(Self {
            overrides,
            destroy_previous: inputs.flag("destroy_previous")?,
            origin_is_known: inputs.is_known("source") && inputs.is_known("source_path"),
        })
    }
}

/// Whether a Module's `properties`, with what reloads have set, now give it other values than it was applied with.
pub fn has_other_values(
    record: Option<&serde_json::Value>,
    properties: &Map,
    evaluate: &dyn Fn(&Value) -> Result<Value>,
) -> Result<bool> {
    let Record { applied: Some(applied), overrides, .. } = Record::read(record)? else { return Ok(false) };
    let mut properties = properties.clone();
    for value in properties.values_mut() {
        *value = evaluate(value)?;
    }
    Ok(!applied.values.gives_the_same_as(&Values::read(&properties, &overrides.evaluated_by(evaluate)?)?))
}

/// A bare location keeps the current login, but only for the same server.
fn source_at(location: &Value, current: Option<Origin>) -> Map {
    let same_server = |origin: &Origin| source::same_origin(&as_text(&origin.location()), &as_text(location));
    let login = current.filter(same_server).into_iter().flat_map(|origin| origin.source);
    let mut source: Map = login.filter(|(key, _)| LOGIN_KEYS.contains(&key.text.as_str())).collect();
    source.insert("location", location.clone());
    source
}
