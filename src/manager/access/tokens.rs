//! Tokens for the server, and logins to its console.

use indexmap::IndexSet;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::calendar::{Moment, zone};
use crate::manager::Tokens;
use crate::model::{BlobId, Error, ErrorKind, Result, Role, Scope, check_id, listing};
use crate::store::Token;

pub const LOGIN_LIFE: SignedDuration = SignedDuration::from_hours(12);

/// This is a request for a token.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewToken {
    pub name: String,
    pub role: Role,
    pub deployments: Vec<String>,
    pub secrets: Vec<String>,
    pub tags: Vec<String>,
    /// A time as for a schedule, in `zone`.
    pub expires: Option<String>,
    pub zone: Option<String>,
}

const WITHDRAWAL_TIME: SignedDuration = SignedDuration::from_mins(10);
const MANAGING: &str = "manage tokens";

impl Tokens<'_> {
    /// Returns its value too, which cannot be had again.
    pub fn create(&self, new: NewToken) -> Result<(Token, String)> {
        self.scopes().check_is_unscoped(MANAGING)?;
        let (name, role, tags) = (new.name.as_str(), new.role, checked_tags(&new.tags)?);
        check_id("token", name)?;
        let scope = Scope::new(name, new.deployments, new.secrets, &tags)?;
        if role == Role::Worker && scope.is_some() {
            return Err(Error::new(
                "a worker's token is limited by its tags, and has no deployments or secrets",
            ));
        }
        if !tags.is_empty() && role != Role::Worker && !(scope.is_some() && role.covers(Role::Operator)) {
            return Err(Error::new(format!(
                "only a worker's token and a scoped operator's have tags, and this one's role is `{}`",
                role.name()
            ))
            .help(
                "leave the tags out, give it the role `worker`, or limit an operator to some deployments",
            ));
        }
        let now = Timestamp::now();
        let expires_at = new
            .expires
            .map(|text| Ok::<_, Error>(Moment::read(&text, &zone(new.zone.as_deref())?, now)?.at))
            .transpose()?;
        if expires_at.is_some_and(|end| end <= now) {
            return Err(
                Error::new("the token would have expired already").help("give a later time, such as `+90d`")
            );
        }
        let token = Token {
            name: name.to_owned(),
            role,
            tags,
            scope,
            created_by: self.user.clone(),
            created_at: now,
            expires_at,
            revoked_at: None,
        };
        let value = format!("kedge_{}", random_text()?);
        let subject =
            format!("{name} ({})", [&[role.name().to_owned()], &token.tags[..]].concat().join(", "));
        if !self.audited("token.create", subject).add_token(&token, &hash(&value))? {
            let has_ended = self.store.token(name)?.is_some_and(|other| !other.is_valid_at(now));
            let problem = match has_ended {
                true => format!("there has been a token `{name}`, and the audit trail knows it by that name"),
                false => format!("there is already a token `{name}`"),
            };
            return Err(Error::new(problem).kind(ErrorKind::Conflict).help("choose another name"));
        }
        Ok((token, value))
    }

    /// Deletes a token whose value has reached nobody. It has done nothing, so its name is free again.
    pub fn withdraw(&self, value: &str) -> Result<()> {
        let is_new =
            |own: &Token| own.created_by == self.user && Timestamp::now() < own.created_at + WITHDRAWAL_TIME;
        let token =
            self.with_value(value)?.filter(is_new).ok_or_else(|| Error::new("there is no such new token"))?;
        self.audited("token.withdraw", &token.name).delete_token(&token.name)
    }

    pub fn list(&self) -> Result<Vec<Token>> {
        self.scopes().check_is_unscoped(MANAGING).and_then(|()| self.store.tokens())
    }

    /// Revoking a token also ends its logins.
    pub fn revoke(&self, name: &str) -> Result<Token> {
        self.scopes().check_is_unscoped(MANAGING)?;
        self.audited("token.revoke", name).revoke_token(name)?;
        let mut tokens = self.list()?;
        let Some(position) = tokens.iter().position(|token| token.name == name) else {
            return Err(Error::not_found(
                "token",
                name,
                &tokens.iter().map(|own| &own.name).collect::<Vec<_>>(),
            ));
        };
        Ok(tokens.swap_remove(position))
    }

    /// Binds the user's token to `tags`, unless it has some already.
    pub(in crate::manager) fn bind(&self, tags: &[String]) -> Result<()> {
        if !self.own_tags()?.is_empty() || tags.is_empty() {
            return Ok(());
        }
        let tags = checked_tags(tags)?;
        self.audited("token.bind", format!("{} ({})", self.user, tags.join(", ")))
            .bind_token(&self.user, &tags)
    }

    /// The error is `Denied` unless the user's token has each of `tags`.
    pub(in crate::manager) fn check_may_serve(&self, tags: &[String]) -> Result<()> {
        let own = self.own_tags()?;
        let Some(other) = tags.iter().find(|tag| !own.contains(tag)) else { return Ok(()) };
        let has =
            if own.is_empty() { "has no tag yet".to_owned() } else { format!("is for {}", listing(&own)) };
        Err(Error::new(format!("the token `{}` {has}, and may not serve the tag `{other}`", self.user))
            .kind(ErrorKind::Denied)
            .help(format!(
                "make another on the server: kedge tokens create NAME --role worker --tag {}",
                tags.join(" --tag ")
            )))
    }

    fn own_tags(&self) -> Result<Vec<String>> {
        Ok(self.store.token(&self.user)?.map(|token| token.tags).unwrap_or_default())
    }

    /// Finds a token even if it has expired or been revoked.
    pub fn with_value(&self, value: &str) -> Result<Option<Token>> {
        self.store.token_with_hash(&hash(value))
    }

    /// Logs in with a token value that the caller has found valid. Returns what the browser keeps in its place.
    pub fn log_in(&self, value: &str) -> Result<String> {
        let login = random_text()?;
        self.store.add_login(&hash(&login), &hash(value), Timestamp::now() + LOGIN_LIFE).map(|()| login)
    }

    pub fn of_login(&self, login: &str) -> Result<Option<Token>> {
        Ok(self.store.token_of_login(&hash(login))?.filter(|token| token.is_valid_at(Timestamp::now())))
    }

    pub fn log_out(&self, login: &str) -> Result<()> {
        self.store.delete_login(&hash(login))
    }
}

fn checked_tags(tags: &[String]) -> Result<Vec<String>> {
    tags.iter().try_for_each(|tag| check_id("worker tag", tag))?;
    Ok(tags.iter().cloned().collect::<IndexSet<_>>().into_iter().collect())
}

/// 256 bits, so that a fast hash of it gives nothing away.
pub(super) fn random_text() -> Result<String> {
    let mut bytes = [0; 32];
    getrandom::fill(&mut bytes).map_err(|cause| Error::new(format!("cannot get random bytes: {cause}")))?;
    Ok(hex::encode(bytes))
}

fn hash(value: &str) -> BlobId {
    BlobId::of(value.as_bytes())
}
