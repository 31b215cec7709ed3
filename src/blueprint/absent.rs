//! Plugins that a blueprint imports and kedge has no definitions for.
//!
//! The names that they would define are unknown, but no mistakes. Each is put down to its plugin, so
//! that loading can go on, and tell all that the blueprint needs at once.

use indexmap::IndexSet;

use super::imports::{DELIMITER, UTILITIES_PLUGIN};
use super::limits::{Limit, Limits};
use super::reader::Name;
use crate::model::{Error, Span, closest};

/// The types of the utilities plugin, other than its keys.
const UTILITIES: [&str; 29] = [
    "cloudify.datatypes.Deployment",
    "cloudify.datatypes.DeploymentProxy",
    "cloudify.datatypes.File",
    "cloudify.datatypes.Node",
    "cloudify.datatypes.NodeInstance",
    "cloudify.datatypes.NodeInstanceProxy",
    "cloudify.datatypes.ftp_auth",
    "cloudify.datatypes.terminal_auth",
    "cloudify.nodes.CloudInit.CloudConfig",
    "cloudify.nodes.ConfigurationLoader",
    "cloudify.nodes.DeploymentProxy",
    "cloudify.nodes.File",
    "cloudify.nodes.NodeInstanceProxy",
    "cloudify.nodes.ftp",
    "cloudify.nodes.resources.List",
    "cloudify.nodes.resources.ListItem",
    "cloudify.nodes.resources.ModifiedIso",
    "cloudify.nodes.rest.BunchRequests",
    "cloudify.nodes.rest.Requests",
    "cloudify.nodes.secrets.Reader",
    "cloudify.nodes.secrets.Writer",
    "cloudify.nodes.terminal.Raw",
    "cloudify.relationships.load_from_config",
    "cloudify.relationships.resources.reserve_list_item",
    "cloudify.rest.BunchRequests",
    "cloudify.rest.Requests",
    "cloudify.terminal.raw",
    "configuration_loader",
    "load_from_config",
];

#[derive(Default)]
pub struct Absent {
    plugins: IndexSet<String>,
    limits: Limits,
    met: usize,
}

impl Absent {
    pub fn add_plugin(&mut self, name: &str, import: Option<&Span>) {
        self.plugins.insert(name.to_owned());
        self.limits.add_import(Limit::plugin(name), import);
        self.met += 1;
    }

    /// Whether `name`, which is not among the `known`, is a type or a function that kedge lacks. If so, it is noted.
    pub fn explains<'a>(&mut self, name: Name, user: &str, known: impl IntoIterator<Item = &'a str>) -> bool {
        let plain = name.text.rsplit(DELIMITER).next().unwrap_or_default();
        let (limit, user) = if UTILITIES.contains(&plain) {
            (Limit::plugin(UTILITIES_PLUGIN), format!("{user} needs `{plain}`"))
        } else if let Some(plugin) = self.plugins.iter().find(|plugin| is_named_after(plain, plugin)) {
            (Limit::plugin(plugin), user.to_owned())
        } else if !self.plugins.is_empty()
            && plain.split('.').count() > 2
            && closest(name.text, known).is_none()
        {
            let message =
                "some names are not defined, and may be from a plugin that is not uploaded".to_owned();
            (
                Limit { message, help: "if one is not, check its spelling" },
                format!("{user} needs `{}`", name.text),
            )
        } else {
            return false;
        };
        self.limits.add_use(limit, &user, name.span);
        self.met += 1;
        true
    }

    /// How often something absent was met, repeats included.
    pub fn count(&self) -> usize {
        self.met
    }

    pub fn into_errors(self) -> impl Iterator<Item = Error> {
        self.limits.into_errors()
    }
}

/// `cloudify-aws-plugin` has `cloudify.nodes.aws.ec2.Vpc`, and `aws.cloudify_aws.ec2.resources.vpc.create`.
fn is_named_after(name: &str, plugin: &str) -> bool {
    let subject = plugin.trim_start_matches("cloudify-").trim_end_matches("-plugin").replace('-', "_");
    name.contains('.') && name.split('.').any(|word| word.eq_ignore_ascii_case(&subject))
}
