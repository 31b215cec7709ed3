//! Learns what a module's source and providers call sensitive.

use std::io::Cursor;

use serde_json::Value as Json;

use super::record::Record;
use super::session::Work;
use crate::model::{BlobId, Level, Map, Result, Secrets, SensitiveAttributes, Value};
use crate::plugin::Machine;
use crate::plugin::terraform::confidential::report_sensitive_variables;
use crate::plugin::terraform::config::Declarations;
use crate::plugin::terraform::engine::Flavor;
use crate::plugin::terraform::run::{Run, SOURCE_IN_TREE, remembered_attributes};
use crate::source::archive;

/// Conceals what `run` gives to sensitive variables, and reports their names, so that what feeds them is marked too.
pub(super) fn conceal_variables(run: &Run, secrets: &mut Secrets, published: &mut Map) {
    let read = Declarations::sensitivity(&run.workdir.module(run.snapshot), run.engine.version.flavor);
    let (names, is_whole) = read.unwrap_or_default();
    report_sensitive_variables(&names, is_whole, published);
    if names.is_empty() {
        return;
    }
    let (variables, retyped) = (&run.values.variables, run.texts_as_declared(&run.values.variables));
    let given = names.iter().flat_map(|name| {
        [variables.get(name), retyped.get(name), run.values.environment.get(&format!("TF_VAR_{name}"))]
    });
    let given = Value::from(given.flatten().cloned().collect::<Vec<_>>()).into_secret();
    secrets.learn(&given);
    run.host.conceal(&given);
}

/// Reads the providers' schemas before `work`, where the engine needs that. What keeps them from being read usually
/// stops the work too, which then has the better error. Otherwise it is no reason to refuse, say, a destroy.
pub(super) fn with_schemas(run: &mut Run, work: Work) -> Result<()> {
    let read = run.read_schemas();
    work(run)?;
    if let Err(error) = read {
        let warning = format!("sensitive attributes are recognised only by their names, since {error}");
        run.host.log(Level::Warning, &warning);
    }
    Ok(())
}

/// Returns the sensitive attributes that the instance's runs, or any other on this machine, have learnt from providers.
pub fn sensitive_attributes_of(record: Option<&Json>, machine: &Machine) -> Result<SensitiveAttributes> {
    Ok(Record::read(record)?.sensitive_attributes_at(machine))
}

impl Record {
    pub(super) fn sensitive_attributes_at(&self, machine: &Machine) -> SensitiveAttributes {
        let mut attributes = remembered_attributes(machine);
        attributes.add_all(&self.sensitive_attributes);
        attributes
    }
}

/// Returns the sensitive variables of the source that was last applied, if one was.
pub fn sensitive_variables_of(
    record: Option<&Json>,
    read_blob: impl Fn(&BlobId) -> Result<Vec<u8>>,
    machine: &Machine,
) -> Result<Option<Vec<String>>> {
    let Some(applied) = Record::read(record)?.applied else { return Ok(None) };
    let folder = machine.fetcher.temp_dir()?;
    let source = folder.path().join(SOURCE_IN_TREE);
    if let Some(surroundings) = &applied.snapshot.surroundings {
        archive::unpack(Cursor::new(read_blob(surroundings)?), folder.path())?;
    }
    archive::unpack(Cursor::new(read_blob(&applied.snapshot.archive)?), &source)?;
    Declarations::sensitive_variables(&source.join(&applied.snapshot.module), Flavor::OpenTofu).map(Some)
}
