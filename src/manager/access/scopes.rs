//! What a scoped token may do, beyond what its store lets it reach.
//!
//! Code that runs on the server could read anything. So a token without a tag may choose no code, and a deployment that
//! has run the code of a token with a tag is bound to that token's scope and workers, whoever runs it later.

use std::sync::Arc;

use super::triggers::TRIGGER;
use crate::blueprint::{Blueprint, OutsideRead, PARENT_LABEL, Topology, Workflow, outside_reads};
use crate::executor::{Deployment, WORKER_TAG};
use crate::home::{Home, UrlImports};
use crate::manager::{Manager, Scopes};
use crate::model::{Error, ErrorKind, Map, Result, Scope, Value, listing};
use crate::plugin;
use crate::store::{Store, StoredDeployment, Token};

impl Manager {
    pub fn with_token(&self, token: &Token) -> Self {
        self.acting_as(&token.name).with_scope(token.scope.as_ref())
    }

    pub(in crate::manager) fn with_scope(&self, scope: Option<&Scope>) -> Self {
        let manager = Self { scope: scope.cloned(), ..self.within(scope) };
        if manager.scope.is_none() {
            return manager;
        }
        let importer = manager.clone();
        let mut home = Home::clone(&self.home);
        home.find_blueprint = Some(Arc::new(move |id| importer.blueprints().for_import(id)));
        home.url_imports = UrlImports::Refused;
        Self { home: Arc::new(home), ..manager }
    }

    /// For a run that its author has asked for earlier. It reaches no more than the author's token does.
    pub fn acting_for(&self, author: &str, deployment_id: &str) -> Result<Self> {
        let trigger =
            author.strip_prefix(TRIGGER).map(|name| self.triggers().find(name)).transpose()?.flatten();
        let token = self.store.token(trigger.as_ref().map_or(author, |trigger| &trigger.created_by))?;
        let scope = token.and_then(|token| token.scope);
        Ok(self.acting_as(author).within(scope.filter(|scope| scope.has_deployment(deployment_id)).as_ref()))
    }

    pub(in crate::manager) fn within(&self, scope: Option<&Scope>) -> Self {
        Self { store: Arc::new(self.store.within(scope)), ..self.clone() }
    }

    pub(in crate::manager) fn unscoped(&self) -> Self {
        Self { store: Arc::new(self.store.unscoped()), scope: None, ..self.clone() }
    }
}

