//! Runs every case of `tests/conformance/cases` through `kedge blueprints inspect`.
//!
//! The contract and the format of the case files are in `tests/conformance/README.md`.

#[path = "../conformance/compare.rs"]
mod compare;

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Output};
use std::{fs, thread};

const CASES_AT_LEAST: usize = 269;
const WORKERS: usize = 2;

#[derive(Clone, Default)]
struct Case {
    name: String,
    files: BTreeMap<String, String>,
    expect: Option<String>,
    reject: Option<String>,
}

#[test]
fn every_case_gets_the_recorded_answer() {
    let folder = crate::support::project("tests/conformance/cases");
    let mut cases: Vec<Case> =
        fs::read_dir(folder).unwrap().flat_map(|file| read_cases(&file.unwrap().path())).collect();
    assert!(cases.len() >= CASES_AT_LEAST, "only {} cases were found", cases.len());
    let filter = std::env::var("CASE").unwrap_or_default();
    cases.retain(|case| case.name.contains(&filter));
    assert!(!cases.is_empty(), "no case has `{filter}` in its name");

    let failures: Vec<String> = thread::scope(|scope| {
        let shares = cases.chunks(cases.len().div_ceil(WORKERS));
        let workers: Vec<_> = shares
            .map(|share| scope.spawn(|| share.iter().filter_map(failure).collect::<Vec<_>>()))
            .collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(
        failures.is_empty(),
        "{} of {} cases failed:\n\n{}",
        failures.len(),
        cases.len(),
        failures.join("\n\n")
    );
}

fn read_cases(path: &Path) -> Vec<Case> {
    let (area, text) = (path.file_stem().unwrap().to_string_lossy(), fs::read_to_string(path).unwrap());
    let (shared, cases) = split_on("==== ", &text);
    let read = |(name, own): (&str, String)| {
        let mut case = Case { name: format!("{area}/{name}"), ..Case::default() };
        case.add_sections(&shared);
        case.add_sections(&own);
        case
    };
    cases.into_iter().map(read).collect()
}

/// The text before the first marker line, and each header with its body.
fn split_on<'a>(marker: &str, text: &'a str) -> (String, Vec<(&'a str, String)>) {
    let (mut head, mut parts) = (String::new(), Vec::<(&str, String)>::new());
    for line in text.split_inclusive('\n') {
        match line.strip_prefix(marker) {
            Some(header) => parts.push((header.trim_end(), String::new())),
            None => parts.last_mut().map_or(&mut head, |(_, body)| body).push_str(line),
        }
    }
    (head, parts)
}

impl Case {
    fn add_sections(&mut self, text: &str) {
        for (header, body) in split_on("---- ", text).1 {
            let body = body.trim_end_matches('\n');
            let body = if body.is_empty() { String::new() } else { format!("{body}\n") };
            let body = if header.contains("+crlf") { body.replace('\n', "\r\n") } else { body };
            let body = if header.contains("+bom") { format!("\u{feff}{body}") } else { body };
            match header.split(' ').next().unwrap() {
                "expect" => self.expect = Some(body),
                "reject" => self.reject = Some(body),
                name => _ = self.files.insert(name.to_owned(), body),
            }
        }
    }

    fn run(&self) -> Output {
        let folder = tempfile::tempdir().unwrap();
        let blueprint = folder.path().join("blueprint");
        for (name, text) in &self.files {
            let path = blueprint.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let mut command = Command::new(env!("CARGO_BIN_EXE_kedge"));
        command
            .args(["blueprints", "inspect", "blueprint.yaml", "--json", "--show-secrets"])
            .current_dir(blueprint);
        if self.files.contains_key("inputs.yaml") {
            command.args(["-i", "inputs.yaml"]);
        }
        command
            .env_clear()
            .env("KEDGE_HOME", folder.path().join("home"))
            .envs([("TZ", "UTC"), ("NO_COLOR", "1")]);
        command.output().unwrap()
    }

    fn message_faults(&self, reject: &str, stderr: &str) -> Vec<String> {
        let rules = |key: &'static str| reject.lines().filter_map(move |line| line.strip_prefix(key));
        let unmentioned =
            rules("mention: ").filter(|words| !words.split(" | ").any(|word| stderr.contains(word)));
        let mut faults: Vec<String> = unmentioned.map(|words| format!("does not mention: {words}")).collect();

        let mut places: Vec<(&str, usize, usize)> =
            rules("at: ").flat_map(str::split_whitespace).map(read_place).collect();
        if places.is_empty() {
            places.extend(self.files.iter().map(|(name, text)| (name.as_str(), 1, text.lines().count() + 1)));
        }
        if !places
            .iter()
            .any(|(name, first, last)| lines_named(stderr, name).any(|line| (*first..=*last).contains(&line)))
        {
            faults.push(format!("names no line in {places:?}"));
        }
        let reported = stderr.lines().filter(|line| line.starts_with("error")).count();
        if let Some(wanted) = rules("problems: ").find(|wanted| wanted.parse() != Ok(reported)) {
            faults.push(format!("reports {reported} problems, and not {wanted}"));
        }
        faults
    }
}

/// `FILE:FIRST-LAST`.
fn read_place(text: &str) -> (&str, usize, usize) {
    let (name, lines) = text.rsplit_once(':').unwrap();
    let (first, last) = lines.split_once('-').unwrap();
    (name, first.parse().unwrap(), last.parse().unwrap())
}

fn lines_named(stderr: &str, file: &str) -> impl Iterator<Item = usize> {
    stderr.match_indices(file).filter_map(move |(start, _)| {
        let is_longer_name = stderr[..start].ends_with(|c: char| c.is_alphanumeric() || "_.-".contains(c));
        let after = stderr[start + file.len()..].strip_prefix(':').filter(|_| !is_longer_name)?;
        after.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    })
}

fn failure(case: &Case) -> Option<String> {
    let output = case.run();
    let stderr = String::from_utf8_lossy(&output.stderr);
    let faults = match (output.status.code(), &case.expect, &case.reject) {
        (Some(0), Some(expect), None) => compare::plans(
            &serde_json::from_str(expect).unwrap(),
            &serde_json::from_slice(&output.stdout).unwrap(),
        ),
        (Some(1), None, Some(reject)) => case.message_faults(reject, &stderr),
        (code, ..) => vec![format!("the wrong verdict: exit status {code:?}")],
    };
    (!faults.is_empty()).then(|| format!("{}\n  {}\n{stderr}", case.name, faults.join("\n  ")))
}
