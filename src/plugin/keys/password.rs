//! The `PasswordSecret` node type: a random password, kept in a secret.

use super::record::KeyRecord;
use super::secrets::{self, SecretTarget};
use super::{integer_within, refuse_external, secret_name};
use crate::model::{Context, Map, Request, Result, Value};
use crate::plugin::Machine;
use crate::plugin::fields::Fields;

pub const INPUTS: [&str; 7] = [NAME, REUSE, "length", "uppercase", "lowercase", "digits", "symbols"];
pub const PUBLISHED: [&str; 2] = [PASSWORD, NAME];

const NAME: &str = "secret_name";
const REUSE: &str = "use_secret_if_exists";
const PASSWORD: &str = "password";
const SHORTEST: i64 = 6;
const LONGEST: i64 = 4096;
const DEFAULT_LENGTH: i64 = 8;

type IsOfKind = fn(&u8) -> bool;

/// Each kind of character, by the setting that says how many there must be.
const KINDS: [(&str, IsOfKind); 4] = [
    ("uppercase", u8::is_ascii_uppercase),
    ("lowercase", u8::is_ascii_lowercase),
    ("digits", u8::is_ascii_digit),
    ("symbols", u8::is_ascii_punctuation),
];

pub struct PasswordSettings {
    pub name: Option<String>,
    may_reuse: bool,
    length: usize,
    /// The characters of each kind that is allowed, and the fewest of them.
    kinds: Vec<(Vec<u8>, usize)>,
}

impl PasswordSettings {
    /// What is unknown passes.
    pub fn read(fields: &Fields) -> Result<Self> {
        refuse_external(fields, REUSE)?;
        let mut kinds = Vec::new();
        for (name, is_of_kind) in KINDS {
            let fewest = usize::try_from(integer_within(fields, name, -1, LONGEST)?.unwrap_or(0)).ok();
            kinds.extend(fewest.map(|fewest| ((0..=u8::MAX).filter(is_of_kind).collect(), fewest)));
        }
        let settings = Self {
            name: secret_name(fields, NAME)?,
            may_reuse: fields.flag(REUSE)?,
            length: integer_within(fields, "length", SHORTEST, LONGEST)?.unwrap_or(DEFAULT_LENGTH) as usize,
            kinds,
        };
        let required: usize = settings.kinds.iter().map(|(_, fewest)| fewest).sum();
        if settings.kinds.is_empty() {
            Err(fields
                .error("lowercase", "is -1, as are the other three, which leaves no characters")
                .help("set one of them to 0"))
        } else if required > settings.length && fields.is_known("length") {
            let complaint = format!("is {}, but {required} characters are asked for", settings.length);
            Err(fields.error("length", &complaint).help("raise it"))
        } else if settings.may_reuse && settings.name.is_none() && fields.is_known(NAME) {
            Err(fields.error(REUSE, &format!("needs a `{NAME}`")))
        } else {
            Ok(settings)
        }
    }

    fn generate(&self) -> Result<String> {
        let any: Vec<u8> = self.kinds.iter().flat_map(|(characters, _)| characters).copied().collect();
        let required =
            self.kinds.iter().flat_map(|(characters, fewest)| std::iter::repeat_n(characters, *fewest));
        let mut password = String::new();
        for characters in required.chain(std::iter::repeat(&any)).take(self.length) {
            // Each goes to a random place, which shuffles the required ones in among the rest.
            password.insert(below(password.len() + 1)?, characters[below(characters.len())?].into());
        }
        Ok(password)
    }
}

/// `bound` is so far below 2^64 that the remainder favours no number measurably.
fn below(bound: usize) -> Result<usize> {
    Ok((getrandom::u64().context(|| "cannot get random bytes")? % bound as u64) as usize)
}

/// Returns the runtime properties.
pub fn create(fields: &Fields, request: &Request, machine: &Machine, record: &mut KeyRecord) -> Result<Map> {
    let settings = PasswordSettings::read(fields)?;
    let default_name = || secrets::default_password_name(&request.deployment_id, &request.instance_id);
    let names = [settings.name.clone().unwrap_or_else(default_name)];
    let target = SecretTarget { names: &names, may_reuse: settings.may_reuse, reuse_setting: REUSE };
    let [password] = secrets::provide(&target, machine, record, || Ok([settings.generate()?]))?.values;
    let [name] = names;
    Ok(Map::from_iter([(PASSWORD, Value::from(password).into_secret()), (NAME, name.into())]))
}
