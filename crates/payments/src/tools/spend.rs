//! The tools that move a payment on: initialize, authorize, both at once, and cancel.

use errors_core::{Advice, ErrorCode, NextCall, Result, ToolChainError};
use ledger::machine::{Event, Evidence};
use ledger::{Session, State};
use serde_json::Value;
use wallet::Cluster;

use super::arguments::Operation;
use super::open::Opening;
use super::view::Replay;
use super::{Call, refusals, view};
use crate::async_ledger::AsyncLedger;
use crate::driver::{Driver, Progress, foreign};
use crate::scheme::TransferScheme;
use crate::transport::ClusterTransport;

impl Call {
    pub(super) async fn initialize(&self) -> Result<Value> {
        let Opening { ledger, session, quote } = self.open(self.terms()?).await?;
        self.report(&ledger, &session, if quote.is_some() { Replay::No } else { Replay::Repeated })
            .await
    }

    pub(super) async fn pay(&self) -> Result<Value> {
        let terms = self.terms()?;
        if let Some(repeat) = terms.repeat.clone() {
            return Box::pin(self.pay_series(terms, &repeat)).await;
        }
        let opening = self.open(terms).await?;
        // Boxed, so that a call takes no memory for this while it waits to be admitted.
        Box::pin(self.deliver(opening)).await
    }

    pub(super) async fn authorize(&self) -> Result<Value> {
        let (ledger, session) = self.named_session().await?;
        if !session.terms.kind.runs_unattended() {
            return Err(refusals::purchase_needs_fetch(&session));
        }
        let token = session.approval.as_ref().map(|_| session.approval_token());
        if self
            .arguments
            .text("approval_token")
            .is_some_and(|given| Some(given) != token.as_deref())
        {
            let problem = "must be this session's token, or be left out";
            return Err(self.arguments.problem("approval_token", problem).into());
        }
        self.deliver(Opening { ledger, session, quote: None }).await
    }

    pub(super) async fn cancel(&self) -> Result<Value> {
        if let Some(id) = self.batch_id() {
            return self.cancel_batch(&id).await;
        }
        let (ledger, before) = self.named_session().await?;
        if let Some(series) = before.series() {
            return self.cancel_series(&ledger, &before, (series.id.clone(), series.number)).await;
        }
        let (session, _) = ledger.apply(&before.id, Event::Cancel).await?;
        if session.state.attempt().is_some() {
            return Err(refusals::already_signed(&session));
        }
        let replay = if before.state.is_live() { Replay::No } else { Replay::Repeated };
        Ok(view::session(&session, ledger.owner(), replay).into())
    }

    pub(super) async fn deliver(
        &self,
        Opening { ledger, session, quote }: Opening,
    ) -> Result<Value> {
        if !session.state.is_live() {
            return self.report(&ledger, &session, Replay::Repeated).await;
        }
        if session.state.is_unsigned() {
            self.check_may_sign(&session)?;
            self.check_cap(&session.terms.amount)?;
            self.admit().await?;
        }
        let _in_flight = self.in_flight.begin(&session.id);
        let (cluster, deadline) = (&self.chosen_cluster().await?, self.deadline);
        let driver = Driver { cluster: Some(cluster.clone()), ..self.driver(&ledger) };
        let scheme =
            TransferScheme { payments: self, ledger: &ledger, cluster, deadline, waits: true };
        let mut nodes = ClusterTransport { cluster, deadline };
        let Progress { session, evidence, error, outage, was_first, .. } =
            driver.pay(session, quote, &self.opening, &scheme, &mut nodes).await;

        match (&session.state, evidence, error.or(outage)) {
            (State::Ready { .. }, _, Some(fault)) => Err(fault),
            // Whether its authorization was recorded is not known, so this view of it may be out of date.
            (state, _, Some(fault)) if state.is_unsigned() && state.authorization().is_none() => {
                Err(fault)
            }
            (State::Submitted { .. }, _, Some(fault)) if fault.code == ErrorCode::StorageError => {
                Err(fault)
            }
            (State::Submitted { .. }, Some(Evidence::Undecidable(why)), _) => {
                Err(refusals::undecidable(&session, &why))
            }
            // Its last transaction has expired, and the next could not be made.
            (State::Submitted { .. }, Some(Evidence::Dead), Some(fault)) => Err(fault),
            (State::Submitted { attempt }, None | Some(Evidence::Unseen), Some(fault))
                if attempt.route.is_none() =>
            {
                Err(refusals::unacknowledged(fault))
            }
            _ => {
                self.report(&ledger, &session, if was_first { Replay::No } else { Replay::Joined })
                    .await
            }
        }
    }

    pub(super) fn driver(&self, ledger: &AsyncLedger) -> Driver {
        Driver {
            payments: self.payments.clone(),
            ledger: ledger.clone(),
            cluster: None,
            deadline: self.deadline,
            ends_if_unfunded: self.arguments.operation() != Ok(Operation::Authorize),
        }
    }

    pub(super) fn check_may_sign(&self, session: &Session) -> Result<()> {
        if self.resources.governs(session) { Ok(()) } else { Err(foreign(session)) }
    }

    pub(super) async fn chosen_cluster(&self) -> Result<Cluster> {
        let cluster = self.resources.cluster().await?;
        let Some(name) = self.arguments.text("rpc") else { return Ok(cluster) };
        cluster.preferring(name).ok_or_else(|| {
            let problem = format!("must be one of {}", cluster.endpoint_names().join(", "));
            self.arguments.problem("rpc", problem).into()
        })
    }

    /// The session, or an error if it has ended unpaid.
    pub(super) async fn report(
        &self,
        ledger: &AsyncLedger,
        session: &Session,
        replay: Replay,
    ) -> Result<Value> {
        let Some(error) = refusals::unpaid(session) else {
            return Ok(view::session(session, ledger.owner(), replay).into());
        };
        if session.ended_unlanded() {
            ledger.note_reported([session]).await;
        }
        let rule = session.approval.as_ref().and_then(|it| it.needs.requirements.first()?.line);
        let error = match (error.code, rule, self.resources.policy()) {
            (ErrorCode::ApprovalTimeout | ErrorCode::ApprovalRejected, line, Ok(policy)) => {
                error.in_file(policy.path(), line)
            }
            _ => error,
        };
        Err(self.with_way_to_start_again(error, session))
    }

    /// Repeating a call that opens sessions starts again by itself. Authorizing never does.
    fn with_way_to_start_again(&self, error: ToolChainError, ended: &Session) -> ToolChainError {
        if ended.state != State::Expired || self.arguments.operation() != Ok(Operation::Authorize) {
            return error;
        }
        let next = NextCall::new("x402_initialize_payment", view::as_arguments(ended).into());
        error.with_hint("Nothing was paid.").with_advice(Advice::Call { next, after: None })
    }
}
