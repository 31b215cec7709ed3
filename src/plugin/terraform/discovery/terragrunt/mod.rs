//! Asks Terragrunt to render each unit. It does so in a copy of the repository, since a render writes caches and lock
//! files, and since the copy's `dependency` references can be replaced by placeholders.

mod placeholders;
mod reads;
mod unit;

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use walkdir::WalkDir;

use super::environment::file_name;
use super::links::tidy;
use super::{Root, logins};
use crate::model::{Context, Data, Error, Result, Secrets, Value, decode_text};
use crate::plugin::terraform::config::parse;
use crate::plugin::terraform::module::{has_configuration, is_cache};
use crate::plugin::terraform::run::read_file;
use crate::plugin::{Machine, programs};
use crate::process;
use crate::source::read_small_file;
use placeholders::Placeholders;
use reads::Reads;

const UNIT_FILES: [&str; 2] = ["terragrunt.hcl", "terragrunt.hcl.json"];
const STATE: &str = "terraform.tfstate";
const DATA_ENDINGS: [&str; 6] = ["yaml", "yml", "json", "tfvars", "hcl", "env"];
/// A larger file is no configuration, and is linked.
const LARGEST_COPIED: u64 = 5 << 20;

/// The copy, and what has been learnt in making it.
struct Repository {
    original: PathBuf,
    /// The folder that stands for `/`.
    mirror: PathBuf,
    copy: PathBuf,
    placeholders: Placeholders,
    /// The logins in its data files, and in the environment variables that it reads.
    secrets: Secrets,
    /// The text of all its configuration, if it decrypts files. A value that is not written there may be a secret.
    plain_text: Option<String>,
}

/// A `terragrunt.hcl` above other units, with no module of its own, is only there to be included.
pub fn units_among(folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
    if let Some(stack) = folders.iter().find(|folder| folder.join("terragrunt.stack.hcl").exists()) {
        return Err(Error::new(format!(
            "{} is a Terragrunt stack, which kedge cannot adopt",
            stack.display()
        ))
        .help("leave it out with `--exclude`, or adopt its generated `.terragrunt-stack` folder"));
    }
    let all: Vec<&PathBuf> = folders.iter().filter(|folder| is_unit(folder)).collect();
    let is_parent = |folder: &PathBuf| {
        // What cannot be read here counts as a unit, so that Terragrunt renders it or says why not.
        let content = fs::read(folder.join(UNIT_FILES[0])).ok();
        let Some(body) = content.and_then(|content| parse(&decode_text(&content).lossy)) else {
            return false;
        };
        let has_source = body.has_blocks("include")
            || body.get_blocks("terraform").any(|own| own.body.has_attribute("source"));
        all.iter().any(|other| *other != folder && other.starts_with(folder))
            && !has_configuration(folder)
            && !has_source
    };
    Ok(all.iter().filter(|folder| !is_parent(folder)).map(|folder| (*folder).clone()).collect())
}

fn is_unit(folder: &Path) -> bool {
    UNIT_FILES.iter().any(|name| folder.join(name).is_file())
}

pub fn roots(
    top: &Path,
    units: &[PathBuf],
    name_of: &dyn Fn(&Path) -> Option<String>,
    machine: &Machine,
) -> Result<Vec<Root>> {
    let Some(first) = units.first() else { return Ok(Vec::new()) };
    let program = programs::on_path("terragrunt").ok_or_else(|| {
        Error::new(format!("{} is a Terragrunt unit, and `terragrunt` is not on PATH", first.display()))
            .help("install it for the adoption; it is not needed afterwards")
    })?;
    let scratch = machine.fetcher.temp_dir()?;
    let repository =
        Repository::copy(top, scratch.path()).context(|| "cannot copy the repository for Terragrunt")?;
    let root = |folder: &PathBuf| {
        let rendered = repository.render(&program, folder, scratch.path());
        let root = rendered.and_then(|rendered| unit::root(folder, &rendered, &repository, name_of, machine));
        root.map_err(|error| error.within(folder.display()))
    };
    let (mut roots, reads): (Vec<Root>, Vec<Reads>) = units.iter().map(root).collect::<Result<_>>()?;
    let outputs = roots
        .iter()
        .zip(&reads)
        .filter_map(|(root, own)| Some((name_of(&root.folder)?, own.outputs.clone())));
    let outputs = outputs.collect();
    roots.iter_mut().zip(&reads).for_each(|(root, reads)| reads.settle(root, &outputs));
    Ok(roots)
}

