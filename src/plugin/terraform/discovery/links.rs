//! Finds which root's state each `terraform_remote_state` block reads, and so the order of the roots.

use std::path::{Component, Path, PathBuf};

use super::Root;
use super::plain::wiring_with_children;
use crate::model::{Error, Map, Result, Value, without_password};
use crate::plugin::fields::as_text;
use crate::plugin::terraform::run::SOURCE_IN_TREE;

/// The arguments that say which state of a backend is meant.
const PLACE_ARGUMENTS: [&str; 13] = [
    "address",
    "bucket",
    "container_name",
    "key",
    "namespace",
    "organization",
    "path",
    "prefix",
    "schema_name",
    "secret_suffix",
    "storage_account_name",
    "table_name",
    "workspaces",
];

impl Root {
    /// None unless its backend is `local`.
    pub(super) fn own_state_path(&self) -> Option<PathBuf> {
        let (_, options) = self.wiring.backend.as_ref().filter(|(kind, _)| kind == "local")?;
        local_state_path(options, self.workspace.as_deref())
    }

    fn is_in(&self, kind: &str, options: &Map, workspace: Option<&str>) -> bool {
        let Some((own_kind, own)) = &self.wiring.backend else { return false };
        let text = |options: &Map, name: &str| {
            options.get(name).filter(|own| !own.is_null()).map(|own| without_password(&as_text(own)))
        };
        // An S3 key may be written out with its workspace's prefix.
        let s3_key = |options: &Map, workspace: Option<&str>| {
            let prefix = text(options, "workspace_key_prefix").unwrap_or_else(|| "env:".to_owned());
            workspace.map_or(text(options, "key"), |name| {
                Some(format!("{prefix}/{name}/{}", text(options, "key")?))
            })
        };
        let is_same = |name: &&str| match (kind, *name) {
            ("s3", "key") => s3_key(own, self.workspace.as_deref()) == s3_key(options, workspace),
            _ => text(own, name) == text(options, name),
        };
        own_kind == kind
            && (kind == "s3" || self.workspace.as_deref() == workspace)
            && PLACE_ARGUMENTS.iter().all(is_same)
    }
}

/// None if an argument that decides it is not known.
pub fn local_state_path(options: &Map, workspace: Option<&str>) -> Option<PathBuf> {
    let setting =
        |name, default| options.get(name).filter(|own| !own.is_null()).map_or(Some(default), Value::as_str);
    Some(match workspace {
        Some(name) => {
            Path::new(setting("workspace_dir", "terraform.tfstate.d")?).join(name).join("terraform.tfstate")
        }
        None => setting("path", "terraform.tfstate")?.into(),
    })
}

/// Whether it leaves the working folder of a Module whose source is the root's own folder.
pub fn climbs_too_far(path: &Path) -> bool {
    crate::source::normalised(&Path::new(SOURCE_IN_TREE).join(path)).is_none()
}

/// Resolves `.` and `..` by their spelling.
pub fn tidy(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut tidy, part| {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => _ = tidy.pop(),
            _ => tidy.push(part),
        }
        tidy
    })
}

pub fn follow(roots: &mut [Root]) -> Result<()> {
    for reader in 0..roots.len() {
        for (name, block) in std::mem::take(&mut roots[reader].wiring.remote_states) {
            let within = format!("{}: `data.terraform_remote_state.{name}`", roots[reader].folder.display());
            if follow_one(roots, reader, &block).map_err(|error| error.within(within))?.is_none() {
                roots[reader].losses.push(format!(
                    "kedge cannot tell which state `data.terraform_remote_state.{name}` reads: if it is a node's, add a `depends_on` relationship"
                ));
            }
        }
    }
    Ok(())
}

