//! Tokens, triggers, workers and the audit trail.

use super::{Table, rows};
use crate::api::access::{AuditEntry, CreatedToken, CreatedTrigger, Token, Worker};
use crate::api::{Row, ToRow};
use crate::client::Call;
use crate::manager::{NewToken, NewTrigger};
use crate::model::Role::{Admin, Viewer};

pub const ALL: Table = &[
    &CREATE_TOKEN,
    &WITHDRAW_TOKEN,
    &TOKENS,
    &REVOKE_TOKEN,
    &CREATE_TRIGGER,
    &TRIGGERS,
    &DELETE_TRIGGER,
    &WORKERS,
    &AUDIT,
];

pub const CREATE_TOKEN: Call<NewToken, Row> = Call::changes("tokens.create", Admin, |caller, new| {
    let (token, value) = caller.tokens().create(new)?;
    Ok(CreatedToken { token: token.into(), value }.to_row())
});

/// Takes the token's value, which only its maker has.
pub const WITHDRAW_TOKEN: Call<String, ()> =
    Call::changes("tokens.withdraw", Admin, |caller, value| caller.tokens().withdraw(&value));

pub const TOKENS: Call<(), Vec<Row>> = Call::reads("tokens.list", Admin, |caller, ()| {
    Ok(rows(caller.tokens().list()?.into_iter().map(Token::from)))
});

pub const REVOKE_TOKEN: Call<String, Row> = Call::changes("tokens.revoke", Admin, |caller, name| {
    Ok(Token::from(caller.tokens().revoke(&name)?).to_row())
});

pub const CREATE_TRIGGER: Call<NewTrigger, Row> = Call::changes("triggers.create", Admin, |caller, new| {
    let trigger = caller.triggers().create(new)?;
    Ok(CreatedTrigger { secret: trigger.secret.clone(), trigger: caller.triggers().describe(trigger)? }
        .to_row())
});

pub const TRIGGERS: Call<(), Vec<Row>> =
    Call::reads("triggers.list", Viewer, |caller, ()| caller.triggers().describe_all().map(rows));

pub const DELETE_TRIGGER: Call<String, ()> =
    Call::changes("triggers.delete", Admin, |caller, name| caller.triggers().delete(&name));

pub const WORKERS: Call<(), Vec<Row>> = Call::reads("workers.list", Viewer, |caller, ()| {
    Ok(rows(caller.workers().list()?.into_iter().map(Worker::from)))
});

pub const AUDIT: Call<(), Vec<Row>> = Call::reads("audit.list", Viewer, |caller, ()| {
    Ok(rows(caller.audit_trail()?.into_iter().map(AuditEntry::from)))
});
