//! A route as data. The one table of them is what is served, what is guarded, and what OpenAPI describes.

use axum::http::{Method, StatusCode};

use super::call::Call;
use super::reply::Answer;
use crate::model::Role;

const USUAL_BODY: usize = 1 << 20;

/// Runs on a thread that may block.
pub type Handler = fn(&Call) -> Answer;

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Needs no token.
    Open,
    /// The handler checks a signature in place of a token.
    Signed,
    AtLeast(Role),
}

/// It decides how a caller proves who they are, and how a failure looks.
#[derive(Clone, Copy, PartialEq)]
pub enum Door {
    /// A token in a header, and JSON.
    Api,
    /// A login's cookie, forms with its CSRF token, and pages.
    Console,
}

/// Names, with commas between them. `NAME:TYPE` has a JSON type other than string, or `any`, and `NAME!` is required.
#[derive(Clone, Copy, Default)]
pub struct Fields(pub &'static str);

pub struct Field {
    pub name: &'static str,
    pub kind: &'static str,
    pub is_required: bool,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Nothing,
    Object(Fields),
    /// `{items, metadata}`. Such a route takes the parameters of `api::listing`.
    List(Fields),
    /// Of this media type.
    Bytes(&'static str),
}

#[derive(Clone)]
pub struct Route {
    pub door: Door,
    pub method: Method,
    pub path: String,
    pub access: Access,
    pub summary: &'static str,
    pub handler: Handler,
    /// An API route refuses any other parameter, and any other key of a JSON body that is not null.
    pub query: Fields,
    pub body: Shape,
    pub largest_body: usize,
    pub status: StatusCode,
    pub reply: Shape,
}

impl Fields {
    pub fn iter(self) -> impl Iterator<Item = Field> {
        self.0.split(',').map(str::trim).filter(|written| !written.is_empty()).map(|written| {
            let plain = written.trim_end_matches('!');
            let (name, kind) = plain.split_once(':').unwrap_or((plain, "string"));
            Field { name, kind, is_required: written.ends_with('!') }
        })
    }

    pub fn has(self, name: &str) -> bool {
        self.iter().any(|field| field.name == name)
    }
}

impl Route {
    /// `path` is whole, and `{NAME}` in it stands for one segment.
    pub fn new(
        door: Door,
        method: Method,
        path: &str,
        access: Access,
        summary: &'static str,
        handler: Handler,
    ) -> Self {
        Self {
            door,
            method,
            path: path.to_owned(),
            access,
            summary,
            handler,
            query: Fields::default(),
            body: Shape::Nothing,
            largest_body: USUAL_BODY,
            status: StatusCode::OK,
            reply: Shape::Nothing,
        }
    }

    pub fn query(self, fields: &'static str) -> Self {
        Self { query: Fields(fields), ..self }
    }

    pub fn takes(self, fields: &'static str) -> Self {
        Self { body: Shape::Object(Fields(fields)), ..self }
    }

    pub fn takes_bytes(self, media_type: &'static str, largest_body: usize) -> Self {
        Self { body: Shape::Bytes(media_type), largest_body, ..self }
    }

    pub fn gives(self, fields: &'static str) -> Self {
        Self { reply: Shape::Object(Fields(fields)), ..self }
    }

    pub fn lists(self, fields: &'static str) -> Self {
        Self { reply: Shape::List(Fields(fields)), ..self }
    }

    pub fn gives_bytes(self, media_type: &'static str) -> Self {
        Self { reply: Shape::Bytes(media_type), ..self }
    }

    /// Of a success, in place of 200.
    pub fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }
}
