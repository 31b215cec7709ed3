//! The credentials that a container's agent or an instance's metadata service hands out.

use std::io::Read;
use std::time::Duration;

use reqwest::blocking::{Client, RequestBuilder};
use serde::Deserialize;
use url::{Host, Url};

use super::request::LARGEST_ANSWER;
use super::settings::{AwsSettings, web_url};
use super::{Credentials, keys};
use crate::model::{Error, Result};
use crate::source::route::Route;
use crate::source::{Watch, check_stop, http, read_small_file, transfer};

const CONTAINER_AGENT: &str = "http://169.254.170.2";
/// Those of ECS and EKS.
const AGENT_HOSTS: [&str; 4] = ["169.254.170.2", "169.254.170.23", "[fd00:ec2::23]", "localhost"];
const INSTANCE_SERVICE: &str = "http://169.254.169.254";
/// Away from AWS nothing answers, and the user is waiting to be told.
const TIMEOUT: Duration = Duration::from_secs(2);

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Handed {
    access_key_id: String,
    secret_access_key: String,
    token: Option<String>,
}

pub fn of_container(settings: &AwsSettings, watch: &dyn Watch) -> Result<Option<Credentials>> {
    let relative = settings.variable("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
    let relative = relative.map(|path| format!("{CONTAINER_AGENT}/{}", path.trim_start_matches('/')));
    let Some(url) = relative.or_else(|| settings.variable("AWS_CONTAINER_CREDENTIALS_FULL_URI")) else {
        return Ok(None);
    };
    let url = web_url(&url, "AWS_CONTAINER_CREDENTIALS_FULL_URI")?;
    if url.scheme() == "http" && !is_agent(&url) {
        return Err(Error::new("AWS_CONTAINER_CREDENTIALS_FULL_URI names another machine over plain HTTP")
            .help("use https, or an agent on the loopback interface"));
    }
    let token = match settings.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE") {
        Some(file) => Some(
            String::from_utf8_lossy(&read_small_file(file.as_ref(), &format!("`{file}`"))?).trim().to_owned(),
        ),
        None => settings.variable("AWS_CONTAINER_AUTHORIZATION_TOKEN"),
    };
    let client = client()?;
    let answer = transfer::run(&Route::direct(&url), watch, move |_, _| {
        let request = client.get(url.clone());
        ask(token.iter().fold(request, |request, token| request.header("authorization", token)))
    });
    answer
        .and_then(|answer| read(&answer))
        .map(Some)
        .map_err(|error| error.within("the container's AWS credentials"))
}

/// None if this is not an instance, or it has no role.
pub fn of_instance(settings: &AwsSettings, watch: &dyn Watch) -> Result<Option<Credentials>> {
    const SETTING: &str = "AWS_EC2_METADATA_SERVICE_ENDPOINT";
    if settings.is_on("AWS_EC2_METADATA_DISABLED") {
        return Ok(None);
    }
    let service = settings.variable(SETTING).or(settings.in_profile("ec2_metadata_service_endpoint")?);
    let service = web_url(service.as_deref().unwrap_or(INSTANCE_SERVICE), SETTING)?;
    let (client, latest) = (client()?, format!("{}/latest", service.as_str().trim_end_matches('/')));
    let token =
        ask(client.put(format!("{latest}/api/token")).header("x-aws-ec2-metadata-token-ttl-seconds", "60"));
    check_stop(watch)?;
    let Ok(token) = token else { return Ok(None) };
    let get = |role: &str| {
        let request = client.get(format!("{latest}/meta-data/iam/security-credentials/{role}"));
        ask(request.header("x-aws-ec2-metadata-token", token.trim()))
    };
    let Ok(role) = get("") else { return Ok(None) };
    let found = get(role.trim()).and_then(|answer| read(&answer));
    found.map(Some).map_err(|error| error.within("the instance's AWS credentials"))
}

fn is_agent(url: &Url) -> bool {
    let is_loopback = match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        _ => false,
    };
    is_loopback || url.host_str().is_some_and(|host| AGENT_HOSTS.contains(&host))
}

/// A proxy would answer with its own credentials, or see these.
fn client() -> Result<Client> {
    http::client_with(|builder| builder.no_proxy().connect_timeout(TIMEOUT).timeout(TIMEOUT))
}

fn ask(request: RequestBuilder) -> Result<String> {
    let response = request.send().map_err(|error| http::broken("no answer", &error.without_url()))?;
    let (status, mut text) = (response.status(), String::new());
    if !status.is_success() {
        return Err(http::unwelcome(
            Error::new(format!("the service answered {status}")),
            status,
            response.headers(),
        ));
    }
    response
        .take(LARGEST_ANSWER)
        .read_to_string(&mut text)
        .map_err(|error| http::broken("the answer broke off", &error))?;
    Ok(text)
}

fn read(answer: &str) -> Result<Credentials> {
    // The parser's own message could quote a key.
    let handed: Handed = serde_json::from_str(answer).map_err(|_| Error::new("the answer holds no keys"))?;
    Ok(keys(&handed.access_key_id, &handed.secret_access_key, handed.token.as_deref()))
}