impl Repository {
    /// Includes are looked for above `top`, up to the top of the git repository or the highest folder with a `.hcl` file.
    fn copy(top: &Path, scratch: &Path) -> io::Result<Self> {
        let has_hcl = |folder: &&Path| {
            fs::read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .any(|own| own.path().extension().is_some_and(|end| end == "hcl"))
        };
        let above = || top.ancestors().filter(|folder| folder.parent().is_some());
        let original = above()
            .find(|folder| folder.join(".git").exists())
            .or(above().filter(has_hcl).last())
            .unwrap_or(top);
        let scratch = scratch.canonicalize()?;
        let mirror = scratch.join("copy");
        let copy = link_surroundings(original, &mirror)?;
        let is_copied = |path: &Path| {
            !is_cache(path) && !path.ends_with("node_modules") && Some(path) != scratch.ancestors().nth(2)
        };
        let (mut texts, mut secrets) = (Vec::new(), Secrets::default());
        for entry in WalkDir::new(original).into_iter().filter_entry(|entry| is_copied(entry.path())) {
            let entry = entry?;
            let (path, inside) =
                (entry.path(), entry.path().strip_prefix(original).map_err(io::Error::other)?);
            let is_data =
                path.extension().is_some_and(|own| DATA_ENDINGS.iter().any(|ending| own == *ending));
            if is_data && let Ok(content) = read_small_file(path, "") {
                logins::learn(&file_name(path), &decode_text(&content).lossy, &mut secrets);
            }
            match entry.file_type() {
                kind if kind.is_dir() => {
                    fs::create_dir_all(copy.join(inside))?;
                    // Terragrunt takes it from there into its new cache, where a dependency's outputs are read.
                    if let Some(state) = is_unit(path).then(|| local_state(path, Path::new(STATE))).flatten()
                    {
                        fs::copy(state, copy.join(inside).join(STATE))?;
                    }
                }
                _ if path.ends_with(STATE) && copy.join(inside).exists() => {}
                _ if path.extension().is_some_and(|ending| ending == "hcl") && path.is_file() => {
                    texts.push((inside.to_owned(), decode_text(&fs::read(path)?).lossy.into_owned()));
                }
                kind if kind.is_symlink() => symlink(fs::read_link(path)?, copy.join(inside))?,
                kind if kind.is_file() && entry.metadata()?.len() <= LARGEST_COPIED => {
                    _ = fs::copy(path, copy.join(inside))?
                }
                _ => symlink(path, copy.join(inside))?,
            }
        }
        if original.join(".git").exists() {
            symlink(original.join(".git"), copy.join(".git"))?;
        }
        let all: String = texts.iter().map(|(_, text)| text.as_str()).collect();
        let placeholders = Placeholders::put_into(&mut texts);
        texts.iter().try_for_each(|(inside, text)| fs::write(copy.join(inside), text))?;
        learn_from_environment(&all, &mut secrets);
        let plain_text = all.contains("sops_decrypt_file").then_some(all);
        Ok(Self { original: original.to_owned(), mirror, copy, placeholders, secrets, plain_text })
    }

    fn render(&self, program: &Path, unit: &Path, scratch: &Path) -> Result<Value> {
        let command = process::Command {
            program: program.to_owned(),
            args: ["render", "--json", "--non-interactive", "--no-color"].map(Into::into).into(),
            folder: self.copy.join(unit.strip_prefix(&self.original).unwrap_or(unit)),
            environment: vec![("CHECKPOINT_DISABLE".into(), Some("1".into()))],
            files: process::Files(scratch.join("render")),
        };
        let has_worked = process::run(&command, &mut process::Unwatched)?.status.success();
        let printed = read_file(&command.files.stdout())?.unwrap_or_default();
        let said =
            String::from_utf8_lossy(&read_file(&command.files.stderr())?.unwrap_or_default()).into_owned();
        // Unlike an apply, a render goes on with the mocks if it cannot read a dependency's outputs.
        let has_worked = has_worked && !said.contains("Failed to read outputs");
        let Some(json) = serde_json::from_slice::<serde_json::Value>(&printed).ok().filter(|_| has_worked)
        else {
            return Err(Error::new("`terragrunt render --json` failed")
                .detail(self.secrets.redact(&self.as_in_original(said.trim())))
                .help("it must work in that folder, which takes Terragrunt 0.80 or later"));
        };
        let mut rendered = Value::from(json);
        self.turn_to_original(&mut rendered);
        Ok(rendered)
    }

