//! The checksum that a location gives with `?checksum=`, in any of the forms that the engines take.

use std::fs::File;
use std::io::{Read, Seek};

use md5::{Digest, Md5};
use ring::digest;

use crate::model::{Context, Error, Result};

/// Each kind, with the number of its hexadecimal digits.
const KINDS: [(&str, usize); 4] = [("md5", 32), ("sha1", 40), ("sha256", 64), ("sha512", 128)];

#[derive(Clone, Debug, PartialEq)]
pub enum StatedChecksum {
    /// In lower case. Their number tells the kind.
    Digits(String),
    /// The URL of a file that lists checksums.
    ListedAt(String),
}

impl StatedChecksum {
    pub fn parse(text: &str) -> Result<Self> {
        let (kind, digits) = match text.split_once(':') {
            Some(("file", url)) => return Ok(Self::ListedAt(url.to_owned())),
            Some((kind, digits)) => (Some(kind), digits),
            None => (None, text),
        };
        checked(kind, digits).map(Self::Digits).ok_or_else(|| {
            Error::new(format!("`?checksum={text}` is not a checksum"))
                .help("write `md5:`, `sha1:`, `sha256:` or `sha512:` and its digits, or `file:` and a URL")
        })
    }
}

fn checked(kind: Option<&str>, digits: &str) -> Option<String> {
    let fits = |(name, length): &(&str, usize)| {
        digits.len() == *length && kind.is_none_or(|kind| kind.eq_ignore_ascii_case(name))
    };
    (KINDS.iter().any(fits) && hex::decode(digits).is_ok()).then(|| digits.to_ascii_lowercase())
}

/// The digits that a list in GNU's or BSD's form has for the file at `path`.
pub fn listed(sums: &str, path: &str) -> Option<String> {
    let names_it = |name: &str| {
        let name = name.trim_start_matches(['*', '?']).trim_start_matches("./").trim_start_matches('/');
        path.strip_suffix(name).is_some_and(|folder| folder.ends_with('/'))
    };
    sums.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [digits] => checked(None, digits),
        [digits, name] if names_it(name) => checked(None, digits),
        [kind, name, "=", digits] if names_it(name.trim_matches(['(', ')'])) => checked(Some(kind), digits),
        _ => None,
    })
}

/// Leaves `file` at its start.
pub fn verify(file: &mut File, expected: &str) -> Result<()> {
    let algorithms = [&digest::SHA1_FOR_LEGACY_USE_ONLY, &digest::SHA256, &digest::SHA512];
    let algorithm = algorithms.into_iter().find(|algorithm| algorithm.output_len() * 2 == expected.len());
    let (mut sha, mut md5) = (algorithm.map(digest::Context::new), Md5::new());
    let mut buffer = vec![0; 64 * 1024];
    loop {
        match (file.read(&mut buffer).context(|| "cannot read it")?, &mut sha) {
            (0, _) => break,
            (count, Some(sha)) => sha.update(&buffer[..count]),
            (count, None) => md5.update(&buffer[..count]),
        }
    }
    file.rewind().context(|| "cannot read it")?;
    let found = sha.map_or_else(|| hex::encode(md5.finalize()), |sha| hex::encode(sha.finish()));
    if found == expected {
        return Ok(());
    }
    Err(Error::new(format!("its checksum is {found}, but `?checksum=` says {expected}"))
        .help("the file is damaged or was replaced; if you trust the new one, update the checksum"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_is_searched_by_whole_name_in_either_form() {
        let (one, two) = ("1".repeat(32), "2".repeat(40));
        let sums = format!("{one} *my-m.zip\nSHA1 (./v2/m.zip) = {two}\n");
        assert_eq!(listed(&sums, "https://h.test/my-m.zip"), Some(one));
        assert_eq!(listed(&sums, "https://h.test/v2/m.zip"), Some(two));
        assert_eq!(listed(&sums, "https://h.test/v1/m.zip"), None);
    }
}