impl Scopes<'_> {
    /// The store as the functions of this deployment see it.
    pub(in crate::manager) fn store_for(&self, deployment: &StoredDeployment) -> Result<Store> {
        Ok(self.store.within(self.store.binding(deployment.key)?.as_ref()))
    }

    /// The user's scope, if it may bring code of its own.
    pub(in crate::manager) fn tagged(&self) -> Option<&Scope> {
        self.scope.as_ref().filter(|scope| !scope.tags.is_empty())
    }

    /// `what` is a verb phrase, such as "upload a blueprint".
    pub(in crate::manager) fn check_is_unscoped(&self, what: &str) -> Result<()> {
        self.scope.as_ref().map_or(Ok(()), |Scope { token_name, .. }| {
            Err(Error::new(format!("the token `{token_name}` is scoped, so it may not {what}"))
                .kind(ErrorKind::Denied))
        })
    }

    pub(in crate::manager) fn check_may_bring_code(&self, what: &str) -> Result<()> {
        let Some(Scope { token_name, .. }) = self.scope.as_ref().filter(|scope| scope.tags.is_empty()) else {
            return Ok(());
        };
        Err(Error::new(format!("the token `{token_name}` is scoped and has no tag, so it may not {what}"))
            .kind(ErrorKind::Denied)
            .help(
                "that could run code on the server. Ask an admin to do it, or for a token with a worker tag",
            ))
    }

    /// Comes before anything that the user's own code or workers may have a part in.
    pub(in crate::manager) fn bind_to_user(&self, deployment: &StoredDeployment) -> Result<()> {
        let Some(scope) = self.binding_once_run(deployment)? else { return Ok(()) };
        if self.store.binding(deployment.key)?.as_ref() == Some(&scope) {
            return Ok(());
        }
        let (id, name, tags) = (&deployment.id, &scope.token_name, listing(&scope.tags));
        self.audited("deployment.bind", format!("{id} (to {name})"))
            .bind_deployment(deployment.key, &scope)?;
        (self.home.warn)(&format!(
            "from now on, `{id}` runs only on workers with the tag {tags}, and within the scope of `{name}`"
        ));
        Ok(())
    }

    /// For what is no run yet, such as a schedule.
    pub(in crate::manager) fn bind_to_user_if_it_fits(&self, deployment: &Deployment) -> Result<()> {
        self.check_may_run(deployment).and_then(|()| self.bind_to_user(&deployment.stored))
    }

    /// A binding passes only to the successor of a revoked token. A wider token would hand the code its own secrets.
    fn binding_once_run(&self, deployment: &StoredDeployment) -> Result<Option<Scope>> {
        let (bound, own) = (self.store.binding(deployment.key)?, self.tagged());
        let (Some(bound), Some(own)) = (&bound, own) else { return Ok(bound.or(own.cloned())) };
        let is_revoked = self.store.token(&bound.token_name)?.is_none_or(|token| token.revoked_at.is_some());
        if is_revoked && own.includes(bound) {
            return Ok(Some(own.clone()));
        }
        if own.has_workers_of(bound) {
            return Ok(Some(bound.clone()));
        }
        let (id, name) = (&deployment.id, &bound.token_name);
        Err(Error::new(format!(
            "`{id}` is bound to the workers of the token `{name}`, and your token has other tags"
        ))
        .kind(ErrorKind::Denied)
        .help(format!(
            "to take it over, have `{name}` revoked, and use a token with its patterns for deployments"
        )))
    }

    /// Returns the scope of a new deployment. `origin` is that of the blueprint's uploader.
    pub(in crate::manager) fn binding_of_new(
        &self,
        id: &str,
        origin: Option<&Scope>,
    ) -> Result<Option<Scope>> {
        match (self.tagged(), origin) {
            (None, Some(origin)) if !origin.has_deployment(id) => Err(origin.untrusted("the blueprint")),
            (own, origin) => Ok(own.or(origin).cloned()),
        }
    }

    /// Refuses code from `origin`, unless the deployment runs on that token's workers or on the user's own.
    pub(in crate::manager) fn check_may_get_code(
        &self,
        deployment: &StoredDeployment,
        origin: Option<&Scope>,
    ) -> Result<()> {
        let Some(origin) = origin.filter(|_| self.tagged().is_none()) else { return Ok(()) };
        match self.store.binding(deployment.key)? {
            Some(bound) if origin.has_workers_of(&bound) && origin.has_deployment(&deployment.id) => Ok(()),
            _ => Err(origin.untrusted("the blueprint")),
        }
    }

    /// Refuses a run at once, which would otherwise stop halfway at a secret or a capability.
    pub(in crate::manager) fn check_may_run(&self, deployment: &Deployment) -> Result<()> {
        self.check_fits(deployment, self.binding_once_run(&deployment.stored)?.as_ref())
    }

    pub(in crate::manager) fn check_fits(
        &self,
        deployment: &Deployment,
        binding: Option<&Scope>,
    ) -> Result<()> {
        let store = self.store.within(binding);
        if !store.is_scoped() {
            return Ok(());
        }
        let mut reads = deployment.topology.outside_reads();
        reads.extend(deployment.secrets_written.iter().cloned().map(OutsideRead::Secret));
        reads.iter().try_for_each(|read| check_read(&store, read).map(drop))?;
        deployment.stored.label(PARENT_LABEL).try_for_each(|parent| store.check_deployment(parent))?;
        match binding {
            Some(scope) => self.check_tags(&deployment.topology, scope),
            None => check_sources_are_fixed(&deployment.topology),
        }
    }

    /// For a change that is no run, but decides what a later one does.
    pub(in crate::manager) fn check_chooses_no_source(&self, deployment: &StoredDeployment) -> Result<()> {
        match self.scope.is_some() && self.store.binding(deployment.key)?.is_none() {
            true => check_sources_are_fixed(&self.store.topology(deployment.key)?),
            false => Ok(()),
        }
    }

    fn check_tags(&self, topology: &Topology, Scope { token_name, tags, .. }: &Scope) -> Result<()> {
        self.home.workers.temporal(tags.first().map_or("", String::as_str))?;
        for node in topology.nodes.values() {
            let written = node.properties.get(WORKER_TAG).and_then(Value::as_str).unwrap_or_default();
            if !written.is_empty() && !tags.iter().any(|tag| tag == written) {
                let (id, tags) = (&node.id, listing(tags));
                return Err(Error::new(format!(
                    "`{id}` has the worker tag `{written}`, and the token `{token_name}` has {tags}"
                ))
                .kind(ErrorKind::Denied)
                .help("leave `worker_tag` out, or give it one of the token's"));
            }
        }
        Ok(())
    }

    /// A deployment in a group gives its values to whoever reads that group.
    pub(in crate::manager) fn check_blueprint(&self, blueprint: &Blueprint) -> Result<()> {
        match blueprint.outline().deployment_settings.default_groups.is_empty() {
            true => Ok(()),
            false => self.check_is_unscoped("upload a blueprint with `default_groups`"),
        }
    }

    /// `inputs` are all that `topology` was made from. `current` is what the deployment has now.
    pub(in crate::manager) fn check_inputs(
        &self,
        blueprint: &Blueprint,
        inputs: &Map,
        topology: &Topology,
        current: Option<&Topology>,
    ) -> Result<()> {
        if self.scope.is_none() {
            return Ok(());
        }
        let is_kept = |name: &str, value| current.is_some_and(|own| own.inputs.get(name) == Some(value));
        let new = inputs.iter().filter(|(name, value)| !is_kept(&name.text, value));
        self.check_functions(new.map(|(_, value)| value))?;
        let (given, by_default) = (blueprint.outline_with(inputs), blueprint.outline_by_default());
        for id in topology.nodes.keys() {
            let parts = |own: &Topology| {
                own.nodes.get(id).map(|node| plugin::code_choices(own, node)).unwrap_or_default()
            };
            let (given, by_default, now) =
                (parts(&given), parts(&by_default), current.map(parts).unwrap_or_default());
            for (place, value) in parts(topology) {
                if given.get(&place) != by_default.get(&place) && now.get(&place) != Some(&value) {
                    self.check_may_bring_code(&format!("give an input that sets `{place}` of `{id}`"))?;
                }
            }
        }
        Ok(())
    }

    pub(in crate::manager) fn check_parameters(&self, workflow: &Workflow, parameters: &Map) -> Result<()> {
        if self.scope.is_none() {
            return Ok(());
        }
        self.check_functions(parameters.values())?;
        for (name, value) in parameters.iter() {
            let declared = workflow.parameters.get(&name.text);
            let is_default =
                declared.is_some_and(|own| own.default.as_ref() == Some(value) || !value.is_truthy());
            if !is_default && !plugin::chooses_no_code(&name.text) {
                self.check_may_bring_code(&format!("give the parameter `{}`", name.text))?;
            }
        }
        Ok(())
    }

    /// The values outlast this request, and somebody with a wider scope may be the one to evaluate them.
    fn check_functions<'a>(&self, values: impl Iterator<Item = &'a Value>) -> Result<()> {
        for read in values.flat_map(outside_reads) {
            if !check_read(&self.store, &read)? {
                self.check_is_unscoped(
                    "give a function that reads a secret or a deployment without naming it outright",
                )?;
            }
        }
        Ok(())
    }
}

