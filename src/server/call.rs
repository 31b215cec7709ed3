//! A request that has passed the gate, as a handler sees it.

use std::net::IpAddr;
use std::sync::Arc;

use axum::body::Bytes;
use axum::http::HeaderMap;
use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::Server;
use super::reply::{Answer, Failure};
use super::route::Route;
use crate::api::lists::Shaping;
use crate::api::readable;
use crate::manager::StoredDeployment;
use crate::manager::{Execution, Token};
use crate::manager::{Manager, Started};
use crate::model::{DriftReport, Reveal, Role};

pub struct Call {
    pub server: Arc<Server>,
    pub route: Arc<Route>,
    /// Acts in the caller's name.
    pub manager: Manager,
    /// This is None on a route that needs no token.
    pub token: Option<Token>,
    pub peer: IpAddr,
    pub headers: HeaderMap,
    pub(super) segments: Vec<(String, String)>,
    pub pairs: Vec<(String, String)>,
    pub body: Bytes,
    /// The query and the body of an API request, once they have been held to the route.
    pub(super) checked: (Json, Json),
}

impl Call {
    /// What stands for `{name}` in the route's path.
    pub fn segment(&self, name: &str) -> &str {
        last(&self.segments, name).unwrap_or_default()
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        last(&self.pairs, name)
    }

    /// A parameter of a page.
    pub fn number<N: std::str::FromStr>(&self, name: &str) -> Answer<Option<N>> {
        self.parameter(name).map(|text| read_number(name, text)).transpose()
    }

    /// The parameters that the route declares, or those that every object or list takes.
    pub fn query<T: DeserializeOwned>(&self) -> Answer<T> {
        read_checked(&self.checked.0)
    }

    pub fn body<T: DeserializeOwned>(&self) -> Answer<T> {
        read_checked(&self.checked.1)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn form(&self) -> Vec<(String, String)> {
        pairs(&self.body)
    }

    pub fn may(&self, role: Role) -> bool {
        self.token.as_ref().is_some_and(|token| token.role.covers(role))
    }

    /// As much of an error or a log message as the caller may read.
    pub fn readable(&self, text: &str) -> String {
        readable(text, self.masked())
    }

    /// Returns as much of each report as the caller may read.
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
        match self.query::<Shaping>()?._reveal {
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

pub fn read_checked<T: DeserializeOwned>(checked: &Json) -> Answer<T> {
    T::deserialize(checked)
        .map_err(|cause| Failure::bad_request(format!("the request cannot be read: {cause}")))
}

pub fn read_number<N: std::str::FromStr>(name: &str, text: &str) -> Answer<N> {
    let wrong =
        |_| Failure::bad_request(format!("`{name}` must be a whole number, and not too large or below zero"));
    text.parse().map_err(wrong)
}

pub fn pairs(encoded: &[u8]) -> Vec<(String, String)> {
    url::form_urlencoded::parse(encoded).into_owned().collect()
}

pub fn last<'a>(pairs: &'a [(String, String)], name: &str) -> Option<&'a str> {
    pairs.iter().rfind(|(key, _)| key == name).map(|(_, value)| value.as_str())
}
