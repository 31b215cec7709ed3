//! The credentials of a profile that logs in through IAM Identity Center.
//!
//! The SDK reads the token that `aws sso login` has left, renews it if it can, and trades it for a role's
//! keys. It is shown this one profile and nothing else, so it cannot fall back on another identity.

use std::collections::HashMap;

use aws_config::{BehaviorVersion, Region};
use aws_credential_types::provider::ProvideCredentials;
use aws_runtime::env_config::file::{EnvConfigFileKind, EnvConfigFiles};
use aws_runtime::env_config::section::Profile;
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_types::os_shim_internal::Env;
use reqwest::blocking::Client;
use tracing::subscriber::NoSubscriber;

use super::Credentials;
use super::settings::{AwsSettings, is_region, public_endpoint};
use crate::model::{Context, Error, Result};
use crate::source::route::Route;
use crate::source::{Watch, http, transfer};

type Cause = Box<dyn std::error::Error + Send + Sync>;

pub fn is_set_up(profile: &Profile) -> bool {
    ["sso_session", "sso_start_url"].iter().any(|key| profile.get(key).is_some())
}

pub fn credentials(profile: &Profile, settings: &AwsSettings, watch: &dyn Watch) -> Result<Credentials> {
    let (config, region) = own_config(profile, settings)?;
    let mut variables = HashMap::from([("AWS_EC2_METADATA_DISABLED".to_owned(), "true".to_owned())]);
    variables.extend(settings.home().map(|home| ("HOME".to_owned(), home.display().to_string())));
    for service in ["sso", "sso_oidc"] {
        let name = format!("AWS_ENDPOINT_URL_{}", service.to_uppercase());
        let endpoint = settings.endpoint(service)?;
        variables.extend(endpoint.map(|url| (name, url.as_str().trim_end_matches('/').to_owned())));
    }
    let portal = settings.endpoint("sso")?.map_or_else(|| public_endpoint("portal.sso", &region), Ok)?;
    let (connector, name) = (Connector(settings.client()?), profile.name().to_owned());

    transfer::run(&Route::direct(&portal), watch, move |_, _| {
        // The SDK's own log lines can quote a request or an answer.
        let _quiet = tracing::subscriber::set_default(NoSubscriber::default());
        let connector = SharedHttpConnector::new(connector.clone());
        let loader = aws_config::defaults(BehaviorVersion::latest())
            .env(Env::from(variables.clone()))
            .profile_files(
                EnvConfigFiles::builder().with_contents(EnvConfigFileKind::Config, &config).build(),
            )
            .region(Region::new(region.clone()))
            .http_client(http_client_fn(move |_, _| connector.clone()));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
        runtime.context(|| "cannot start the SSO login")?.block_on(async {
            let provider = loader.load().await.credentials_provider().ok_or_else(Error::bug)?;
            provider.provide_credentials().await.map_err(|error| {
                Error::new(format!("SSO gave no credentials: {}", http::causes(&error)))
                    .help(format!("log in again: aws sso login --profile {name}"))
            })
        })
    })
}

/// A `config` file whose default profile has the SSO settings of `profile`, and the region of the portal.
fn own_config(profile: &Profile, settings: &AwsSettings) -> Result<(String, String)> {
    let session_name = profile.get("sso_session");
    let session = session_name.map(|name| settings.sso_session(name)).transpose()?;
    let [account, role, start, region] = ["sso_account_id", "sso_role_name", "sso_start_url", "sso_region"]
        .map(|key| {
            let value = session.and_then(|session| session.get(key)).or(profile.get(key));
            value.ok_or_else(|| {
                Error::new(format!("it has no `{key}`")).help("set it up with `aws configure sso`")
            })
        });
    let (account, role, start, region) = (account?, role?, start?, region?);
    if !is_region(region) {
        return Err(Error::new(format!("its `sso_region` `{region}` is not an AWS region"))
            .help("give a name such as `eu-west-1`"));
    }
    let session = session_name.map(|name| format!("sso_session = {name}\n[sso-session {name}]\n"));
    let config = format!(
        "[default]\nsso_account_id = {account}\nsso_role_name = {role}\n{}sso_start_url = {start}\nsso_region = {region}\n",
        session.unwrap_or_default()
    );
    Ok((config, region.to_owned()))
}

/// Sends the SDK's requests with kedge's client, which knows the proxy and the trusted certificates.
#[derive(Clone, Debug)]
struct Connector(Client);

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let connector = self.clone();
        HttpConnectorFuture::new(async move {
            let sent = tokio::task::spawn_blocking(move || connector.send(&request)).await;
            sent.map_err(Cause::from).and_then(|answer| answer).map_err(ConnectorError::io)
        })
    }
}

impl Connector {
    fn send(&self, request: &HttpRequest) -> Result<HttpResponse, Cause> {
        let bare = self.0.request(request.method().parse()?, request.uri());
        let whole = request.headers().iter().fold(bare, |whole, (name, value)| whole.header(name, value));
        let body = request.body().bytes().unwrap_or_default().to_vec();
        let response = whole.body(body).send().map_err(reqwest::Error::without_url)?;
        let (status, headers) = (response.status().as_u16().try_into()?, response.headers().clone());
        let mut answer = HttpResponse::new(status, response.bytes()?.into());
        for (name, value) in &headers {
            answer
                .headers_mut()
                .try_append(name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())?;
        }
        Ok(answer)
    }
}
