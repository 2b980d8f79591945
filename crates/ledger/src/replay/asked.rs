//! A payment as the audit log says it was asked for.

use policy::{Address, Request};
use serde::Deserialize;

use crate::{Agent, Cost, IdempotencyKey, Parent, Terms};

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
    parent: Option<Parent>,
}

impl Asked {
    pub(super) fn claim(&self) -> Option<(Agent, IdempotencyKey)> {
        Some((self.agent.clone(), self.key.clone()?))
    }

    pub(super) fn request(&self) -> Request {
        let subject = self.terms.subject(&self.agent, &self.tools, self.payee, self.account);
        self.terms.request(subject, self.cost, self.parent.as_ref())
    }
}