    fn turn_to_original(&self, value: &mut Value) {
        if let Data::Text(text) = &mut value.data {
            *text = self.as_in_original(text);
        }
        value.children_mut().for_each(|child| self.turn_to_original(child));
    }

    fn as_in_original(&self, text: &str) -> String {
        text.replace(&*self.mirror.to_string_lossy(), "")
    }

    fn mark_secrets(&self, name: &str, value: &mut Value, is_sensitive: bool) {
        fn is_written_in(text: &str, value: &Value) -> bool {
            value.as_str().is_none_or(|own| own.lines().all(|line| text.contains(line.trim())))
                && value.children().all(|child| is_written_in(text, child))
        }
        let may_be_decrypted = !logins::holds_call(value)
            && self.plain_text.as_ref().is_some_and(|text| !is_written_in(text, value));
        logins::mark(name, value, is_sensitive || may_be_decrypted, &self.secrets);
    }
}

/// Returns the place of `original` under `mirror`. What lies beside the way there is linked, since a unit's source may.
fn link_surroundings(original: &Path, mirror: &Path) -> io::Result<PathBuf> {
    let mirrored = |path: &Path| mirror.join(path.strip_prefix("/").unwrap_or(path));
    fs::create_dir_all(mirrored(original))?;
    let beside =
        original.ancestors().skip(1).flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    for path in beside.filter(|path| !original.starts_with(path) && !mirror.starts_with(path)) {
        symlink(&path, mirrored(&path))?;
    }
    Ok(mirrored(original))
}

fn learn_from_environment(configuration: &str, secrets: &mut Secrets) {
    let names = configuration.split("get_env(").skip(1).filter_map(|call| call.split('"').nth(1));
    for value in names.filter(|name| logins::is_login_name(name) || name.ends_with("KEY")).flat_map(env::var)
    {
        secrets.learn(&Value::from(value).into_secret());
    }
}

/// Returns the state at `path` from where Terragrunt runs the engine, which is in the unit's cache or in its folder.
fn local_state(unit: &Path, path: &Path) -> Option<PathBuf> {
    let cached = WalkDir::new(unit.join(".terragrunt-cache")).into_iter();
    let cached = cached.filter_entry(|entry| !entry.path().ends_with(".terraform")).flatten();
    let places = cached.map(walkdir::DirEntry::into_path).chain([unit.to_owned()]);
    let files = places.map(|place| tidy(&place.join(path))).filter(|file| file.is_file());
    files.max_by_key(|file| file.metadata().and_then(|own| own.modified()).ok())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_above_units_is_left_out_only_if_it_is_known_to_have_no_module() {
        for (name, content, is_a_unit) in [
            (UNIT_FILES[0], &b"inputs = {}"[..], false),
            (UNIT_FILES[0], b"# caf\xe9\nterraform { source = \"../m\" }", true),
            (UNIT_FILES[0], b"terraform {", true),
            (UNIT_FILES[1], br#"{"terraform": {"source": "../m"}}"#, true),
        ] {
            let top = tempfile::tempdir().unwrap();
            let folders = [top.path().to_owned(), top.path().join("child")];
            fs::create_dir(&folders[1]).unwrap();
            fs::write(folders[0].join(name), content).unwrap();
            fs::write(folders[1].join(UNIT_FILES[0]), "").unwrap();
            assert_eq!(units_among(&folders).unwrap().contains(&folders[0]), is_a_unit, "{content:?}");
        }
    }
}
