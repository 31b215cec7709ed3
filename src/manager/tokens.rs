//! Tokens for the server, and logins to its console.

use jiff::{SignedDuration, Timestamp};

use super::Manager;
use crate::calendar::{Moment, zone};
use crate::model::{BlobId, Error, ErrorKind, Result, Role, check_id};
use crate::store::Token;

pub const LOGIN_LIFE: SignedDuration = SignedDuration::from_hours(12);

impl Manager {
    /// Returns its value too, which cannot be had again. `expires` is a time as for a schedule.
    pub fn create_token(&self, name: &str, role: Role, expires: Option<&str>) -> Result<(Token, String)> {
        check_id("token", name)?;
        let now = Timestamp::now();
        let expires_at =
            expires.map(|text| Ok::<_, Error>(Moment::read(text, &zone(None)?, now)?.at)).transpose()?;
        if expires_at.is_some_and(|end| end <= now) {
            return Err(
                Error::new("the token would have expired already").help("give a later time, such as `+90d`")
            );
        }
        let token = Token {
            name: name.to_owned(),
            role,
            created_by: self.user.clone(),
            created_at: now,
            expires_at,
            revoked_at: None,
        };
        let value = format!("kedge_{}", random_text()?);
        if !self.store.add_token(&token, &hash(&value))? {
            return Err(Error::new(format!("there is already a token `{name}`"))
                .kind(ErrorKind::Conflict)
                .help(format!("choose another name, or end that one: kedge tokens revoke {name}")));
        }
        self.audit("token.create", format!("{name} ({})", role.name()))?;
        Ok((token, value))
    }

    pub fn tokens(&self) -> Result<Vec<Token>> {
        self.store.tokens()
    }

    /// Its logins end with it.
    pub fn revoke_token(&self, name: &str) -> Result<Token> {
        self.store.revoke_token(name)?;
        let mut tokens = self.tokens()?;
        let Some(position) = tokens.iter().position(|token| token.name == name) else {
            return Err(Error::not_found(
                "token",
                name,
                &tokens.iter().map(|own| &own.name).collect::<Vec<_>>(),
            ));
        };
        self.audit("token.revoke", name).map(|()| tokens.swap_remove(position))
    }

    pub fn valid_token(&self, value: &str) -> Result<Option<Token>> {
        Ok(self.store.token_with_hash(&hash(value))?.filter(|token| token.is_valid_at(Timestamp::now())))
    }

    /// For a token's value that has been found valid. Returns what the browser keeps in its place.
    pub fn log_in(&self, value: &str) -> Result<String> {
        let login = random_text()?;
        self.store.add_login(&hash(&login), &hash(value), Timestamp::now() + LOGIN_LIFE).map(|()| login)
    }

    pub fn token_of_login(&self, login: &str) -> Result<Option<Token>> {
        Ok(self.store.token_of_login(&hash(login))?.filter(|token| token.is_valid_at(Timestamp::now())))
    }

    pub fn log_out(&self, login: &str) -> Result<()> {
        self.store.delete_login(&hash(login))
    }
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
