//! Generated SSH keys and passwords.
//!
//! A secret or a file is noted in the instance's record before it is made. So a `create` that was cut
//! short can be run again, and `delete` removes only what this instance made.

mod files;
mod pair;
mod password;
mod record;
mod rsa_key;
mod secrets;

use super::Machine;
use super::fields::{Fields, forget_functions};
use crate::blueprint::Node;
use crate::model::{Answer, Error, Host, Map, Purpose, Request, Result, Value, check_id};
use record::KeyRecord;

#[derive(Clone, Copy)]
pub enum Task {
    Create(Kind),
    Delete(Kind),
}

#[derive(Clone, Copy)]
pub enum Kind {
    RsaKey,
    Password,
}

impl Task {
    pub fn named(implementation: &str) -> Option<Self> {
        let (module, function) = implementation.rsplit_once('.')?;
        let kind = match module {
            "keys.cloudify_ssh_key.operations" => Kind::RsaKey,
            "cfy_extensions.cloudify_types.password_secret" => Kind::Password,
            _ => return None,
        };
        match function {
            "create" => Some(Self::Create(kind)),
            "delete" => Some(Self::Delete(kind)),
            _ => None,
        }
    }

    pub fn check_inputs(self, inputs: &Map) -> Result<()> {
        Fields::of(inputs).allow_only(match self {
            Self::Create(Kind::RsaKey) => &rsa_key::INPUTS,
            Self::Create(Kind::Password) => &password::INPUTS,
            Self::Delete(_) => &[],
        })
    }

    pub fn run(
        self,
        request: &Request,
        machine: &Machine,
        host: &dyn Host,
        published: &mut Map,
    ) -> Result<Answer> {
        if request.purpose != Purpose::Run {
            return Ok(Answer::Nothing);
        }
        self.check_inputs(&request.inputs)?;
        let record = &mut KeyRecord::open(request, host)?;
        match self {
            Self::Create(kind) => {
                Error::all(request.unresolved.clone())?;
                let settings = &settings(&request.properties, &request.inputs);
                published.extend(match kind {
                    Kind::RsaKey => rsa_key::create(settings, request, machine, record)?,
                    Kind::Password => password::create(settings, request, machine, record)?,
                });
            }
            Self::Delete(kind) => {
                secrets::remove(machine, record)?;
                files::remove(record)?;
                record.clear()?;
                let names: &[&str] = match kind {
                    Kind::RsaKey => &rsa_key::PUBLISHED,
                    Kind::Password => &password::PUBLISHED,
                };
                published.extend(names.iter().map(|name| (*name, Value::unknown())));
            }
        }
        Ok(Answer::Nothing)
    }
}

pub fn refusals(node: &Node, properties: &Map) -> Vec<Error> {
    let refusal = |(kind, settings)| match kind {
        Kind::RsaKey => rsa_key::KeySettings::read(&settings).err(),
        Kind::Password => password::PasswordSettings::read(&settings).err(),
    };
    creations(node, properties).filter_map(refusal).collect()
}

/// Returns the secrets that the node sets, as far as their names are known before it runs.
pub fn secrets_written(node: &Node) -> Vec<String> {
    let names = |(kind, settings)| match kind {
        Kind::RsaKey => rsa_key::KeySettings::read(&settings).map(|settings| settings.secrets_named()),
        Kind::Password => {
            password::PasswordSettings::read(&settings).map(|settings| Vec::from_iter(settings.name))
        }
    };
    creations(node, &node.properties).flat_map(names).flatten().collect()
}

/// The secrets that an instance sets if its node gives them no name.
pub fn default_secrets(deployment_id: &str, instance_id: &str) -> Vec<String> {
    let pair = secrets::pair_names(&secrets::default_key_name(deployment_id, instance_id));
    pair.into_iter().chain([secrets::default_password_name(deployment_id, instance_id)]).collect()
}

/// Whether it may set secrets whose names only a run can tell.
pub fn writes_unnamed_secrets(node: &Node) -> bool {
    creations(node, &node.properties).next().is_some() && secrets_written(node).is_empty()
}

/// What the node generates, whatever its type. A setting that only a run can tell is unknown.
fn creations(node: &Node, properties: &Map) -> impl Iterator<Item = (Kind, Fields)> {
    node.operations.values().filter_map(move |operation| {
        let Task::Create(kind) = Task::named(operation.plain_implementation())? else { return None };
        let [mut properties, mut inputs] = [properties, &operation.inputs].map(Map::clone);
        properties.values_mut().chain(inputs.values_mut()).for_each(forget_functions);
        Some((kind, settings(&properties, &inputs)))
    })
}

/// An input takes the place of the property of its name.
fn settings(properties: &Map, inputs: &Map) -> Fields {
    let mut settings = properties.clone();
    settings.extend(inputs.clone());
    Fields::of(&settings)
}

/// Every node has these two properties, and they would mean what `instead` does.
fn refuse_external(settings: &Fields, instead: &str) -> Result<()> {
    let given = ["use_external_resource", "resource_id"].into_iter().filter(|name| settings.is_set(name));
    Error::all(given.map(|name| settings.error(name, "is not supported").help(format!("set `{instead}`"))))
}

/// The setting, if it is given and known.
fn integer_within(settings: &Fields, name: &str, least: i64, most: i64) -> Result<Option<i64>> {
    let read = |text: String| {
        let number = text.parse().ok().filter(|number| (least..=most).contains(number));
        number.ok_or_else(|| settings.error(name, &format!("must be an integer from {least} to {most}")))
    };
    settings.text(name)?.map(read).transpose()
}

/// The setting, which starts the name of a secret or is all of it.
fn secret_name(settings: &Fields, name: &str) -> Result<Option<String>> {
    let text = settings.text(name)?;
    let checked = text.as_deref().map_or(Ok(()), |text| check_id("secret", text));
    let span = settings.value(name).and_then(|value| value.span.as_ref());
    checked.map(|()| text).map_err(|error| error.at(span, "set here"))
}
