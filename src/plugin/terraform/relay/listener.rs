//! The relay's side towards the engine: a socket that only this user can reach, and the line that announces it.

use std::env;
use std::fs::Permissions;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD_NO_PAD, Engine as _};
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::PrivatePkcs8KeyDer;
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::UnixListener;
use tokio_rustls::TlsAcceptor;

use super::calls::Relay;
use super::provider::WINDOW;

/// An engine that sets this expects TLS.
pub const ENGINE_CERTIFICATE: &str = "PLUGIN_CLIENT_CERT";
/// The whole path of a socket may have about 100 bytes.
const LONGEST_PARENT: usize = 60;

pub struct Connections {
    socket: UnixListener,
    tls: Option<TlsAcceptor>,
}

/// Its permissions do what the engine's certificate would, which is to keep other users out.
pub fn private_folder() -> io::Result<PathBuf> {
    let parent =
        Some(env::temp_dir()).filter(|own| own.as_os_str().len() <= LONGEST_PARENT && own.is_absolute());
    make_private(&parent.unwrap_or_else(|| PathBuf::from("/tmp")), "kedge-")
}

/// It is removed with `parent`, when the engine has ended.
pub fn private_folder_in(parent: &Path) -> io::Result<PathBuf> {
    make_private(parent, "")
}

fn make_private(parent: &Path, prefix: &str) -> io::Result<PathBuf> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(prefix).permissions(Permissions::from_mode(0o700)).tempdir_in(parent).map(TempDir::keep)
}

/// Listens, and tells the engine where and how to connect.
pub fn announce(folder: &Path, protocol: u32) -> io::Result<Connections> {
    let path = private_folder_in(folder)?.join("relay");
    let socket = UnixListener::bind(&path)?;
    let has_tls = env::var_os(ENGINE_CERTIFICATE).is_some_and(|certificate| !certificate.is_empty());
    let (tls, certificate) = has_tls.then(tls).transpose().map_err(io::Error::other)?.unzip();
    let mut stdout = io::stdout();
    writeln!(stdout, "1|{protocol}|unix|{}|grpc|{}", path.display(), certificate.unwrap_or_default())?;
    stdout.flush().map(|()| Connections { socket, tls })
}

/// Also returns the new certificate, as the engine is to be given it.
fn tls() -> Result<(TlsAcceptor, String), Box<dyn std::error::Error + Send + Sync>> {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()])?;
    let key = PrivatePkcs8KeyDer::from(made.signing_key.serialize_der());
    let mut config = rustls::ServerConfig::builder_with_provider(crate::source::cryptography().into())
        .with_safe_default_protocol_versions()?
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.der().clone()], key.into())?;
    (config.alpn_protocols, config.send_tls13_tickets) = (vec![b"h2".to_vec()], 0);
    Ok((Arc::new(config).into(), BASE64_STANDARD_NO_PAD.encode(made.cert.der())))
}

impl Connections {
    /// This ends only if the socket fails.
    pub async fn serve(self, relay: Arc<Relay>) {
        while let Ok((stream, _)) = self.socket.accept().await {
            let (tls, relay) = (self.tls.clone(), Arc::clone(&relay));
            tokio::spawn(async move {
                match tls {
                    Some(tls) => serve_one(tls.accept(stream).await.ok()?, relay).await,
                    None => serve_one(stream, relay).await,
                }
            });
        }
    }
}

/// The engine reports a connection that fails.
async fn serve_one(stream: impl AsyncRead + AsyncWrite + Unpin, relay: Arc<Relay>) -> Option<()> {
    let service = service_fn(move |call| Arc::clone(&relay).answer(call));
    let mut server = http2::Builder::new(TokioExecutor::new());
    server
        .max_concurrent_streams(None)
        .initial_stream_window_size(WINDOW)
        .initial_connection_window_size(WINDOW);
    server.auto_date_header(false).serve_connection(TokioIo::new(stream), service).await.ok()
}
