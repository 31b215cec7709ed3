//! Finds the paths that a file names, and those that may lead out of its module. Nothing is evaluated, and no disk is read.
//!
//! A path leaves a folder only by `..` or by a function such as `dirname`, so those are what is looked for.

use hcl_edit::expr::{Expression, FuncCall, TraversalOperator};
use hcl_edit::structure::{Attribute, Block};
use hcl_edit::template::{Element, Template};
use hcl_edit::visit::{self, Visit};
use serde_json::Value as Json;

use crate::plugin::terraform::config::parse;

/// In a path, these stand for `path.module`, for `path.root` or `path.cwd`, and for any text.
const MODULE: &str = "\u{1}";
const ROOT: &str = "\u{2}";
const ANY: &str = "*";
const MARKS: [char; 2] = ['\u{1}', '\u{2}'];
/// How scripts reach a parent folder without `..`.
const PARENT_WORDS: [&str; 3] = ["dirname", ".parent", "pardir"];
/// Arguments that are prose, or name a file that is only written.
const NOT_READ: [&str; 3] = ["description", "error_message", "output_path"];
/// Arguments that take a path, also one that starts with a plain name.
const PATH_ARGUMENTS: [&str; 5] = ["source_dir", "source_file", "source", "filename", "chart"];

#[derive(Default)]
pub struct PathReferences {
    /// The calls of local modules, and the paths that may leave the module.
    pub paths: Vec<PathReference>,
    /// Whether more may be read than `paths` say.
    pub is_open: bool,
    /// The paths that certainly are read, wherever they lead.
    pub named: Vec<NamedPath>,
    /// Whether it lists a folder that a variable names, so that any of `texts` may be a path.
    pub lists_any_folder: bool,
    pub texts: Vec<String>,
}

pub struct NamedPath {
    pub start: Start,
    /// Relative, with the wildcards of `fileset`.
    pub pattern: String,
    pub naming: Naming,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Naming {
    Reads,
    /// A missing file is no error, and changes the result.
    Lists,
}

pub struct PathReference {
    pub start: Start,
    /// Relative. A `*` stands for any part of a name.
    pub pattern: String,
    pub usage: Usage,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Module,
    /// The folder that the engine runs in.
    Root,
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Usage {
    Call,
    /// A function such as `file` reads the path.
    Read,
    /// The path is anywhere else in the configuration.
    Argument,
    /// The path is in a script, a data file or a node's settings.
    Text,
}

impl PathReference {
    pub fn has_wildcard(&self) -> bool {
        self.pattern.contains(ANY)
    }

    /// Whether it is a folder above, or anything in one.
    pub fn is_vague(&self) -> bool {
        self.pattern.split('/').rfind(|part| !matches!(*part, "" | "." | ANY)) == Some("..")
    }
}

impl PathReferences {
    pub fn in_configuration(name: &str, text: &str) -> Self {
        let mut references = Self::default();
        if !name.ends_with(".json")
            && let Some(body) = parse(text)
        {
            Scanner::of(&mut references).visit_body(&body);
            return references;
        }
        match serde_json::from_str::<Json>(text) {
            Ok(document) => references.add_json(&document),
            Err(_) => {
                references.add_text(text);
                references.is_open = true;
            }
        }
        references
    }

    pub fn add_text(&mut self, text: &str) {
        self.is_open |= PARENT_WORDS.iter().any(|word| text.contains(word));
        if text.contains("..") {
            let known = [("${path.module}", MODULE), ("${path.root}", ROOT), ("${path.cwd}", ROOT)];
            let text =
                known.iter().fold(text.to_owned(), |text, (written, mark)| text.replace(written, mark));
            self.add_words(&text, Usage::Text);
        }
    }

    fn add_json(&mut self, value: &Json) {
        match value {
            Json::String(text) => {
                self.add_text(text);
                self.add_named_in_template(text);
            }
            Json::Array(items) => items.iter().for_each(|item| self.add_json(item)),
            Json::Object(entries) => {
                for (key, value) in entries.iter().filter(|(key, _)| !NOT_READ.contains(&key.as_str())) {
                    match value
                        .as_str()
                        .filter(|text| key == "source" && is_local(text) && !text.contains('$'))
                    {
                        Some(source) => {
                            self.add(source, Usage::Argument);
                            self.add(&format!("{MODULE}/{source}"), Usage::Call);
                        }
                        None => self.add_json(value),
                    }
                }
            }
            _ => {}
        }
    }

