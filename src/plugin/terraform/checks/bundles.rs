//! `policy_bundles`: fetches OPA's policies.

use std::fs;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use walkdir::WalkDir;

use super::settings::items;
use crate::model::{Context, Error, Host, Request, Result, without_password};
use crate::plugin::Machine;
use crate::plugin::fields::Fields;
use crate::plugin::machine::HostWatch;
use crate::plugin::terraform::module::{SOURCE_KEYS, spec_of, with_aws_identity};
use crate::source::{self, Spec, archive};

const MANIFEST: &str = ".manifest";
const DATA_FILES: [&str; 3] = ["data.json", "data.yaml", "data.yml"];

#[derive(Default)]
pub struct Bundles {
    pub folders: Vec<PathBuf>,
    _scratch: Option<TempDir>,
}

pub fn read(settings: &Fields) -> Result<Vec<Spec>> {
    let read = |(place, holder): (String, Fields)| {
        if let Some(location) = holder.value(&place).and_then(|item| item.as_str()) {
            return Ok(Spec { location: location.to_owned(), ..Spec::default() });
        }
        let item = holder.section(&place)?;
        // `name` is a label: Cloudify names a folder after it.
        item.allow_only(&[SOURCE_KEYS, &["name"]].concat())?;
        item.text("location")?.ok_or_else(|| {
            holder.error(&place, "has no `location`").help("give a path, an archive URL or a git URL")
        })?;
        spec_of(&item)
    };
    items(settings, "policy_bundles")?.into_iter().map(read).collect()
}

impl Bundles {
    pub fn fetch(specs: &[Spec], request: &Request, machine: &Machine, host: &dyn Host) -> Result<Self> {
        if specs.is_empty() {
            return Ok(Self::default());
        }
        let scratch = machine.fetcher.temp_dir()?;
        let base = scratch.path().join("blueprint");
        if specs.iter().any(|spec| source::is_relative_path(&spec.location)) {
            archive::unpack(Cursor::new(host.read_blob(&request.blueprint)?), &base)?;
        }
        let mut folders = Vec::new();
        for (position, spec) in specs.iter().enumerate() {
            let file = base.join(&spec.location);
            let is_one_file = is_policy(&file) && file.is_file() && spec.sha256.is_none();
            let fetched = (!is_one_file)
                .then(|| {
                    machine.fetcher.fetch(
                        &with_aws_identity(spec.clone(), request, host)?,
                        Some(&base),
                        &HostWatch(host),
                    )
                })
                .transpose()?;
            let root = fetched
                .as_ref()
                .map_or(file, |fetched| fetched.root().join(fetched.subdir.as_deref().unwrap_or_default()));
            // OPA refuses two bundles unless their manifests keep them apart, so those without become one.
            let name = if root.join(MANIFEST).is_file() { position.to_string() } else { "joined".to_owned() };
            let folder = scratch.path().join(name);
            add(&root, &folder, position)
                .map_err(|error| error.within(format!("the bundle {}", without_password(&spec.location))))?;
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        Ok(Self { folders, _scratch: Some(scratch) })
    }
}

/// The path of a data file says where its data goes. That of a policy says nothing, so it can make way.
fn add(root: &Path, bundle: &Path, position: usize) -> Result<()> {
    let mut is_empty = true;
    for entry in WalkDir::new(root).into_iter().flatten().filter(|entry| entry.path().is_file()) {
        let inside = entry.path().strip_prefix(root).ok().filter(|_| entry.depth() > 0);
        let inside = inside.unwrap_or(Path::new(entry.file_name()));
        let is_data = DATA_FILES.iter().any(|name| inside.ends_with(name));
        is_empty &= !is_data && !is_policy(inside);
        let mut target = bundle.join(inside);
        if target.exists() && is_data {
            return Err(Error::new(format!("an earlier bundle also has `{}`", inside.display()))
                .help("move one of the two to a folder of its own"));
        }
        if target.exists() {
            target = bundle.join(format!("bundle-{}", position + 1)).join(inside);
        }
        let made = target.parent().map_or(Ok(()), fs::create_dir_all);
        made.and_then(|()| fs::copy(entry.path(), &target))
            .context(|| format!("cannot copy `{}`", inside.display()))?;
    }
    if is_empty {
        return Err(Error::new("it holds no `.rego` file and no data").help("check its location"));
    }
    Ok(())
}

fn is_policy(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "rego")
}
