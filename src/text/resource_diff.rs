//! What a plan does to one resource, as lines that start with `+`, `-`, `!` or a space.

use super::line_diff::{self, inline};
use crate::model::{Difference, ResourceDiff, Reveal};

pub fn resource(diff: &ResourceDiff, reveal: Reveal) -> Vec<String> {
    let actions: Vec<&str> = diff.actions.iter().map(String::as_str).collect();
    let (sign, verb) = match actions[..] {
        ["create"] => ('+', "create".to_owned()),
        ["invoke"] => ('+', "invoke".to_owned()),
        ["delete"] => ('-', "destroy".to_owned()),
        ["create", "delete"] | ["delete", "create"] => ('!', "replace".to_owned()),
        _ => ('!', actions.join(", then ")),
    };
    let from = diff.from.as_ref().map(|from| format!(" from {from}")).unwrap_or_default();
    let why = match diff.reason.as_deref() {
        Some("replace_because_tainted") => ", as it is tainted",
        Some("replace_by_request") => ", as requested",
        _ => "",
    };
    if let [whole @ Difference { path, .. }] = &diff.attributes[..]
        && path.is_empty()
    {
        return attribute(sign, &Difference { path: diff.address.clone(), ..whole.clone() }, "", reveal);
    }
    let attributes = diff.attributes.iter().flat_map(|difference| {
        let forces = diff.forcing.iter().any(|name| difference.path.split(['.', '[']).next() == Some(name));
        let indented = Difference { path: format!("    {}", difference.path), ..difference.clone() };
        // What is destroyed or forgotten has no new values, and an id may be there only to name the object.
        if sign == '-'
            || actions == ["forget"]
            || (difference.path == "id" && difference.before == difference.after)
        {
            let sign = if sign == '-' { sign } else { ' ' };
            return vec![format!("{sign} {}: {}", indented.path, inline(&difference.before, reveal))];
        }
        attribute(
            if sign == '+' { sign } else { ' ' },
            &indented,
            if forces { " (forces replacement)" } else { "" },
            reveal,
        )
    });
    std::iter::once(format!("{sign} {} ({verb}{from}{why})", diff.address)).chain(attributes).collect()
}

pub fn attribute(
    sign: char,
    Difference { path, before, after }: &Difference,
    note: &str,
    reveal: Reveal,
) -> Vec<String> {
    if line_diff::suits(before, after, reveal) {
        let lines = line_diff::lines(before, after, reveal)
            .into_iter()
            .map(|line| format!("{}       {}", &line[..1], &line[1..]));
        return std::iter::once(format!("{sign} {path}:{note}")).chain(lines).collect();
    }
    let old = if sign == '+' { String::new() } else { format!("{} -> ", inline(before, reveal)) };
    vec![format!("{sign} {path}: {old}{}{note}", inline(after, reveal))]
}