/// None if the block's arguments are not known.
fn follow_one(roots: &mut [Root], reader: usize, block: &Value) -> Result<Option<()>> {
    let arguments = || {
        let options = block.get("config").map_or(Some(Map::new()), |own| own.as_map().cloned())?;
        let workspace = block.get("workspace").map_or(Some("default"), Value::as_str)?;
        let is_known = PLACE_ARGUMENTS.iter().all(|name| options.get(name).is_none_or(Value::is_known));
        is_known.then_some((
            block.get("backend")?.as_str()?,
            options,
            Some(workspace).filter(|name| *name != "default"),
        ))
    };
    let Some((kind, options, workspace)) = arguments() else { return Ok(None) };
    let others = || roots.iter().enumerate().filter(|(place, _)| *place != reader).map(|(_, root)| root);
    if kind != "local" {
        let owner = others().find(|root| root.is_in(kind, &options, workspace)).map(|root| root.name.clone());
        roots[reader].depends_on.extend(owner);
        return Ok(Some(()));
    }
    let Some(path) = local_state_path(&options, workspace).map(|path| tidy(&path)) else { return Ok(None) };
    let file = tidy(&roots[reader].folder.join(&path));
    let has_it =
        |root: &&Root| root.state_file.clone().or_else(|| root.own_state_path()).as_ref() == Some(&file);
    let owner = others().find(has_it).map(|root| (root.name.clone(), root.state_file.is_some()));
    let root = &mut roots[reader];
    match (owner, path.is_relative()) {
        (Some((owner, _)), true) => {
            let outputs =
                Map::from_iter([("get_attribute", vec![owner.as_str().into(), "outputs".into()].into())]);
            let link = Map::from_iter([
                ("path", path.to_string_lossy().into_owned().into()),
                ("outputs", outputs.into()),
            ]);
            let mut links = root
                .settings
                .remove("state_links")
                .and_then(|all| all.as_list().map(<[_]>::to_vec))
                .unwrap_or_default();
            links.extend(Some(link.into()).filter(|link| !links.contains(link)));
            root.settings.insert("state_links", links);
            root.needs_its_place |= climbs_too_far(&path);
            root.paths.push(file);
            root.reads.insert(owner);
        }
        (Some((owner, true)), false) => {
            return Err(Error::new(format!(
                "it reads the state of `{owner}` at an absolute path, which would no longer be written"
            ))
            .help("make that path relative"));
        }
        (Some((owner, false)), false) => _ = root.depends_on.insert(owner),
        // Such a block may have `count = 0`.
        (None, true) if file.exists() => {
            return Err(Error::new(format!(
                "it reads {}, which is the state of no root that is adopted",
                file.display()
            ))
            .help("adopt a folder that holds both roots"));
        }
        (None, _) => {}
    }
    Ok(Some(()))
}

/// A root that is left out would go on reading a state file that is no longer written.
pub fn name_outside_reader(folder: &Path, roots: &mut [Root]) -> Result<()> {
    for (_, block) in wiring_with_children(folder, &Map::new(), None)?.remote_states {
        let path =
            block.get("config").and_then(Value::as_map).and_then(|options| local_state_path(options, None));
        let file = path
            .filter(|_| block.get("backend") == Some(&"local".into()))
            .map(|path| tidy(&folder.join(path)));
        for root in roots.iter_mut().filter(|root| file.is_some() && root.state_file == file) {
            let reader = folder.file_name().unwrap_or_default().display();
            root.losses.push(format!(
                "`{reader}` is left out, and reads this root's state file, which will no longer be written"
            ));
        }
    }
    Ok(())
}

/// Puts each root after those that it waits for.
pub fn in_order(mut roots: Vec<Root>) -> Result<Vec<Root>> {
    let mut ordered: Vec<Root> = Vec::new();
    let awaited = |root: &Root, ordered: &[Root]| {
        root.depends_on
            .iter()
            .chain(&root.reads)
            .find(|name| ordered.iter().all(|done| done.name != **name))
            .cloned()
    };
    while let Some(first) = roots.first() {
        let Some(ready) = roots.iter().position(|root| awaited(root, &ordered).is_none()) else {
            let next = |name: &String| awaited(roots.iter().find(|root| root.name == *name)?, &ordered);
            let start =
                std::iter::successors(Some(first.name.clone()), next).nth(roots.len()).unwrap_or_default();
            let rest = std::iter::successors(next(&start), next).take_while(|name| *name != start);
            let cycle: Vec<String> = [start.clone()].into_iter().chain(rest).chain([start.clone()]).collect();
            return Err(Error::new(format!(
                "these read each other's state in a cycle: {}",
                cycle.join(" -> ")
            ))
            .help(
                "a deployment needs an order: remove one of the links, or leave a root out with `--exclude`",
            ));
        };
        let mut root = roots.remove(ready);
        root.depends_on = &root.depends_on - &root.reads;
        ordered.push(root);
    }
    Ok(ordered)
}
