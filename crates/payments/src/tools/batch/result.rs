//! A batch as an agent sees it: figures, and only the rows that need attention.

use errors_core::{NextCall, Result, ToolChainError};
use ledger::{
    Batch, Lane, Opened, OpenedAll, RowMistake, Session, State, Status, funds_needed, shortfall,
};
use policy::Amount;
use serde_json::{Map, Value, json};

use super::rows;
use crate::async_ledger::AsyncLedger;
use crate::tools::{refusals, view};

/// `x402_list_payments` has the rest.
const MOST_SHOWN: usize = 50;

/// A batch, with the payment that stands for each row.
pub(super) struct BatchState {
    pub(super) ledger: AsyncLedger,
    pub(super) batch: Batch,
    pub(super) rows: Vec<Option<Session>>,
}

impl BatchState {
    pub(super) async fn read(ledger: AsyncLedger, batch: Batch) -> Result<Self> {
        let asked = batch.clone();
        let rows = ledger.run(Lane::Browse, move |it| it.rows_of(&asked)).await?;
        Ok(Self { ledger, batch, rows })
    }

    pub(super) fn sessions(&self) -> impl Iterator<Item = &Session> + Clone {
        self.rows.iter().flatten()
    }

    /// `obstacle` is what has stopped this call from going on.
    pub(super) fn result(&self, is_repeat: bool, obstacle: Option<ToolChainError>) -> Value {
        let (id, status, attention) = (&self.batch.id, self.status(), self.attention());
        let paid = (1..).zip(&self.rows).filter_map(|(number, it)| Some((number, it.as_ref()?)));
        let (own, earlier): (Vec<_>, Vec<_>) = paid
            .filter(|(_, it)| it.paid_at().is_some())
            .partition(|(_, it)| it.batch().is_some_and(|it| it.id == *id));
        let refunds = Vec::from_iter(self.sessions().filter_map(Session::refunded));
        let mut sums = view::object([
            ("requested", totals(self.sessions()).into()),
            ("paid", totals(own.iter().map(|it| it.1)).into()),
        ]);
        let others = [
            ("paid_earlier", totals(earlier.iter().map(|it| it.1))),
            ("refunded", view::by_symbol(&Amount::totals(&refunds))),
        ];
        sums.extend(
            others
                .into_iter()
                .filter(|it| !it.1.is_empty())
                .map(|(name, sum)| (name.to_owned(), sum.into())),
        );
        let waiting = self.sessions().find(|it| it.state.status() == Status::PendingApproval);
        let mut counts = view::object([("rows", self.rows.len().into())]);
        counts.extend(view::counts(self.sessions()));
        let others = [
            ("skipped", self.rows.len() - self.sessions().count()),
            ("paid_earlier", earlier.len()),
        ];
        counts.extend(
            others
                .into_iter()
                .filter(|it| it.1 > 0)
                .map(|(name, count)| (name.to_owned(), count.into())),
        );
        let is_live = self.sessions().any(|it| it.state.is_live());

        let mut result = view::object([
            ("batch_id", json!(id)),
            ("status", json!(status)),
            ("paid", json!(status == Status::Settled.as_str())),
            ("network", json!(self.ledger.owner().network)),
            ("idempotency_key", json!(self.batch.key)),
            ("replayed", json!(is_repeat)),
            ("requires_human_approval", json!(waiting.is_some())),
            ("counts", counts.into()),
            ("totals", sums.into()),
        ]);
        result.extend(view::when_known([
            ("approval_token", json!(waiting.map(Session::approval_token))),
            ("approval", json!(waiting.and_then(|it| it.approval.as_ref()).map(view::approval))),
            ("hint", json!(self.hint(waiting, obstacle.as_ref(), !attention.is_empty()))),
            ("next", json!(is_live.then(|| NextCall::new("x402_verify_settlement", json!({"batch_id": id}))))),
            ("obstacle", json!(obstacle.map(|it| {
                json!({"code": it.code, "message": it.message, "hint": it.hint, "retryable": it.retryable, "config_path": it.failed_at.config_path})
            }))),
        ]));
        result.extend(shown(attention));
        result.extend(paid_earlier(&earlier));
        result.into()
    }

