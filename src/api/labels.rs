//! Rules that choose deployments by their labels, as `cfy` writes them and as it sends them.

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A request for the deployments that pass every rule.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SearchDeployments {
    pub filter_rules: Vec<LabelRule>,
}

/// A request that replaces all labels of a deployment.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(extend("required" = ["labels"]))]
pub struct SetLabels {
    pub labels: Vec<serde_json::Value>,
}

/// A test of the values that one key has.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct LabelRule {
    key: String,
    #[serde(default)]
    values: Vec<String>,
    operator: Operator,
    #[serde(rename = "type")]
    _kind: Kind,
}

/// Cloudify also has rules on attributes, which are refused by this.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Kind {
    Label,
}

#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(inline)]
enum Operator {
    AnyOf,
    NotAnyOf,
    IsNot,
    IsNull,
    IsNotNull,
}

impl LabelRule {
    /// `cfy` sends every key in lower case.
    pub fn holds_for(&self, labels: &[(String, String)]) -> bool {
        let own = labels.iter().filter(|(key, _)| key.to_lowercase() == self.key.to_lowercase());
        let mut are_named = own.map(|(_, value)| self.values.contains(value));
        match self.operator {
            Operator::AnyOf => are_named.any(|is_named| is_named),
            Operator::NotAnyOf => are_named.any(|is_named| !is_named),
            Operator::IsNot => are_named.all(|is_named| !is_named),
            Operator::IsNull => are_named.count() == 0,
            Operator::IsNotNull => are_named.count() > 0,
        }
    }

    /// Writes the rule that chooses those with this label.
    pub fn text_for(key: &str, value: &str) -> String {
        format!("{key}=[{}]", value.replace(',', "\\,"))
    }
}

impl FromStr for LabelRule {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let signs = [
            ("!=", Operator::NotAnyOf),
            ("=", Operator::AnyOf),
            (" is-not ", Operator::IsNot),
            (" is null", Operator::IsNull),
            (" is not null", Operator::IsNotNull),
        ];
        let splits =
            signs.into_iter().filter_map(|(sign, operator)| Some((text.split_once(sign)?, operator)));
        let ((key, rest), operator) = splits
            .min_by_key(|((key, _), _)| key.len())
            .filter(|((key, rest), operator)| {
                !key.trim().is_empty() && rest.is_empty() == matches!(operator, Operator::IsNull | Operator::IsNotNull)
            })
            .ok_or("write a rule as KEY=VALUE, KEY!=VALUE, KEY=[A,B], `KEY is-not VALUE`, `KEY is null` or `KEY is not null`")?;
        let rest = rest.trim().replace("\\,", "\0");
        let list = rest.strip_prefix('[').and_then(|inner| inner.strip_suffix(']'));
        let values = list.map_or(vec![&*rest], |list| list.split(',').collect());
        let values = values.iter().map(|value| value.trim().replace('\0', ",").replace("\\:", ":")).collect();
        Ok(Self { key: key.trim().to_owned(), values, operator, _kind: Kind::Label })
    }
}

#[cfg(test)]
mod tests {
    use super::LabelRule;

    #[test]
    fn each_rule_chooses_by_the_values_of_its_key() {
        let labels = [("Env", "prod"), ("Env", "eu"), ("note", "a,b!=c")]
            .map(|(key, value)| (key.into(), value.into()));
        for (text, holds) in [
            ("env=prod", true),
            ("env=pro", false),
            ("env=[test, eu]", true),
            ("env!=prod", true),
            ("env!=[prod,eu]", false),
            ("team!=web", false),
            ("team is-not web", true),
            ("env is-not prod", false),
            ("team is null", true),
            ("env is not null", true),
            (&LabelRule::text_for("note", "a,b!=c"), true),
        ] {
            assert_eq!(text.parse::<LabelRule>().unwrap().holds_for(&labels), holds, "{text}");
        }
        for text in ["env", "env:prod", "=prod", "env=", "env is null x"] {
            assert!(text.parse::<LabelRule>().is_err(), "{text}");
        }
    }
}