    pub fn add_named_in_template(&mut self, text: &str) {
        let Some(body) = parse(&format!("a = <<KEDGE_END\n{text}\nKEDGE_END\n")) else { return };
        let mut inside = Self::default();
        Scanner::of(&mut inside).visit_body(&body);
        self.named.extend(inside.named);
        self.texts.extend(inside.texts.into_iter().chain([text.to_owned()]));
        self.lists_any_folder |= inside.lists_any_folder;
    }

    fn add_named(&mut self, path: &str, naming: Naming) {
        let (start, pattern) = match path.split_once('/').unwrap_or((path, "")) {
            (MODULE, rest) => (Start::Module, rest),
            (ROOT, rest) => (Start::Root, rest),
            (ANY, rest) => {
                self.texts.push(rest.to_owned());
                return self.lists_any_folder |= naming == Naming::Lists;
            }
            ("" | "~", _) => return,
            _ => (Start::Root, path),
        };
        self.named.push(NamedPath { start, pattern: pattern.replace(MARKS, ANY), naming });
    }

    /// Where a command finds a path depends on what it has done before, so any path leaves the question open.
    fn add_words(&mut self, text: &str, usage: Usage) {
        let words = text.split(|c: char| c.is_whitespace() || "\"'`;|&()<>=,:[]\\".contains(c));
        for word in words.filter(|word| climbs(word)) {
            self.is_open = true;
            let plain = |part| if str::contains(part, ['$', '{', '}', '%']) { ANY } else { part };
            self.add(word.split('/').map(plain).collect::<Vec<_>>().join("/").trim_start_matches('/'), usage);
        }
    }

    fn add(&mut self, path: &str, usage: Usage) {
        let (first, rest) = path.split_once('/').unwrap_or((path, ""));
        let (start, pattern) = match first {
            MODULE => (Start::Module, rest),
            ROOT => (Start::Root, rest),
            ANY => (Start::Unknown, rest),
            "" | "~" => return,
            _ if usage == Usage::Read => (Start::Root, path),
            _ => (Start::Unknown, path),
        };
        self.is_open |= first == ANY;
        if climbs(pattern) || (usage == Usage::Call && first != ANY) {
            let reference = PathReference { start, pattern: pattern.replace(MARKS, ANY), usage };
            self.is_open |= reference.has_wildcard() || (reference.is_vague() && usage == Usage::Argument);
            self.paths.push(reference);
        }
    }
}

fn climbs(path: &str) -> bool {
    path.split('/').any(|part| part == "..")
}

fn is_local(source: &str) -> bool {
    source.starts_with("./") || source.starts_with("../")
}

struct Scanner<'a> {
    references: &'a mut PathReferences,
    runs_a_program: bool,
    /// It is `Lists` inside `try` and `can`.
    naming: Naming,
}

impl Visit for Scanner<'_> {
    fn visit_block(&mut self, block: &Block) {
        let kind = (block.ident.as_str(), block.labels.first().map_or("", |label| label.as_str()));
        let outer = self.runs_a_program;
        self.runs_a_program |= matches!(kind, ("provisioner", _) | ("data", "external"));
        for part in block.body.iter() {
            match (kind, part.as_attribute().map(|attribute| (attribute.key.as_str(), &attribute.value))) {
                (("backend", _), _)
                | (("resource", "local_file" | "local_sensitive_file"), Some(("filename", _))) => {}
                (("module", _), Some(("source", source))) => match self.rendered(source) {
                    source if is_local(&source) => {
                        self.references.add(&format!("{MODULE}/{source}"), Usage::Call)
                    }
                    source => self.references.is_open |= source.starts_with(ANY),
                },
                _ => self.visit_structure(part),
            }
        }
        self.runs_a_program = outer;
    }

    fn visit_attr(&mut self, attribute: &Attribute) {
        let key = attribute.key.as_str();
        if !NOT_READ.contains(&key) {
            let text = self.rendered(&attribute.value);
            self.note(&text);
            if PATH_ARGUMENTS.contains(&key) {
                self.references
                    .add_named(&text, if key == "source_dir" { Naming::Lists } else { Naming::Reads });
            }
        }
    }

    fn visit_expr(&mut self, expression: &Expression) {
        let text = self.rendered(expression);
        self.note(&text);
    }
}

impl<'a> Scanner<'a> {
    fn of(references: &'a mut PathReferences) -> Self {
        Self { references, runs_a_program: false, naming: Naming::Reads }
    }

