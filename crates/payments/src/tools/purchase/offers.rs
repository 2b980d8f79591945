//! Choosing among a seller's offers.

use chain_exec::http::Reply;
use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Cost, Purchase, Session, Terms};
use paywall::{Challenge, Network, Offer};
use policy::{Address, Amount, Request};
use wallet::{Cluster, Pubkey, Quote};

use super::Buyer;
use crate::async_ledger::AsyncLedger;
use crate::current_policy::edited;
use crate::tools::cap::is_within;
use crate::tools::open::Draft;
use crate::transfer;

/// Each offer that is tried costs requests to the cluster, and a seller may list dozens.
const MOST_TRIED: usize = 4;
const OFFER_CHANGED: &str = "offer_changed";

/// A challenge, with the cluster that it is to be paid on.
pub(super) struct PaymentRequired {
    pub(super) challenge: Challenge,
    pub(super) cluster: Cluster,
    network: Network,
}

/// An offer that the wallet can pay.
pub(super) struct QuotedOffer {
    pub(super) offer: Offer,
    pub(super) quote: Quote,
}

impl Buyer<'_> {
    pub(super) async fn required(&self, reply: &Reply) -> Result<PaymentRequired> {
        let challenge = Challenge::read(&reply.headers, &reply.body).map_err(|error| {
            let body = self.fetch.excerpt(reply);
            error.with_detail("host", self.fetch.host()).with_detail("body", body)
        })?;
        let challenge = challenge.without_secrets(self.call.context.redactor());
        let cluster = self.call.resources.cluster().await?;
        let genesis = self.call.deadline.bound(cluster.genesis()).await?;
        let network = Network::new(cluster.network().name(), &genesis.to_string());
        Ok(PaymentRequired { challenge, cluster, network })
    }

    /// Opens a session for the best offer that can be paid. There is no bid if another call
    /// with this key got there first.
    pub(super) async fn open(
        &self,
        required: &PaymentRequired,
        mut purchase: Purchase,
    ) -> Result<(AsyncLedger, Session, Option<QuotedOffer>)> {
        self.fetch.host().clone_into(&mut purchase.host);
        let policy = self.call.resources.policy()?;
        let is_hopeless = |price: &Amount| !policy.could_allow(&self.request(price));
        // Bursar has no exchange rates, so only the operator's order can rank two assets.
        let rank =
            |price: &Amount| policy.purchase_assets().take_while(|it| *it != price.asset()).count();
        let mut offers = self.priced(required);
        offers.sort_by_key(|(_, price)| {
            (self.call.check_cap(price).is_err(), is_hopeless(price), rank(price))
        });

        let mut first_refusal = None;
        for (offer, price) in offers.into_iter().take(MOST_TRIED) {
            match self.open_for(required, offer, price, &purchase).await {
                Err(error) if is_about_the_offer(&error) => first_refusal.get_or_insert(error),
                opened => return opened,
            };
        }
        Err(match first_refusal {
            Some(refusal) => self.with_offers(refusal, required),
            None => {
                required.challenge.refusal(&required.network, |offer| self.unknown_asset(offer))
            }
        })
    }

    /// The offer that pays what `session` was opened for, at no higher price.
    pub(super) async fn same_offer(
        &self,
        required: &PaymentRequired,
        session: &Session,
    ) -> Result<QuotedOffer> {
        let agreed = &session.terms.amount;
        let host = session.terms.purchase.as_ref().map(|purchase| purchase.host.as_str());
        let is_same = |(offer, price): &(Offer, Amount)| {
            host == Some(self.fetch.host())
                && Address::from_bytes(offer.recipient) == session.destination
                && is_within(price, agreed)
        };
        let Some((offer, price)) = self.priced(required).into_iter().find(is_same) else {
            return Err(self.with_offers(changed(session), required));
        };
        self.check_max_amount(&price).await?;
        let quote = self.quote(required, &offer, &price).await?;
        Ok(QuotedOffer { offer, quote })
    }

    async fn open_for(
        &self,
        required: &PaymentRequired,
        offer: Offer,
        price: Amount,
        purchase: &Purchase,
    ) -> Result<(AsyncLedger, Session, Option<QuotedOffer>)> {
        self.check_max_amount(&price).await?;
        let (ledger, _) = AsyncLedger::with_signer(&*self.call.resources).await?;
        let policy = self.call.resources.policy()?;
        let mut quote = None;
        if policy.could_allow(&self.request(&price)) {
            quote = Some(self.quote(required, &offer, &price).await?);
        }
        let funds = quote.as_ref().map_or_else(|| Err(edited()), Quote::check_tokens);

        let destination = Address::from_bytes(offer.recipient);
        let mut terms = Terms::new(price, destination.to_string());
        terms.purpose = self.call.arguments.text("purpose").map(str::to_owned);
        terms.purchase = Some(purchase.clone());
        // The seller's sponsor pays the fee, and no account is ever created.
        let draft = Draft { terms, destination, quote, cost: Cost::default(), funds };
        let opening = self.call.submit(ledger, draft).await?;
        Ok((
            opening.ledger,
            opening.session,
            opening.quote.map(|quote| QuotedOffer { offer, quote }),
        ))
    }

    async fn quote(
        &self,
        required: &PaymentRequired,
        offer: &Offer,
        price: &Amount,
    ) -> Result<Quote> {
        let wallet = self.call.resources.signer().await?.address();
        let transfer = transfer::transfer(price, Address::from_bytes(offer.recipient));
        let quote = self.call.deadline.bound(required.cluster.quote(wallet, &transfer)).await?;
        quote.check_sponsored(Pubkey::new_from_array(offer.fee_payer))?;
        Ok(quote)
    }

    /// The offers in assets that we know. Of those in one asset, the cheapest is first.
    fn priced(&self, required: &PaymentRequired) -> Vec<(Offer, Amount)> {
        let offers = required.challenge.offers(&required.network).into_iter();
        let mut priced = Vec::from_iter(offers.filter_map(|it| self.price(&it).map(|at| (it, at))));
        priced.sort_by_key(|(_, price)| price.units());
        priced
    }

    fn price(&self, offer: &Offer) -> Option<Amount> {
        let mint = Some(Address::from_bytes(offer.mint));
        let asset = self.call.resources.assets().iter().find(|asset| asset.mint() == mint)?;
        Some(Amount::new(asset.clone(), offer.units))
    }

    fn unknown_asset(&self, offer: &Offer) -> Option<String> {
        self.price(offer)
            .is_none()
            .then(|| "its asset is not one of the configured `assets`".into())
    }

    fn request(&self, price: &Amount) -> Request {
        let mut subject = self.call.subject(None);
        subject.host = Some(self.fetch.host().to_owned());
        Request::new(price.clone()).about(subject)
    }

    async fn check_max_amount(&self, price: &Amount) -> Result<()> {
        let Err(error) = self.call.check_cap(price) else { return Ok(()) };
        self.audit_refusal(&error).await;
        Err(error)
    }

    pub(super) fn with_offers(
        &self,
        error: ToolChainError,
        required: &PaymentRequired,
    ) -> ToolChainError {
        let mut offered =
            required.challenge.offered(&required.network, |offer| self.unknown_asset(offer));
        // The error may be stored with its session.
        self.call.context.redactor().scrub_json(&mut offered);
        error.with_detail("offered", offered)
    }
}

/// Whether another offer might not meet with `error`.
fn is_about_the_offer(error: &ToolChainError) -> bool {
    use ErrorCode::{InsufficientBalance, InvalidRecipient, PolicyViolation, UnsupportedPayment};
    match error.code {
        PolicyViolation => error.details.contains_key("requested_amount"),
        code => matches!(code, InsufficientBalance | InvalidRecipient | UnsupportedPayment),
    }
}

fn changed(session: &Session) -> ToolChainError {
    let Terms { amount, recipient, .. } = &session.terms;
    let message =
        format!("The seller no longer takes the {amount} to {recipient} that was allowed");
    ToolChainError::new(ErrorCode::PolicyViolation, message)
        .with_detail("policy_name", OFFER_CHANGED)
        .with_hint(
            "Nothing was paid. If details.offered is acceptable, repeat the call to have the new \
             offer judged afresh.",
        )
}

pub(super) fn is_changed(error: &ToolChainError) -> bool {
    error.details.get("policy_name").is_some_and(|rule| rule == OFFER_CHANGED)
}
