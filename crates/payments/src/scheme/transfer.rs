//! A plain transfer, whose fee the wallet pays.

use async_trait::async_trait;
use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Attempt, Cost, Session};
use wallet::{Cluster, Pubkey, Quote, Signer};

use super::Scheme;
use crate::deadline::Deadline;
use crate::transfer;

pub(crate) struct TransferScheme<'a> {
    pub(crate) cluster: &'a Cluster,
    pub(crate) deadline: Deadline,
}

#[async_trait]
impl Scheme for TransferScheme<'_> {
    type Quote = Quote;

    async fn quote(&self, session: &Session, payer: Pubkey) -> Result<(Quote, Cost)> {
        let transfer = transfer::transfer(&session.terms.amount, session.destination);
        let quote = self.deadline.bound(self.cluster.quote(payer, &transfer)).await?;
        // A token account can change hands, and the rules judged the owner that it had.
        let (was, is) = (session.payee, transfer::address(quote.payee()));
        if was != is {
            let message = format!("`{}` now belongs to {is}, not to {was}", session.destination);
            return Err(ToolChainError::new(ErrorCode::InvalidRecipient, message));
        }
        // Once there has been an attempt, the session's cost is that one's.
        let quote = if session.attempts > 0 { quote.outbidding(session.cost.fee.0) } else { quote };
        let cost = transfer::largest_cost(&quote);
        Ok((quote, cost))
    }

    async fn sign(
        &self,
        session: &Session,
        quote: &Quote,
        signer: &dyn Signer,
    ) -> Result<(Attempt, Vec<u8>)> {
        // The session's id is the memo, so that equal payments are never one transaction.
        let unsigned =
            self.deadline.bound(self.cluster.prepare(quote, session.id.as_str())).await?;
        let signed = tokio::time::timeout(self.deadline.remaining(), unsigned.sign(signer)).await;
        let signed = signed.map_err(|_| {
            wallet::signature_failed(signer.service(), "it did not answer in the call's time", true)
        })??;
        Ok((transfer::attempt(&signed, quote), signed.bytes().to_vec()))
    }
}
