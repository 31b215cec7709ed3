//! Python plugins: storing uploads, and finding the one that a blueprint imports.

mod packing;

use jiff::Timestamp;
use pep440_rs::{Version, VersionSpecifiers};

pub use packing::PackedPlugin;

use super::Plugins;
use crate::blueprint::{Node, TERRAFORM_PLUGIN, UTILITIES_PLUGIN};
use crate::home::Home;
use crate::model::{Error, ErrorKind, Package, PluginImport, PluginTypes, Reason, Result, check_id, listing};
use crate::store::{DATABASE, Store, StoredPlugin};

impl Plugins<'_> {
    pub fn upload(
        &self,
        PackedPlugin { name, version, types, archive }: PackedPlugin,
    ) -> Result<StoredPlugin> {
        self.scopes().check_is_unscoped("upload a plugin")?;
        let name = Package::canonical_name(&name);
        check_id("plugin", &name)?;
        if name == TERRAFORM_PLUGIN {
            return Err(Error::new(format!("`{name}` is built in")).help("import it with no upload"));
        }
        let version = parsed(&version)?.to_string();
        let (id, created_by) = (format!("{name}-{version}"), self.user.clone());
        let plugin = StoredPlugin { id, name, version, types, created_by, created_at: Timestamp::now() };
        if self.audited("plugin.upload", &plugin.id).add_plugin(&plugin, &archive.0)? {
            return Ok(plugin);
        }
        Err(Error::new(format!("there is already a plugin `{}`", plugin.id))
            .kind(ErrorKind::Conflict)
            .help(format!("give it another version, or first run: kedge plugins delete {}", plugin.id)))
    }

    pub fn list(&self) -> Result<Vec<StoredPlugin>> {
        self.store.plugins(None)
    }

    /// A package's name stands for the id of its only version.
    pub fn get(&self, id: &str) -> Result<StoredPlugin> {
        let (mut found, others): (Vec<_>, Vec<_>) =
            self.list()?.into_iter().partition(|own| own.id == id || own.name == id);
        match found.len() {
            0 => Err(Error::not_found("plugin", id, &others.iter().map(|own| &*own.id).collect::<Vec<_>>())),
            1 => Ok(found.remove(0)),
            _ => Err(Error::new(format!("`{id}` has several versions"))
                .help(format!("name one of {}", listing(found.iter().map(|own| &own.id))))),
        }
    }

    pub fn delete(&self, id: &str, force: bool) -> Result<()> {
        self.scopes().check_is_unscoped("delete a plugin")?;
        let (id, mut users) = (self.get(id)?.id, Vec::new());
        for stored in self.store.deployments()?.into_iter().filter(|_| !force) {
            let topology = self.store.topology(stored.key)?;
            let mut packages = topology.nodes.values().flat_map(Node::packages);
            users.extend(packages.any(|own| own.id() == id).then_some(stored.id));
        }
        if users.is_empty() {
            let archive = self.store.plugin_archive(&id)?;
            self.audited("plugin.delete", &id).delete_plugin(&id)?;
            // After a forced delete, an operation may still be running in it.
            archive
                .iter()
                .filter(|_| !force)
                .for_each(|own| crate::plugin::remove_plugin_environment(own, &self.home.machine));
            return Ok(());
        }
        Err(Error::new(format!("the plugin `{id}` is in use by {}", listing(users)))
            .because(Reason::InUse)
            .help(
                "uninstall those deployments first, or add `--force` if you will upload this version again",
            ))
    }

    pub fn types_for(&self, import: &PluginImport) -> Result<Option<PluginTypes>> {
        newest_fitting(self.store.plugins(Some(&import.name))?, import)
    }
}

