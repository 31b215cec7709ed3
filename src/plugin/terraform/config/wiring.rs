//! How a root module is tied to the world: its backend, the states that it reads, and the local modules that it calls.
//!
//! Only literals, variables and local values are evaluated. Whatever else a setting is made of leaves it unknown.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use hcl_edit::expr::{Expression, ObjectKey, Traversal, TraversalOperator};
use hcl_edit::structure::{Block, Body};
use hcl_edit::template::{Element, Template};
use serde_json::Value as Json;

use super::native::parse_template;
use super::reads::{File, each, files};
use crate::model::{Map, Result, Value};
use crate::plugin::fields::as_text;
use crate::plugin::terraform::engine::Flavor;

const REMOTE_STATE: &str = "terraform_remote_state";
/// Local values may refer to each other in a circle.
const DEEPEST_LOCAL: usize = 8;

#[derive(Default)]
pub struct Wiring {
    /// The kind and the arguments of its backend block.
    pub backend: Option<(String, Map)>,
    /// The arguments of each `terraform_remote_state` block, by its name.
    pub remote_states: Vec<(String, Value)>,
    /// The `source` and the arguments of each call of a local module.
    pub calls: Vec<(PathBuf, Map)>,
    /// Whether it may use the name or the path of its own folder.
    pub uses_its_path: bool,
}

/// What the expressions of one module can refer to.
pub struct Scope<'a> {
    pub variables: &'a Map,
    pub workspace: &'a str,
    /// From the root module.
    pub module_path: &'a str,
}

struct Evaluator<'a> {
    scope: &'a Scope<'a>,
    locals: HashMap<&'a str, Local<'a>>,
}

