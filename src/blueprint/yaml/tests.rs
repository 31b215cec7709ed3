//! The corners of YAML: old notations, odd encodings, and input made to exhaust the reader.

use super::{YamlFiles, read_yaml};
use crate::model::Reveal;

fn read(text: impl AsRef<[u8]>) -> String {
    match read_yaml("file.yaml", text.as_ref()) {
        Ok(value) => value.to_json(Reveal::Yes).to_string(),
        Err(error) => error.to_string(),
    }
}

#[test]
fn scalars_follow_yaml_1_1() {
    assert_eq!(read("[yes, Off, NULL, ~, y, yEs, 'no']"), r#"[true,false,null,null,"y","yEs","no"]"#);
    assert_eq!(read("[0644, -0x1F, 0b11, 1_000, 22:22, -0]"), "[420,-31,3,1000,1342,0]");
    assert_eq!(read("[1.10, .5, 3., 1.5e+3, 12:30.5]"), "[1.1,0.5,3.0,1500.0,750.5]");
    for text in ["089", "0o7", "0x", "8080:80", "08:30", "1e3", "1.5e3", "-.5", "1.2.3", "2012-10-17", "é"] {
        assert_eq!(read(text), format!("\"{text}\""));
    }
    assert_eq!(read("9".repeat(50)), "9".repeat(50));
}

#[test]
fn own_keys_beat_merged_ones_and_earlier_sources_beat_later() {
    let text = "[&a {x: 1}, &b {x: 2, y: 2, z: 2}, {z: 3, <<: [*a, *b], '<<': 4}]";
    assert!(read(text).ends_with(r#"{"x":1,"y":2,"z":3,"<<":4}]"#));
}

#[test]
fn every_encoding_gives_the_same_value() {
    let text = "\u{feff}name: |\r\n  café\r\n";
    let little: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let big: Vec<u8> = text.encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [text.as_bytes(), &little, &big] {
        assert_eq!(read(bytes), r#"{"name":"café\n"}"#);
    }
    assert!(read(b"a: 1\nb: caf\xe9\n").starts_with("file.yaml:2: `file.yaml` is not UTF-8"));
    assert!(read(&little[..little.len() - 1]).contains("starts as UTF-16 text, but is damaged"));
    assert_eq!(read("\u{feff}\u{feff}a: 1"), r#"{"a":1}"#);
    for unmarked in [&little[2..], &big[2..], &b"a\0:\0"[..]] {
        assert!(read(unmarked).contains("UTF-16 with no byte order mark"));
    }
}

#[test]
fn spans_count_bytes_not_characters() {
    let text = "é: ü\nlist:\n  - ß\n# after\n";
    let value = read_yaml("file.yaml", text.as_bytes()).unwrap();
    assert_eq!(&text[value.get("list").unwrap().span.as_ref().unwrap().bytes()], "- ß");
}

#[test]
fn what_makes_the_parser_panic_is_read_or_refused() {
    assert_eq!(read("a: |\n  x"), r#"{"a":"x"}"#);
    assert_eq!(read("a: |\n  x\n  "), r#"{"a":"x\n"}"#);
    assert_eq!(read("a: |+\n  x\n  "), r#"{"a":"x\n"}"#);
    assert!(read("a: 1\nb: [!,]\n").starts_with("file.yaml:2: invalid YAML"));
    assert_eq!(read(""), "null");
}

#[test]
fn a_tab_is_named_as_the_cause() {
    assert!(read("a:\n\tb: 1\n").starts_with("file.yaml:2: invalid YAML: a tab"));
}

#[test]
fn the_files_of_a_blueprint_share_the_limit_on_size() {
    let mut files = YamlFiles::default();
    files.read("small.yaml", b"a: 1").unwrap();
    let error = files.read("large.yaml", &vec![b' '; 32_000_000]).unwrap_err();
    assert!(error.to_string().contains("limit of 32 MB") && files.is_past_limit());
}

#[test]
fn nesting_and_aliases_are_bounded() {
    assert!(read("[".repeat(100_000)).contains("nested more than"));
    let doubling = (1..40).map(|n| format!("- &a{n} [*a{0}, *a{0}]\n", n - 1));
    let text = format!("- &a0 {}\n{}", "x".repeat(10_000), doubling.collect::<String>());
    assert!(read(text).contains("aliases expand to more than"));
    assert!(read("&a [*a]").contains("no anchor `&a`"));
}
