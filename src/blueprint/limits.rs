//! What a blueprint needs and kedge lacks. Each thing is told once, with every place that needs it.

use indexmap::IndexMap;

use crate::model::{Error, Span};

/// One thing that a blueprint needs and kedge lacks, with advice on what to do.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Limit {
    pub message: String,
    pub help: &'static str,
}

impl Limit {
    /// `what` is a noun: "the node type `X`".
    pub fn unsupported(what: impl std::fmt::Display, help: &'static str) -> Self {
        Self { message: format!("kedge does not support {what}"), help }
    }

    pub fn plugin(name: &str) -> Self {
        let help = "add it with `kedge plugins upload PATH_OR_URL`, and import it as `plugin:PACKAGE`";
        Self { message: format!("the plugin `{name}` is not uploaded"), help }
    }
}

/// Collects what a blueprint needs and kedge lacks, each with the places that need it.
#[derive(Default)]
pub struct Limits(IndexMap<Limit, Places>);

#[derive(Default)]
struct Places {
    import: Option<Span>,
    /// By what messages call them: "node `web`".
    users: IndexMap<String, Option<Span>>,
}

impl Limits {
    pub fn add_import(&mut self, limit: Limit, span: Option<&Span>) {
        let places = self.0.entry(limit).or_default();
        places.import = places.import.take().or_else(|| span.cloned());
    }

    /// Only a user's first place is kept.
    pub fn add_use(&mut self, limit: Limit, user: &str, span: Option<&Span>) {
        self.0.entry(limit).or_default().users.entry(user.to_owned()).or_insert_with(|| span.cloned());
    }

    pub fn into_errors(self) -> impl Iterator<Item = Error> {
        self.0.into_iter().map(|(limit, places)| places.shown_in(Error::new(limit.message)).help(limit.help))
    }
}

impl Places {
    /// One place is quoted. The users get a line each, since there may be dozens.
    fn shown_in(self, error: Error) -> Error {
        let error = match (&self.import, self.users.first()) {
            (None, Some((_, span))) => error.at(span.as_ref(), "needed here"),
            (import, _) => error.at(import.as_ref(), "imported here"),
        };
        let line = |(user, span): (&String, &Option<Span>)| match span {
            Some(span) => format!("{span}: {user}"),
            None => user.clone(),
        };
        let lines: Vec<String> = self.users.iter().map(line).collect();
        if lines.is_empty() { error } else { error.detail(lines.join("\n")) }
    }
}
