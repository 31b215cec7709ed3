//! Works out which files of a tree a module can read: its own folder, and all that it names beyond that.
//!
//! It errs on the side of too much. Where a module may read more than it names, `is_open` says so.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use glob::Pattern;
use walkdir::WalkDir;

use super::references::{PathReference, PathReferences, Start, Usage};
use super::{is_configuration, is_left_out};
use crate::model::{Context, Result, decode_text};
use crate::source::normalised;

/// Linux follows no more links than this.
const MOST_LINKS: usize = 40;
/// A larger file is data, and is not searched for paths.
const LARGEST_SCRIPT: u64 = 2_000_000;
/// Their links to other pages are no paths that a module reads.
const PROSE_ENDINGS: [&str; 5] = ["md", "markdown", "rst", "adoc", "html"];

/// A tree, and the places in it. All but `root` are relative to `root`, and lead through no link.
pub struct Tree {
    pub root: PathBuf,
    /// What `source.location` names.
    pub location: PathBuf,
    pub module: PathBuf,
    /// A path that is only guessed at counts if it is in here.
    pub project: PathBuf,
}

impl Tree {
    /// Returns the tree of a source that has nothing around it.
    pub fn at(root: &Path, module: &Path) -> Result<Self> {
        let real = |path: &Path| path.canonicalize().context(|| cannot_read(path));
        let (root, real_module) = (real(root)?, real(&root.join(module))?);
        let module = real_module.strip_prefix(&root).unwrap_or(module).to_owned();
        Ok(Self { root, location: PathBuf::new(), module, project: PathBuf::new() })
    }
}

#[derive(Default)]
pub struct UsedFiles {
    /// Each path stands for all that is under it, and need not exist.
    paths: BTreeSet<PathBuf>,
    pub is_open: bool,
    /// Whether something outside the location is named, and is there.
    pub leaves_location: bool,
    /// The paths outside the location that are certain to be used: by a module call, or by a function such as `file`.
    pub needed_outside: Vec<PathBuf>,
}

impl UsedFiles {
    /// `settings` has the paths in the node's own settings.
    pub fn of(tree: &Tree, settings: PathReferences) -> Result<Self> {
        let (used_files, modules, unread, has_read) = Default::default();
        let mut search = Search { tree, used_files, modules, unread, has_read };
        search.module(&tree.module)?;
        search.follow_all(settings, &tree.module, false)?;
        while let Some(path) = search.unread.pop() {
            search.files_under(&path)?;
        }
        Ok(search.used_files)
    }

    pub fn covers(&self, path: &Path) -> bool {
        path.ancestors().any(|folder| self.paths.contains(folder))
    }

    /// Whether `path` is covered, or is on the way to something that is.
    pub fn touches(&self, path: &Path) -> bool {
        let next = self.paths.range(path.to_owned()..).next();
        self.covers(path) || next.is_some_and(|next| next.starts_with(path))
    }
}

struct Search<'a> {
    tree: &'a Tree,
    used_files: UsedFiles,
    modules: BTreeSet<PathBuf>,
    /// Covered paths whose files have not been searched yet.
    unread: Vec<PathBuf>,
    has_read: BTreeSet<PathBuf>,
}

