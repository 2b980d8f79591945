//! Linking a transfer that came in to the payment that it refunds.

use errors_core::{ErrorCode, Fix, Result, ToolChainError};
use ledger::{Actor, Lane, Refund, Refunded, Session, SessionId, TxSignature};
use policy::{Address, Amount};
use wallet::{Lookup, Signature};

use super::accounts::{Holders, change};
use super::{Operator, wrong_state};
use crate::transfer::pubkey;

impl Operator {
    /// Checks on the cluster that `transaction` brought the payment's asset back, after the payment
    /// and from its payee or else from `sender`, and links the two.
    pub async fn refunded(
        &self,
        id: &SessionId,
        transaction: Signature,
        sender: Option<Address>,
        by: &Actor,
    ) -> Result<Session> {
        let (ledger, session) = self.session(id).await?;
        let unpaid = |session| {
            wrong_state(
                session,
                "only a payment that was paid can be refunded",
                "Nothing was changed.",
            )
        };
        let Some(paid) = session.state.landing().filter(|_| session.paid_at().is_some()) else {
            return Err(unpaid(&session));
        };
        let cluster = self.payments.resources.cluster().await?;
        let refusal = |problem: &str, hint: &str| {
            ToolChainError::new(
                ErrorCode::InvalidInput,
                format!("Transaction {transaction} {problem}"),
            )
            .with_extension(Fix::Hint)
            .with_hint(format!("Nothing was changed. {hint}"))
        };
        let check = "Check the signature.";
        let Lookup::Found(landed) = cluster.look_up(transaction).await? else {
            return Err(refusal("is not in the node's history", check));
        };
        let (holders, asset) =
            (Holders::of(&ledger, &cluster).await?, session.terms.amount.asset());
        let (units, from) = change(&landed, asset, &holders.accounts(asset));
        let is_ours = landed.signers.iter().any(|it| holders.wallets.contains(it));
        let Some(units) = u64::try_from(units).ok().filter(|units| *units > 0 && !is_ours) else {
            return Err(refusal(&format!("brought no {} from outside", asset.symbol()), check));
        };
        if landed.slot.is_some_and(|slot| slot < paid.slot) {
            return Err(refusal("is older than the payment", check));
        }
        let expected = sender.unwrap_or(session.payee);
        if from != Some(pubkey(expected)) {
            let from = from.map_or("nobody that the node names".to_owned(), |it| it.to_string());
            let hint = "If the payee sent it from there, name that address after --from.";
            return Err(refusal(&format!("came from {from}, not from {expected}"), hint));
        }

        let (id, refund) = (
            session.id.clone(),
            Refund::new(TxSignature::new(transaction.to_string()), units, by.clone()),
        );
        match ledger.run(Lane::Write, move |it| it.link_refund(&id, &refund)).await? {
            Refunded::Linked(session) => Ok(session),
            Refunded::Unpaid(session) => Err(unpaid(&session)),
            Refunded::OfAnother(other) => {
                Err(refusal(&format!("is already the refund of {other}"), check))
            }
            Refunded::TooMuch(session) => {
                let left =
                    session.terms.amount.units() - session.refunded().map_or(0, |it| it.units());
                let [brought, left] = [units, left].map(|units| Amount::new(asset.clone(), units));
                Err(refusal(
                    &format!("brought {brought}, and only {left} of the payment is left to refund"),
                    check,
                ))
            }
        }
    }
}
