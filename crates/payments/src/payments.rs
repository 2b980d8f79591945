//! The handle that a program holds.

use std::sync::Arc;

use chain_exec::{HttpClient, ToolboxBuilder};
use ledger::SessionId;
use tokio::sync::Semaphore;
use wallet::Pubkey;

use crate::current_policy::CurrentPolicy;
use crate::error_tally::ErrorTally;
use crate::in_flight::{InFlight, Name};
use crate::tools::{MANIFESTS, PAYMENTS_AT_ONCE, PaymentPrimitive};
use crate::{Operator, Reconciler, Resources};

/// One wallet's payments. Cheap to clone.
#[derive(Clone)]
pub struct Payments {
    pub(crate) resources: Arc<dyn Resources>,
    pub(crate) policy: CurrentPolicy,
    pub(crate) http: Arc<HttpClient>,
    /// The sessions that a call is taking forward, which the reconciler can leave alone.
    pub(crate) in_flight: InFlight<SessionId>,
    /// The payments that a call may be about to open or authorize.
    pub(crate) opening: InFlight<Name>,
    /// One for each payment that calls may work on at once.
    pub(crate) places: Arc<Semaphore>,
    /// The token accounts that a call is about to create.
    pub(crate) new_accounts: InFlight<Pubkey>,
    pub(crate) errors: Arc<ErrorTally>,
}

impl Payments {
    /// Nothing is opened or contacted until a call needs it.
    pub fn new(resources: Arc<dyn Resources>) -> Self {
        let http = Arc::new(HttpClient::new("."));
        let (in_flight, opening) = (InFlight::default(), InFlight::default());
        let policy = CurrentPolicy::new(Arc::clone(&resources));
        let places = Arc::new(Semaphore::new(PAYMENTS_AT_ONCE));
        Self {
            resources,
            policy,
            http,
            in_flight,
            opening,
            places,
            new_accounts: InFlight::default(),
            errors: Arc::default(),
        }
    }

    /// Makes purchases through `http`, and not through a client of the working folder.
    #[must_use]
    pub fn with_http(self, http: Arc<HttpClient>) -> Self {
        Self { http, ..self }
    }

    /// Adds the `payment` primitive and the tools that resolve to it, and counts failed calls for
    /// [`save_error_counts`](Self::save_error_counts).
    pub fn install(&self, toolbox: ToolboxBuilder) -> ToolboxBuilder {
        let toolbox = toolbox.primitive(Arc::new(PaymentPrimitive(self.clone())));
        let toolbox = toolbox.observer(self.errors.clone());
        MANIFESTS.iter().fold(toolbox, |toolbox, &(file, yaml)| toolbox.builtin(file, yaml))
    }

    /// What finishes the payments that no call is waiting for.
    pub fn reconciler(&self) -> Reconciler {
        Reconciler::new(self.clone())
    }

    /// The operator's powers. No tool is given them.
    pub fn operator(&self) -> Operator {
        Operator::new(self.clone())
    }
}
