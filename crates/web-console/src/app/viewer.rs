//! Who is looking, and whether a form is really theirs.

use std::sync::Arc;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::HeaderMap;
use axum::http::header::COOKIE;
use axum::http::request::Parts;
use errors_core::ToolChainError;
use ledger::{Actor, Freeze, Owner};
use maud::{Markup, html};
use policy::{Calendar, Policy, Timestamp};
use sha2::{Digest, Sha256};

use super::fields::{Fields, Form};
use super::{Answer, App, Problem, Shared, scope};

pub(super) const PLAIN_COOKIE: &str = "bursar";
/// A browser takes this name only over TLS and from this very host, so no sibling can plant it.
pub(super) const SECURE_COOKIE: &str = "__Host-bursar";

/// An approver who is signed in, with what the frame of every page shows.
pub(super) struct Viewer {
    pub(super) actor: Actor,
    pub(super) secret: String,
    pub(super) owner: Owner,
    /// The ledger's time.
    pub(super) now: Timestamp,
    /// How many payments, batches and series wait for approval.
    pub(super) waiting: u64,
    pub(super) freezes: Vec<Freeze>,
    /// `None` while it does not load.
    pub(super) policy: Option<Arc<Policy>>,
    /// The policy's, or else that of UTC.
    pub(super) calendar: Calendar,
    /// What keeps every payment from being signed.
    pub(super) obstacle: Option<ToolChainError>,
}

/// A form from one of the viewer's own pages.
pub(super) struct Posted(pub(super) Viewer, pub(super) Fields);

impl Viewer {
    pub(super) async fn of(app: &App, headers: &HeaderMap) -> Answer<Option<Self>> {
        let secret = cookie(headers, SECURE_COOKIE).or_else(|| cookie(headers, PLAIN_COOKIE));
        let Some(secret) = secret else { return Ok(None) };
        let operator = &app.operator;
        let turn = app.lookups.acquire().await;
        let actor = operator.signed_in(secret).await.map_err(Problem::before_sign_in)?;
        drop(turn);
        let Some(actor) = actor else { return Ok(None) };
        let Some((owner, now)) = operator.owner_and_time().await? else { return Ok(None) };
        let (waiting, freezes) =
            (operator.count_approvals().await?.into(), operator.freezes().await?);
        let policy = operator.policy();
        let (obstacle, policy) = (policy.as_ref().err().cloned(), policy.ok());
        let calendar = policy.as_ref().map(|it| it.calendar().clone()).unwrap_or_default();
        let secret = secret.to_owned();
        Ok(Some(Self { actor, secret, owner, now, waiting, freezes, policy, calendar, obstacle }))
    }

    /// False if the policy names other approvers, and not this one.
    pub(super) fn may_decide(&self) -> bool {
        self.policy.as_ref().is_none_or(|it| it.may_approve(&self.actor.name))
    }

    pub(super) fn check_may_decide(&self) -> Answer<()> {
        let why = "The policy does not name you as an approver. Nothing was changed.";
        self.may_decide().then_some(()).ok_or_else(|| Problem::forbidden(why))
    }

    /// What each form must carry for [`Posted`] to take it.
    pub(super) fn proof(&self) -> Markup {
        html! { input type="hidden" name="csrf" value=(self.csrf()); }
    }

    /// It follows from the cookie, so any server can check it, and it does not give the cookie away.
    fn csrf(&self) -> String {
        hex::encode(Sha256::digest(format!("csrf {}", self.secret)))
    }
}

impl FromRequestParts<Shared> for Viewer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Shared) -> Answer<Self> {
        let back_to = parts.uri.path_and_query().map(ToString::to_string);
        let signed_out = Problem::SignedOut { back_to, has_posted: false };
        let mut viewer = Self::of(app, &parts.headers).await?.ok_or(signed_out)?;
        if viewer.obstacle.is_none() {
            viewer.obstacle = app.probes.ledger_behind(&app.operator).await;
        }
        Ok(viewer)
    }
}

impl FromRequest<Shared> for Posted {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Shared) -> Answer<Self> {
        let headers = request.headers().clone();
        // The body first, or holding it back would outlast a revocation.
        let Form(fields) = Form::from_request(request, app).await?;
        let signed_out =
            Problem::SignedOut { back_to: scope::referrer(&headers), has_posted: true };
        let viewer = Viewer::of(app, &headers).await?.ok_or(signed_out)?;
        // Hashes are compared, so that the time taken says nothing of the right value.
        if fields.get("csrf").map(Sha256::digest) != Some(Sha256::digest(viewer.csrf())) {
            return Err(Problem::forbidden(
                "That form is not from this sign-in. Nothing was changed. Load the page again.",
            ));
        }
        Ok(Self(viewer, fields))
    }
}

fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    // As bytes, since another program on this host may have set a cookie that is not ASCII.
    let pairs = headers.get_all(COOKIE).iter().flat_map(|it| it.as_bytes().split(|&b| b == b';'));
    let mut pairs = pairs.filter_map(|pair| str::from_utf8(pair).ok()?.trim().split_once('='));
    pairs.find_map(|(known, value)| (known == name).then_some(value))
}
