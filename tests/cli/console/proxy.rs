//! The console behind a proxy.

use std::collections::BTreeSet;

use super::{Visitor, between, header};
use crate::support::Shell;
use crate::support::api::{Api, Reply};
use crate::support::serve::Serve;

#[test]
fn a_public_url_gives_the_cookie_and_every_link_its_path() {
    let shell = Shell::new();
    shell.blueprint("");
    shell.ok(
        "kedge install app && kedge plan app && kedge drift check app && kedge drift watch app --every 1day",
    );
    let server =
        Serve::start_with(&shell, "--listen 127.0.0.1:0 --public-url https://kedge.test/tools/kedge/");
    let (api, mut visitor) = (Api::with_role(&shell, &server, "operator"), Visitor::stranger(&server));

    // A proxy may pass the path on, or take it off.
    let login = "/tools/kedge/login?next=%2Ftools%2Fkedge%2Fplans";
    for path in ["/tools/kedge/plans", "/plans"] {
        assert_eq!(header(&visitor.get(path).is(303), "location"), login);
    }
    assert_eq!(header(&visitor.get("/tools/kedge").is(303), "location"), "/tools/kedge/login");
    let document = api.call("GET /tools/kedge/api/v3.1/openapi.json").is(200).json();
    assert_eq!(document["servers"][0]["url"], "https://kedge.test/tools/kedge");

    let log_in = |origin: &str, next: &str| {
        let request = visitor.api.request("POST /tools/kedge/login").header("x-forwarded-proto", "https");
        Reply::to(request.header("origin", origin).body(format!("token={}&next={next}", api.token)))
    };
    log_in("https://other.test", "").is(403);
    for elsewhere in ["/other", "/tools/kedge/../other", "/tools/kedgeree"] {
        assert_eq!(header(&log_in("https://kedge.test", elsewhere), "location"), "/tools/kedge/");
    }
    let reply = log_in("https://kedge.test", "/tools/kedge/plans");
    assert_eq!(header(&reply, "location"), "/tools/kedge/plans");
    let cookie = header(&reply, "set-cookie");
    assert!(cookie.contains("; Path=/tools/kedge;") && cookie.ends_with("; Secure"), "{cookie}");
    visitor.cookie = cookie.split(';').next().unwrap().to_owned();

    let (mut seen, mut waiting) =
        (BTreeSet::new(), ["/tools/kedge/", "/tools/kedge/none", login].map(String::from).to_vec());
    while let Some(path) = waiting.pop() {
        let page = visitor.get(&path);
        assert_eq!(page.status, if path.ends_with("/none") { 404 } else { 200 }, "{path}");
        for attribute in [" href=\"/", " src=\"/", " action=\"/"] {
            for rest in page.text.split(attribute).skip(1) {
                let target = format!("/{}", between(rest, "", "\"").replace("&amp;", "&"));
                assert!(target.starts_with("/tools/kedge/"), "{path} leads to {target}");
                if !attribute.contains("action") && seen.insert(target.clone()) {
                    waiting.push(target);
                }
            }
        }
    }
    assert!(seen.len() > 20, "{seen:?}");

    let schedules = visitor.page("/tools/kedge/schedules").text;
    visitor.csrf = between(&schedules, "name=\"csrf\" value=\"", "\"").to_owned();
    let disable = between(&schedules, "action=\"/tools/kedge/deployments/", "\"");
    assert_eq!(
        visitor.submit(&format!("/tools/kedge/deployments/{disable}"), &[]),
        "/tools/kedge/schedules?"
    );
    assert_eq!(visitor.submit("/tools/kedge/logout", &[]), "/tools/kedge/login");
}

#[test]
fn the_console_refuses_a_proxy_that_it_was_not_told_of() {
    let shell = Shell::new();
    for (url, problem) in [
        ("kedge.test", "must be an http:// or https:// URL"),
        ("https://kedge.test/?a=b", "no login, query or fragment"),
        ("https://kedge.test/a;b", "may have only letters"),
        ("https://kedge.test/plans", "starts with `/plans`"),
    ] {
        shell.fails(&format!("kedge serve --listen 127.0.0.1:0 --public-url '{url}'")).says(problem);
    }
    let server = Serve::start(&shell);
    let api = Api::with_role(&shell, &server, "viewer");
    for (name, value) in [
        ("x-forwarded-proto", "https"),
        ("forwarded", "for=127.0.0.1;proto=https"),
        ("origin", "https://kedge.test"),
        ("x-forwarded-prefix", "/kedge"),
    ] {
        let login = api.request("POST /login").header(name, value).body(format!("token={}", api.token));
        Reply::to(login).is(403).says("--public-url");
        Reply::to(api.request("GET plans").header(name, value)).is(200);
    }
}
