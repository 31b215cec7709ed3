//! Follows the words of a `ctx` command through the context.

use std::path::Path;

use super::resources::Resource;
use super::{Session, facts, path};
use crate::blueprint::python;
use crate::model::{Error, Level, Map, Result, Reveal, Value, suggestion};
use crate::plugin::fields::Fields;
use crate::plugin::script::ending::Ending;

const ACTIONS: [&str; 12] = [
    "node",
    "instance",
    "source",
    "target",
    "logger",
    "returns",
    "abort_operation",
    "retry_operation",
    "download_resource",
    "download_resource_and_render",
    "get_resource",
    "get_resource_and_render",
];

impl Session<'_> {
    pub(super) fn follow(&self, words: &[Value], folder: &Path) -> Result<Value> {
        let (name, rest) = attribute(words);
        match (name.as_str(), &self.script_context.between) {
            ("node" | "instance", None) => self.follow_subject(&self.request.instance_id, words),
            ("source", Some((id, _))) | ("target", Some((_, id))) => self.follow_subject(id, rest),
            ("node" | "instance", Some(_)) => {
                Err(Error::new(format!("a relationship's operation has no `{name}` of its own"))
                    .help(format!("use `ctx source {name}` or `ctx target {name}`")))
            }
            ("source" | "target", None) => {
                Err(Error::new(format!("only a relationship's operation has a `{name}`")))
            }
            ("logger", _) => self.follow_logger(rest),
            ("returns" | "abort_operation" | "retry_operation", _) => self.follow_ending(&name, rest),
            ("download_resource" | "download_resource_and_render", _) => {
                let (resource, to) = resource(&name, rest)?;
                self.download(&resource, to.map(|to| folder.join(to)))
            }
            ("get_resource" | "get_resource_and_render", _) => {
                Ok(String::from_utf8_lossy(&self.content_of(&resource(&name, rest)?.0)?).into_owned().into())
            }
            _ => look_up(&self.facts(), words, &ACTIONS),
        }
    }

    fn follow_subject(&self, id: &str, words: &[Value]) -> Result<Value> {
        let (kind, words) = attribute(words);
        let (name, rest) = attribute(words);
        match (kind.as_str(), name.as_str(), rest) {
            ("node", "properties", _) => read(self.host.node_properties(id)?, rest).unwrap_or_else(|| {
                Err(Error::new("a node's properties can only be read").help("set a runtime property instead"))
            }),
            ("node", ..) => look_up(&facts::node(&self.host.instance(id)?), words, &["properties"]),
            ("instance", "runtime_properties", _) => {
                let before = self.host.runtime_properties(id)?;
                read(before.clone(), rest).unwrap_or_else(|| self.write(id, before, rest))
            }
            ("instance", "host_ip", []) => self.host_ip(id),
            // Every call stores and reads afresh.
            ("instance", "update" | "refresh", []) => Ok(Value::null()),
            ("instance", ..) => look_up(
                &facts::instance(id, &self.host.instance(id)?),
                words,
                &["runtime_properties", "host_ip"],
            ),
            _ => Err(unsupported(&kind, ["node", "instance"])),
        }
    }

    fn write(&self, id: &str, before: Map, words: &[Value]) -> Result<Value> {
        let (mut after, mut answer) = (before.clone(), Value::null());
        match words {
            [verb, key, default @ ..] if verb.as_str() == Some("pop") && default.len() <= 1 => {
                let key = python::text(key);
                answer =
                    after.remove(&key).or(default.first().cloned()).ok_or_else(|| path::missing(&key))?;
            }
            [verb, entries] if verb.as_str() == Some("update") && entries.as_map().is_some() => {
                after.extend(entries.as_map().cloned().unwrap_or_default());
            }
            [path, value] => after = path::write(&before, &python::text(path), value.clone())?,
            _ => {
                return Err(Error::new("too many words for a runtime property")
                    .help("give a path and one value, in quotes if it has spaces"));
            }
        }
        let changed = |one: &Map, other: &Map| -> Map {
            one.clone().into_iter().filter(|(key, value)| other.get(&key.text) != Some(value)).collect()
        };
        self.store(id, &changed(&before, &after), &changed(&after, &before)).map(|()| answer)
    }

    fn follow_logger(&self, words: &[Value]) -> Result<Value> {
        let (name, words) = attribute(words);
        let level = match name.as_str() {
            "debug" => Level::Debug,
            "info" => Level::Info,
            "warn" | "warning" => Level::Warning,
            "error" | "exception" | "critical" | "fatal" => Level::Error,
            _ => return Err(unsupported(&name, ["debug", "info", "warning", "error"])),
        };
        let mut words = words.iter().map(python::text);
        let first = words.next().unwrap_or_default();
        let fill = |text: String, word: String| {
            if text.contains("%s") { text.replacen("%s", &word, 1) } else { format!("{text} {word}") }
        };
        self.log(level, &words.fold(first, fill));
        Ok(Value::null())
    }

    /// An abort or a retry fails the command, which ends a script that has `set -e`.
    fn follow_ending(&self, name: &str, words: &[Value]) -> Result<Value> {
        if name == "returns" {
            let [value] = words else { return Err(Error::new("`returns` takes one value")) };
            let named = value.get("value").filter(|_| value.children().count() == 1);
            self.notes().report.ask(Ending::Returns(named.unwrap_or(value).to_json(Reveal::Yes)))?;
            return Ok(Value::null());
        }
        let (message, ending);
        if name == "abort_operation" {
            // Words that were not quoted must not turn an abort into a failure that is retried.
            message = match bind(name, words, &["message"]) {
                Ok(given) => given.text("message")?.unwrap_or_default(),
                Err(_) => words.iter().map(python::text).collect::<Vec<_>>().join(" "),
            };
            ending = Ending::Abort(message.clone());
        } else {
            let given = bind(name, words, &["message", "retry_after"])?;
            let seconds = given.text("retry_after")?.map(|text| text.parse()).transpose();
            let seconds = seconds.map_err(|_| given.error("retry_after", "must be a number of seconds"))?;
            message = given.text("message")?.unwrap_or_default();
            ending = Ending::Retry { message: message.clone(), seconds };
        }
        self.notes().report.ask(ending)?;
        Err(Error::new(message))
    }
}

