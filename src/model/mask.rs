//! Keeps secrets out of what is shown, also where they reappear inside other text.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind, MatchKind};
use base64::prelude::{BASE64_STANDARD, Engine as _};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use super::{Data, SensitiveAttributes, Value, ascii_json_quoted, python_quoted};

pub const MASK: &str = "**********";

/// A shorter secret would match inside ordinary words, so it is recognised only as a whole value.
const SHORTEST_SEARCHED: usize = 4;
const SHORTEST_ENCODED: usize = 6;
const LONGEST_ENCODED: usize = 1 << 20;
/// The finder takes some forty bytes for each of a spelling's, so a longer one is looked for by itself.
const LONGEST_IN_FINDER: usize = 1 << 16;
/// All but the unreserved characters of RFC 3986. An AWS signature depends on exactly this set.
pub const URL_ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// The texts that one operation must not show.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Secrets {
    spellings: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    long: BTreeSet<String>,
    /// A large state has thousands of secrets and of texts to look in. Built when first needed.
    #[serde(skip)]
    finder: OnceLock<Option<AhoCorasick>>,
    /// These attributes of a state are secret even though the state does not mark them.
    #[serde(skip)]
    pub attributes: SensitiveAttributes,
}

impl Secrets {
    /// Learns every secret in `value`.
    pub fn learn(&mut self, value: &Value) {
        let known = self.spellings.len();
        self.collect(value, false);
        if self.spellings.len() > known {
            self.finder.take();
        }
    }

    /// Learns the parts of each secret that is a JSON map or list, for code that may parse it.
    pub fn learn_inside_json(&mut self, value: &Value) {
        let mut parts = value.secret_parts();
        while let Some(part) = parts.pop() {
            parts.extend(part.children().cloned());
            let text = part.as_str().filter(|text| text.trim_start().starts_with(['{', '[']));
            if let Some(Ok(parsed)) = text.map(serde_json::from_str::<serde_json::Value>) {
                self.learn(&Value::from(parsed).into_secret());
            }
        }
    }

    pub fn is_empty(&self) -> bool {
        self.spellings.is_empty() && self.long.is_empty()
    }

    pub fn add_all(&mut self, others: Self) {
        self.spellings.extend(others.spellings);
        self.long.extend(others.long);
        self.finder.take();
    }

    fn collect(&mut self, value: &Value, inside_secret: bool) {
        let secret = inside_secret || value.secret;
        match &value.data {
            Data::Text(text) => {
                if secret {
                    self.add(text);
                }
                for password in passwords_in(text).map(|range| &text[range]) {
                    self.add(password);
                    self.add(&percent_decode_str(password).decode_utf8_lossy());
                }
            }
            Data::Integer(number) if secret => self.add(&number.to_string()),
            _ => value.children().for_each(|child| self.collect(child, secret)),
        }
    }

    fn add(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        let inside = |quoted: String| quoted[1..quoted.len() - 1].to_owned();
        let quoted = |text: &str| inside(serde_json::Value::from(text).to_string());
        let mut spellings = vec![text.to_owned(), quoted(text)];
        if text.len() <= LONGEST_ENCODED {
            // As `jsonencode` writes it, and as that is written in a log.
            let encoded =
                quoted(text).replace('&', "\\u0026").replace('<', "\\u003c").replace('>', "\\u003e");
            spellings.extend([quoted(&encoded), encoded, utf8_percent_encode(text, URL_ESCAPED).to_string()]);
            // As scripts get and print it. In a longer text that has both kinds of quote, Python escapes one.
            let among_quotes = inside(python_quoted(&format!("\"{text}")))[1..].to_owned();
            spellings.extend([inside(ascii_json_quoted(text)), inside(python_quoted(text)), among_quotes]);
            spellings.extend(in_base64(text));
        }
        // Programs log line by line, so a key or certificate never shows up in one piece.
        let lines = text.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_SEARCHED);
        for spelling in spellings.into_iter().chain(lines.map(str::to_owned)) {
            let kind = if spelling.len() > LONGEST_IN_FINDER { &mut self.long } else { &mut self.spellings };
            kind.insert(spelling);
        }
    }

    fn is_found_in(&self, text: &str) -> bool {
        self.finder().is_none_or(|finder| finder.is_match(text))
            || self.long.iter().any(|long| text.contains(long))
    }

    /// Prefers the longest, so that a secret which contains another is masked whole. None only for
    /// gigabytes of secrets, and then everything counts as one.
    fn finder(&self) -> Option<&AhoCorasick> {
        let searched = self.spellings.iter().filter(|text| text.len() >= SHORTEST_SEARCHED);
        let build = || {
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .kind(Some(AhoCorasickKind::NoncontiguousNFA))
                .build(searched)
                .ok()
        };
        self.finder.get_or_init(build).as_ref()
    }

    fn is_whole_secret(&self, text: &str) -> bool {
        text.len() >= SHORTEST_SEARCHED && self.spellings.contains(text)
    }

    pub fn redact(&self, text: &str) -> String {
        let Some(finder) = self.finder() else { return MASK.to_owned() };
        let mut found: Vec<&String> = self.long.iter().filter(|long| text.contains(*long)).collect();
        found.sort_by_key(|long| std::cmp::Reverse(long.len()));
        let text = found.into_iter().fold(Cow::from(text), |text, long| text.replace(long, MASK).into());
        let mut redacted = String::new();
        finder.replace_all_with(&text, &mut redacted, |_, _, redacted| {
            redacted.push_str(MASK);
            true
        });
        redacted
    }

    /// Marks as secret every text in `value` that holds a known secret.
    pub fn mark(&self, value: &mut Value) {
        if let Data::Text(text) = &value.data {
            value.secret |= self.spellings.contains(text) || self.is_found_in(text);
        }
        if let Data::Integer(number) = &value.data {
            value.secret |= self.is_whole_secret(&number.to_string());
        }
        // A key has no mark of its own. One such as `admin_user` is a name, even if a secret is `admin`.
        let in_key = |key: &str| {
            let is_name = key.chars().all(|c| c.is_ascii_lowercase() || c == '_');
            if is_name { self.is_whole_secret(key) } else { self.is_found_in(key) }
        };
        value.secret |= value.as_map().is_some_and(|map| map.names().any(in_key));
        value.children_mut().for_each(|child| self.mark(child));
    }
}

