//! Fetches the repository, and plans the deployment from one of its commits.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::PullRequests;
use crate::executor::{Stop, Unwatched};
use crate::manager::blueprints::files::BlueprintFiles;
use crate::manager::{NewBlueprint, PlanOf, Start, UpdateRequest};
use crate::model::{BranchCommit, Context, Error, ErrorKind, Provenance, Result};
use crate::plugin::UsedPaths;
use crate::source::{Fetched, Spec, Watch};
use crate::store::StoredPlan;

/// How a commit stands to an earlier one of the branch.
pub(super) struct Comparison {
    pub touches_the_deployment: bool,
    pub lacks_commits: bool,
    /// Whether the other has it already.
    pub is_contained: bool,
}

/// What has come of planning a commit.
pub(super) enum Planned {
    Saved(Box<StoredPlan>),
    Failed { error: String, execution: Option<String> },
}

struct Stoppable<'a>(&'a Stop);

impl PullRequests {
    /// Only `base` is checked out, so `commit` may be anybody's.
    pub(super) fn compare(&self, base: &str, commit: &str, stop: &Stop) -> Result<Comparison> {
        let changes = self.home.machine.fetcher.changes(&self.spec(base)?, commit, &Stoppable(stop))?;
        let (checkout, stored) =
            (self.fetch(base, stop)?, self.deployments().get(&self.trigger.deployment_id)?);
        let (root, branch) =
            (checkout.root().canonicalize().context(|| "cannot read the checkout")?, self.at(base)?);
        let inputs = self.store.topology(stored.key)?.inputs;
        let used = BlueprintFiles::in_checkout(&self.home, &root, &self.settings.path).and_then(|files| {
            let (topology, folder) =
                (files.load()?.outline_with(&inputs), Path::new(&self.settings.path).with_file_name(""));
            Ok(UsedPaths::of(&topology, &root, &folder, files.paths_read(&folder), &branch))
        });
        Ok(Comparison {
            // Any change may be the one that mends a blueprint which cannot be read.
            touches_the_deployment: used.map_or(true, |used| changes.files.iter().any(|file| used.has(file))),
            lacks_commits: changes.merge_base.as_deref() != Some(base),
            is_contained: changes.merge_base.as_deref() == Some(commit) && base != commit,
        })
    }

    /// An error means that it is worth trying again. A plan that `is_proposal` can never be applied.
    pub(super) fn plan(&self, from: Provenance, is_proposal: bool, stop: &Stop) -> Result<Planned> {
        let (checkout, at_commit) = (self.fetch(&from.commit, stop)?, Some(self.at(&from.commit)?));
        let stored = self.deployments().get(&self.trigger.deployment_id)?;
        let root = checkout.root().canonicalize().context(|| "cannot read the checkout")?;
        let folder = Path::new(&self.settings.path).with_file_name("");
        let started = checkout.require(|path| path.starts_with(&folder)).and_then(|()| {
            let upload =
                BlueprintFiles::in_checkout(&self.home, &root, &self.settings.path)?.into_upload()?;
            let blueprint = Some(NewBlueprint::Files(Box::new(upload)));
            let update = UpdateRequest {
                blueprint,
                installs_all: true,
                skip_reinstall: true,
                at_commit,
                ..UpdateRequest::default()
            };
            let start = Start { longest_wait: Duration::MAX, stop: stop.clone(), ..Start::default() };
            let of = PlanOf { update: Some(update), targets: Vec::new(), replace: Vec::new() };
            self.changes().start_plan(&stored, &of, &start)
        });
        let (result, execution) = match started {
            Err(error) => (Err(error), None),
            Ok(mut started) => {
                let spec = &mut started.change.spec;
                spec.notes.push(format!("It is made from {from}"));
                (spec.provenance, spec.is_proposal) = (Some(from), is_proposal);
                let finished = self.executions().run(started, Arc::new(Unwatched), stop.child())?;
                (
                    finished.result.and_then(|()| finished.plan.ok_or_else(Error::cancelled)),
                    Some(finished.execution.id),
                )
            }
        };
        match result {
            Ok(plan) => Ok(Planned::Saved(Box::new(plan))),
            Err(_) if stop.is_requested() => Err(Error::cancelled()),
            Err(error) if error.kind == ErrorKind::Internal => Err(error),
            Err(error) => {
                let error = error.to_string().replace(&format!("{}/", root.display()), "");
                Ok(Planned::Failed { error, execution })
            }
        }
    }

    fn fetch(&self, commit: &str, stop: &Stop) -> Result<Fetched> {
        self.home.machine.fetcher.fetch_partly(&self.spec(commit)?, None, &Stoppable(stop))
    }

    fn spec(&self, commit: &str) -> Result<Spec> {
        let repository = &self.settings.repository;
        Ok(Spec {
            location: format!("git::{}.git", repository.url),
            username: Some(repository.kind.git_user().to_owned()),
            password: Some(self.token()?.into()),
            commit: Some(commit.to_owned()),
            ..Spec::default()
        })
    }

    fn at(&self, commit: &str) -> Result<BranchCommit> {
        Ok(BranchCommit {
            repository: self.settings.repository.url.clone(),
            branch: self.branch.clone(),
            is_default_branch: self.state()?.is_default_branch,
            commit: commit.to_owned(),
        })
    }
}

impl Watch for Stoppable<'_> {
    fn note(&self, _: &str) {}

    fn stop_requested(&self) -> bool {
        self.0.is_requested()
    }
}