/// The first word, in which `-` stands for `_`, and the rest.
fn attribute(words: &[Value]) -> (String, &[Value]) {
    words
        .split_first()
        .map_or((String::new(), words), |(first, rest)| (python::text(first).replace('-', "_"), rest))
}

fn look_up(facts: &Map, words: &[Value], others: &[&str]) -> Result<Value> {
    let (name, rest) = attribute(words);
    let value =
        facts.get(&name).ok_or_else(|| unsupported(&name, facts.names().chain(others.iter().copied())))?;
    match (value.as_map(), rest) {
        (_, []) => Ok(value.clone()),
        (Some(inner), _) => look_up(inner, rest, &[]),
        (None, _) => Err(Error::new(format!("no word can follow `{name}`"))),
    }
}

/// None if the words ask for a change.
fn read(entries: Map, words: &[Value]) -> Option<Result<Value>> {
    match words {
        [] => Some(Ok(entries.into())),
        [path] => Some(path::read(entries, &python::text(path))),
        [verb, key, default @ ..] if verb.as_str() == Some("get") && default.len() <= 1 => {
            Some(Ok(entries.get(&python::text(key)).or(default.first()).cloned().unwrap_or_default()))
        }
        _ => None,
    }
}

/// The resource, and where it is to go.
fn resource(action: &str, words: &[Value]) -> Result<(Resource, Option<String>)> {
    let renders = action.ends_with("render");
    let mut names = vec!["resource_path"];
    names.extend(action.starts_with("download").then_some("target_path"));
    names.extend(renders.then_some("template_variables"));
    let given = bind(action, words, &names)?;
    let path = given
        .text("resource_path")?
        .ok_or_else(|| Error::new(format!("`{action}` needs the path of a file")))?;
    let variables = renders.then(|| given.map("template_variables")).transpose()?;
    Ok((
        Resource { path, variables: variables.map(|variables| variables.to_json(Reveal::Yes)) },
        given.text("target_path")?,
    ))
}

/// Arguments by place, and then by name in a last word that is a map.
fn bind(action: &str, words: &[Value], names: &[&str]) -> Result<Fields> {
    let named = words.last().and_then(Value::as_map);
    let placed = &words[..words.len() - usize::from(named.is_some())];
    if placed.len() > names.len() {
        return Err(Error::new(format!("too many words for `{action}`"))
            .help(format!("it takes {}", names.join(", "))));
    }
    let mut given: Map = names.iter().copied().zip(placed.iter().cloned()).collect();
    given.extend(named.cloned().unwrap_or_default());
    let given = Fields::of(&given);
    given.allow_only(names).map(|()| given)
}

fn unsupported<'a>(word: &str, known: impl IntoIterator<Item = &'a str>) -> Error {
    let problem = if word.is_empty() {
        "a word is missing".to_owned()
    } else {
        format!("kedge does not support `{word}` here")
    };
    Error::new(problem).help(suggestion(word, known, "words"))
}
