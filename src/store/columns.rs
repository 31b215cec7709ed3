//! How the model's types are written in plain columns.

use jiff::Timestamp;
use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::{BlobId, DeploymentKey};

/// A value as JSON text.
pub struct Json<T>(pub T);

/// An enum's variant by its name.
pub struct Name<T>(pub T);

pub struct Time(pub Timestamp);

impl Time {
    pub fn now() -> Self {
        Self(Timestamp::now())
    }
}

fn unwritable(cause: serde_json::Error) -> rusqlite::Error {
    rusqlite::Error::ToSqlConversionFailure(cause.into())
}

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        serde_json::to_string(&self.0).map_err(unwritable)?.to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

impl<T: Serialize> ToSql for Name<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let name = serde_json::to_value(&self.0).and_then(serde_json::from_value::<String>);
        name.map_err(unwritable)?.to_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Name<T> {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        serde_json::from_value(value.as_str()?.into()).map(Self).map_err(FromSqlError::other)
    }
}

impl ToSql for Time {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.as_millisecond().to_sql(column)
    }
}

impl FromSql for Time {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Timestamp::from_millisecond(value.as_i64()?).map(Self).map_err(FromSqlError::other)
    }
}

impl ToSql for BlobId {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(column)
    }
}

impl FromSql for BlobId {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        String::column_result(value).map(Self)
    }
}

impl ToSql for DeploymentKey {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        self.0.to_sql(column)
    }
}

impl FromSql for DeploymentKey {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        value.as_i64().map(Self)
    }
}
