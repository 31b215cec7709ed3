//! A real Temporal server on the loopback interface, which keeps its database over a restart.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use super::{Shell, tool, wait_until};

pub struct Temporal {
    server: Option<Child>,
    pub port: u16,
}

/// One that stays free while its server restarts, since it is below those that the system hands out.
pub fn spare_port() -> u16 {
    let random =
        || 10_000 + u16::from_le_bytes([0, 1].map(|place| uuid::Uuid::new_v4().as_bytes()[place])) % 20_000;
    std::iter::repeat_with(random).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

impl Temporal {
    pub fn start(shell: &Shell) -> Self {
        let mut temporal = Self { server: None, port: spare_port() };
        temporal.start_again(shell);
        temporal
    }

    pub fn start_again(&mut self, shell: &Shell) {
        let (program, port) = (tool("env/bin/temporal"), self.port);
        let line = format!(
            "exec '{}' server start-dev --headless --ip 127.0.0.1 --port {port} --db-filename temporal.db",
            program.display()
        );
        let log = File::create(shell.path("temporal.log")).unwrap();
        self.server = Some(shell.command(&line).stdout(Stdio::null()).stderr(log).spawn().unwrap());
        wait_until("Temporal listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
    }

    pub fn kill(&mut self) {
        if let Some(mut server) = self.server.take() {
            server.kill().ok();
            server.wait().ok();
        }
    }

    /// Runs its own command line.
    pub fn ask(&self, shell: &Shell, words: &str) -> String {
        shell
            .ok(&format!(
                "'{}' {words} --address 127.0.0.1:{}",
                tool("env/bin/temporal").display(),
                self.port
            ))
            .stdout
    }
}

impl Drop for Temporal {
    fn drop(&mut self) {
        self.kill();
    }
}
