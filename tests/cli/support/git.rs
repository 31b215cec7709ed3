//! Real git repositories, made by the git program with none of the user's configuration.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

pub struct Repository {
    path: PathBuf,
}

impl Repository {
    /// A working copy at `path`, on the branch `main`.
    pub fn init(path: impl AsRef<Path>) -> Self {
        let repository = Self { path: path.as_ref().to_owned() };
        fs::create_dir_all(&repository.path).unwrap();
        repository.git(&["init", "--initial-branch=main"]);
        repository
    }

    /// Writes the files, commits every change and returns the commit's id.
    pub fn commit(&self, files: &[(&str, &str)]) -> String {
        for (name, text) in files {
            let path = self.path.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        self.git(&["add", "--all"]);
        self.git(&["commit", "--allow-empty", "--message=Change files"]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// What the command printed, trimmed.
    pub fn git(&self, args: &[&str]) -> String {
        let output = Command::new("git")
            .args(["-c", "user.name=Test", "-c", "user.email=test@example.com"])
            // Lets `git submodule add` take a path.
            .args(["-c", "protocol.file.allow=always"])
            .args(args)
            .current_dir(&self.path)
            .env_clear()
            .env("PATH", env::var_os("PATH").unwrap())
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .output()
            .expect("git is installed");
        assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}
