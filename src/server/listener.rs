//! Accepts connections, in the clear or with TLS.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::Semaphore;
use tokio_rustls::TlsAcceptor;

use super::dispatch::Peer;
use super::public_url::{PublicUrl, check_exposure};
use crate::model::{Context, Error, Result};

const HANDSHAKE_WAIT: Duration = Duration::from_secs(30);
/// For the next request and its headers. A load balancer that reuses a connection for 60 s must be the one to close it.
const IDLE_WAIT: Duration = Duration::from_secs(75);
/// Well below the usual limit of 1,024 open files, which the runs need too.
const MOST_CONNECTIONS: usize = 512;

/// These are the paths of the server's certificate and private key, both PEM files.
pub struct Tls {
    pub certificate: PathBuf,
    pub key: PathBuf,
}

pub struct Listener {
    socket: std::net::TcpListener,
    acceptor: Option<TlsAcceptor>,
    public_url: Option<Arc<PublicUrl>>,
    pub address: SocketAddr,
}

impl Listener {
    pub fn bind(address: &str, tls: Option<&Tls>, public_url: Option<&PublicUrl>) -> Result<Self> {
        let cannot = || format!("cannot listen on {address}");
        let help = |error: Error| error.help("give a free HOST:PORT with --listen");
        let addresses: Vec<_> = address.to_socket_addrs().context(cannot).map_err(help)?.collect();
        check_exposure(&addresses, tls.is_some(), public_url)?;
        let acceptor = tls.map(acceptor).transpose()?;
        let socket = std::net::TcpListener::bind(&addresses[..]).context(cannot).map_err(help)?;
        let address =
            socket.set_nonblocking(true).and_then(|()| socket.local_addr()).context(|| "cannot listen")?;
        Ok(Self { socket, acceptor, public_url: public_url.cloned().map(Arc::new), address })
    }

    /// Answers for as long as the caller's runtime runs.
    pub fn serve(self, router: Router) -> Result<()> {
        let socket = tokio::net::TcpListener::from_std(self.socket).context(|| "cannot listen")?;
        let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
        tokio::spawn(async move {
            while let Ok(place) = Arc::clone(&places).acquire_owned().await {
                let Ok((stream, peer)) = socket.accept().await else {
                    // Out of files, perhaps.
                    tokio::time::sleep(Duration::from_millis(100)).await;
                    continue;
                };
                stream.set_nodelay(true).ok();
                let (router, acceptor, public) =
                    (router.clone(), self.acceptor.clone(), self.public_url.clone());
                tokio::spawn(async move {
                    let _place = place;
                    let Some(acceptor) = acceptor else {
                        return converse(stream, peer, router, public).await;
                    };
                    if let Ok(Ok(stream)) =
                        tokio::time::timeout(HANDSHAKE_WAIT, acceptor.accept(stream)).await
                    {
                        converse(stream, peer, router, public).await;
                    }
                });
            }
        });
        Ok(())
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: SocketAddr,
    router: Router,
    public_url: Option<Arc<PublicUrl>>,
) {
    let router = TowerToHyperService::new(router);
    let service = hyper::service::service_fn(|mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(Peer(peer.ip().to_canonical()));
        if let Some(own) = public_url.as_ref().and_then(|public| public.without_prefix(request.uri())) {
            *request.uri_mut() = own;
        }
        hyper::service::Service::call(&router, request)
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(IDLE_WAIT);
    // A client that goes away is nobody's problem.
    builder.serve_connection(TokioIo::new(stream), service).await.ok();
}

fn acceptor(Tls { certificate, key }: &Tls) -> Result<TlsAcceptor> {
    let reading = |what: &str, path: &Path| format!("cannot read {what} from {}", path.display());
    let chain: Vec<_> = CertificateDer::pem_file_iter(certificate)
        .and_then(Iterator::collect)
        .context(|| reading("a certificate", certificate))?;
    if chain.is_empty() {
        return Err(Error::new(reading("a certificate", certificate)).help("give a PEM file"));
    }
    let key = PrivateKeyDer::from_pem_file(key)
        .context(|| reading("a private key", key))
        .map_err(|error| error.help("give a PEM file with no passphrase"))?;
    let config = ServerConfig::builder_with_provider(Arc::new(crate::source::cryptography()))
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
        .context(|| "cannot use the certificate with this key")?;
    Ok(TlsAcceptor::from(Arc::new(config)))
}
