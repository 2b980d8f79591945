//! Choosing among a seller's offers.

use std::time::Duration;

use chain_exec::http::Fetch;
use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Cost, PaymentKind, Purchase, Session, Terms};
use paywall::{Challenge, Currency, Network, Offer};
use policy::{Address, Amount, Denial, Request, Subject};
use wallet::{Cluster, Pubkey, Quote};

use crate::async_ledger::AsyncLedger;
use crate::current_policy::edited;
use crate::scheme::Unpayable;
use crate::tools::Call;
use crate::tools::cap::{OverCap, is_within};
use crate::tools::open::Draft;
use crate::transfer;

/// Each offer that is tried costs requests to the cluster, and a seller may list dozens.
const MOST_TRIED: usize = 4;
/// A seller's challenge, with the cluster that it is to be paid on.
pub(super) struct Offers<'a> {
    pub(super) call: &'a Call,
    /// What the agent asked for.
    url: String,
    /// Where the challenge came from, which a redirect may have led to.
    pub(super) origin: String,
    host: String,
    pub(super) challenge: Challenge,
    pub(super) cluster: Cluster,
    network: Network,
    priced: Vec<(Offer, Amount)>,
}

/// An offer that the wallet can pay.
pub(super) struct QuotedOffer {
    pub(super) offer: Offer,
    pub(super) quote: Quote,
}

impl<'a> Offers<'a> {
    pub(super) async fn new(
        call: &'a Call,
        fetch: &Fetch<'_>,
        challenge: Challenge,
    ) -> Result<Self> {
        let (url, origin, host) = (fetch.url(), fetch.origin(), fetch.host().to_owned());
        let challenge = challenge.without_secrets(call.context.redactor());
        let cluster = call.resources.cluster().await?;
        let network = network(call, &cluster).await?;
        let priced = priced(call, &challenge, &network);
        Ok(Self { call, url, origin, host, challenge, cluster, network, priced })
    }

    /// Fails if they are for another method than the one that `fetch` has used.
    pub(super) fn checked(self, fetch: &Fetch<'_>) -> Result<Self> {
        match self.challenge.sending_method().filter(|_| fetch.only_gets()) {
            Some(method) => Err(sold_on(method, self.call, fetch)),
            None => Ok(self),
        }
    }

    /// The offers that [`open`](Self::open) would put before the policy, in its order. There is at
    /// least one.
    pub(super) async fn quoted(&self, payer: Pubkey) -> Result<Vec<(QuotedOffer, Amount)>> {
        let (mut quoted, mut first_refusal) = (Vec::new(), None);
        for (offer, price) in self.ranked()? {
            match self.quote_for(&offer, &price, payer).await {
                Ok(quote) => quoted.push((QuotedOffer { offer, quote }, price)),
                Err(error) if is_about_the_offer(&error) => _ = first_refusal.get_or_insert(error),
                Err(error) => return Err(error),
            }
        }
        if quoted.is_empty() { Err(self.refusal(first_refusal)) } else { Ok(quoted) }
    }

    /// Opens a session for the best offer that can be paid. No offer comes back if another call
    /// with this key got there first.
    pub(super) async fn open(
        &self,
        mut purchase: Purchase,
    ) -> Result<(AsyncLedger, Session, Option<QuotedOffer>)> {
        purchase.host.clone_from(&self.host);
        let mut first_refusal = None;
        for (offer, price) in self.ranked()? {
            match self.open_for(offer, price, &purchase).await {
                Err(error) if is_about_the_offer(&error) => first_refusal.get_or_insert(error),
                opened => return opened,
            };
        }
        Err(self.refusal(first_refusal))
    }

    /// The offers to try, the best first.
    fn ranked(&self) -> Result<Vec<(Offer, Amount)>> {
        let policy = self.call.resources.policy()?;
        let is_hopeless = |price: &Amount| !policy.could_allow(&self.request(price));
        // Bursar has no exchange rates, so only the operator's order can rank two assets.
        let rank =
            |price: &Amount| policy.purchase_assets().take_while(|it| *it != price.asset()).count();
        let mut offers = self.priced.clone();
        offers.sort_by_key(|(_, price)| {
            (self.call.check_cap(price).is_err(), is_hopeless(price), rank(price))
        });
        offers.truncate(MOST_TRIED);
        Ok(offers)
    }

