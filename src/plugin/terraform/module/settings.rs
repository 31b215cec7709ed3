//! The values that a Module is run with.

use serde::{Deserialize, Serialize};

use super::options::{FileSetting, NamedFiles, Options, providers};
use super::origin::Origin;
use super::overrides::Overrides;
use super::placement::{backend_logins, backend_of, workspace_of};
use crate::model::{Data, Error, Globs, Map, Result, Value, check_id};
use crate::plugin::fields::{Fields, as_text};
use crate::plugin::terraform::access::Access;

const RESOURCE_CONFIG: &[&str] = &[
    "source",
    "source_path",
    "assume_role",
    "backend",
    "variables",
    "environment_variables",
    "log_stdout",
    "provider",
    "required_providers",
    "tfvars",
    "flags_override",
    "store_output_secrets",
    "obfuscate_sensitive",
    "ignore_drift",
    "protect",
    "workspace",
    "targets",
    "var_files",
    "skip_refresh",
    "skip_state_storage",
    "timeout",
    "files",
    "state_links",
    "moved",
];

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Values {
    pub variables: Map,
    /// With the backend's credentials.
    pub environment: Map,
    pub backend_name: Option<String>,
    pub backend_options: Map,
    pub provider_upgrade: bool,
    pub log_stdout: bool,
    /// An output's name, and the key of the secret that gets its value.
    pub output_secrets: Map,
    pub obfuscate_sensitive: bool,
    #[serde(default)]
    pub ignore_drift: Globs,
    #[serde(default)]
    pub protect: Globs,
    #[serde(default)]
    pub backend_config: Option<FileSetting>,
    #[serde(default)]
    pub backend_credentials: Map,
    #[serde(default)]
    pub workspace: Option<String>,
    #[serde(default)]
    pub skip_state_storage: bool,
    /// The arguments of each, by its name and any alias.
    #[serde(default)]
    pub providers: Map,
    #[serde(default)]
    pub options: Options,
    #[serde(default)]
    pub access: Access,
    /// The `outputs` of other Modules, by the path at which this one looks for their state.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub state_links: Map,
}

/// Checks the shapes of all settings that are known.
pub fn check_settings(properties: &Map) -> Result<()> {
    let none = Overrides::default();
    Values::read(properties, &none).and_then(|_| Origin::read(properties, &none)).map(drop)
}

impl Values {
    pub fn read(properties: &Map, overrides: &Overrides) -> Result<Self> {
        let properties = Fields::of(properties);
        let config = properties.section("resource_config")?;
        config.allow_only(RESOURCE_CONFIG)?;
        timeout(&config)?;
        let backend = backend_of(&config, overrides.placement.as_ref())?;
        let files = NamedFiles::read(&config, &backend)?;
        let options = Options::read(&config, files.var_files)?;
        let mut variables = config.map("variables")?;
        variables.extend(overrides.variables.clone());
        let mut backend_credentials = backend.map("credentials")?;
        backend_credentials.values_mut().for_each(|credential| credential.secret = true);
        let mut environment = backend_logins(&config, overrides.placement.as_ref())?;
        environment.extend(checked_environment(&config, "environment_variables")?);
        environment.extend(overrides.environment.clone());
        let upgrades = options.flags.iter().any(|flag| flag.name == "upgrade" && flag.is_on());
        let values = Self {
            variables,
            workspace: workspace_of(&config, overrides.placement.as_ref(), &environment)?,
            environment,
            backend_name: backend.text("name")?,
            backend_config: files.backend_config,
            backend_credentials,
            skip_state_storage: config.flag("skip_state_storage")?,
            providers: providers(&config)?,
            options,
            backend_options: backend.map("options")?,
            provider_upgrade: upgrades || properties.flag("provider_upgrade")?,
            output_secrets: output_secrets(&config)?,
            obfuscate_sensitive: config.flag("obfuscate_sensitive")?,
            ignore_drift: Globs(config.texts("ignore_drift")?),
            access: Access::read(&config, overrides.source.as_ref())?,
            state_links: state_links(&config)?,
            protect: Globs(config.texts("protect")?),
            log_stdout: config.value("log_stdout").is_none() || config.flag("log_stdout")?,
        };
        // After a migration to kedge's own database, the state has to be stored whatever the blueprint says.
        if overrides.placement.is_some() && values.backend_name.as_deref() == Some("local") {
            return Ok(Self { skip_state_storage: false, ..values });
        }
        values.backend_name.iter().try_for_each(|kind| values.check_suits_backend(kind)).map(|()| values)
    }

