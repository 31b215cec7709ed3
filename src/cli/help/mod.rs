//! Puts the lines of `examples.txt` into `--help` and the man pages.

#[cfg(test)]
mod tests;

use clap::error::ErrorKind;
use clap::{Command, CommandFactory};

use super::Cli;

const EXAMPLES: &str = include_str!("examples.txt");
/// A group shows the first examples of its subcommands.
const MOST_SHOWN: usize = 4;

/// Reads the command line again if it asks for help, so that no other run pays for the examples.
pub fn add_examples(error: clap::Error) -> clap::Error {
    match error.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand => {
            commands_with_examples().try_get_matches().err().unwrap_or(error)
        }
        _ => error,
    }
}

pub fn commands_with_examples() -> Command {
    with_examples(Cli::command(), "")
}

fn with_examples(command: Command, parents: &str) -> Command {
    let path = format!("{parents}{} ", command.get_name());
    let own = EXAMPLES.lines().filter(|line| format!("{line} ").starts_with(&path)).take(MOST_SHOWN);
    let examples: String = own.map(|line| format!("\n  {line}")).collect();
    let note = command.get_after_help().map(|note| format!("{note}\n\n")).unwrap_or_default();
    command
        .after_help(format!("{note}Examples:{examples}"))
        .mut_subcommands(|child| with_examples(child, &path))
}
