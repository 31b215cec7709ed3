//! Talks to AWS, or to what stands in for it: finds credentials, assumes roles and reads from S3.
//!
//! Settings come from where AWS's own tools look. A way to log in that is set up but not supported
//! is an error, since passing over it would act as somebody else.

mod ca_bundle;
mod chain;
mod metadata;
mod process;
mod request;
mod s3;
mod settings;
mod sso;
mod sts;

use std::collections::BTreeMap;
use std::fmt;

pub use aws_credential_types::Credentials;
use serde::{Deserialize, Serialize};

pub(super) use s3::{Bucket, BucketOptions};
pub use settings::is_region;

use super::Watch;
use super::login::Login;
use crate::model::Result;
use settings::AwsSettings;

/// Laid over this process's environment. `None` takes a variable away.
pub type Variables = BTreeMap<String, Option<String>>;

/// The environment variables and the role that decide which AWS credentials are used.
#[derive(Clone, Default, PartialEq)]
pub struct Identity {
    pub variables: Variables,
    pub role: Option<Role>,
}

/// It is stored as JSON: a field may be added, with a default, but never renamed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Role {
    pub arn: String,
    pub region: Option<String>,
    pub seconds: u32,
    pub external_id: Option<String>,
    pub session_name: Option<String>,
}

impl Role {
    pub const USUAL_SECONDS: u32 = 3600;
}

impl Identity {
    /// Fresh ones on each call.
    pub fn credentials(&self, watch: &dyn Watch) -> Result<Credentials> {
        self.credentials_from(None, &AwsSettings::load(&self.variables)?, watch)
    }

    /// A `login` takes the place of the chain.
    fn credentials_from(
        &self,
        login: Option<&Login>,
        settings: &AwsSettings,
        watch: &dyn Watch,
    ) -> Result<Credentials> {
        let own = match login {
            Some(login) => chain::from_login(login),
            None => chain::find(settings, watch),
        };
        match &self.role {
            Some(role) => own
                .and_then(|own| sts::assume(role, own, settings, watch))
                .map_err(|error| sts::blame(error, &role.arn)),
            None => own,
        }
    }
}

/// The variables may hold keys.
impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Identity").field("role", &self.role).finish_non_exhaustive()
    }
}

fn keys(id: &str, secret: &str, token: Option<&str>) -> Credentials {
    Credentials::new(id, secret, token.map(str::to_owned), None, "kedge")
}
