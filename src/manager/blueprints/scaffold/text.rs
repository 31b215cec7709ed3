//! The text of the blueprint: an input or a secret for each variable, two nodes, and the outputs.

use super::location::Written;
use super::yaml::{Yaml, flow, scalar};
use super::{NeededSecret, Scaffold};
use crate::blueprint::Call;
use crate::model::{Data, Map, Value};
use crate::plugin::{Declarations, Declared, DefaultValue};

const LOGIN_WORDS: [&str; 7] =
    ["password", "secret", "token", "credential", "api_key", "access_key", "private_key"];
const LONGEST_KEY: usize = 60;
const LONGEST_TYPE_COMMENT: usize = 70;

#[derive(Default)]
struct Draft {
    inputs: Yaml,
    variables: Map,
    /// For a variable that must stay unset without a value, and one that would be read as a function.
    environment: Map,
    secrets: Vec<NeededSecret>,
    copied: Vec<String>,
}

pub fn write(module: &Declarations, source: &Written, source_path: &str) -> Scaffold {
    let mut draft = Draft::default();
    module.variables.iter().for_each(|(name, variable)| draft.add_variable(name, variable));
    // `{merge: ...}` alone is a call, whatever is meant.
    if Call::of(&draft.variables.clone().into()).is_some() {
        let all = std::mem::take(&mut draft.variables).into_iter();
        draft.environment.extend(all.map(|(name, value)| (format!("TF_VAR_{}", name.text), value)));
    }
    let source = draft.source(source);

    let mut yaml = Yaml::default();
    if !draft.secrets.is_empty() {
        yaml.line(0, "# Create these secrets before you install:");
        for NeededSecret { key, purpose } in &draft.secrets {
            yaml.line(0, &format!("#   kedge secrets create {key} -f FILE    # {purpose}"));
        }
        yaml.line(0, "");
    }
    yaml.line(0, "tosca_definitions_version: cloudify_dsl_1_5");
    yaml.line(0, "imports: [cloudify/types/types.yaml, 'plugin:cloudify-terraform-plugin']\n");
    if !draft.inputs.0.is_empty() {
        yaml.line(0, &format!("inputs:\n{}", draft.inputs.0));
    }
    let [engine_type, module_type] = crate::plugin::types_to_scaffold();
    yaml.line(0, &format!("node_templates:\n  engine:\n    type: {engine_type}\n    properties:"));
    if module.needs_tofu {
        yaml.line(3, "terraform_config: {executable_path: tofu}  # only OpenTofu reads .tofu files");
    }
    yaml.line(3, "resource_config: {use_existing_resource: true}  # the engine on PATH\n");
    yaml.line(1, &format!("module:\n    type: {module_type}\n    properties:\n      resource_config:"));
    write_section(&mut yaml, "source", &source);
    if !source_path.is_empty() {
        yaml.entry(4, "source_path", &source_path.into());
    }
    write_section(&mut yaml, "variables", &draft.variables);
    write_section(&mut yaml, "environment_variables", &draft.environment);
    yaml.line(
        2,
        "relationships:\n      - {type: cloudify.relationships.terraform.run_on_host, target: engine}",
    );
    if !module.outputs.is_empty() {
        yaml.line(0, "\noutputs:");
    }
    for (name, output) in &module.outputs {
        yaml.line(1, &format!("{}:", scalar(name)));
        output.description.iter().for_each(|text| yaml.entry(2, "description", &text.as_str().into()));
        yaml.line(2, &format!("value: {{get_attribute: [module, outputs, {}, value]}}", scalar(name)));
    }
    Scaffold { text: yaml.0, secrets: draft.secrets, copied: draft.copied }
}

fn write_section(yaml: &mut Yaml, name: &str, entries: &Map) {
    if !entries.is_empty() {
        yaml.line(4, &format!("{name}:"));
        entries
            .iter()
            .for_each(|(key, value)| yaml.line(5, &format!("{}: {}", scalar(&key.text), flow(value))));
    }
}

