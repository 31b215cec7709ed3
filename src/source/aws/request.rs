//! Signs a request to AWS, and reads the XML that comes back.

use std::io::Read;
use std::time::SystemTime;

use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings,
    UriPathNormalizationMode, sign,
};
use aws_sigv4::sign::v4;
use reqwest::blocking::{Client, Request, RequestBuilder, Response};
use reqwest::header::HeaderValue;
use roxmltree::{Document, Node};

use super::Credentials;
use crate::model::{Context, Error, MASK, Result};
use crate::source::http;

/// Several times a full page of a listing.
pub const LARGEST_ANSWER: u64 = 16_000_000;

#[derive(Clone)]
pub struct Signer {
    pub credentials: Credentials,
    pub service: &'static str,
    pub region: String,
}

impl Signer {
    fn sign(&self, request: &mut Request) -> Result<()> {
        let signing = || "cannot sign the request";
        let mut settings = SigningSettings::default();
        if self.service == "s3" {
            settings.percent_encoding_mode = PercentEncodingMode::Single;
            settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
            settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        }
        let identity = self.credentials.clone().into();
        let parameters =
            v4::SigningParams::builder().identity(&identity).region(&self.region).name(self.service);
        let parameters = parameters.time(SystemTime::now()).settings(settings).build().context(signing)?;
        let body = SignableBody::Bytes(request.body().and_then(|body| body.as_bytes()).unwrap_or_default());
        let signable =
            SignableRequest::new(request.method().as_str(), request.url().as_str(), std::iter::empty(), body);
        let (instructions, _) =
            sign(signable.context(signing)?, &parameters.into()).context(signing)?.into_parts();
        for header in instructions.into_parts().0 {
            let mut value = HeaderValue::from_str(header.value()).context(signing)?;
            value.set_sensitive(true);
            request.headers_mut().insert(header.name(), value);
        }
        Ok(())
    }

    /// The signing library panics on a key that cannot go into a header.
    fn check(&self) -> Result<()> {
        let sent = [self.credentials.access_key_id(), self.credentials.session_token().unwrap_or_default()];
        if sent.concat().bytes().all(|byte| byte.is_ascii_graphic()) {
            return Ok(());
        }
        Err(Error::new("the AWS access key id or session token holds a space or an unusual character")
            .help("check that it was copied whole, with no line break"))
    }
}

/// Follows no redirect.
pub fn send(client: &Client, request: RequestBuilder, signer: Option<&Signer>) -> Result<Response> {
    let mut request = request.build().context(|| "cannot make the request")?;
    if let Some(signer) = signer {
        signer.check()?;
        signer.sign(&mut request)?;
    }
    client.execute(request).map_err(|error| http::broken("no answer", &error.without_url()))
}

/// Hands the root element of the answer to `read`, unless that is not called `root`.
pub fn read_xml<T>(response: Response, root: &str, read: impl FnOnce(Node) -> Option<T>) -> Result<T> {
    let mut body = Vec::new();
    response
        .take(LARGEST_ANSWER)
        .read_to_end(&mut body)
        .map_err(|error| http::broken("the answer broke off", &error))?;
    let text = String::from_utf8_lossy(&body);
    let document = Document::parse(text.trim_start()).ok();
    let element =
        document.as_ref().and_then(|document| document.descendants().find(|node| node.has_tag_name(root)));
    element.and_then(read).ok_or_else(|| {
        Error::new("the answer is not one that AWS would give").help("check the endpoint setting")
    })
}

pub fn text_of<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.descendants().find(|node| node.has_tag_name(name))?.text()
}

/// What AWS says of a request that failed, without any of the `secrets` that it was sent.
pub fn refusal(response: Response, secrets: &[&str]) -> Error {
    let (status, headers) = (response.status(), response.headers().clone());
    let said = read_xml(response, "Error", |error| {
        Some(format!("{}: {}", text_of(error, "Code")?, text_of(error, "Message").unwrap_or_default()))
    });
    let said = said.unwrap_or_else(|_| format!("the server answered {status}"));
    let said = secrets
        .iter()
        .filter(|secret| !secret.is_empty())
        .fold(said, |said, secret| said.replace(secret, MASK));
    if ["Throttling", "RequestTimeout:", "IDPCommunicationError"].iter().any(|code| said.starts_with(code)) {
        return Error::new(said).kind(http::retry_kind(&headers)).help("try again later");
    }
    http::unwelcome(Error::new(said), status, &headers)
}
