//! Keeps the table of language features in docs/compatibility.md true to the cases.

use std::collections::BTreeMap;
use std::fs;

use super::case::{Case, Engine};
use crate::support::project;

const HEADER: &str = "| Feature | Engines | Cases | Remark |";

#[test]
fn the_table_of_language_features_names_every_case_with_its_engines() {
    let page = fs::read_to_string(project("docs/compatibility.md")).unwrap();
    let rows =
        page.lines().skip_while(|line| *line != HEADER).skip(2).take_while(|line| line.starts_with('|'));
    let mut documented = BTreeMap::new();
    for row in rows {
        let cells: Vec<&str> = row.split('|').map(str::trim).collect();
        let [_, _, engines, cases, remark, _] = cells[..] else { panic!("not four cells: {row}") };
        if cases == "None" {
            assert!(!remark.is_empty(), "no reason for the lack of a case: {row}");
            continue;
        }
        for name in cases.split(", ").map(|name| name.trim_matches('`')) {
            assert_eq!(documented.insert(name, engines), None, "{name} is listed twice");
        }
    }

    for case in Case::all() {
        let engines = match case.engines[..] {
            [Engine::Terraform] => "Terraform",
            [Engine::OpenTofu] => "OpenTofu",
            _ => "Both",
        };
        assert_eq!(documented.remove(case.name.as_str()), Some(engines), "the row of {}", case.name);
    }
    assert!(documented.is_empty(), "the table names cases that do not exist: {documented:?}");
}