    /// For when none can be paid. `first` is why the best could not, if there was one.
    fn refusal(&self, first: Option<ToolChainError>) -> ToolChainError {
        match first {
            Some(refusal) => self.listed_in(refusal),
            None => self.challenge.refusal(&self.network, |offer| self.unknown_asset(offer)),
        }
    }

    /// The longest that the seller says it may take to answer a payment.
    pub(super) fn answer_time(&self) -> Option<Duration> {
        self.priced.iter().filter_map(|(offer, _)| offer.max_timeout).max()
    }

    /// The offer that pays what `session` was opened for, at no higher price.
    pub(super) async fn same_offer(&self, session: &Session, payer: Pubkey) -> Result<QuotedOffer> {
        let agreed = &session.terms.amount;
        let host = session.terms.kind.request().map(|purchase| &purchase.host);
        let is_same = |(offer, price): &&(Offer, Amount)| {
            host == Some(&self.host)
                && Address::from_bytes(offer.recipient) == session.destination
                && is_within(price, agreed)
        };
        let Some((offer, price)) = self.priced.iter().find(is_same).cloned() else {
            return Err(self.listed_in(changed(session)));
        };
        self.check_max_amount(&price).await?;
        let quote = self.quote_for(&offer, &price, payer).await?;
        Ok(QuotedOffer { offer, quote })
    }

    async fn open_for(
        &self,
        offer: Offer,
        price: Amount,
        purchase: &Purchase,
    ) -> Result<(AsyncLedger, Session, Option<QuotedOffer>)> {
        self.check_max_amount(&price).await?;
        let (ledger, _) = AsyncLedger::with_signer(&*self.call.resources).await?;
        let policy = self.call.resources.policy()?;
        let mut quote = None;
        if policy.could_allow(&self.request(&price)) {
            let pricing = self.quote_for(&offer, &price, ledger.wallet());
            quote = Some(self.call.if_current(&ledger, &self.cluster, pricing).await?);
        }
        let funds = quote.as_ref().map_or_else(|| Err(edited()), Quote::check_funds);

        let destination = Address::from_bytes(offer.recipient);
        let mut terms = Terms::new(price, destination.to_string());
        terms.purpose = self.call.arguments.text("purpose").map(str::to_owned);
        terms.kind = PaymentKind::Purchase(purchase.clone());
        let cost = quote.as_ref().map_or(Cost::default(), transfer::largest_cost);
        let draft = Draft { terms, destination, quote, cost, funds };
        let opening = self.call.submit(ledger, draft).await?;
        Ok((
            opening.ledger,
            opening.session,
            opening.quote.map(|quote| QuotedOffer { offer, quote }),
        ))
    }

    async fn quote_for(&self, offer: &Offer, price: &Amount, payer: Pubkey) -> Result<Quote> {
        let transfer = transfer::transfer(price, Address::from_bytes(offer.recipient));
        let quote = self.call.deadline.bound(self.cluster.quote(payer, &transfer)).await?;
        if let Some(program) = offer.token_program {
            quote.check_token_program(Pubkey::new_from_array(program))?;
        }
        quote.for_seller(offer.fee_payer.map(Pubkey::new_from_array), offer.memo.is_some())
    }

    fn unknown_asset(&self, offer: &Offer) -> Option<String> {
        price(self.call, offer).err()
    }

    pub(super) fn subject(&self) -> Subject {
        let mut subject = self.call.subject(None);
        subject.host = Some(self.host.clone());
        subject
    }

    fn request(&self, price: &Amount) -> Request {
        Request::new(price.clone()).about(self.subject())
    }

