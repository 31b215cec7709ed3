//! The source's location as a blueprint must give it: found from there, and with no login in it.

use std::env;
use std::path::{Path, PathBuf};

use crate::model::{Context, Result, without_password};
use crate::plugin::discovery::node_name;
use crate::source::is_relative_path;

/// Parts of the names under which a URL's query carries a login.
const QUERY_LOGINS: [&str; 6] = ["token", "sig", "key", "credential", "pass", "secret"];

pub struct Written {
    /// This is None if the query holds a login, which makes the whole location a secret.
    pub location: Option<String>,
    pub has_username: bool,
    pub has_password: bool,
}

/// Makes a source absolute if it is a path from the current folder.
pub fn absolute(source: &str) -> Result<String> {
    if !is_relative_path(source) {
        return Ok(source.to_owned());
    }
    let (method, path) = source.split_at(if source.starts_with("git::") { "git::".len() } else { 0 });
    let whole = env::current_dir().context(|| "cannot find the current folder")?.join(path);
    let tidy = whole.canonicalize().ok().filter(|_| !path.contains("//"));
    Ok(format!("{method}{}", tidy.unwrap_or(whole).display()))
}

/// The path from the folder of `file`, if `location` is stored with that folder. A git history is not.
pub fn beside(location: &str, file: &Path) -> Option<String> {
    let path = Path::new(location).canonicalize().ok()?;
    if location.ends_with(".git") || path.join("HEAD").is_file() {
        return None;
    }
    let folder: PathBuf = std::path::absolute(file).ok()?.parent()?.canonicalize().ok()?;
    let inside = path.strip_prefix(folder).ok()?.to_str()?;
    Some(if inside.is_empty() { "." } else { inside }.to_owned()).filter(|inside| is_relative_path(inside))
}

/// Names a module after its folder or its repository, without the `terraform-PROVIDER-` that published ones have.
pub fn module_name(location: &str, source_path: &str) -> String {
    let address = without_password(location);
    let path = format!("{}/{source_path}", address.split(['?', '#']).next().unwrap_or_default());
    let is_a_version = |part: &str| part.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    let stems = path
        .rsplit(['/', ':'])
        .map(|part| if is_a_version(part) { "" } else { part.split('.').next().unwrap_or(part) });
    let name = stems
        .into_iter()
        .find(|stem| !["", "archive", "refs", "tags", "heads", "main", "master", "download"].contains(stem));
    let name = name.unwrap_or_default();
    node_name(
        name.strip_prefix("terraform-").and_then(|rest| rest.split_once('-')).map_or(name, |(_, own)| own),
    )
}

impl Written {
    pub fn of(location: &str) -> Self {
        let plain = Self { location: Some(location.to_owned()), has_username: false, has_password: false };
        let query = location.split_once('?').map_or("", |(_, query)| query).to_lowercase();
        let mut names = query.split('&').filter_map(|pair| pair.split('=').next());
        if names.any(|name| QUERY_LOGINS.iter().any(|login| name.contains(login))) {
            return Self { location: None, ..plain };
        }
        let Some((scheme, rest)) = location.split_once("://") else { return plain };
        let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
        let Some((login, _)) = authority.rsplit_once('@') else { return plain };
        let (username, password) = login.split_once(':').unwrap_or((login, ""));
        // Over HTTP the name may itself be a token. Over SSH it is part of the address.
        let is_web = scheme.to_lowercase().contains("http");
        let kept = if is_web { String::new() } else { format!("{username}@") };
        Self {
            location: Some(format!("{scheme}://{kept}{}", &rest[login.len() + 1..])),
            has_username: is_web && !username.is_empty(),
            has_password: !password.is_empty(),
        }
    }
}
