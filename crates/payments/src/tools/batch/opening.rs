//! Checking a batch's rows against the policy, the cluster and the ledger, and holding them.

use std::sync::Arc;

use errors_core::{Advice, ErrorCode, Result, ToolChainError};
use ledger::{
    Batch, BatchRow, Duplicate, Lane, Ledger, OpenAllRequest, OpenRequest, Opened, OpenedAll,
    ParentId, Refusal, RowMistake, Session, Terms,
};
use policy::{Address, Amount, Denial, Policy};
use serde_json::Value;
use wallet::{Cluster, Quote};

use super::result;
use super::rows::{self, Row};
use crate::async_ledger::AsyncLedger;
use crate::current_policy::Source;
use crate::tools::terms::add_contact_memo;
use crate::tools::{Call, refusals};
use crate::transfer;

pub(super) enum Opening {
    Opened(AsyncLedger, Batch),
    /// The result of a dry run.
    Tried(Value),
    Overtaken,
}

/// The rows that the policy and the cluster can make a transfer of, and what is wrong with the others.
#[derive(Default)]
struct Priced {
    requests: Vec<(u32, OpenRequest)>,
    mistakes: Vec<(u32, RowMistake)>,
    reserve: u64,
}

impl Call {
    pub(super) fn new_batch(&self, rows: &[Row]) -> Result<Batch> {
        let row =
            |it: &Row| BatchRow { digest: it.digest.clone(), session: None, mistakes: Vec::new() };
        Ok(Batch {
            id: ParentId::of_batch(self.resources.random()?),
            agent: self.agent.clone(),
            key: self.arguments.key().ok_or_else(refusals::impossible)?,
            purpose: self.arguments.text("purpose").map(str::to_owned),
            budgets: self.budgets(),
            rows: rows.iter().map(row).collect(),
        })
    }

    /// Opens `all` the rows of a new `batch`, or of a stored one those to try `again`.
    pub(super) async fn open_batch(
        &self,
        batch: Batch,
        all: &[Row],
        again: Option<Vec<&Row>>,
    ) -> Result<Opening> {
        let amounts = all.iter().filter_map(|row| Some(&row.terms.as_ref()?.amount));
        Amount::totals(amounts).iter().try_for_each(|total| self.check_cap(total))?;
        let (is_stored, rows) = (again.is_some(), again.unwrap_or_else(|| all.iter().collect()));
        self.admit().await?;
        let policy = self.resources.policy()?;
        let (ledger, _) = AsyncLedger::with_signer(&*self.resources).await?;
        let cluster = self.chosen_cluster().await?;
        let pricing = self.price(&rows, &policy, &ledger, &cluster);
        let Priced { requests, mistakes, reserve } =
            self.if_current(&ledger, &cluster, pricing).await?;
        // One that was opened before has passed that check, and may since have been joined by its like.
        let requests = Vec::from_iter(requests.into_iter().map(|(number, it)| {
            let was_opened =
                batch.rows.get(number as usize - 1).is_some_and(|it| it.session.is_some());
            let it = it.within(batch.budgets.clone());
            (number, if was_opened { it.allowing_duplicate(true) } else { it })
        }));
        let (skips_refused, is_dry) =
            (is_stored || self.arguments.is_set("skip_bad_rows"), self.arguments.is_set("dry_run"));
        let is_stopped = requests.is_empty() || (!mistakes.is_empty() && !skips_refused);
        let request = Arc::new(OpenAllRequest {
            parent: batch.id.clone(),
            rows: requests,
            available: self.available(&ledger, &cluster, reserve).await?,
            skips_refused,
            is_trial: is_dry || is_stopped,
        });

        let (mistakes, stored) = (Arc::new(mistakes), Arc::new(batch));
        let open = |policy: Source| {
            let (names, request) = (Vec::from_iter(self.begin_opening()), Arc::clone(&request));
            let (batch, mistakes) = (Arc::clone(&stored), Arc::clone(&mistakes));
            ledger.run_while_awaited(Lane::Write, names, move |it: &Ledger| {
                it.open_batch((&batch, is_stored), &request, &policy, |batch, opened| {
                    update(batch, opened, &mistakes);
                })
            })
        };
        // Each row is judged again with its own payee's accounts before it is signed.
        let opened = self.policy.decide(ledger.owner().wallet, self.deadline, open).await?;
        let mut batch = Batch::clone(&stored);
        let mistakes = update(&mut batch, &opened, &mistakes);
        Err(match opened.refusal.clone() {
            Some(Refusal::Overtaken) => return Ok(Opening::Overtaken),
            Some(Refusal::Refused(error)) if opened.rows.is_empty() => error,
            Some(Refusal::Rows) => rows::refusal(&mistakes, batch.rows.len()),
            _ if is_stopped => rows::refusal(&mistakes, batch.rows.len()),
            Some(Refusal::Denied(number, denial)) => too_much(number, denial, &opened),
            Some(Refusal::Refused(error)) => self.refusal(&ledger, Opened::Refused(error)).await,
            None | Some(Refusal::Unfunded) if is_dry => {
                return Ok(Opening::Tried(result::of_trial(
                    &opened,
                    &mistakes,
                    &request.available,
                    &batch,
                )));
            }
            Some(Refusal::Unfunded) => {
                self.unfunded("The batch", (&cluster, ledger.wallet()), &opened, &request.available)
                    .await
            }
            None => return Ok(Opening::Opened(ledger, batch)),
        })
    }

