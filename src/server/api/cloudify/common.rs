//! What several of Cloudify's resources have in common.

use indexmap::IndexSet;
use serde_json::{Value as Json, json};

use crate::model::{Role, public_text};
use crate::server::api::request::values;
use crate::server::call::{Call, flag_in};
use crate::server::reply::{Answer, Failure};
use crate::store::StoredDeployment;
use crate::view::USUAL_VISIBILITY;

/// What `cfy` sends when its user has not given `--wait-after-fail`.
const USUAL_WAIT_AFTER_FAIL: u32 = 600;

pub fn is_viewer(call: &Call) -> bool {
    !call.may(Role::Operator)
}

/// `row`, with the errors or messages under `keys` cut short for a viewer.
pub fn guarded(call: &Call, mut row: Json, keys: &[&str]) -> Json {
    for key in keys.iter().filter(|_| is_viewer(call)) {
        row.get_mut(key).into_iter().for_each(cut_texts);
    }
    row
}

fn cut_texts(shown: &mut Json) {
    match shown {
        Json::String(text) => *text = public_text(text),
        Json::Array(items) => items.iter_mut().for_each(cut_texts),
        Json::Object(entries) => entries.values_mut().for_each(cut_texts),
        _ => {}
    }
}

pub fn unsupported(what: &str, help: &str) -> Failure {
    Failure::bad_request(format!("{what} is not supported\nhelp: {help}"))
}

/// For a flag that `cfy` always sends, and that kedge can honour only while it is false.
pub fn refuse_flag(call: &Call, name: &str, help: &str) -> Answer<()> {
    if call.flag(name)? { Err(unsupported(&format!("`{name}`"), help)) } else { Ok(()) }
}

/// The same, for an object inside the body.
pub fn refuse_flag_in(object: &Json, name: &str, help: &str) -> Answer<()> {
    if flag_in(object, name)? { Err(unsupported(&format!("`{name}`"), help)) } else { Ok(()) }
}

pub fn refuse_runtime_only_evaluation(call: &Call) -> Answer<()> {
    refuse_flag(
        call,
        "runtime_only_evaluation",
        "leave it out: an update evaluates inputs and properties anew",
    )
}

pub fn refuse_evaluation(call: &Call) -> Answer<()> {
    refuse_flag(call, "_evaluate_functions", "leave it out; to see a function's value, make it an output")
}

pub fn refuse_wait_after_fail(object: &Json) -> Answer<()> {
    match &object["wait_after_fail"] {
        given if given.is_null() || *given == USUAL_WAIT_AFTER_FAIL => Ok(()),
        _ => Err(unsupported(
            "`wait_after_fail`",
            "leave it out: after a failure, the operations that are running always finish",
        )),
    }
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
pub fn read_labels(given: &Json) -> Answer<Vec<(String, String)>> {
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
    let labels: Option<Vec<_>> = given.as_array().into_iter().flatten().map(read).collect();
    labels.map(|labels| labels.concat()).ok_or_else(|| {
        Failure::bad_request(r#"each of `labels` must be like {"env": "test"}, with no empty text"#)
    })
}

pub fn labels(labels: &[(String, String)]) -> Json {
    labels.iter().map(|(key, value)| json!({"key": key, "value": value})).collect()
}

/// Those that the parameter `deployment_id` names. Each must exist.
pub fn named_deployments(call: &Call) -> Answer<Vec<StoredDeployment>> {
    let ids: IndexSet<&str> = values(call, "deployment_id").collect();
    ids.into_iter().map(|id| Ok(call.manager.deployments().get(id)?)).collect()
}
