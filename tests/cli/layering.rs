//! Holds `src/` to the table of folders in `docs/architecture.md`.

use std::fs;

use crate::support::project;

const FRONT_DOORS: [&str; 4] = ["cli", "client", "server", "worker"];

/// Each file's path under `src/`, its folder, and its text up to its unit tests.
fn sources() -> Vec<(String, String, String)> {
    let root = project("src");
    let files = walkdir::WalkDir::new(&root).min_depth(2).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |file: std::path::PathBuf| {
        let path = file.strip_prefix(&root).unwrap().to_str().unwrap().to_owned();
        let text = fs::read_to_string(&file).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned();
        (path.clone(), path.split('/').next().unwrap().to_owned(), code)
    };
    let rust = files.filter(|file| file.extension().is_some_and(|ending| ending == "rs"));
    rust.map(read).filter(|(path, ..)| !path.contains("tests")).collect()
}

/// The folders in each row of the table, from the top.
fn rows() -> Vec<Vec<String>> {
    let page = fs::read_to_string(project("docs/architecture.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| Folder")).skip(2);
    let folders = |row: &str| {
        let names = row.split('|').nth(1).unwrap().split(',');
        names.map(|name| name.trim_matches([' ', '`', '/']).to_owned()).collect()
    };
    table.take_while(|line| line.starts_with('|')).map(folders).collect()
}

fn imports(code: &str) -> impl Iterator<Item = &str> {
    code.split("crate::").skip(1).flat_map(|rest| {
        let list = rest.strip_prefix('{').and_then(|list| list.split('}').next());
        let paths = list.map_or(vec![rest], |list| list.split(',').map(str::trim).collect());
        paths.into_iter().filter_map(|path| path.split(|c: char| !c.is_ascii_lowercase()).next())
    })
}

#[track_caller]
fn check_no_file(is_wrong: impl Fn(&str, &str) -> bool) {
    let wrong = sources().into_iter().filter(|(_, folder, code)| is_wrong(folder, code));
    assert_eq!(wrong.map(|(path, ..)| path).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_folder_imports_only_from_the_rows_below_its_own() {
    let rows = rows();
    let row = |folder: &str| {
        let found = rows.iter().position(|row| row.iter().any(|name| name == folder));
        found.unwrap_or_else(|| panic!("the table lacks `{folder}/`"))
    };
    check_no_file(|folder, code| imports(code).any(|other| other != folder && row(other) <= row(folder)));
}

#[test]
fn front_doors_import_nothing_from_the_store() {
    check_no_file(|folder, code| {
        FRONT_DOORS.contains(&folder) && imports(code).any(|other| other == "store")
    });
}

#[test]
fn only_plugins_name_the_terraform_types() {
    let names = ["cloudify.nodes.terraform", "MODULE_TYPE", "ENGINE_TYPE"];
    check_no_file(|folder, code| folder != "plugin" && names.iter().any(|name| code.contains(name)));
}

#[test]
fn every_module_has_a_header() {
    check_no_file(|_, code| !code.starts_with("//! "));
}
