//! Archives over HTTP and from S3, their options, and servers that name another location.

use std::path::Path;

use super::{MAIN, said, same_trees};
use crate::support::archives::{Entry, tar_bz2, tar_gz, zip};
use crate::support::git::Repository;
use crate::support::http::Server;
use crate::support::tls::{Tls, certify};
use crate::support::{Shell, module, sha256};

fn saying(folder: &str, text: &str) -> [Entry; 2] {
    [Entry::file(&format!("{folder}main.tf"), MAIN), Entry::file(&format!("{folder}says"), text)]
}

#[test]
fn every_kind_of_archive_and_its_options() {
    let (shell, server) = (Shell::new(), Server::start());
    shell.write("top-1.0/main.tf", MAIN);
    shell.write("top-1.0/says", "xz");
    shell.write_script("top-1.0/bin/run é", "true");
    shell.ok("mkdir top-1.0/empty && tar -cJf m.txz top-1.0");
    let (xz, plain) = (std::fs::read(shell.path("m.txz")).unwrap(), zip(&saying("", "zip")));
    let md5 = hex::encode(<md5::Md5 as md5::Digest>::digest(&xz));
    server.put("m.tar.xz", xz);
    server.put("m.tar.tbz2", tar_bz2(&saying("", "bz2")));
    server.put("m.tgz", tar_gz(&saying("", "gz")));
    server.put("sums", format!("{}  other.zip\n{}  download\n", sha256(b""), sha256(&plain)));
    server.put("download", &plain);
    server.require_login("ci", "s3cret");
    shell.write("user/.netrc", &format!("machine {}\nlogin ci\npassword s3cret\n", server.address()));

    let paths = [
        format!("m.tar.xz//*?checksum=md5:{md5}"),
        "m.tar.tbz2".to_owned(),
        "m.tgz".to_owned(),
        format!("download?id=7&archive=zip&checksum=file:{}", server.url("sums")),
    ];
    let trees = same_trees(&shell, "", &paths.map(|path| server.url(&path)));
    assert_eq!(said(&trees), ["xz", "bz2", "gz", "zip"]);
    assert_eq!(trees[0][Path::new("empty")], "folder");
    assert!(server.requests("download").iter().all(|request| request.query == "id=7"));
}

#[test]
fn a_server_may_name_another_location_and_s3_has_the_engines_form() {
    let (shell, server) = (Shell::new(), Server::start());
    Repository::init(shell.path("git/web.git")).commit(&[("a/b/main.tf", MAIN), ("a/b/says", "git")]);
    server.serve_git("git", shell.path("git"));
    server.put("mods/m.zip", zip(&saying("", "zip")));
    server.put_with_header("header", "", ("X-Terraform-Get", &server.url("page")));
    let meta = format!(r#"<meta name="terraform-get" content="{}">"#, server.url("mods/m.zip"));
    server.put("page", format!("<html><head>{meta}</head></html>"));
    server.put_with_header(
        "repo",
        "",
        ("X-Terraform-Get", &format!("git::{}", server.url("git/web.git//a"))),
    );

    certify(&shell, "s3", "127.0.0.1", "");
    let s3 = Tls::before(&server, &shell, "s3");
    let in_s3 = "mods/m.zip?version=7&aws_access_key_id=id&aws_access_key_secret=s3cret";
    let locations = [server.url("header"), server.url("repo//b"), format!("s3::{}", s3.url(in_s3))];
    assert_eq!(said(&same_trees(&shell, "AWS_CA_BUNDLE=@ROOT@/s3.pem", &locations)), ["zip", "git", "zip"]);
    assert!(server.requests("header").iter().all(|request| request.query == "terraform-get=1"));
    let mut signed =
        server.requests("mods/m.zip").into_iter().filter(|request| request.login.contains("=id/"));
    assert!(signed.clone().count() >= 3 && signed.all(|request| request.query.contains("versionId=7")));
    shell.ok("kedge nodes list -d app --json; kedge node-instances list --json").lacks("s3cret");
}

#[test]
fn what_does_not_hold_or_cannot_be_fetched_is_refused_by_name() {
    let (shell, server, other) = (Shell::new(), Server::start(), Server::start());
    server.put("two.zip", zip(&[Entry::file("a/main.tf", ""), Entry::file("b/main.tf", "")]));
    server.put_with_header("circle", "", ("X-Terraform-Get", "./circle"));
    server.put_with_header("inward", "", ("X-Terraform-Get", &shell.expand("file://@ROOT@/cloud")));
    server.put_with_header("away", "", ("X-Terraform-Get", &other.url("m.zip")));
    for (location, complaint) in [
        (server.url(&format!("two.zip//a?checksum=sha1:{}", "0".repeat(40))), "but `?checksum=` says 000"),
        (server.url("two.zip//*"), "`//*` matches `a`"),
        (server.url("circle"), "more than 10 times"),
        (server.url("inward"), "not a remote location"),
        (server.url("away"), "404"),
        (format!("hg::{}", server.url("r")), "`hg::` are not supported"),
    ] {
        shell.blueprint(&module("web", &format!("source: {{location: '{location}', token: s3cret}}")));
        shell.fails("kedge install app").says(complaint);
    }
    assert_eq!(other.requests("m.zip")[0].login, "");
}
