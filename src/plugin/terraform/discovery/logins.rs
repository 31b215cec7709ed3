//! Tells the values that must not be written into a blueprint, which is kept in git.

use crate::blueprint::Call;
use crate::model::{Data, Secrets, Value, without_password};

const LOGIN_WORDS: [&str; 11] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "api_key",
    "access_key",
    "private_key",
    "encryption_key",
    "conn_str",
];
/// Such a value only says where a secret is.
const POINTER_ENDINGS: [&str; 6] = ["_name", "_arn", "_path", "_file", "_suffix", "_validation"];

pub fn is_login_name(name: &str) -> bool {
    let name = name.to_lowercase().replace('-', "_");
    (LOGIN_WORDS.iter().any(|word| name.contains(word)) || name.ends_with("_pass") || name.ends_with("_pwd"))
        && !POINTER_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// Marks the texts in `value` that are secret by their name or their form, or that hold one of `known`.
pub fn mark(name: &str, value: &mut Value, is_sensitive: bool, known: &Secrets) {
    let is_login = is_sensitive || is_login_name(name);
    if Call::of(value).is_some_and(|call| call.name != "concat") {
        return;
    }
    match &mut value.data {
        Data::Text(text) => {
            let sets_a_login = |line: &str| {
                let (name, value) = line.split_once(['=', ':']).unwrap_or_default();
                let (name, value) = (name.rsplit(['{', ',']).next().unwrap_or(name).trim(), value.trim());
                is_login_name(name.trim_matches('"'))
                    && value.len() > 2
                    && !["var.", "local.", "data.", "true", "false"].iter().any(|own| value.starts_with(own))
            };
            value.secret = !text.is_empty()
                && (is_login
                    || text.contains("PRIVATE KEY")
                    || text.split([' ', '"', '\n']).any(|word| without_password(word) != word)
                    || text.split(['\n', ',', '{']).any(sets_a_login)
                    || known.redact(text) != *text);
        }
        Data::Map(entries) => {
            let names: Vec<String> = entries.names().map(str::to_owned).collect();
            names.iter().zip(entries.values_mut()).for_each(|(name, own)| mark(name, own, is_login, known));
        }
        Data::List(items) => items.iter_mut().for_each(|item| mark("", item, is_login, known)),
        _ => value.secret = is_sensitive && !value.is_null(),
    }
    // What reads no other node is kept as one secret.
    value.secret |= value.holds_secret() && !holds_call(value);
}

pub fn holds_call(value: &Value) -> bool {
    Call::of(value).is_some() || value.children().any(holds_call)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_login_is_told_by_its_name_or_its_form() {
        for (name, value, is_secret) in [
            ("db_password", json!("x"), true),
            ("settings", json!({"user": "a", "api-key": "b"}), true),
            ("url", json!("postgres://a:b@db/x"), true),
            ("provider.tf", json!("provider \"aws\" {\n  secret_key = \"abc\"\n}"), true),
            ("provider.tf", json!("provider \"a\" { token = \"abc\" }"), true),
            (
                "provider.tf",
                json!("provider \"aws\" {\n token = var.token\n skip_credentials_validation = true\n}"),
                false,
            ),
            ("password_length", json!(16), false),
            ("secret_name", json!("db"), false),
            ("password", json!({"get_attribute": ["db", "outputs", "password", "value"]}), false),
        ] {
            let mut value = Value::from(value);
            mark(name, &mut value, false, &Secrets::default());
            assert_eq!((value.secret, value.holds_secret()), (is_secret, is_secret), "{name}");
        }
    }
}