impl Home {
    /// Checking a blueprint must not make a database.
    pub(super) fn plugin_types(&self, import: &PluginImport) -> Result<Option<PluginTypes>> {
        match &self.find_plugin {
            Some(find) => find(import),
            None if !self.machine.home.join(DATABASE).exists() => Ok(None),
            None => newest_fitting(Store::open(&self.machine.home)?.plugins(Some(&import.name))?, import),
        }
    }
}

/// Returns None if no version is uploaded at all.
fn newest_fitting(uploaded: Vec<StoredPlugin>, import: &PluginImport) -> Result<Option<PluginTypes>> {
    let PluginImport { name, range, language } = import;
    if uploaded.is_empty() {
        return Ok(None);
    }
    let (wanted, versions) = (specifiers(range)?, listing(uploaded.iter().map(|own| &own.version)));
    let numbered =
        uploaded.into_iter().map(|own| Ok((parsed(&own.version)?, own))).collect::<Result<Vec<_>>>()?;
    let fitting = numbered.into_iter().filter(|(version, _)| wanted.contains(version));
    let Some((_, StoredPlugin { id, version, types, .. })) = fitting.max_by(|a, b| a.0.cmp(&b.0)) else {
        // An upload must not break a blueprint that needs only the built-in keys.
        if name == UTILITIES_PLUGIN {
            return Ok(None);
        }
        return Err(Error::new(format!(
            "no uploaded version of `{name}` fits `{range}`: kedge has {versions}"
        ))
        .help("add one: kedge plugins upload PATH_OR_URL"));
    };
    let (_, yaml) = types.into_iter().rfind(|(since, _)| since <= language).ok_or_else(|| {
        Error::new(format!("the plugin `{id}` has no YAML for `cloudify_dsl_{language}`"))
            .help("use a newer version of the language, or upload the plugin with its `plugin.yaml`")
    })?;
    Ok(Some(PluginTypes { version, yaml }))
}

/// As in Cloudify, a bare version stands for `==VERSION`.
fn specifiers(range: &str) -> Result<VersionSpecifiers> {
    let parts = range.split(',').map(str::trim).filter(|part| !part.is_empty());
    let exact = |part: &str| if part.starts_with(|c: char| c.is_ascii_digit()) { "==" } else { "" };
    let whole = parts.map(|part| format!("{}{part}", exact(part))).collect::<Vec<_>>().join(",");
    whole.parse().map_err(|_| {
        Error::new(format!("`{range}` is no range of versions")).help("write one such as `>=3.1,<4`")
    })
}

fn parsed(version: &str) -> Result<Version> {
    version.parse().map_err(|_| Error::new(format!("`{version}` is no version of a Python package")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_gets_the_newest_version_in_its_range_and_the_yaml_of_its_language() {
        let stored = |version: &str| StoredPlugin {
            id: version.to_owned(),
            name: "p".to_owned(),
            version: version.to_owned(),
            types: ["1_3", "1_5"].map(|since| (since.to_owned(), since.to_owned())).into(),
            created_by: String::new(),
            created_at: Timestamp::UNIX_EPOCH,
        };
        let find = |range: &str, language: &str| {
            let import = PluginImport { name: "p".into(), range: range.into(), language: language.into() };
            let found = newest_fitting(["2.9", "2.10", "3.0"].map(stored).into(), &import);
            found.map_or_else(
                |error| error.to_string(),
                |own| own.map(|own| own.version + " " + &own.yaml).unwrap(),
            )
        };
        assert_eq!(find("", "1_5"), "3.0 1_5");
        assert_eq!(find(">=2.9, <3", "1_4"), "2.10 1_3");
        assert_eq!(find("2.9", "1_5"), "2.9 1_5");
        assert_eq!(find("!=3.*", "1_3"), "2.10 1_3");
        assert!(find(">3", "1_5").contains("fits `>3`: kedge has `2.9`, `2.10`"));
        assert!(find("newest", "1_5").contains("no range of versions"));
        assert!(find("", "1_2").contains("no YAML for `cloudify_dsl_1_2`"));
    }
}
