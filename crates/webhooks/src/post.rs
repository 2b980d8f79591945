//! One attempt at one event. Nothing that leaves here quotes the URL or the receiver's answer.

use std::time::Duration;

use http::HeaderValue;
use http::header::RETRY_AFTER;
use http_wire::{Client, Options, Request, Response, WireError};
use ledger::{Clock, DeliveryFailure, SystemClock};
use tokio::sync::OnceCell;
use url::Url;

use crate::Secret;

pub(crate) const TIMEOUT: Duration = Duration::from_secs(15);

/// Where a receiver is, and how to prove to it who calls.
pub(crate) struct Target {
    url: Url,
    pub(crate) secret: Option<Secret>,
    /// Made for the first event, since it reads the system's certificates.
    client: OnceCell<Client>,
}

impl Target {
    pub(crate) fn new(url: Url) -> Self {
        Self { url, secret: None, client: OnceCell::new() }
    }

    pub(crate) async fn post(&self, id: &str, body: String) -> Result<(), DeliveryFailure> {
        let connect = async || Client::new(&self.url, Options::default());
        let client = self.client.get_or_try_init(connect).await.map_err(unheard)?;
        let seconds = SystemClock.now().millis() / 1000;
        let signature = self.secret.as_ref().map(|secret| secret.sign(id, seconds, &body));
        let mut request = Request::post_json(self.url.clone(), body.into());
        for (name, value) in [
            ("webhook-id", Some(id.to_owned())),
            ("webhook-timestamp", Some(seconds.to_string())),
            ("webhook-signature", signature),
        ] {
            if let Some(value) = value.and_then(|value| HeaderValue::try_from(value).ok()) {
                request.headers.insert(name, value);
            }
        }
        let response = tokio::time::timeout(TIMEOUT, client.send(&request)).await;
        let late = |_| failure(format!("it did not answer in {} s", TIMEOUT.as_secs()));
        let response = response.map_err(late)?.map_err(unheard)?;
        if response.status().is_success() { Ok(()) } else { Err(refused(&response)) }
    }
}

fn refused(response: &Response) -> DeliveryFailure {
    let status = response.status();
    let redirect = if status.is_redirection() { ", and no redirect is followed" } else { "" };
    let wait = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    let problem = format!("it answered HTTP {}{redirect}", status.as_u16());
    DeliveryFailure::new(problem, Duration::from_secs(wait.unwrap_or(0)))
}

fn unheard(error: WireError) -> DeliveryFailure {
    failure(match error.kind.may_have_arrived() {
        true => "the exchange broke off before an answer".to_owned(),
        false => "no connection could be made: check its name, port and certificate".to_owned(),
    })
}

fn failure(problem: String) -> DeliveryFailure {
    DeliveryFailure::new(problem, Duration::ZERO)
}
