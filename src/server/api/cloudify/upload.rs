//! Reads the form that a blueprint is uploaded in.

use std::convert::Infallible;

use axum::body::Bytes;
use futures_util::{FutureExt, stream};
use percent_encoding::percent_decode_str;

use super::common::{read_labels, refuse_flag, visibility_or_usual};
use crate::api::blueprints::UploadParams;
use crate::manager::Upload;
use crate::server::api::request::read_object;
use crate::server::call::{Call, read_checked};
use crate::server::reply::{Answer, Failure};
use crate::server::schema::Schema;

pub const MEDIA_TYPE: &str = "multipart/form-data";
pub const LARGEST: usize = 256 << 20;

#[derive(Default)]
struct Form {
    params: Option<Bytes>,
    archive: Option<Bytes>,
}

/// With no archive, the upload's location is a URL.
pub fn read(call: &Call) -> Answer<(Upload, Option<Bytes>)> {
    let Form { params, archive } = form(call)?;
    let (params, schema) = (params.as_deref().unwrap_or(b"{}"), Schema::of::<UploadParams>());
    let params: UploadParams = read_checked(&read_object("the part `params`", params, &schema)?)?;
    refuse_flag(params.skip_execution, "skip_execution", "leave it out: a blueprint is always checked")?;
    let location = match (params.blueprint_archive_url.as_deref(), &archive) {
        (Some(url), None) => url,
        (None, Some(_)) => "blueprint_archive",
        _ => {
            return Err(Failure::bad_request(
                "send either the part `blueprint_archive`, or a `blueprint_archive_url` in `params`",
            ));
        }
    };
    let main_file = params.application_file_name.as_deref();
    let upload = Upload {
        location: location.to_owned(),
        main_file: main_file.map(|name| percent_decode_str(name).decode_utf8_lossy().into_owned()),
        id: Some(call.segment("id").to_owned()),
        labels: read_labels(&params.labels)?,
        visibility: visibility_or_usual(params.visibility.as_deref())?,
        packed: None,
    };
    Ok((upload, archive))
}

fn form(call: &Call) -> Answer<Form> {
    let malformed = |cause: multer::Error| {
        Failure::bad_request(format!(
            "the body must be {MEDIA_TYPE}, with the parts `params` and `blueprint_archive`: {cause}"
        ))
    };
    let boundary =
        multer::parse_boundary(call.header("content-type").unwrap_or_default()).map_err(malformed)?;
    let mut parts = multer::Multipart::new(stream::iter([Ok::<_, Infallible>(call.body.clone())]), boundary);
    let read = async {
        let mut form = Form::default();
        while let Some(part) = parts.next_field().await.map_err(malformed)? {
            let slot = match part.name().unwrap_or_default() {
                "params" if form.params.is_none() => &mut form.params,
                "blueprint_archive" if form.archive.is_none() => &mut form.archive,
                other => {
                    return Err(Failure::bad_request(format!(
                        "the part `{other}` is not supported here\nhelp: send `params` and `blueprint_archive`, once each"
                    )));
                }
            };
            *slot = Some(part.bytes().await.map_err(malformed)?);
        }
        Ok(form)
    };
    // The whole body is here, so the reader could wait only for an end that is missing.
    read.now_or_never().unwrap_or_else(|| Err(malformed(multer::Error::IncompleteStream)))
}
