//! Reads the code blocks of a page, and hands a test its commands one by one.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::fs;

use super::NOT_RUN;
use crate::support::serve::Serve;
use crate::support::{Ran, Shell, project};

pub struct Block {
    /// The nearest one above it.
    pub heading: String,
    pub language: String,
    pub text: String,
}

pub struct Command {
    /// Without its comment.
    pub line: String,
    /// 0, unless the comment begins with `exit N`.
    code: i32,
}

pub fn blocks(file: &str) -> Vec<Block> {
    let text = fs::read_to_string(project(file)).unwrap();
    let fence = |line: &str| {
        let line = line.trim();
        line.strip_prefix("```").or(line.strip_prefix("~~~")).map(str::to_owned)
    };
    let (mut lines, mut heading, mut blocks) = (text.lines(), "", Vec::new());
    while let Some(line) = lines.next() {
        if let Some(language) = fence(line) {
            let inside = lines.by_ref().take_while(|line| fence(line).is_none());
            let text = inside.flat_map(|line| [line, "\n"]).collect();
            blocks.push(Block { heading: heading.to_owned(), language, text });
        } else if line.starts_with('#') {
            heading = line.trim_start_matches(['#', ' ']);
        }
    }
    blocks
}

impl Block {
    pub fn commands(&self) -> Vec<Command> {
        let parse = |line: &str| {
            let (line, comment) = line.split_once(" # ").unwrap_or((line, ""));
            let code = comment.strip_prefix("exit ").map_or(0, |rest| rest[..1].parse().unwrap());
            Command { line: line.trim().to_owned(), code }
        };
        let commands = self.text.replace("\\\n", "").lines().map(parse).collect::<Vec<_>>().into_iter();
        commands.filter(|command| !command.line.is_empty() && !command.line.starts_with('#')).collect()
    }

    pub fn runnable(&self) -> impl Iterator<Item = Command> {
        self.commands().into_iter().filter(|command| NOT_RUN.iter().all(|(line, _)| *line != command.line))
    }
}

/// Some sections of a page, and the terminal of someone who follows them.
pub struct Page {
    pub shell: Shell,
    file: &'static str,
    left: RefCell<VecDeque<Command>>,
    prelude: RefCell<String>,
}

impl Page {
    /// Fails unless `test` takes every command under these headings.
    pub fn follow(file: &'static str, headings: &[&str], test: fn(&Self)) {
        let is_wanted = |block: &&Block| block.language == "sh" && headings.contains(&&*block.heading);
        let left = RefCell::new(blocks(file).iter().filter(is_wanted).flat_map(Block::runnable).collect());
        let page = Self { shell: Shell::new(), file, left, prelude: RefCell::default() };
        test(&page);
        if let Some(command) = page.left.take().front() {
            panic!("{file}: the test does not run `{}`", command.line);
        }
    }

    /// The text of the page's first block in this language.
    pub fn example(&self, language: &str) -> String {
        blocks(self.file).into_iter().find(|block| block.language == language).unwrap().text
    }

    /// A `cd` or an `export`, which holds for the page's commands from now on.
    pub fn assume(&self, line: &str) {
        self.prelude.borrow_mut().push_str(&format!("{line} || exit 99; "));
    }

    /// The next command, which must begin with `start`.
    #[track_caller]
    pub fn next(&self, start: &str) -> Step<'_> {
        let Some(command) = self.left.borrow_mut().pop_front() else {
            panic!("{}: no command is left for `{start}`", self.file)
        };
        assert!(command.line.starts_with(start), "{}: expected `{start}`, not `{}`", self.file, command.line);
        Step { page: self, shell: &self.shell, command }
    }

    /// Runs the next command just as it is written.
    #[track_caller]
    pub fn run(&self, start: &str) -> Ran {
        self.next(start).run()
    }
}

#[must_use = "the command has not run yet"]
pub struct Step<'a> {
    page: &'a Page,
    shell: &'a Shell,
    command: Command,
}

impl<'a> Step<'a> {
    /// Fills in a placeholder. It must be there, so that no edit of the page lets an example's host or path through.
    #[track_caller]
    pub fn with(mut self, placeholder: &str, value: &str) -> Self {
        let line = &mut self.command.line;
        assert!(line.contains(placeholder), "{}: `{line}` has no `{placeholder}`", self.page.file);
        *line = line.replace(placeholder, value);
        self
    }

    /// On another machine.
    pub fn on(self, shell: &'a Shell) -> Self {
        Self { shell, ..self }
    }

    #[track_caller]
    pub fn run(self) -> Ran {
        self.shell
            .run(&format!("{}{}", self.page.prelude.borrow(), self.command.line))
            .exits(self.command.code)
    }

    /// For a command that goes on running. Returns once it has printed `greeting`.
    pub fn start(self, greeting: &str) -> Serve {
        let (prelude, line) = (self.page.prelude.borrow(), self.command.line.trim_end_matches('&'));
        Serve::launch(self.shell, &format!("{{ {prelude}exec env {line} >&2; }}"), greeting)
    }
}
