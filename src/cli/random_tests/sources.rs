//! Random locations, which are only parsed, and random archives, which are unpacked in a temporary folder.

use std::fs;
use std::io::{Cursor, Write};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use tar::EntryType;

use super::generate::config;
use super::shown;
use crate::source::{archive, is_relative_path, same_origin};

fn location() -> impl Strategy<Value = String> {
    let pieces = "git:: s3:: :: https:// ssh:// file:// git@ github.com/ example.com u:p@ : 99999 / // . .. \
        ?ref= ?archive= & # % %2f %ff [ ] é 😀 .git .zip \\ ~ \t a";
    prop::collection::vec(select(pieces.split(' ').collect::<Vec<_>>()), 0..8)
        .prop_map(|pieces| pieces.concat())
}

type Entry = (EntryType, String, String);

fn entries() -> impl Strategy<Value = Vec<Entry>> {
    use EntryType::{Directory, GNULongName, GNUSparse, Link, Regular, Symlink, XHeader};
    let kind =
        select(vec![Regular, Regular, Directory, Symlink, Symlink, Link, GNULongName, GNUSparse, XHeader]);
    let path = || r"(a|b|é|\.|\.\.)(/(a|b|\.\.|)){0,2}";
    prop::collection::vec((kind, path(), path()), 0..5)
}

fn tar_of(entries: &[Entry]) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (kind, name, target) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_link_name_literal(target).unwrap();
        header.set_entry_type(*kind);
        header.set_size(target.len() as u64);
        header.set_cksum();
        tar.append(&header, target.as_bytes()).unwrap();
    }
    tar.into_inner().unwrap()
}

fn zip_of(entries: &[Entry]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default();
    for (kind, name, target) in entries {
        // The writer refuses a name that it already has.
        if kind.is_symlink() {
            zip.add_symlink(name, target, options).ok();
        } else if zip.start_file(name, options).is_ok() {
            zip.write_all(target.as_bytes()).unwrap();
        }
    }
    zip.finish().unwrap().into_inner()
}

proptest! {
    #![proptest_config(config(3000))]

    #[test]
    fn no_location_is_both_relative_and_remote(location in location()) {
        prop_assert!(!(is_relative_path(&location) & same_origin(&location, &location)));
    }
}

proptest! {
    #![proptest_config(config(500))]

    #[test]
    fn any_archive_stays_in_its_folder(
        entries in entries(),
        as_zip in any::<bool>(),
        damage in prop::collection::vec(any::<(Index, u8)>(), 0..3),
    ) {
        let mut bytes = if as_zip { zip_of(&entries) } else { tar_of(&entries) };
        for (at, byte) in damage {
            *at.get_mut(&mut bytes) = byte;
        }
        let outer = tempfile::tempdir().unwrap();
        // Deep enough that a name which did climb out would still land in the temporary folder.
        shown(archive::unpack(Cursor::new(bytes), &outer.path().join("1/2/3/into")));
        for folder in ["", "1", "1/2", "1/2/3"] {
            prop_assert_eq!(fs::read_dir(outer.path().join(folder)).unwrap().count(), 1);
        }
    }
}
