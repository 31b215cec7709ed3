//! What users supply: a blueprint's inputs and a workflow's parameters, declared and then bound.

mod constraints;
mod text;

use indexmap::IndexMap;

use super::functions::Call;
use super::imports::is_bundled;
use super::problems::{Problems, quotable_span};
use super::reader::Record;
use super::schema::{DataTypes, Fitting, Property, Schema, is_simple, read_type};
use super::topology::{Parameter, Workflow};
use super::version::Version;
use crate::model::{Data, Error, Map, Reason, Result, Value};

const PARAMETER_KEYS: [&str; 6] = ["type", "item_type", "default", "description", "required", "constraints"];
/// Hints for a form that asks for the input.
const DISPLAY_KEYS: [&str; 3] = ["display_label", "display", "hidden"];

/// Where a declaration stands. Cloudify checks a little less of some than of others.
#[derive(Clone, Copy, PartialEq)]
enum ParameterUse {
    BlueprintInput,
    OperationInput,
    WorkflowParameter,
}

pub fn read_inputs(document: &Record, data_types: &DataTypes) -> IndexMap<String, Parameter> {
    let mut inputs = read_all(document, ParameterUse::BlueprintInput, data_types);
    // Only for a blueprint's input is a null default no default.
    inputs.values_mut().for_each(|input| _ = input.default.take_if(|default| default.is_null()));
    inputs
}

pub fn read_parameters(workflow: &Record, data_types: &DataTypes) -> IndexMap<String, Parameter> {
    read_all(workflow, ParameterUse::WorkflowParameter, data_types)
}

/// The inputs that a type declares for an operation. As in Cloudify, each needs a value whatever its
/// `required` says; only the bundled types have optional ones.
pub fn read_operation_inputs(operation: &Record, data_types: &DataTypes) -> Schema {
    let inputs =
        read_all(operation, ParameterUse::OperationInput, data_types).into_iter().map(|(name, input)| {
            let required = input.required || !input.span.as_ref().is_some_and(is_bundled);
            let is_secret =
                |default: &Value| input.is_hidden && !default.is_null() && Call::of(default).is_none();
            let default = input.default.map(|own| if is_secret(&own) { own.into_secret() } else { own });
            (name, Property { type_name: input.type_name, default, required })
        });
    inputs.collect()
}

fn read_all(owner: &Record, role: ParameterUse, data_types: &DataTypes) -> IndexMap<String, Parameter> {
    let (section, kind, keys) = match role {
        ParameterUse::WorkflowParameter => ("parameters", "parameter", PARAMETER_KEYS.to_vec()),
        _ => ("inputs", "input", [&PARAMETER_KEYS[..], &DISPLAY_KEYS].concat()),
    };
    let declared = owner.entries(section).into_iter().map(|(name, value)| {
        let declaration = owner.reader.definition(kind, name, value, &keys);
        let parameter = read_declaration(&declaration, role, data_types);
        if role != ParameterUse::WorkflowParameter {
            check_display(&declaration, &parameter);
        }
        (name.text.clone(), parameter)
    });
    declared.collect()
}

fn read_declaration(declaration: &Record, role: ParameterUse, data_types: &DataTypes) -> Parameter {
    declaration.since(Version::V1_2, "required");
    declaration.since(Version::V1_4, "item_type");
    let mut parameter = Parameter {
        type_name: read_type(declaration, "type", data_types).map(String::from),
        item_type: read_type(declaration, "item_type", data_types).map(String::from),
        default: declaration.written("default").cloned(),
        description: declaration.text("description").map(String::from),
        required: declaration.flag("required").unwrap_or(true),
        constraints: constraints::read(declaration, role != ParameterUse::WorkflowParameter),
        is_hidden: declaration.get("hidden").and_then(Value::as_bool) == Some(true),
        span: declaration.span.cloned(),
    };
    check_item_type(declaration, &parameter);
    if let Some(default) = declaration.get("default") {
        let what = format!("the default of {}", declaration.what);
        let fitting =
            Fitting { what: &what, data_types, problems: declaration.reader.problems, partial: false };
        parameter.default = Some(match role {
            ParameterUse::BlueprintInput => parameter.fit(default, &fitting),
            _ => fitting.value(default, parameter.type_name.as_deref(), declaration.span),
        });
    }
    parameter
}

fn check_item_type(declaration: &Record, parameter: &Parameter) {
    let Some(item_type) = &parameter.item_type else { return };
    let type_is_wrong = parameter.type_name.is_none() && declaration.get("type").is_some();
    let (problem, label) = if parameter.type_name.as_deref() != Some("list") && !type_is_wrong {
        ("has an `item_type`, but is not a list".to_owned(), "needs `type: list`")
    } else if !is_simple(item_type) {
        (
            format!("cannot have the data type `{item_type}` as its `item_type`"),
            "use a built-in type, such as `dict`",
        )
    } else {
        return;
    };
    let message = format!("{} {problem}", declaration.what);
    declaration.problem(Error::new(message).at(declaration.key_span("item_type"), label));
}

fn check_display(declaration: &Record, input: &Parameter) {
    declaration.since(Version::V1_3, "display_label");
    declaration.since(Version::V1_3, "hidden");
    declaration.text("display_label");
    if let Some(display) = declaration.record("display", &["rows"]) {
        display.read("rows", "an integer", Value::as_i64);
        if input.type_name.as_deref() != Some("textarea") {
            let message = format!("{} has `display`, but is not a textarea", declaration.what);
            declaration.problem(Error::new(message).at(display.span, "needs `type: textarea`"));
        }
    }
    if declaration.flag("hidden") == Some(true) && input.required && input.default.is_none() {
        declaration.problem(
            Error::new(format!("{} is hidden, so nobody would be asked for its value", declaration.what))
                .at(declaration.span, "declared here")
                .help("give it a `default`, or set `required: false`"),
        );
    }
}