    /// For a trial that must not reach the real state.
    pub fn with_local_backend(self) -> Self {
        Self {
            backend_name: Some("local".to_owned()),
            backend_options: Map::new(),
            backend_config: None,
            skip_state_storage: false,
            ..self
        }
    }

    /// With `current` laid over: a source that a failed reload left in place may need both.
    pub fn updated_by(mut self, current: Self) -> Self {
        self.variables.extend(current.variables);
        self.environment.extend(current.environment);
        self.providers.extend(current.providers);
        self.state_links.extend(current.state_links);
        Self { ignore_drift: current.ignore_drift, access: current.access, ..self }
    }

    /// Whether the module would see no difference.
    pub fn gives_the_same_as(&self, other: &Self) -> bool {
        self.variables == other.variables
            && self.environment == other.environment
            && self.providers == other.providers
            && self.state_links == other.state_links
            && self.access.role == other.access.role
    }

    /// With each secret as it is in `current`, if any has changed.
    pub fn with_secrets_of(&self, current: &Self) -> Option<Self> {
        let mut renewed = self.clone();
        for (old, new) in [
            (&mut renewed.variables, &current.variables),
            (&mut renewed.environment, &current.environment),
            (&mut renewed.backend_options, &current.backend_options),
            (&mut renewed.providers, &current.providers),
        ] {
            let secrets = new.iter().filter(|(_, value)| value.holds_secret());
            old.extend(secrets.map(|(name, value)| (name.clone(), value.clone())));
        }
        (renewed != *self).then_some(renewed)
    }

    /// Everything that may hold a secret.
    pub fn to_value(&self) -> Value {
        Data::List(
            [&self.variables, &self.environment, &self.backend_options, &self.providers, &self.state_links]
                .map(|map| map.clone().into())
                .into(),
        )
        .into()
    }
}

fn state_links(config: &Fields) -> Result<Map> {
    let Some(list) = config.value("state_links") else { return Ok(Map::new()) };
    let shape = || {
        config
            .error("state_links", "must be a list of maps, each with a relative `path` and `outputs`")
            .help("write `{path: ../NODE/terraform.tfstate, outputs: {get_attribute: [NODE, outputs]}}`")
    };
    let mut links = Map::new();
    for link in list.as_list().ok_or_else(shape)?.iter().filter(|link| link.data != Data::Unknown) {
        let link = Fields::of(link.as_map().ok_or_else(shape)?);
        link.allow_only(&["path", "outputs"])?;
        let is_output = |output: &Value| !output.is_known() || output.get("value").is_some();
        let outputs = match link.value("outputs") {
            Some(outputs) if outputs.as_map().is_some() && outputs.children().all(is_output) => {
                outputs.clone()
            }
            None if !link.is_known("outputs") => Value::unknown(),
            _ => return Err(shape()),
        };
        match link.text("path")? {
            Some(path) if !path.starts_with('/') => links.insert(path, outputs),
            None if !link.is_known("path") => {}
            _ => return Err(shape()),
        }
    }
    Ok(links)
}

pub fn checked_environment(holder: &Fields, name: &str) -> Result<Map> {
    let (variables, fields) = (holder.map(name)?, holder.section(name)?);
    for (name, value) in variables.iter().map(|(key, value)| (key.text.as_str(), value)) {
        if name.is_empty() || name.contains(['=', '\0']) || as_text(value).contains('\0') {
            return Err(fields
                .error(name, "cannot be an environment variable")
                .help("a name holds no `=`, and neither it nor the value a NUL"));
        }
        if name == "TF_DATA_DIR" {
            return Err(fields
                .error(name, "is not supported")
                .help("remove it: kedge keeps that folder in its home"));
        }
    }
    Ok(variables)
}

pub fn output_secrets(resource_config: &Fields) -> Result<Map> {
    let secrets = resource_config.map("store_output_secrets")?;
    let check = |key: &Value| {
        check_id("secret", &as_text(key)).err().map(|error| error.at(key.span.as_ref(), "named here"))
    };
    Error::all(secrets.values().filter(|key| key.as_str().is_some()).filter_map(check)).map(|()| secrets)
}

/// In seconds, for each operation of the node.
pub fn timeout(resource_config: &Fields) -> Result<Option<f64>> {
    let seconds = |text: String| {
        let seconds = text.parse().ok().filter(|seconds: &f64| *seconds > 0.0 && seconds.is_finite());
        seconds.ok_or_else(|| resource_config.error("timeout", "must be a number of seconds above zero"))
    };
    resource_config.text("timeout")?.map(seconds).transpose()
}
