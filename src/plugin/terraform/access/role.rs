//! `assume_role`: reads the setting, and keeps a session's temporary AWS credentials.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use super::{Variables, set};
use crate::model::{ErrorKind, Host, Level, Map, Result, Value};
use crate::plugin::fields::{Fields, as_variable};
use crate::plugin::machine::HostWatch;
use crate::plugin::terraform::module::Values;
use crate::source::Watch;
use crate::source::aws::{Credentials, Identity, Role, is_region};

/// What STS accepts.
const SECONDS: RangeInclusive<u32> = 900..=43_200;
/// Some tools would prefer these to the keys, and so act as somebody else.
const RIVALS: [&str; 3] = ["AWS_SECURITY_TOKEN", "AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE"];
/// Older credentials are renewed, so that a long plan leaves its apply nearly all of `duration`.
const FRESH_FOR: Duration = Duration::from_secs(60);

/// None also while the role is unknown.
pub fn read_role(resource_config: &Fields) -> Result<Option<Role>> {
    const SETTINGS: [&str; 5] = ["role_arn", "region", "duration", "external_id", "session_name"];
    let fields = resource_config.section("assume_role")?;
    fields.allow_only(&SETTINGS)?;
    let seconds = match fields.text("duration")? {
        Some(text) => text.parse().ok().filter(|seconds| SECONDS.contains(seconds)).ok_or_else(|| {
            fields
                .error("duration", &format!("must be from {} to {} seconds", SECONDS.start(), SECONDS.end()))
        })?,
        None => Role::USUAL_SECONDS,
    };
    let (region, session_name) = (fields.text("region")?, fields.text("session_name")?);
    if region.as_ref().is_some_and(|region| !is_region(region)) {
        return Err(fields.error("region", "is not an AWS region").help("give a name such as `eu-west-1`"));
    }
    let fits = |name: &String| {
        (2..=64).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "_+=,.@-".contains(c))
    };
    if !session_name.as_ref().is_none_or(fits) {
        return Err(
            fields.error("session_name", "must be 2 to 64 letters, digits or characters of `_+=,.@-`")
        );
    }
    let external_id = fields.text("external_id")?;
    match fields.text("role_arn")? {
        Some(arn) if arn.starts_with("arn:") && arn.contains(":role/") => {
            Ok(Some(Role { arn, region, seconds, external_id, session_name }))
        }
        None if !fields.is_known("role_arn") || !resource_config.is_set("assume_role") => Ok(None),
        _ => Err(fields
            .error("role_arn", "must be the ARN of a role")
            .help("write it as `arn:aws:iam::ACCOUNT:role/NAME`")),
    }
}

/// Who a node with this `environment` and `role` is at AWS.
pub fn identity(environment: &Map, role: Option<&Role>) -> Identity {
    let variables = environment.iter().map(|(name, value)| (name.text.as_str().into(), as_variable(value)));
    Identity { variables: variables.collect(), role: role.cloned() }
}

/// The credentials that a session's last command had.
#[derive(Default)]
pub struct AssumedRole(Option<Grant>);

struct Grant {
    identity: Identity,
    credentials: Credentials,
    /// By the wall clock, which also runs while the machine sleeps.
    made: SystemTime,
}

impl AssumedRole {
    /// A command that `outlasts_stop` saves the state, and so gets its credentials even after a stop.
    pub fn variables(&mut self, values: &Values, outlasts_stop: bool, host: &dyn Host) -> Result<Variables> {
        let Some(role) = &values.access.role else { return Ok(Vec::new()) };
        let identity = identity(&values.environment, Some(role));
        let is_fresh = |grant: &Grant| {
            grant.identity == identity && grant.made.elapsed().is_ok_and(|age| age < FRESH_FOR)
        };
        let grant = match self.0.take() {
            Some(grant) if is_fresh(&grant) => grant,
            _ => Grant::obtain(identity, outlasts_stop, host)?,
        };
        let credentials = &self.0.insert(grant).credentials;
        let mut variables: Variables = RIVALS.map(|name| (name.into(), None)).into();
        variables.extend(named(credentials).map(|(name, value)| set(name, value)));
        let regions = ["AWS_REGION", "AWS_DEFAULT_REGION"];
        if let Some(region) = &role.region
            && regions.iter().all(|name| values.environment.get(name).is_none())
        {
            variables.extend(regions.map(|name| set(name, region)));
        }
        Ok(variables)
    }
}

impl Grant {
    fn obtain(identity: Identity, outlasts_stop: bool, host: &dyn Host) -> Result<Self> {
        let (made, of_host) = (SystemTime::now(), HostWatch(host));
        let watch: &dyn Watch = if outlasts_stop { &() } else { &of_host };
        let credentials = identity.credentials(watch).map_err(|error| match error.kind {
            ErrorKind::Cancelled => error,
            _ => error.kind(ErrorKind::Repeatable),
        })?;
        named(&credentials).iter().for_each(|(_, value)| host.conceal(&Value::from(*value).into_secret()));
        identity
            .role
            .iter()
            .for_each(|role| host.log(Level::Info, &format!("Assumed the role {}", role.arn)));
        Ok(Self { identity, credentials, made })
    }
}

fn named(credentials: &Credentials) -> [(&'static str, &str); 3] {
    [
        ("AWS_ACCESS_KEY_ID", credentials.access_key_id()),
        ("AWS_SECRET_ACCESS_KEY", credentials.secret_access_key()),
        ("AWS_SESSION_TOKEN", credentials.session_token().unwrap_or_default()),
    ]
}
