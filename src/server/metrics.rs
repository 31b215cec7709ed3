//! `/metrics`, in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Mutex;
use std::time::Duration;

use axum::http::StatusCode;

use super::call::Call;
use super::reply::{self, Answer};
use super::route::Route;
use crate::model::{DriftStatus, locked};

pub const MEDIA_TYPE: &str = "text/plain; version=0.0.4; charset=utf-8";

/// For each kind: how many requests, and their time in all.
#[derive(Default)]
pub struct Traffic(Mutex<BTreeMap<RequestKind, (u64, Duration)>>);

/// Its method, route and status.
type RequestKind = (String, String, u16);

/// Labels, as they are written, and a value.
type Sample = (String, f64);

impl Traffic {
    pub fn note(&self, route: &Route, status: StatusCode, took: Duration) {
        let mut all = locked(&self.0);
        let (count, time) =
            all.entry((route.method.to_string(), route.path.clone(), status.as_u16())).or_default();
        (*count, *time) = (*count + 1, *time + took);
    }
}

/// No label needs escaping: ids hold nothing that does, and routes are ours.
pub fn page(call: &Call) -> Answer {
    let (mut health, mut drift, mut checked, mut unchecked, mut unavailable) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for deployment in call.manager.deployments().list()? {
        let (status, own) =
            (call.manager.deployments().status(&deployment)?, format!("deployment=\"{}\"", deployment.id));
        health.push((format!("{own},status=\"{}\"", status.health.word()), 1.0));
        unavailable.push((own.clone(), status.unavailable_instances as f64));
        let Some(verdict) = status.drift else { continue };
        for possible in [DriftStatus::Clean, DriftStatus::Drifted, DriftStatus::Failed] {
            drift.push((format!("{own},status=\"{}\"", possible.word()), f64::from(verdict.is(possible))));
        }
        unchecked.push((own.clone(), verdict.unchecked as f64));
        checked.push((own, verdict.checked_at.as_second() as f64));
    }
    let executions = call.manager.executions().count()?.into_iter();
    let executions =
        executions.map(|(status, count)| (format!("status=\"{}\"", status.shown()), f64::from(count)));
    // Requests belong to no deployment, and tell of other teams' work.
    let is_scoped = call.token.as_ref().is_some_and(|token| token.scope.is_some());
    let traffic = if is_scoped { BTreeMap::new() } else { locked(&call.server.traffic.0).clone() };
    let requests = |value: fn(&(u64, Duration)) -> f64| -> Vec<Sample> {
        let labels = |(method, route, status): &RequestKind| {
            format!("method=\"{method}\",route=\"{route}\",status=\"{status}\"")
        };
        traffic.iter().map(|(key, totals)| (labels(key), value(totals))).collect()
    };
    let version = format!("version=\"{}\"", env!("CARGO_PKG_VERSION"));
    let families: [(&str, &str, Vec<Sample>); 10] = [
        ("build_info", "The version of kedge.", vec![(version, 1.0)]),
        ("deployment_status", "1 for the status that a deployment has.", health),
        ("deployment_unavailable_instances", "Instances that failed their latest status check.", unavailable),
        (
            "drift_status",
            "1 for the verdict of a deployment's drift checks, and for `failed` while any fails.",
            drift,
        ),
        ("drift_unchecked_instances", "Instances that have had no drift check, or a partial one.", unchecked),
        (
            "drift_checked_timestamp_seconds",
            "When the oldest result in a deployment's verdict was found.",
            checked,
        ),
        ("executions", "Stored executions, by status.", executions.collect()),
        (
            "plans_pending",
            "Plans that nobody has decided on.",
            vec![(String::new(), f64::from(call.manager.plans().count_pending()?))],
        ),
        ("http_requests_total", "Requests to this server.", requests(|totals| totals.0 as f64)),
        (
            "http_request_seconds_total",
            "Time spent on requests to this server.",
            requests(|totals| totals.1.as_secs_f64()),
        ),
    ];
    let mut text = String::new();
    for (name, help, samples) in families {
        let kind = if name.ends_with("_total") { "counter" } else { "gauge" };
        writeln!(text, "# HELP kedge_{name} {help}\n# TYPE kedge_{name} {kind}").ok();
        for (labels, value) in samples {
            let labels = if labels.is_empty() { labels } else { format!("{{{labels}}}") };
            writeln!(text, "kedge_{name}{labels} {value}").ok();
        }
    }
    reply::bytes(MEDIA_TYPE, text)
}
