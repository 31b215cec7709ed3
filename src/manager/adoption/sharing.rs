//! Finds the inputs with which an existing blueprint describes the roots of another environment.
//!
//! What the blueprint has beyond the roots' settings is added to their remarks, and the plan judges it.

use super::inputs::{SECRET_PREFIX, WORKSPACE};
use crate::blueprint::Call;
use crate::manager::blueprints::scaffold::text::DraftModule;
use crate::model::{Data, Error, Map, Result, Value, listing};
use crate::plugin::discovery::holds_call;

/// A single root takes the name of the blueprint's single Module, since each is named after its environment.
pub fn inputs_for(blueprint: &Value, modules: &mut [DraftModule], deployment_id: &str) -> Result<Map> {
    let nodes = blueprint.get("node_templates").and_then(Value::as_map).cloned().unwrap_or_default();
    fn settings(node: &Value) -> Option<&Value> {
        node.get("properties")?.get("resource_config").filter(|own| own.get("source").is_some())
    }
    let theirs: Vec<&str> = nodes
        .iter()
        .filter(|(_, node)| settings(node).is_some())
        .map(|(name, _)| name.text.as_str())
        .collect();
    if let ([name], [only]) = (theirs.as_slice(), &mut *modules) {
        (*name).clone_into(&mut only.name);
    }
    let ours: Vec<&str> = modules.iter().map(|module| module.name.as_str()).collect();
    if theirs.len() != ours.len() || !ours.iter().all(|name| theirs.contains(name)) {
        let theirs = if theirs.is_empty() {
            "no Module".to_owned()
        } else {
            format!("the Modules {}", listing(theirs))
        };
        return Err(Error::new(format!("it has {theirs}, and the roots are {}", listing(ours))));
    }
    let (mut inputs, mut errors) = (Map::new(), Vec::new());
    // By default it would read the other environment's secrets.
    inputs.extend(
        blueprint
            .get("inputs")
            .and_then(|own| own.get(SECRET_PREFIX))
            .map(|_| (SECRET_PREFIX, deployment_id.into())),
    );
    for module in modules {
        let (written, mut wanted) =
            (nodes.get(&module.name).and_then(settings).ok_or_else(Error::bug)?, module.settings.clone());
        // Left out, these would keep the values of the other environment.
        for (name, none) in [(WORKSPACE, "default".into()), ("var_files", Value::from(Vec::new()))] {
            wanted.extend((written.get(name).is_some() && !wanted.contains(name)).then_some((name, none)));
        }
        let relationships = nodes.get(&module.name).and_then(|node| node.get("relationships"));
        let targets: Vec<&str> = relationships
            .into_iter()
            .flat_map(Value::children)
            .filter_map(|own| own.get("target")?.as_str())
            .collect();
        let unordered = module.depends_on.iter().filter(|target| !targets.contains(&target.as_str()));
        errors.extend(unordered.map(|target| {
            Error::new(format!("`{}` lacks a `depends_on` relationship to `{target}`", module.name))
        }));
        for section in ["variables", "environment_variables", "files"] {
            let names = written
                .get(section)
                .filter(|own| Call::of(own).is_none())
                .and_then(Value::as_map)
                .into_iter()
                .flat_map(Map::names);
            let extra = names.filter(|name| wanted.get(section).and_then(|own| own.get(name)).is_none());
            module.remarks.extend(
                extra.map(|name| {
                    format!("the blueprint also gives it `{name}`, which this root did not have")
                }),
            );
        }
        for (name, wanted) in wanted.iter() {
            let place = format!("{}.{}", module.name, name.text);
            errors.extend(bind(written.get(&name.text), wanted, &place, &mut inputs).err());
        }
    }
    Error::all(errors).map(|()| inputs)
}

fn bind(written: Option<&Value>, wanted: &Value, place: &str, inputs: &mut Map) -> Result<()> {
    let differs = || {
        Error::new(format!("`{place}` differs"))
            .at(written.and_then(|own| own.span.as_ref()), "no input can change this")
    };
    let written = written.ok_or_else(|| Error::new(format!("it lacks `{place}`")))?;
    let is_plain = !holds_call(wanted);
    match (Call::of(written), &written.data, &wanted.data) {
        (Some(call), ..) if call.name == "get_input" && is_plain => {
            let name = call.subject().filter(|_| call.arguments().len() == 1).ok_or_else(differs)?;
            if inputs.get(name).is_some_and(|earlier| earlier != wanted) {
                return Err(Error::new(format!(
                    "`{place}` needs another value of the input `{name}` than an earlier node"
                )));
            }
            inputs.insert(name, wanted.clone());
            Ok(())
        }
        (Some(call), _, Data::Text(text)) if call.name == "concat" => {
            let pieces = call.arguments();
            let open = pieces.iter().position(|piece| piece.as_str().is_none()).ok_or_else(differs)?;
            let joined = |pieces: &[Value]| pieces.iter().map(Value::as_str).collect::<Option<String>>();
            let middle =
                || text.strip_prefix(&joined(&pieces[..open])?)?.strip_suffix(&joined(&pieces[open + 1..])?);
            bind(Some(&pieces[open]), &middle().ok_or_else(differs)?.into(), place, inputs)
        }
        (Some(call), _, Data::Map(entries)) if call.name == "merge" && Call::of(wanted).is_none() => {
            let [first, last] = call.arguments() else { return Err(differs()) };
            let (own, rest): (Vec<_>, Vec<_>) =
                entries.clone().into_iter().partition(|(name, _)| last.get(&name.text).is_some());
            [(first, rest), (last, own)].into_iter().try_for_each(|(part, entries)| {
                bind(Some(part), &entries.into_iter().collect::<Map>().into(), place, inputs)
            })
        }
        (_, Data::Map(_), Data::Map(entries)) => Error::all(entries.iter().filter_map(|(name, own)| {
            bind(written.get(&name.text), own, &format!("{place}.{}", name.text), inputs).err()
        })),
        (_, Data::List(theirs), Data::List(ours)) if theirs.len() == ours.len() => theirs
            .iter()
            .zip(ours)
            .try_for_each(|(written, wanted)| bind(Some(written), wanted, place, inputs)),
        _ if written == wanted => Ok(()),
        _ => Err(differs()),
    }
}
