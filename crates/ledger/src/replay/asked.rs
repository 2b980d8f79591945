//! A payment as the audit log says it was asked for.

use policy::{Address, Request, Subject};
use serde::Deserialize;

use crate::{Agent, Cost, IdempotencyKey, Terms};

/// The fields that a session and the record of a refusal have in common.
#[derive(Deserialize)]
pub(super) struct Asked {
    pub(super) agent: Agent,
    key: Option<IdempotencyKey>,
    pub(super) origin: String,
    tools: Vec<String>,
    pub(super) terms: Terms,
    pub(super) payee: Address,
    account: Option<Address>,
    cost: Cost,
}

impl Asked {
    pub(super) fn claim(&self) -> Option<(Agent, IdempotencyKey)> {
        Some((self.agent.clone(), self.key.clone()?))
    }

    pub(super) fn request(&self) -> Request {
        let mut subject = Subject::new(self.agent.as_str());
        (subject.payee, subject.tools) = (Some(self.payee), self.tools.clone());
        subject.account = self.account;
        subject.host = self.terms.purchase.as_ref().map(|purchase| purchase.host.clone());
        Request::new(self.terms.amount.clone())
            .with_fees(self.cost.total())
            .about(subject)
            .asking_approval(self.terms.asks_approval)
    }
}
