//! Making a payment's next attempt.

use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Session, SignDecision, State, TxSignature};
use wallet::Quote;

use super::{Delivery, Driver};
use crate::async_ledger::AsyncLedger;
use crate::machine::{Action, Event};
use crate::transfer;

impl Driver {
    /// Lets a scheduled payment through, if the policy still does.
    pub(super) async fn activate(&self, delivery: &mut Delivery) -> Result<Action> {
        self.check_not_frozen(&delivery.session).await?;
        let activated = self.policy.decide(delivery.session.payee, self.deadline, |policy| {
            let id = delivery.session.id.clone();
            self.ledger.run(move |ledger| ledger.activate(&id, &policy))
        });
        delivery.session = activated.await?;
        match delivery.session.state {
            State::Scheduled { .. } => Ok(Action::Nothing),
            _ => self.apply(delivery, Event::Proceed).await,
        }
    }

    /// Spares the cluster and the disk while a freeze lasts. The ledger checks again as it writes.
    async fn check_not_frozen(&self, session: &Session) -> Result<()> {
        let agent = session.agent.clone();
        let freeze = self.ledger.run(move |ledger| ledger.freeze_on(&agent)).await?;
        freeze.map_or(Ok(()), |freeze| Err(freeze.into()))
    }

    /// Signs and stores the first attempt, or one to replace `dead`.
    pub(super) async fn sign(
        &self,
        delivery: &mut Delivery,
        dead: Option<TxSignature>,
        quote: Option<Quote>,
    ) -> Result<Action> {
        match self.new_attempt(&delivery.session, dead.clone(), quote).await {
            Ok(SignDecision::Granted(session)) => {
                (delivery.session, delivery.evidence) = (session, None);
                Ok(Action::Send)
            }
            Ok(SignDecision::Withheld(session)) => {
                delivery.session = session;
                Ok(if delivery.session.state.is_live() { Action::Watch } else { Action::Nothing })
            }
            Ok(SignDecision::Frozen(freeze)) => Err(freeze.into()),
            Err(error) if self.is_final(&error, dead.is_some()) => {
                self.apply(delivery, Event::Unpayable { dead, error }).await
            }
            Err(error) => {
                // Another driver may have got further, and then its progress is the news.
                let attempts = delivery.session.attempts;
                match self.apply(delivery, Event::Proceed).await {
                    Ok(action) if delivery.session.attempts > attempts => Ok(action),
                    _ => Err(error),
                }
            }
        }
    }

    fn is_final(&self, error: &ToolChainError, is_replacement: bool) -> bool {
        match error.code {
            ErrorCode::TransactionFailed
            | ErrorCode::InvalidRecipient
            | ErrorCode::UnsupportedPayment => true,
            ErrorCode::InsufficientBalance => self.ends_if_unfunded || is_replacement,
            _ => false,
        }
    }

    /// Until the last step, nothing that could move money has left the process or reached the disk.
    async fn new_attempt(
        &self,
        session: &Session,
        dead: Option<TxSignature>,
        quote: Option<Quote>,
    ) -> Result<SignDecision> {
        let (_, signer) = AsyncLedger::with_signer(&*self.resources).await?;
        let quote = match quote {
            // Opening the session has just asked the policy and written to the ledger.
            Some(quote) => quote,
            None => {
                self.check_not_frozen(session).await?;
                // A broken policy is news sooner than anything that the cluster says.
                self.resources.policy()?;
                let transfer = transfer::transfer(&session.terms.amount, session.destination);
                let quote = self.cluster.quote(signer.address(), &transfer);
                let quote = same_payee(session, self.deadline.bound(quote).await?)?;
                let cost = transfer::largest_cost(&quote);
                let sign_decision = self.policy.decide(session.payee, self.deadline, |policy| {
                    let (id, dead) = (session.id.clone(), dead.clone());
                    (self.ledger)
                        .run(move |ledger| ledger.clear_to_sign(&id, dead.as_ref(), cost, &policy))
                });
                match sign_decision.await? {
                    SignDecision::Granted(_) => quote,
                    refused => return Ok(refused),
                }
            }
        };

        // The session's id is the memo, so that equal payments are never one transaction.
        let unsigned =
            self.deadline.bound(self.cluster.prepare(&quote, session.id.as_str())).await?;
        let signed = tokio::time::timeout(self.deadline.remaining(), unsigned.sign(&*signer)).await;
        let signed = signed.map_err(|_| {
            wallet::signature_failed(signer.service(), "it did not answer in the call's time", true)
        })??;

        let stored = self.policy.decide(session.payee, self.deadline, |policy| {
            let (id, dead) = (session.id.clone(), dead.clone());
            let (attempt, bytes) = (transfer::attempt(&signed, &quote), signed.bytes().to_vec());
            (self.ledger).run(move |ledger| {
                ledger.store_attempt(&id, dead.as_ref(), attempt, &bytes, &policy)
            })
        });
        stored.await
    }
}

/// A token account can change hands, and the rules judged the owner that it had.
fn same_payee(session: &Session, quote: Quote) -> Result<Quote> {
    let (was, is) = (session.payee, transfer::address(quote.payee()));
    if was == is {
        return Ok(quote);
    }
    let message = format!("`{}` now belongs to {is}, not to {was}", session.destination);
    Err(ToolChainError::new(ErrorCode::InvalidRecipient, message))
}
