//! x402's `exact` scheme: a transfer whose fee the seller's sponsor pays.

use async_trait::async_trait;
use errors_core::Result;
use ledger::{ComputeMark, Cost, DigestKey, Session, SignedAttempt, Sponsored};
use wallet::{Pubkey, Signer, Sponsorship};

use super::offers::{Offers, QuotedOffer};
use super::payload::PaymentPayload;
use crate::scheme::Scheme;
use crate::tools::refusals;
use crate::transfer;

#[async_trait]
impl Scheme for Offers<'_> {
    type Quote = QuotedOffer;

    async fn quote(&self, session: &Session, payer: Pubkey) -> Result<(QuotedOffer, Cost)> {
        Ok((self.same_offer(session, payer).await?, Cost::default()))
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
        let fee_payer = Pubkey::new_from_array(offer.fee_payer);
        let sponsorship = match &offer.memo {
            None => Sponsorship::new(fee_payer, key.memo(session, offer.units), 1),
            // Only the compute budget is left to tell equal purchases apart. The dearest price
            // costs the sponsor about 200 lamports.
            Some(memo) => {
                let ComputeMark { price, remainder, .. } = key.compute_mark(session);
                let mut sponsorship = Sponsorship::new(fee_payer, memo, price);
                sponsorship.limit_remainder = Some((ComputeMark::MODULUS, remainder));
                sponsorship
            }
        };

        let signing = async {
            let unsigned = self.cluster.prepare_sponsored(quote, &sponsorship).await;
            unsigned.map_err(|error| self.listed_in(error))?.sign(signer).await
        };
        let signed = self.call.deadline.bound(signing).await?;

        let watch = signed.sent().watch.ok_or_else(refusals::impossible)?;
        let message = signed.message_hash().to_string();
        let mut sponsored = Sponsored::new(transfer::address(watch.account), message, offer.units);
        sponsored.balance = watch.balance.map(|balance| (balance.units, balance.slot));
        let mut attempt = transfer::attempt(&signed, quote);
        attempt.sponsored = Some(sponsored);
        let header = self.challenge.payment(offer, signed.bytes(), &identifier);
        let payload = PaymentPayload::new(self.origin.clone(), header, signed.bytes());
        Ok(SignedAttempt::new(attempt, payload.to_bytes()))
    }
}