    async fn price(
        &self,
        rows: &[&Row],
        policy: &Policy,
        ledger: &AsyncLedger,
        cluster: &Cluster,
    ) -> Result<Priced> {
        let (mut priced, mut resolved) = (Priced::default(), Vec::new());
        for &row in rows {
            let Some(mut terms) = row.terms.clone() else {
                let mut problems = rows::malformed(&row.arguments);
                let mut others = self.payment_problems(&row.arguments, Some(policy));
                others.retain(|other| problems.iter().all(|it| it.field != other.field));
                problems.extend(others);
                priced
                    .mistakes
                    .extend(problems.into_iter().map(|it| (row.number, rows::of_field(it))));
                continue;
            };
            match self.destination(&mut terms, policy) {
                Ok(destination) => resolved.push((row, terms, destination)),
                Err(error) => priced.mistakes.push((row.number, rows::of_error(error))),
            }
        }
        let transfers =
            Vec::from_iter(resolved.iter().map(|(_, terms, to)| transfer::of_terms(terms, *to)));
        let quotes = self.deadline.bound(cluster.quote_each(ledger.wallet(), &transfers)).await?;
        for ((row, terms, destination), quote) in resolved.into_iter().zip(quotes) {
            priced.reserve = quote.as_ref().map_or(priced.reserve, Quote::reserve);
            match quote.and_then(|quote| self.row_request(terms, destination, &quote, policy)) {
                Ok(request) => {
                    priced.requests.push((row.number, request.with_key(Some(row.key.clone()))))
                }
                Err(error) => priced.mistakes.push((row.number, rows::of_error(error))),
            }
        }
        Ok(priced)
    }

    fn row_request(
        &self,
        mut terms: Terms,
        destination: Address,
        quote: &Quote,
        policy: &Policy,
    ) -> Result<OpenRequest> {
        add_contact_memo(&mut terms, transfer::address(quote.payee()), policy)?;
        self.open_request(terms, destination, Some(quote), transfer::largest_cost(quote))
    }
}

/// Notes in `batch` what has become of the rows that were tried, and gives all their mistakes.
fn update(
    batch: &mut Batch,
    opened: &OpenedAll,
    mistakes: &[(u32, RowMistake)],
) -> Vec<(u32, RowMistake)> {
    let mistakes = all_mistakes(opened, mistakes, batch);
    for (number, row) in &opened.rows {
        if let (Opened::New(session) | Opened::Replay(session), Some(row)) =
            (row, batch.rows.get_mut(*number as usize - 1))
        {
            (row.session, row.mistakes) = (Some(session.id.clone()), Vec::new());
        }
    }
    for of_row in mistakes.chunk_by(|one, next| one.0 == next.0) {
        if let Some(row) =
            of_row.first().and_then(|(number, _)| batch.rows.get_mut(*number as usize - 1))
        {
            row.mistakes = of_row.iter().map(|(_, it)| it.clone()).collect();
        }
    }
    mistakes
}

/// Those that the ledger found, with the `known` ones, by row.
fn all_mistakes(
    opened: &OpenedAll,
    known: &[(u32, RowMistake)],
    batch: &Batch,
) -> Vec<(u32, RowMistake)> {
    let sibling = |it: &Session| it.batch().filter(|it| it.id == batch.id).map(|it| it.number);
    let repeats =
        |error| Some(RowMistake { code: ErrorCode::DuplicatePayment, field: None, error });
    let found = opened.rows.iter().filter_map(|(number, row)| {
        let mistake = match row.clone() {
            Opened::Conflict(earlier, _) if let Some(other) = sibling(&earlier) => {
                repeats(format!("It has the same key as row {other}"))
            }
            Opened::Duplicate(earlier, Duplicate::Reference) if let Some(other) = sibling(&earlier) => {
                repeats(format!("It pays the same reference to the same recipient as row {other}"))
            }
            Opened::Duplicate(earlier, _) if let Some(other) = sibling(&earlier) => repeats(format!(
                "It pays the same amount to the same recipient as row {other}; if both are owed, give each a reference"
            )),
Opened::Conflict(_, fields) if fields == ["budget"] => Some(rows::of_error(refusals::outside_budget())),
            Opened::Conflict(earlier, fields) => Some(rows::of_error(refusals::conflict(&earlier, &fields))),
            Opened::Duplicate(earlier, why) => Some(rows::of_error(refusals::duplicate(&earlier, why, &batch.agent, &batch.budgets))),
            Opened::Denied(denial) => Some(rows::of_error(denial.into())),
            Opened::Refused(error) => Some(rows::of_error(error)),
            Opened::New(_) | Opened::Replay(_) | Opened::Unfunded => None,
        };
        Some((*number, mistake?))
    });
    let mut all = Vec::from_iter(known.iter().cloned().chain(found));
    all.sort_by_key(|(number, _)| *number);
    all
}

fn too_much(number: u32, denial: Denial, opened: &OpenedAll) -> ToolChainError {
    let total = Amount::in_words(&Amount::totals(opened.new_sessions().map(|it| &it.terms.amount)));
    let mut error =
        ToolChainError::from(denial).with_detail("row", number).with_detail("batch_total", &*total);
    error.message = format!(
        "The batch of {total} does not fit, so no row was paid. With the rows before it held, row {number}: {}",
        error.message
    );
    error
        .with_hint("Pay fewer rows now, or ask the operator to raise the limit.")
        .with_advice(Advice::STOP)
}
