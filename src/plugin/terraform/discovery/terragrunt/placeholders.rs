//! Keeps a `dependency` live through a render: each reference is replaced by a placeholder, which comes out in the
//! rendered values and is turned into `get_attribute`.
//!
//! That works only where nothing computes with the value. Any other reference is left, and gets today's value.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use hcl_edit::expr::{Expression, ObjectKey, ObjectValue, Traversal, TraversalOperator};
use hcl_edit::structure::{Attribute, Block, Body};
use hcl_edit::template::{Element, Template};
use hcl_edit::visit::{self, Visit};
use hcl_edit::{Decorate, Ident};

use crate::model::{Data, Map, Result, Value};
use crate::plugin::terraform::config::parse;

const MARK: &str = "@@kedge-dependency@@";
const SKIP: &str = "skip_outputs";

#[derive(Default)]
pub struct Placeholders {
    /// The name of a dependency, and the path to a value in its outputs.
    references: Vec<(String, Vec<Value>)>,
    /// The references that are left.
    pub computed: Vec<Computed>,
    /// The files that cannot be rewritten.
    pub unread: Vec<PathBuf>,
    /// The names of the dependencies for which the user has set `skip_outputs` anywhere.
    pub skipped: BTreeSet<String>,
}

/// A reference to a dependency that an expression computes with.
pub struct Computed {
    pub file: PathBuf,
    pub written: String,
    pub dependency: String,
    pub output: Option<String>,
    /// The entry of `inputs` that it stands in, if it does.
    pub input: Option<String>,
}

impl Placeholders {
    /// Rewrites each file. A dependency whose outputs are no longer read is not fetched, which would take an `init`.
    pub fn put_into(files: &mut [(PathBuf, String)]) -> Self {
        let (mut all, mut bodies) = (Self::default(), Vec::new());
        for (path, text) in files.iter_mut().filter(|(_, text)| text.contains("dependency")) {
            let Some(mut body) = parse(text) else {
                all.unread.push(path.clone());
                continue;
            };
            all.skipped.extend(
                body.get_blocks("dependency").filter(|own| own.body.has_attribute(SKIP)).map(name_of),
            );
            body.get_attribute_mut("inputs")
                .into_iter()
                .for_each(|mut inputs| all.replace(inputs.value_mut()));
            for block in body.get_blocks_mut("generate") {
                block
                    .body
                    .get_attribute_mut("contents")
                    .into_iter()
                    .for_each(|mut own| all.replace(own.value_mut()));
            }
            Left { file: path, input: None, is_in_inputs: false, found: &mut all.computed }.visit_body(&body);
            bodies.push((text, body));
        }
        for (text, mut body) in bodies {
            all.skip_unread(&mut body);
            *text = body.to_string();
        }
        all
    }

    /// A name that the user skips anywhere is left alone, so that a rendered `skip` of that name is always the user's.
    fn skip_unread(&self, body: &mut Body) {
        for block in body.get_blocks_mut("dependency") {
            let name = name_of(block);
            if !self.skipped.contains(&name) && self.computed.iter().all(|own| own.dependency != name) {
                block.body.set_prefer_oneline(false);
                block.body.push(Attribute::new(Ident::new(SKIP), true));
            }
        }
    }

    fn replace(&mut self, expression: &mut Expression) {
        match expression {
            Expression::Traversal(traversal) => {
                if let Some(reference) = reference_in(traversal) {
                    let decor = expression.decor().clone();
                    *expression = format!("{MARK}{}{MARK}", self.references.len()).into();
                    *expression.decor_mut() = decor;
                    self.references.push(reference);
                }
            }
            Expression::Parenthesis(inner) => self.replace(inner.inner_mut()),
            Expression::Array(items) => items.iter_mut().for_each(|item| self.replace(item)),
            Expression::Object(entries) => {
                entries.iter_mut().for_each(|(_, value)| self.replace(value.expr_mut()))
            }
            Expression::StringTemplate(template) => self.replace_in(template),
            Expression::HeredocTemplate(heredoc) => self.replace_in(&mut heredoc.template),
            // `merge` hands the values of its maps on as they are.
            Expression::FuncCall(call) if call.name.name.as_str() == "merge" => {
                call.args.iter_mut().filter(|map| !map.is_traversal()).for_each(|map| self.replace(map));
            }
            _ => {}
        }
    }

