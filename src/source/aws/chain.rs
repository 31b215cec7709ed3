//! Finds credentials: in the environment, a web identity, a profile, a container or an instance.

use aws_runtime::env_config::section::Profile;
use secrecy::ExposeSecret;

use super::settings::AwsSettings;
use super::{Credentials, Role, keys, metadata, process, sso, sts};
use crate::model::{Error, ErrorKind, Result};
use crate::source::login::Login;
use crate::source::{Watch, given};

const LONGEST_ROLE_CHAIN: usize = 8;

pub fn from_login(login: &Login) -> Result<Credentials> {
    let secret = login.password.expose_secret();
    if login.username.is_empty() || secret.is_empty() {
        return Err(Error::new("a login for S3 needs both `username` and `password`")
            .help("give the access key's id and its secret, or neither to use the AWS credential chain"));
    }
    Ok(keys(&login.username, secret, login.token.as_ref().map(ExposeSecret::expose_secret)))
}

pub fn find(settings: &AwsSettings, watch: &dyn Watch) -> Result<Credentials> {
    if let Some(found) = from_environment(settings)? {
        return Ok(found);
    }
    if let Some(file) = settings.variable("AWS_WEB_IDENTITY_TOKEN_FILE") {
        let arn = settings
            .variable("AWS_ROLE_ARN")
            .ok_or_else(|| half("AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"))?;
        let role = Role { session_name: settings.variable("AWS_ROLE_SESSION_NAME"), ..plain_role(&arn) };
        return sts::assume_with_token(&role, &file, settings, watch);
    }
    if let Some(profile) = settings.current_profile()?
        && let Some(found) = from_profile(profile, 0, settings, watch)?
    {
        return Ok(found);
    }
    if let Some(found) = metadata::of_container(settings, watch)? {
        return Ok(found);
    }
    metadata::of_instance(settings, watch)?.ok_or_else(|| {
        Error::new("there are no AWS credentials").help(
            "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, \
             in kedge's environment or the node's `environment_variables`",
        )
    })
}

fn from_environment(settings: &AwsSettings) -> Result<Option<Credentials>> {
    key_pair(["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"], |name| {
        settings.variable(name)
    })
}

fn key_pair(names: [&str; 3], value: impl Fn(&str) -> Option<String>) -> Result<Option<Credentials>> {
    match names.map(value) {
        [Some(id), Some(secret), token] => Ok(Some(keys(&id, &secret, token.as_deref()))),
        [Some(_), None, _] => Err(half(names[0], names[1])),
        [None, Some(_), _] => Err(half(names[1], names[0])),
        [None, None, _] => Ok(None),
    }
}

/// `depth` counts the profiles whose `source_profile` led here.
fn from_profile(
    profile: &Profile,
    depth: usize,
    settings: &AwsSettings,
    watch: &dyn Watch,
) -> Result<Option<Credentials>> {
    let refuse = |why: &str| Error::new(format!("the AWS profile `{}` {why}", profile.name()));
    let setting = |key| given(profile.get(key));
    let has_keys = setting("aws_access_key_id").is_some();
    let Some(arn) = setting("role_arn").filter(|_| depth == 0 || !has_keys) else {
        return without_role(profile, settings, watch);
    };
    if setting("mfa_serial").is_some() {
        return Err(unsupported(profile, "mfa_serial"));
    }
    let seconds = setting("duration_seconds").map_or(Ok(Role::USUAL_SECONDS), str::parse);
    let role = Role {
        seconds: seconds.map_err(|_| refuse("has a `duration_seconds` that is not a number"))?,
        external_id: setting("external_id").map(str::to_owned),
        session_name: setting("role_session_name").map(str::to_owned),
        ..plain_role(arn)
    };
    if let Some(file) = setting("web_identity_token_file") {
        return sts::assume_with_token(&role, file, settings, watch).map(Some);
    }
    let source = match (setting("source_profile"), setting("credential_source")) {
        _ if depth > LONGEST_ROLE_CHAIN => {
            return Err(
                refuse("is part of a loop of `source_profile`").help("end it at a profile that has keys")
            );
        }
        (Some(source), _) if source == profile.name() => without_role(profile, settings, watch)?,
        (Some(source), _) => from_profile(settings.profile(source)?, depth + 1, settings, watch)?,
        (None, Some("Environment")) => from_environment(settings)?,
        (None, Some("EcsContainer")) => metadata::of_container(settings, watch)?,
        (None, Some("Ec2InstanceMetadata")) => metadata::of_instance(settings, watch)?,
        (None, _) => None,
    };
    let source = source.ok_or_else(|| {
        refuse("has a `role_arn`, but no credentials to assume it with")
            .help("check its `source_profile` or `credential_source`")
    })?;
    sts::assume(&role, source, settings, watch).map(Some).map_err(|error| sts::blame(error, arn))
}

/// What the profile itself logs in with.
fn without_role(profile: &Profile, settings: &AwsSettings, watch: &dyn Watch) -> Result<Option<Credentials>> {
    let names = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];
    if let Some(found) = key_pair(names, |key| given(profile.get(key)).map(str::to_owned))? {
        return Ok(Some(found));
    }
    let found = match given(profile.get("credential_process")) {
        _ if sso::is_set_up(profile) => sso::credentials(profile, settings, watch),
        Some(line) => process::credentials(line, settings.variables, watch),
        None if profile.get("login_session").is_some() => return Err(unsupported(profile, "login_session")),
        None => return Ok(None),
    };
    found.map(Some).map_err(|error| match error.kind {
        ErrorKind::Cancelled => error,
        _ => error.within(format!("the AWS profile `{}`", profile.name())),
    })
}

fn unsupported(profile: &Profile, setting: &str) -> Error {
    Error::new(format!("the AWS profile `{}` uses `{setting}`, which is not supported", profile.name())).help(
        "put its keys in the environment, as `aws configure export-credentials --format env` prints them",
    )
}

fn plain_role(arn: &str) -> Role {
    Role {
        arn: arn.into(),
        region: None,
        seconds: Role::USUAL_SECONDS,
        external_id: None,
        session_name: None,
    }
}

fn half(set: &str, missing: &str) -> Error {
    Error::new(format!("`{set}` is set, but `{missing}` is not")).help("set both, or neither")
}
