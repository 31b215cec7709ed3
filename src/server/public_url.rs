//! The address at which people reach the server, which differs from its own behind a proxy.

use std::fmt;
use std::net::SocketAddr;

use axum::http::Uri;
use url::Url;

use crate::model::{Error, Result};

/// This is the address at which people reach the server.
#[derive(Clone)]
pub struct PublicUrl(Url);

impl PublicUrl {
    pub fn parse(text: &str) -> Result<Self> {
        let wrong = |problem: &str| {
            Error::new(format!("`--public-url` {problem}")).help("give one such as https://example.com/kedge")
        };
        let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let public = Self(url.ok_or_else(|| wrong("must be an http:// or https:// URL"))?);
        if public.to_string() != public.0.as_str().trim_end_matches('/') {
            return Err(wrong("may have no login, query or fragment"));
        }
        // The path goes into a cookie and into redirects.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-._~".contains(c);
        if !public.prefix().chars().all(is_plain) || public.prefix().contains("//") {
            return Err(wrong("may have only letters, digits and `-._~` in each part of its path"));
        }
        // A proxy may pass the path on or take it off, and the server must be able to tell which.
        let first = public.prefix().split('/').nth(1);
        if let Some(own) =
            first.filter(|_| super::routes().any(|route| route.path.split('/').nth(1) == first))
        {
            return Err(wrong(&format!(
                "may not have a path that starts with `/{own}`, as routes of kedge do"
            )));
        }
        Ok(public)
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub fn origin(&self) -> String {
        self.0.origin().ascii_serialization()
    }

    /// Empty, or a path with no slash at its end.
    pub fn prefix(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }

    /// None unless `uri` starts with the prefix.
    pub fn without_prefix(&self, uri: &Uri) -> Option<Uri> {
        let rest = uri.path_and_query()?.as_str().strip_prefix(self.prefix())?;
        match rest.chars().next() {
            Some('/') => rest.parse().ok(),
            Some('?') | None => format!("/{rest}").parse().ok(),
            Some(_) => None,
        }
    }
}

impl fmt::Display for PublicUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.origin(), self.prefix())
    }
}

/// Plain HTTP goes beyond loopback only once the user has said how people reach it.
pub fn check_exposure(addresses: &[SocketAddr], has_tls: bool, public: Option<&PublicUrl>) -> Result<()> {
    let exposed = addresses.iter().find(|address| !address.ip().to_canonical().is_loopback());
    let Some(address) = exposed.filter(|_| !has_tls && public.is_none()) else { return Ok(()) };
    Err(Error::new(format!(
        "plain HTTP on {address} would send tokens and state across the network in clear"
    ))
    .help("to answer HTTPS, add --tls-cert and --tls-key")
    .help("behind a proxy that ends TLS, give its address: --public-url https://kedge.example.com"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_beyond_loopback_needs_a_public_url() {
        let public = PublicUrl::parse("https://example.com").unwrap();
        for (address, is_loopback) in [
            ("0.0.0.0:1", false),
            ("[::]:1", false),
            ("192.0.2.1:1", false),
            ("127.0.0.1:1", true),
            ("[::1]:1", true),
            ("[::ffff:127.0.0.1]:1", true),
        ] {
            let addresses = ["127.0.0.1:1", address].map(|text| text.parse().unwrap());
            assert_eq!(check_exposure(&addresses, false, None).is_ok(), is_loopback, "{address}");
            assert!(check_exposure(&addresses, true, None).is_ok());
            assert!(check_exposure(&addresses, false, Some(&public)).is_ok());
        }
    }
}
