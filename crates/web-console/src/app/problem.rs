//! Why a page cannot be shown, as a page.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use errors_core::{ErrorCode, ToolChainError};
use maud::html;

use super::fields::link;
use super::layout;
use super::show::prose;

pub(super) enum Problem {
    SignedOut { back_to: Option<String>, has_posted: bool },
    Other(StatusCode, String),
}

impl Problem {
    pub(super) fn bad_request(why: impl Into<String>) -> Self {
        Self::Other(StatusCode::BAD_REQUEST, why.into())
    }

    pub(super) fn forbidden(why: &str) -> Self {
        Self::Other(StatusCode::FORBIDDEN, why.to_owned())
    }

    pub(super) fn not_found(why: &str) -> Self {
        Self::Other(StatusCode::NOT_FOUND, why.to_owned())
    }

    /// An error's message can name a file or a database, which is not for strangers.
    pub(super) fn before_sign_in(error: ToolChainError) -> Self {
        tracing::error!(code = %error.code, "cannot look up a sign-in: {}", error.message);
        let why = "Bursar cannot use its ledger just now. Its log says why. Try again in a moment.";
        Self::Other(StatusCode::SERVICE_UNAVAILABLE, why.to_owned())
    }
}

impl From<ToolChainError> for Problem {
    fn from(error: ToolChainError) -> Self {
        if error.code == ErrorCode::SessionNotFound {
            return Self::not_found("This wallet's ledger has no such payment.");
        }
        if error.code == ErrorCode::PermissionDenied {
            return Self::forbidden(&format!("{}. {}", error.message, error.hint));
        }
        tracing::error!(code = %error.code, "the console cannot answer: {}", error.message);
        let why = format!("{} ({}). `bursar doctor` says more.", error.message, error.code);
        Self::Other(StatusCode::SERVICE_UNAVAILABLE, why)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        match self {
            // A link on another site arrives without the strict cookie, and so would a redirect.
            // The next step is this page's own, so the browser sends the cookie if it has one.
            Self::SignedOut { back_to: Some(path), has_posted: false } => {
                let next = link("/sign-in", [("next", path.as_str())]);
                let content = html! { a.button href=(next) { "Continue" } };
                (StatusCode::UNAUTHORIZED, layout::lone("One moment", Some(&next), &content))
            }
            Self::SignedOut { back_to, .. } => {
                let next = link("/sign-in", back_to.as_deref().map(|path| ("next", path)));
                let content = html! {
                    p { "Nothing was changed. Sign in, and try again." }
                    a.button href=(next) { "Sign in" }
                };
                (StatusCode::UNAUTHORIZED, layout::lone("You are signed out", None, &content))
            }
            Self::Other(status, why) => {
                let title = match status {
                    StatusCode::NOT_FOUND => "Not found",
                    StatusCode::SERVICE_UNAVAILABLE => "Something is wrong",
                    _ => "That was refused",
                };
                let content =
                    html! { p { (prose(&why)) } a.button href="/" { "Go to the overview" } };
                (status, layout::lone(title, None, &content))
            }
        }
        .into_response()
    }
}
