//! Signing in and out.

use std::time::Duration;

use axum::extract::State;
use axum::http::header::{ORIGIN, SET_COOKIE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use errors_core::{ErrorCode, ToolChainError};
use maud::{Markup, html};

use super::fields::{Fields, Form, link};
use super::viewer::{PLAIN_COOKIE, Posted, SECURE_COOKIE, Viewer};
use super::{Answer, Problem, Shared, layout, scope};

const LIFETIME: Duration = Duration::from_hours(12);

pub(super) async fn page(
    State(app): State<Shared>,
    headers: HeaderMap,
    query: Fields,
) -> Answer<Response> {
    Ok(match Viewer::of(&app, &headers).await? {
        Some(_) => Redirect::to(next(&query)).into_response(),
        None => form(next(&query), false).into_response(),
    })
}

pub(super) async fn sign_in(
    State(app): State<Shared>,
    headers: HeaderMap,
    Form(fields): Form,
) -> Answer<Response> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|_| {
        ToolChainError::new(ErrorCode::InternalError, "The system gave no random numbers")
    })?;
    let (token, secret) = (fields.get("token").unwrap_or_default(), hex::encode(random));
    let _turn = app.lookups.acquire().await;
    match app.operator.sign_in(token, &secret, LIFETIME).await.map_err(Problem::before_sign_in)? {
        Some(actor) => {
            tracing::info!(approver = actor.name.as_str(), "signed in to the console");
            let (scope, cookie) = cookie(&headers, &secret, LIFETIME);
            let next = format!("{scope}{}", next(&fields));
            Ok(([(SET_COOKIE, cookie)], Redirect::to(&next)).into_response())
        }
        None => Ok((StatusCode::UNAUTHORIZED, form(next(&fields), true)).into_response()),
    }
}

pub(super) async fn sign_out(
    State(app): State<Shared>,
    headers: HeaderMap,
    Posted(viewer, _): Posted,
) -> Answer<Response> {
    app.operator.sign_out(&viewer.secret).await?;
    let (_, cookie) = cookie(&headers, &viewer.secret, Duration::ZERO);
    let back_to = scope::referrer(&headers);
    let sign_in = link("/sign-in", back_to.as_deref().map(|path| ("next", path)));
    Ok(([(SET_COOKIE, cookie)], Redirect::to(&sign_in)).into_response())
}

/// Where to go afterwards, which is never another site. Browsers read `\` as `/`, and drop tabs.
fn next(fields: &Fields) -> &str {
    let is_plain = |path: &str| path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    let is_ours = |path: &&str| path.starts_with('/') && !path.starts_with("//") && is_plain(path);
    fields.get("next").filter(is_ours).unwrap_or("/")
}

/// The path under which a sign-in holds, and its cookie, which is empty once it has no lifetime.
/// The browser's own word tells of TLS, so a proxy need not.
fn cookie(headers: &HeaderMap, secret: &str, lifetime: Duration) -> (String, String) {
    let says_tls = |name| headers.get(name).is_some_and(|it| it.as_bytes().starts_with(b"https"));
    let (name, scope, secure) = match says_tls(ORIGIN.as_str()) || says_tls("x-forwarded-proto") {
        true => (SECURE_COOKIE, String::new(), "; Secure"),
        false => (PLAIN_COOKIE, scope::of(secret), ""),
    };
    let (value, seconds) = (if lifetime.is_zero() { "" } else { secret }, lifetime.as_secs());
    let cookie = format!(
        "{name}={value}; Path={scope}/; Max-Age={seconds}; HttpOnly; SameSite=Strict{secure}"
    );
    (scope, cookie)
}

fn form(next: &str, was_refused: bool) -> Markup {
    let content = html! {
        p.muted { "Approve payments, and see what your agents spend." }
        @if was_refused {
            p.notice.bad role="alert" {
                "That token does not open the console. It may be mistyped, revoked, or an agent's."
            }
        }
        script type="module" src="/assets/console.js" {}
        form #sign-in .stack method="post" action="/sign-in" {
            input type="hidden" name="next" value=(next);
            label {
                "Your approver token"
                input type="password" name="token" required autofocus
                    autocomplete="current-password" placeholder="bursar_…";
            }
            button.primary { "Sign in" }
        }
        p.muted.small {
            "No token yet? The operator issues one with" br;
            code { "bursar token issue --approver NAME" }
        }
    };
    layout::lone("Sign in", None, &content)
}
