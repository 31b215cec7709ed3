//! tflint: its configuration in Cloudify's shape, its arguments and its report.

use hcl_edit::Ident;
use hcl_edit::expr::{Array, Expression, Object};
use hcl_edit::structure::{Attribute, Block, Body};
use serde::Deserialize;

use super::launch::Launcher;
use super::report::{Finding, Report};
use super::settings::{Config, items};
use crate::model::{Data, Map, Result, Value, suggestion};
use crate::plugin::fields::{Fields, as_text};

const HAS_ISSUES: i32 = 2;
const FAILED: i32 = 1;
const NAMED_BLOCKS: [&str; 2] = ["plugin", "rule"];
/// What Cloudify also takes as a `type_name`. To tflint they are arguments of its `config` block.
const OPTIONS: [&str; 7] =
    ["variables", "varfile", "ignore_module", "disabled_by_default", "force", "module", "plugin_dir"];

/// A block of tflint's configuration.
pub struct Section {
    kind: String,
    name: Option<String>,
    arguments: Map,
}

#[derive(Deserialize)]
struct Printed {
    issues: Vec<Issue>,
    errors: Vec<Issue>,
}

#[derive(Deserialize)]
struct Issue {
    #[serde(default)]
    rule: Rule,
    message: String,
    #[serde(default)]
    range: Range,
}

#[derive(Default, Deserialize)]
struct Rule {
    name: String,
}

#[derive(Default, Deserialize)]
struct Range {
    filename: String,
    start: Position,
}

#[derive(Default, Deserialize)]
struct Position {
    line: u64,
}

pub fn read_sections(settings: &Fields) -> Result<Vec<Section>> {
    let read = |(place, holder): (String, Fields)| {
        let item = holder.section(&place)?;
        item.allow_only(&["type_name", "option_name", "option_value"])?;
        let (kind, name) = (item.text("type_name")?.unwrap_or_default(), item.text("option_name")?);
        let kinds = || ["config"].into_iter().chain(NAMED_BLOCKS).chain(OPTIONS);
        if !kinds().any(|known| known == kind) {
            return Err(item.error("type_name", "names no part of tflint's configuration").help(suggestion(
                &kind,
                kinds(),
                "parts",
            )));
        }
        match (NAMED_BLOCKS.contains(&kind.as_str()), &name) {
            (true, None) => {
                return Err(item.error("option_name", "is missing").help(format!("name the {kind}")));
            }
            (false, Some(_)) => {
                return Err(item.error("option_name", "is only for a plugin or a rule").help("remove it"));
            }
            _ => {}
        }
        if OPTIONS.contains(&kind.as_str()) {
            let value = item.value("option_value").ok_or_else(|| item.error("option_value", "is missing"))?;
            let arguments = Map::from_iter([(kind, value.clone())]);
            return Ok(Section { kind: "config".to_owned(), name, arguments });
        }
        let arguments = item.map("option_value")?;
        if let Some(bad) = arguments.names().find(|name| Ident::try_new(*name).is_err()) {
            return Err(item.error("option_value", &format!("has the key `{bad}`, which is not a name")));
        }
        Ok(Section { kind, name, arguments })
    };
    items(settings, "config")?.into_iter().map(read).collect()
}

