//! The versions of the language, `cloudify_dsl_1_0` to `cloudify_dsl_1_5`.

use std::fmt;

use super::problems::shown;
use crate::model::{Error, Result, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Version {
    V1_0,
    V1_1,
    V1_2,
    V1_3,
    V1_4,
    V1_5,
}

impl Version {
    pub const KEY: &str = "tosca_definitions_version";
    pub const NEWEST: Self = Self::V1_5;
    const ALL: [Self; 6] = [Self::V1_0, Self::V1_1, Self::V1_2, Self::V1_3, Self::V1_4, Self::V1_5];

    pub fn read(value: &Value) -> Result<Self> {
        let written = value.as_str().unwrap_or_default();
        Self::ALL.into_iter().find(|version| version.to_string() == written).ok_or_else(|| {
            Error::new(format!("{} is not a version of Cloudify's language", shown(value)))
                .at(value.span.as_ref(), "unknown version")
                .help(format!("the versions are `{}` to `{}`", Self::V1_0, Self::NEWEST))
        })
    }

    /// As in `1_4`.
    pub fn short(self) -> String {
        format!("1_{}", self as u8)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cloudify_dsl_{}", self.short())
    }
}
