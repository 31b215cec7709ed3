//! A receiver of alerts on the loopback interface.

use std::sync::{Arc, Mutex};

use serde_json::Value as Json;
use tiny_http::Response;

use super::Shell;

pub struct Webhook {
    listener: Arc<tiny_http::Server>,
    inbox: Arc<Mutex<Inbox>>,
}

#[derive(Default)]
struct Inbox {
    refusal: Option<u16>,
    refused: usize,
    alerts: Vec<Json>,
}

impl Webhook {
    /// Also writes the home's `config.yaml`.
    pub fn for_home(shell: &Shell) -> Self {
        let listener = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        shell.write(
            "home/config.yaml",
            &format!("notify: [{{url: 'http://{}/hook/t0ken'}}]", listener.server_addr()),
        );
        let webhook = Self { listener: listener.clone(), inbox: Arc::default() };
        let inbox = webhook.inbox.clone();
        std::thread::spawn(move || {
            for mut request in listener.incoming_requests() {
                let mut inbox = inbox.lock().unwrap();
                match inbox.refusal {
                    Some(_) => inbox.refused += 1,
                    None => inbox.alerts.push(serde_json::from_reader(request.as_reader()).unwrap()),
                }
                request.respond(Response::empty(inbox.refusal.unwrap_or(200))).ok();
            }
        });
        webhook
    }

    pub fn refuse(&self, status: Option<u16>) {
        self.inbox.lock().unwrap().refusal = status;
    }

    pub fn refused(&self) -> usize {
        self.inbox.lock().unwrap().refused
    }

    pub fn alerts(&self) -> Vec<Json> {
        self.inbox.lock().unwrap().alerts.clone()
    }

    pub fn events(&self) -> Vec<String> {
        self.alerts().iter().map(|alert| alert["event"].as_str().unwrap().to_owned()).collect()
    }
}

impl Drop for Webhook {
    fn drop(&mut self) {
        self.listener.unblock();
    }
}