    fn note(&mut self, text: &str) {
        let words = text.split(|c: char| c.is_whitespace() || "\"';|&()<>=,".contains(c)).chain([text]);
        for path in words.filter(|word| word.starts_with(MARKS) || is_local(word)) {
            self.references.add_named(path, Naming::Reads);
        }
        self.references.texts.push(text.to_owned());
        let is_one_path = !self.runs_a_program && !text.contains([' ', '\n', '$', '%', ':', '=', ',', '"']);
        if is_one_path && climbs(text) {
            return self.references.add(text, Usage::Argument);
        }
        self.references.is_open |= self.runs_a_program && PARENT_WORDS.iter().any(|word| text.contains(word));
        self.references.add_words(text, Usage::Argument);
        // A name may have a space in it.
        if is_local(text.trim_start_matches(MARKS).trim_start_matches('/')) {
            self.references.add(text, Usage::Argument);
        }
    }

    /// The text that `expression` gives, as far as it can be told. What is inside the rest is scanned.
    fn rendered(&mut self, expression: &Expression) -> String {
        match expression {
            Expression::String(text) => return text.as_str().to_owned(),
            Expression::StringTemplate(template) => return self.rendered_template(template),
            Expression::HeredocTemplate(heredoc) => return self.rendered_template(&heredoc.template),
            Expression::Parenthesis(inner) => return self.rendered(inner.inner()),
            Expression::FuncCall(call) if call.name.namespace.is_empty() => return self.rendered_call(call),
            Expression::Traversal(traversal)
                if traversal.expr.as_variable().is_some_and(|name| name.as_str() == "path")
                    && let [step] = traversal.operators.as_slice()
                    && let TraversalOperator::GetAttr(name) = step.value() =>
            {
                return if name.as_str() == "module" { MODULE } else { ROOT }.to_owned();
            }
            _ => visit::visit_expr(self, expression),
        }
        ANY.to_owned()
    }

    fn rendered_template(&mut self, template: &Template) -> String {
        let render = |element: &Element| match element {
            Element::Literal(text) => text.as_str().to_owned(),
            Element::Interpolation(inner) => self.rendered(&inner.expr),
            Element::Directive(directive) => {
                self.references.add_text(&Template::from_iter([element.clone()]).to_string());
                self.visit_directive(directive);
                ANY.to_owned()
            }
        };
        template.iter().map(render).collect()
    }

    fn rendered_call(&mut self, call: &FuncCall) -> String {
        let (name, outer) = (call.name.name.as_str(), self.naming);
        if matches!(name, "try" | "can") {
            self.naming = Naming::Lists;
        }
        let arguments: Vec<String> = call.args.iter().map(|argument| self.rendered(argument)).collect();
        self.naming = outer;
        match (name, arguments.as_slice()) {
            // The texts that a variable may hold then say what is meant.
            ("fileset", [_, pattern])
                if pattern == ANY && call.args.iter().last().and_then(Expression::as_str).is_none() =>
            {
                self.references.lists_any_folder = true;
            }
            ("fileexists", [path])
                if [MODULE, ROOT].iter().any(|start| *path == format!("{start}/{ANY}")) =>
            {
                self.references.lists_any_folder = true;
            }
            ("fileset", [folder, pattern]) => {
                self.references.add_named(&format!("{folder}/{pattern}"), Naming::Lists)
            }
            ("fileexists", [path]) => self.references.add_named(path, Naming::Lists),
            (_, [path, ..]) if name.starts_with("file") || name == "templatefile" => {
                self.references.add_named(path, self.naming)
            }
            _ => {}
        }
        match (name, arguments.as_slice()) {
            ("abspath" | "pathexpand", [path]) => return path.clone(),
            ("dirname", [path]) => return format!("{path}/.."),
            ("basename", _) => {}
            ("fileset", [folder, pattern]) if climbs(pattern) => {
                self.references.add(&format!("{folder}/{pattern}"), Usage::Read);
                self.references.is_open = true;
            }
            (name, [path, rest @ ..]) if name.starts_with("file") || name == "templatefile" => {
                self.references.add(path, Usage::Read);
                rest.iter().for_each(|text| self.note(text));
            }
            ("format", [form, rest @ ..]) if form.matches("%s").count() == rest.len() => {
                return rest.iter().fold(form.clone(), |form, argument| form.replacen("%s", argument, 1));
            }
            _ => {
                // Such a function can cut a parent folder out of an absolute path.
                self.references.is_open |= arguments.iter().any(|text| text == MODULE || text == ROOT);
                arguments.iter().for_each(|text| self.note(text));
            }
        }
        ANY.to_owned()
    }
}
