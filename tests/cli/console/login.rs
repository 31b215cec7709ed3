//! Logging in and out, and forms from elsewhere.

use super::{Visitor, header};
use crate::support::Shell;
use crate::support::api::{Api, Reply, client};
use crate::support::serve::Serve;

#[test]
fn a_login_leads_on_to_a_local_page_and_lasts_until_logout_or_revocation() {
    let shell = Shell::new();
    let server = Serve::start(&shell);
    let stranger = Visitor::stranger(&server);
    let login = header(&stranger.get("/plans?show=waiting").is(303), "location");
    stranger.get(&login).is(200).says("value=\"/plans?show=waiting\"");
    stranger.get("/assets/console.css").is(200);
    stranger.post("/login", &[("token", "kedge_0")]).is(401).says("the token is wrong").lacks("kedge_0");
    let [worker, token] = ["worker", "admin"].map(|role| Api::with_role(&shell, &server, role).token);
    stranger.post("/login", &[("token", &worker)]).is(403).says("cannot use the console");

    let log_in = |next| stranger.post("/login", &[("token", &token), ("next", next)]).is(303);
    let reply = log_in("/plans?show=waiting");
    assert_eq!(header(&reply, "location"), "/plans?show=waiting");
    let cookie = header(&reply, "set-cookie");
    assert!(cookie.ends_with("; HttpOnly; SameSite=Lax") && !cookie.contains(&token), "{cookie}");
    for elsewhere in
        ["https://a.example", "//a.example", "/\\a.example", "/\t/a.example", "javascript:1", "/\r\nx: y"]
    {
        assert_eq!(header(&log_in(elsewhere), "location"), "/");
    }

    let [viewer, operator] = ["viewer", "operator"].map(|role| Visitor::with_role(&shell, &server, role));
    viewer.get("/logout").is(405);
    assert_eq!(viewer.submit("/logout", &[]), "/login");
    viewer.get("/").is(303);
    operator.page("/");
    shell.ok("kedge tokens revoke operator");
    operator.get("/").is(303);
    operator
        .post("/plans/1/approve", &[])
        .is(401)
        .says("Your login has ended")
        .says("/login?next=%2Fplans%2F1");
}

#[test]
fn a_form_is_refused_without_its_own_csrf_field_or_from_another_site() {
    let shell = Shell::new();
    let server = Serve::start(&shell);
    let [operator, other] = ["operator", "admin"].map(|role| Visitor::with_role(&shell, &server, role));
    for csrf in ["", &other.csrf] {
        operator.post("/logout", &[("csrf", csrf)]).is(403).says("reload the page");
    }
    for path in ["/logout", "/login"] {
        let request = operator.api.request(&format!("POST {path}")).header("cookie", &operator.cookie);
        Reply::to(request.header("sec-fetch-site", "cross-site").body(format!("csrf={}", operator.csrf)))
            .is(403);
    }
    operator.page("/");
}

#[test]
fn the_cookie_is_secure_under_tls() {
    let shell = Shell::new();
    shell.ok("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert \
         -subj /CN=kedge -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:false");
    let server = Serve::start_with(&shell, "--listen 127.0.0.1:0 --tls-cert cert --tls-key key");
    let trusted = reqwest::Certificate::from_pem(shell.read("cert").as_bytes()).unwrap();
    let form = format!("token={}", Api::with_role(&shell, &server, "viewer").token);
    let request = client().tls_certs_only([trusted]).build().unwrap().post(server.url() + "/login");
    assert!(header(&Reply::to(request.body(form)).is(303), "set-cookie").ends_with("; Secure"));
}
