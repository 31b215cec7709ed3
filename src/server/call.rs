//! A request that has passed the gate, as a handler sees it.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::HeaderMap;
use serde_json::Value as Json;

use super::Server;
use super::reply::{Answer, Failure};
use super::route::Route;
use crate::manager::{Manager, Started};
use crate::model::{DriftReport, Reveal, Role, public_text};
use crate::store::StoredDeployment;
use crate::store::{Execution, Token};

pub struct Call {
    pub server: Arc<Server>,
    pub route: Arc<Route>,
    /// Acts in the caller's name.
    pub manager: Manager,
    /// None on a route that needs none.
    pub token: Option<Token>,
    pub peer: IpAddr,
    pub headers: HeaderMap,
    pub(super) segments: Vec<(String, String)>,
    pub query: Vec<(String, String)>,
    pub body: Bytes,
    /// The body, on a route that takes an object. Otherwise null.
    pub json: Json,
}

impl Call {
    /// What stands for `{name}` in the route's path.
    pub fn segment(&self, name: &str) -> &str {
        last(&self.segments, name).unwrap_or_default()
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        last(&self.query, name)
    }

    /// A parameter, or else a key of the body.
    pub fn flag(&self, name: &str) -> Answer<bool> {
        self.parameter(name).map_or_else(|| flag_in(&self.json, name), |text| read_flag(name, text))
    }

    /// A key of the body, where leaving it out differs from false.
    pub fn given_flag(&self, name: &str) -> Answer<Option<bool>> {
        (!self.json[name].is_null()).then(|| flag_in(&self.json, name)).transpose()
    }

    /// A parameter, or else a key of the body.
    pub fn number<N: std::str::FromStr>(&self, name: &str) -> Answer<Option<N>> {
        let in_body = || Some(&self.json[name]).filter(|given| !given.is_null()).map(crate::view::cell);
        let given = self.parameter(name).map(str::to_owned).or_else(in_body);
        let wrong = |_| {
            Failure::bad_request(format!("`{name}` must be a whole number, and not too large or below zero"))
        };
        given.map(|text| text.parse().map_err(wrong)).transpose()
    }

    /// A key of the body.
    pub fn text(&self, name: &str) -> Option<String> {
        self.json[name].as_str().map(str::to_owned)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The fields of a form that has been posted.
    pub fn form(&self) -> Vec<(String, String)> {
        pairs(&self.body)
    }

    pub fn may(&self, role: Role) -> bool {
        self.token.as_ref().is_some_and(|token| token.role.covers(role))
    }

    /// As much of an error or a log message as the caller may read.
    pub fn readable(&self, text: &str) -> String {
        if self.may(Role::Operator) { text.to_owned() } else { public_text(text) }
    }

    /// As much of each as the caller may read.
    pub fn drift_history(&self, deployment_id: &str) -> Answer<Vec<DriftReport>> {
        let mut reports = self.manager.drift().history(deployment_id)?;
        reports.iter_mut().filter(|_| !self.may(Role::Operator)).for_each(DriftReport::withhold);
        Ok(reports)
    }

    /// Each instance's latest result, as much of it as the caller may read.
    pub fn current_drift(&self, deployment: &StoredDeployment) -> Answer<Option<DriftReport>> {
        let mut report = self.manager.drift().current(deployment)?;
        report.iter_mut().filter(|_| !self.may(Role::Operator)).for_each(DriftReport::withhold);
        Ok(report)
    }

    /// All that the caller may see, but for secrets.
    pub fn masked(&self) -> Reveal {
        if self.may(Role::Operator) { Reveal::No } else { Reveal::Public }
    }

    /// Secrets are masked unless an admin asks with `_reveal=true`.
    pub fn reveal(&self) -> Answer<Reveal> {
        match self.flag("_reveal")? {
            false => Ok(self.masked()),
            true if self.may(Role::Admin) => Ok(Reveal::Yes),
            true => Err(Failure::forbidden("only an admin may ask for `_reveal`")),
        }
    }

    /// Runs it in the background. It is stored when this returns.
    pub fn launch(&self, started: Started) -> Answer<Execution> {
        self.server.runs.launch(&self.manager, started)
    }
}

/// A boolean of the body, or of an object inside it.
pub fn flag_in(object: &Json, name: &str) -> Answer<bool> {
    object[name].as_str().map_or(Ok(object[name] == true), |text| read_flag(name, text))
}

/// `cfy` writes a boolean as text, in any case.
fn read_flag(name: &str, text: &str) -> Answer<bool> {
    text.to_lowercase().parse().map_err(|_| Failure::bad_request(format!("`{name}` must be true or false")))
}

pub fn pairs(encoded: &[u8]) -> Vec<(String, String)> {
    url::form_urlencoded::parse(encoded).into_owned().collect()
}

pub fn last<'a>(pairs: &'a [(String, String)], name: &str) -> Option<&'a str> {
    pairs.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.as_str())
}
