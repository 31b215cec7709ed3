//! OPA: asks for one decision about a plan, and reads the answer.

use serde::Deserialize;
use serde_json::Value as Json;

use super::bundles::Bundles;
use super::launch::{Launcher, Output};
use super::report::{Finding, Report};
use crate::model::{Error, Result};

#[derive(Deserialize)]
struct Printed {
    /// One for each input file.
    result: [Answer; 1],
}

#[derive(Deserialize)]
struct Answer {
    result: Option<Json>,
    error: Option<Json>,
}

pub fn evaluate(launcher: &Launcher, bundles: &Bundles, plan_json: &[u8]) -> Result<Report> {
    let decision = &launcher.settings.decision;
    let mut args =
        vec!["exec".to_owned(), launcher.write("plan.json", plan_json)?, format!("--decision={decision}")];
    args.extend(bundles.folders.iter().map(|folder| format!("--bundle={}", folder.display())));
    args.extend(launcher.config_file()?.map(|file| format!("--config-file={file}")));
    args.extend(launcher.settings.flags.args());
    let output = in_either_syntax(launcher, &args)?;
    let Printed { result: [answer] } = launcher.read(&output, &[0])?;

    let denials = match (answer.result, answer.error) {
        (_, Some(error)) if error["code"] != "opa_undefined_error" => {
            return Err(launcher.could_not_check(message_in(&error)));
        }
        (None, _) | (_, Some(_)) => {
            return Err(Error::new(format!("the policies leave the decision `{decision}` undefined")).help(
                "set `decision` to `PACKAGE/RULE`, and give a rule that is true or false a `default`",
            ));
        }
        (Some(Json::Bool(denies)), _) => {
            denies.then(|| "the plan is denied".to_owned()).into_iter().collect()
        }
        (Some(Json::Array(denials)), _) => denials.iter().map(message_in).collect(),
        // What `deny[message] if ...` makes in Rego v1.
        (Some(Json::Object(denials)), _) => (denials.into_iter())
            .map(|(key, value)| if value == true { key } else { format!("{key}: {}", message_in(&value)) })
            .collect::<Vec<_>>(),
        (Some(_), _) => {
            return Err(Error::new(format!("the decision `{decision}` is neither a set nor true or false"))
                .help("make it a set of messages, which is empty if the plan may be applied"));
        }
    };
    let finding = |message| Finding { rule: decision.clone(), file: String::new(), line: 0, message };
    Ok(Report { findings: denials.into_iter().map(finding).collect(), is_tolerated: false })
}

/// OPA 1 reads the Rego of its earlier releases only when it is told to.
fn in_either_syntax(launcher: &Launcher, args: &[String]) -> Result<Output> {
    let output = launcher.launch(args, &[])?;
    let Some(complaint) = complaint_about_policies(&output) else { return Ok(output) };
    let as_v0 = launcher.launch(&[args, &["--v0-compatible".to_owned()]].concat(), &[])?;
    if as_v0.status.success() {
        return Ok(as_v0);
    }
    Err(launcher.could_not_check(match complaint_about_policies(&as_v0) {
        Some(other) if other != complaint => format!("as Rego v1: {complaint}\nas Rego v0: {other}"),
        _ => complaint,
    }))
}

fn complaint_about_policies(output: &Output) -> Option<String> {
    let line = output.stderr.lines().find(|line| !output.status.success() && line.contains("rego_"))?;
    Some(serde_json::from_str(line).map_or_else(|_| line.to_owned(), |entry| message_in(&entry)))
}

fn message_in(value: &Json) -> String {
    let text = [value, &value["msg"], &value["message"]].into_iter().find_map(Json::as_str);
    text.map_or_else(|| value.to_string(), str::to_owned)
}
