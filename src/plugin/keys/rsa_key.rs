//! The `RSAKey` node type: its settings, and where its pair goes.

use super::files::{self, Half, KeyFile};
use super::record::KeyRecord;
use super::secrets::{self, Provided, SecretTarget};
use super::{integer_within, pair, refuse_external, secret_name};
use crate::model::{Error, Level, Map, Request, Result, Value};
use crate::plugin::Machine;
use crate::plugin::fields::Fields;

pub const INPUTS: [&str; 3] = [STORE_PUBLIC, STORE_PRIVATE, "resource_config"];
pub const PUBLISHED: [&str; 6] =
    [PUBLIC_EXPORT, PRIVATE_EXPORT, PUBLIC_PATH, PRIVATE_PATH, SECRETS_NAME, SECRETS_OWNER];

const STORE_PUBLIC: &str = "store_public_key_material";
const STORE_PRIVATE: &str = "store_private_key_material";
const USE_SECRETS: &str = "use_secret_store";
const REUSE: &str = "use_secrets_if_exist";
const PUBLIC_EXPORT: &str = "public_key_export";
const PRIVATE_EXPORT: &str = "private_key_export";
const PUBLIC_PATH: &str = "public_key_path";
const PRIVATE_PATH: &str = "private_key_path";
const SECRETS_NAME: &str = "secret_key_name";
const SECRETS_OWNER: &str = "secrets_key_owner";
const DEFAULT_BITS: i64 = 2048;
const CONFIG_KEYS: [&str; 9] = [
    "key_name",
    "algorithm",
    "bits",
    "openssh_format",
    "comment",
    PRIVATE_PATH,
    PUBLIC_PATH,
    "passphrase",
    "unvalidated",
];

pub struct KeySettings {
    name: Option<String>,
    bits: usize,
    comment: Option<String>,
    private_path: Option<String>,
    public_path: Option<String>,
    uses_secrets: bool,
    may_reuse: bool,
    exports_private: bool,
    exports_public: bool,
}

impl KeySettings {
    /// What is unknown passes.
    pub fn read(fields: &Fields) -> Result<Self> {
        let config = fields.section("resource_config")?;
        let refusals =
            [config.allow_only(&CONFIG_KEYS), refuse_external(fields, REUSE), refuse_formats(&config)];
        Error::all(refusals.into_iter().filter_map(Result::err))?;
        let is_named_inside = config.is_set("key_name") || !is_settled(fields, &config, "key_name");
        let settings = Self {
            name: secret_name(if is_named_inside { &config } else { fields }, "key_name")?,
            bits: integer_within(&config, "bits", 1024, 8192)?.unwrap_or(DEFAULT_BITS) as usize,
            comment: config.text("comment")?,
            private_path: path(&config, PRIVATE_PATH)?,
            public_path: path(&config, PUBLIC_PATH)?,
            uses_secrets: is_on(fields, USE_SECRETS)?,
            may_reuse: fields.flag(REUSE)?,
            exports_private: fields.flag(STORE_PRIVATE)?,
            exports_public: is_on(fields, STORE_PUBLIC)?,
        };
        settings.check(fields, &config).map(|()| settings)
    }

    fn check(&self, fields: &Fields, config: &Fields) -> Result<()> {
        let may_keep_private = self.private_path.is_some()
            || !is_settled(fields, config, PRIVATE_PATH)
            || !fields.is_known(STORE_PRIVATE);
        if self.comment.as_ref().is_some_and(|comment| comment.trim_end().contains(char::is_control)) {
            Err(config.error("comment", "must be one line"))
        } else if self.private_path.is_some() && self.private_path == self.public_path {
            Err(config.error(PUBLIC_PATH, "is also the private key's path").help("add `.pub` to it"))
        } else if self.may_reuse && !self.uses_secrets {
            Err(fields.error(REUSE, &format!("needs `{USE_SECRETS}: true`")))
        } else if !self.shares_private() && !may_keep_private {
            Err(fields.error(USE_SECRETS, "is false, so the private key would be kept nowhere").help(
                format!("set `resource_config.{PRIVATE_PATH}`, or the input `{STORE_PRIVATE}` of `create`"),
            ))
        } else {
            Ok(())
        }
    }

