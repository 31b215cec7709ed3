//! Rewrites a scratch copy of a root module, so that the engine takes some of its variables as not known yet.
//!
//! No engine takes an unknown value for a variable. So each reference to one is pointed at a local value, which
//! is unknown in the same parts. That passes through a generated child module, which gives it the declared type.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::Path;

use hcl_edit::Span;
use hcl_edit::expr::{Expression, Traversal, TraversalOperator};
use hcl_edit::template::ForTemplateExpr;
use hcl_edit::visit::{Visit, visit_traversal};
use serde_json::{Value as Json, json};

use super::reads::{INSTALLED_MODULES, file_names};
use super::{Declarations, Declared, native, read_text};
use crate::model::{Context, Data, Error, Map, Result, Reveal, Value};
use crate::plugin::terraform::engine::Flavor;
use crate::plugin::terraform::run::{read_json, remove_file, write_file};

/// The name of the generated module and of its folder. The generated files and local values begin with it.
const GENERATED: &str = "zz_kedge_unknown";
/// The engine cannot tell the time of the apply, nor the type of what it decodes.
const UNKNOWN: &str = "${jsondecode(timestamp())}";

/// `module` has been initialised. Each of `variables` is unknown, or has an unknown part.
pub fn make_unknown(module: &Path, flavor: Flavor, variables: &Map) -> Result<()> {
    let declared = Declarations::in_folder(module, flavor)?.variables;
    let unknown: BTreeMap<&str, (&Value, &Declared)> = variables
        .names()
        .filter_map(|name| Some((name, (variables.get(name)?, declared.get(name)?))))
        .collect();
    if unknown.is_empty() || module.join(GENERATED).exists() {
        return Ok(());
    }
    let names: Vec<&str> = unknown.keys().copied().collect();
    for name in file_names(module, flavor)? {
        let text = read_text(module, &name)?;
        let rewritten =
            if name.ends_with(".json") { in_json(&text, &names) } else { in_native(&text, &names) };
        let rewritten = rewritten.ok_or_else(|| Error::new(format!("kedge cannot read `{name}`")))?;
        if rewritten != text {
            // It may be a link to a file that a child module uses too.
            remove_file(&module.join(&name)).and_then(|()| write_file(&module.join(&name), rewritten))?;
        }
    }

    let (mut root, mut child) =
        (json!({"module": {GENERATED: {"source": format!("./{GENERATED}")}}}), String::new());
    for (name, (value, declared)) in unknown {
        let (mut variable, mut sensitive) = (json!({"default": null}), "");
        if declared.sensitive == Some(true) {
            (variable["sensitive"], sensitive) = (true.into(), "sensitive = true\n");
        }
        // A variable file may still set it.
        root["variable"][name] = variable;
        root["module"][GENERATED][name] = expression(value);
        root["locals"][format!("{GENERATED}_{name}")] = format!("${{module.{GENERATED}.{name}}}").into();
        let kind = declared.type_text.as_deref().unwrap_or("any");
        child += &format!(
            "variable \"{name}\" {{\ntype = {kind}\n}}\noutput \"{name}\" {{\nvalue = var.{name}\n{sensitive}}}\n"
        );
    }
    write_file(&module.join(format!("{GENERATED}.tf.json")), root.to_string())?;
    write_file(&module.join(GENERATED).join(format!("{GENERATED}.tf")), child)?;
    install_generated_module(module)
}

/// This is all that another `init` would do.
fn install_generated_module(module: &Path) -> Result<()> {
    let path = module.join(INSTALLED_MODULES);
    let mut list: Json =
        read_json(&path)?.unwrap_or(json!({"Modules": [{"Key": "", "Source": "", "Dir": "."}]}));
    let modules = list.get_mut("Modules").and_then(Json::as_array_mut);
    let entry = json!({"Key": GENERATED, "Source": format!("./{GENERATED}"), "Dir": GENERATED});
    modules.ok_or_else(|| Error::new(format!("cannot read {INSTALLED_MODULES}")))?.push(entry);
    fs::create_dir_all(module.join(".terraform")).context(|| "cannot write to the module")?;
    write_file(&path, list.to_string())
}

/// In the JSON syntax every string is a template, keys included.
fn expression(value: &Value) -> Json {
    let literal = |text: &str| text.replace("${", "$${").replace("%{", "%%{");
    match &value.data {
        Data::Unknown => UNKNOWN.into(),
        Data::Text(text) => literal(text).into(),
        Data::List(items) => items.iter().map(expression).collect(),
        Data::Map(map) => map.iter().map(|(key, entry)| (literal(&key.text), expression(entry))).collect(),
        _ => value.to_json(Reveal::Yes),
    }
}

/// The blocks of the variables go too, because their validations must refer to them. Every line keeps its number.
fn in_native(text: &str, names: &[&str]) -> Option<String> {
    let mut edits = Edits { text, names, found: Vec::new(), is_sound: true };
    for part in native::parse(text)?.iter() {
        let variable = part.as_block().filter(|block| block.has_ident("variable"));
        match variable.and_then(|block| block.labels.first()) {
            Some(label) if names.contains(&label.as_str()) => edits.found.push((part.span()?, String::new())),
            _ => edits.visit_structure(part),
        }
    }
    edits.applied()
}

