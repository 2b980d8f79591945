//! A payment that recurs: one scheduled payment for each instalment, all approved together.

use errors_core::Result;
use ledger::{
    IdempotencyKey, KeyClaim, Lane, Ledger, OpenAllRequest, Opened, ParentId, Refusal, Repeat,
    Session, State, Terms,
};
use policy::{Address, Amount};
use serde_json::{Value, json};

use super::open::Opening;
use super::terms::add_contact_memo;
use super::view::{self, Replay};
use super::{Call, refusals};
use crate::async_ledger::AsyncLedger;
use crate::current_policy::Source;
use crate::transfer;

impl Call {
    pub(super) async fn pay_series(&self, mut terms: Terms, repeat: &Repeat) -> Result<Value> {
        let opening = self.begin_opening();
        let destination = self.resources.policy().and_then(|it| self.destination(&mut terms, &it));
        if let Some((ledger, first)) = self.repeated_session().await? {
            let is_over = instalments(&ledger, &first).await?.iter().all(Session::ended_unlanded);
            match first.claim(&terms, destination.as_ref().ok().copied()) {
                KeyClaim::Conflict(fields) => return Err(self.conflict(&first, &fields)),
                KeyClaim::Released if is_over => {}
                _ => {
                    drop(opening);
                    return self.go_on(ledger, first, Replay::Repeated).await;
                }
            }
        }
        let (ledger, first, replay) = self.open_series(terms, destination?, repeat).await?;
        drop(opening);
        self.go_on(ledger, first, replay).await
    }

    /// Cancels the instalment `from`, and all after it.
    pub(super) async fn cancel_series(
        &self,
        ledger: &AsyncLedger,
        from: &Session,
        (series, number): (ParentId, u32),
    ) -> Result<Value> {
        let cancelled =
            ledger.run(Lane::Write, move |it| it.cancel_members(&series, number)).await?;
        let all = instalments(ledger, from).await?;
        let shown =
            cancelled.first().or_else(|| all.iter().find(|it| it.state == State::Cancelled));
        let Some(shown) = shown else {
            return Err(refusals::already_signed(all.last().unwrap_or(from)));
        };
        let replay = if cancelled.is_empty() { Replay::Repeated } else { Replay::No };
        Ok(with_series(view::session(shown, ledger.owner(), replay).into(), &all))
    }

    /// Pays the first instalment if it is due, and says how the series stands.
    async fn go_on(&self, ledger: AsyncLedger, first: Session, replay: Replay) -> Result<Value> {
        let mut all = instalments(&ledger, &first).await?;
        let result = if matches!(first.state, State::Ready { .. } | State::Submitted { .. }) {
            let result =
                Box::pin(self.deliver(Opening::new(ledger.clone(), first.clone(), None))).await;
            let mut result = result.map_err(|mut error| {
                error.hint.push_str(" The later instalments are still scheduled.");
                error
            })?;
            (result["replayed"], all) =
                ((replay != Replay::No).into(), instalments(&ledger, &first).await?);
            if replay == Replay::No && result["paid"] == true {
                result.as_object_mut().map(|it| it.shift_remove("hint"));
            }
            result
        } else if all.iter().any(|it| it.state.is_live() || it.paid_at().is_some()) {
            view::session(&first, ledger.owner(), replay).into()
        } else {
            ledger.note_reported(&all).await;
            self.report(&ledger, &first, replay).await?
        };
        Ok(with_series(result, &all))
    }

