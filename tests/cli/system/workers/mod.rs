//! Workers, with a real Temporal server and a `kedge serve`.

mod connection;
mod faults;
mod running;
mod scopes;
mod secrets;

use crate::support::Shell;
use crate::support::serve::Serve;
use crate::support::temporal::{Temporal, spare_port};

struct Cluster {
    server: Option<Serve>,
    temporal: Temporal,
    port: u16,
    /// The server's. It has no engine.
    shell: Shell,
}

/// Another machine: it has its own home, and one engine.
struct Machine {
    worker: Option<Serve>,
    command: String,
    token: String,
    shell: Shell,
}

impl Cluster {
    /// `workers` is that setting of config.yaml.
    fn start(workers: &str) -> Self {
        let shell = Shell::new();
        shell.remove("bin/terraform");
        let temporal = Temporal::start(&shell);
        let mut cluster = Self { server: None, temporal, port: spare_port(), shell };
        cluster
            .shell
            .write("home/config.yaml", &format!("{}\nworkers: {workers}", cluster.temporal_setting()));
        cluster.start_server();
        cluster
    }

    fn temporal_setting(&self) -> String {
        format!("temporal: {{address: '127.0.0.1:{}', namespace: default}}", self.temporal.port)
    }

    fn start_server(&mut self) -> &Serve {
        self.server.insert(Serve::start_with(&self.shell, &format!("--listen 127.0.0.1:{}", self.port)))
    }

    fn server(&self) -> &Serve {
        self.server.as_ref().unwrap()
    }

    /// Its token and its `MACHINE` are named after its tag.
    fn machine(&self, tag: &str, engine: &'static str) -> Machine {
        let shell = Shell::with_engine(engine);
        shell.write("home/config.yaml", &self.temporal_setting());
        let token =
            self.shell.ok(&format!("kedge tokens create {tag} --role worker")).stdout.trim().to_owned();
        let command = format!(
            "MACHINE={tag} KEDGE_TOKEN={token} exec kedge worker --server http://127.0.0.1:{} --tag {tag}",
            self.port
        );
        let mut machine = Machine { worker: None, command, token, shell };
        machine.start_worker();
        machine
    }
}

impl Machine {
    fn start_worker(&mut self) {
        self.worker = Some(Serve::launch(&self.shell, &self.command, "Serving "));
    }

    fn worker(&self) -> &Serve {
        self.worker.as_ref().unwrap()
    }

    fn applies(&self) -> usize {
        self.shell.engine_calls().iter().filter(|call| *call == "apply").count()
    }
}

/// A Module's template, with a tag.
fn tagged(template: String, tag: &str) -> String {
    template.replace("    properties:\n", &format!("    properties:\n      worker_tag: {tag}\n"))
}
