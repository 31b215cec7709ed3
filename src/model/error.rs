//! Errors as data: what went wrong, where, and what to do. Only the front doors print them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Span, suggestion};

/// The result of anything in kedge that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// One problem: what is wrong, where it is, and what to do about it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Diagnostic {
    pub message: String,
    /// Places in the user's files, each with a few words. The first is the main one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<(Span, String)>,
    /// Another program's own words, such as the engine's diagnostic.
    pub detail: Option<String>,
    pub help: Vec<String>,
}

/// The class of an error, which decides what a caller does next.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    Failed,
    NotFound,
    /// The name is already taken.
    Conflict,
    /// The fault is not the caller's.
    Internal,
    /// The server does not take the token, or not for this.
    Denied,
    /// A command has lost its server, which may be going on with what it was asked.
    Disconnected,
    /// The server no longer knows what a command has asked of it, as after a restart.
    Forgotten,
    /// Trying again may work, and does no harm.
    Transient,
    /// Trying again may work, but is done only if the user asks for retries.
    Repeatable,
    /// The operation itself has asked to be tried again, and may have said how soon.
    RetryAsked {
        after_millis: Option<u64>,
    },
    /// The operation reads a value of another node that is not there now.
    LacksUpstream,
    /// Another run is in the way.
    Busy,
    Cancelled,
    /// A saved plan is out of date.
    Stale,
    /// The operation would do something that the plan being applied did not show, so it has done nothing.
    Unplanned,
    /// The run has saved a plan, and goes no further until somebody approves or rejects it.
    NeedsApproval,
    /// A command that the user has given the engine has ended with this code, and has said why itself.
    Exited {
        code: u8,
    },
}

/// Why a request is refused, where a client tells that apart from other refusals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    InvalidBlueprint,
    MissingInput,
    UnknownInput,
    UnknownSecret,
    BrokenConstraint,
    UnknownWorkflow,
    UnavailableWorkflow,
    WrongParameters,
    /// Something else depends on it.
    InUse,
}

/// A failure, which holds one problem or several, and never none.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error {
    pub kind: ErrorKind,
    #[serde(skip)]
    pub reason: Option<Reason>,
    diagnostics: Vec<Diagnostic>,
}

impl Error {
    pub fn new(message: impl Into<String>) -> Self {
        let diagnostic =
            Diagnostic { message: message.into(), labels: Vec::new(), detail: None, help: Vec::new() };
        Self { kind: ErrorKind::Failed, reason: None, diagnostics: vec![diagnostic] }
    }

    pub fn cancelled() -> Self {
        Self::new("cancelled").kind(ErrorKind::Cancelled)
    }

    /// For a thread that has panicked.
    pub fn bug() -> Self {
        Self::new("kedge has a bug")
    }

    /// `kind` is a noun, such as "deployment".
    pub fn not_found<S: AsRef<str>>(kind: &str, id: &str, known: &[S]) -> Self {
        let help = suggestion(id, known.iter().map(AsRef::as_ref), &format!("{kind}s"));
        Self::new(format!("there is no {kind} `{id}`")).kind(ErrorKind::NotFound).help(help)
    }

    /// All of `errors` as one, or `Ok` if there are none.
    pub fn all(errors: impl IntoIterator<Item = Error>) -> Result<()> {
        errors.into_iter().reduce(Self::and).map_or(Ok(()), Err)
    }

    /// Both, with the kind and the reason of the first.
    pub fn and(mut self, next: Self) -> Self {
        self.diagnostics.extend(next.diagnostics);
        self
    }

    pub fn after_first(mut self) -> Option<Self> {
        self.diagnostics.remove(0);
        (!self.diagnostics.is_empty()).then_some(self)
    }

    pub fn kind(mut self, kind: ErrorKind) -> Self {
        self.kind = kind;
        self
    }

    pub fn because(mut self, reason: Reason) -> Self {
        self.reason = Some(reason);
        self
    }

    /// Points at a place in a file. Values that were not read from one have no span.
    pub fn at(self, span: Option<&Span>, label: impl Into<String>) -> Self {
        self.amend_last(|last| last.labels.extend(span.map(|span| (span.clone(), label.into()))))
    }

    pub fn detail(self, detail: impl Into<String>) -> Self {
        self.amend_last(|last| last.detail = Some(detail.into()))
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        self.amend_last(|last| last.help.push(help.into()))
    }

    /// Puts `context: ` before every message.
    pub fn within(mut self, context: impl fmt::Display) -> Self {
        for diagnostic in &mut self.diagnostics {
            diagnostic.message = format!("{context}: {}", diagnostic.message);
        }
        self
    }

    /// Rewrites every text in the error, for example to take secrets out.
    pub fn map_text(mut self, rewrite: impl Fn(&str) -> String) -> Self {
        for Diagnostic { message, detail, help, .. } in &mut self.diagnostics {
            for text in std::iter::once(message).chain(detail).chain(help) {
                *text = rewrite(text);
            }
        }
        self
    }

    /// Leaves out what it quotes of files and of other programs.
    pub fn without_quotes(mut self) -> Self {
        self.diagnostics.iter_mut().for_each(|own| (own.labels, own.detail) = (Vec::new(), None));
        self
    }

    /// Of the first problem.
    pub fn message(&self) -> &str {
        &self.diagnostics[0].message
    }

    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.diagnostics
    }

    fn amend_last(mut self, amend: impl FnOnce(&mut Diagnostic)) -> Self {
        if let Some(last) = self.diagnostics.last_mut() {
            amend(last);
        }
        self
    }
}

/// The plain form, for events and stored executions.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, diagnostic) in self.diagnostics.iter().enumerate() {
            if position > 0 {
                writeln!(f)?;
            }
            if let Some((span, _)) = diagnostic.labels.first() {
                write!(f, "{span}: ")?;
            }
            f.write_str(&diagnostic.message)?;
            if let Some(detail) = &diagnostic.detail {
                write!(f, "\n{detail}")?;
            }
            for help in &diagnostic.help {
                write!(f, "\nhelp: {help}")?;
            }
        }
        Ok(())
    }
}

/// Turns a library's error into ours, saying what was being done.
pub trait Context<T> {
    fn context<S: fmt::Display>(self, doing: impl FnOnce() -> S) -> Result<T>;
}

impl<T, E: std::error::Error> Context<T> for Result<T, E> {
    fn context<S: fmt::Display>(self, doing: impl FnOnce() -> S) -> Result<T> {
        self.map_err(|cause| Error::new(format!("{}: {cause}", doing())))
    }
}
