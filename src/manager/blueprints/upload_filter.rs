//! Which files of a folder are part of a blueprint. States, caches and what `.terraformignore` names are not.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use walkdir::WalkDir;

use crate::model::{Context, Error, Result, decode_text, listing};
use crate::plugin::{attachments, is_cache, is_state_file};
use crate::source::read_small_file;

const IGNORE_FILE: &str = ".terraformignore";

pub struct UploadFilter {
    root: PathBuf,
    home: PathBuf,
    /// A folder's rules come before those of its subfolders. The last rule that matches decides.
    rules: Vec<Rule>,
    /// Files that the blueprint or one of its modules names, which no rule leaves out.
    pub needed: BTreeSet<PathBuf>,
    /// Files that a rule leaves out, and that the engine would read by hand.
    pub missed: Vec<PathBuf>,
    pub left_out: Vec<PathBuf>,
}

/// A line of an ignore file.
struct Rule {
    /// Where that file is.
    folder: PathBuf,
    pattern: Pattern,
    is_for_folders: bool,
    keeps: bool,
}

impl UploadFilter {
    /// A home inside `root` is left out too.
    pub fn of(root: &Path, home: &Path) -> Result<Self> {
        let (rules, needed, missed, left_out) = Default::default();
        let mut filter =
            Self { root: root.to_owned(), home: home.to_owned(), rules, needed, missed, left_out };
        let mut entries = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        while let Some(entry) = entries.next() {
            // Packing reports what cannot be read.
            let Ok(entry) = entry else { continue };
            let name = entry.path().strip_prefix(root).unwrap_or(entry.path());
            match (entry.depth() == 0 || filter.keeps(name), entry.file_type().is_dir()) {
                (true, true) => filter.read_rules_in(name)?,
                (false, true) => entries.skip_current_dir(),
                (false, false) => filter.left_out.push(name.to_owned()),
                (true, false) => {}
            }
        }
        Ok(filter)
    }

    pub fn has_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    /// `name` is a path from the root. A folder passes if anything in it may be kept.
    pub fn keeps(&self, name: &Path) -> bool {
        let path = self.root.join(name);
        if is_cache(name) || name == Path::new(attachments::FOLDER) || path == self.home {
            return false;
        }
        if self.needed.range(name.to_owned()..).next().is_some_and(|needed| needed.starts_with(name)) {
            return true;
        }
        let is_folder = self.has_rules() && path.is_dir();
        let Some(last) = self.rules.iter().rposition(|rule| rule.matches(name, is_folder)) else {
            return !is_state_file(name);
        };
        if self.rules[last].keeps {
            return !is_state_file(name) || self.rules[last].pattern.as_str().contains(".tfstate");
        }
        let may_keep_a_part = |rule: &Rule| rule.keeps && name.starts_with(&rule.folder);
        is_folder && self.rules[last..].iter().any(may_keep_a_part)
    }

    /// Whether a rule is what leaves the file out.
    pub fn ignores(&self, file: &Path) -> bool {
        !self.keeps(file) && !self.root.join(file).starts_with(&self.home)
    }

    /// Storing such a file could leak it, and a run without it could destroy what it stands for.
    pub fn check_misses_nothing(&self) -> Result<()> {
        let Some(first) = self.missed.first() else { return Ok(()) };
        let files = listing(self.missed.iter().map(|file| file.display().to_string()));
        let name = first.file_name().unwrap_or_default().display();
        Err(Error::new(format!("`{IGNORE_FILE}` leaves out what the engine would read by hand: {files}"))
            .help(format!("to store a file, add a line such as `!{name}` to `{IGNORE_FILE}`"))
            .help("to run without it, move it out of the module's folder, or narrow the module's `fileset`"))
    }

    fn read_rules_in(&mut self, folder: &Path) -> Result<()> {
        let name = folder.join(IGNORE_FILE);
        let (file, shown) = (self.root.join(&name), name.display().to_string());
        if !file.try_exists().context(|| format!("cannot read {shown}"))? {
            return Ok(());
        }
        let content = read_small_file(&file, &shown)?;
        let decoded = decode_text(&content);
        for (number, line) in (1..).zip(decoded.strict(&shown)?.lines().map(str::trim)) {
            if !line.is_empty() && !line.starts_with('#') {
                let rule =
                    Rule::read(folder, line).context(|| format!("{shown}:{number}: `{line}` is no pattern"));
                self.rules.push(rule?);
            }
        }
        Ok(())
    }
}

impl Rule {
    /// Unlike git, Terraform ties a pattern to its folder only if it starts with a slash.
    fn read(folder: &Path, line: &str) -> Result<Self, glob::PatternError> {
        let text = line.strip_prefix('!').unwrap_or(line);
        let path = text.trim_end_matches('/');
        let pattern =
            Pattern::new(&path.strip_prefix('/').map_or_else(|| format!("**/{path}"), str::to_owned))?;
        Ok(Self {
            folder: folder.to_owned(),
            pattern,
            is_for_folders: text.ends_with('/'),
            keeps: line.starts_with('!'),
        })
    }

    /// What holds for a folder holds for all that is in it.
    fn matches(&self, name: &Path, is_folder: bool) -> bool {
        let options = MatchOptions { require_literal_separator: true, ..MatchOptions::new() };
        let Ok(inside) = name.strip_prefix(&self.folder) else { return false };
        let paths = inside.ancestors().skip(usize::from(self.is_for_folders && !is_folder));
        paths.filter(|path| *path != Path::new("")).any(|path| self.pattern.matches_path_with(path, options))
    }
}