/// A team can set the labels, secrets and capabilities that its token reaches.
fn check_sources_are_fixed(topology: &Topology) -> Result<()> {
    let mut nodes = topology.nodes.values();
    let Some((id, place)) =
        nodes.find_map(|node| Some((&node.id, plugin::source_from_outside(topology, node)?)))
    else {
        return Ok(());
    };
    Err(Error::new(format!(
        "`{place}` of `{id}` comes from a label, a secret or a capability, so a scoped token could choose code with it"
    ))
    .kind(ErrorKind::Denied)
    .help("write it in the blueprint, or use a token with a worker tag"))
}

/// Returns false if only a run can tell what is read.
fn check_read(store: &Store, read: &OutsideRead) -> Result<bool> {
    let (function, arguments) = match read {
        OutsideRead::Secret(key) => return store.check_secret(key).map(|()| true),
        OutsideRead::Call { function, arguments } => (function.as_str(), arguments),
    };
    match (function, arguments[0].as_str()) {
        ("get_secret", Some(key)) => store.check_secret(key).map(|()| true),
        ("get_capability", Some(id)) => store.check_deployment(id).map(|()| true),
        ("get_group_capability", Some(group)) => store.group_members(group).map(|_| false),
        _ => Ok(function == "get_environment_capability"),
    }
}