enum Local<'a> {
    Native(&'a Expression),
    Json(&'a Json),
}

impl Wiring {
    pub fn of(folder: &Path, scope: &Scope) -> Result<Self> {
        let files = files(folder, Flavor::OpenTofu)?;
        let evaluator = Evaluator { scope, locals: files.iter().flat_map(locals_in).collect() };
        let mut wiring = Self::default();
        for file in &files {
            let text = match file {
                File::Native(body) => {
                    body.blocks().for_each(|block| wiring.add_block(block, &evaluator));
                    body.to_string()
                }
                File::Json(json) => {
                    each(json).for_each(|top| wiring.add_json(top, &evaluator));
                    json.to_string()
                }
                File::Text(text) => text.clone(),
            };
            wiring.uses_its_path |= text.contains("path.cwd") || text.contains("abspath(");
        }
        Ok(wiring)
    }

    fn add_block(&mut self, block: &Block, evaluator: &Evaluator) {
        let labels: Vec<&str> = block.labels.iter().map(|label| label.as_str()).collect();
        match (block.ident.as_str(), labels.as_slice()) {
            ("terraform", _) => {
                for inner in block.body.blocks() {
                    let kind = match inner.ident.as_str() {
                        "backend" => inner.labels.first().map(|kind| kind.as_str()),
                        name => Some(name).filter(|name| *name == "cloud"),
                    };
                    self.backend = kind
                        .map(|kind| (kind.to_owned(), evaluator.body(&inner.body)))
                        .or(self.backend.take());
                }
            }
            ("data", [REMOTE_STATE, name]) => {
                self.remote_states.push(((*name).to_owned(), evaluator.body(&block.body).into()));
            }
            ("module", _) => self.add_call(evaluator.body(&block.body)),
            _ => {}
        }
    }

    fn add_json(&mut self, top: &Json, evaluator: &Evaluator) {
        let backends = each(&top["terraform"]).flat_map(|settings| entries(&settings["backend"]));
        for (kind, arguments) in backends {
            self.backend =
                Some((kind.clone(), evaluator.json(arguments, 0).as_map().cloned().unwrap_or_default()));
        }
        for (name, arguments) in each(&top["data"]).flat_map(|kinds| entries(&kinds[REMOTE_STATE])) {
            self.remote_states.extend(each(arguments).map(|own| (name.clone(), evaluator.json(own, 0))));
        }
        for call in entries(&top["module"]).flat_map(|(_, call)| each(call)) {
            self.add_call(evaluator.json(call, 0).as_map().cloned().unwrap_or_default());
        }
    }

    fn add_call(&mut self, arguments: Map) {
        let source = arguments.get("source").and_then(Value::as_str);
        let path = source.filter(|own| own.starts_with("./") || own.starts_with("../")).map(PathBuf::from);
        self.calls.extend(path.map(|path| (path, arguments)));
    }
}

fn entries(level: &Json) -> impl Iterator<Item = (&String, &Json)> {
    each(level).filter_map(Json::as_object).flatten()
}

fn locals_in(file: &File) -> Vec<(&str, Local<'_>)> {
    match file {
        File::Native(body) => (body.get_blocks("locals").flat_map(|block| block.body.attributes()))
            .map(|local| (local.key.as_str(), Local::Native(&local.value)))
            .collect(),
        File::Json(json) => (each(json).flat_map(|top| entries(&top["locals"])))
            .map(|(name, value)| (name.as_str(), Local::Json(value)))
            .collect(),
        File::Text(_) => Vec::new(),
    }
}

impl Evaluator<'_> {
    fn body(&self, body: &Body) -> Map {
        let blocks = body.blocks().map(|block| (block.ident.as_str(), self.body(&block.body).into()));
        body.attributes().map(|own| (own.key.as_str(), self.value(&own.value, 0))).chain(blocks).collect()
    }

    fn json(&self, json: &Json, depth: usize) -> Value {
        match json {
            Json::String(text) => {
                parse_template(text).map_or_else(Value::unknown, |own| self.template(&own, depth))
            }
            Json::Object(all) => {
                all.iter().map(|(key, own)| (key.as_str(), self.json(own, depth))).collect::<Map>().into()
            }
            other => other.clone().into(),
        }
    }

    fn value(&self, expression: &Expression, depth: usize) -> Value {
        let known = || {
            Some(match expression {
                Expression::Null(_) => Value::null(),
                Expression::Bool(flag) => (*flag.value()).into(),
                Expression::Number(number) => number.value().to_string().into(),
                Expression::String(text) => text.as_str().into(),
                Expression::StringTemplate(template) => self.template(template, depth),
                Expression::Parenthesis(inner) => self.value(inner.inner(), depth),
                Expression::Traversal(traversal) => self.traversal(traversal, depth)?,
                Expression::Object(entries) => {
                    let entry = |(key, value): (&ObjectKey, &hcl_edit::expr::ObjectValue)| {
                        let key =
                            key.as_ident().map(|name| name.as_str()).or_else(|| key.as_expr()?.as_str());
                        Some((key?.to_owned(), self.value(value.expr(), depth)))
                    };
                    entries.iter().map(entry).collect::<Option<Map>>()?.into()
                }
                _ => return None,
            })
        };
        known().unwrap_or_else(Value::unknown)
    }

    fn template(&self, template: &Template, depth: usize) -> Value {
        let part = |element: &Element| match element {
            Element::Literal(text) => Some(text.as_str().to_owned()),
            Element::Interpolation(inner) => {
                Some(self.value(&inner.expr, depth)).filter(Value::is_known).map(|own| as_text(&own))
            }
            Element::Directive(_) => None,
        };
        template.iter().map(part).collect::<Option<String>>().map_or_else(Value::unknown, Value::from)
    }

    fn traversal(&self, traversal: &Traversal, depth: usize) -> Option<Value> {
        let step = |operator: &TraversalOperator| match operator {
            TraversalOperator::GetAttr(name) => Some(name.as_str().to_owned()),
            TraversalOperator::Index(key) => self.value(key, depth).as_str().map(str::to_owned),
            _ => None,
        };
        let steps: Vec<String> =
            traversal.operators.iter().map(|own| step(own.value())).collect::<Option<_>>()?;
        let (name, rest) = steps.split_first()?;
        let start = match (traversal.expr.as_variable()?.as_str(), name.as_str()) {
            ("var", _) => self.scope.variables.get(name)?.clone(),
            ("local", _) if depth < DEEPEST_LOCAL => match self.locals.get(name.as_str())? {
                Local::Native(expression) => self.value(expression, depth + 1),
                Local::Json(json) => self.json(json, depth + 1),
            },
            ("terraform" | "tofu", "workspace") => self.scope.workspace.into(),
            ("path", "module") => self.scope.module_path.into(),
            ("path", _) => ".".into(),
            _ => return None,
        };
        rest.iter().try_fold(start, |value, key| value.get(key).cloned())
    }
}
