//! `kedge export`: a folder for each Module, in which the engine goes on without kedge.

use std::fs;
use std::io::{self, Cursor};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use walkdir::WalkDir;

use crate::executor::{Deployment, Observer, Stop};
use crate::manager::changes::Work;
use crate::manager::runner::RunKind;
use crate::manager::{Deployments, Start};
use crate::model::{Answer, Context, Error, Result, Value};
use crate::plugin::discovery::node_name;
use crate::plugin::{self, Exported, abilities};
use crate::source::archive;
use crate::workflow;

/// A module that reads files around its folder lies in here with them, and its own folder is a link.
const SOURCES: &str = "_sources";

pub struct ExportedNode {
    pub node_id: String,
    /// None for a node that has nothing to export.
    pub folder: Option<PathBuf>,
    pub notes: Vec<String>,
}

/// A Module's files, unpacked. The paths are relative to the export's folder.
struct Unpacked {
    instance: usize,
    name: String,
    state_file: Option<PathBuf>,
    state_links: Vec<PathBuf>,
    notes: Vec<String>,
}

impl Deployments<'_> {
    pub fn export(
        &self,
        id: &str,
        folder: &Path,
        observer: Arc<dyn Observer>,
        stop: Stop,
    ) -> Result<Vec<ExportedNode>> {
        let cannot = || format!("cannot write to {}", folder.display());
        if folder.exists() && fs::read_dir(folder).context(cannot)?.next().is_some() {
            return Err(Error::new(format!("{} is not empty", folder.display())).help("name a new folder"));
        }
        let (lock, deployment) = self.executions().take(&self.get(id)?, &Start::default())?;
        let is_exported = |own: &usize| {
            abilities(deployment.node(*own)).holds_state && deployment.instances[*own].state.is_live()
        };
        let modules: Vec<usize> = (0..deployment.instances.len()).filter(is_exported).collect();
        if modules.is_empty() {
            return Err(Error::new(format!("`{id}` has no installed Module to export")));
        }
        let graph = workflow::on_each("kedge.export", modules.iter().map(|own| (*own, plugin::EXPORT)));
        let mut started = self.executions().start_own(
            "export",
            deployment,
            graph,
            Start::default().spec(Work::Nothing)?,
            lock,
        );
        started.run_kind = RunKind::Ask;
        let deployment = Arc::clone(&started.change.prepared.deployment);
        let mut finished = self.executions().run(started, observer, stop)?;
        finished.result?;

        let private = fs::DirBuilder::new().recursive(true).mode(0o700).create(folder);
        private
            .and_then(|()| fs::set_permissions(folder, fs::Permissions::from_mode(0o700)))
            .context(cannot)?;
        finished.answers.sort_by_key(|answered| answered.instance);
        let mut all: Vec<Unpacked> = Vec::new();
        for answered in finished.answers {
            let Answer::Export(answer) = answered.result? else { return Err(Error::bug()) };
            let exported = Exported::deserialize(answer).context(|| "cannot read the export")?;
            let instance = &deployment.instances[answered.instance];
            let name = node_name(if deployment.instances_of(&instance.node_id).len() > 1 {
                &instance.id
            } else {
                &instance.node_id
            });
            let name = crate::manager::blueprints::scaffold::text::free_name(&name, |own| {
                all.iter().any(|other| other.name == own)
            });
            archive::unpack(
                Cursor::new(self.store.blob(&exported.archive)?),
                &folder.join(SOURCES).join(&name),
            )?;
            all.push(put_in_place(folder, answered.instance, name, exported).context(cannot)?);
        }
        all.iter().try_for_each(|module| link_states(folder, module, &all, &deployment)).context(cannot)?;
        fs::remove_dir(folder.join(SOURCES)).ok();
        make_private(folder).context(cannot)?;
        Ok(described(folder, all, &deployment))
    }
}

fn put_in_place(folder: &Path, instance: usize, name: String, exported: Exported) -> io::Result<Unpacked> {
    let Exported { module, state_file, state_links, notes, .. } = exported;
    let tree = Path::new(SOURCES).join(&name);
    let count_in = |above: &Path| fs::read_dir(folder.join(&tree).join(above)).map(Iterator::count);
    let is_alone = module.ancestors().skip(1).all(|above| count_in(above).is_ok_and(|count| count == 1));
    let place = |path: PathBuf| match path.strip_prefix(&module).ok().filter(|_| is_alone) {
        Some(inside) => Path::new(&name).join(inside),
        None => tree.join(path),
    };
    if is_alone {
        fs::rename(folder.join(&tree).join(&module), folder.join(&name))?;
        fs::remove_dir_all(folder.join(&tree))?;
    } else {
        symlink(tree.join(&module), folder.join(&name))?;
    }
    let (state_file, state_links) = (state_file.map(place), state_links.into_iter().map(place).collect());
    Ok(Unpacked { instance, name, state_file, state_links, notes })
}

/// A module goes on reading the other's real state, as it did before it was adopted.
fn link_states(
    folder: &Path,
    module: &Unpacked,
    all: &[Unpacked],
    deployment: &Deployment,
) -> io::Result<()> {
    let written = deployment
        .node(module.instance)
        .properties
        .get("resource_config")
        .and_then(|own| own.get("state_links"));
    for (link, file) in written.into_iter().flat_map(Value::children).zip(&module.state_links) {
        let owner = link.get("outputs").and_then(crate::blueprint::Call::of).and_then(|call| call.subject());
        let owner = all.iter().find(|other| Some(deployment.node(other.instance).id.as_str()) == owner);
        if let Some(state) = owner.and_then(|owner| owner.state_file.as_ref()) {
            let to_top: PathBuf = file.iter().skip(1).map(|_| "..").collect();
            fs::remove_file(folder.join(file))
                .and_then(|()| symlink(to_top.join(state), folder.join(file)))?;
        }
    }
    Ok(())
}

fn make_private(folder: &Path) -> io::Result<()> {
    for entry in WalkDir::new(folder) {
        let entry = entry?;
        if !entry.path_is_symlink() {
            fs::set_permissions(
                entry.path(),
                fs::Permissions::from_mode(fs::metadata(entry.path())?.permissions().mode() & 0o700),
            )?;
        }
    }
    Ok(())
}

fn described(folder: &Path, all: Vec<Unpacked>, deployment: &Deployment) -> Vec<ExportedNode> {
    let is_left = |node: &&crate::blueprint::Node| {
        !abilities(node).is_engine && all.iter().all(|own| deployment.node(own.instance).id != node.id)
    };
    let left = deployment.topology.nodes.values().filter(is_left).map(|node| {
        let why = if abilities(node).holds_state { "it is not installed" } else { "it is no Module" };
        ExportedNode {
            node_id: node.id.clone(),
            folder: None,
            notes: vec![format!("{why}, and is left out")],
        }
    });
    let left: Vec<ExportedNode> = left.collect();
    let exported = all.into_iter().map(|Unpacked { instance, name, notes, .. }| ExportedNode {
        node_id: deployment.node(instance).id.clone(),
        folder: Some(folder.join(name)),
        notes,
    });
    exported.chain(left).collect()
}