    fn status(&self) -> &'static str {
        let count = |status| self.sessions().filter(|it| it.state.status() == status).count();
        match count(Status::Settled) {
            _ if count(Status::PendingApproval) > 0 => Status::PendingApproval.as_str(),
            _ if self.sessions().any(|it| it.state.is_live()) => Status::Submitted.as_str(),
            paid if paid == self.rows.len() => Status::Settled.as_str(),
            1.. => "partly_paid",
            0 => {
                let first = self.sessions().next().map(|it| it.state.status());
                first
                    .filter(|&it| count(it) == self.sessions().count())
                    .unwrap_or(Status::Failed)
                    .as_str()
            }
        }
    }

    fn attention(&self) -> Vec<Value> {
        let mut attention = Vec::new();
        for ((number, row), session) in (1..).zip(&self.batch.rows).zip(&self.rows) {
            let Some(session) = session else {
                attention.extend(row.mistakes.iter().map(|it| skipped(number, it)));
                continue;
            };
            let doubt = session.state.doubt().map(|why| refusals::undecidable(session, why));
            let ended = || refusals::unpaid(session).or(doubt).map(rows::of_error);
            let Some(mistake) = row.mistakes.first().cloned().or_else(ended) else { continue };
            let mut entry = rows::as_json(number, &mistake);
            (entry["status"], entry["session_id"]) =
                (json!(session.state.status()), json!(session.id));
            (entry["amount"], entry["recipient"]) =
                (session.terms.amount.to_string().into(), json!(session.terms.recipient));
            attention.push(entry);
        }
        attention
    }

    fn hint(
        &self,
        waiting: Option<&Session>,
        obstacle: Option<&ToolChainError>,
        has_attention: bool,
    ) -> Option<String> {
        let may_retry = self.sessions().any(Session::may_be_retried);
        let is_rejected = self.sessions().any(|it| matches!(it.state, State::Rejected { .. }));
        Some(match (waiting, obstacle) {
            (Some(it), _) => format!(
                "It waits for a person to approve {}. It then goes out by itself: do not pay again.",
                it.approval_token()
            ),
            (_, Some(_)) => "It stopped at `obstacle`. Repeat the call with the same key once that is gone.".to_owned(),
            _ if self.sessions().any(|it| it.state.is_live()) => {
                "It is under way, and a running server finishes it. A repeat with the same key helps it along.".to_owned()
            }
            _ if is_rejected => "It was rejected. Do not send it again unless you are asked to.".to_owned(),
            _ if may_retry => "The rows in `attention` are not paid. A repeat with the same key tries those that failed or expired again.".to_owned(),
            _ if has_attention => "The rows in `attention` are not paid. To pay them, send only those, under a new key.".to_owned(),
            _ => return None,
        })
    }
}

/// What `batch` would do.
pub(super) fn of_trial(
    opened: &OpenedAll,
    mistakes: &[(u32, RowMistake)],
    available: &[Amount],
    batch: &Batch,
) -> Value {
    let replays = Vec::from_iter(opened.rows.iter().filter_map(|(number, it)| match it {
        Opened::Replay(earlier) => Some((*number, earlier)),
        _ => None,
    }));
    let (count, skips) =
        (batch.rows.len(), batch.rows.iter().filter(|it| !it.mistakes.is_empty()).count());
    let (new, approval) =
        (opened.new_sessions().count(), opened.new_sessions().find_map(|it| it.approval.as_ref()));
    let missing = shortfall(&funds_needed(opened.new_sessions()), available);
    let costs = Vec::from_iter(opened.new_sessions().map(|it| it.cost.total().into()));
    let mut result = view::object([
        ("dry_run", json!(true)),
        ("paid", json!(false)),
        ("decision", json!(if approval.is_some() { "approve" } else { "allow" })),
        (
            "counts",
            json!({"rows": count, "new": new, "earlier": count - new - skips, "skipped": skips}),
        ),
        ("totals", json!({"requested": totals(opened.new_sessions())})),
    ]);
    result.extend(view::when_known([
        ("most_fees_and_rent", json!(Amount::totals(&costs).first().map(Amount::to_string))),
        ("approval", json!(approval.map(view::approval))),
        ("shortfall", json!((!missing.is_empty()).then(|| Amount::in_words(&missing)))),
    ]));
    result.extend(shown(mistakes.iter().map(|(number, it)| skipped(*number, it)).collect()));
    result.extend(paid_earlier(&replays));
    result.into()
}

fn skipped(number: u32, mistake: &RowMistake) -> Value {
    let mut entry = rows::as_json(number, mistake);
    entry["status"] = "skipped".into();
    entry
}

/// The first of the rows that another batch has paid.
fn paid_earlier(rows: &[(u32, &Session)]) -> Map<String, Value> {
    let entry = |(number, it): &(u32, &Session)| json!({"row": number, "amount": it.terms.amount.to_string(), "session_id": it.id, "settled_at": it.paid_at()});
    let shown = Vec::from_iter(rows.iter().take(MOST_SHOWN).map(entry));
    view::when_known([("paid_earlier", json!((!shown.is_empty()).then_some(shown)))])
}

/// Every skipped row is shown, since it is in no list.
fn shown(mut attention: Vec<Value>) -> Map<String, Value> {
    let mut sessions = 0;
    attention.retain(|it| {
        let has_session = it.get("session_id").is_some();
        sessions += usize::from(has_session);
        !has_session || sessions <= MOST_SHOWN
    });
    let more = sessions.checked_sub(MOST_SHOWN).filter(|more| *more > 0);
    view::when_known([("more_attention", json!(more)), ("attention", attention.into())])
}

fn totals<'a>(sessions: impl Iterator<Item = &'a Session>) -> Map<String, Value> {
    view::by_symbol(&Amount::totals(sessions.map(|it| &it.terms.amount)))
}
