//! Packing and unpacking on a real disk, with honest archives and hostile ones.

use std::fs::{self, File, Permissions};
use std::io::{Cursor, Write};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::net::UnixListener;
use std::path::Path;
use std::time::SystemTime;

use tar::EntryType::{self, Link, Regular, Symlink};
use tempfile::{TempDir, tempdir};
use zip::write::SimpleFileOptions;

use super::*;
use crate::source::tree::{MOST_BYTES, Writer};

fn folder_with(files: &[&str]) -> TempDir {
    let folder = tempdir().unwrap();
    for name in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, name).unwrap();
    }
    folder
}

fn unpacked(archive: &[u8]) -> TempDir {
    let folder = tempdir().unwrap();
    unpack(Cursor::new(archive), folder.path()).unwrap();
    folder
}

fn download(archive: &[u8], into: &Path) -> crate::model::Result<()> {
    let mut writer = Writer::new(into, &())?;
    extract(Cursor::new(archive), &mut writer).and_then(|()| writer.finish())
}

/// The error, having checked that nothing appeared beside the target folder.
fn refusal(archive: &[u8]) -> String {
    let outer = tempdir().unwrap();
    let error = download(archive, &outer.path().join("into")).unwrap_err();
    assert_eq!(fs::read_dir(outer.path()).unwrap().count(), 1);
    error.to_string()
}

/// Names go into the header unchecked.
fn header(kind: EntryType, name: &str, target: &str, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.as_old_mut().linkname[..target.len()].copy_from_slice(target.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().to_vec()
}

fn tar_of(entries: &[(EntryType, &str, &str)]) -> Vec<u8> {
    entries.iter().flat_map(|(kind, name, target)| header(*kind, name, target, 0)).collect()
}

fn zip_of(name: &str) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    zip.start_file(name, SimpleFileOptions::default()).unwrap();
    zip.write_all(b"text").unwrap();
    zip.finish().unwrap().into_inner()
}

#[test]
fn a_folder_survives_both_formats() {
    let source = folder_with(&[".lock", "bin/run", "skipped/file", "héllo.txt"]);
    let at = |name: &str| source.path().join(name);
    fs::set_permissions(at("bin/run"), Permissions::from_mode(0o700)).unwrap();
    fs::create_dir(at("empty")).unwrap();
    symlink("../.lock", at("bin/lock")).unwrap();
    let _socket = UnixListener::bind(at("socket")).unwrap();
    let keep = |path: &Path| path != Path::new("skipped");

    let from_zip = unpacked(&pack(source.path(), &keep).unwrap());
    let from_tar = unpacked(&pack_tar_gz(source.path(), "top", &keep).unwrap());
    for root in [from_zip.path().to_owned(), single_top_folder(from_tar.path()).unwrap()] {
        let is_executable = |name| fs::metadata(root.join(name)).unwrap().permissions().mode() & 0o100 != 0;
        assert!(is_executable("bin/run") && !is_executable("héllo.txt"));
        assert_eq!(fs::read_link(root.join("bin/lock")).unwrap(), Path::new("../.lock"));
        assert_eq!(fs::read_to_string(root.join("bin/lock")).unwrap(), ".lock");
        assert!(root.join("empty").is_dir());
        assert!(!root.join("skipped").exists() && !root.join("socket").exists());
    }
}

#[test]
fn the_same_content_gives_the_same_bytes() {
    let (first, second) = (folder_with(&["a", "b/c", "d"]), folder_with(&["d", "b/c", "a"]));
    File::open(second.path().join("a")).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    fs::set_permissions(second.path().join("d"), Permissions::from_mode(0o600)).unwrap();
    let both =
        |folder: &Path| (pack(folder, &|_| true).unwrap(), pack_tar_gz(folder, "t", &|_| true).unwrap());
    assert_eq!(both(first.path()), both(second.path()));
}

#[test]
fn a_link_that_leaves_is_packed_as_its_content_and_a_loop_is_an_error() {
    let disk = folder_with(&["module/main", "shared/file"]);
    let module = disk.path().join("module");
    symlink("../shared", module.join("shared")).unwrap();
    let copy = unpacked(&pack(&module, &|_| true).unwrap());
    assert!(!copy.path().join("shared").is_symlink() && copy.path().join("shared/file").is_file());

    symlink("../module", disk.path().join("shared/back")).unwrap();
    let error = pack(&module, &|_| true).unwrap_err().to_string();
    assert!(error.contains("back` makes a loop"), "{error}");
}

