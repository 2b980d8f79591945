//! Sellers. Every host has every item, at the price in its path, and all are paid at one address.

use std::collections::BTreeMap;
use std::future::pending;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use chain_exec::http::{HttpClient, Site};
use http::{HeaderValue, Request, Response, StatusCode, Uri, header};
use ledger::TxSignature;
use sandbox::{Payment, Seller, Terms};
use serde_json::Value;
use tokio::time::sleep;

use super::wire;
use crate::faults::Fault;
use crate::money::Coin;
use crate::process::Life;
use crate::shared::Shared;

pub(crate) const HOSTS: [&str; 2] = ["north.test", "south.test"];

/// What the sellers remember.
#[derive(Default)]
pub(crate) struct Market {
    /// By path, every price that was asked, in steps. The last holds now.
    prices: Shared<BTreeMap<String, Vec<u64>>>,
    /// By the header that carried them.
    payments: Shared<BTreeMap<Vec<u8>, Held>>,
    /// When each payment was first answered with content, or with the way to it.
    served: Shared<BTreeMap<TxSignature, Duration>>,
}

/// A payment that a seller has, and can submit until it expires.
#[derive(Clone)]
struct Held {
    payment: Payment,
    steps: u64,
    signature: TxSignature,
    /// The transaction with both signatures.
    encoded: String,
    /// The URL whose challenge it answers.
    resource: Uri,
}

/// The sellers, as one process reaches them.
struct Shop(Arc<Life>);

/// `None` is a connection that is reset.
type Reply = Option<Response<Vec<u8>>>;

pub(crate) fn client(life: &Arc<Life>) -> HttpClient {
    let with_shop = |http: HttpClient, host| http.with_site(host, Arc::new(Shop(life.clone())));
    HOSTS.into_iter().fold(HttpClient::new("."), with_shop)
}

/// How an item is sold. With a memo, all payments for it must carry the same one.
pub(crate) const SHELVES: [&str; 6] = ["plain", "plain", "memo", "mpp", "mpp-memo", "mpp-own-fee"];

/// The path of an item on one of [`SHELVES`].
pub(crate) fn item(name: &str, steps: u64, shelf: &str) -> String {
    format!("/{shelf}/{name}/{steps}")
}

/// What a payment buys. No two payments buy the same text.
pub(crate) fn content(path: &str, signature: &TxSignature) -> String {
    format!("{path}/{signature}")
}

impl Market {
    pub(crate) fn served_at(&self, signature: &TxSignature) -> Option<Duration> {
        self.served.lock().get(signature).copied()
    }

    fn prices(&self, path: &str) -> Result<Vec<u64>> {
        let listed = path.rsplit('/').next().unwrap_or_default().parse()?;
        Ok(self.prices.lock().entry(path.to_owned()).or_insert_with(|| vec![listed]).clone())
    }

    fn price(&self, path: &str) -> Result<u64> {
        self.prices(path)?.pop().context("no price")
    }
}

#[async_trait]
impl Site for Shop {
    async fn respond(&self, request: Request<Vec<u8>>) -> io::Result<Response<Vec<u8>>> {
        let (life, world) = (&self.0, &self.0.world);
        life.hang_if_dead().await;
        let reply = match Seller::payment_in(&request) {
            Some(header) => self.sell(request.uri(), header).await,
            None => self.quote(request.uri()).await,
        };
        sleep(world.dice.millis(1..=40)).await;
        life.hang_if_dead().await;
        let reply = reply.map_err(|error| world.fail(error)).ok().flatten();
        reply.ok_or_else(|| io::ErrorKind::ConnectionReset.into())
    }
}

impl Shop {
    async fn quote(&self, url: &Uri) -> Result<Reply> {
        use Fault::{SellerDown, SellerMoves};
        let (world, path) = (&self.0.world, url.path());
        if let Some(bought) = path.strip_prefix("/pickup") {
            return Ok(Some(Response::new(bought.into())));
        }
        sleep(world.dice.millis(1..=40)).await;
        if url.query().is_none() && world.strikes(SellerMoves, url) {
            return redirect(url, &format!("{path}?moved"), StatusCode::TEMPORARY_REDIRECT);
        }
        if world.strikes(SellerDown, url) {
            return match world.dice.roll(1..=3) {
                1 => pending().await,
                2 => Ok(None),
                _ => empty(StatusCode::SERVICE_UNAVAILABLE),
            };
        }
        self.maybe_change_the_price(url)?;
        self.challenge(url, "Payment required")
    }

    async fn sell(&self, url: &Uri, header: &HeaderValue) -> Result<Reply> {
        let (life, world) = (&self.0, &self.0.world);
        if life.crashes(Fault::CrashBeforeSend) {
            return pending().await;
        }
        let held = self.take(url, header)?;
        life.crashes(Fault::CrashAfterSend);
        self.maybe_change_the_price(url)?;
        if wire::has_paid(world, &held.encoded)? {
            if world.strikes(Fault::SellerRefusesRepeat, url) {
                return self.challenge(url, "The payment has been used");
            }
        } else if held.steps != world.market.price(url.path())? {
            return self.challenge(url, "The price has changed");
        }

        let faults = [Fault::SellerSubmitsLate, Fault::SellerNeverSubmits, Fault::ReceiptForged];
        match world.first_of(&faults, url) {
            Some(Fault::ReceiptForged) => {
                // Its own id, which has not landed, or that of a payment which may have.
                let all = Vec::from_iter(world.market.payments.lock().values().cloned());
                let named = if world.dice.one_in(2) { held.clone() } else { world.dice.pick(&all) };
                return Ok(Some(self.serve(url, &held, &named.payment)));
            }
            Some(Fault::SellerSubmitsLate) => wire::deliver_late(world, &held.encoded)?,
            Some(_) => {}
            None => return self.settle(url, &held).await,
        }
        match world.dice.roll(1..=4) {
            1 => pending().await,
            2 => Ok(None),
            3 => empty(StatusCode::INTERNAL_SERVER_ERROR),
            _ => self.challenge(url, "The payment was not taken"),
        }
    }

