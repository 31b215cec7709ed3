//! The declarations in a `.tf` or `.tofu` file.

use hcl_edit::Span;

use super::{DEEPEST, Declared, InFile, KINDS, literal};
use crate::model::{Error, Result, Value};

pub(super) fn blocks(file: &str, text: &str) -> Result<InFile> {
    if depth(text) > DEEPEST {
        return Err(Error::new(format!("{file}: brackets are nested more than {DEEPEST} deep"))
            .help("write this module's blueprint by hand"));
    }
    let body = hcl_edit::parser::parse_body(text).map_err(|error| {
        Error::new(format!("{file}:{}: {}", error.location().line(), error.message()))
            .help("correct the module; `terraform validate` says more")
    })?;
    let mut blocks = Vec::new();
    for block in body.blocks() {
        let Some(kind) = KINDS.into_iter().find(|kind| block.has_ident(kind)) else { continue };
        let [label] = block.labels.as_slice() else {
            return Err(Error::new(format!("{file}: each `{kind}` block needs exactly one name"))
                .help(format!("write `{kind} \"NAME\" {{ ... }}`")));
        };
        let argument = |name: &str| block.body.get_attribute(name).map(|attribute| &attribute.value);
        let type_text = argument("type").and_then(|written| text.get(written.span()?)).map(str::to_owned);
        let declared = Declared::new(type_text, |name| Some(literal::of_hcl(argument(name)?, text).into()));
        blocks.push((kind, label.as_str().to_owned(), declared));
    }
    let settings = || body.get_blocks("terraform").flat_map(|block| block.body.blocks());
    let backend = settings().find_map(|block| match (block.ident.as_str(), block.labels.first()) {
        ("cloud", _) => Some("cloud"),
        ("backend", Some(kind)) => Some(kind.as_str()),
        _ => None,
    });
    let encrypts = settings().any(|block| block.has_ident("encryption"));
    let imports = body.get_blocks("import").filter_map(|import| import.body.get_attribute("to"));
    let imports = imports.map(|to| to.value.to_string().trim().to_owned()).collect();
    let forgets = body.get_blocks("removed").filter(|removed| {
        let mut rules =
            removed.body.get_blocks("lifecycle").filter_map(|rules| rules.body.get_attribute("destroy"));
        rules.any(|destroy| destroy.value.as_bool() == Some(false))
    });
    let forgets = forgets.filter_map(|removed| removed.body.get_attribute("from"));
    let forgets = forgets.map(|from| from.value.to_string().trim().to_owned()).collect();
    Ok(InFile { blocks, backend: backend.map(str::to_owned), encrypts, imports, forgets })
}

pub fn parse(text: &str) -> Option<hcl_edit::structure::Body> {
    (depth(text) <= DEEPEST).then(|| hcl_edit::parser::parse_body(text).ok())?
}

pub fn parse_template(text: &str) -> Option<hcl_edit::template::Template> {
    (depth(text) <= DEEPEST).then(|| hcl_edit::parser::parse_template(text).ok())?
}

pub fn value(text: &str) -> Option<Value> {
    let text = Some(text.trim()).filter(|text| depth(text) <= DEEPEST)?;
    literal::of_hcl(&hcl_edit::parser::parse_expr(text).ok()?, text)
}

/// Roughly: brackets in strings and comments count too.
fn depth(text: &str) -> usize {
    let depths = text.bytes().scan(0_usize, |depth, byte| {
        match byte {
            b'(' | b'[' | b'{' => *depth += 1,
            b')' | b']' | b'}' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or_default()
}
