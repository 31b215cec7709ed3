//! Renders a file of the blueprint as a Jinja template, with `ctx` in scope.

use minijinja::value::ValueKind;
use minijinja::{AutoEscape, Environment, escape_formatter};

use super::{Session, facts};
use crate::blueprint::python;
use crate::model::{Context, Data, Error, Map, Result, Value};

/// Rendering cannot be cancelled, so it has to end by itself.
const MOST_STEPS: u64 = 20_000_000;

impl Session<'_> {
    pub(super) fn render(&self, name: &str, content: Vec<u8>, variables: &Value) -> Result<Vec<u8>> {
        let mut scope =
            variables.as_map().ok_or_else(|| Error::new("`template_variables` must be a map"))?.clone();
        if scope.contains("ctx") {
            return Err(
                Error::new("`ctx` cannot be among the `template_variables`").help("a template has it anyway")
            );
        }
        // As in Cloudify, a file with no markup stays as it is, down to its last newline.
        if !content.windows(2).any(|pair| matches!(pair, b"{{" | b"{%" | b"{#")) {
            return Ok(content);
        }
        let rendering = || format!("cannot render `{name}`");
        let source = String::from_utf8(content).context(rendering)?;
        scope.insert("ctx", self.context_for(&source)?);
        Ok(environment()
            .render_named_str(name, &source, for_jinja(&scope.into()))
            .context(rendering)?
            .into_bytes())
    }

    fn context_for(&self, source: &str) -> Result<Map> {
        let mut context = self.facts();
        match &self.script_context.between {
            Some((from, to)) => {
                context.insert("source", self.subject_for(source, from, true)?);
                context.insert("target", self.subject_for(source, to, true)?);
            }
            None => context.extend(self.subject_for(source, &self.request.instance_id, true)?),
        }
        Ok(context)
    }

    /// `node` and `instance`. What could fail, or be large, is looked up only if the template mentions it.
    fn subject_for(&self, source: &str, id: &str, with_relationships: bool) -> Result<Map> {
        let known = self.host.instance(id)?;
        let (mut node, mut instance) = (facts::node(&known), facts::instance(id, &known));
        if source.replace("runtime_properties", "").contains("properties") {
            node.insert("properties", self.host.node_properties(id)?);
        }
        if source.contains("runtime_properties") {
            instance.insert("runtime_properties", self.host.runtime_properties(id)?);
        }
        if source.contains("host_ip") {
            instance.extend(self.host_ip(id).map(|ip| ("host_ip", ip)));
        }
        if with_relationships && source.contains("relationships") {
            let each = known.links.iter().map(|link| {
                Ok(facts::relationship(link, self.subject_for(source, &link.target_id, false)?.into()))
            });
            instance.insert("relationships", each.collect::<Result<Vec<_>>>()?);
        }
        Ok(Map::from_iter([("node", node.into()), ("instance", instance.into())]))
    }
}

fn environment() -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_fuel(Some(MOST_STEPS));
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.set_formatter(|out, state, value| {
        let container =
            matches!(value.kind(), ValueKind::Seq | ValueKind::Map).then(|| serde_json::to_value(value).ok());
        match container.flatten() {
            Some(json) => escape_formatter(out, state, &python::text(&json.into()).into()),
            None => escape_formatter(out, state, value),
        }
    });
    environment
}

fn for_jinja(value: &Value) -> minijinja::Value {
    match &value.data {
        Data::Null | Data::Unknown => ().into(),
        Data::Bool(flag) => (*flag).into(),
        Data::Integer(number) => number.as_i64().map_or_else(|| number.to_string().into(), Into::into),
        Data::Float(number) => (*number).into(),
        Data::Text(text) => text.as_str().into(),
        Data::List(items) => items.iter().map(for_jinja).collect(),
        Data::Map(map) => {
            minijinja::Value::from_pairs(map.iter().map(|(key, value)| (key.text.as_str(), for_jinja(value))))
        }
    }
}
