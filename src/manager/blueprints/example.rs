//! The demo blueprint, which the binary carries so that a new user needs no checkout.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::model::{Context, Error, Result};

const FILES: [(&str, &str); 5] = [
    ("blueprint.yaml", include_str!("../../../blueprints/demo/blueprint.yaml")),
    ("modules/app/main.tf", include_str!("../../../blueprints/demo/modules/app/main.tf")),
    ("modules/cache/main.tf", include_str!("../../../blueprints/demo/modules/cache/main.tf")),
    ("modules/database/main.tf", include_str!("../../../blueprints/demo/modules/database/main.tf")),
    ("modules/network/main.tf", include_str!("../../../blueprints/demo/modules/network/main.tf")),
];

/// Returns the files. If one of them exists already, none is written.
pub fn write_example(folder: &Path) -> Result<Vec<PathBuf>> {
    let help = "name another folder: `kedge init --example FOLDER`";
    let paths = FILES.map(|(name, _)| folder.join(name));
    if let Some(taken) = paths.iter().find(|path| path.symlink_metadata().is_ok()) {
        return Err(Error::new(format!("{} exists already", taken.display())).help(help));
    }
    for (path, (_, text)) in paths.iter().zip(FILES) {
        (path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| File::create_new(path)?.write_all(text.as_bytes()))
            .context(|| format!("cannot write {}", path.display()))
            .map_err(|error| error.help(help))?;
    }
    Ok(paths.into())
}
