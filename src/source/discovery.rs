//! Asks a web server where a module is, as the engines do for a URL that names no archive.
//!
//! The request has `terraform-get=1` in its query. The answer names another location, in the header
//! `X-Terraform-Get` or in a `meta` element.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use fancy_regex::Regex;
use reqwest::blocking::Client;
use url::Url;

use super::address::Address;
use super::content::Content;
use super::route::Route;
use super::small_file::LARGEST_SMALL_FILE;
use super::tree::MOST_BYTES;
use super::{Watch, http, transfer};
use crate::model::{Context, Error, Result};

const ENTITIES: [(&str, &str); 5] =
    [("&#38;", "&"), ("&#43;", "+"), ("&#x2F;", "/"), ("&#47;", "/"), ("&amp;", "&")];

pub enum Discovered {
    Location(String),
    /// The server has ignored the question, and sent the archive.
    Archive(File),
    /// The URL is to be downloaded as it is. A signed one takes no further option.
    Nothing,
}

pub fn ask(
    client: Client,
    url: &Url,
    route: &Route,
    scratch: &Path,
    watch: &dyn Watch,
) -> Result<Discovered> {
    let (mut question, scratch) = (url.clone(), scratch.to_owned());
    question.query_pairs_mut().append_pair("terraform-get", "1");
    transfer::run(route, watch, move |route, heartbeat| {
        let (response, _) =
            http::follow_redirects(&client, Address::Web(question.clone()), route, heartbeat)?;
        let (status, url) = (response.status(), response.url().clone());
        if http::may_pass(status, response.headers()) {
            let error = Error::new(format!("the server answered {status}"));
            return Err(http::unwelcome(error, status, response.headers()));
        }
        if !status.is_success() {
            return Ok(Discovered::Nothing);
        }
        if let Some(named) = response.headers().get("x-terraform-get").filter(|named| !named.is_empty()) {
            return Ok(Discovered::Location(resolved(&String::from_utf8_lossy(named.as_bytes()), &url)));
        }
        let mut file = http::save(response, &scratch, MOST_BYTES, heartbeat)?;
        if matches!(Content::of_file(&mut file)?, Content::Archive(_)) {
            return Ok(Discovered::Archive(file));
        }
        let mut page = Vec::new();
        file.take(LARGEST_SMALL_FILE).read_to_end(&mut page).context(|| "cannot read it")?;
        let named = named_in(&String::from_utf8_lossy(&page));
        Ok(named.map_or(Discovered::Nothing, |named| Discovered::Location(resolved(&named, &url))))
    })
}

fn resolved(location: &str, page: &Url) -> String {
    let is_relative = ["/", "./", "../"].iter().any(|start| location.starts_with(start));
    page.join(location).ok().filter(|_| is_relative).map_or_else(|| location.to_owned(), String::from)
}

/// The content of `<meta name="terraform-get">`, unless that is in a comment or in the page's body.
fn named_in(page: &str) -> Option<String> {
    static TAG: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r"(?is)<!--.*?-->|<body.*|<meta\s[^>]*>").ok());
    static ATTRIBUTE: LazyLock<Option<Regex>> =
        LazyLock::new(|| Regex::new(r#"([\w-]+)\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)"#).ok());
    let attribute = |tag: &str, name: &str| {
        let mut all = ATTRIBUTE.as_ref()?.captures_iter(tag).flatten();
        let found = all.find(|found| found[1].eq_ignore_ascii_case(name))?;
        Some(found[2].trim_matches(['"', '\'']).to_owned())
    };
    let tags = TAG.as_ref()?.find_iter(page).flatten().map(|tag| tag.as_str());
    let mut metas = tags.filter(|tag| tag.get(..5).is_some_and(|start| start.eq_ignore_ascii_case("<meta")));
    let tag = metas.find(|tag| attribute(tag, "name").as_deref() == Some("terraform-get"))?;
    let content = attribute(tag, "content").filter(|content| !content.is_empty())?;
    Some(ENTITIES.iter().fold(content, |content, (entity, plain)| content.replace(entity, plain)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_meta_element_of_the_head_names_a_location() {
        let meta = |content: &str| format!("<META content='{content}' name=terraform-get>");
        let page =
            format!("<!-- {} --><meta charset=utf-8>{}", meta("old"), meta("git::u?ref=a&amp;depth=1"));
        assert_eq!(named_in(&page).unwrap(), "git::u?ref=a&depth=1");
        assert_eq!(named_in(&format!("<body>{}", meta("quoted"))), None);
    }
}
