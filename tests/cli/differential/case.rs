//! A case, as its folder describes it.

use std::collections::BTreeMap;
use std::fs;

use serde::Deserialize;
use serde_json::{Map, Value as Json};
use walkdir::WalkDir;

use crate::support::project;

const CASES: &str = "tests/differential";

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Terraform,
    OpenTofu,
}

impl Engine {
    pub fn program(self) -> &'static str {
        match self {
            Self::Terraform => "terraform",
            Self::OpenTofu => "tofu",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Install,
    FirstCheck,
    Plan,
    Apply,
    SecondCheck,
    SecondPlan,
    Rollback,
    ThirdCheck,
    Update,
    SecondRollback,
    Uninstall,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    First,
    Second,
    /// The first, with what an engineer adds to go back to it.
    Back,
}

/// The README of the cases says what each field means.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Case {
    #[serde(skip)]
    pub name: String,
    /// By the path in the case's folder.
    #[serde(skip)]
    files: BTreeMap<String, String>,
    pub engines: Vec<Engine>,
    pub quick: bool,
    pub root: String,
    pub workspace: Option<String>,
    pub environment: BTreeMap<String, String>,
    variables: Map<String, Json>,
    second_variables: Map<String, Json>,
    pub before: BTreeMap<Step, String>,
    pub forget: Vec<String>,
    pub restore: bool,
    pub also_without_plan: bool,
    pub totals: BTreeMap<String, u64>,
    pub fails: Vec<Step>,
    pub drifted: Vec<Step>,
    pub not_drift: Vec<String>,
    pub says: BTreeMap<Step, String>,
    pub secrets: Vec<String>,
}

impl Case {
    pub fn all() -> Vec<Self> {
        let entries = WalkDir::new(project(CASES)).min_depth(1).max_depth(1).sort_by_file_name();
        let folders = entries.into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_dir());
        folders.map(|folder| Self::read(folder.file_name().to_str().unwrap())).collect()
    }

    pub fn read(name: &str) -> Self {
        let folder = project(CASES).join(name);
        let mut files = BTreeMap::new();
        for entry in WalkDir::new(&folder) {
            let entry = entry.unwrap_or_else(|error| panic!("case {name}: {error}"));
            if entry.file_type().is_file() {
                let path = entry.path().strip_prefix(&folder).unwrap().to_str().unwrap();
                let top = path.split('/').next().unwrap();
                assert!(
                    ["case.yaml", "both", "v1", "v2", "back"].contains(&top),
                    "case {name}: nothing reads {path}"
                );
                files.insert(path.to_owned(), fs::read_to_string(entry.path()).unwrap());
            }
        }
        let settings = files.get("case.yaml").unwrap_or_else(|| panic!("case {name} has no case.yaml"));
        let case: Self =
            serde_yaml::from_str(settings).unwrap_or_else(|error| panic!("case {name}: {error}"));
        assert!(!case.engines.is_empty(), "case {name} names no engine");
        Self { name: name.to_owned(), files, ..case }
    }

    /// By the path in the module's source.
    pub fn files(&self, version: Version) -> BTreeMap<&str, &str> {
        let layers: &[&str] = match version {
            Version::First => &["both/", "v1/"],
            Version::Second => &["both/", "v2/"],
            Version::Back => &["both/", "v1/", "back/"],
        };
        let files_of = |layer: &&'static str| {
            let layer = *layer;
            self.files.iter().filter_map(move |(path, text)| Some((path.strip_prefix(layer)?, text.as_str())))
        };
        layers.iter().flat_map(files_of).collect()
    }

    pub fn variables(&self, version: Version) -> Json {
        let mut variables = self.variables.clone();
        if version == Version::Second {
            variables.extend(self.second_variables.clone());
        }
        variables.into()
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.files.values().any(|file| file.contains(text))
    }
}
