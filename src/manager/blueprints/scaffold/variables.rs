//! Gives each required variable of a new blueprint's modules a value: another module's output, a secret or an input.

use super::NeededSecret;
use super::location::Written;
use super::text::{Draft, DraftModule, call, free_name, output_of};
use crate::blueprint::Call;
use crate::model::{Map, Value};
use crate::plugin::{Declarations, Declared};

const LONGEST_KEY: usize = 60;

pub struct SourceModule {
    pub name: String,
    pub source: Written,
    pub source_path: String,
    pub declared: Declarations,
}

struct Builder<'a> {
    modules: &'a [SourceModule],
    draft: Draft,
    secrets: Vec<NeededSecret>,
}

pub fn draft(modules: &[SourceModule]) -> (Draft, Vec<NeededSecret>) {
    let mut builder = Builder { modules, draft: Draft::default(), secrets: Vec::new() };
    (0..modules.len()).for_each(|place| builder.add(place));
    let Builder { mut draft, secrets, .. } = builder;
    draft
        .heading
        .extend((!secrets.is_empty()).then(|| "Create these secrets before you install:".to_owned()));
    draft.heading.extend(
        secrets.iter().map(|own| format!("  kedge secrets create {} -f FILE    # {}", own.key, own.purpose)),
    );
    (draft, secrets)
}

fn required(module: &SourceModule) -> impl Iterator<Item = (&String, &Declared)> {
    module.declared.variables.iter().filter(|(_, variable)| variable.default.is_none())
}

impl Builder<'_> {
    fn add(&mut self, place: usize) {
        let module @ SourceModule { name, source_path, declared, .. } = &self.modules[place];
        let mut settings = Map::from_iter([("source", self.source(module).into())]);
        settings.extend((!source_path.is_empty()).then(|| ("source_path", source_path.as_str().into())));
        let mut variables = Map::new();
        for (variable_name, variable) in &declared.variables {
            // Only an earlier module can feed it, so that there is no cycle.
            let mut feeders =
                self.modules[..place].iter().filter(|own| own.declared.outputs.contains_key(variable_name));
            let feeder = feeders.next().filter(|_| feeders.next().is_none());
            // An optional `name` is not the other module's, but a `vpc_id` is.
            let is_reference =
                ["_id", "_ids", "_arn", "_arns"].iter().any(|ending| variable_name.ends_with(ending));
            let value = match (feeder, &variable.default) {
                (Some(feeder), default) if default.is_none() || is_reference => {
                    output_of(&feeder.name, variable_name)
                }
                (_, Some(_)) => continue,
                _ => self.given(module, variable_name, variable),
            };
            variables.insert(variable_name.as_str(), value);
        }
        // `{merge: ...}` alone is a call, whatever is meant.
        let (section, variables) = match Call::of(&variables.clone().into()) {
            Some(_) => (
                "environment_variables",
                variables.into_iter().map(|(name, own)| (format!("TF_VAR_{}", name.text), own)).collect(),
            ),
            None => ("variables", variables),
        };
        settings.extend((!variables.is_empty()).then(|| (section, variables.into())));
        let optional = declared.variables.values().filter(|own| own.default.is_some()).count();
        self.draft.modules.push(DraftModule {
            name: name.clone(),
            remarks: Vec::from_iter(
                (optional > 0).then(|| format!("Optional variables ({optional}) go under `variables` too.")),
            ),
            needs_tofu: declared.needs_tofu,
            settings,
            outputs: declared.outputs.keys().cloned().collect(),
            depends_on: Vec::new(),
        });
    }

    /// Two modules that require the same name each get their own.
    fn given(&mut self, module: &SourceModule, name: &str, variable: &Declared) -> Value {
        let is_shared =
            self.modules.iter().filter(|other| required(other).any(|(own, _)| own == name)).count() > 1;
        let key = if is_shared { format!("{}_{name}", module.name) } else { name.to_owned() };
        if variable.sensitive == Some(true) {
            let shape = if variable.is_collection() { ", as JSON" } else { "" };
            return self.secret(&key, format!("the variable {name}{shape}"));
        }
        let mut input = Map::from_iter(
            variable.type_text.as_deref().and_then(input_type).map(|own| ("type", own.into())),
        );
        input.extend(variable.description.as_deref().map(|text| ("description", text.into())));
        input.extend(input.is_empty().then(|| ("required", true.into())));
        let key = free_name(&key, |own| self.draft.inputs.contains(own));
        self.draft.inputs.insert(key.as_str(), input);
        call("get_input", key)
    }

    fn source(&mut self, SourceModule { name, source: written, .. }: &SourceModule) -> Map {
        let stem = if self.modules.len() > 1 { format!("{name}_source") } else { "source".to_owned() };
        let location = match &written.location {
            Some(location) => location.as_str().into(),
            None => {
                self.secret(&format!("{stem}_location"), "the source's URL, which holds a login".to_owned())
            }
        };
        let mut source = Map::from_iter([("location", location)]);
        for (part, is_given) in [("username", written.has_username), ("password", written.has_password)] {
            if is_given {
                source.insert(part, self.secret(&format!("{stem}_{part}"), format!("the source's {part}")));
            }
        }
        source
    }

    fn secret(&mut self, name: &str, purpose: String) -> Value {
        let key = free_name(&secret_key(name), |own| self.secrets.iter().any(|secret| secret.key == own));
        self.secrets.push(NeededSecret { key: key.clone(), purpose });
        call("get_secret", key)
    }
}

/// Returns a key that is as like `name` as a key may be.
pub fn secret_key(name: &str) -> String {
    name.chars()
        .take(LONGEST_KEY)
        .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' })
        .collect()
}

/// A `number` is a `float`, which takes integers too.
fn input_type(type_text: &str) -> Option<&'static str> {
    match type_text.split(|c: char| !c.is_ascii_alphabetic()).find(|word| !word.is_empty())? {
        "string" => Some("string"),
        "number" => Some("float"),
        "bool" => Some("boolean"),
        "list" | "set" | "tuple" => Some("list"),
        "map" | "object" => Some("dict"),
        _ => None,
    }
}
