//! A route as data. The one table of them is what is served, what is guarded, and what OpenAPI describes.

use std::sync::Arc;

use axum::http::{Method, StatusCode};
use schemars::JsonSchema;

use super::call::Call;
use super::reply::Answer;
use super::schema::Schema;
use crate::model::Role;

pub const USUAL_BODY: usize = 1 << 20;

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

/// The form of a body or an answer.
#[derive(Clone)]
pub enum Shape {
    Nothing,
    Object(Schema),
    /// The items of a page, and the page itself. Such a route takes the parameters of `api::lists`.
    List(Schema, Schema),
    /// The content is bytes of this media type.
    Bytes(&'static str),
}

/// One method on one path: who may call it, what it takes and gives, and its handler.
#[derive(Clone)]
pub struct Route {
    pub door: Door,
    pub method: Method,
    pub path: String,
    pub access: Access,
    pub summary: &'static str,
    pub handler: Arc<dyn Fn(&Call) -> Answer + Send + Sync>,
    /// An API route refuses any other parameter, and any other key of a JSON body that is not null.
    pub query: Schema,
    pub body: Shape,
    pub largest_body: usize,
    pub status: StatusCode,
    pub reply: Shape,
}

impl Route {
    /// `path` is whole, and `{NAME}` in it stands for one segment.
    pub fn new(
        door: Door,
        method: Method,
        path: &str,
        access: Access,
        summary: &'static str,
        handler: impl Fn(&Call) -> Answer + Send + Sync + 'static,
    ) -> Self {
        Self {
            door,
            method,
            path: path.to_owned(),
            access,
            summary,
            handler: Arc::new(handler),
            query: Schema::default(),
            body: Shape::Nothing,
            largest_body: USUAL_BODY,
            status: StatusCode::OK,
            reply: Shape::Nothing,
        }
    }

    /// The handler reads these parameters with `Call::query`.
    pub fn query<T: JsonSchema>(self) -> Self {
        Self { query: Schema::of::<T>(), ..self }
    }

    /// The handler reads this body with `Call::body`.
    pub fn takes<T: JsonSchema>(self) -> Self {
        Self { body: Shape::Object(Schema::of::<T>()), ..self }
    }

    pub fn takes_bytes(self, media_type: &'static str, largest_body: usize) -> Self {
        Self { body: Shape::Bytes(media_type), largest_body, ..self }
    }

    /// A success then has the status 201.
    pub fn creates(self) -> Self {
        self.status(StatusCode::CREATED)
    }

    pub fn status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }
}
