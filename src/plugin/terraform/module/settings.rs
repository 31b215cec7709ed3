//! The values that a Module is run with.

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::origin::Origin;
use super::overrides::Overrides;
use crate::model::{Data, Error, Globs, Map, Result, Reveal, Value, check_id};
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
    pub access: Access,
}

/// Checks the shapes of all settings that are known.
pub fn check_settings(properties: &Map) -> Result<()> {
    let none = Overrides::default();
    Error::all(
        [Origin::read(properties, &none).err(), Values::read(properties, &none).err()].into_iter().flatten(),
    )
}

impl Values {
    pub fn read(properties: &Map, overrides: &Overrides) -> Result<Self> {
        let properties = Fields::of(properties);
        let config = properties.section("resource_config")?;
        config.allow_only(RESOURCE_CONFIG)?;
        let backend = config.section("backend")?;
        backend.allow_only(&["name", "options", "credentials"])?;
        let backend_name = backend.text("name")?;
        if backend_name.is_none() && backend.is_known("name") && backend.is_set("options") {
            return Err(backend
                .error("options", "needs a `name` beside it")
                .help("name the backend, such as `s3`"));
        }
        let mut variables = config.map("variables")?;
        variables.extend(overrides.variables.clone());
        let mut environment = checked_environment(&backend, "credentials")?;
        environment.values_mut().for_each(|credential| credential.secret = true);
        environment.extend(checked_environment(&config, "environment_variables")?);
        environment.extend(overrides.environment.clone());
        Ok(Self {
            variables,
            environment,
            backend_name,
            backend_options: backend.map("options")?,
            provider_upgrade: properties.flag("provider_upgrade")?,
            output_secrets: output_secrets(&config)?,
            obfuscate_sensitive: config.flag("obfuscate_sensitive")?,
            ignore_drift: Globs(config.texts("ignore_drift")?),
            access: Access::read(&config, overrides.source.as_ref())?,
            protect: Globs(config.texts("protect")?),
            log_stdout: config.value("log_stdout").is_none() || config.flag("log_stdout")?,
        })
    }

    /// The backend as an override file. Only OpenTofu reads its strings as templates.
    pub fn backend_block(&self, strings_are_templates: bool) -> Option<Json> {
        let mut options = Value::from(self.backend_options.clone());
        if strings_are_templates {
            escape_templates(&mut options);
        }
        let name = self.backend_name.as_ref()?;
        Some(json!({"terraform": {"backend": {name: options.to_json(Reveal::Yes)}}}))
    }

    /// For a trial that must not reach the real state.
    pub fn with_local_backend(self) -> Self {
        Self { backend_name: Some("local".to_owned()), backend_options: Map::new(), ..self }
    }

    /// With `current` laid over: a source that a failed reload left in place may need both.
    pub fn updated_by(mut self, current: Self) -> Self {
        self.variables.extend(current.variables);
        self.environment.extend(current.environment);
        Self { ignore_drift: current.ignore_drift, access: current.access, ..self }
    }

    /// Whether the module would see no difference.
    pub fn gives_the_same_as(&self, other: &Self) -> bool {
        self.variables == other.variables
            && self.environment == other.environment
            && self.access.role == other.access.role
    }

    /// With each secret as it is in `current`, if any has changed.
    pub fn with_secrets_of(&self, current: &Self) -> Option<Self> {
        let mut renewed = self.clone();
        for (old, new) in [
            (&mut renewed.variables, &current.variables),
            (&mut renewed.environment, &current.environment),
            (&mut renewed.backend_options, &current.backend_options),
        ] {
            let secrets = new.iter().filter(|(_, value)| value.holds_secret());
            old.extend(secrets.map(|(name, value)| (name.clone(), value.clone())));
        }
        (renewed != *self).then_some(renewed)
    }

    /// Everything that may hold a secret.
    pub fn to_value(&self) -> Value {
        Data::List(
            [&self.variables, &self.environment, &self.backend_options].map(|map| map.clone().into()).into(),
        )
        .into()
    }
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

fn escape_templates(value: &mut Value) {
    if let Data::Text(text) = &mut value.data {
        *text = text.replace("${", "$${").replace("%{", "%%{");
    }
    value.children_mut().for_each(escape_templates);
}