/// A value for every input. One that is missing or wrong is noted, and becomes unknown.
pub fn bind_inputs(
    declared: &IndexMap<String, Parameter>,
    given: Map,
    types: &DataTypes,
    problems: &Problems,
) -> Map {
    for (key, _) in given.iter().filter(|(key, _)| !declared.contains_key(&key.text)) {
        let message = format!("the blueprint has no input named `{}`", key.text);
        let known = declared.keys().map(String::as_str);
        let error = problems.unknown(message, &key.text, key.span.as_ref(), known, "inputs");
        problems.add(error.because(Reason::UnknownInput));
    }
    let inputs = declared.iter().map(|(name, input)| {
        let what = format!("input `{name}`");
        let fitting = Fitting { what: &what, data_types: types, problems, partial: false };
        let value = input.bind(given.get(name), &fitting, &format!("-i {name}=VALUE"));
        let value = value.unwrap_or_default();
        if !value.is_null() && value.is_known() {
            problems.keep(input.check_names_deployment(&what));
        }
        (name.as_str(), value)
    });
    inputs.collect()
}

impl Workflow {
    /// The parameters of one run of the workflow `name`: checked, with defaults filled in. An optional
    /// one that has no value is left out.
    pub fn bind(&self, name: &str, given: Map, allow_custom: bool) -> Result<Map> {
        let problems = Problems::default();
        let mut bound = Map::new();
        for (key, parameter) in &self.parameters {
            let what = format!("parameter `{key}` of workflow `{name}`");
            let fitting =
                Fitting { what: &what, data_types: &self.data_types, problems: &problems, partial: false };
            let value = parameter.bind(given.get(key), &fitting, &format!("-p {key}=VALUE"));
            bound.extend(value.map(|value| (key.as_str(), value)));
        }
        for (key, value) in given.into_iter().filter(|(key, _)| !self.parameters.contains_key(&key.text)) {
            if allow_custom {
                bound.insert(key, value);
            } else {
                let message = format!("workflow `{name}` has no parameter named `{}`", key.text);
                let known = self.parameters.keys().map(String::as_str);
                problems.add_unknown(message, &key.text, key.span.as_ref(), known, "parameters");
            }
        }
        problems.finish().map(|()| bound)
    }
}

impl Parameter {
    /// `None` if it is optional and has no value. `flag` shows how to give one.
    fn bind(&self, given: Option<&Value>, fitting: &Fitting, flag: &str) -> Option<Value> {
        // Null is what an unset optional value shows as, so it must be accepted back.
        let may_be_null = self.default.as_ref().map_or(!self.required, Value::is_null);
        match given.or(self.default.as_ref()) {
            Some(value) if value.is_null() && may_be_null => Some(Value::null()),
            Some(value) => Some(self.fit(value, fitting)),
            None => self.default_of_type(fitting).or_else(|| {
                self.required.then(|| {
                    fitting.problems.add(
                        Error::new(format!("{} is required, and has no value", fitting.what))
                            .because(Reason::MissingInput)
                            .at(self.span.as_ref(), "declared here")
                            .help(format!("give it with `{flag}`")),
                    );
                    Value::unknown()
                })
            }),
        }
    }

    /// A capability or an instance is one of some deployment, and the one being created has none yet.
    fn check_names_deployment(&self, what: &str) -> Result<()> {
        let names_one = self.constraints.iter().any(|constraint| constraint.get("deployment_id").is_some());
        match self.item_type.as_deref().or(self.type_name.as_deref()) {
            Some(type_name @ ("capability_value" | "node_instance")) if !names_one => {
                Err(Error::new(format!("{what} is a `{type_name}`, but does not say of which deployment"))
                    .at(self.span.as_ref(), "declared here")
                    .help("add the constraint `deployment_id: ID`"))
            }
            _ => Ok(()),
        }
    }

    /// A data type is a default in itself, if all its required fields have one.
    fn default_of_type(&self, fitting: &Fitting) -> Option<Value> {
        let schema = fitting.data_types.get(self.type_name.as_ref()?)?.as_ref()?;
        let trial = Problems::default();
        let fields = Fitting { problems: &trial, ..*fitting }.properties(None, schema, None);
        (trial.finish().is_ok() && !fields.is_empty()).then(|| fields.into())
    }

    /// With an `item_type`, the constraints apply to each item and not to the list.
    fn fit(&self, value: &Value, fitting: &Fitting) -> Value {
        let mut value = fitting.value(value, self.type_name.as_deref(), self.span.as_ref());
        match (&self.item_type, &mut value.data) {
            (Some(item_type), Data::List(items)) => {
                let what = format!("an item of {}", fitting.what);
                let fitting = Fitting { what: &what, ..*fitting };
                for item in items {
                    item.secret |= value.secret;
                    *item = fitting.value(item, Some(item_type), self.span.as_ref());
                    self.check_constraints(item, &fitting);
                }
            }
            _ => self.check_constraints(&value, fitting),
        }
        value
    }

    fn check_constraints(&self, value: &Value, fitting: &Fitting) {
        if self.constraints.is_empty() || !value.is_known() {
            return;
        }
        if Call::of(value).is_some() {
            return fitting.problems.add(
                Error::new(format!("{} is a function, so its constraints cannot be checked", fitting.what))
                    .at(quotable_span(value).or(self.span.as_ref()), "not known yet")
                    .help("give a plain value, or remove the constraints"),
            );
        }
        for constraint in &self.constraints {
            let type_name = self.item_type.as_deref().or(self.type_name.as_deref());
            fitting.problems.keep(constraints::check(constraint, value, type_name, fitting.what));
        }
    }
}
