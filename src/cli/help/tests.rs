//! Every example, in the help and in the manual, is a command line that kedge takes.

use std::fs;

use clap::{Command, Parser};

use super::{Cli, EXAMPLES, commands_with_examples};

/// Parses each `kedge` command in a line of shell, and counts them.
fn parse_commands(line: &str, origin: &str) -> usize {
    let words = shlex::split(line).unwrap_or_else(|| panic!("{origin}: badly quoted: {line}"));
    let mut count = 0;
    for words in words.split(|word| ["&&", "||", "|", "&", ";", ">", "<"].contains(&word.as_str())) {
        let after_variables = words.iter().position(|word| !word.contains('='));
        let Some(start) = after_variables.filter(|start| words[*start] == "kedge") else { continue };
        if let Err(error) = Cli::try_parse_from(&words[start..]) {
            assert_eq!(error.exit_code(), 0, "{origin}: {line}\n{error}");
        }
        count += 1;
    }
    count
}

#[test]
fn every_command_has_a_help_example_and_each_parses() {
    fn check(command: &Command, parents: &str) {
        let path = format!("{parents}{}", command.get_name());
        let help = command.get_after_help().unwrap().to_string();
        assert!(help.contains(&format!("Examples:\n  {path}")), "add `{path}` to examples.txt");
        command.get_subcommands().for_each(|child| check(child, &format!("{path} ")));
    }
    check(&commands_with_examples(), "");
    for line in EXAMPLES.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        assert_eq!(parse_commands(line, "examples.txt"), 1, "{line}");
    }
}

#[test]
fn every_command_in_the_manual_parses() {
    let root = glob::Pattern::escape(env!("CARGO_MANIFEST_DIR"));
    let pages = ["README.md", "docs/*.md"].map(|pages| glob::glob(&format!("{root}/{pages}")).unwrap());
    let mut count = 0;
    for page in pages.into_iter().flatten().map(Result::unwrap) {
        let text = fs::read_to_string(&page).unwrap().replace("\\\n", " ");
        for block in text.split("```").skip(1).step_by(2) {
            let is_command = |line: &&str| block.starts_with("sh\n") || line.starts_with("kedge ");
            let lines = block.lines().map(|line| line.trim().trim_start_matches("$ ")).filter(is_command);
            count += lines.map(|line| parse_commands(line, &page.to_string_lossy())).sum::<usize>();
        }
    }
    assert!(count > 50, "only {count} commands were found");
}