impl Search<'_> {
    fn module(&mut self, folder: &Path) -> Result<()> {
        if !self.modules.insert(folder.to_owned()) {
            return Ok(());
        }
        self.cover(folder);
        for name in self.names_in(folder)? {
            let file = self.tree.root.join(folder).join(&name);
            if is_configuration(&file) && file.is_file() {
                let text = fs::read(&file).context(|| cannot_read(&file))?;
                self.follow_all(
                    PathReferences::in_configuration(&name, &decode_text(&text).lossy),
                    folder,
                    false,
                )?;
            }
        }
        Ok(())
    }

    fn cover(&mut self, path: &Path) {
        if !self.used_files.covers(path) {
            self.used_files.paths.insert(path.to_owned());
            self.unread.push(path.to_owned());
        }
    }

    /// Follows the links under `top`, and the paths in its scripts and data files.
    fn files_under(&mut self, top: &Path) -> Result<()> {
        let root = &self.tree.root;
        if root.join(top).symlink_metadata().is_err() {
            return Ok(());
        }
        let entries = WalkDir::new(root.join(top)).follow_root_links(false).into_iter();
        for entry in entries.filter_entry(|entry| !is_left_out(entry.path())) {
            let entry = entry.context(|| cannot_read(&root.join(top)))?;
            let (file, path) = (entry.path(), entry.path().strip_prefix(root).unwrap_or(top));
            let folder = path.parent().unwrap_or(path);
            if entry.path_is_symlink() {
                for target in self.step(folder, &entry.file_name().to_string_lossy(), 0)? {
                    self.cover(&target);
                }
            }
            let is_prose =
                file.extension().is_some_and(|ending| PROSE_ENDINGS.iter().any(|prose| ending == *prose));
            let is_script = entry.file_type().is_file()
                && !is_prose
                && !is_configuration(file)
                && entry.metadata().context(|| cannot_read(file))?.len() <= LARGEST_SCRIPT;
            if is_script && self.has_read.insert(path.to_owned()) {
                let (content, mut references) =
                    (fs::read(file).context(|| cannot_read(file))?, PathReferences::default());
                if !content.contains(&0) {
                    references.add_text(&String::from_utf8_lossy(&content));
                }
                self.follow_all(references, folder, true)?;
            }
        }
        Ok(())
    }

    /// `folder` holds the file that they are from. In a script or a data file, a path may be a mere remark.
    fn follow_all(&mut self, references: PathReferences, folder: &Path, may_be_remarks: bool) -> Result<()> {
        self.used_files.is_open |= references.is_open;
        for reference in references
            .paths
            .iter()
            .filter(|reference| reference.usage != Usage::Text || !reference.is_vague())
        {
            if reference.start != Start::Root {
                self.follow(reference, folder, may_be_remarks)?;
            }
            if reference.start != Start::Module {
                self.follow(reference, &self.tree.module, may_be_remarks)?;
            }
        }
        Ok(())
    }

    fn follow(&mut self, reference: &PathReference, from: &Path, may_be_remark: bool) -> Result<()> {
        let Tree { root, location, project, .. } = self.tree;
        let is_certain = matches!(reference.usage, Usage::Call | Usage::Read);
        let is_guess = !is_certain && (may_be_remark || reference.is_vague() || reference.has_wildcard());
        let leaves =
            !normalised(&from.join(&reference.pattern)).is_some_and(|path| path.starts_with(location));
        for path in self.walk(from, &reference.pattern, 0)? {
            if path.ancestors().any(is_left_out) || (is_guess && !path.starts_with(project)) {
                continue;
            }
            if leaves && !path.starts_with(location) && root.join(&path).exists() {
                self.used_files.leaves_location = true;
                self.used_files.needed_outside.extend(is_certain.then(|| path.clone()));
            }
            // A folder that a variable names may be a module's source too.
            let may_be_module = reference.usage == Usage::Call || !self.used_files.covers(&path);
            self.cover(&path);
            if may_be_module && root.join(&path).is_dir() {
                self.module(&path)?;
            }
        }
        Ok(())
    }

    /// Where `pattern` leads from `from`. Nowhere, if it leaves the tree.
    fn walk(&mut self, from: &Path, pattern: &str, links: usize) -> Result<Vec<PathBuf>> {
        let mut places = vec![from.to_owned()];
        for part in pattern.split('/').filter(|part| !matches!(*part, "" | ".")) {
            let mut next = BTreeSet::new();
            for place in places {
                if part == ".." {
                    next.extend(place.parent().map(Path::to_owned));
                } else if part.contains('*') && links == 0 {
                    let pieces: Vec<String> = part.split('*').map(Pattern::escape).collect();
                    let glob = Pattern::new(&pieces.join("*").replace("**", "*")).ok();
                    for name in self.names_in(&place)? {
                        if glob.as_ref().is_none_or(|glob| glob.matches(&name)) {
                            next.extend(self.step(&place, &name, links)?);
                        }
                    }
                } else {
                    next.extend(self.step(&place, part, links)?);
                }
            }
            places = next.into_iter().collect();
        }
        Ok(places)
    }

    /// Where `name` in `folder` leads. A link is covered itself, and followed.
    fn step(&mut self, folder: &Path, name: &str, links: usize) -> Result<Vec<PathBuf>> {
        let path = folder.join(name);
        let Ok(target) = fs::read_link(self.tree.root.join(&path)) else { return Ok(vec![path]) };
        self.used_files.paths.insert(path);
        let (from, rest) = match target.strip_prefix(&self.tree.root) {
            _ if links == MOST_LINKS => return Ok(Vec::new()),
            _ if target.is_relative() => (folder, target.as_path()),
            Ok(inside) => (Path::new(""), inside),
            Err(_) => return Ok(Vec::new()),
        };
        self.walk(from, &rest.to_string_lossy(), links + 1)
    }

    /// None for what is no folder.
    fn names_in(&self, folder: &Path) -> Result<Vec<String>> {
        let folder = self.tree.root.join(folder);
        if !folder.is_dir() {
            return Ok(Vec::new());
        }
        let name = |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into_owned());
        let names = fs::read_dir(&folder).and_then(|entries| entries.map(name).collect::<io::Result<_>>());
        names.context(|| cannot_read(&folder))
    }
}

