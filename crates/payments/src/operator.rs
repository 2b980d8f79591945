//! What the operator can do and an agent cannot.

use errors_core::{ErrorCode, Result, ToolChainError, excerpt};
use ledger::{Ledger, Ruling, Session, SessionId};

use crate::Payments;
use crate::books::Books;

/// The operator's handle on every agent's payments.
#[derive(Clone)]
pub struct Operator {
    payments: Payments,
}

impl Operator {
    pub(crate) fn new(payments: Payments) -> Self {
        Self { payments }
    }

    /// Every payment that is signed or authorized and has not ended, oldest first. One that the
    /// cluster cannot decide has a [`doubt`](ledger::State::doubt).
    pub async fn under_way(&self) -> Result<Vec<Session>> {
        match self.books().await? {
            Some(books) => books.run(Ledger::under_way).await,
            None => Ok(Vec::new()),
        }
    }

    /// Ends a payment that the cluster cannot decide, on the operator's word.
    ///
    /// The cluster is asked once more first, and what it can show beats any ruling.
    pub async fn resolve(&self, id: &SessionId, ruling: Ruling) -> Result<Session> {
        self.payments.reconciler().pass().await?;
        let (books, session) = self.session(id).await?;
        let id = id.clone();
        books.run(move |ledger| ledger.resolve(&id, &ruling)).await?.ok_or_else(|| {
            let Session { id, state, .. } = &session;
            let message = format!("`{id}` is {}, and is not in doubt", state.status());
            ToolChainError::new(ErrorCode::InvalidSessionState, message)
                .with_detail("session_id", id.as_str())
                .with_effect(state.effect())
                .with_hint("Only a payment that the cluster cannot decide is resolved by hand.")
        })
    }

    async fn session(&self, id: &SessionId) -> Result<(Books, Session)> {
        if let Some(books) = self.books().await? {
            let id = id.clone();
            if let Some(session) = books.run(move |ledger| ledger.session(&id)).await? {
                return Ok((books, session));
            }
        }
        let message = format!("There is no session `{}`", excerpt(id.as_str(), 64));
        Err(ToolChainError::new(ErrorCode::SessionNotFound, message)
            .with_hint("Check the id, and that the network and wallet are the payment's."))
    }

    async fn books(&self) -> Result<Option<Books>> {
        Books::existing(&*self.payments.resources).await
    }
}
