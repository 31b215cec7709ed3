//! Which inputs are secret: those that are `hidden`, and those that feed a sensitive variable of a Module.
//!
//! The mark is put where a value is written, before any function is evaluated. So it reaches all that is made of it.

use indexmap::{IndexMap, IndexSet};

use super::Blueprint;
use super::functions::{Call, Function, Pure, holds_call, is_relative_node, python};
use super::problems::Problems;
use super::topology::{Node, Topology};
use crate::model::{Data, Map, Value};

/// A part of the inputs, or of a node's properties.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    node: Option<String>,
    path: Vec<String>,
}

/// Where a node's `resource_config` gives values to its source, and what comes before a name there.
const VARIABLES: [(&[&str], &str); 3] =
    [(&["variables"], ""), (&["environment_variables"], "TF_VAR_"), (&["deployment", "inputs"], "")];

impl Place {
    fn in_config(node: &str, map: &[&str], key: Option<String>) -> Self {
        let path = ["resource_config"].iter().chain(map).map(|step| (*step).to_owned());
        Self { node: Some(node.to_owned()), path: path.chain(key).collect() }
    }
}

impl Blueprint {
    /// Each is given as a node, and the name of a Module's variable or of an input of a Component's deployment.
    pub fn conceal_variables(&mut self, sensitive: &[(String, String)]) {
        self.conceal(sensitive.iter().flat_map(|(node, name)| {
            VARIABLES.map(|(map, prefix)| Place::in_config(node, map, Some(format!("{prefix}{name}"))))
        }));
    }

    /// The inputs that are secret, whole or in part, whatever is given for them.
    pub fn secret_inputs(&self) -> IndexSet<&String> {
        self.secret_places.iter().filter_map(|place| place.path.first()).collect()
    }

    /// Marks as undecided what `inputs` give to any variable of `nodes`. A default is the blueprint's own text.
    pub fn mark_undecided(&self, inputs: &mut Map, nodes: &[String]) {
        let places = nodes.iter().flat_map(|id| VARIABLES.map(|(map, _)| Place::in_config(id, map, None)));
        let mut places = places.collect();
        let mut twin = inputs.clone();
        conceal_all(&mut places, &mut twin, &mut self.written.nodes.clone());
        for (name, declared) in &self.inputs {
            if let Some((input, twin)) = inputs.get_mut(name).zip(twin.get(name))
                && declared.default.as_ref() != Some(input)
            {
                input.mark_undecided_where_secret(twin);
            }
        }
    }

    pub(super) fn conceal_hidden_inputs(&mut self) {
        let hidden = self.inputs.iter().filter(|(_, input)| input.is_hidden);
        let places: Vec<Place> =
            hidden.map(|(name, _)| Place { node: None, path: vec![name.clone()] }).collect();
        self.conceal(places);
    }

    pub(super) fn with_secrets_marked(&self, mut inputs: Map) -> Map {
        conceal_all(&mut self.secret_places.clone(), &mut inputs, &mut IndexMap::new());
        inputs
    }

    /// The topology for the inputs' defaults. What depends on an input that has none is unknown.
    pub fn outline_by_default(&self) -> Topology {
        self.outline_with(&Map::new())
    }

    /// As `outline_by_default`, with these inputs in the place of their defaults. They are not checked.
    pub fn outline_with(&self, inputs: &Map) -> Topology {
        let mut all = self.defaults();
        all.extend(inputs.clone());
        super::resolve::resolve(&self.written, all, &Problems::default())
    }

    fn defaults(&self) -> Map {
        let each = self.inputs.iter();
        each.map(|(name, input)| (name.as_str(), input.default.clone().unwrap_or_else(Value::unknown)))
            .collect()
    }

    fn conceal(&mut self, places: impl IntoIterator<Item = Place>) {
        let (mut places, mut defaults) = (places.into_iter().collect(), self.defaults());
        conceal_all(&mut places, &mut defaults, &mut self.written.nodes);
        for (input, marked) in self.inputs.values_mut().zip(defaults.values()) {
            input.default.iter_mut().for_each(|default| default.take_marks_of(marked));
        }
        self.secret_places.extend(places.into_iter().filter(|place| place.node.is_none()));
    }
}

