//! Writes the text of a blueprint of Modules, for `blueprints init` and for `adopt`.

use super::yaml::{Yaml, flow, scalar};
use crate::model::{Map, Value};

/// With more, each Module gets one output that holds all of its own.
const MOST_OUTPUTS: usize = 30;

/// All that goes into the blueprint.
#[derive(Default)]
pub struct Draft {
    /// The lines of the comment at the top.
    pub heading: Vec<String>,
    pub inputs: Map,
    pub modules: Vec<DraftModule>,
}

#[derive(Default)]
pub struct DraftModule {
    pub name: String,
    /// These stand above the node, as a comment.
    pub remarks: Vec<String>,
    pub needs_tofu: bool,
    /// Its `resource_config`.
    pub settings: Map,
    pub depends_on: Vec<String>,
    pub outputs: Vec<String>,
}

pub fn call(function: &str, argument: impl Into<Value>) -> Value {
    Map::from_iter([(function, argument.into())]).into()
}

pub fn output_of(module: &str, output: &str) -> Value {
    call("get_attribute", Vec::from([module, "outputs", output, "value"].map(Value::from)))
}

/// Returns `name`, or `name` with the first number that makes it free.
pub fn free_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{name}_{number}"));
    [name.to_owned()].into_iter().chain(numbered).find(|own| !is_taken(own)).unwrap_or_default()
}

impl Draft {
    pub fn text(&self) -> String {
        let mut yaml = Yaml::default();
        self.heading.iter().for_each(|line| yaml.comment(0, line));
        self.heading.first().iter().for_each(|_| yaml.line(0, ""));
        yaml.line(0, "tosca_definitions_version: cloudify_dsl_1_5");
        yaml.line(0, "imports: [cloudify/types/types.yaml, 'plugin:cloudify-terraform-plugin']");
        if !self.inputs.is_empty() {
            yaml.line(0, "\ninputs:");
            self.inputs.iter().for_each(|(name, input)| yaml.entry(1, &name.text, input));
        }
        yaml.line(0, "\nnode_templates:");
        let [engine_type, module_type] = crate::plugin::types_to_scaffold();
        for needs_tofu in [false, true]
            .into_iter()
            .filter(|own| self.modules.iter().any(|module| module.needs_tofu == *own))
        {
            yaml.line(1, &format!("{}:\n    type: {engine_type}\n    properties:", self.engine(needs_tofu)));
            needs_tofu.then(|| yaml.line(3, "terraform_config: {executable_path: tofu}"));
            yaml.line(3, "resource_config: {use_existing_resource: true}  # the engine on PATH\n");
        }
        for module in &self.modules {
            module.remarks.iter().for_each(|remark| yaml.comment(1, remark));
            yaml.line(1, &format!("{}:\n    type: {module_type}\n    properties:", scalar(&module.name)));
            yaml.entry(3, "resource_config", &module.settings.clone().into());
            yaml.line(2, "relationships:");
            let on_engine = ("terraform.run_on_host", self.engine(module.needs_tofu));
            for (kind, target) in
                [on_engine].into_iter().chain(module.depends_on.iter().map(|own| ("depends_on", own.clone())))
            {
                yaml.line(
                    3,
                    &format!("- {{type: cloudify.relationships.{kind}, target: {}}}", scalar(&target)),
                );
            }
            yaml.line(0, "");
        }
        let outputs = self.outputs();
        (!outputs.is_empty()).then(|| yaml.line(0, "outputs:"));
        outputs.iter().for_each(|(name, value)| {
            yaml.line(1, &format!("{}: {{value: {}}}", scalar(&name.text), flow(value)))
        });
        format!("{}\n", yaml.0.trim_end())
    }

    fn engine(&self, needs_tofu: bool) -> String {
        let is_second = needs_tofu && self.modules.iter().any(|module| !module.needs_tofu);
        free_name(if is_second { "tofu" } else { "engine" }, |name| {
            self.modules.iter().any(|own| own.name == name)
        })
    }

    fn outputs(&self) -> Map {
        let all = || {
            self.modules.iter().flat_map(|module| module.outputs.iter().map(move |name| (&module.name, name)))
        };
        if all().count() > MOST_OUTPUTS {
            let whole = |name: &String| {
                (name.clone(), call("get_attribute", vec![name.as_str().into(), "outputs".into()]))
            };
            return self
                .modules
                .iter()
                .filter(|module| !module.outputs.is_empty())
                .map(|own| whole(&own.name))
                .collect();
        }
        let mut outputs = Map::new();
        for (module, name) in all() {
            let is_shared = all().filter(|(_, other)| *other == name).count() > 1;
            let key = if is_shared { format!("{module}_{name}") } else { name.clone() };
            outputs.insert(free_name(&key, |own| outputs.contains(own)), output_of(module, name));
        }
        outputs
    }
}