/// What base64 makes of `text` inside a longer one, as in a header or `user_data`: one spelling for each
/// of the three offsets, without the ends that depend on its neighbours.
fn in_base64(text: &str) -> impl Iterator<Item = String> {
    let parts = (0..3)
        .filter_map(|skipped| text.as_bytes().get(skipped..))
        .filter(|part| part.len() >= SHORTEST_ENCODED);
    parts.map(|part| BASE64_STANDARD.encode(&part[..part.len() / 3 * 3]))
}

/// `text` with the password masked, if it is a URL that holds one.
pub fn without_password(text: &str) -> String {
    let mut shown = text.to_owned();
    for password in passwords_in(text).rev() {
        shown.replace_range(password, MASK);
    }
    shown
}

/// In the order of the text, and apart from each other.
fn passwords_in(text: &str) -> impl DoubleEndedIterator<Item = Range<usize>> {
    let (password, mut keys) = (password_in_url(text), keys_in_query(text));
    keys.retain(|key| password.as_ref().is_none_or(|password| key.start >= password.end));
    password.into_iter().chain(keys)
}

/// The values of the options that give a location its private key, or its keys for S3.
pub(super) fn keys_in_query(text: &str) -> Vec<Range<usize>> {
    const OPTIONS: [&str; 3] = ["sshkey=", "aws_access_key_secret=", "aws_access_token="];
    let key = |(at, _): (usize, &str)| {
        let start = at + 1 + OPTIONS.iter().find(|option| text[at + 1..].starts_with(**option))?.len();
        let value = text[start..].split(|c: char| "?&'\"".contains(c) || c.is_whitespace()).next()?;
        Some(start..start + value.len()).filter(|range| !range.is_empty())
    };
    text.match_indices(['?', '&']).filter_map(key).collect()
}

/// Works on the text as written: a location such as `git::https://...` is not a valid URL.
pub(super) fn password_in_url(text: &str) -> Option<Range<usize>> {
    let start = text.find("://")? + "://".len();
    let rest = &text[start..];
    let authority = rest.split(|c: char| c == '/' || c.is_whitespace()).next()?;
    let end = authority.rfind('@')?;
    let colon = authority[..end].find(':')?;
    Some(start + colon + 1..start + end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_masked_plain_quoted_and_url_encoded() {
        let mut secrets = Secrets::default();
        secrets.learn(&Value::from("p@ss \"word\"").into_secret());
        assert_eq!(
            secrets.redact(r#"p@ss "word", p@ss \"word\", p%40ss%20%22word%22"#),
            format!("{MASK}, {MASK}, {MASK}")
        );
    }

    #[test]
    fn a_secret_is_masked_as_python_spells_it() {
        let mut secrets = Secrets::default();
        secrets
            .learn(&Value::from(vec!["Passwört".into(), r#"pa"ss\é"#.into(), r"it's\".into()]).into_secret());
        for spelt in [r"Passw\u00f6rt", r#"pa"ss\\é"#, r#"pa\"ss\\\u00e9"#, r"it's\\", r"it\'s\\"] {
            assert_eq!(secrets.redact(spelt), MASK, "{spelt}");
        }
    }

    #[test]
    fn a_very_long_secret_is_masked_too() {
        let (mut secrets, long) = (Secrets::default(), "x".repeat(LONGEST_ENCODED + 1));
        secrets.learn(&Value::from(long.as_str()).into_secret());
        assert_eq!(secrets.redact(&format!("a {long} b")), format!("a {MASK} b"));
        let mut value = Value::from(format!("a {long}"));
        secrets.mark(&mut value);
        assert!(value.secret && secrets.spellings.is_empty());
    }

    #[test]
    fn a_secret_is_marked_as_a_number_in_a_key_and_json_encoded() {
        let mut secrets = Secrets::default();
        secrets.learn(&Value::from(vec!["a&b<c".into(), "73914628".into(), "admin".into()]).into_secret());
        let mut value = Value::from(
            serde_json::json!([73914628, {"user:a&b<c": 1}, r#"{"p":"a\u0026b\u003cc"}"#, {"admin_user": 7}]),
        );
        secrets.mark(&mut value);
        assert_eq!(
            value.to_json(crate::model::Reveal::No),
            serde_json::json!([MASK, MASK, MASK, {"admin_user": 7}])
        );
    }

    #[test]
    fn a_secret_is_found_inside_base64_at_any_offset() {
        let mut secrets = Secrets::default();
        secrets.learn(&Value::from("hunter2x").into_secret());
        for before in ["", "a", "ab", "admin:"] {
            assert!(
                secrets.redact(&BASE64_STANDARD.encode(format!("{before}hunter2x!"))).contains(MASK),
                "{before}"
            );
        }
    }

    #[test]
    fn only_the_password_of_a_url_is_masked() {
        assert_eq!(
            without_password("git::https://ci:a@b@example.com/x.git?ref=a@b"),
            format!("git::https://ci:{MASK}@example.com/x.git?ref=a@b")
        );
        for plain in ["https://example.com:8080/a@b", "git@example.com:a/b.git", "ssh://git@example.com/a"] {
            assert_eq!(without_password(plain), plain);
        }
    }
}
