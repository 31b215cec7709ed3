//! git's own settings and a source's login: rewrites, proxies, certificates, and a machine without git.

use crate::support::blueprints::says;
use crate::support::git::Repository;
use crate::support::http::Server;
use crate::support::tls::{Tls, certify};
use crate::support::{Shell, module};

const RELOAD: &str = "kedge executions start reload_terraform_template -d app";
/// Only the shell's own `bin/`, which has kedge and the engine.
const WITHOUT_GIT: &str = "PATH=@ROOT@/bin";
const POINTER: &str = "version https://git-lfs.github.com/spec/v1\n\
    oid sha256:4d7a214614ab2935c943f9e0ff69d22eadbb8f32b1258daaa5e2ca24d17e2393\nsize 12345\n";

fn use_source(shell: &Shell, location: &str, rest: &str) {
    shell.blueprint(&module("web", &format!("source: {{location: '{location}', {rest}}}")));
}

fn serving(shell: &Shell) -> Server {
    let server = Server::start();
    server.serve_git("git", shell.path("git"));
    server
}

#[test]
fn a_login_stays_behind_when_git_rewrites_a_source_a_submodule_or_a_child_module() {
    let shell = Shell::new();
    let (own, other) = (serving(&shell), serving(&shell));
    Repository::init(shell.path("git/moved/part.git")).commit(&[("main.tf", &says("part"))]);
    let web = Repository::init(shell.path("git/web.git"));
    web.git(&["submodule", "add", "../moved/part.git", "part"]);
    let moved = own.url("git/moved/part.git");
    web.commit(&[("main.tf", &format!("module \"m\" {{ source = \"git::{moved}\" }}"))]);
    let rewrite = format!("[url \"{}\"]\ninsteadOf = {}\n", other.url("git/moved/"), own.url("git/moved/"));
    shell.write("user/.gitconfig", &rewrite);

    own.require_token("s3cret");
    use_source(&shell, &own.url("git/web.git"), "token: s3cret, use_for_modules: true");
    shell.ok("kedge install app");
    shell.ok(&format!("{RELOAD} -p source={moved}"));
    shell.ok(&format!("{WITHOUT_GIT} {RELOAD}"));

    own.require_login("ci", "s3cret");
    other.require_login("ci", "s3cret");
    use_source(&shell, &moved, "username: ci, password: s3cret");
    shell.fails("kedge install app -b two -d two").says("`insteadOf` leads to another server");
    shell.fails(&format!("{WITHOUT_GIT} kedge install app -b two -d two")).says("asks for a login");
    let asked = other.requests("git/moved/part.git/info/refs");
    assert!(asked.len() >= 6 && asked.iter().all(|request| request.login.is_empty()), "{asked:?}");
}

#[test]
fn a_token_follows_a_repository_that_has_moved_on_its_own_server_only() {
    let shell = Shell::new();
    let (own, other) = (serving(&shell), serving(&shell));
    Repository::init(shell.path("git/web.git")).commit(&[("main.tf", &says("moved"))]);
    own.require_token("s3cret");
    let refs = "git/web.git/info/refs";
    own.redirect("old.git/info/refs", &format!("/{refs}?service=git-upload-pack"));
    own.redirect("away.git/info/refs", &other.url(&format!("{refs}?service=git-upload-pack")));
    use_source(&shell, &own.url("away.git"), "token: s3cret");
    shell.fails("kedge install app").says("redirects to another server");
    assert_eq!(other.hits(refs), 0);
    use_source(&shell, &own.url("old.git"), "token: s3cret");
    shell.ok("kedge install app");
    assert_eq!(shell.output("web", "says"), "moved");
}

