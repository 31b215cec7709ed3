//! `policy_types`, `policy_triggers` and a group's own `policies`: Cloudify's reactions to metrics.
//!
//! They are checked, so that a blueprint gets Cloudify's verdict, but nothing here acts on them.

use indexmap::IndexMap;

use crate::blueprint::reader::Record;
use crate::blueprint::schema::{DataTypes, Fitting, Schema, read_schema};

pub struct Monitoring<'a> {
    policies: Kind<'a>,
    triggers: Kind<'a>,
}

struct Kind<'a> {
    noun: &'static str,
    /// The key under which a type declares its settings, and a use gives them.
    settings: &'static str,
    types: IndexMap<String, Schema>,
    data_types: &'a DataTypes,
}

impl<'a> Monitoring<'a> {
    pub fn read(document: &Record, data_types: &'a DataTypes) -> Self {
        Self {
            policies: Kind::read(document, "policy_types", "policy type", "properties", data_types),
            triggers: Kind::read(document, "policy_triggers", "trigger type", "parameters", data_types),
        }
    }

    /// Checks the policies of a group, and says whether it has any.
    pub fn check_policies(&self, group: &Record) -> bool {
        let policies = group.entries("policies");
        for (name, value) in &policies {
            let policy = group.reader.definition("policy", name, value, &["type", "properties", "triggers"]);
            self.policies.check(&policy);
            for (name, value) in policy.entries("triggers") {
                self.triggers.check(&group.reader.definition(
                    "trigger",
                    name,
                    value,
                    &["type", "parameters"],
                ));
            }
        }
        !policies.is_empty()
    }
}

impl<'a> Kind<'a> {
    fn read(
        document: &Record,
        section: &str,
        noun: &'static str,
        settings: &'static str,
        data_types: &'a DataTypes,
    ) -> Self {
        let types = document.entries(section).into_iter().map(|(name, value)| {
            let definition = document.reader.definition(noun, name, value, &["source", settings]);
            definition.require("source");
            definition.text("source");
            (name.text.clone(), read_schema(&definition, settings, Schema::default(), data_types))
        });
        Self { noun, settings, types: types.collect(), data_types }
    }

    fn check(&self, user: &Record) {
        user.require("type");
        let (given, problems) = (user.map(self.settings), user.reader.problems);
        let Some(name) = user.name("type") else { return };
        if let Some(schema) = self.types.get(name.text) {
            let fitting = Fitting { what: &user.what, data_types: self.data_types, problems, partial: false };
            fitting.properties(given, schema, user.span);
        } else {
            let message =
                format!("{} needs the {} `{}`, which is not defined", user.what, self.noun, name.text);
            let known = self.types.keys().map(String::as_str);
            problems.add_unknown(message, name.text, name.span, known, &format!("{}s", self.noun));
        }
    }
}
