//! Finding payments, a page at a time.

use errors_core::{ErrorCode, Result, ToolChainError, excerpt};
use ledger::{Agent, BudgetId, Filter, Lane, ParentId, Session, SessionId, Status};
use policy::{Address, Amount, RecipientError, Timestamp};

use super::{Entry, Operator};
use crate::async_ledger::AsyncLedger;

/// Which payments to list or export. The default is all of them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// Only those with this status.
    pub status: Option<Status>,
    /// Only this agent's.
    pub agent: Option<Agent>,
    /// Only those to this wallet: an address, or one of the policy's contacts.
    pub recipient: Option<String>,
    /// Only those opened by a call of this tool.
    pub tool: Option<String>,
    /// Only those of this batch or series.
    pub parent: Option<ParentId>,
    /// Only those under this task budget, or under one inside it.
    pub budget: Option<BudgetId>,
    /// Only those paid at or after this time. One that is not paid goes by when it was opened.
    pub since: Option<Timestamp>,
    /// Only those paid, or else opened, before this time.
    pub until: Option<Timestamp>,
    /// Only the purchases that were paid, and whose seller has given no good response.
    pub undelivered: bool,
    /// Only those that have these words, as [`Filter::search`] says.
    pub search: Option<String>,
}

/// What the payments with one status come to.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Subtotal {
    /// Their status.
    pub status: Status,
    /// How many they are.
    pub count: usize,
    /// Their sum in each asset.
    pub amounts: Vec<Amount>,
}

/// A place in a list of payments.
pub(super) struct Pages {
    ledger: Option<AsyncLedger>,
    agent: Option<Agent>,
    pub(super) filter: Filter,
}

impl Pages {
    /// Empty at the end.
    pub(super) async fn next(&mut self) -> Result<Vec<Session>> {
        let Some(ledger) = &self.ledger else { return Ok(Vec::new()) };
        let (agent, filter) = (self.agent.clone(), self.filter.clone());
        let page = ledger.run(Lane::Browse, move |ledger| match &agent {
            Some(agent) => ledger.sessions(agent, &filter),
            None => ledger.all_sessions(&filter),
        });
        let page = page.await?;
        if let Some(last) = page.last() {
            self.filter.after = Some(last.id.clone());
        }
        Ok(page)
    }
}

impl Operator {
    /// Up to `limit` payments, newest first. `after` is the last of the page before.
    pub async fn list(
        &self,
        selection: &Selection,
        after: Option<SessionId>,
        limit: u32,
    ) -> Result<Vec<Entry>> {
        if let Some(id) = &after {
            // Or else a mistyped id would look like the end of the list.
            self.session(id).await?;
        }
        let mut pages = self.pages(selection, limit).await?;
        pages.filter.after = after;
        Ok(pages.next().await?.into_iter().map(Entry::from).collect())
    }

    /// One for each status that the chosen payments have. `None` if they are more than `most`.
    pub async fn subtotals(
        &self,
        selection: &Selection,
        most: usize,
    ) -> Result<Option<Vec<Subtotal>>> {
        let (mut pages, mut found) = (self.pages(selection, 500).await?, Vec::new());
        while found.len() <= most {
            let page = pages.next().await?;
            if page.is_empty() {
                let subtotals = Status::ALL.iter().map(|&status| {
                    let amounts =
                        found.iter().filter(|(it, _)| *it == status).map(|(_, amount)| amount);
                    Subtotal {
                        status,
                        count: amounts.clone().count(),
                        amounts: Amount::totals(amounts),
                    }
                });
                return Ok(Some(subtotals.filter(|it| it.count > 0).collect()));
            }
            found.extend(page.into_iter().map(|it| (it.state.status(), it.terms.amount)));
        }
        Ok(None)
    }

    pub(super) async fn pages(&self, selection: &Selection, size: u32) -> Result<Pages> {
        let Selection {
            status,
            agent,
            recipient,
            tool,
            parent,
            budget,
            since,
            until,
            undelivered,
            search,
        } = selection.clone();
        let mut filter = Filter::newest(size);
        (filter.status, filter.tool, filter.since, filter.until) = (status, tool, since, until);
        (filter.undelivered, filter.search, filter.parent) = (undelivered, search, parent);
        filter.budget = budget;
        filter.payee = recipient.map(|recipient| self.address_of(&recipient)).transpose()?;
        Ok(Pages { ledger: self.ledger().await?, agent, filter })
    }

    /// An address needs no policy, so the books can be searched while the policy is broken.
    fn address_of(&self, recipient: &str) -> Result<Address> {
        if let Ok(address) = recipient.parse() {
            return Ok(address);
        }
        self.payments.resources.policy()?.resolve(recipient).map_err(|problem| {
            let mut message = format!("The recipient `{}` {problem}", excerpt(recipient, 64));
            if let RecipientError::UnknownContact { nearest, .. } = &problem
                && !nearest.is_empty()
            {
                message += &format!("; did you mean `{}`?", nearest.join("` or `"));
            }
            ToolChainError::new(ErrorCode::InvalidRecipient, message)
        })
    }
}