    async fn check_max_amount(&self, price: &Amount) -> Result<()> {
        let Err(error) = self.call.check_cap(price) else { return Ok(()) };
        self.call.audit_refusal(self.url.clone(), Some(price), &error).await;
        Err(error)
    }

    /// `error`, with what was offered.
    pub(super) fn listed_in(&self, error: ToolChainError) -> ToolChainError {
        let mut offered = self.challenge.offered(&self.network, |offer| self.unknown_asset(offer));
        // The error may be stored with its session.
        self.call.context.redactor().scrub_json(&mut offered);
        error.with_detail("offered", offered)
    }
}

/// The names under which sellers know `cluster`.
pub(in crate::tools) async fn network(call: &Call, cluster: &Cluster) -> Result<Network> {
    let genesis = call.deadline.bound(cluster.genesis()).await?;
    Ok(Network::new(cluster.network().name(), &genesis.to_string()))
}

/// The offers in assets that we know. Of those in one asset, the cheapest is first.
pub(in crate::tools) fn priced(
    call: &Call,
    challenge: &Challenge,
    network: &Network,
) -> Vec<(Offer, Amount)> {
    let offers = challenge.offers(network).into_iter();
    let mut priced =
        Vec::from_iter(offers.filter_map(|it| price(call, &it).ok().map(|at| (it, at))));
    priced.sort_by_key(|(_, price)| price.units());
    priced
}

/// Or else why it has none, as a clause.
fn price(call: &Call, offer: &Offer) -> Result<Amount, String> {
    let asset = call.resources.assets().iter().find(|asset| match &offer.currency {
        Currency::Sol => asset.mint().is_none(),
        Currency::Mint(mint) => asset.mint() == Some(Address::from_bytes(*mint)),
        Currency::Symbol(symbol) => asset.symbol().eq_ignore_ascii_case(symbol),
    });
    let asset = asset.ok_or("its asset is not one of the configured `assets`")?;
    match offer.decimals.filter(|decimals| *decimals != asset.decimals()) {
        Some(theirs) => Err(format!(
            "it gives {} {theirs} decimals, and not {}",
            asset.symbol(),
            asset.decimals()
        )),
        None => Ok(Amount::new(asset.clone(), offer.units)),
    }
}

/// For a GET of what the seller sells on `method`.
fn sold_on(method: &str, call: &Call, fetch: &Fetch<'_>) -> ToolChainError {
    let (field, why, remedy) = match fetch.method() {
        "GET" | "HEAD" => (
            "method",
            format!("must be {method}, on which the seller says that it sells this"),
            format!("method {method} and the body that the seller needs"),
        ),
        _ => (
            "url",
            format!("is redirected as a GET to {}, which sells this on {method}", fetch.origin()),
            "the URL that this one redirects to".to_owned(),
        ),
    };
    ToolChainError::from(errors_core::ValidationError::new(field, why)).with_detail("method", method).with_hint(format!(
        "Nothing was signed. Call with the same key, and {remedy}. If `{}` takes no `{field}`, ask the operator to set it in the tool's file.",
        call.context.tool()
    ))
}

/// Whether another offer might not meet with `error`.
fn is_about_the_offer(error: &ToolChainError) -> bool {
    use ErrorCode::{InsufficientBalance, InvalidRecipient, PolicyViolation, UnsupportedPayment};
    match error.code {
        PolicyViolation => {
            error.extension::<Denial>().is_some()
                || error.extension::<ledger::OverBudget>().is_some()
                || error.extension::<OverCap>().is_some()
        }
        code => matches!(code, InsufficientBalance | InvalidRecipient | UnsupportedPayment),
    }
}

fn changed(session: &Session) -> ToolChainError {
    let Terms { amount, recipient, .. } = &session.terms;
    let message =
        format!("The seller no longer takes the {amount} to {recipient} that was allowed");
    ToolChainError::new(ErrorCode::PolicyViolation, message)
        .with_detail("policy_name", "offer_changed")
        .with_extension(Unpayable)
        .with_hint(
            "Nothing was paid. If details.offered is acceptable, repeat the call to have the new \
             offer judged afresh.",
        )
}
