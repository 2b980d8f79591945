//! One attempt at one event. Nothing that leaves here quotes the URL or the receiver's answer.

use std::time::Duration;

use errors_core::host::may_be_loopback;
use ledger::{Clock, DeliveryFailure, SystemClock};
use reqwest::header::{CONTENT_TYPE, RETRY_AFTER};
use reqwest::{Client, Response, redirect, retry};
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
        let client = self.client.get_or_try_init(async || self.connect()).await.map_err(unheard)?;
        let seconds = SystemClock.now().millis() / 1000;
        let mut request = (client.post(self.url.clone()))
            .header(CONTENT_TYPE, "application/json")
            .header("webhook-id", id)
            .header("webhook-timestamp", seconds);
        if let Some(secret) = &self.secret {
            request = request.header("webhook-signature", secret.sign(id, seconds, &body));
        }
        let response = request.body(body).send().await.map_err(unheard)?;
        if response.status().is_success() { Ok(()) } else { Err(refused(&response)) }
    }

    fn connect(&self) -> reqwest::Result<Client> {
        let builder = Client::builder()
            .user_agent(concat!("bursar/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .retry(retry::never())
            .timeout(TIMEOUT)
            .tls_built_in_native_certs(self.url.scheme() == "https");
        if self.url.host_str().is_some_and(may_be_loopback) { builder.no_proxy() } else { builder }
            .build()
    }
}

fn refused(response: &Response) -> DeliveryFailure {
    let status = response.status();
    let redirect = if status.is_redirection() { ", and no redirect is followed" } else { "" };
    let wait = response.headers().get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
    let problem = format!("it answered HTTP {}{redirect}", status.as_u16());
    DeliveryFailure::new(problem, Duration::from_secs(wait.unwrap_or(0)))
}

fn unheard(error: reqwest::Error) -> DeliveryFailure {
    let problem = if error.is_timeout() {
        format!("it did not answer in {} s", TIMEOUT.as_secs())
    } else if error.is_connect() {
        "no connection could be made: check its name, port and certificate".to_owned()
    } else {
        "the exchange broke off before an answer".to_owned()
    };
    DeliveryFailure::new(problem, Duration::ZERO)
}
