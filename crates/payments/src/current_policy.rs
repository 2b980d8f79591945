//! The policy as the ledger reads it under its lock, with token accounts resolved to their owners.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Deref;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use errors_core::{Advice, ErrorCode, Result, ToolChainError};
use ledger::PolicySource;
use policy::{Address, Policy};
use tokio::time::Instant;

use crate::Resources;
use crate::deadline::Deadline;
use crate::transfer::{address, pubkey, token};

/// A token account can be created or change hands, so the cluster is asked again after this long.
const OWNERS_KEPT: Duration = Duration::from_mins(1);

/// One process's way to the policy. Cheap to clone.
#[derive(Clone)]
pub(crate) struct CurrentPolicy {
    resources: Arc<dyn Resources>,
    owners: Arc<Owners>,
}

/// What the cluster last said of each address that the policy restricts.
#[derive(Default)]
struct Owners {
    known: Mutex<BTreeMap<Address, (Instant, Option<Address>)>>,
    /// Held while the cluster is asked, so that a burst of payments asks once.
    asking: tokio::sync::Mutex<()>,
}

/// The policy for one decision.
pub(crate) struct Source {
    policy: CurrentPolicy,
    /// `None` where no payment rests on the decision, so that the owners known so far will do.
    payee: Option<Address>,
    /// Set if an edit has brought in an address that was not looked up.
    was_outdated: Arc<AtomicBool>,
}

impl CurrentPolicy {
    pub(crate) fn new(resources: Arc<dyn Resources>) -> Self {
        Self { resources, owners: Arc::default() }
    }

    /// Has the ledger `decide` on a payment to `payee`, and again if the policy outran the look-up.
    pub(crate) async fn decide<T, F: Future<Output = Result<T>>>(
        &self,
        payee: Address,
        deadline: Deadline,
        decide: impl Fn(Source) -> F,
    ) -> Result<T> {
        loop {
            self.look_up_owners(deadline).await?;
            let source = Source { payee: Some(payee), ..self.as_known() };
            let was_outdated = Arc::clone(&source.was_outdated);
            let outcome = decide(source).await;
            if outcome.is_ok() || !was_outdated.load(Ordering::Relaxed) {
                return outcome;
            }
        }
    }

    /// Asks the cluster nothing.
    pub(crate) fn as_known(&self) -> Source {
        Source { policy: self.clone(), payee: None, was_outdated: Arc::default() }
    }

    /// Asks the cluster about the restricted addresses, unless it has said so lately.
    pub(crate) async fn look_up_owners(&self, deadline: Deadline) -> Result<()> {
        let restricted = self.resources.policy()?.restricted_addresses();
        if self.owners.unknown(&restricted).is_empty() {
            return Ok(());
        }
        let looking = async {
            let _turn = self.owners.asking.lock().await;
            let unknown = self.owners.unknown(&restricted);
            if unknown.is_empty() {
                return Ok(());
            }
            let asked = Vec::from_iter(unknown.iter().copied().map(pubkey));
            let found = self.resources.cluster().await?.token_account_owners(&asked).await?;
            let (mut known, now) = (self.owners.known(), Instant::now());
            for (account, owner) in unknown.into_iter().zip(found) {
                // Closing an account does not free its owner.
                let earlier = known.get(&account).and_then(|(_, owner)| *owner);
                known.insert(account, (now, owner.map(address).or(earlier)));
            }
            Ok(())
        };
        deadline.bound(looking).await
    }
}

impl Owners {
    fn unknown(&self, addresses: &BTreeSet<Address>) -> Vec<Address> {
        let known = self.known();
        let is_old = |it: &&Address| known.get(it).is_none_or(|(at, _)| at.elapsed() > OWNERS_KEPT);
        addresses.iter().filter(is_old).copied().collect()
    }

    fn known(&self) -> MutexGuard<'_, BTreeMap<Address, (Instant, Option<Address>)>> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Source {
    pub(crate) fn policy(&self) -> Result<Arc<Policy>> {
        let CurrentPolicy { resources, owners } = &self.policy;
        let policy = resources.policy()?;
        let restricted = policy.restricted_addresses();
        if restricted.is_empty() {
            return Ok(policy);
        }
        let mut found = BTreeMap::new();
        // The payee's own accounts are its own even while they do not exist.
        if let Some(payee) = self.payee {
            let tokens = resources.assets().iter().filter_map(token);
            let accounts = tokens.flat_map(|token| token.accounts_of(pubkey(payee))).map(address);
            found.extend(accounts.filter(|it| restricted.contains(it)).map(|it| (it, payee)));
        }
        let known = owners.known();
        for account in restricted {
            match known.get(&account) {
                Some(&(_, owner)) => found.extend(owner.map(|owner| (account, owner))),
                None if self.payee.is_none() => {}
                None => {
                    self.was_outdated.store(true, Ordering::Relaxed);
                    return Err(edited());
                }
            }
        }
        Ok(if found.is_empty() {
            policy
        } else {
            Arc::new(Policy::clone(&policy).with_owners(&found))
        })
    }
}

impl PolicySource for Source {
    fn read(&self) -> Result<impl Deref<Target = Policy>> {
        self.policy()
    }

    fn server(&self) -> Option<&str> {
        self.policy.resources.server()
    }
}

/// For a call whose preparations an edit of the policy has overtaken.
pub(crate) fn edited() -> ToolChainError {
    ToolChainError::new(ErrorCode::ConfigValidationError, "The policy changed during the call")
        .with_advice(Advice::REPEAT)
}
