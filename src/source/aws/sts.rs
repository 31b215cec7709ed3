//! Trades credentials, or a web identity's token, for those of a role.

use url::form_urlencoded;

use super::request::{self, Signer, text_of};
use super::settings::{AwsSettings, public_endpoint};
use super::{Credentials, Role, keys};
use crate::model::{Error, ErrorKind, Result};
use crate::source::route::Route;
use crate::source::{Watch, read_small_file, transfer};

const DEFAULT_SESSION_NAME: &str = "kedge";

enum Proof {
    Keys(Credentials),
    WebToken(String),
}

pub fn assume(
    role: &Role,
    own: Credentials,
    settings: &AwsSettings,
    watch: &dyn Watch,
) -> Result<Credentials> {
    ask(role, Proof::Keys(own), settings, watch)
}

pub fn assume_with_token(
    role: &Role,
    file: &str,
    settings: &AwsSettings,
    watch: &dyn Watch,
) -> Result<Credentials> {
    let token = read_small_file(file.as_ref(), &format!("the web identity token `{file}`"))?;
    let token = String::from_utf8_lossy(&token).trim().to_owned();
    ask(role, Proof::WebToken(token), settings, watch).map_err(|error| blame(error, &role.arn))
}

pub fn blame(error: Error, arn: &str) -> Error {
    match error.kind {
        ErrorKind::Cancelled => error,
        _ => error.within(format!("cannot assume the role `{arn}`")),
    }
}

fn ask(role: &Role, proof: Proof, settings: &AwsSettings, watch: &dyn Watch) -> Result<Credentials> {
    let region = role.region.clone().map_or_else(|| settings.region(), Ok)?;
    let url = settings.endpoint("sts")?.map_or_else(|| public_endpoint("sts", &region), Ok)?;
    let mut form = form_urlencoded::Serializer::new(String::new());
    form.append_pair("Version", "2011-06-15")
        .append_pair("RoleArn", &role.arn)
        .append_pair("RoleSessionName", role.session_name.as_deref().unwrap_or(DEFAULT_SESSION_NAME))
        .append_pair("DurationSeconds", &role.seconds.to_string());
    let (signer, secret) = match proof {
        Proof::Keys(credentials) => {
            form.append_pair("Action", "AssumeRole")
                .extend_pairs(role.external_id.iter().map(|id| ("ExternalId", id)));
            let token = credentials.session_token().unwrap_or_default().to_owned();
            (Some(Signer { credentials, service: "sts", region }), token)
        }
        Proof::WebToken(token) => {
            form.append_pair("Action", "AssumeRoleWithWebIdentity").append_pair("WebIdentityToken", &token);
            (None, token)
        }
    };
    let (client, form) = (settings.client()?, form.finish());
    transfer::run(&Route::direct(&url), watch, move |_, _| {
        let post = client.post(url.clone()).header("content-type", "application/x-www-form-urlencoded");
        let response = request::send(&client, post.body(form.clone()), signer.as_ref())?;
        let status = response.status();
        if status.is_success() {
            return request::read_xml(response, "Credentials", |granted| {
                let text = |name| text_of(granted, name);
                Some(keys(text("AccessKeyId")?, text("SecretAccessKey")?, Some(text("SessionToken")?)))
            });
        }
        let error = request::refusal(response, &[&secret]);
        if transfer::may_pass(&error) {
            return Err(error);
        }
        Err(error.help("check the credentials, that the role trusts them, and that it allows this duration"))
    })
}
