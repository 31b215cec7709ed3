//! The engines' short forms of a location, such as `github.com/org/repo`.

const GIT_HOSTS: [&str; 2] = ["github.com", "bitbucket.org"];

/// What `text` is short for, with its method in front.
pub fn expanded(text: &str) -> Option<String> {
    let (host, rest) = text.split_once('/')?;
    if host == "www.googleapis.com" {
        return Some(format!("gcs::https://{text}"));
    }
    if host.ends_with(".amazonaws.com") && !host.contains([':', '@']) {
        return Some(format!("s3::https://{text}"));
    }
    if !GIT_HOSTS.contains(&host) {
        return None;
    }
    let (path, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
    let mut parts = path.splitn(3, '/');
    let (owner, name) = (parts.next()?, parts.next().filter(|name| !name.is_empty())?);
    let name = name.strip_suffix(".git").unwrap_or(name);
    let subdir = parts.next().map(|subdir| format!("//{subdir}")).unwrap_or_default();
    Some(format!("git::https://{host}/{owner}/{name}.git{subdir}{query}"))
}
