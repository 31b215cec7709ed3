//! `kedge serve`.

use std::path::PathBuf;

use clap::Args;

use crate::cli::manager;
use crate::cli::output::log_line;
use crate::model::Result;
use crate::server::{self, PublicUrl, Tls};

#[derive(Args)]
pub struct Serve {
    /// Where to answer HTTP; port 0 takes any free one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8680")]
    listen: String,
    /// The address at which people reach the server, such as a proxy's; plain HTTP beyond loopback needs it
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,
    /// Answer HTTPS, with the certificate chain in this PEM file
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
}

impl Serve {
    pub fn run(self) -> Result<()> {
        let tls = self.tls_cert.zip(self.tls_key).map(|(certificate, key)| Tls { certificate, key });
        let public_url = self.public_url.as_deref().map(PublicUrl::parse).transpose()?;
        server::serve(manager("serve")?, &self.listen, tls.as_ref(), public_url, log_line)
    }
}