#[test]
fn an_entry_that_reaches_outside_is_refused_by_name() {
    for (archive, expected) in [
        (zip_of("../x"), "`../x` would be written outside"),
        (zip_of("..\\x"), "`../x` would be written outside"),
        (zip_of("C:\\x"), "`C:/x` would be written outside"),
        (tar_of(&[(Regular, "a/../../x", "")]), "`a/../../x` would be written outside"),
        (tar_of(&[(Symlink, "up", "..")]), "`up` links to `..`"),
        (tar_of(&[(Symlink, "root", "/")]), "`root` links to `/`"),
        (tar_of(&[(Symlink, "a", "b/.."), (Symlink, "b", ".")]), "`a` links to `b/..`"),
        (tar_of(&[(Symlink, "up", ".."), (Regular, "up/x", "")]), "`up/x` would be written through"),
        (tar_of(&[(Symlink, "a", "b"), (Symlink, "b", "a")]), "`a` is part of a loop"),
        (tar_of(&[(Link, "hard", "../x")]), "`hard` is a hard link"),
        (tar_of(&[(Regular, ".", "")]), "same name as a folder"),
    ] {
        let error = refusal(&archive);
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn an_absolute_name_is_refused() {
    let elsewhere = tempdir().unwrap();
    let path = elsewhere.path().join("x");
    assert!(refusal(&zip_of(path.to_str().unwrap())).contains("would be written outside"));
    assert!(!path.exists());
}

#[test]
fn links_already_in_the_folder_are_replaced_not_followed() {
    let (into, outside) = (folder_with(&["kept"]), folder_with(&["file"]));
    symlink(outside.path(), into.path().join("folder")).unwrap();
    symlink(outside.path().join("file"), into.path().join("file")).unwrap();
    let archive = tar_of(&[(Regular, "folder/file", ""), (Regular, "file", ""), (Link, "copy", "file")]);
    unpack(Cursor::new(archive), into.path()).unwrap();
    assert_eq!(fs::read_to_string(outside.path().join("file")).unwrap(), "file");
    assert!(["kept", "folder/file", "copy"].iter().all(|name| into.path().join(name).is_file()));
}

#[test]
fn backslashes_separate_folders_in_a_download_and_not_in_a_stored_source() {
    let into = tempdir().unwrap();
    download(&zip_of("top\\main.tf"), into.path()).unwrap();
    assert!(into.path().join("top/main.tf").is_file());
    let stored = pack(folder_with(&["a\\x2db.mount"]).path(), &|_| true).unwrap();
    assert!(unpacked(&stored).path().join("a\\x2db.mount").is_file());
}

#[test]
fn what_is_too_large_damaged_or_no_archive_is_refused() {
    let mut corrupt = pack_tar_gz(folder_with(&["a"]).path(), "top", &|_| true).unwrap();
    let checksum = corrupt.len() - 8;
    corrupt[checksum] ^= 1;
    let endless_name =
        [header(EntryType::GNULongName, "name", "", MOST_BYTES), vec![b'a'; 5_000_000]].concat();
    for (archive, expected) in [
        (header(Regular, "huge", "", MOST_BYTES + 1), "limit of 4 GB"),
        (endless_name, "header is too large"),
        (header(Regular, "cut", "", 10), "cut short"),
        (zip_of("a")[..40].to_vec(), "cannot be read"),
        (corrupt, "cannot be read"),
        (b"<!DOCTYPE html>".to_vec(), "it is an HTML page"),
        (Vec::new(), "it is empty"),
    ] {
        let error = refusal(&archive);
        assert!(error.contains(expected), "{error}");
    }
}

#[test]
fn a_top_folder_is_one_that_stands_alone() {
    let wrapped = folder_with(&["top/a", "__MACOSX/top/._a", ".DS_Store"]);
    assert_eq!(single_top_folder(wrapped.path()), Some(wrapped.path().join("top")));
    for files in [&["top/a", ".hidden"][..], &["file"], &[]] {
        assert_eq!(single_top_folder(folder_with(files).path()), None);
    }
}
