//! What a scoped token may reach.

use glob::Pattern;
use serde::{Deserialize, Serialize};

use super::{Error, ErrorKind, Result, check_id, listing};

/// It is stored as JSON: a field may be added, with a default, but never renamed.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub token_name: String,
    /// In a pattern, `*` is any text and `?` any character.
    pub deployments: Vec<String>,
    pub secrets: Vec<String>,
    /// The workers that run its operations. With none, it may bring no code of its own.
    pub tags: Vec<String>,
}

impl Scope {
    /// Returns None if no limit is given. Limiting the deployments takes away the secrets that are not named too.
    pub fn new(
        token_name: &str,
        deployments: Vec<String>,
        secrets: Vec<String>,
        tags: &[String],
    ) -> Result<Option<Self>> {
        if deployments.is_empty() && secrets.is_empty() {
            return Ok(None);
        }
        Error::all(deployments.iter().chain(&secrets).filter_map(|pattern| check_pattern(pattern).err()))?;
        let deployments = if deployments.is_empty() { vec!["*".to_owned()] } else { deployments };
        Ok(Some(Self { token_name: token_name.to_owned(), deployments, secrets, tags: tags.to_vec() }))
    }

    pub fn has_deployment(&self, id: &str) -> bool {
        matches(&self.deployments, id)
    }

    pub fn has_secret(&self, key: &str) -> bool {
        matches(&self.secrets, key)
    }

    /// The error is the same whether or not the deployment exists.
    pub fn check_deployment(&self, id: &str) -> Result<()> {
        if self.has_deployment(id) { Ok(()) } else { Err(self.refusal("deployment", id, &self.deployments)) }
    }

    pub fn check_secret(&self, key: &str) -> Result<()> {
        if self.has_secret(key) { Ok(()) } else { Err(self.refusal("secret", key, &self.secrets)) }
    }

    /// Whether this token is of the other's team: it has each of the other's patterns for deployments.
    pub fn includes(&self, other: &Self) -> bool {
        other.deployments.iter().all(|pattern| self.deployments.contains(pattern))
    }

    /// Whether the other's workers are all its own too.
    pub fn has_workers_of(&self, other: &Self) -> bool {
        other.tags.iter().all(|tag| self.tags.contains(tag))
    }

    /// The error for code that this token has uploaded, and that is about to run with more rights than it has.
    pub fn untrusted(&self, what: &str) -> Error {
        Error::new(format!(
            "{what} is from the scoped token `{}`, whose code runs only on its workers",
            self.token_name
        ))
        .kind(ErrorKind::Denied)
        .help("use that team's token. If you trust the code, download the blueprint and upload it yourself")
    }

    fn refusal(&self, kind: &str, name: &str, patterns: &[String]) -> Error {
        let reach = match patterns {
            [] => format!("it may use no {kind}"),
            _ => format!("it may use only {}", listing(patterns)),
        };
        Error::new(format!("the {kind} `{name}` is outside the scope of the token `{}`", self.token_name))
            .kind(ErrorKind::Denied)
            .help(reach)
    }
}

fn matches(patterns: &[String], name: &str) -> bool {
    patterns.iter().any(|pattern| Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(name)))
}

fn check_pattern(pattern: &str) -> Result<()> {
    if check_id("pattern", &pattern.replace(['*', '?'], "x")).is_ok() && !pattern.contains("**") {
        return Ok(());
    }
    Err(Error::new(format!("`{pattern}` is no pattern for an id"))
        .help("write an id, with `*` for any text or `?` for any character. For several, repeat the option"))
}

#[cfg(test)]
mod tests {
    use super::Scope;

    fn scope(deployments: &[&str], secrets: &[&str]) -> crate::model::Result<Option<Scope>> {
        let owned = |patterns: &[&str]| patterns.iter().map(|pattern| (*pattern).to_owned()).collect();
        Scope::new("team", owned(deployments), owned(secrets), &[])
    }

    #[test]
    fn a_pattern_matches_a_whole_id_and_secrets_have_to_be_named() {
        let team = scope(&["a-*", "db?"], &[]).unwrap().unwrap();
        let ids = ["a-prod", "a-", "db1", "A-prod", "xa-prod", "db12", "a"];
        assert_eq!(ids.map(|id| team.has_deployment(id)), [true, true, true, false, false, false, false]);
        assert!(!team.has_secret("a-key"));
        assert!(scope(&[], &["key"]).unwrap().unwrap().has_deployment("any"));
        assert!(scope(&[], &[]).unwrap().is_none());
        for wrong in ["", "a,b", "a b", "[ab]", "**"] {
            assert!(scope(&[wrong], &[]).is_err(), "{wrong}");
        }
    }
}
