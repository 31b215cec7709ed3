//! What is public of an error, a log message or a drift report. The rest may quote a state or a source.

use super::{DriftReport, Reveal, Value, WITHHELD};

/// A script's printed lines begin with one of these.
const PRINTED: [&str; 2] = ["<out> ", "<err> "];
/// What follows is a provisioner's line, or the message of a `check` block.
const QUOTING: [&str; 2] = ["-exec): ", "assertion failed: "];
/// The engine ends a line about a resource with one of these attributes.
const IDENTIFYING: [&str; 2] = [" [id=", " [name="];

/// At most the first line, which says what has happened. The lines after it are another program's words.
pub fn headline(text: &str) -> &str {
    let line = text.lines().next().unwrap_or_default();
    let printed = PRINTED.iter().filter(|start| line.starts_with(**start)).map(|start| start.len());
    let quoted = QUOTING.iter().filter_map(|words| Some(line.find(words)? + words.len()));
    let identified = IDENTIFYING.iter().filter_map(|start| line.find(start));
    &line[..printed.chain(quoted).chain(identified).min().unwrap_or(line.len())]
}

/// The headline, with a note if anything is left out.
pub fn public_text(text: &str) -> String {
    match headline(text).trim_end() {
        whole if whole == text.trim_end() => text.to_owned(),
        start => format!("{start} (an operator can read the rest)"),
    }
}

impl DriftReport {
    /// Takes out every value that `reveal` does not show, so that the report can leave the home.
    pub fn revealing(mut self, reveal: Reveal) -> Self {
        if reveal == Reveal::Public {
            self.withhold();
        }
        let attributes =
            self.nodes.iter_mut().flat_map(|node| &mut node.changes).flat_map(|own| &mut own.attributes);
        attributes
            .flat_map(|own| [&mut own.expected, &mut own.actual])
            .for_each(|side| side.blank_out(reveal));
        self
    }

    /// Leaves addresses, the names of attributes, and headlines.
    pub fn withhold(&mut self) {
        let cut = |text: &mut String| *text = public_text(text);
        self.error.iter_mut().for_each(cut);
        for node in &mut self.nodes {
            node.error
                .iter_mut()
                .chain(&mut node.partly_checked)
                .chain(node.remediation.iter_mut().map(|own| &mut own.message))
                .for_each(cut);
            for drift in &mut node.changes {
                drift.message.iter_mut().for_each(|message| *message = WITHHELD.to_owned());
                for side in drift.attributes.iter_mut().flat_map(|own| [&mut own.expected, &mut own.actual]) {
                    side.restrict();
                    *side = Reveal::Public.placeholder(side).map_or_else(|| side.clone(), Value::from);
                }
            }
        }
    }
}
