//! Tells what a file is from its first bytes, since names and content types often mislead.

use std::io::{Read, Seek};

use crate::model::{Context, Result, decode_text};

pub const TAR_BLOCK: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Content {
    Archive(Format),
    Program,
    WebPage,
    /// Anything else, with words that fit after "it is".
    Other(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Zip,
    Tar,
    TarGz,
    TarBz2,
    TarXz,
}

impl Content {
    pub const LFS_POINTER: Self = Self::Other("a Git LFS pointer");

    /// Leaves `file` at its start.
    pub fn of_file(file: &mut (impl Read + Seek)) -> Result<Self> {
        let mut head = Vec::new();
        file.rewind()
            .and_then(|()| file.by_ref().take(TAR_BLOCK as u64).read_to_end(&mut head))
            .and_then(|_| file.rewind())
            .context(|| "cannot read it")?;
        Ok(Self::of(&head))
    }

    pub fn of(head: &[u8]) -> Self {
        match head {
            _ if is_tar_header(head) => Self::Archive(Format::Tar),
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Archive(Format::Zip),
            [0x1f, 0x8b, ..] => Self::Archive(Format::TarGz),
            [b'B', b'Z', b'h', ..] => Self::Archive(Format::TarBz2),
            // A script, ELF, Mach-O, and Mach-O for several processors.
            [b'#', b'!', ..]
            | [0x7f, b'E', b'L', b'F', ..]
            | [0xcf, 0xfa, 0xed, 0xfe, ..]
            | [0xca, 0xfe, 0xba, 0xbe, ..] => Self::Program,
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Self::Archive(Format::TarXz),
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Self::Other("compressed with zstd"),
            [] => Self::Other("empty"),
            _ if head.contains(&0) => Self::Other("binary data of an unknown kind"),
            _ => Self::of_text(decode_text(head).lossy.trim_start()),
        }
    }

    fn of_text(text: &str) -> Self {
        match text.chars().next() {
            _ if text.starts_with("<?xml") => Self::Other("an XML document"),
            _ if text.starts_with("version https://git-lfs") => Self::LFS_POINTER,
            Some('<') => Self::WebPage,
            Some('{') => Self::Other("a JSON document"),
            _ => Self::Other("plain text"),
        }
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Archive(_) => "an archive",
            Self::Program => "a program",
            Self::WebPage => "an HTML page",
            Self::Other(description) => description,
        }
    }
}

/// Old tar files have no magic word, but every header holds the sum of its own bytes.
fn is_tar_header(head: &[u8]) -> bool {
    let Some(block) = head.get(..TAR_BLOCK) else { return false };
    let mut header = tar::Header::from_byte_slice(block).clone();
    let stated = header.cksum().ok();
    header.set_cksum();
    let is_empty_archive = block.iter().all(|byte| *byte == 0);
    is_empty_archive || stated == header.cksum().ok()
}
