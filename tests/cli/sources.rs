//! Where a module comes from: folders, archives, URLs and git.

use std::os::unix::fs::symlink;
use std::time::{Duration, SystemTime};

use crate::support::archives::{Entry, tar_bz2, tar_gz, zip};
use crate::support::blueprints::says;
use crate::support::git::Repository;
use crate::support::http::Server;
use crate::support::{FILE_MODULE, Shell, module, sha256};

/// Installs a module for each `(resource_config, expected output)`.
#[track_caller]
fn check_all(shell: &Shell, cases: &[(String, &str)]) {
    let nodes = cases.iter().enumerate().map(|(n, (config, _))| module(&format!("m{n}"), config));
    shell.blueprint(&nodes.collect::<String>());
    shell.ok("kedge install app");
    for (n, (config, expected)) in cases.iter().enumerate() {
        assert_eq!(shell.output(&format!("m{n}"), "says"), *expected, "{config}");
    }
}

fn at(location: &str) -> String {
    format!("source: {{location: '{location}'}}")
}

#[track_caller]
fn refused(shell: &Shell, config: &str) -> crate::support::Ran {
    shell.blueprint(&module("web", config));
    shell.fails("kedge install app -vv")
}

#[test]
fn folders_and_archives_on_disk() {
    let shell = Shell::new();
    shell.write("app/modules/web/main.tf", &says("folder"));
    shell.write("app/shared.tf", &says("linked"));
    shell.write("app/modules/linked/empty.tf", "");
    symlink("../../shared.tf", shell.path("app/modules/linked/main.tf")).unwrap();
    shell.write("else where/it's $(here)/main.tf.json", r#"{"output": {"says": {"value": "absolute"}}}"#);
    shell.write_bytes("app/web.zip", &zip(&[Entry::file("top/web/main.tf", says("zip"))]));
    shell.write_bytes("web.tgz", &tar_gz(&[Entry::file("main.tf", says("tar"))]));
    check_all(
        &shell,
        &[
            (at("modules/web"), "folder"),
            (at("./modules") + ", source_path: web/", "folder"),
            (at("modules/linked"), "linked"),
            (at("@ROOT@/else where/it''s $(here)"), "absolute"),
            (at("web.zip") + ", source_path: top/web", "zip"),
            (at("web.zip") + ", source_path: web", "zip"),
            (at("@ROOT@/web.tgz"), "tar"),
            (at("file://@ROOT@/web.tgz"), "tar"),
        ],
    );
}

#[test]
fn archives_by_url_with_a_login_redirects_and_retries() {
    let (shell, server) = (Shell::new(), Server::start());
    let github = zip(&[
        Entry::file(
            "repo-main/stacks/web/main.tf",
            "module \"m\" { source = \"../../shared\" }\noutput \"says\" { value = module.m.says }",
        ),
        Entry::file("repo-main/shared/main.tf", says("sibling")),
    ]);
    server.put("/main.zip", &github);
    server.put("/download", tar_gz(&[Entry::file("main.tf", says("no extension"))]));
    server.put("/misnamed.zip", tar_bz2(&[Entry::file("top/main.tf", says("misnamed"))]));
    server.redirect("/latest", &server.url("/download"));
    server.fail_next("/misnamed.zip", 2, 503);
    server.require_login("ci", "p@ss word");
    let private = |path: &str, more: &str| {
        format!("source: {{location: '{}', username: ci, password: 'p@ss word', {more}}}", server.url(path))
    };
    check_all(
        &shell,
        &[
            (
                private("/main.zip", &format!("sha256: '{}'", sha256(&github))) + ", source_path: stacks/web",
                "sibling",
            ),
            (private("/main.zip", "") + ", source_path: repo-main/stacks/web", "sibling"),
            (private("/latest?format=tar", ""), "no extension"),
            (private("/misnamed.zip", ""), "misnamed"),
            (at(&server.url("/download").replace("://", "://ci:p%40ss%20word@")), "no extension"),
        ],
    );
    assert_eq!(server.hits("/misnamed.zip"), 3);
}

#[test]
fn a_server_that_asks_for_a_wait_gets_it_up_to_a_limit() {
    let (shell, server) = (Shell::new(), Server::start());
    repository(&shell);
    server.serve_git("git", shell.path("repositories"));
    let sources = [
        (server.url("m.zip"), "m.zip", 429),
        (server.url("git/web.git"), "git/web.git/info/refs", 503),
        ("s3://mods/m.zip".to_owned(), "mods/m.zip", 503),
        (server.url("dated.zip"), "dated.zip", 403),
    ];
    let in_s3 = format!("AWS_ENDPOINT_URL={} AWS_ACCESS_KEY_ID=id AWS_SECRET_ACCESS_KEY=s", server.url(""));
    let fetch = |location: &str| format!("{in_s3} kedge blueprints init --from {location} -f");
    let (shell, server) = (&shell, &server);
    std::thread::scope(|scope| {
        for (location, path, status) in &sources {
            scope.spawn(move || {
                if path.ends_with(".zip") {
                    server.put(path, zip(&[Entry::file("main.tf", says("late"))]));
                }
                server.ask_to_retry(path, *status, "86400");
                shell.fails(&fetch(location)).says("asks for a wait of 86400 seconds");
                assert_eq!(server.hits(path), 1);

                let date = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(3));
                let earliest = std::time::Instant::now() + Duration::from_secs(2);
                server.ask_to_retry(path, *status, if *path == "dated.zip" { &date } else { "2" });
                shell.ok(&fetch(location));
                assert!(server.requests(path)[2].at >= earliest, "{location}");
            });
        }
    });
}