impl Draft {
    fn add_variable(&mut self, name: &str, variable: &Declared) {
        let input_type = variable.type_text.as_deref().and_then(input_type);
        if is_secret(name, variable) {
            let shape = if variable.is_collection() { ", as JSON" } else { "" };
            let optional = variable.default.as_ref().map_or("", |_| "; or drop it below to keep its default");
            let secret = self.secret(name, format!("the variable {}{shape}{optional}", scalar(name)));
            return self.variables.insert(name, secret);
        }
        let default = variable.default.as_ref().map(|default| as_default(default, input_type));
        // The file would outrank an input that is passed in the environment.
        if variable.is_set_by_file && default == Some(None) {
            return;
        }
        self.copied.extend(variable.is_set_by_file.then(|| name.to_owned()));
        let mut input = Yaml::default();
        if let Some(input_type) = input_type {
            let comment = variable.type_text.as_deref().and_then(type_comment).unwrap_or_default();
            input.line(2, &format!("type: {input_type}{comment}"));
        }
        variable.description.iter().for_each(|text| input.entry(2, "description", &text.as_str().into()));
        let given = call("get_input", name);
        match default {
            Some(None) => {
                input
                    .line(2, "required: false  # the module's default applies, which cannot be written here");
                self.environment.insert(format!("TF_VAR_{name}"), given);
            }
            default => {
                match default.flatten() {
                    Some(default) if default.is_null() => input.line(2, "required: false"),
                    Some(default) => input.entry(2, "default", &default),
                    None if input.0.is_empty() => input.line(2, "required: true"),
                    None => {}
                }
                self.variables.insert(name, given);
            }
        }
        self.inputs.line(1, &format!("{}:", scalar(name)));
        self.inputs.0.push_str(&input.0);
    }

    fn source(&mut self, written: &Written) -> Map {
        let location = match &written.location {
            Some(location) => location.as_str().into(),
            None => self.secret("source_location", "the source's URL, which holds a login".to_owned()),
        };
        let mut source = Map::from_iter([("location", location)]);
        for (part, is_given) in [("username", written.has_username), ("password", written.has_password)] {
            if is_given {
                source.insert(part, self.secret(&format!("source_{part}"), format!("the source's {part}")));
            }
        }
        source
    }

    /// Reads a new secret, whose key is as like `name` as a key may be.
    fn secret(&mut self, name: &str, purpose: String) -> Value {
        let plain = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' };
        let stem: String = name.chars().take(LONGEST_KEY).map(plain).collect();
        let (mut key, mut number) = (stem.clone(), 1);
        while self.secrets.iter().any(|secret| secret.key == key) {
            number += 1;
            key = format!("{stem}_{number}");
        }
        let read = call("get_secret", &key);
        self.secrets.push(NeededSecret { key, purpose });
        read
    }
}

/// A variable file is often kept out of git for what it holds, and a blueprint is not.
fn is_secret(name: &str, variable: &Declared) -> bool {
    let is_login = LOGIN_WORDS.iter().any(|word| name.to_lowercase().contains(word));
    variable.sensitive == Some(true) || (variable.is_set_by_file && is_login)
}

fn call(function: &str, argument: &str) -> Value {
    Map::from_iter([(function, argument.into())]).into()
}

/// A `number` is a `float`, which takes integers too: its default does not say that it must be one.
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

/// What an input's type cannot say, if it is short.
fn type_comment(type_text: &str) -> Option<String> {
    let is_short =
        type_text.len() <= LONGEST_TYPE_COMMENT && type_text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    (is_short && type_text.contains('(')).then(|| format!("  # {type_text}"))
}

/// Converted to the type, as the engine would. None if a blueprint cannot hold it.
fn as_default(default: &DefaultValue, input_type: Option<&str>) -> Option<Value> {
    let DefaultValue::Plain(value) = default else { return None };
    let converted = match (input_type, &value.data) {
        (Some("string"), Data::Bool(_) | Data::Integer(_) | Data::Float(_)) => flow(value).into(),
        (Some("boolean"), Data::Text(text)) => text.parse::<bool>().ok()?.into(),
        (Some("float"), Data::Text(text)) => {
            let number = Value::from(serde_json::Value::Number(text.parse().ok()?));
            Some(number).filter(|number| flow(number) == *text)?
        }
        _ => value.clone(),
    };
    (!holds_call(&converted)).then_some(converted)
}

fn holds_call(value: &Value) -> bool {
    Call::of(value).is_some() || value.children().any(holds_call)
}
