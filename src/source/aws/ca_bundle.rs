//! An HTTPS client that trusts the certificates in one file and no others, as `AWS_CA_BUNDLE` asks.

use std::path::Path;
use std::sync::Arc;

use reqwest::blocking::Client;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};

use crate::model::{Context, Error, Result};
use crate::source::{http, read_small_file};

pub fn client(file: &Path) -> Result<Client> {
    let name = format!("the AWS CA bundle `{}`", file.display());
    let unusable = || {
        Error::new(format!("{name} holds no certificates in PEM form"))
            .help("check AWS_CA_BUNDLE, or the profile's `ca_bundle`")
    };
    let listed =
        CertificateDer::pem_slice_iter(&read_small_file(file, &name)?).collect::<Result<Vec<_>, _>>();
    let (listed, mut roots) = (listed.map_err(|_| unusable())?, RootCertStore::empty());
    roots.add_parsable_certificates(listed.iter().cloned());
    let cryptography = Arc::new(http::cryptography());
    let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), cryptography.clone()).build();
    let verifier = Verifier { usual: usual.map_err(|_| unusable())?, listed };
    let config = ClientConfig::builder_with_provider(cryptography)
        .with_safe_default_protocol_versions()
        .context(|| "cannot set up HTTPS")?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    http::client_with(|builder| builder.tls_backend_preconfigured(config))
}

/// Also takes a server that shows one of the listed authorities as its own certificate. That is what
/// `openssl req -x509` makes, and AWS's tools accept it.
#[derive(Debug)]
struct Verifier {
    usual: Arc<WebPkiServerVerifier>,
    listed: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        shown: &CertificateDer,
        intermediates: &[CertificateDer],
        server: &ServerName,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        match self.usual.verify_server_cert(shown, intermediates, server, ocsp, now) {
            // Its dates have been checked by the time of this complaint, but not its name.
            Err(error)
                if format!("{error:?}").contains("CaUsedAsEndEntity") && self.listed.contains(shown) =>
            {
                verify_server_name(&ParsedCertificate::try_from(shown)?, server)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls12_signature(message, shown, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        shown: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual.verify_tls13_signature(message, shown, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.usual.supported_verify_schemes()
    }
}
