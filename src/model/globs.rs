//! Patterns over resource addresses and attribute paths.

use serde::{Deserialize, Serialize};

/// Patterns for resource addresses, where `*` is any text and `?` any character. Brackets match themselves, because
/// addresses are full of them.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Globs(pub Vec<String>);

impl Globs {
    /// A pattern covers all that is inside what it names: a module's resources, a resource's
    /// instances, and an attribute's parts. It may leave out the keys of instances.
    pub fn covers(&self, address: &str, attribute: Option<&str>) -> bool {
        let rest = attribute.map(|path| format!(".{path}")).unwrap_or_default();
        let spellings = [address.to_owned(), without_keys(address)].map(|address| dotted(&(address + &rest)));
        self.0.iter().any(|pattern| spellings.iter().any(|text| starts_like(text, &dotted(pattern))))
    }
}

/// `module.a["x"].file.b[0]` gives `module.a.file.b`.
pub fn without_keys(address: &str) -> String {
    let (mut plain, mut in_key, mut in_quotes, mut escaped) = (String::new(), false, false, false);
    for c in address.chars() {
        match c {
            _ if escaped => escaped = false,
            '\\' if in_quotes => escaped = true,
            '"' if in_key => in_quotes = !in_quotes,
            '[' | ']' if !in_quotes => in_key = c == '[',
            _ if !in_key => plain.push(c),
            _ => {}
        }
    }
    plain
}

/// So that `tags["Name"]` and `tags.Name` are one, and so are a key and the engine's escaped spelling of it.
fn dotted(text: &str) -> Vec<char> {
    let text = text.trim().replace("$${", "${").replace("%%{", "%{");
    text.replace("[\"", ".").replace("\"]", "").chars().collect()
}

/// Whether `pattern` matches `text` up to its end, a dot or a bracket.
fn starts_like(text: &[char], pattern: &[char]) -> bool {
    let mut reached: Vec<bool> = (0..=text.len()).map(|length| length == 0).collect();
    for &wanted in pattern {
        if wanted == '*' {
            (1..=text.len()).for_each(|length| reached[length] |= reached[length - 1]);
        } else {
            for length in (1..=text.len()).rev() {
                reached[length] = reached[length - 1] && (wanted == '?' || wanted == text[length - 1]);
            }
            reached[0] = false;
        }
    }
    (0..=text.len()).any(|length| reached[length] && matches!(text.get(length), None | Some('.' | '[')))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_covers_what_is_inside_it_and_no_longer_name() {
        let covers = |pattern: &str, attribute| {
            Globs(vec![pattern.to_owned()]).covers(r#"module.net["a]"].aws_vpc.main[0]"#, attribute)
        };
        for pattern in ["*", "module.net", "*.aws_vpc.*", "*.main[0]", "*.main[*]", "module.net.aws_vpc.ma?n"]
        {
            assert!(covers(pattern, None), "{pattern}");
        }
        for pattern in ["module.ne", "aws_vpc.main", "*.main[1]", "*.main.tags", "*.tags.*"] {
            assert!(!covers(pattern, None), "{pattern}");
        }
        for pattern in ["*.main.tags", "*.main[0].tags.Owner", r#"*.tags["Owner"]"#, "*.tags.*"] {
            assert!(covers(pattern, Some("tags.Owner")), "{pattern}");
        }
        assert!(!covers("*.tags.Owner", Some("tags.OwnerId")));
    }
}
