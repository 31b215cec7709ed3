//! Tells the values that must not be written into a blueprint, which is kept in git.

use crate::blueprint::Call;
use crate::model::{Data, Secrets, Value, without_password};

const LOGIN_WORDS: [&str; 12] = [
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "credential",
    "apikey",
    "appkey",
    "accesskey",
    "privatekey",
    "encryptionkey",
    "connstr",
];
/// Such a value only says where a secret is.
const POINTER_ENDINGS: [&str; 6] = ["name", "arn", "path", "file", "suffix", "validation"];
/// A shorter value would be found in many others by chance.
const SHORTEST_LEARNT: usize = 5;

pub fn is_login_name(name: &str) -> bool {
    let name = name.to_lowercase();
    let letters: String = name.chars().filter(char::is_ascii_alphanumeric).collect();
    let is_short_form =
        name.rsplit(['_', '-']).next().is_some_and(|last| ["pass", "pwd", "pw"].contains(&last));
    (LOGIN_WORDS.iter().any(|word| letters.contains(word)) || is_short_form)
        && !POINTER_ENDINGS.iter().any(|ending| letters.ends_with(ending))
}

/// Yields what the lines of a configuration file or a connection string set under a login's name, or under any name.
fn logins_in(text: &str, is_any_name: bool) -> impl Iterator<Item = &str> {
    text.split(['\n', ',', ';', '{', '&']).filter_map(move |part| {
        let (name, value) = part.split_once(['=', ':'])?;
        let value = value.trim().trim_end_matches(['}', ' ']);
        let is_reference =
            ["var.", "local.", "data.", "true", "false"].iter().any(|own| value.starts_with(own));
        ((is_any_name || is_login_name(name.trim().trim_matches('"'))) && value.len() > 2 && !is_reference)
            .then(|| value.trim_matches(['"', '\'']))
    })
}

/// Learns the logins in a file that a configuration may read its values from.
pub fn learn(file_name: &str, text: &str, known: &mut Secrets) {
    let is_secret_file = is_login_name(file_name.split('.').next().unwrap_or_default());
    let values = logins_in(text, is_secret_file)
        .filter(|value| value.len() >= SHORTEST_LEARNT && !value.contains(['$', '(']));
    values.for_each(|value| known.learn(&Value::from(value).into_secret()));
}

/// Marks the texts in `value` that are secret by their name or their form, or that hold one of `known`.
pub fn mark(name: &str, value: &mut Value, is_sensitive: bool, known: &Secrets) {
    let is_login = is_sensitive || is_login_name(name);
    if Call::of(value).is_some_and(|call| call.name != "concat") {
        return;
    }
    match &mut value.data {
        Data::Text(text) => {
            value.secret = !text.is_empty()
                && (is_login
                    || text.contains("PRIVATE KEY")
                    || text.split([' ', '"', '\n']).any(|word| without_password(word) != word)
                    || logins_in(text, false).next().is_some()
                    || known.redact(text) != *text);
        }
        Data::Map(entries) => {
            // As in a container's environment: `{name = "DB_PASSWORD", value = "..."}`.
            let is_named =
                ["name", "key"].iter().filter_map(|own| entries.get(own)?.as_str()).any(is_login_name);
            let is_login = is_login || (is_named && entries.contains("value"));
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
            ("apiKey", json!("x"), true),
            ("conn", json!("Server=a;User Id=sa;Password=abc;"), true),
            ("envs", json!([{"name": "DB_PASSWORD", "value": "x"}]), true),
            ("policy", json!(r#"{"Action": "secretsmanager:GetSecretValue"}"#), false),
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
