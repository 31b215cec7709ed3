//! How a worker reaches Temporal and the server, and what it says when it cannot.

use std::sync::{Arc, Mutex};

use hyper_util::rt::TokioIo;

use super::{Cluster, tagged};
use crate::support::serve::Serve;
use crate::support::temporal::spare_port;
use crate::support::{Shell, module, wait_until};

/// Ends TLS in front of Temporal, and lets in only the certificate that it has itself.
const PROXY: &str = r#"
import asyncio, ssl, sys
async def pipe(reader, writer):
    while data := await reader.read(65536):
        writer.write(data)
    writer.close()
async def relay(reader, writer):
    back, forth = await asyncio.open_connection("127.0.0.1", sys.argv[2])
    await asyncio.gather(pipe(reader, forth), pipe(back, writer))
async def main():
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile="home/own.pem")
    tls.load_cert_chain("home/own.pem", "home/own.key")
    tls.verify_mode = ssl.CERT_REQUIRED
    tls.set_alpn_protocols(["h2"])
    server = await asyncio.start_server(relay, "127.0.0.1", sys.argv[1], ssl=tls)
    print("ready", file=sys.stderr)
    await server.serve_forever()
asyncio.run(main())
"#;

#[test]
fn a_worker_uses_tls_for_both_and_says_what_is_wrong() {
    let mut cluster = Cluster::start("{}");
    let (shell, port) = (Shell::new(), spare_port());
    shell.write("proxy.py", PROXY);
    shell.ok("mkdir home && openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout home/own.key -out home/own.pem \
        -subj /CN=kedge -addext subjectAltName=IP:127.0.0.1,DNS:temporal.test -addext basicConstraints=critical,CA:false");
    let _proxy =
        Serve::launch(&shell, &format!("exec python3 proxy.py {port} {}", cluster.temporal.port), "ready");
    let tls =
        shell.expand("--listen 127.0.0.1:0 --tls-cert @ROOT@/home/own.pem --tls-key @ROOT@/home/own.key");
    cluster.server = Some(Serve::start_with(&cluster.shell, &tls));
    let token = |role: &str| {
        cluster.shell.ok(&format!("kedge tokens create {role} --role {role}")).stdout.trim().to_owned()
    };
    let worker = format!("kedge worker --server {} --tag any --ca-cert home/own.pem", cluster.server().url());
    let configure = |more: &str| {
        shell.write("home/config.yaml", &format!("temporal: {{address: '127.0.0.1:{port}', {more}}}"))
    };

    shell.fails(&worker).says("KEDGE_TOKEN is not set");
    shell.fails(&format!("KEDGE_TOKEN=x {worker}")).says("needs to know where Temporal is");
    configure("client_cert: own.pem");
    shell.fails(&format!("KEDGE_TOKEN=x {worker}")).says("go together");
    configure("tls: true");
    shell.fails(&format!("KEDGE_TOKEN=x {worker}")).says("the token is wrong");
    shell.fails(&format!("KEDGE_TOKEN={} {worker}", token("admin"))).says("needs the role `worker`");
    let worker = format!("KEDGE_TOKEN={} exec {worker}", token("worker"));
    drop(Serve::launch(&shell, &worker, "invalid peer certificate"));

    let trusting = "ca_cert: own.pem, client_cert: own.pem, client_key: own.key, server_name: temporal.test";
    configure(&format!("{trusting}, namespace: nope"));
    drop(Serve::launch(&shell, &worker, "nope"));
    configure(trusting);
    let mut running = Serve::launch(&shell, &worker, "Serving any");
    shell.fails(&worker).says("another worker uses this home");
    cluster.shell.write("app/web/main.tf", "output \"it\" { value = 1 }");
    cluster.shell.blueprint(&tagged(module("web", "source: {location: web}"), "any"));
    cluster.shell.ok("kedge install app");
    running.signal(rustix::process::Signal::TERM);
    assert!(running.wait().success());
}

#[test]
fn a_tag_needs_temporal_which_is_sent_its_api_key() {
    let shell = Shell::new();
    shell.write("app/web/main.tf", "output \"it\" { value = 1 }");
    let with_tag = |tag: &str| shell.blueprint(&tagged(module("web", "source: {location: web}"), tag));
    with_tag("east");
    shell.fails("kedge install app").says("names no Temporal server").says("blueprint.yaml:");
    with_tag("{get_attribute: [engine, x]}");
    shell.fails("kedge install app").says("must be text, or come from an input");

    let (listener, keys) =
        (std::net::TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Mutex::new(Vec::new())));
    let (address, seen) = (listener.local_addr().unwrap(), Arc::clone(&keys));
    std::thread::spawn(move || refuse_every_call(listener, seen));
    shell.write(
        "home/config.yaml",
        &format!("temporal: {{address: '{address}', api_key: the-key, tls: false}}\nworkers: {{wait: 0}}"),
    );
    with_tag("east");
    shell.fails("kedge install app").says("check `temporal.api_key`").lacks("the-key");
    wait_until("it has been sent", || keys.lock().unwrap().contains(&"Bearer the-key".to_owned()));
}

#[derive(Clone)]
struct Spawner;

impl<F: Future<Output = ()> + Send + 'static> hyper::rt::Executor<F> for Spawner {
    fn execute(&self, work: F) {
        tokio::spawn(work);
    }
}

/// Temporal's development server checks no key, so this stands in for one that does.
fn refuse_every_call(listener: std::net::TcpListener, seen: Arc<Mutex<Vec<String>>>) {
    const UNAUTHENTICATED: &str = "16";
    listener.set_nonblocking(true).unwrap();
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let listener = tokio::net::TcpListener::from_std(listener).unwrap();
        while let Ok((stream, _)) = listener.accept().await {
            let refuse = |request: hyper::Request<_>| {
                seen.lock().unwrap().extend(
                    request.headers().get("authorization").map(|key| key.to_str().unwrap().to_owned()),
                );
                let reply = hyper::Response::builder().header("content-type", "application/grpc");
                std::future::ready(reply.header("grpc-status", UNAUTHENTICATED).body(String::new()))
            };
            let server = hyper::server::conn::http2::Builder::new(Spawner);
            server.serve_connection(TokioIo::new(stream), hyper::service::service_fn(refuse)).await.ok();
        }
    });
}