    /// Whether the private key can be had without its file.
    fn shares_private(&self) -> bool {
        self.uses_secrets || self.exports_private
    }

    pub fn secrets_named(&self) -> Vec<String> {
        let name = self.name.iter().filter(|_| self.uses_secrets);
        name.flat_map(|name| secrets::pair_names(name)).collect()
    }
}

fn refuse_formats(config: &Fields) -> Result<()> {
    let refused = [
        ("algorithm", config.text("algorithm")?.is_some_and(|name| name != "RSA"), "can only be `RSA`"),
        ("openssh_format", !is_on(config, "openssh_format")?, "can only be true"),
        ("passphrase", config.is_set("passphrase"), "is not supported"),
        ("unvalidated", config.is_set("unvalidated"), "is not supported"),
    ];
    let refused = refused.into_iter().filter(|(_, is_refused, _)| *is_refused);
    Error::all(refused.map(|(name, _, complaint)| config.error(name, complaint).help("remove it")))
}

/// For a flag that is true by default.
fn is_on(fields: &Fields, name: &str) -> Result<bool> {
    Ok(fields.value(name).is_none() || fields.flag(name)?)
}

/// Whether a setting of `resource_config` is known, which it is not if the whole map is unknown.
fn is_settled(fields: &Fields, config: &Fields, name: &str) -> bool {
    config.is_known(name) && (fields.value("resource_config").is_some() || fields.is_known("resource_config"))
}

fn path(config: &Fields, name: &str) -> Result<Option<String>> {
    match config.text(name)? {
        Some(path) if path.ends_with('/') || (path.starts_with('~') && !path.starts_with("~/")) => {
            Err(config.error(name, "must name a file").help("write `/FOLDER/NAME`, or `~/FOLDER/NAME`"))
        }
        path => Ok(path),
    }
}

/// Returns the runtime properties.
pub fn create(fields: &Fields, request: &Request, machine: &Machine, record: &mut KeyRecord) -> Result<Map> {
    let mut settings = KeySettings::read(fields)?;
    let default_name = || secrets::default_key_name(&request.deployment_id, &request.instance_id);
    let name = settings.name.get_or_insert_with(default_name).clone();
    let target = SecretTarget {
        names: &settings.secrets_named(),
        may_reuse: settings.may_reuse,
        reuse_setting: REUSE,
    };
    let generate = || pair::generate(settings.bits, settings.comment.as_deref());
    let Provided { values, is_own } = secrets::provide(&target, machine, record, generate)?;

    let mut published = write_files(&settings, &values, record)?;
    let [private, public] = values;
    if settings.uses_secrets {
        published.extend([(SECRETS_NAME, Value::from(name)), (SECRETS_OWNER, is_own.into())]);
    }
    published.extend(settings.exports_public.then(|| (PUBLIC_EXPORT, public.into())));
    published.extend(settings.exports_private.then(|| (PRIVATE_EXPORT, Value::from(private).into_secret())));
    Ok(published)
}

/// Both files or neither. Returns the runtime properties that say where they are.
fn write_files(settings: &KeySettings, pair: &[String; 2], record: &mut KeyRecord) -> Result<Map> {
    let (mut named, mut published) = (Vec::new(), Map::new());
    for (half, property, written, content) in [
        (Half::Private, PRIVATE_PATH, &settings.private_path, &pair[0]),
        (Half::Public, PUBLIC_PATH, &settings.public_path, &pair[1]),
    ] {
        let Some(written) = written else { continue };
        let path = files::locate(written)?;
        // A relative path would mean something else to each reader.
        let shown = if written.starts_with('~') { written.clone() } else { path.display().to_string() };
        published.insert(property, shown);
        named.push(KeyFile { half, path, content });
    }
    let Some(obstacle) = files::obstacle(&named, pair) else {
        return files::write(&named, record).map(|()| published);
    };
    let problem = format!("{} exists and is not of this key", obstacle.display());
    if !settings.shares_private() {
        return Err(Error::new(format!("{problem}, so the private key would be kept nowhere"))
            .help(format!("choose another `{PRIVATE_PATH}`, or set `{USE_SECRETS}: true`")));
    }
    record.host.log(Level::Warning, &format!("{problem}: it is left alone, and no key file is written"));
    Ok(Map::new())
}
