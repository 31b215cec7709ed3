//! Tokens, and the console's logins. Only hashes are stored.

use jiff::Timestamp;
use rusqlite::{Row, params};

use super::columns::{Json, Name, Time};
use super::{Durability, Store, execute};
use crate::model::{BlobId, Result, Role, Scope};

const SELECT: &str =
    "SELECT name, role, created_by, created_at, expires_at, revoked_at, tags, scope FROM tokens";

/// A token gives its holder a role on the server. Its value is not stored, only a hash.
#[derive(Clone)]
pub struct Token {
    pub name: String,
    pub role: Role,
    /// A worker's token may serve these tags. The list is empty until it is bound to the first that it serves.
    pub tags: Vec<String>,
    pub scope: Option<Scope>,
    pub created_by: String,
    pub created_at: Timestamp,
    pub expires_at: Option<Timestamp>,
    pub revoked_at: Option<Timestamp>,
}

impl Token {
    pub fn is_valid_at(&self, now: Timestamp) -> bool {
        self.revoked_at.is_none() && self.expires_at.is_none_or(|end| now < end)
    }
}

impl Store {
    /// Returns false if a token has, or has had, the name.
    pub fn add_token(&self, token: &Token, hash: &BlobId) -> Result<bool> {
        let sql =
            "INSERT OR IGNORE INTO tokens (name, hash, role, created_by, created_at, expires_at, tags, scope)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)";
        let (at, end) = (Time(token.created_at), token.expires_at.map(Time));
        let values = params![
            token.name,
            hash,
            Name(token.role),
            token.created_by,
            at,
            end,
            Json(&token.tags),
            Json(&token.scope)
        ];
        self.write(Durability::Synced, |db| Ok(execute(db, sql, values)? > 0))
    }

    /// Does nothing to one that has tags.
    pub fn bind_token(&self, name: &str, tags: &[String]) -> Result<()> {
        let sql = "UPDATE tokens SET tags = ?2 WHERE name = ?1 AND tags = '[]'";
        self.write(Durability::Synced, |db| execute(db, sql, params![name, Json(tags)]).map(drop))
    }

    pub fn revoke_token(&self, name: &str) -> Result<()> {
        let sql = "UPDATE tokens SET revoked_at = ?2 WHERE name = ?1 AND revoked_at IS NULL";
        self.write(Durability::Synced, |db| execute(db, sql, params![name, Time::now()]).map(drop))
    }

    pub fn delete_token(&self, name: &str) -> Result<()> {
        self.write(Durability::Synced, |db| {
            execute(db, "DELETE FROM tokens WHERE name = ?1", [name]).map(drop)
        })
    }

    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.rows(&format!("{SELECT} ORDER BY created_at, rowid"), [], read_token)
    }

    pub fn token(&self, name: &str) -> Result<Option<Token>> {
        self.row(&format!("{SELECT} WHERE name = ?1"), [name], read_token)
    }

    pub fn token_with_hash(&self, hash: &BlobId) -> Result<Option<Token>> {
        self.row(&format!("{SELECT} WHERE hash = ?1"), [hash], read_token)
    }

    pub fn add_login(&self, hash: &BlobId, token: &BlobId, expires_at: Timestamp) -> Result<()> {
        self.write(Durability::Buffered, |db| {
            execute(db, "DELETE FROM logins WHERE expires_at <= ?1", [Time::now()])?;
            execute(db, "INSERT INTO logins VALUES (?1, ?2, ?3)", params![hash, token, Time(expires_at)])
                .map(drop)
        })
    }

    pub fn token_of_login(&self, hash: &BlobId) -> Result<Option<Token>> {
        let sql =
            format!("{SELECT} WHERE hash = (SELECT token FROM logins WHERE hash = ?1 AND expires_at > ?2)");
        self.row(&sql, params![hash, Time::now()], read_token)
    }

    pub fn delete_login(&self, hash: &BlobId) -> Result<()> {
        self.write(Durability::Synced, |db| {
            execute(db, "DELETE FROM logins WHERE hash = ?1", [hash]).map(drop)
        })
    }
}

fn read_token(row: &Row) -> Result<Token> {
    let time = |column| row.get::<_, Option<Time>>(column).map(|time| time.map(|time| time.0));
    Ok(Token {
        name: row.get(0)?,
        role: row.get::<_, Name<_>>(1)?.0,
        tags: row.get::<_, Json<_>>(6)?.0,
        scope: row.get::<_, Json<_>>(7)?.0,
        created_by: row.get(2)?,
        created_at: row.get::<_, Time>(3)?.0,
        expires_at: time(4)?,
        revoked_at: time(5)?,
    })
}