#[test]
fn a_source_is_fetched_only_by_install_and_reload() {
    let (shell, server) = (Shell::new(), Server::start());
    let main = r#"resource "terraform_data" "run" {
      triggers_replace = timestamp()
      provisioner "local-exec" { command = "./note.sh up" }
      provisioner "local-exec" {
        when    = destroy
        command = "./note.sh down"
      }
    }"#;
    let release = |version: &str| {
        let script = shell.expand(&format!("#!/bin/sh\necho {version} $1 >> @ROOT@/notes\n"));
        zip(&[
            Entry::file("main.tf", main.replace("timestamp()", &format!("\"{version}\""))),
            Entry::executable("note.sh", script),
        ])
    };
    server.put("/web.zip", release("v1"));
    server.require_login("ci", "hunter2");
    shell.blueprint(&module(
        "web",
        &format!("source: {{location: '{}', username: ci, password: hunter2}}", server.url("/web.zip")),
    ));
    shell.ok("kedge install app");
    server.put("/web.zip", release("v2"));
    shell.workflow("refresh_terraform_resources");
    assert_eq!((server.hits("/web.zip"), &shell.properties("web")["is_drifted"]), (1, &false.into()));

    shell.workflow("reload_terraform_template");
    assert_eq!(server.hits("/web.zip"), 2);
    // The login goes along to a new location on the same server, and to no other.
    server.put("/v3.zip", release("v3"));
    shell.workflow(&format!("reload_terraform_template -p source={}", server.url("/v3.zip")));
    let other = Server::start();
    other.put("/v4.zip", release("v4"));
    other.require_login("ci", "hunter2");
    shell
        .fails(&format!(
            "kedge executions start reload_terraform_template -d app -p source={}",
            other.url("/v4.zip")
        ))
        .says("401");

    drop(server);
    shell.ok("kedge uninstall app");
    assert_eq!(shell.read("notes"), "v1 up\nv2 down\nv2 up\nv3 down\nv3 up\nv3 down\n");
}

/// `main` says "main", the branch `next` "next", and the tag `v1`, which is the returned commit, "first".
fn repository(shell: &Shell) -> (Repository, String) {
    let repository = Repository::init(shell.path("repositories/web.git"));
    let first = repository.commit(&[("main.tf", &says("first")), ("stacks/db/main.tf", &says("db"))]);
    repository.git(&["tag", "-a", "v1", "-m", "v1"]);
    repository.git(&["checkout", "-qb", "next"]);
    repository.commit(&[("main.tf", &says("next"))]);
    repository.git(&["checkout", "-q", "-"]);
    repository.commit(&[("main.tf", &says("main"))]);
    (repository, first)
}

#[test]
fn git_in_every_spelling() {
    let (shell, server) = (Shell::new(), Server::start());
    let (_, first) = repository(&shell);
    server.serve_git("/git", shell.path("repositories"));
    let (url, file) = (server.url("/git/web.git"), "file://@ROOT@/repositories/web.git");
    // An scp-style location is for SSH; the mirror stands in for that server.
    shell.write("home/config.yaml", "mirrors: {'git@127.0.0.1:acme/': 'file://@ROOT@/repositories/'}");
    check_all(
        &shell,
        &[
            (at(&url), "main"),
            (at(&format!("{url}?ref=next")), "next"),
            (at(&format!("git::{url}?ref=v1")), "first"),
            (at(&format!("git::{url}?ref={first}")), "first"),
            (at(&format!("git::{url}//stacks?ref={}", &first[..8])) + ", source_path: db", "db"),
            (format!("source: {{location: '{url}', ref: next}}"), "next"),
            (at(file), "main"),
            (at(&format!("git::{file}//stacks/db")), "db"),
            (at("git@127.0.0.1:acme/web.git?ref=next"), "next"),
        ],
    );
    assert_eq!(shell.properties("m2")["source_commit"], first);
}

