//! Opening a session, or finding the one that the key already stands for.

use errors_core::{Result, ToolChainError};
use ledger::{Application, Cost, KeyClaim, Opened, Session, SessionId};
use policy::{Decision, History, Request, Timestamp};
use wallet::Quote;

use super::arguments::Operation;
use super::{Call, log_as, refusals};
use crate::books::Books;
use crate::transfer;

pub(super) struct Opening {
    pub(super) books: Books,
    pub(super) session: Session,
    /// Present if this call opened the session.
    pub(super) quote: Option<Quote>,
}

impl Call {
    pub(super) async fn open(&self) -> Result<Opening> {
        let terms = self.terms()?;
        let destination = self.destination(&terms.recipient);

        // A repeat needs no policy, wallet or cluster, so it learns the truth whatever is broken.
        if let Some((books, session)) = self.keyed_session().await? {
            match session.claim(&terms, destination.as_ref().ok().copied()) {
                KeyClaim::Replay => return Ok(Opening::new(books, session, None)),
                KeyClaim::Conflict(fields) => return Err(self.conflict(&session, &fields)),
                KeyClaim::Released => {}
            }
        }

        let (destination, policy) = (destination?, self.resources.policy()?);
        let (books, signer) = Books::with_signer(&*self.resources).await?;
        // What the policy would refuse on a clean slate is refused without asking the cluster.
        let request = Request::new(terms.amount.clone());
        let Ok(at_best) = policy.evaluate(&request, &mut History::new(), Timestamp::from_millis(0));
        let quote = match at_best {
            Decision::Deny(denial) => Err(ToolChainError::from(denial)),
            Decision::Allow => {
                let cluster = self.resources.cluster().await?;
                let transfer = transfer::transfer(&terms.amount, destination);
                Ok(self.deadline.bound(cluster.quote(signer.address(), &transfer)).await?)
            }
        };
        let payable = quote.as_ref().map_err(Clone::clone).and_then(Quote::check_funds);

        let id = SessionId::from_random(self.resources.random()?);
        let cost = quote.as_ref().map_or(Cost::default(), transfer::largest_cost);
        let application = Application::new(id, self.agent.clone(), terms, destination, cost)
            .with_payee(
                quote.as_ref().map_or(destination, |quote| transfer::address(quote.payee())),
            )
            .with_key(self.arguments.key())
            .allowing_duplicate(self.arguments.typed("allow_duplicate")?.unwrap_or(false))
            .authorized(self.arguments.operation()? == Operation::Pay)
            .with_origin(self.resources.origin())
            .funded(payable.is_ok());
        match books.run(move |ledger| ledger.open_session(application, &policy)).await? {
            Opened::New(session) => Ok(Opening::new(books, session, quote.ok())),
            Opened::Replay(session) => Ok(Opening::new(books, session, None)),
            Opened::Conflict(earlier, fields) => Err(self.conflict(&earlier, &fields)),
            Opened::Duplicate(earlier, why) => Err(refusals::duplicate(&earlier, why, &self.agent)),
            Opened::Denied(denial) => Err(denial.into()),
            Opened::Unfunded => Err(payable.err().unwrap_or_else(refusals::impossible)),
        }
    }

    /// The newest session under the call's idempotency key.
    pub(super) async fn keyed_session(&self) -> Result<Option<(Books, Session)>> {
        let Some(key) = self.arguments.key() else { return Ok(None) };
        let Some(books) = self.books().await? else { return Ok(None) };
        let agent = self.agent.clone();
        let session = books.run(move |ledger| ledger.session_by_key(&agent, &key)).await?;
        Ok(session.map(|session| (books, session)))
    }

    fn conflict(&self, earlier: &Session, fields: &[&str]) -> ToolChainError {
        log_as(earlier);
        let problem = |field: &&str| self.arguments.problem(field, "differs from the earlier call");
        refusals::conflict(earlier, fields).with_validation_errors(fields.iter().map(problem))
    }
}

impl Opening {
    fn new(books: Books, session: Session, quote: Option<Quote>) -> Self {
        log_as(&session);
        Self { books, session, quote }
    }
}
