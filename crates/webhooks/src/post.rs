//! One attempt at one event. Nothing that leaves here quotes the URL or the receiver's answer.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use http::{HeaderValue, StatusCode};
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
    is_gone: AtomicBool,
}

impl Target {
    pub(crate) fn new(url: Url) -> Self {
        Self { url, secret: None, client: OnceCell::new(), is_gone: AtomicBool::new(false) }
    }

    /// Whether it has answered 410, by which a receiver asks to be sent nothing more.
    pub(crate) fn is_gone(&self) -> bool {
        self.is_gone.load(Ordering::Relaxed)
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
        self.is_gone.store(response.status() == StatusCode::GONE, Ordering::Relaxed);
        if response.status().is_success() { Ok(()) } else { Err(refused(&response)) }
    }
}

fn refused(response: &Response) -> DeliveryFailure {
    let status = response.status();
    let more = match status {
        StatusCode::GONE => ", and gets nothing more until Bursar is restarted",
        _ if status.is_redirection() => ", and no redirect is followed",
        _ => "",
    };
    let wait = http_wire::retry_after(response.headers());
    let problem = format!("it answered HTTP {}{more}", status.as_u16());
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
