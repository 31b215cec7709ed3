//! Trading a token for a login's cookie, and giving that up.

use axum::http::header::SET_COOKIE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::Response;
use maud::html;

use crate::manager::LOGIN_LIFE;
use crate::model::{Context, Role};
use crate::server::PublicUrl;
use crate::server::call::Call;
use crate::server::console::links;
use crate::server::console::parts::forms::posted;
use crate::server::console::parts::frame;
use crate::server::console::parts::panels::{nothing, notice};
use crate::server::console::parts::status::Tone;
use crate::server::console::parts::text::prose;
use crate::server::gate::{LOGIN_COOKIE, check_token, cookie, failed_login};
use crate::server::reply::{Answer, Failure};

pub fn form(call: &Call) -> Answer {
    Ok(page(call.parameter("next").unwrap_or_default(), None))
}

pub fn log_in(call: &Call) -> Answer {
    let (value, next) = (posted(call, "token").unwrap_or_default(), posted(call, "next").unwrap_or_default());
    let refusal = match check_token(&call.server, call.peer, &call.headers, None, value.trim()) {
        Ok(token) if token.role.covers(Role::Viewer) => {
            end_login(call)?;
            return with_cookie(
                call,
                &next,
                &call.manager.tokens().log_in(value.trim())?,
                LOGIN_LIFE.as_secs(),
            );
        }
        Ok(token) => {
            let problem = format!("a token with the role `{}` cannot use the console", token.role.name());
            let why = format!("`{}`: {problem}", token.name);
            failed_login(&call.server, call.peer, &call.headers, &why, Failure::forbidden(problem))
        }
        Err(failure) => failure,
    };
    Ok(page(&next, Some(&refusal)))
}

pub fn log_out(call: &Call) -> Answer {
    end_login(call)?;
    with_cookie(call, &links::to("/login"), "", 0)
}

fn end_login(call: &Call) -> Answer<()> {
    Ok(cookie(&call.headers, LOGIN_COOKIE).map_or(Ok(()), |login| call.manager.tokens().log_out(login))?)
}

fn with_cookie(call: &Call, next: &str, login: &str, seconds: i64) -> Answer {
    let is_https = call.server.public_url.as_ref().map_or(call.server.has_tls, PublicUrl::is_https);
    let secure = if is_https { "; Secure" } else { "" };
    let path = if links::prefix().is_empty() { "/" } else { links::prefix() };
    let cookie =
        format!("{LOGIN_COOKIE}={login}; Path={path}; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    let mut response = links::redirect(next);
    response
        .headers_mut()
        .insert(SET_COOKIE, HeaderValue::from_str(&cookie).context(|| "cannot set a cookie")?);
    Ok(response)
}

fn page(next: &str, refusal: Option<&Failure>) -> Response {
    let content = html! {
        h1 { "Log in" }
        @if let Some(refusal) = refusal {
            div role="alert" { (notice(Tone::Bad, prose(&refusal.message), nothing())) }
        }
        form.stack method="post" action=(links::to("/login")) {
            input type="hidden" name="next" value=(links::local(next));
            div.field {
                label for="token" { "Token" }
                input #token type="password" name="token" placeholder="kedge_…" autocomplete="current-password" required autofocus;
            }
            button.primary { "Log in" }
        }
        footer {
            p.muted { "No token yet? Make one on the server:" }
            code.command { "kedge tokens create NAME --role operator" }
        }
    };
    frame::alone(refusal.map_or(StatusCode::OK, |refusal| refusal.status), "Log in", content)
}