pub fn inspect(launcher: &Launcher) -> Result<Report> {
    let mut flags = launcher.settings.flags.clone();
    // tflint has dropped the flag, which Cloudify's examples all set, for the variable.
    let level = flags.take("loglevel").pop();
    let variables: Vec<_> = level.iter().map(|level| ("TFLINT_LOG", level.as_str())).collect();
    let config = match &launcher.settings.config {
        Config::Tflint(sections) => Some(launcher.write("tflint.hcl", config_text(sections, launcher)?)?),
        _ => launcher.config_file()?,
    };
    let config: Vec<String> = config.iter().map(|file| format!("--config={file}")).collect();
    let mut args = [&config[..], &["--format=json".to_owned()]].concat();
    args.extend(launcher.variable_files()?.iter().map(|file| format!("--var-file={file}")));
    for (old, calls) in [("module", "all"), ("no-module", "none")] {
        if flags.take_switch(old)? {
            args.push(if is_old(launcher)? {
                format!("--{old}")
            } else {
                format!("--call-module-type={calls}")
            });
        }
    }
    args.extend(flags.args());

    let mut output = launcher.launch(&args, &variables)?;
    // Only then, as it downloads: the configuration names a plugin that is not installed.
    if output.status.code() == Some(FAILED) && output.stdout.contains("tflint --init") {
        let init = launcher.launch(&[&config[..], &["--init".to_owned()]].concat(), &[])?;
        if !init.status.success() {
            return Err(launcher.could_not_check(init.stderr.trim().to_owned()));
        }
        output = launcher.launch(&args, &variables)?;
    }
    let Printed { issues, errors } = launcher.read(&output, &[0, FAILED, HAS_ISSUES])?;
    if !errors.is_empty() {
        let lines = errors.iter().map(|Issue { message, range, .. }| match range.filename.as_str() {
            "" => message.clone(),
            file => format!("{file}:{}: {message}", range.start.line),
        });
        return Err(launcher.could_not_check(lines.collect::<Vec<_>>().join("\n")));
    }
    if issues.is_empty() && !output.status.success() {
        return Err(launcher.no_report(&output));
    }
    let findings = issues.into_iter().map(|Issue { rule, message, range }| Finding {
        rule: rule.name,
        file: range.filename,
        line: range.start.line,
        message,
    });
    Ok(Report { findings: findings.collect(), is_tolerated: output.status.success() })
}

/// Whether it is from before `call_module_type` took the place of `module`.
fn is_old(launcher: &Launcher) -> Result<bool> {
    Ok(!launcher.launch(&["--help".to_owned()], &[])?.stdout.contains("--call-module-type"))
}

/// As HCL, since tflint reads JSON only in its latest releases.
fn config_text(sections: &[Section], launcher: &Launcher) -> Result<String> {
    let (mut body, mut options) = (Body::new(), Map::new());
    for Section { kind, name, arguments } in sections {
        let is_off = arguments.get("enabled").is_some_and(is_false);
        match name {
            // tflint wants even a disabled plugin installed. Only its own is on unless mentioned.
            Some(name) if kind == "plugin" && is_off && name != "terraform" => {}
            Some(name) => body.push(block(kind, Some(name), arguments)),
            None => options.extend(arguments.clone()),
        }
    }
    if options.contains("module") && !is_old(launcher)? {
        let calls = if options.remove("module").as_ref().is_some_and(is_false) { "none" } else { "all" };
        options.insert("call_module_type", calls);
    }
    body.push(block("config", None, &options));
    Ok(body.to_string())
}

fn is_false(value: &Value) -> bool {
    as_text(value).eq_ignore_ascii_case("false")
}

fn block(kind: &str, name: Option<&String>, arguments: &Map) -> Block {
    let mut block = Block::new(Ident::new_sanitized(kind));
    block.labels.extend(name.map(|name| name.as_str().into()));
    for (name, value) in arguments.iter() {
        block.body.push(Attribute::new(Ident::new_sanitized(&name.text), expression(value)));
    }
    block
}

fn expression(value: &Value) -> Expression {
    match &value.data {
        Data::Null => Expression::null(),
        Data::Bool(flag) => (*flag).into(),
        Data::List(items) => items.iter().map(expression).collect::<Array>().into(),
        Data::Map(entries) => {
            let entries =
                entries.iter().map(|(key, value)| (Expression::from(key.text.as_str()), expression(value)));
            entries.collect::<Object>().into()
        }
        // HCL reads a number from text wherever it wants one.
        _ => as_text(value).into(),
    }
}
