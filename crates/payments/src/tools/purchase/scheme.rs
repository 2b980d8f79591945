//! The scheme of a purchase: a transfer that the seller submits, laid out as its protocol says.

use async_trait::async_trait;
use errors_core::Result;
use ledger::{ComputeMark, Cost, DigestKey, Session, SignedAttempt, Sponsored};
use paywall::{Offer, Protocol};
use wallet::{Layout, Pubkey, Signer};

use super::offers::{Offers, QuotedOffer};
use super::payload::PaymentPayload;
use crate::scheme::Scheme;
use crate::tools::refusals;
use crate::transfer;

#[async_trait]
impl Scheme for Offers<'_> {
    type Quote = QuotedOffer;

    async fn quote(&self, session: &Session, payer: Pubkey) -> Result<(QuotedOffer, Cost)> {
        let offer = self.same_offer(session, payer).await?;
        let cost = transfer::largest_cost(&offer.quote);
        Ok((offer, cost))
    }

    async fn sign(
        &self,
        session: &Session,
        QuotedOffer { offer, quote }: &QuotedOffer,
        signer: &dyn Signer,
        key: &DigestKey,
    ) -> Result<SignedAttempt> {
        let resources = &*self.call.resources;
        // The memo is public. With the identifier, anyone could ask the seller for the content.
        let identifier = hex::encode(&[resources.random()?, resources.random()?].concat()[..16]);
        let signing = async {
            let unsigned = self.cluster.prepare_purchase(quote, &layout(offer, session, key)).await;
            unsigned.map_err(|error| self.listed_in(error))?.sign(signer).await
        };
        let signed = self.call.deadline.bound(signing).await?;

        let watch = signed.sent().watch.ok_or_else(refusals::impossible)?;
        let message = signed.message_hash().to_string();
        let mut sponsored = Sponsored::new(transfer::address(watch.account), message, offer.units);
        sponsored.balance = watch.balance.map(|balance| (balance.units, balance.slot));
        let mut attempt = transfer::attempt(&signed, quote);
        sponsored.transaction = offer.fee_payer.is_none().then(|| attempt.signature.clone());
        attempt.sponsored = Some(sponsored);
        let header = self.challenge.payment(offer, signed.bytes(), &identifier);
        let payload = PaymentPayload::new(self.origin.clone(), header, signed.bytes());
        Ok(SignedAttempt::new(attempt, payload.to_bytes()))
    }
}

/// Puts the digest of `session` where the protocol has room for it.
fn layout(offer: &Offer, session: &Session, key: &DigestKey) -> Layout {
    match (offer.protocol, offer.memo.clone()) {
        (Protocol::Mpp, memo) => {
            Layout::Charge { memo, mark: transfer::pubkey(key.address(session, offer.units)) }
        }
        (Protocol::X402, None) => {
            Layout::Exact { memo: key.memo(session, offer.units), price: 1, limit_remainder: None }
        }
        // Only the compute budget is left. The dearest price costs the sponsor about 200 lamports.
        (Protocol::X402, Some(memo)) => {
            let ComputeMark { price, remainder, .. } = key.compute_mark(session);
            Layout::Exact { memo, price, limit_remainder: Some((ComputeMark::MODULUS, remainder)) }
        }
    }
}
