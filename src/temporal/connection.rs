//! The `temporal` setting, and the connection that is made from it when it is first needed.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};
use std::time::Duration;

use serde::Deserialize;
use temporalio_client::errors::ClientConnectError;
use temporalio_client::grpc::WorkflowService;
use temporalio_client::tonic::{Code, Request, Response, Status};
use temporalio_client::{ClientTlsOptions, Connection, ConnectionOptions, RetryOptions, TlsOptions, Url};
use tokio::runtime::Handle;

use crate::model::{Context, Error, Result, locked};
use crate::source::{causes, cryptography};

/// The `temporal` section of config.yaml, which says how to reach a Temporal server.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a map with an `address`")]
pub struct TemporalSettings {
    /// The form is `HOST:PORT`.
    address: String,
    namespace: Option<String>,
    /// TLS is also on if any of the settings below is given.
    tls: Option<bool>,
    api_key: Option<String>,
    ca_cert: Option<PathBuf>,
    client_cert: Option<PathBuf>,
    client_key: Option<PathBuf>,
    /// This is the name that the server's certificate is for, if it differs from the address.
    server_name: Option<String>,
}

/// A client for one Temporal server. It connects when it is first used.
pub struct Temporal {
    settings: TemporalSettings,
    /// Relative paths in the settings start here.
    folder: PathBuf,
    connection: Mutex<Option<Connection>>,
}

impl Temporal {
    pub fn new(settings: TemporalSettings, folder: &Path) -> Result<Self> {
        let TemporalSettings { tls, ca_cert, client_cert, client_key, server_name, .. } = &settings;
        if client_cert.is_some() != client_key.is_some() {
            return Err(Error::new("`temporal.client_cert` and `temporal.client_key` go together"));
        }
        if *tls == Some(false) && (ca_cert.is_some() || client_cert.is_some() || server_name.is_some()) {
            return Err(Error::new("`temporal` has settings for TLS, and `tls: false`")
                .help("remove one or the other"));
        }
        let temporal = Self { settings, folder: folder.to_owned(), connection: Mutex::default() };
        temporal.url().map(|_| temporal)
    }

    pub(super) fn namespace(&self) -> String {
        self.settings.namespace.clone().unwrap_or_else(|| "default".to_owned())
    }

    /// None if what it is about is not there, or has ended.
    pub(super) fn call<Q, A>(
        &self,
        limit: Duration,
        message: Q,
        send: impl AsyncFnOnce(&mut dyn WorkflowService, Request<Q>) -> Result<Response<A>, Status>,
    ) -> Result<Option<A>> {
        let (mut connection, mut request) = (self.connection()?, Request::new(message));
        request.set_timeout(limit);
        // The client tries a poll again by itself, for ever.
        let sent =
            runtime()?.block_on(async { tokio::time::timeout(limit, send(&mut connection, request)).await });
        match sent.unwrap_or_else(|_| Err(Status::deadline_exceeded("it does not answer"))) {
            Ok(reply) => Ok(Some(reply.into_inner())),
            Err(status)
                if status.code() == Code::NotFound
                    && limit != super::POLL
                    && !status.message().starts_with("Namespace") =>
            {
                Ok(None)
            }
            Err(status) => Err(self.refusal(&status)),
        }
    }

    fn refusal(&self, status: &Status) -> Error {
        let said =
            Some(status.message()).filter(|said| !said.is_empty()).unwrap_or(status.code().description());
        self.error(status.code(), &std::error::Error::source(status).map_or_else(|| said.to_owned(), causes))
    }

    pub(super) fn error(&self, code: Code, message: &str) -> Error {
        let help = match code {
            Code::Unauthenticated | Code::PermissionDenied => "check `temporal.api_key` in config.yaml",
            Code::NotFound => "check `temporal.namespace` in config.yaml",
            _ => "check that it runs, and `temporal` in config.yaml",
        };
        Error::new(format!("cannot use Temporal at {}: {message}", self.settings.address)).help(help)
    }

    fn connection(&self) -> Result<Connection> {
        let known = || locked(&self.connection);
        if let Some(connection) = &*known() {
            return Ok(connection.clone());
        }
        cryptography().install_default().ok();
        let options = ConnectionOptions::new(self.url()?)
            .identity("kedge")
            .maybe_tls_options(self.has_tls().then(|| self.tls()).transpose()?)
            .maybe_api_key(self.settings.api_key.clone())
            .retry_options(RetryOptions::no_retries())
            .dns_load_balancing(None)
            .build();
        let connected = runtime()?
            .block_on(async { tokio::time::timeout(super::QUICK, Connection::connect(options)).await });
        let connection = match connected {
            Ok(Ok(connection)) => connection,
            Ok(Err(ClientConnectError::SystemInfoCallError(status))) => return Err(self.refusal(&status)),
            Ok(Err(cause)) => return Err(self.error(Code::Unavailable, &causes(&cause))),
            Err(_) => return Err(self.error(Code::Unavailable, "it does not answer")),
        };
        Ok(known().get_or_insert(connection).clone())
    }

    fn has_tls(&self) -> bool {
        let TemporalSettings { tls, api_key, ca_cert, client_cert, server_name, .. } = &self.settings;
        tls.unwrap_or(
            api_key.is_some() || ca_cert.is_some() || client_cert.is_some() || server_name.is_some(),
        )
    }

    fn url(&self) -> Result<Url> {
        let (scheme, address) = (if self.has_tls() { "https" } else { "http" }, &self.settings.address);
        let has_port = address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        let url = Url::parse(&format!("{scheme}://{address}"))
            .ok()
            .filter(|_| has_port && !address.contains(['/', '@']));
        url.ok_or_else(|| Error::new("`temporal.address` must be HOST:PORT, such as `127.0.0.1:7233`"))
    }

    fn tls(&self) -> Result<TlsOptions> {
        let read = |path: &Option<PathBuf>| {
            let read = |path: &PathBuf| {
                std::fs::read(self.folder.join(path)).context(|| format!("cannot read {}", path.display()))
            };
            path.as_ref().map(read).transpose()
        };
        let TemporalSettings { ca_cert, client_cert, client_key, server_name, .. } = &self.settings;
        let own = read(client_cert)?.zip(read(client_key)?);
        let own = own.map(|(certificate, key)| {
            ClientTlsOptions::builder().client_cert(certificate).client_private_key(key).build()
        });
        Ok(TlsOptions::builder()
            .maybe_server_root_ca_cert(read(ca_cert)?)
            .maybe_domain(server_name.clone())
            .maybe_client_tls_options(own)
            .build())
    }
}

/// One thread drives all connections, so that any other can block on a call.
fn runtime() -> Result<&'static Handle> {
    static HANDLE: OnceLock<Result<Handle>> = OnceLock::new();
    let start = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let handle = runtime.handle().clone();
        std::thread::Builder::new()
            .spawn(move || runtime.block_on(std::future::pending::<()>()))
            .map(|_| handle)
    };
    HANDLE.get_or_init(|| start().context(|| "cannot start")).as_ref().map_err(Error::clone)
}
