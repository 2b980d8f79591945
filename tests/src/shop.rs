//! A seller on loopback. It checks payments as a facilitator does, and then behaves as told.

use std::sync::{Arc, Mutex, MutexGuard};

use base64::prelude::{BASE64_STANDARD, Engine};
use sandbox::{Payment, Sandbox, Seller, Terms};
use serde_json::{Value, json};

use crate::{Reply, Request, Upstream};

/// A running seller that asks [`Shop::PRICE`] for every path, until it is told otherwise.
pub struct Shop {
    front: Upstream,
    till: Arc<Till>,
}

/// A request with a valid payment, which has not been submitted.
pub struct Sale<'a> {
    /// The request.
    pub request: &'a Request,
    /// Its payment, signed by the fee payer too.
    pub payment: Payment,
    till: &'a Till,
}

struct Till {
    seller: Seller,
    prices: Mutex<Prices>,
}

#[derive(Clone)]
struct Prices {
    taken: Vec<Terms>,
    listed: Vec<Value>,
    extensions: Option<Value>,
}

impl Shop {
    /// 0.01 USDC.
    pub const PRICE: u64 = 10_000;

    /// Starts a seller that leaves each sale to `conduct`.
    pub fn new(
        sandbox: &Sandbox,
        conduct: impl Fn(&Sale<'_>) -> Reply + Send + Sync + 'static,
    ) -> Self {
        let seller = Seller::new(sandbox).expect("a seller");
        let prices = Mutex::new(Prices { taken: Vec::new(), listed: Vec::new(), extensions: None });
        let till = Arc::new(Till { seller, prices });
        let shared = Arc::clone(&till);
        let front = Upstream::new(move |request| match shared.payment_in(request) {
            Some(payment) => conduct(&Sale { request, payment, till: &shared }),
            None => shared.challenge(request, "Payment required"),
        });
        let shop = Self { front, till };
        shop.ask(&[Terms::new(Self::PRICE)]);
        shop
    }

    /// From now on it offers and takes these.
    pub fn ask(&self, terms: &[Terms]) {
        let by_x402 = terms.iter().filter(|terms| self.till.charge(terms).is_none());
        let listed = by_x402.map(|terms| self.seller().offer(terms)).collect();
        *self.till.prices() = Prices { taken: terms.to_vec(), listed, extensions: None };
    }

    /// From now on its challenge lists these, whatever it takes.
    pub fn list(&self, offers: Vec<Value>) {
        self.till.prices().listed = offers;
    }

    /// From now on its challenge has these extensions.
    pub fn extend(&self, extensions: Value) {
        self.till.prices().extensions = Some(extensions);
    }

    /// Its offer of this many millionths of USDC, for changing and [listing](Self::list).
    pub fn offer(&self, units: u64) -> Value {
        self.seller().offer(&Terms::new(units))
    }

    /// Its keys, and its steps. Every shop on one cluster has the same.
    pub fn seller(&self) -> &Seller {
        &self.till.seller
    }

    /// `http://127.0.0.1:PORT`.
    pub fn url(&self) -> String {
        self.front.url()
    }

    /// The arguments of `x402_fetch` that buy its one thing.
    pub fn order(&self, key: &str) -> Value {
        json!({"url": format!("{}/goods", self.url()), "idempotency_key": key})
    }

    /// Every request so far.
    pub fn requests(&self) -> Vec<Request> {
        self.front.requests()
    }

    /// The payment header of each request that had one, valid or not.
    pub fn payments(&self) -> Vec<String> {
        self.requests().iter().filter_map(payment_header).map(str::to_owned).collect()
    }
}

impl Sale<'_> {
    /// Submits the payment. False if the cluster refuses it, as it does the second time.
    pub fn settle(&self) -> bool {
        self.till.seller.settle(&self.payment).is_ok()
    }

    /// Submits the payment and gives `reply`, or a 402 if the cluster refuses it.
    pub fn settle_and(&self, reply: Reply) -> Reply {
        if self.settle() { reply } else { self.refuse("The payment has been used") }
    }

    /// A 200 with this body and a receipt, which is true only if the payment is settled too.
    pub fn goods(&self, media_type: &str, body: impl AsRef<[u8]>) -> Reply {
        let mut response = self.till.seller.challenge(&Terms::new(1), "", "");
        response.headers_mut().clear();
        self.till.seller.add_receipt(&mut response, &self.payment);
        let (name, receipt) = response.headers().iter().next().expect("a receipt");
        let receipt = receipt.to_str().expect("base64");
        let head = format!("200 OK\ncontent-type: {media_type}\n{name}: {receipt}");
        Reply::of(&head, body)
    }

    /// The challenge again, with this reason.
    pub fn refuse(&self, reason: &str) -> Reply {
        self.till.challenge(self.request, reason)
    }
}

impl Till {
    fn prices(&self) -> MutexGuard<'_, Prices> {
        self.prices.lock().expect("no conduct runs under the lock")
    }

    fn payment_in(&self, request: &Request) -> Option<Payment> {
        let (header, prices) = (payment_header(request)?, self.prices().clone());
        prices.taken.iter().find_map(|terms| self.seller.accept(terms, header).ok())
    }

    /// The challenge for `terms`, if they are asked for by MPP.
    fn charge(&self, terms: &Terms) -> Option<String> {
        let response = self.seller.challenge(terms, "", "");
        Some(response.headers().get("www-authenticate")?.to_str().ok()?.to_owned())
    }

    /// Like the official seller's, it repeats the URL with its query.
    fn challenge(&self, request: &Request, reason: &str) -> Reply {
        let host = request.header("host").unwrap_or_default();
        let mut challenge = json!({
            "x402Version": 2,
            "error": reason,
            "resource": {"url": format!("http://{host}{}", request.target())},
            "accepts": self.prices().listed,
        });
        self.prices().extensions.iter().for_each(|it| challenge["extensions"] = it.clone());
        let challenge = BASE64_STANDARD.encode(challenge.to_string());
        let mut head = format!("402 Payment Required\npayment-required: {challenge}");
        for charge in self.prices().taken.iter().filter_map(|terms| self.charge(terms)) {
            head = format!("{head}\nwww-authenticate: {charge}");
        }
        Reply::of(&head, "{}")
    }
}

fn payment_header(request: &Request) -> Option<&str> {
    let credential = request.header("authorization").filter(|it| it.starts_with("Payment "));
    request.header(Seller::PAYMENT.as_str()).or(credential)
}
