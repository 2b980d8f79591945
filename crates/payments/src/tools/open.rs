//! Opening a session, or finding the one that the key already stands for.

use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Cost, IdempotencyKey, KeyClaim, Lane, Ledger, OpenRequest, Opened, Session, Terms};
use policy::{Address, Request, Subject, Timestamp};
use wallet::{Cluster, Quote};

use super::arguments::Operation;
use super::terms::add_contact_memo;
use super::{Call, clock, log_as, refusals};
use crate::async_ledger::AsyncLedger;
use crate::current_policy::{Source, edited};
use crate::{LedgerBehind, sequence, transfer};

pub(super) struct Opening {
    pub(super) ledger: AsyncLedger,
    pub(super) session: Session,
    /// Present if this call opened the session.
    pub(super) quote: Option<Quote>,
}

/// A payment that has been priced and not yet judged.
pub(super) struct Draft {
    pub(super) terms: Terms,
    pub(super) destination: Address,
    /// There is none for a payment that the policy is bound to refuse.
    pub(super) quote: Option<Quote>,
    pub(super) cost: Cost,
    pub(super) funds: Result<()>,
}

impl Call {
    pub(super) async fn open(&self, mut terms: Terms) -> Result<Opening> {
        let _opening = self.begin_opening();
        let destination = self.resources.policy().and_then(|it| self.destination(&mut terms, &it));

        // A repeat needs no policy, wallet or cluster, so it learns the truth whatever is broken.
        if let Some((ledger, session)) = self.repeated_session().await? {
            match session.claim(&terms, destination.as_ref().ok().copied()) {
                KeyClaim::Replay => return Ok(Opening::new(ledger, session, None)),
                KeyClaim::Conflict(fields) => return Err(self.conflict(&session, &fields)),
                KeyClaim::Released => {}
            }
        }

        self.check_cap(&terms.amount)?;
        let destination = destination?;
        self.admit().await?;
        Box::pin(self.open_new(terms, destination)).await
    }

    async fn open_new(&self, mut terms: Terms, destination: Address) -> Result<Opening> {
        let policy = self.resources.policy()?;
        let (ledger, signer) = AsyncLedger::with_signer(&*self.resources).await?;
        if let Some(at) = terms.execute_at {
            self.check_schedule(&ledger, at).await?;
        }
        // What the policy is bound to refuse is refused without asking the cluster.
        let request = Request::new(terms.amount.clone()).about(self.subject(None));
        let (mut quote, mut funds) = (None, Err(edited()));
        if policy.could_allow(&request) {
            let cluster = self.chosen_cluster().await?;
            let transfer = transfer::of_terms(&terms, destination);
            let pricing = self.deadline.bound(cluster.quote(signer.address(), &transfer));
            let mut priced = self.if_current(&ledger, &cluster, pricing).await?;
            add_contact_memo(&mut terms, transfer::address(priced.payee()), &policy)?;
            let transfer = transfer::of_terms(&terms, destination);
            if self.wait_for_account(&priced).await || *priced.transfer() != transfer {
                priced = self.deadline.bound(cluster.quote(signer.address(), &transfer)).await?;
            }
            funds = priced.clone().with_deposit().check_funds();
            if funds.is_err() {
                let with_deposit = sequence::with_any_deposit(&ledger, &cluster, priced.clone());
                funds = self.deadline.bound(with_deposit).await?.check_funds();
            }
            quote = Some(priced);
        }
        let cost = quote.as_ref().map_or(Cost::default(), transfer::largest_cost);
        self.submit(ledger, Draft { terms, destination, quote, cost, funds }).await
    }

    /// What `pricing` gives, unless the ledger is behind the cluster. Both are asked at once.
    pub(super) async fn if_current<T>(
        &self,
        ledger: &AsyncLedger,
        cluster: &Cluster,
        pricing: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let checked = self.deadline.bound(self.check_current(ledger, cluster));
        match tokio::join!(biased; checked, pricing) {
            (Err(behind), _) if behind.extension::<LedgerBehind>().is_some() => Err(behind),
            (checked, priced) => priced.and_then(|priced| checked.map(|()| priced)),
        }
    }

    pub(super) async fn check_schedule(&self, ledger: &AsyncLedger, at: Timestamp) -> Result<()> {
        let (now, lag) =
            ledger.run(Lane::Read, |ledger| Ok((ledger.now()?, ledger.clock_lag()?))).await?;
        match lag {
            // The ledger would take it for due, or past.
            Some(lag) if lag.clock < at && at < now => Err(clock::unschedulable(lag)),
            _ => Ok(self.arguments.check_ahead(at, now)?),
        }
    }

