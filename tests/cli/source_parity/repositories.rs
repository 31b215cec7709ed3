//! Repositories: what a checkout holds, which commit it is of, and the user's own settings for git.

use std::path::Path;

use super::{MAIN, said, same_trees};
use crate::support::Shell;
use crate::support::git::Repository;
use crate::support::http::Server;

fn saying(shell: &Shell, path: &str, text: &str) -> Repository {
    let repository = Repository::init(shell.path(path));
    repository.commit(&[("main.tf", MAIN), ("says", text)]);
    repository
}

#[test]
fn a_checkout_has_its_attributes_filters_links_modes_and_submodules() {
    let (shell, server) = (Shell::new(), Server::start());
    server.serve_git("git", shell.path("git"));
    Repository::init(shell.path("git/deep/inner.git"))
        .commit(&[(".gitattributes", "* eol=crlf"), ("inner.txt", "inner\n")]);
    let outer = Repository::init(shell.path("git/outer.git"));
    outer.git(&["submodule", "add", "../deep/inner.git", "inner"]);
    outer.commit(&[]);
    let web = Repository::init(shell.path("git/web.git"));
    web.git(&["submodule", "add", "../outer.git", "parts/outer"]);
    web.git(&["submodule", "add", "../outer.git", "skipped"]);
    web.git(&["config", "--file=.gitmodules", "submodule.skipped.update", "none"]);
    outer.commit(&[("later.txt", "not the pinned commit")]);
    shell.write_bytes("git/web.git/wide.ps1", b"\xff\xfea\0\n\0");
    shell.write_script("git/web.git/run.sh", "true");
    shell.ok("cd git/web.git && ln -s run.sh link && ln -s parts folder && ln -s nothing dangling");
    let attributes = "*.bat eol=crlf\n*.auto text=auto\n*.id ident\n*.ps1 working-tree-encoding=UTF-16LE-BOM\n\
                      *.up filter=upper\n*.odd filter=unknown\nkept export-ignore\nsubst export-subst\n";
    web.commit(&[
        ("main.tf", MAIN),
        (".gitattributes", attributes),
        ("a.bat", "a\nb\n"),
        ("a.auto", "a\n"),
        ("a.id", "$Id$"),
        ("a.up", "quiet"),
        ("a.odd", "as stored"),
        ("kept", "kept"),
        ("subst", "$Format:%H$"),
        ("empty", ""),
        ("odd/-it's \"é\" $(x) *", "odd"),
        ("odd/a\\x2db.mount", "backslash"),
        ("odd/line\nbreak", "break"),
        ("odd/Case", "upper"),
    ]);
    shell.write("user/.gitconfig", "[core]\neol = crlf\n[filter \"upper\"]\nsmudge = tr a-z A-Z\n");

    let tree = same_trees(&shell, "", &[format!("git::{}", server.url("git/web.git"))]).remove(0);
    for (name, content) in [
        ("a.bat", r"a\r\nb\r\n"),
        ("a.auto", r"a\r\n"),
        ("a.up", "QUIET"),
        ("wide.ps1", r"\xff\xfea\x00\n\x00"),
        ("folder", "link to parts"),
        ("skipped", "folder"),
        ("parts/outer/inner/inner.txt", r"inner\r\n"),
    ] {
        assert_eq!(tree[Path::new(name)], content, "{name}");
    }
    assert!(
        tree[Path::new("a.id")].starts_with("$Id: ") && tree[Path::new("run.sh")].starts_with("executable")
    );
}

#[test]
fn a_ref_names_the_commit_that_the_engines_take() {
    let shell = Shell::new();
    let web = saying(&shell, "web", "first");
    let first = web.git(&["rev-parse", "HEAD"]);
    web.git(&["checkout", "-q", "--detach"]);
    web.commit(&[("says", "tag")]);
    web.git(&["tag", "-a", "v1", "-m", "annotated"]);
    web.git(&["checkout", "-qb", "v1", &first]);
    web.commit(&[("says", "branch")]);
    web.git(&["checkout", "-qb", "trunk", &first]);
    web.commit(&[("says", "default"), ("stacks/db-1.2/main.tf", MAIN), ("stacks/db-1.2/says", "db")]);
    shell.ok("git init -q --object-format=sha256 long");
    saying(&shell, "long", "long ids");

    let ends = [
        "web",
        "web?ref=v1",
        "web?ref=v1&depth=1",
        &format!("web?ref={}", &first[..7]),
        "web//stacks/db-*",
        "long",
    ];
    let trees = same_trees(&shell, "", &ends.map(|end| format!("git::file://@ROOT@/{end}")));
    assert_eq!(said(&trees), ["default", "tag", "branch", "first", "db", "long ids"]);
}

#[test]
fn shorthands_rewrites_credential_helpers_and_netrc_work_as_by_hand() {
    let (shell, helped, listed) = (Shell::new(), Server::start(), Server::start());
    let web = saying(&shell, "git/acme/web.git", "top");
    web.commit(&[("db/main.tf", MAIN), ("db/says", "db")]);
    for (server, user) in [(&helped, "helped"), (&listed, "listed")] {
        server.serve_git("git", shell.path("git"));
        server.require_login(user, "s3cret");
    }
    let config = format!(
        "[url \"file://@ROOT@/git/\"]\ninsteadOf = https://github.com/\n\
         [credential \"{}\"]\nhelper = \"!f() {{ echo username=helped; echo password=s3cret; }}; f\"\n",
        helped.url("")
    );
    shell.write("user/.gitconfig", &config);
    shell.write("user/.netrc", "machine 127.0.0.1 login listed password s3cret\n");
    let locations = [
        "github.com/acme/web".to_owned(),
        "github.com/acme/web//db?ref=main".to_owned(),
        format!("git::{}", helped.url("git/acme/web.git")),
        format!("git::{}", listed.url("git/acme/web.git//db")),
    ];
    assert_eq!(said(&same_trees(&shell, "", &locations)), ["top", "db", "top", "db"]);
}