    async fn open_series(
        &self,
        mut terms: Terms,
        destination: Address,
        repeat: &Repeat,
    ) -> Result<(AsyncLedger, Session, Replay)> {
        let (policy, first) =
            (self.resources.policy()?, terms.execute_at.ok_or_else(refusals::impossible)?);
        let times = self.arguments.instalments(first, repeat, policy.calendar())?;
        Amount::totals(times.iter().map(|_| &terms.amount))
            .iter()
            .try_for_each(|total| self.check_cap(total))?;
        self.admit().await?;
        let (ledger, _) = AsyncLedger::with_signer(&*self.resources).await?;
        self.check_schedule(&ledger, first).await?;
        let (cluster, transfer) =
            (self.chosen_cluster().await?, transfer::of_terms(&terms, destination));
        let pricing = self.deadline.bound(cluster.quote(ledger.wallet(), &transfer));
        let quote = self.if_current(&ledger, &cluster, pricing).await?;
        let (payee, cost) = (transfer::address(quote.payee()), transfer::largest_cost(&quote));
        add_contact_memo(&mut terms, payee, &policy)?;

        let key = self.arguments.required("idempotency_key")?;
        let instalment = |(number, at)| {
            let numbered = |text: &str, gap| {
                if number == 1 { text.to_owned() } else { format!("{text}{gap}#{number}") }
            };
            let mut terms = terms.clone();
            (terms.execute_at, terms.reference) =
                (Some(at), terms.reference.as_deref().map(|it| numbered(it, " ")));
            let request = self.open_request(terms, destination, Some(&quote), cost)?;
            Ok((number, request.with_key(Some(IdempotencyKey::new(numbered(key, ""))))))
        };
        let request = OpenAllRequest {
            parent: ParentId::of_series(self.resources.random()?),
            rows: (1..).zip(times).map(instalment).collect::<Result<_>>()?,
            available: self.available(&ledger, &cluster, quote.reserve()).await?,
            skips_refused: false,
            is_trial: false,
        };
        let open = |policy: Source| {
            let (names, request) = (Vec::from_iter(self.begin_opening()), request.clone());
            ledger.run_while_awaited(Lane::Write, names, move |it: &Ledger| {
                it.open_all(&request, &policy)
            })
        };
        let opened = self.policy.decide(payee, self.deadline, open).await?;
        let mut rows = opened.rows.iter().map(|(_, row)| row.clone());
        let refused = match (opened.refusal.clone(), rows.clone().next()) {
            (None, Some(Opened::New(first))) => return Ok((ledger, first, Replay::No)),
            (None, Some(Opened::Replay(first))) => return Ok((ledger, first, Replay::Repeated)),
            (Some(Refusal::Unfunded), _) => {
                let payer = (&cluster, ledger.wallet());
                return Err(self
                    .unfunded("The first payment", payer, &opened, &request.available)
                    .await);
            }
            (Some(Refusal::Denied(_, denial)), _) => Some(Opened::Denied(denial)),
            (Some(Refusal::Refused(error)), _) => Some(Opened::Refused(error)),
            _ => rows.find(|it| !matches!(it, Opened::New(_) | Opened::Replay(_))),
        };
        Err(self.refusal(&ledger, refused.ok_or_else(refusals::impossible)?).await)
    }
}

/// Every payment of the series that `session` is in. Empty if it is in none.
pub(super) async fn instalments(ledger: &AsyncLedger, session: &Session) -> Result<Vec<Session>> {
    let Some(series) = session.series().map(|it| it.id.clone()) else { return Ok(Vec::new()) };
    ledger.run(Lane::Browse, move |it| it.members(&series)).await
}

/// `result`, with how the series of `all` stands.
pub(super) fn with_series(mut result: Value, all: &[Session]) -> Value {
    let Some((series, repeat)) =
        all.first().and_then(|it| it.series().zip(it.terms.repeat.as_ref()))
    else {
        return result;
    };
    let next = all.iter().find(|it| it.state.is_live());
    let missed = all.iter().filter(|it| it.ended_unlanded() || it.state.error().is_some());
    result["series"] = json!({
        "series_id": series.id,
        "every": repeat.every,
        "until": repeat.until,
        "instalments": all.len(),
        "total": Amount::in_words(&Amount::totals(all.iter().map(|it| &it.terms.amount))),
        "counts": view::counts(all),
        "next_at": next.and_then(|it| it.terms.execute_at),
        "missed": Vec::from_iter(missed.filter_map(|it| Some(it.series()?.number))),
    });
    result
}
