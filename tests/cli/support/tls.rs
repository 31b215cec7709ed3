//! HTTPS on the loopback interface, in front of a plain web server.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio::sync::oneshot;

use super::Shell;
use super::http::Server;

pub struct Tls {
    address: SocketAddr,
    _running: oneshot::Sender<()>,
}

/// Writes `NAME.pem` and `NAME.key`, for the IP address `host`. `more` are further options of `openssl req`.
pub fn certify(shell: &Shell, name: &str, host: &str, more: &str) {
    shell.ok(&format!(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key \
         -out {name}.pem -subj /CN={name} -addext subjectAltName=IP:{host} {more}"
    ));
}

impl Tls {
    /// With the certificate that `certify` has made under `name`.
    pub fn before(server: &Server, shell: &Shell, name: &str) -> Self {
        let certificate = CertificateDer::from_pem_file(shell.path(&format!("{name}.pem"))).unwrap();
        let key = PrivateKeyDer::from_pem_file(shell.path(&format!("{name}.key"))).unwrap();
        #[expect(deprecated, reason = "it is the provider that kedge is built with")]
        let config =
            rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = config.with_single_cert(vec![certificate], key).unwrap();
        let acceptor = tokio_rustls::TlsAcceptor::from(Arc::new(config));

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let (address, behind) = (listener.local_addr().unwrap(), server.address());
        let serve = async move {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            while let Ok((client, _)) = listener.accept().await {
                let accepting = acceptor.accept(client);
                tokio::spawn(async move {
                    let (mut client, mut server) =
                        (accepting.await?, tokio::net::TcpStream::connect(behind).await?);
                    tokio::io::copy_bidirectional(&mut client, &mut server).await
                });
            }
        };
        let (running, dropped) = oneshot::channel();
        std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
            runtime.spawn(serve);
            runtime.block_on(dropped).ok();
        });
        Self { address, _running: running }
    }

    pub fn url(&self, path: &str) -> String {
        format!("https://{}/{path}", self.address)
    }
}
