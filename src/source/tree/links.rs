//! Finds out where a symbolic link leads.
//!
//! The text of its target is not enough: `a -> .` and `b -> a/..` each look harmless, yet `b` is outside.

use std::fs;
use std::path::{Component, Path, PathBuf};

/// As many as Linux follows.
const MOST_HOPS: usize = 40;

#[derive(Debug, PartialEq, Eq)]
pub enum Stray {
    Outside,
    Loop,
}

/// Follows `link`, a path relative to `root`, and fails if any step is outside `root`.
/// The target need not exist.
pub fn check(root: &Path, link: &Path) -> Result<(), Stray> {
    follow(root, &mut PathBuf::new(), link, &mut 0)
}

fn follow(root: &Path, position: &mut PathBuf, path: &Path, hops: &mut usize) -> Result<(), Stray> {
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if position.pop() => {}
            Component::Normal(name) => match fs::read_link(root.join(&*position).join(name)) {
                Ok(_) if *hops == MOST_HOPS => return Err(Stray::Loop),
                Ok(target) => {
                    *hops += 1;
                    follow(root, position, &target, hops)?;
                }
                // Too long a path to inspect can still be reached through links.
                Err(error) if error.kind() == std::io::ErrorKind::InvalidFilename => {
                    return Err(Stray::Outside);
                }
                Err(_) => position.push(name),
            },
            _ => return Err(Stray::Outside),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn a_link_is_judged_by_where_it_really_leads() {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join("sub")).unwrap();
        let cases = [
            ("here", ".", Ok(())),
            ("sub/up", "..", Ok(())),
            ("dangling", "sub/../nothing", Ok(())),
            ("parent", "..", Err(Stray::Outside)),
            ("absolute", "/", Err(Stray::Outside)),
            ("chain", "here/..", Err(Stray::Outside)),
            ("longer", "sub/up/sub/up/../x", Err(Stray::Outside)),
            ("itself", "itself", Err(Stray::Loop)),
        ];
        for (name, target, expected) in cases {
            symlink(target, root.path().join(name)).unwrap();
            assert_eq!(check(root.path(), Path::new(name)), expected, "{name}");
        }
    }
}
