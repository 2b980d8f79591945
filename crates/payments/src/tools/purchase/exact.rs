//! x402's `exact` scheme: a transfer whose fee the seller's sponsor pays.

use async_trait::async_trait;
use errors_core::Result;
use ledger::{Attempt, Cost, Session, Sponsored};
use wallet::{Pubkey, Signer, Sponsorship};

use super::offers::{Offers, QuotedOffer};
use super::payload::PaymentPayload;
use crate::scheme::Scheme;
use crate::tools::refusals;
use crate::transfer;

/// Under a memo that the seller fixes, only the price of compute tells equal purchases apart. The
/// dearest of these costs the sponsor 200 lamports.
const PRICES: u64 = 10_000;

#[async_trait]
impl Scheme for Offers<'_> {
    type Quote = QuotedOffer;

    async fn quote(&self, session: &Session, payer: Pubkey) -> Result<(QuotedOffer, Cost)> {
        Ok((self.same_offer(session, payer).await?, Cost::default()))
    }

    async fn sign(
        &self,
        _session: &Session,
        QuotedOffer { offer, quote }: &QuotedOffer,
        signer: &dyn Signer,
    ) -> Result<(Attempt, Vec<u8>)> {
        let resources = &*self.call.resources;
        // The memo is public. With the identifier, anyone could ask the seller for the content.
        let identifier = hex::encode(&[resources.random()?, resources.random()?].concat()[..16]);
        let random = [resources.random()?, resources.random()?].concat();
        let (nonce, rest) = random.split_at(16);
        let (nonce, dice) =
            (hex::encode(nonce), rest.iter().fold(0, |n, &it| n << 8 | u64::from(it)));
        let (memo, price) = match &offer.memo {
            Some(memo) => (memo, 1 + dice % PRICES),
            None => (&nonce, 1),
        };
        let sponsorship = Sponsorship::new(Pubkey::new_from_array(offer.fee_payer), memo, price);

        let signing = async {
            let unsigned = self.cluster.prepare_sponsored(quote, &sponsorship).await;
            unsigned.map_err(|error| self.listed_in(error))?.sign(signer).await
        };
        let signed = self.call.deadline.bound(signing).await?;

        let account = signed.sent().watch.ok_or_else(refusals::impossible)?.account;
        let message = signed.message_hash().to_string();
        let mut attempt = transfer::attempt(&signed, quote);
        attempt.sponsored = Some(Sponsored::new(transfer::address(account), message, offer.units));
        let header = self.challenge.payment(offer, signed.bytes(), &identifier);
        Ok((attempt, PaymentPayload::new(self.origin.clone(), header, signed.bytes()).to_bytes()))
    }
}