#[test]
fn proxies_and_certificates_are_those_that_git_is_given() {
    let shell = Shell::new();
    let (server, proxy) = (serving(&shell), serving(&shell));
    Repository::init(shell.path("git/web.git")).commit(&[("main.tf", &says("x"))]);
    certify(&shell, "own", "127.0.0.1", "");
    let tls = Tls::before(&server, &shell, "own");
    let fetch =
        |variables: &str, url: &str| format!("{variables} kedge blueprints init --from {url} -o b.yaml -f");
    let (plain, secure, refs) = (server.url("git/web.git"), tls.url("git/web.git"), "git/web.git/info/refs");

    shell.ok(&fetch(&format!("NO_PROXY= http_proxy={}", proxy.url("")), &plain));
    assert_eq!((proxy.hits(refs), server.hits(refs)), (1, 0));
    shell.ok(&format!("git config --global http.proxy {}", proxy.url("")));
    shell.ok(&fetch("NO_PROXY=", &plain));
    shell.ok(&fetch("NO_PROXY= no_proxy=elsewhere,127.0.0.1", &plain));
    assert_eq!((proxy.hits(refs), server.hits(refs)), (2, 1));

    shell.fails(&fetch("", &secure)).says("GIT_SSL_CAINFO");
    shell.ok(&fetch("GIT_SSL_CAINFO=own.pem", &secure));
    shell.ok(&format!("git config --global http.{}.sslCAInfo @ROOT@/own.pem", tls.url("")));
    shell.ok(&fetch("", &secure));
}

#[test]
fn what_a_repository_cannot_give_is_refused_only_to_a_module_that_may_read_it() {
    let shell = Shell::new();
    let web = Repository::init(shell.path("web.git"));
    shell.ok("mkdir web.git/linked && ln -s ../../cloud web.git/linked/out");
    web.commit(&[
        (".gitattributes", "*.bin filter=lfs\n"),
        ("data/large.bin", POINTER),
        ("reads/main.tf", "output \"says\" { value = file(\"../data/large.bin\") }"),
        ("linked/main.tf", ""),
        ("plain/main.tf", &says("plain")),
        ("plain/about-pointers.txt", POINTER),
    ]);
    let install = "GIT_LFS_SKIP_SMUDGE=1 kedge install app";
    use_source(&shell, "@ROOT@/web.git//reads", "");
    shell.fails(install).says("`data/large.bin` is in Git LFS").says("git lfs install");
    shell.fails(&format!("{WITHOUT_GIT} {install}")).says("`data/large.bin` has the git attribute `filter`");
    use_source(&shell, "@ROOT@/web.git//linked", "");
    shell.fails(install).says("`linked/out` links to `../../cloud`, outside its folder");
    use_source(&shell, "@ROOT@/web.git//plain", "");
    shell.ok(install);
}

#[test]
fn refs_beyond_a_clone_are_found_with_and_without_git_and_a_hooks_repository_is_left_alone() {
    let shell = Shell::new();
    let web = Repository::init(shell.path("web.git"));
    let first = web.commit(&[("main.tf", "output \"first\" { value = 1 }")]);
    web.git(&["branch", "v1"]);
    web.git(&["checkout", "-q", "--detach"]);
    web.git(&[
        "update-ref",
        "refs/pull/7/head",
        &web.commit(&[("main.tf", "output \"pulled\" { value = 1 }")]),
    ]);
    web.git(&["checkout", "-q", "main"]);
    web.git(&["tag", "v1", &web.commit(&[("main.tf", "output \"tagged\" { value = 1 }")])]);
    let hooked = Repository::init(shell.path("hooked"));
    let head = hooked.commit(&[("file", "")]);
    let in_hook =
        "GIT_DIR=@ROOT@/hooked/.git GIT_WORK_TREE=@ROOT@/hooked GIT_INDEX_FILE=@ROOT@/hooked/.git/index";
    for variables in [in_hook, WITHOUT_GIT] {
        let init = |query: &str| {
            format!("{variables} kedge blueprints init --from '@ROOT@/web.git?{query}' -o b.yaml -f")
        };
        for (query, output) in [
            ("ref=v1", "tagged"),
            ("ref=refs/heads/v1", "first"),
            ("ref=pull/7/head", "pulled"),
            (&format!("ref={first}&depth=1"), "first"),
        ] {
            shell.ok(&init(query));
            assert!(shell.read("b.yaml").contains(output), "{variables}: {query}");
        }
        shell.fails(&init("ref=mian")).says("did you mean `main`?");
    }
    assert_eq!(
        (hooked.git(&["rev-parse", "HEAD"]), hooked.git(&["status", "--short"])),
        (head, String::new())
    );
}
