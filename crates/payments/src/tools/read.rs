//! The tools that look at payments: verify and list.

use errors_core::{Result, ToolChainError, ValidationError};
use ledger::machine::Event;
use ledger::{Filter, Lane, Session, SessionId, State, TxSignature};
use serde_json::{Map, Value, json};
use wallet::{Level, Signature, Status, TxOutcome};

use super::view::Replay;
use super::{Call, log_as, series, view};
use crate::async_ledger::AsyncLedger;
use crate::transfer;

const PAGE: u32 = 20;
const LARGEST_PAGE: u32 = 100;

impl Call {
    pub(super) async fn verify(&self) -> Result<Value> {
        if let Some(id) = self.batch_id() {
            return self.verify_batch(&id).await;
        }
        let signature = self.arguments.text("tx_signature").map(|text| {
            let problem = "must be a transaction's signature: 64 bytes in base58";
            text.parse::<Signature>().map_err(|_| self.arguments.problem("tx_signature", problem))
        });
        let (ledger, session) = match (self.arguments.text("session_id"), signature.transpose()?) {
            (Some(_), None) => self.named_session().await?,
            (Some(_), Some(signature)) => {
                let (ledger, session) = self.named_session().await?;
                if self.signed_by_us(signature).await.is_none_or(|(_, ours)| ours.id != session.id)
                {
                    let problem = "must be a transaction of that session, or be left out";
                    return Err(self.arguments.problem("tx_signature", problem).into());
                }
                (ledger, session)
            }
            (None, Some(signature)) => match self.signed_by_us(signature).await {
                Some(found) => found,
                None => return self.verify_foreign(signature).await,
            },
            (None, None) => {
                let problem = "required, unless tx_signature is given";
                return Err(ValidationError::new("session_id", problem).into());
            }
        };
        log_as(&session);
        let effect = session.state.effect();
        self.verify_ours(&ledger, session).await.map_err(|error| error.with_effect(effect))
    }

    /// A signature can be checked on the cluster even when the ledger cannot be opened.
    async fn signed_by_us(&self, signature: Signature) -> Option<(AsyncLedger, Session)> {
        let ledger = self.ledger().await.ok()??;
        let signature = TxSignature::new(signature.to_string());
        let session = ledger
            .run(Lane::Read, move |ledger| ledger.session_by_signature(&signature))
            .await
            .ok()??;
        self.may_see(&session).then_some((ledger, session))
    }

    async fn verify_foreign(&self, signature: Signature) -> Result<Value> {
        let status = self.status(signature).await?;
        let state = match &status {
            None => "not_found",
            Some(status) if status.error.is_some() => "failed",
            Some(status) => status.level.name(),
        };
        let mut answer = settlement(state, status.as_ref(), None);
        answer.insert("tx_signature".to_owned(), signature.to_string().into());
        Ok(answer.into())
    }

    /// Records what the cluster shows, but never signs or sends.
    async fn verify_ours(&self, ledger: &AsyncLedger, mut session: Session) -> Result<Value> {
        let mut status = None;
        if let State::Submitted { attempt } = &session.state {
            let cluster = self.resources.cluster().await?;
            let sent = transfer::sent(ledger.wallet(), &session, attempt)?;
            let observed = async {
                let outcome = cluster.outcome(sent).await?;
                if let TxOutcome::Seen(seen) = &outcome {
                    status = Some(seen.clone());
                }
                Ok(self.evidence(ledger, &cluster, &session, attempt, outcome).await)
            };
            let evidence = self.deadline.bound(observed).await?;
            let event = Event::Observed(attempt.signature.clone(), evidence);
            (session, _) = ledger.apply(&session.id, event).await?;
        }
        if let State::Settled { attempt, .. } = &session.state
            && let Some(transaction) = attempt.transaction()
        {
            // The ledger knows that it is paid. The cluster can only add how final that is.
            status = self.status(transfer::signature(transaction)?).await.unwrap_or(None);
        }

        let level = status.as_ref().filter(|seen| seen.error.is_none()).map(|seen| seen.level);
        let state = match &session.state {
            State::Settled { .. } => {
                level.map_or(Level::Confirmed, |l| l.max(Level::Confirmed)).name()
            }
            State::Submitted { .. } | State::Ready { authorization: Some(_) } => {
                level.map_or("pending", Level::name)
            }
            State::Reverted { .. } | State::Failed { .. } => "failed",
            _ if session.attempts > 0 => "not_found",
            _ => "not_sent",
        };
        let mut answer = settlement(state, status.as_ref(), session.state.error());
        answer.extend(view::session(&session, ledger.owner(), Replay::No));
        Ok(series::with_series(answer.into(), &series::instalments(ledger, &session).await?))
    }

    async fn status(&self, signature: Signature) -> Result<Option<Status>> {
        let cluster = self.resources.cluster().await?;
        Ok(self.deadline.bound(cluster.statuses(&[signature])).await?.pop().flatten())
    }

    pub(super) async fn list(&self) -> Result<Value> {
        let page = self.arguments.typed("limit")?.unwrap_or(PAGE).min(LARGEST_PAGE);
        // One more than a page shows whether there is another.
        let mut filter = Filter::newest(page + 1);
        filter.status = self.arguments.typed("status")?;
        filter.key = self.arguments.key();
        filter.parent = self.batch_id();
        filter.budget = self.budgets().pop();
        let mut result = self.shown_budgets(false).await?;
        filter.after = self.arguments.text("cursor").map(SessionId::new);
        if let Some(cursor) = &filter.after
            && self.find_session(cursor).await?.is_none()
        {
            return Err(self.arguments.problem("cursor", "must be an earlier next_cursor").into());
        }

        let Some(ledger) = self.ledger().await? else {
            return Ok(json!({"payments": [], "next_cursor": null}));
        };
        let agent = self.agent.clone();
        let sessions =
            ledger.run(Lane::Browse, move |ledger| ledger.sessions(&agent, &filter)).await?;
        let (shown, more) = sessions.split_at(sessions.len().min(page as usize));
        let payments =
            shown.iter().map(|session| view::session(session, ledger.owner(), Replay::No));
        let next_cursor = shown.last().filter(|_| !more.is_empty()).map(|last| &last.id);
        result.extend(view::object([
            ("payments", payments.collect()),
            ("next_cursor", json!(next_cursor)),
        ]));
        Ok(result.into())
    }
}

fn settlement(
    state: &str,
    status: Option<&Status>,
    failure: Option<&ToolChainError>,
) -> Map<String, Value> {
    let on_cluster = status.and_then(|status| status.error.as_deref());
    view::object([
        ("settlement_state", json!(state)),
        ("confirmations", json!(status.and_then(|status| status.confirmations))),
        ("error", json!(failure.map(|error| error.message.as_str()).or(on_cluster))),
    ])
}
