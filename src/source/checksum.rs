//! SHA-256 checksums: as users give them, as publishers list them, and as files have them.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek};

use sha2::{Digest, Sha256};

use super::given;
use crate::model::{Context, Error, Result};

/// A SHA-256 checksum. It is always 64 lower-case hexadecimal digits, and so is safe as a file name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checksum(String);

impl Checksum {
    pub fn parse(text: &str) -> Option<Self> {
        let is_valid = text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
        is_valid.then(|| Self(text.to_ascii_lowercase()))
    }

    pub fn from_setting(setting: Option<&str>) -> Result<Option<Self>> {
        let Some(text) = given(setting) else { return Ok(None) };
        let checksum = Self::parse(text.trim_start_matches("sha256:")).ok_or_else(|| {
            Error::new(format!("`sha256` is `{text}`, which is not a SHA-256 checksum"))
                .help("give the 64 hexadecimal digits that `sha256sum FILE` prints")
        })?;
        Ok(Some(checksum))
    }

    /// The entry for `name` in the output of `sha256sum`.
    pub fn listed(sums: &str, name: &str) -> Option<Self> {
        sums.lines().find_map(|line| {
            let (digits, file) = line.trim().split_once(char::is_whitespace)?;
            let file = file.trim_start().trim_start_matches('*').trim_start_matches("./");
            Self::parse(digits).filter(|_| file == name)
        })
    }

    pub fn of_text(text: &str) -> Self {
        Self(hex::encode(Sha256::digest(text)))
    }

    /// Leaves `file` at its start.
    pub fn of_file(file: &mut File) -> Result<Self> {
        let mut hasher = Sha256::new();
        let mut buffer = vec![0; 64 * 1024];
        loop {
            match file.read(&mut buffer).context(|| "cannot read it")? {
                0 => break,
                count => hasher.update(&buffer[..count]),
            }
        }
        file.rewind().context(|| "cannot read it")?;
        Ok(Self(hex::encode(hasher.finalize())))
    }

    /// `authority` names where `expected` came from.
    pub fn must_match(&self, expected: &Self, authority: &str) -> Result<()> {
        if self == expected {
            return Ok(());
        }
        Err(Error::new(format!("its checksum is {self}, but {authority} says {expected}")).help(format!(
            "the file is damaged or was replaced; if you trust the new one, update {authority}"
        )))
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sums_file_is_searched_by_whole_name() {
        let (first, second) = (Checksum::of_text("1"), Checksum::of_text("2"));
        let sums = format!("{first}  my-tool.zip\r\n{second} *./tool.zip\n");
        assert_eq!(Checksum::listed(&sums, "my-tool.zip"), Some(first));
        assert_eq!(Checksum::listed(&sums, "tool.zip"), Some(second));
        assert_eq!(Checksum::listed(&sums, "tool"), None);
    }
}
