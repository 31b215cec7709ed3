//! Files in Git LFS, fetched by the real git-lfs.

use std::path::Path;

use serde_json::json;

use crate::source_parity::{MAIN, same_trees};
use crate::support::git::Repository;
use crate::support::http::Server;
use crate::support::{Shell, sha256, tool};

#[test]
fn a_file_in_lfs_comes_whole_with_the_sources_login() {
    let (shell, server) = (Shell::new(), Server::start());
    std::os::unix::fs::symlink(tool("env/bin/git-lfs"), shell.path("bin/git-lfs")).unwrap();
    shell.ok("git lfs install --skip-repo");
    let content = "the real content";
    let (oid, size) = (sha256(content.as_bytes()), content.len());
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {size}\n");
    let files = [("main.tf", MAIN), (".gitattributes", "*.bin filter=lfs -text\n"), ("large.bin", &pointer)];
    Repository::init(shell.path("git/web.git")).commit(&files);
    server.serve_git("git", shell.path("git"));
    server.put("object", content);
    let batch = json!({"objects": [{"oid": oid, "size": size, "actions": {"download": {"href": server.url("object")}}}]});
    let kind = ("Content-Type", "application/vnd.git-lfs+json");
    server.put_with_header("git/web.git/info/lfs/objects/batch", batch.to_string(), kind);
    server.require_login("ci", "s3cret");

    let location = format!("git::{}", server.url("git/web.git").replace("://", "://ci:s3cret@"));
    assert_eq!(same_trees(&shell, "", &[location])[0][Path::new("large.bin")], content);
}
