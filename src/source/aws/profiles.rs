//! Reads AWS's `config` and `credentials` files. Their indented subsections are beyond an INI parser.

use std::collections::HashMap;

/// The setting `b` under the heading `a =` is named `a.b`.
pub type Section = HashMap<String, String>;

/// By their headings, such as `profile dev`.
pub fn sections(text: &str) -> HashMap<String, Section> {
    let mut sections: HashMap<String, Section> = HashMap::new();
    let (mut heading, mut parent) = (String::new(), None);
    for line in text.trim_start_matches('\u{feff}').lines() {
        let content = line.trim_start();
        let indent = line.len() - content.len();
        if content.starts_with(['#', ';']) {
            continue;
        }
        if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (heading, parent) = (name.split_whitespace().collect::<Vec<_>>().join(" "), None);
            sections.entry(heading.clone()).or_default();
        } else if let Some((name, value)) = content.split_once('=') {
            let (mut name, value) = (name.trim().to_lowercase(), without_comment(value));
            match &parent {
                Some((outer, its_indent)) if indent > *its_indent => name = format!("{outer}.{name}"),
                _ => parent = value.is_empty().then(|| (name.clone(), indent)),
            }
            if !value.is_empty() {
                sections.entry(heading.clone()).or_default().insert(name, value.to_owned());
            }
        }
    }
    sections
}

fn without_comment(value: &str) -> &str {
    let start = [" #", " ;", "\t#", "\t;"].iter().filter_map(|mark| value.find(mark)).min();
    value[..start.unwrap_or(value.len())].trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_indented_setting_belongs_to_its_heading() {
        let text = "[profile  dev] # mine\ns3 =\n  region = inner\n; region = no\nRegion = a#b # why\r\n";
        let expected =
            [("s3.region", "inner"), ("region", "a#b")].map(|(name, value)| (name.into(), value.into()));
        assert_eq!(sections(text)["profile dev"], Section::from(expected));
    }
}
