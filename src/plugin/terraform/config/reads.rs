//! What a module reads beside its own resources: data sources, and variables in its backend block.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind::NotFound;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::Value as Json;

use super::ENDINGS;
use crate::model::{Context, Result, decode_text};
use crate::plugin::terraform::engine::Flavor;

/// Where `init` lists every module that is called, however deep, and also those in the source's own folders.
pub(super) const INSTALLED_MODULES: &str = ".terraform/modules/modules.json";
/// These data sources only compute a value or describe the account, so no other Module can change what they read.
const SELF_CONTAINED_DATA: [&str; 12] = [
    "aws_arn",
    "aws_availability_zones",
    "aws_caller_identity",
    "aws_default_tags",
    "aws_iam_policy_document",
    "aws_partition",
    "aws_region",
    "aws_service_principal",
    "azurerm_client_config",
    "cloudinit_config",
    "google_client_config",
    "template_file",
];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Installed {
    modules: Vec<InstalledModule>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct InstalledModule {
    dir: PathBuf,
}

pub(super) enum File {
    Native(hcl_edit::structure::Body),
    Json(Json),
    /// The engine may read what kedge's parser cannot.
    Text(String),
}

/// Returns the module's own folder, and those of the child modules that `init` has installed.
pub(super) fn module_folders(module: &Path) -> Result<BTreeSet<PathBuf>> {
    let cannot = || format!("cannot read {INSTALLED_MODULES}");
    let children = match fs::read(module.join(INSTALLED_MODULES)) {
        Err(error) if error.kind() == NotFound => Vec::new(),
        list => serde_json::from_slice::<Installed>(&list.context(cannot)?).context(cannot)?.modules,
    };
    let children = children.into_iter().map(|child| module.join(child.dir)).filter(|child| child.exists());
    Ok(children.chain([module.to_owned()]).collect())
}

/// Looks in the module and its child modules. A data source in a `check` block does not count.
pub fn has_data_sources(module: &Path, flavor: Flavor) -> Result<bool> {
    let looks_out = |kind: &str| !SELF_CONTAINED_DATA.contains(&kind);
    let declares_one = |file: &File| match file {
        File::Native(body) => {
            body.get_blocks("data").flat_map(|data| data.labels.first()).any(|kind| looks_out(kind))
        }
        File::Json(json) => {
            let kinds = each(json).flat_map(|top| each(&top["data"])).filter_map(Json::as_object);
            kinds.flatten().any(|(kind, _)| looks_out(kind))
        }
        File::Text(text) => text.lines().any(|line| {
            let mut words = line.split_whitespace();
            words.next() == Some("data") && words.next().is_some_and(|label| label != "=")
        }),
    };
    for folder in module_folders(module)? {
        if files(&folder, flavor)?.iter().any(declares_one) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Whether it may read files of its source that the source's own text does not name. A program may, and so may a
/// child module that `init` has downloaded.
pub fn may_read_unnamed_files(module: &Path, flavor: Flavor) -> Result<bool> {
    for folder in module_folders(module)? {
        let is_downloaded = folder.strip_prefix(module).is_ok_and(|own| own.starts_with(".terraform"));
        for name in file_names(&folder, flavor)? {
            let content = fs::read(folder.join(&name)).context(|| format!("cannot read `{name}`"))?;
            let text = decode_text(&content).lossy;
            let looks_up = |line: &str| {
                let line = line.trim_start();
                !line.starts_with("source")
                    && ["path.root", "path.cwd", "../", "..\""].iter().any(|own| line.contains(own))
            };
            if text.contains("\"external\"") || (is_downloaded && text.lines().any(looks_up)) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// Whether its backend block may refer to a variable, directly or through a local value.
pub fn has_computed_backend(module: &Path, flavor: Flavor) -> Result<bool> {
    const BLOCKS: [&str; 2] = ["backend", "cloud"];
    let refers = |text: &str| text.contains("var.") || text.contains("local.");
    Ok(files(module, flavor)?.iter().any(|file| match file {
        File::Native(body) => (body.get_blocks("terraform").flat_map(|block| block.body.blocks()))
            .any(|block| BLOCKS.contains(&block.ident.as_str()) && refers(&block.body.to_string())),
        File::Json(json) => (each(json).flat_map(|top| each(&top["terraform"])))
            .any(|settings| BLOCKS.iter().any(|name| refers(&settings[name].to_string()))),
        File::Text(text) => BLOCKS.iter().any(|name| text.contains(name)) && refers(text),
    }))
}

/// Returns the names of the files in `folder` that this engine reads.
pub(super) fn file_names(folder: &Path, flavor: Flavor) -> Result<Vec<String>> {
    let (cannot, mut names) = (|| "cannot read the module", Vec::new());
    for entry in fs::read_dir(folder).context(cannot)? {
        let path = entry.context(cannot)?.path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_read = ENDINGS.iter().any(|(usual, of_tofu)| match (name.strip_suffix(usual), flavor) {
            (Some(stem), Flavor::OpenTofu) => !folder.join(format!("{stem}{of_tofu}")).exists(),
            (Some(_), _) => true,
            (None, _) => flavor == Flavor::OpenTofu && name.ends_with(of_tofu),
        });
        names.extend((is_read && !name.starts_with('.') && path.is_file()).then(|| name.into_owned()));
    }
    Ok(names)
}

/// Parses the files in `folder` that this engine reads.
pub(super) fn files(folder: &Path, flavor: Flavor) -> Result<Vec<File>> {
    let parse = |name: String| {
        let content = fs::read(folder.join(&name)).context(|| format!("cannot read `{name}`"))?;
        let text = &*decode_text(&content).lossy;
        let parsed = match name.ends_with(".json") {
            true => serde_json::from_str(text).ok().map(File::Json),
            false => super::parse(text).map(File::Native),
        };
        Ok(parsed.unwrap_or_else(|| File::Text(text.to_owned())))
    };
    file_names(folder, flavor)?.into_iter().map(parse).collect()
}

/// In the JSON syntax, a level may be one object or a list of them.
pub(super) fn each(level: &Json) -> impl Iterator<Item = &Json> {
    level.as_array().map_or(std::slice::from_ref(level), Vec::as_slice).iter()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ask(question: fn(&Path, Flavor) -> Result<bool>, files: &[(&str, &str)]) -> [bool; 2] {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = folder.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        [Flavor::Terraform, Flavor::OpenTofu].map(|flavor| question(folder.path(), flavor).unwrap())
    }

    #[test]
    fn data_sources_are_found_in_every_file_that_the_engine_reads() {
        const DATA: &str = "data \"a\" \"b\" {}";
        let installed =
            (INSTALLED_MODULES, r#"{"Modules": [{"Key": "", "Dir": "."}, {"Key": "c", "Dir": "c"}]}"#);
        for (files, expected) in [
            (&[("main.tf", DATA)][..], [true, true]),
            (&[("main.tf.json", r#"[{"data": {"a": {"b": {}}}}]"#)], [true, true]),
            (&[("main.tf", "data \"a\" \"b\" {\n ???")], [true, true]),
            (&[("c/main.tf", DATA), installed], [true, true]),
            (&[("main.tofu", DATA)], [false, true]),
            (&[("main.tf", DATA), ("main.tofu", "")], [true, false]),
            (&[("examples/main.tf", DATA)], [false, false]),
            (&[("main.tf", "data \"aws_region\" \"b\" {}")], [false, false]),
            (&[("main.tf", "# data \"a\" \"b\" {}\nresource \"a\" \"b\" {\n data = 1\n}")], [false, false]),
        ] {
            assert_eq!(ask(has_data_sources, files), expected, "{files:?}");
        }
    }

    #[test]
    fn only_a_reference_inside_the_backend_block_makes_it_computed() {
        for (name, text, expected) in [
            ("a.tf", "terraform {\n backend \"s3\" { key = \"${var.x}/a\" }\n}", true),
            ("a.tf.json", r#"{"terraform": {"backend": {"s3": {"key": "${local.x}"}}}}"#, true),
            (
                "a.tf",
                "terraform {\n backend \"s3\" { key = \"a\" }\n}\noutput \"x\" { value = var.x }",
                false,
            ),
        ] {
            assert_eq!(ask(has_computed_backend, &[(name, text)]), [expected; 2], "{text}");
        }
    }
}
