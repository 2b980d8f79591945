//! Signing for a purchase. What is stored is the very header that the seller gets.

use base64::prelude::{BASE64_STANDARD, Engine};
use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Attempt, Cost, SignDecision, Sponsored, State, TxSignature};
use serde::{Deserialize, Serialize};
use wallet::{Pubkey, Signature, Sponsorship};

use super::exchange::stopping;
use super::offers::{PaymentRequired, QuotedOffer};
use super::{Buyer, Progress};
use crate::async_ledger::AsyncLedger;
use crate::tools::refusals;
use crate::transfer;

/// Under a memo that the seller fixes, only the price of compute tells equal purchases apart. The
/// dearest of these costs the sponsor 200 lamports.
const PRICES: u64 = 10_000;
const MOST_COLLISIONS: u32 = 8;

/// A signed payment, and the only place where it may go.
#[derive(Serialize, Deserialize)]
pub(super) struct PaymentPayload {
    pub(super) origin: String,
    pub(super) header: String,
    pub(super) value: String,
    /// In base64.
    transaction: String,
}

impl PaymentPayload {
    /// It comes from the ledger, so it cannot leave before it is on disk.
    pub(super) async fn load(ledger: &AsyncLedger, attempt: &Attempt) -> Result<Self> {
        let signature = attempt.signature.clone();
        let bytes = ledger.run(move |ledger| ledger.signed_bytes(&signature)).await?;
        serde_json::from_slice(&bytes).map_err(|error| {
            let message = "A signed payment in the ledger cannot be read";
            ToolChainError::new(ErrorCode::StorageError, message).with_source(error)
        })
    }

    /// `claimed`, if it really is an id of this transaction.
    pub(super) fn proves(&self, claimed: &str) -> Option<TxSignature> {
        let id: Signature = claimed.parse().ok()?;
        let transaction = BASE64_STANDARD.decode(&self.transaction).ok()?;
        wallet::is_id_of(&id, &transaction).then(|| TxSignature::new(id.to_string()))
    }
}

impl Buyer<'_> {
    /// Until the last step, nothing that could move money has left the process or reached the disk.
    pub(super) async fn sign(
        &self,
        Progress { ledger, session, .. }: &Progress,
        required: &PaymentRequired,
        quoted: Option<QuotedOffer>,
    ) -> Result<SignDecision> {
        let call = self.call;
        let quoted = match quoted {
            // Opening the session has just asked the policy and written to the ledger.
            Some(quoted) => quoted,
            None => {
                let quoted = self.same_offer(required, session).await?;
                let sign_decision = call.policy.decide(session.payee, call.deadline, |policy| {
                    let id = session.id.clone();
                    ledger.run(move |it| it.clear_to_sign(&id, None, Cost::default(), &policy))
                });
                match sign_decision.await? {
                    SignDecision::Granted(_) => quoted,
                    refused => return Ok(refused),
                }
            }
        };
        for _ in 0..MOST_COLLISIONS {
            self.check_time()?;
            let (attempt, payload) = call.deadline.bound(self.payload(required, &quoted)).await?;
            self.check_time()?;
            let stored = call.policy.decide(session.payee, call.deadline, |policy| {
                let (id, mut attempt, payload) =
                    (session.id.clone(), attempt.clone(), payload.clone());
                let (wait, context) = (call.deadline.remaining(), call.context.clone());
                ledger.run(move |ledger| {
                    if let Some(sponsored) = &mut attempt.sponsored {
                        sponsored.awaited_until = ledger.now()?.plus(wait);
                    }
                    // The signal may come while this waits for its turn.
                    let ledger = ledger.unless(move || context.is_stopping());
                    ledger.store_attempt(&id, None, attempt, &payload, &policy)
                })
            });
            match stored
                .await
                .map_err(|it| if call.context.is_stopping() { stopping() } else { it })?
            {
                SignDecision::Withheld(it)
                    if matches!(it.state, State::Ready { authorization: Some(_) }) => {}
                sign_decision => return Ok(sign_decision),
            }
        }
        Err(refusals::impossible())
    }

    async fn payload(
        &self,
        required: &PaymentRequired,
        QuotedOffer { offer, quote }: &QuotedOffer,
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

        let (_, signer) = AsyncLedger::with_signer(resources).await?;
        let unsigned = required.cluster.prepare_sponsored(quote, &sponsorship).await;
        let signed =
            unsigned.map_err(|error| self.with_offers(error, required))?.sign(&*signer).await?;

        let account = signed.sent().watch.ok_or_else(refusals::impossible)?.account;
        let message = signed.message_hash().to_string();
        let mut attempt = transfer::attempt(&signed, quote);
        attempt.sponsored = Some(Sponsored::new(transfer::address(account), message, offer.units));
        let header = required.challenge.payment(offer, signed.bytes(), &identifier);
        let payload = PaymentPayload {
            origin: self.fetch.origin(),
            header: header.name,
            value: header.value,
            transaction: BASE64_STANDARD.encode(signed.bytes()),
        };
        Ok((attempt, serde_json::json!(payload).to_string().into_bytes()))
    }
}
