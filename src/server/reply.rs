//! What a handler gives back.

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use serde::Serialize;

use crate::model::{Context, Error, ErrorKind, Reason};

pub type Answer<T = Response> = Result<T, Failure>;

pub struct Failure {
    pub status: StatusCode,
    /// Cloudify's `error_code`, where it has one.
    pub code: &'static str,
    pub message: String,
}

impl Failure {
    pub fn new(status: StatusCode, code: &'static str, message: impl Into<String>) -> Self {
        Self { status, code, message: message.into() }
    }

    pub fn bad_request(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad_parameters_error", message)
    }

    pub fn unauthorized(message: impl Into<String>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, "unauthorized_error", message)
    }

    pub fn forbidden(message: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden_error", message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, "not_found_error", message)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let (status, code) = match error.kind {
            ErrorKind::Internal => (StatusCode::INTERNAL_SERVER_ERROR, "internal_server_error"),
            ErrorKind::Denied => (StatusCode::FORBIDDEN, "forbidden_error"),
            _ if let Some(reason) = error.reason => (StatusCode::BAD_REQUEST, code_of(reason)),
            ErrorKind::NotFound => (StatusCode::NOT_FOUND, "not_found_error"),
            ErrorKind::Conflict => (StatusCode::CONFLICT, "conflict_error"),
            ErrorKind::Stale => (StatusCode::CONFLICT, "stale_plan_error"),
            ErrorKind::NeedsApproval => (StatusCode::CONFLICT, "approval_required_error"),
            ErrorKind::Busy => (StatusCode::BAD_REQUEST, "existing_running_execution_error"),
            _ => (StatusCode::BAD_REQUEST, "bad_parameters_error"),
        };
        Self::new(status, code, error.to_string())
    }
}

fn code_of(reason: Reason) -> &'static str {
    match reason {
        Reason::InvalidBlueprint => "invalid_blueprint_error",
        Reason::MissingInput => "missing_required_deployment_input_error",
        Reason::UnknownInput => "unknown_deployment_input_error",
        Reason::UnknownSecret => "unknown_deployment_secret_error",
        Reason::BrokenConstraint => "constraint_error",
        Reason::UnknownWorkflow => "nonexistent_workflow_error",
        Reason::UnavailableWorkflow => "unavailable_workflow_error",
        Reason::WrongParameters => "illegal_execution_parameters_error",
        Reason::InUse => "dependent_exists_error",
    }
}

/// Left at 200, its status becomes the route's.
pub fn bytes(media_type: &'static str, content: impl Into<Body>) -> Answer {
    let mut response = Response::new(content.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    Ok(response)
}

pub fn json(content: &impl Serialize) -> Answer {
    bytes("application/json", serde_json::to_vec(content).context(|| "cannot write the reply")?)
}
