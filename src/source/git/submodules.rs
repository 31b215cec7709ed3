//! Reads `.gitmodules`, and works out where each submodule is to be fetched from.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use git2::Config;

use crate::model::{Error, Result};
use crate::source::address::Address;
use crate::source::login::Login;

/// The URL for each path, as written. Submodules marked `update = none` are left out, as git does.
pub fn urls(repository: &Path) -> Result<HashMap<PathBuf, String>> {
    read(&repository.join(".gitmodules"))
        .map_err(|error| Error::new(format!("`.gitmodules` cannot be read: {}", error.message())))
}

fn read(file: &Path) -> Result<HashMap<PathBuf, String>, git2::Error> {
    let mut urls = HashMap::new();
    if !file.is_file() {
        return Ok(urls);
    }
    let config = Config::open(file)?;
    let mut paths = config.entries(Some(r"^submodule\..*\.path$"))?;
    while let Some(path) = paths.next().transpose()? {
        let section = path.name()?.trim_end_matches("path");
        let setting = |key: &str| config.get_string(&format!("{section}{key}")).ok();
        let is_wanted = path.has_value() && setting("update").as_deref() != Some("none");
        if let Some(url) = setting("url").filter(|_| is_wanted) {
            urls.insert(path.value()?.into(), url);
        }
    }
    Ok(urls)
}

pub fn address(url: &str, parent: &Address) -> Result<(Address, Option<Login>)> {
    if url.starts_with("./") || url.starts_with("../") {
        return Ok((parent.join(url), None));
    }
    let (address, login) = Address::parse(url)?;
    if matches!(address, Address::S3 { .. }) {
        return Err(
            Error::new(format!("`{address}` is not a git repository")).help("correct it in `.gitmodules`")
        );
    }
    // Otherwise anyone's repository could pull in a private one from this machine.
    if matches!(address, Address::Local(_)) && !matches!(parent, Address::Local(_)) {
        return Err(Error::new(format!("a remote repository may not include the local path `{address}`"))
            .help("give the submodule a URL in `.gitmodules`"));
    }
    Ok((address, login))
}