impl Topology {
    /// For a stored topology. `twin` is made anew from the same blueprint and inputs.
    pub fn take_marks_of(&mut self, twin: &Topology) {
        self.inputs.take_marks_of(&twin.inputs);
        self.deployment_settings.default_schedules.take_marks_of(&twin.deployment_settings.default_schedules);
        for (own, twin) in [(&mut self.outputs, &twin.outputs), (&mut self.capabilities, &twin.capabilities)]
        {
            own.values_mut().zip(twin.values()).for_each(|(own, twin)| own.value.take_marks_of(&twin.value));
        }
        for node in self.nodes.values_mut() {
            let Some(twin) = twin.nodes.get(&node.id) else { continue };
            node.properties.take_marks_of(&twin.properties);
            let mut operations = vec![(&mut node.operations, &twin.operations)];
            for (link, twin) in node.relationships.iter_mut().zip(&twin.relationships) {
                link.properties.take_marks_of(&twin.properties);
                operations.push((&mut link.source_operations, &twin.source_operations));
                operations.push((&mut link.target_operations, &twin.target_operations));
            }
            for (own, twin) in operations {
                for (name, twin) in twin {
                    own.get_mut(name).into_iter().for_each(|own| own.inputs.take_marks_of(&twin.inputs));
                }
            }
        }
    }
}

/// Adds to `places` those that they read from.
fn conceal_all(places: &mut IndexSet<Place>, inputs: &mut Map, nodes: &mut IndexMap<String, Node>) {
    // Values that read from parts of each other would lead to ever more paths. Such a circle is an error later.
    const MOST_PLACES: usize = 100_000;
    const LONGEST_PATH: usize = 64;
    let mut next = 0;
    while let Some(Place { node, path }) = places.get_index(next).filter(|_| next < MOST_PLACES).cloned() {
        next += 1;
        let holder = match &node {
            Some(id) => nodes.get_mut(id).map(|node| &mut node.properties),
            None => Some(&mut *inputs),
        };
        if let Some((holder, (name, rest))) = holder.zip(path.split_first())
            && let Some(value) = holder.get_mut(name).filter(|_| rest.len() < LONGEST_PATH)
        {
            conceal_at(value, rest, node.as_deref(), places);
        }
    }
}

/// Marks what is written at `path` in a value of the node `own`, and adds to `read` the places that it reads from.
fn conceal_at(value: &mut Value, path: &[String], own: Option<&str>, read: &mut IndexSet<Place>) {
    let Some(call) = Call::of(value) else {
        let Some((step, rest)) = path.split_first() else {
            if holds_call(value) {
                return value.children_mut().for_each(|child| conceal_at(child, &[], own, read));
            }
            value.secret |= !matches!(value.data, Data::Null | Data::Unknown);
            return;
        };
        return match &mut value.data {
            Data::Map(map) => {
                map.get_mut(step).into_iter().for_each(|entry| conceal_at(entry, rest, own, read))
            }
            Data::List(items) => items.iter_mut().for_each(|item| conceal_at(item, rest, own, read)),
            _ => {}
        };
    };
    match (call.function, call.arguments()) {
        (Function::GetInput, steps) => _ = read.insert(Place { node: None, path: joined(steps, path) }),
        (Function::GetProperty, [node, steps @ ..]) => {
            let node = node.as_str().and_then(|name| if is_relative_node(name) { own } else { Some(name) });
            read.extend(node.map(|node| Place { node: Some(node.to_owned()), path: joined(steps, path) }));
        }
        (Function::Pure(function), _) => {
            let path = if function == Pure::Merge { path } else { &[] };
            for arguments in value.children_mut() {
                match arguments.as_list() {
                    Some(_) => arguments.children_mut().for_each(|each| conceal_at(each, path, own, read)),
                    None => conceal_at(arguments, &[], own, read),
                }
            }
        }
        _ => {}
    }
}

/// It ends before a step that is a function, and so covers all that the function may select.
fn joined(steps: &[Value], rest: &[String]) -> Vec<String> {
    let mut path: Vec<String> = steps.iter().take_while(|step| !holds_call(step)).map(python::text).collect();
    if path.len() == steps.len() {
        path.extend_from_slice(rest);
    }
    path
}
