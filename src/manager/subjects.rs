//! A small type for each subject. It borrows the manager, and reaches the store and the other subjects through that.

use std::ops::Deref;

use super::Manager;

macro_rules! subjects {
    ($($(#[$doc:meta])* $method:ident: $name:ident,)*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Copy)]
            pub struct $name<'a>(&'a Manager);

            impl Deref for $name<'_> {
                type Target = Manager;

                fn deref(&self) -> &Manager {
                    self.0
                }
            }
        )*

        impl Manager {
            $(pub fn $method(&self) -> $name<'_> {
                $name(self)
            })*
        }
    };
}

subjects! {
    /// Checks, stores and reads blueprints.
    blueprints: Blueprints,
    /// Keeps the Python plugins that blueprints import.
    plugins: Plugins,
    /// Takes over root modules and Terragrunt units that were applied by hand.
    adoptions: Adoptions,
    /// Creates, reads and deletes deployments.
    deployments: Deployments,
    /// Finds the deployments that Components have made, and leaves their changes to the parent.
    components: Components,
    /// Reads nodes and their instances, and edits runtime properties.
    instances: Instances,
    /// Reads and replaces the versions of a node's state.
    states: States,
    /// Starts, runs, resumes and cancels executions, and recovers those that were interrupted.
    executions: Executions,
    /// Lets one run at a time hold a deployment.
    locks: Locks,
    /// Starts updates, plans and rollbacks, and keeps the revisions.
    changes: Changes,
    /// Reads saved plans, decides on them, and starts to apply one.
    plans: Plans,
    /// Checks deployments for drift, and reads what the checks found.
    drift: DriftChecks,
    /// Delivers drift alerts to the home's webhooks.
    alerts: Alerts,
    /// Keeps schedules, and turns their occurrences into executions.
    schedules: Schedules,
    /// Keeps the secrets that `get_secret` reads.
    secrets: Secrets,
    /// Keeps the server's tokens, and the logins to its console.
    tokens: Tokens,
    /// Holds scoped tokens to their scopes.
    scopes: Scopes,
    /// Keeps the triggers that a git host's push fires.
    triggers: Triggers,
    /// Hands operations to workers, and passes their messages on.
    workers: Workers,
}
