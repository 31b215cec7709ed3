//! An address as a user writes it: of a module, a resource or one instance.

use std::fmt;

use hcl_edit::expr::{Expression, TraversalOperator};
use serde_json::Value as Json;

use super::edits::Address;
use super::inventory::address;
use crate::model::{Error, Result};

#[derive(Clone, PartialEq)]
pub struct Target {
    /// As a state writes it. It is empty for the root module.
    module: String,
    resource: Option<Resource>,
}

#[derive(Clone, PartialEq)]
struct Resource {
    mode: &'static str,
    kind: String,
    name: String,
    key: Json,
}

impl Target {
    pub fn read(text: &str) -> Result<Self> {
        steps_of(text).and_then(|steps| Self::of_steps(&steps)).ok_or_else(|| {
            Error::new(format!("`{text}` is not an address"))
                .help("write one as `aws_vpc.main`, `module.db` or `aws_subnet.a[\"x\"]`, and quote it for the shell")
        })
    }

    fn of_steps(mut steps: &[(String, Json)]) -> Option<Self> {
        let mut module = String::new();
        while let [(word, Json::Null), (name, key), rest @ ..] = steps
            && word == "module"
        {
            (module, steps) = (address(&module, "", word, name, key), rest);
        }
        let (mode, steps) = match steps {
            [(word, Json::Null), rest @ ..] if word == "data" => ("data", rest),
            [] => return Some(Self { module, resource: None }),
            _ => ("managed", steps),
        };
        let [(kind, Json::Null), (name, key)] = steps else { return None };
        let resource = Resource { mode, kind: kind.clone(), name: name.clone(), key: key.clone() };
        Some(Self { module, resource: Some(resource) })
    }

    pub fn is_data(&self) -> bool {
        self.resource.as_ref().is_some_and(|resource| resource.mode == "data")
    }

    /// Returns what `address` has after this target, if it is in there.
    pub fn rest_of<'a>(&self, address: &'a str) -> Option<&'a str> {
        address.strip_prefix(&self.to_string()).filter(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    }

    /// Refuses what `terraform state mv` refuses, whatever the state holds.
    pub fn check_can_move_to(&self, to: &Self) -> Result<()> {
        let why = match (&self.resource, &to.resource) {
            (None, Some(_)) | (Some(_), None) => {
                "a module can only move to a module, and a resource to a resource"
            }
            _ if self.is_data() || to.is_data() => "a data source is read again wherever it is declared",
            (Some(old), Some(new)) if old.kind != new.kind => "the types differ",
            _ => return Ok(()),
        };
        Err(Error::new(format!("`{self}` cannot move to `{to}`: {why}")))
    }

    /// None unless it names a managed resource.
    pub fn into_address(self) -> Option<Address> {
        let Resource { kind, name, key, .. } = self.resource.filter(|resource| resource.mode == "managed")?;
        Some(Address { module: self.module, kind, name, key })
    }
}

/// Each name comes with the key that follows it, or null.
fn steps_of(text: &str) -> Option<Vec<(String, Json)>> {
    // The parser recurses.
    let text = Some(text.trim()).filter(|text| text.matches(['[', '(', '{']).count() < 50)?;
    let Expression::Traversal(traversal) = hcl_edit::parser::parse_expr(text).ok()? else { return None };
    let mut steps = vec![(traversal.expr.as_variable()?.as_str().to_owned(), Json::Null)];
    for operator in &traversal.operators {
        match operator.value() {
            TraversalOperator::GetAttr(name) => steps.push((name.as_str().to_owned(), Json::Null)),
            TraversalOperator::Index(key) => {
                let number = key.as_number().and_then(|number| number.as_u64()).map(Json::from);
                steps.last_mut().filter(|(_, own)| own.is_null())?.1 =
                    number.or(key.as_str().map(Json::from))?;
            }
            _ => return None,
        }
    }
    Some(steps)
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.resource {
            Some(Resource { mode, kind, name, key }) => {
                f.write_str(&address(&self.module, mode, kind, name, key))
            }
            None => f.write_str(&self.module),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_covers_what_is_inside_it_and_nothing_that_only_starts_alike() {
        for (target, address, rest) in [
            ("a.b", "a.b", Some("")),
            ("a.b", "a.b[\"x\"]", Some("[\"x\"]")),
            ("a.b", "a.bc", None),
            ("a.b", "module.m.a.b", None),
            (" a.b[ 1 ]", "a.b[10]", None),
            ("module.m", "module.m[0].module.n.a.b", Some("[0].module.n.a.b")),
            ("module.m-1[\"a.\\\"b\"]", "module.m-1[\"a.\\\"b\"].a.b", Some(".a.b")),
            ("module.m.data.a.b", "module.m.data.a.b[0]", Some("[0]")),
        ] {
            assert_eq!(Target::read(target).unwrap().rest_of(address), rest, "{target}");
        }
        for wrong in ["", "a", "a.b.c", "a[0].b", "a.b[0][1]", "a.b[x]", "a.b[-1]", "data.a", "a.*", "-a.b"] {
            assert!(Target::read(wrong).is_err(), "{wrong}");
        }
    }
}
