//! Builds archives in memory. Names are not checked, so a test can make a hostile one.

use std::io::{Cursor, Write};

use tar::{EntryType, Header};
use zip::write::SimpleFileOptions;

pub struct Entry {
    name: String,
    content: Content,
}

enum Content {
    File { bytes: Vec<u8>, mode: u32 },
    Link(String),
}

impl Entry {
    pub fn file(name: &str, bytes: impl AsRef<[u8]>) -> Self {
        Self { name: name.into(), content: Content::File { bytes: bytes.as_ref().into(), mode: 0o644 } }
    }

    pub fn executable(name: &str, bytes: impl AsRef<[u8]>) -> Self {
        Self { name: name.into(), content: Content::File { bytes: bytes.as_ref().into(), mode: 0o755 } }
    }

    pub fn link(name: &str, target: &str) -> Self {
        Self { name: name.into(), content: Content::Link(target.into()) }
    }
}

pub fn zip(entries: &[Entry]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    // Tests zip whole engines, which the usual level would take seconds over.
    let options = SimpleFileOptions::default().compression_level(Some(1));
    for Entry { name, content } in entries {
        match content {
            Content::File { bytes, mode } => {
                zip.start_file(name, options.unix_permissions(*mode)).unwrap();
                zip.write_all(bytes).unwrap();
            }
            Content::Link(target) => zip.add_symlink(name, target, SimpleFileOptions::default()).unwrap(),
        }
    }
    zip.finish().unwrap().into_inner()
}

pub fn tar_gz(entries: &[Entry]) -> Vec<u8> {
    tar(entries, flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast())).finish().unwrap()
}

pub fn tar_bz2(entries: &[Entry]) -> Vec<u8> {
    tar(entries, bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast())).finish().unwrap()
}

fn tar<W: Write>(entries: &[Entry], output: W) -> W {
    let mut tar = tar::Builder::new(output);
    for Entry { name, content } in entries {
        let mut header = Header::new_gnu();
        // The setter would refuse `..` and absolute names.
        let field = header.as_old_mut().name.get_mut(..name.len());
        field.expect("a name of at most 100 bytes").copy_from_slice(name.as_bytes());
        let (kind, mode, bytes) = match content {
            Content::File { bytes, mode } => (EntryType::Regular, *mode, bytes.as_slice()),
            Content::Link(target) => {
                header.set_link_name_literal(target).unwrap();
                (EntryType::Symlink, 0o777, &[][..])
            }
        };
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        tar.append(&header, bytes).unwrap();
    }
    tar.into_inner().unwrap()
}