fn in_json(text: &str, names: &[&str]) -> Option<String> {
    fn rewritten(json: Json, names: &[&str]) -> Option<Json> {
        Some(match json {
            Json::String(text) => in_template(text, names)?.into(),
            Json::Array(items) => {
                items.into_iter().map(|item| rewritten(item, names)).collect::<Option<_>>()?
            }
            Json::Object(entries) => {
                let entry = |(key, entry)| Some((in_template(key, names)?, rewritten(entry, names)?));
                Json::Object(entries.into_iter().map(entry).collect::<Option<_>>()?)
            }
            plain => plain,
        })
    }
    fn objects(level: &mut Json) -> Vec<&mut serde_json::Map<String, Json>> {
        match level {
            Json::Array(items) => items.iter_mut().filter_map(Json::as_object_mut).collect(),
            one => one.as_object_mut().into_iter().collect(),
        }
    }
    let mut document: Json = serde_json::from_str(text).ok()?;
    for top in objects(&mut document) {
        let mut left = 0;
        for variables in top.get_mut("variable").map(objects).unwrap_or_default() {
            variables.retain(|name, _| !names.contains(&name.as_str()));
            left += variables.len();
        }
        // The engine refuses a kind of block that lists none.
        top.retain(|kind, _| kind != "variable" || left > 0);
    }
    rewritten(document, names).map(|json| json.to_string())
}

/// Text that is no template, such as a description, stays as it is.
fn in_template(text: String, names: &[&str]) -> Option<String> {
    let Some(template) = text.contains("var").then(|| native::parse_template(&text)).flatten() else {
        return Some(text);
    };
    let mut edits = Edits { text: &text, names, found: Vec::new(), is_sound: true };
    edits.visit_template(&template);
    edits.applied()
}

/// The replacements to make in one text.
struct Edits<'a> {
    text: &'a str,
    names: &'a [&'a str],
    found: Vec<(Range<usize>, String)>,
    /// False if the parser has placed a reference where the text has none.
    is_sound: bool,
}

impl Visit for Edits<'_> {
    /// The library's own passes over the collection.
    fn visit_for_template_expr(&mut self, directive: &ForTemplateExpr) {
        self.visit_expr(&directive.collection_expr);
        self.visit_template(&directive.template);
    }

    fn visit_traversal(&mut self, traversal: &Traversal) {
        let first = traversal.operators.first();
        let name = match first.map(|first| first.value()) {
            Some(TraversalOperator::GetAttr(name)) => Some(name.as_str()),
            Some(TraversalOperator::Index(Expression::String(name))) => Some(name.as_str()),
            _ => None,
        };
        if let Some(name) = name.filter(|name| self.names.contains(name))
            && traversal.expr.as_variable().is_some_and(|root| root.as_str() == "var")
        {
            let span =
                traversal.span().zip(first.and_then(Span::span)).map(|(whole, first)| whole.start..first.end);
            let is_there = |span: &Range<usize>| {
                self.text.get(span.clone()).is_some_and(|text| text.starts_with("var") && text.contains(name))
            };
            match span.filter(is_there) {
                Some(span) => self.found.push((span, format!("local.{GENERATED}_{name}"))),
                None => self.is_sound = false,
            }
        }
        visit_traversal(self, traversal);
    }
}

impl Edits<'_> {
    fn applied(mut self) -> Option<String> {
        let (mut text, mut done) = (String::new(), 0);
        self.found.sort_by_key(|(span, _)| span.start);
        for (span, new) in self.found {
            text.extend([self.text.get(done..span.start)?, &new]);
            text.extend(self.text.get(span.clone())?.matches('\n'));
            done = span.end;
        }
        Some(text + self.text.get(done..)?).filter(|_| self.is_sound)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_references_are_rewritten_wherever_they_stand() {
        let text = "variable \"x\" {\n validation { condition = var.x }\n}\n# var.x\nlocals {\n  a = [var.x[0], var.xs, \"var.x é ${var.x.id} $${var.x}\", -var[\"x\"], a.var.x, f(var.x...)]\n  b = <<-E\n    var.x ${var.x}\n    %{ for i in var.x }${i}%{ endfor }\n  E\n  c = { (var.x) = var.y[var.x] ? 1 : [for i in var.x : i] }\n}\n";
        let expected = "\n\n\n# var.x\nlocals {\n  a = [@[0], var.xs, \"var.x é ${@.id} $${var.x}\", -@, a.var.x, f(@...)]\n  b = <<-E\n    var.x ${@}\n    %{ for i in @ }${i}%{ endfor }\n  E\n  c = { (@) = var.y[@] ? 1 : [for i in @ : i] }\n}\n";
        let expected = expected.replace('@', "local.zz_kedge_unknown_x");
        assert_eq!(in_native(text, &["x"]).unwrap(), expected);
        assert_eq!(in_native(&text.replace('\n', "\r\n"), &["x"]).unwrap().replace('\r', ""), expected);

        let json = r#"{"variable":{"x":{}},"locals":{"a":["var.x","${var.x}-b",{"${var.x}":1}]}}"#;
        let expected = r#"{"locals":{"a":["var.x","${@}-b",{"${@}":1}]}}"#;
        assert_eq!(in_json(json, &["x"]).unwrap(), expected.replace('@', "local.zz_kedge_unknown_x"));
    }
}