    /// Puts a payment before the ledger.
    pub(super) async fn submit(
        &self,
        ledger: AsyncLedger,
        Draft { terms, destination, quote, cost, funds }: Draft,
    ) -> Result<Opening> {
        let payee = quote.as_ref().map_or(destination, |quote| transfer::address(quote.payee()));
        let open_request = self
            .open_request(terms, destination, quote.as_ref(), cost)?
            .with_key(self.arguments.key())
            .funded(funds.is_ok());
        let open = |policy: Source| {
            let (names, open_request) =
                (Vec::from_iter(self.begin_opening()), open_request.clone());
            ledger.run_while_awaited(Lane::Write, names, move |it: &Ledger| {
                it.open_session(open_request.clone(), &policy)
            })
        };
        let opened = match quote {
            Some(_) => self.policy.decide(payee, self.deadline, open).await?,
            None => open(self.policy.as_known()).await?,
        };
        match opened {
            Opened::New(session) => Ok(Opening::new(ledger, session, quote)),
            Opened::Replay(session) => Ok(Opening::new(ledger, session, None)),
            Opened::Unfunded => Err(funds.err().unwrap_or_else(refusals::impossible)),
            refused => Err(self.refusal(&ledger, refused).await),
        }
    }

    /// The error for a payment that the ledger has turned away.
    pub(super) async fn refusal(&self, ledger: &AsyncLedger, refused: Opened) -> ToolChainError {
        match refused {
            Opened::Conflict(earlier, fields) => self.conflict(&earlier, &fields),
            Opened::Duplicate(earlier, why) => {
                refusals::duplicate(&earlier, why, &self.agent, &self.budgets())
            }
            Opened::Denied(denial) if denial.fits_at().is_none() => denial.into(),
            Opened::Denied(denial) => clock::with_cause(ledger, denial.into()).await,
            Opened::Refused(error) if error.code != ErrorCode::RateLimitExceeded => error,
            Opened::Refused(error) => clock::with_cause(ledger, error).await,
            Opened::New(_) | Opened::Replay(_) | Opened::Unfunded => refusals::impossible(),
        }
    }

    /// It has no key yet.
    pub(super) fn open_request(
        &self,
        terms: Terms,
        destination: Address,
        quote: Option<&Quote>,
        cost: Cost,
    ) -> Result<OpenRequest> {
        let id = self.payments.ids.next(self.resources.random()?);
        Ok(OpenRequest::new(id, self.agent.clone(), terms, destination, cost)
            .with_payee(quote.map_or(destination, |quote| transfer::address(quote.payee())))
            .with_account(quote.and_then(Quote::token_account).map(transfer::address))
            .allowing_duplicate(self.arguments.typed("allow_duplicate")?.unwrap_or(false))
            .authorized(self.arguments.operation()? != Operation::Initialize)
            .through(self.chain.clone())
            .within(self.budgets())
            .with_origin(self.resources.origin()))
    }

    pub(super) fn subject(&self, payee: Option<Address>) -> Subject {
        let mut subject = Subject::new(self.agent.as_str());
        (subject.payee, subject.tools) = (payee, self.chain.clone());
        subject
    }

    /// The newest session under the call's idempotency key.
    pub(super) async fn keyed_session(&self) -> Result<Option<(AsyncLedger, Session)>> {
        self.session_under(self.arguments.key()).await
    }

    /// The same for a call that would go on with it, which it must not do outside its budget.
    pub(super) async fn repeated_session(&self) -> Result<Option<(AsyncLedger, Session)>> {
        match self.keyed_session().await? {
            Some((_, earlier)) if earlier.holds_key_outside(&self.budgets()) => {
                Err(self.conflict(&earlier, &["budget"]))
            }
            found => Ok(found),
        }
    }

    /// This agent's newest session under `key`.
    pub(super) async fn session_under(
        &self,
        key: Option<IdempotencyKey>,
    ) -> Result<Option<(AsyncLedger, Session)>> {
        let Some(key) = key else { return Ok(None) };
        let Some(ledger) = self.ledger().await? else { return Ok(None) };
        let agent = self.agent.clone();
        let session =
            ledger.run(Lane::Read, move |ledger| ledger.session_by_key(&agent, &key)).await?;
        Ok(session.map(|session| (ledger, session)))
    }

    pub(super) fn conflict(&self, earlier: &Session, fields: &[&str]) -> ToolChainError {
        log_as(earlier);
        if !self.may_see(earlier) {
            return refusals::outside_budget();
        }
        let fields = &Vec::from_iter(fields.iter().map(|part| self.arguments.name_of(part)));
        let problem = |field: &&str| self.arguments.problem(field, "differs from the earlier call");
        refusals::conflict(earlier, fields).with_validation_errors(fields.iter().map(problem))
    }
}

impl Opening {
    pub(super) fn new(ledger: AsyncLedger, session: Session, quote: Option<Quote>) -> Self {
        log_as(&session);
        Self { ledger, session, quote }
    }
}
