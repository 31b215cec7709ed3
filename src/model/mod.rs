//! The vocabulary that every other folder shares. Nothing here imports from the rest of the crate.

mod error;
mod mask;
mod span;
mod suggest;
mod value;

pub use error::{Context, Diagnostic, Error, ErrorKind, Result};
pub use mask::{MASK, Secrets, without_password};
pub use span::{SourceFile, Span};
pub use suggest::{closest, listing, suggestion};
pub use value::{Data, Integer, Key, Map, Reveal, Value};