    async fn settle(&self, url: &Uri, held: &Held) -> Result<Reply> {
        use Fault::{PaidAnd402, PaidAnd500, PaidAndDropped, PaidAndHangs, PaidAndRedirected};
        let world = &self.0.world;
        wire::deliver(world, &held.encoded)?;
        if !wire::has_paid(world, &held.encoded)? {
            return self.challenge(url, "The transaction failed");
        }
        let faults = [PaidAndDropped, PaidAnd402, PaidAnd500, PaidAndHangs, PaidAndRedirected];
        match world.first_of(&faults, url) {
            Some(PaidAndDropped) => Ok(None),
            Some(PaidAnd402) => self.challenge(url, "Payment required"),
            Some(PaidAnd500) => empty(StatusCode::INTERNAL_SERVER_ERROR),
            Some(PaidAndHangs) => pending().await,
            Some(_) => {
                let bought = String::from_utf8(self.serve(url, held, &held.payment).into_body())?;
                let status = [StatusCode::SEE_OTHER, StatusCode::TEMPORARY_REDIRECT];
                redirect(url, &format!("/pickup{bought}"), world.dice.pick(&status))
            }
            None => Ok(Some(self.serve(url, held, &held.payment))),
        }
    }

    /// Records a payment as it leaves the process, and checks that it belongs here.
    fn take(&self, url: &Uri, header: &HeaderValue) -> Result<Held> {
        let (life, payments) = (&self.0, &self.0.world.market.payments);
        let known = payments.lock().get(header.as_bytes()).cloned();
        let held = known.map_or_else(|| self.read(url, header), Ok)?;
        let Held { signature, resource, .. } = &held;
        ensure!(
            resource.host() == url.host(),
            "{signature:.8} is for {resource}, and reached {url}"
        );
        wire::witness_purchase(life, url, &held.encoded, header.to_str()?)?;
        payments.lock().insert(header.as_bytes().to_vec(), held.clone());
        Ok(held)
    }

    fn read(&self, url: &Uri, header: &HeaderValue) -> Result<Held> {
        let (world, path) = (&self.0.world, url.path());
        let resource = resource_of(header)?;
        let prices = world.market.prices(path).with_context(|| format!("{url} got a payment"))?;
        let accept =
            |steps| Some((steps, world.chain.seller.accept(&terms(path, steps), header).ok()?));
        let (steps, payment) = (prices.into_iter().find_map(accept))
            .with_context(|| format!("{url} got a payment that it never asked for"))?;
        let transaction = payment.transaction();
        let ours = transaction.signatures.last().context("no signature")?;
        let signature = TxSignature::new(ours.to_string());
        let encoded = BASE64_STANDARD.encode(bincode::serialize(transaction)?);
        Ok(Held { payment, steps, signature, encoded, resource })
    }

    fn maybe_change_the_price(&self, url: &Uri) -> Result<()> {
        let (world, path) = (&self.0.world, url.path());
        let old = world.market.price(path)?;
        if world.strikes(Fault::PriceChanged, url) {
            let new = if old > 1 && world.dice.one_in(3) { old - 1 } else { old + 1 };
            world.market.prices.lock().entry(path.to_owned()).or_default().push(new);
        }
        Ok(())
    }

    fn challenge(&self, url: &Uri, why: &str) -> Result<Reply> {
        let world = &self.0.world;
        let terms = terms(url.path(), world.market.price(url.path())?);
        Ok(Some(world.chain.seller.challenge(&terms, &url.to_string(), why)))
    }

    /// What `held` buys, with a receipt for `named`.
    fn serve(&self, url: &Uri, held: &Held, named: &Payment) -> Response<Vec<u8>> {
        let world = &self.0.world;
        world.market.served.lock().entry(held.signature.clone()).or_insert(world.time.now());
        let mut response = Response::new(content(url.path(), &held.signature).into_bytes());
        world.chain.seller.add_receipt(&mut response, named);
        response
    }
}

fn terms(path: &str, steps: u64) -> Terms {
    let terms = Terms::new(Coin::Usdc.steps(steps).units);
    let shelf = path.split('/').nth(1).unwrap_or_default();
    let terms = if shelf.ends_with("memo") { terms.with_memo("thank you") } else { terms };
    if shelf.starts_with("mpp") { terms.by_mpp(!shelf.ends_with("own-fee")) } else { terms }
}

/// Whose challenge a payment answers.
fn resource_of(header: &HeaderValue) -> Result<Uri> {
    let (json, place) = match header.as_bytes().strip_prefix(b"Payment ") {
        Some(credential) => (BASE64_URL_SAFE_NO_PAD.decode(credential)?, "/challenge/realm"),
        None => (BASE64_STANDARD.decode(header)?, "/resource/url"),
    };
    let json: Value = serde_json::from_slice(&json)?;
    Ok(json.pointer(place).and_then(Value::as_str).context("no resource")?.parse()?)
}

/// To `target` on the other host.
fn redirect(from: &Uri, target: &str, status: StatusCode) -> Result<Reply> {
    let host = HOSTS.into_iter().find(|&host| Some(host) != from.host()).context("no host")?;
    let response = Response::builder().header(header::LOCATION, format!("https://{host}{target}"));
    Ok(Some(response.status(status).body(Vec::new())?))
}

fn empty(status: StatusCode) -> Result<Reply> {
    Ok(Some(Response::builder().status(status).body(Vec::new())?))
}
