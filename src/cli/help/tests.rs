//! Every example in the help is a command line that kedge takes.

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