fn cannot_read(path: &Path) -> String {
    format!("cannot read `{}`", path.display())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    const ELSEWHERE: [&str; 6] =
        ["common/main.tf", "lib/main.tf", "data/a.json", "data/b c.txt", "envs/prod/main.tf", "README.md"];

    /// What `envs/dev` covers of `ELSEWHERE`, with `open` at the end if it may read more.
    fn used_files(files: &[(&str, &str)]) -> String {
        let root = tempfile::tempdir().unwrap();
        let own = files.iter().map(|(name, text)| (format!("envs/dev/{name}"), *text));
        for (name, text) in ELSEWHERE.map(|name| (name.to_owned(), "")).into_iter().chain(own) {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            match text.strip_prefix("-> ") {
                Some(target) => symlink(target, path).unwrap(),
                None => fs::write(path, text).unwrap(),
            }
        }
        let (root, module) = (root.path().to_owned(), PathBuf::from("envs/dev"));
        let tree = Tree { root, location: module.clone(), module, project: PathBuf::new() };
        let used_files = UsedFiles::of(&tree, PathReferences::default()).unwrap();
        let covered = ELSEWHERE.into_iter().filter(|name| used_files.covers(Path::new(name)));
        covered.chain(used_files.is_open.then_some("open")).collect::<Vec<_>>().join(", ")
    }

    #[test]
    fn a_path_is_found_in_every_kind_of_expression() {
        for (expression, expected) in [
            (r#"file("../../data/a.json")"#, "data/a.json"),
            (r#"jsondecode(file("${path.module}/../../data/a.json")).b"#, "data/a.json"),
            (r#"templatefile("${path.root}/../../data/b c.txt", {})"#, "data/b c.txt"),
            (r#"filemd5(format("%s/../../data/a.json", abspath(path.module)))"#, "data/a.json"),
            (r#"file("${dirname(path.cwd)}/prod/main.tf")"#, "envs/prod/main.tf"),
            (r#"[for f in fileset("../../data", "*") : f]"#, "data/a.json, data/b c.txt"),
            (r#"{ chart = var.a ? "../../lib" : null }"#, "lib/main.tf"),
            (r#"file("../../data/${var.name}.json")"#, "data/a.json, open"),
            (r#"file("${local.base}/../../data/a.json")"#, "data/a.json, open"),
            (r#""%{ if var.a }../../lib%{ endif }""#, "open"),
            ("file(var.path)", "open"),
            (r#"split("/envs/", abspath(path.root))[0]"#, "open"),
            (r#"file("${path.module}/templates/${var.name}")"#, ""),
            (r#"file("~/.ssh/id.pub")"#, ""),
            ("basename(dirname(path.cwd))", ""),
            (r#""wait... 1..2" # ../../lib"#, ""),
        ] {
            assert_eq!(
                used_files(&[("main.tf", &format!("locals {{\n a = {expression}\n}}"))]),
                expected,
                "{expression}"
            );
        }
    }

    #[test]
    fn calls_links_scripts_and_variable_files_are_followed() {
        let call = |source: &str| format!("module \"m\" {{ source = \"{source}\" }}\n");
        let runs = |command: &str| {
            format!("resource \"a\" \"b\" {{\n provisioner \"local-exec\" {{ command = \"{command}\" }}\n}}")
        };
        let nested = [("main.tf", &*call("../../common")), ("../../common/x.tofu", &*call("../lib"))];
        assert_eq!(used_files(&nested), "common/main.tf, lib/main.tf");
        let circle =
            [("main.tf", &*call("./inner")), ("inner/main.tf", &*(call("../") + &call("../../prod")))];
        assert_eq!(used_files(&circle), "envs/prod/main.tf");
        assert_eq!(
            used_files(&[("a.tf.json", r#"{"module": {"m": {"source": "../../lib"}}}"#)]),
            "lib/main.tf"
        );
        assert_eq!(
            used_files(&[("a.json", "-> ../b.json"), ("../b.json", "-> ../data/a.json")]),
            "data/a.json"
        );
        assert_eq!(used_files(&[("loop", "-> loop")]), "");
        assert_eq!(used_files(&[("main.tf", &runs("cat ../../data/a.json > out"))]), "data/a.json, open");
        assert_eq!(used_files(&[("main.tf", &runs("echo made"))]), "");
        assert_eq!(used_files(&[("run.sh", ". \"$HERE/../../data/a.json\"")]), "data/a.json, open");
        assert_eq!(used_files(&[("run.sh", "cd ..; cd ..; make")]), "open");
        assert_eq!(used_files(&[("terraform.tfvars", "a = \"../../lib\"")]), "lib/main.tf, open");
        assert_eq!(used_files(&[("main.tf", "{{{ ../../lib")]), "lib/main.tf, open");
    }

    #[test]
    fn prose_uncalled_examples_and_written_files_are_not_read() {
        let main = "variable \"a\" { description = \"see ../../README.md\" }\n\
                    resource \"local_file\" \"a\" { filename = \"../${var.a}\" }";
        let example = "module \"m\" { source = \"../../../lib\" }";
        assert_eq!(
            used_files(&[("main.tf", main), ("README.md", "[a](../../lib)"), ("example/a.tf", example)]),
            ""
        );
    }
}
