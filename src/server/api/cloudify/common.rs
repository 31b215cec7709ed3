//! What several of Cloudify's resources have in common.

use indexmap::IndexSet;
use serde_json::Value as Json;

use crate::api::USUAL_VISIBILITY;
use crate::model::DeploymentKey;
use crate::server::call::Call;
use crate::server::reply::{Answer, Failure};

/// What `cfy` sends when its user has not given `--wait-after-fail`.
const USUAL_WAIT_AFTER_FAIL: u32 = 600;

pub fn unsupported(what: &str, help: &str) -> Failure {
    Failure::bad_request(format!("{what} is not supported\nhelp: {help}"))
}

/// For a flag that `cfy` always sends, and that kedge can honour only while it is false.
pub fn refuse_flag(is_set: bool, name: &str, help: &str) -> Answer<()> {
    if is_set { Err(unsupported(&format!("`{name}`"), help)) } else { Ok(()) }
}

pub fn refuse_runtime_only_evaluation(is_set: bool) -> Answer<()> {
    let help = "leave it out: an update evaluates inputs and properties anew";
    refuse_flag(is_set, "runtime_only_evaluation", help)
}

pub fn refuse_evaluation(is_set: bool) -> Answer<()> {
    refuse_flag(is_set, "_evaluate_functions", "leave it out; to see a function's value, make it an output")
}

pub fn refuse_wait_after_fail(given: Option<u32>) -> Answer<()> {
    let help = "leave it out: after a failure, the operations that are running always finish";
    refuse_flag(given.is_some_and(|given| given != USUAL_WAIT_AFTER_FAIL), "wait_after_fail", help)
}

pub fn visibility(given: Option<&str>) -> Answer<Option<String>> {
    match given {
        None | Some("tenant" | "global") => Ok(given.map(str::to_owned)),
        Some(other) => Err(unsupported(
            &format!("the `visibility` `{other}`"),
            "use `tenant` or `global`: every token sees all that its role allows",
        )),
    }
}

pub fn visibility_or_usual(given: Option<&str>) -> Answer<String> {
    Ok(visibility(given)?.unwrap_or_else(|| USUAL_VISIBILITY.to_owned()))
}

/// Each is `{KEY: VALUE}` or `{"key": KEY, "value": VALUE}`, and a value may be a list of them.
pub fn read_labels(given: &[Json]) -> Answer<Vec<(String, String)>> {
    let read = |label: &Json| {
        let (key, value) = match label.as_object()? {
            one if one.len() == 1 => one.iter().next().map(|(key, value)| (key.as_str(), value))?,
            two if two.len() == 2 => (label["key"].as_str()?, &label["value"]),
            _ => return None,
        };
        let values = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let texts =
            values.iter().map(|value| value.as_str().filter(|text| !key.is_empty() && !text.is_empty()));
        texts.map(|text| Some((key.to_owned(), text?.to_owned()))).collect::<Option<Vec<_>>>()
    };
    let labels: Option<Vec<_>> = given.iter().map(read).collect();
    labels.map(|labels| labels.concat()).ok_or_else(|| {
        Failure::bad_request(r#"each of `labels` must be like {"env": "test"}, with no empty text"#)
    })
}

/// Each of `ids` must exist.
pub fn deployment_keys(call: &Call, ids: &[String]) -> Answer<Vec<DeploymentKey>> {
    let ids: IndexSet<&String> = ids.iter().collect();
    ids.into_iter().map(|id| Ok(call.manager.deployments().get(id)?.key)).collect()
}
