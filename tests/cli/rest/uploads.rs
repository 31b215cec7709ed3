//! Uploads, which may read none of the server's own files.

use serde_json::{Value as Json, json};

use super::{BARE, column, refused, serve};
use crate::support::Shell;
use crate::support::api::{Api, Reply};
use crate::support::archives::{Entry, tar_gz, zip};
use crate::support::http::Server;

const FORM: &str = "multipart/form-data; boundary=-edge-";

fn form(params: &Json, archive: Option<&[u8]>) -> Vec<u8> {
    let part = |name: &str, content: &[u8]| {
        let head = format!("---edge-\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n");
        [head.as_bytes(), content, b"\r\n"].concat()
    };
    let archive = archive.map(|archive| part("blueprint_archive", archive)).unwrap_or_default();
    [part("params", params.to_string().as_bytes()), archive, b"---edge---\r\n".to_vec()].concat()
}

fn put(api: &Api, id: &str, body: Vec<u8>) -> Reply {
    Reply::to(api.request(&format!("PUT blueprints/{id}")).header("content-type", FORM).body(body))
}

#[test]
fn a_blueprint_comes_as_an_archive_or_by_url() {
    let shell = Shell::new();
    let ((_server, api), web) = (serve(&shell, "operator"), Server::start());
    let archive = zip(&[Entry::file("top/my main.yaml", BARE)]);
    let params = json!({"application_file_name": "my%20main.yaml", "labels": [{"key": "a", "value": "b"}]});
    put(&api, "checked/validate", form(&params, Some(&archive))).is(204);
    let stored = put(&api, "sent", form(&params, Some(&archive))).is(201).json();
    assert_eq!((&stored["labels"], &stored["created_by"]), (&params["labels"], &json!("operator")));
    refused(put(&api, "sent", form(&params, Some(&archive))), 409, "conflict_error");
    web.put("/b.tar.gz", tar_gz(&[Entry::file("blueprint.yaml", BARE)]));
    put(&api, "fetched", form(&json!({"blueprint_archive_url": web.url("/b.tar.gz")}), None)).is(201);

    let invalid = |archive: &[u8]| {
        refused(put(&api, "x", form(&json!({}), Some(archive))), 400, "invalid_blueprint_error")
    };
    invalid(&archive).says("my main.yaml").lacks(&shell.path("home"));
    invalid(BARE.as_bytes()).says("not a zip or tar").lacks(&shell.path("home"));
    invalid(&zip(&[Entry::file("blueprint.yaml", BARE.replace("Root", "Rot"))])).says("blueprint.yaml:6");
    let whole = form(&params, Some(&archive));
    put(&api, "x", whole[..whole.len() - 30].to_vec()).is(400).says("multipart");
    put(&api, "x", form(&json!({}), None)).is(400).says("`blueprint_archive`");
    put(&api, "x", form(&json!({"state": "uploaded"}), Some(&archive))).is(400).says("`state`");
    api.send("PUT blueprints/x", params).is(400).says("multipart");
    assert_eq!(column(&api, "blueprints", "id"), ["sent", "fetched"]);
}

#[test]
fn an_upload_reads_no_file_of_the_server() {
    let shell = Shell::new();
    let (_server, api) = serve(&shell, "operator");
    shell.write("local/blueprint.yaml", BARE);
    shell.write("local/part.yaml", "outputs: {it: {value: local}}");
    let (main, part) = (shell.path("local/blueprint.yaml"), shell.path("local/part.yaml"));
    let importing = |import: &str| {
        Entry::file("blueprint.yaml", BARE.replace("types.yaml]", &format!("types.yaml, '{import}']")))
    };
    let climbing = format!("{}{}", "../".repeat(20), &part[1..]);
    for (params, entries) in [
        (json!({}), vec![importing(&part)]),
        (json!({}), vec![importing(&climbing)]),
        (json!({}), vec![importing(&format!("file://{part}"))]),
        (json!({}), vec![importing("link.yaml"), Entry::link("link.yaml", &part)]),
        (json!({"application_file_name": main}), vec![Entry::file("other", "")]),
    ] {
        refused(put(&api, "x", form(&params, Some(&tar_gz(&entries)))), 400, "invalid_blueprint_error");
    }
    for url in [shell.path("local"), format!("file://{}", shell.path("local"))] {
        put(&api, "x", form(&json!({"blueprint_archive_url": url}), None)).is(400).says("https://");
    }
    put(
        &api,
        "x",
        form(
            &json!({}),
            Some(&tar_gz(&[importing("part.yaml"), Entry::file("part.yaml", shell.read("local/part.yaml"))])),
        ),
    )
    .is(201);
}