    fn replace_in(&mut self, template: &mut Template) {
        for element in template.iter_mut() {
            if let Element::Interpolation(inner) = element {
                self.replace(&mut inner.expr);
            }
        }
    }

    /// `read` is given the name of a dependency and a path in its outputs.
    pub fn resolve(
        &self,
        value: &mut Value,
        read: &mut dyn FnMut(&str, &[Value]) -> Result<Value>,
    ) -> Result<()> {
        let Data::Text(text) = &value.data else {
            return value.children_mut().try_for_each(|child| self.resolve(child, read));
        };
        let mut parts = Vec::new();
        for (place, piece) in text.split(MARK).enumerate().filter(|(_, piece)| !piece.is_empty()) {
            let reference = piece
                .parse::<usize>()
                .ok()
                .filter(|_| place % 2 == 1)
                .and_then(|own| self.references.get(own));
            parts.push(reference.map_or_else(|| Ok(piece.into()), |(name, path)| read(name, path))?);
        }
        match parts.len() {
            0 => {}
            1 => *value = parts.remove(0),
            _ => *value = Map::from_iter([("concat", parts.into())]).into(),
        }
        Ok(())
    }
}

fn name_of(block: &Block) -> String {
    block.labels.first().map(|name| name.as_str().to_owned()).unwrap_or_default()
}

/// None unless it is `dependency.NAME.outputs.OUTPUT`, with only plain keys after that.
fn reference_in(traversal: &Traversal) -> Option<(String, Vec<Value>)> {
    traversal.expr.as_variable().filter(|name| name.as_str() == "dependency")?;
    let step = |operator: &TraversalOperator| match operator {
        TraversalOperator::GetAttr(name) => Some(Value::from(name.as_str())),
        TraversalOperator::LegacyIndex(place) => Some(serde_json::json!(place.value()).into()),
        TraversalOperator::Index(key) => {
            let place = key
                .as_number()
                .and_then(|number| number.as_u64())
                .map(|place| serde_json::json!(place).into());
            place.or(key.as_str().map(Value::from))
        }
        _ => None,
    };
    let steps: Vec<Value> = traversal.operators.iter().map(|own| step(own.value())).collect::<Option<_>>()?;
    let [name, outputs, path @ ..] = steps.as_slice() else { return None };
    (outputs.as_str() == Some("outputs") && !path.is_empty())
        .then_some((name.as_str()?.to_owned(), path.to_vec()))
}

/// Finds the references that have not been replaced.
struct Left<'a> {
    file: &'a Path,
    is_in_inputs: bool,
    input: Option<String>,
    found: &'a mut Vec<Computed>,
}

impl Visit for Left<'_> {
    fn visit_attr(&mut self, attribute: &Attribute) {
        self.is_in_inputs = attribute.has_key("inputs");
        visit::visit_attr(self, attribute);
    }

    fn visit_object_item(&mut self, key: &ObjectKey, value: &ObjectValue) {
        let outer = self.input.clone();
        let name = key.as_ident().map(|own| own.as_str()).or_else(|| key.as_expr()?.as_str());
        self.input = outer.clone().or(name.filter(|_| self.is_in_inputs).map(str::to_owned));
        visit::visit_object_item(self, key, value);
        self.input = outer;
    }

    fn visit_traversal(&mut self, traversal: &Traversal) {
        let written: String = Expression::from(traversal.clone()).to_string().split_whitespace().collect();
        let words = written.split(['.', '[', ']', '"']).filter(|word| !word.is_empty());
        let words: Vec<&str> = words.skip_while(|word| *word != "dependency").collect();
        self.found.extend(words.get(1).map(|dependency| Computed {
            file: self.file.to_owned(),
            written: written.clone(),
            dependency: (*dependency).to_owned(),
            output: words.get(3).map(|name| (*name).to_owned()),
            input: self.input.clone(),
        }));
        visit::visit_traversal(self, traversal);
    }
}
