//! The handle that a program holds.

use std::sync::Arc;

use chain_exec::HttpClient;
use ledger::{SessionId, SessionIds};
use tokio::sync::{Mutex, Semaphore};
use wallet::Pubkey;

use crate::Resources;
use crate::current_policy::CurrentPolicy;
use crate::error_tally::ErrorTally;
use crate::fee_check::FeeCheck;
use crate::history_check::HistoryCheck;
use crate::hosts::Hosts;
use crate::in_flight::{InFlight, Name};

pub(crate) const PAYMENTS_AT_ONCE: usize = 128;

/// One wallet's payments. Cheap to clone.
#[derive(Clone)]
pub struct Payments {
    pub(crate) resources: Arc<dyn Resources>,
    pub(crate) policy: CurrentPolicy,
    pub(crate) http: Arc<HttpClient>,
    /// One guard for all purchases, so that they can share connections.
    pub(crate) hosts: Arc<Hosts>,
    /// The sessions that a call is taking forward, which the reconciler can leave alone.
    pub(crate) in_flight: InFlight<SessionId>,
    /// The purchases whose response is on its way into the ledger, and is nowhere else.
    pub(crate) storing: InFlight<SessionId>,
    /// The payments that a call may be about to open or authorize.
    pub(crate) opening: InFlight<Name>,
    /// One for each payment that calls may work on at once.
    pub(crate) places: Arc<Semaphore>,
    /// The token accounts that a call is about to create.
    pub(crate) new_accounts: InFlight<Pubkey>,
    /// Where calls wait for a sequence account.
    pub(crate) line_for_accounts: Arc<Mutex<()>>,
    pub(crate) history: Arc<HistoryCheck>,
    pub(crate) fees: Arc<FeeCheck>,
    pub(crate) errors: Arc<ErrorTally>,
    pub(crate) ids: Arc<SessionIds>,
}

impl Payments {
    /// Nothing is opened or contacted until a call needs it.
    pub fn new(resources: Arc<dyn Resources>) -> Self {
        let http = Arc::new(HttpClient::new("."));
        let (in_flight, opening) = (InFlight::default(), InFlight::default());
        let policy = CurrentPolicy::new(Arc::clone(&resources));
        let places = Arc::new(Semaphore::new(PAYMENTS_AT_ONCE));
        Self {
            hosts: Arc::new(Hosts(Arc::clone(&resources))),
            resources,
            policy,
            http,
            in_flight,
            opening,
            places,
            new_accounts: InFlight::default(),
            line_for_accounts: Arc::default(),
            history: Arc::default(),
            fees: Arc::default(),
            errors: Arc::default(),
            ids: Arc::default(),
            storing: InFlight::default(),
        }
    }

    /// Makes purchases through `http`, and not through a client of the working folder.
    #[must_use]
    pub fn with_http(self, http: Arc<HttpClient>) -> Self {
        Self { http, ..self }
    }

    /// Adds the calls that have failed since the last save, of any tool, to the ledger's
    /// [counts](crate::Operator::error_counts). With none, it does not look at the ledger. With no
    /// ledger or after an error, it keeps them for the next time.
    pub async fn save_error_counts(&self) -> errors_core::Result<()> {
        self.errors.save(&*self.resources).await
    }
}
