//! Keeps generated values in secrets, and never replaces or removes one that someone else has set.

use std::fs::File;

use super::record::KeyRecord;
use crate::model::{BlobId, Context, Error, Level, Result, listing};
use crate::plugin::Machine;
use crate::plugin::fields::as_text;

/// Where the values of one node go. They belong together, and are taken or left as a whole.
pub struct SecretTarget<'a> {
    /// One for each value, or none to keep them out of the secrets.
    pub names: &'a [String],
    pub may_reuse: bool,
    /// The property behind `may_reuse`, for messages.
    pub reuse_setting: &'static str,
}

pub struct Provided<const N: usize> {
    pub values: [String; N],
    pub is_own: bool,
}

/// What this instance has generated before, or else what the secrets hold, or else new values.
pub fn provide<const N: usize>(
    target: &SecretTarget,
    machine: &Machine,
    record: &mut KeyRecord,
    generate: impl FnOnce() -> Result<[String; N]>,
) -> Result<Provided<N>> {
    let _turn = (!target.names.is_empty()).then(|| take_turn(machine)).transpose()?;
    let held: Vec<_> = target.names.iter().map(|name| read(name, record)).collect::<Result<_>>()?;
    let earlier = <[String; N]>::try_from(record.generated.values.clone()).ok();
    let agrees =
        |own: &[String; N]| held.iter().zip(own).all(|(held, own)| held.iter().all(|held| held == own));
    let values = match earlier.filter(agrees) {
        Some(earlier) => earlier,
        None if held.iter().all(Option::is_none) => generate()?,
        None => return reuse(target, held, record),
    };
    let secrets = || target.names.iter().zip(&values);
    record.generated.values = values.to_vec();
    record
        .generated
        .secrets
        .extend(secrets().map(|(name, value)| (name.clone(), BlobId::of(value.as_bytes()))));
    record.save()?;
    secrets().try_for_each(|(name, value)| record.host.write_secret(name, value))?;
    Ok(Provided { values, is_own: true })
}

fn reuse<const N: usize>(
    target: &SecretTarget,
    held: Vec<Option<String>>,
    record: &KeyRecord,
) -> Result<Provided<N>> {
    let names_where = |exists: bool| {
        let names = target.names.iter().zip(&held).filter(|(_, held)| held.is_some() == exists);
        listing(names.map(|(name, _)| name))
    };
    let (present, missing) = (names_where(true), names_where(false));
    if !target.may_reuse {
        return Err(Error::new(format!("the secrets already hold {present}, which this node did not set"))
            .help(format!("to use what is there, set `{}: true`", target.reuse_setting))
            .help("otherwise choose another name, or if nothing needs it: kedge secrets delete NAME"));
    }
    let Ok(values) = held.into_iter().flatten().collect::<Vec<_>>().try_into() else {
        return Err(Error::new(format!("the secrets hold only half a pair: {present}, but no {missing}"))
            .help("create the missing secret, or delete the other to get a new pair"));
    };
    record.host.log(Level::Info, &format!("Using what the secrets already hold: {present}"));
    Ok(Provided { values, is_own: false })
}

/// If one has been changed or taken, all stay: half a pair is of no use.
pub fn remove(machine: &Machine, record: &KeyRecord) -> Result<()> {
    let _turn = take_turn(machine)?;
    let own = &record.generated.secrets;
    for (name, hash) in own {
        if read(name, record)?.is_some_and(|held| BlobId::of(held.as_bytes()) != *hash) {
            let message = format!("the secret `{name}` has been changed, so none of this node's is deleted");
            record.host.log(Level::Warning, &message);
            return Ok(());
        }
        let others = record.host.others_with_secret(name)?;
        if !others.is_empty() {
            let message = format!(
                "the secret `{name}` is in use by {}, so none of this node's is deleted",
                listing(others)
            );
            record.host.log(Level::Warning, &message);
            return Ok(());
        }
    }
    own.keys().try_for_each(|name| record.host.delete_secret(name))
}

/// Returns the name of a key pair that the blueprint does not name.
pub fn default_key_name(deployment_id: &str, instance_id: &str) -> String {
    format!("{deployment_id}-{}", spelling(instance_id))
}

/// Returns the name of a password that the blueprint does not name.
pub fn default_password_name(deployment_id: &str, instance_id: &str) -> String {
    format!("ps_{deployment_id}_{}", spelling(instance_id))
}

/// The secrets that hold the private and the public key.
pub fn pair_names(key_name: &str) -> [String; 2] {
    [format!("{key_name}_private"), format!("{key_name}_public")]
}

/// A node may have any name, but a secret may not.
fn spelling(instance_id: &str) -> String {
    instance_id.replace(|c: char| !c.is_ascii_alphanumeric() && !"-.".contains(c), "_")
}

fn read(name: &str, record: &KeyRecord) -> Result<Option<String>> {
    Ok(record.host.read_secret(name)?.as_ref().map(as_text))
}

/// Deployments often share a name. Two that are installed at once must not each write half of a pair.
fn take_turn(machine: &Machine) -> Result<File> {
    let turn = machine.lock_file("generated-secrets")?;
    turn.lock().map(|()| turn).context(|| "cannot take a lock")
}
