//! A server for Terraform's `http` backend, on the loopback interface.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tiny_http::{Method, Response};

pub struct StateServer {
    listener: Arc<tiny_http::Server>,
    states: Arc<Mutex<HashMap<String, String>>>,
    refused: Arc<Mutex<Option<Method>>>,
}

impl StateServer {
    pub fn start() -> Self {
        let server = Self {
            listener: Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap()),
            states: Arc::default(),
            refused: Arc::default(),
        };
        let (listener, states) = (server.listener.clone(), server.states.clone());
        let refused = server.refused.clone();
        std::thread::spawn(move || {
            for mut request in listener.incoming_requests() {
                let mut states = states.lock().unwrap();
                let path = request.url().split('?').next().unwrap().to_owned();
                let logged_in = request.headers().iter().any(|header| header.field.equiv("Authorization"));
                if refused.lock().unwrap().as_ref() == Some(request.method()) {
                    request.respond(Response::empty(403)).ok();
                    continue;
                }
                let lock = format!("{path}#lock");
                if matches!(request.method(), Method::NonStandard(_)) {
                    let asked = std::io::read_to_string(request.as_reader()).unwrap();
                    let holder = match (request.method().as_str(), states.get(&lock)) {
                        ("LOCK", Some(holder)) => Some(holder.clone()),
                        ("LOCK", None) => states.insert(lock, asked),
                        _ => states.remove(&lock).and(None),
                    };
                    let status = if holder.is_some() { 423 } else { 200 };
                    request
                        .respond(Response::from_string(holder.unwrap_or_default()).with_status_code(status))
                        .ok();
                    continue;
                }
                if *request.method() == Method::Post {
                    // An engine that is killed may have sent only a part.
                    let sent = std::io::read_to_string(request.as_reader()).ok();
                    let whole =
                        sent.filter(|sent| request.body_length().is_none_or(|length| length == sent.len()));
                    states.extend(whole.map(|state| (path.clone(), state)));
                }
                let response = match states.get(&path) {
                    _ if path.starts_with("/private") && !logged_in => {
                        Response::from_string("").with_status_code(401)
                    }
                    Some(state) => Response::from_string(state),
                    None => Response::from_string("").with_status_code(404),
                };
                request.respond(response).ok();
            }
        });
        server
    }

    /// A path under `/private` needs a login.
    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.listener.server_addr())
    }

    pub fn refuse(&self, method: Option<Method>) {
        *self.refused.lock().unwrap() = method;
    }

    /// As a killed engine leaves it.
    pub fn lock(&self, path: &str, id: &str) {
        self.states
            .lock()
            .unwrap()
            .insert(format!("{path}#lock"), format!(r#"{{"ID": "{id}", "Who": "ci@build"}}"#));
    }

    pub fn state(&self, path: &str) -> serde_json::Value {
        serde_json::from_str(&self.states.lock().unwrap()[path]).unwrap()
    }

    pub fn resources(&self, path: &str) -> usize {
        self.state(path)["resources"].as_array().unwrap().len()
    }
}

impl Drop for StateServer {
    fn drop(&mut self) {
        self.listener.unblock();
    }
}