#[test]
fn a_reload_takes_a_branchs_new_commit_and_a_password_stays_unseen() {
    let (shell, server) = (Shell::new(), Server::start());
    let (repository, _) = repository(&shell);
    server.serve_git("/git", shell.path("repositories"));
    server.require_login("ci", "s3cret/p@ss");
    let url = server.url("/git/web.git");
    let login = |location: &str, password: &str| {
        format!("source: {{location: '{location}', username: ci, password: '{password}'}}")
    };
    refused(&shell, &login(&url, "wr0ng/p@ss")).says("web.git").says("password").lacks("wr0ng");
    refused(&shell, &at(&url.replace("://", "://ci:wr0ng%2Fp%40ss@"))).lacks("wr0ng");
    refused(&shell, &login(&format!("{url}?ref=nxet"), "s3cret/p@ss"))
        .says("nxet")
        .says("next")
        .lacks("s3cret");

    shell.blueprint(&module("web", &login(&url, "s3cret/p@ss")));
    shell.ok("kedge install app -vv").lacks("s3cret");
    let commit = repository.commit(&[("main.tf", &says("newer"))]);
    shell.workflow("reload_terraform_template -vv").lacks("s3cret");
    assert_eq!(
        (shell.output("web", "says"), &shell.properties("web")["source_commit"]),
        ("newer".into(), &commit.into())
    );
    shell.ok("kedge nodes get web -d app; kedge node-instances list --json --show-secrets").lacks("s3cret");
    assert!(shell.home_files_with("s3cret").is_empty());
}

#[test]
fn a_bad_source_stops_the_install_before_any_module_is_applied() {
    let (shell, server) = (Shell::new(), Server::start());
    shell.write("app/first/main.tf", FILE_MODULE);
    shell.write("app/docs/README.md", "");
    server.put("/page.zip", "<html>Please log in</html>");
    server.put("/repo.zip", zip(&[Entry::file("top/stacks/web/main.tf", says("hi"))]));
    for (config, said) in [
        (at("nowhere"), "nowhere"),
        (at("../outside"), "../outside"),
        (at("docs"), "holds only `README.md`"),
        (at(&server.url("/gone.zip")), "404"),
        (at(&server.url("/page.zip")), "an HTML page, not a zip or tar archive"),
        (at("http://127.0.0.1:9/web.zip"), "onnection refused"),
        (
            at(&server.url("/repo.zip")) + ", source_path: stack/web",
            "set `source_path` to a folder that has some: `stacks/web`",
        ),
        (at("first") + ", source_path: ../docs", "leads out of the source"),
        (
            format!("source: {{location: '{}', sha256: '{}'}}", server.url("/repo.zip"), sha256(b"")),
            "e3b0c442",
        ),
    ] {
        shell.blueprint(
            &(module("first", &at("first"))
                + &module("web", &config)
                + &crate::support::blueprints::depends_on("first")),
        );
        shell.fails("kedge install app").says("error: node `web`").says(said).says("help:");
        assert_eq!(shell.cloud(), [""; 0], "{config}");
    }
}

#[test]
fn an_archive_cannot_write_or_link_outside_its_folder() {
    let shell = Shell::new();
    let (cloud, main) = (shell.path("cloud"), || Entry::file("main.tf", says("hi")));
    let climb = format!("{}{}/escaped", "../".repeat(20), &cloud[1..]);
    for pack in [zip, tar_gz] {
        for entries in [
            vec![main(), Entry::file(&climb, "x")],
            vec![main(), Entry::file(&format!("{cloud}/escaped"), "x")],
            vec![main(), Entry::link("out", &cloud), Entry::file("out/escaped", "x")],
            vec![main(), Entry::link("out", "../../secret.key")],
        ] {
            shell.write_bytes("hostile", &pack(&entries));
            refused(&shell, &at("@ROOT@/hostile")).says("the entry `");
            assert_eq!(shell.cloud(), [""; 0]);
        }
    }
}
