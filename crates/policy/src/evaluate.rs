//! Judging a payment. Deny beats approve, and approve beats allow.

use std::collections::BTreeSet;

use crate::approval::{DEFAULT_TIMEOUT, Tier};
use crate::denial::{Breach, Reason};
use crate::limit::Limit;
use crate::policy::Strangers;
use crate::{Amount, Denial, Needs, Policy, Request, Requirement, Timestamp, Usage};

/// The rule's name for every entry of `approvals`.
const THRESHOLD: &str = "approval_threshold";

/// What the policy says to a [`Request`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[expect(
    clippy::exhaustive_enums,
    reason = "a catch-all arm could pay on an answer it does not know"
)]
pub enum Decision {
    /// It may be made.
    Allow,
    /// It may be made once these people have agreed.
    Approve(Needs),
    /// It must not be made, whoever agrees.
    Deny(Denial),
}

impl Policy {
    /// Decides whether `request` may be paid at `now`.
    ///
    /// If `usage` cannot be read, its error is returned and nothing is allowed.
    pub fn evaluate<U: Usage>(
        &self,
        request: &Request,
        usage: &mut U,
        now: Timestamp,
    ) -> Result<Decision, U::Error> {
        let deny = |reason| Ok(Decision::Deny(Denial::new(&self.path, &request.amount, reason)));
        if let Some(reason) = self.bars(request) {
            return deny(reason);
        }
        let strangers = self.rule_for_strangers(request, usage)?;
        if let (Strangers::Deny, Some(payee)) = (strangers, request.subject.payee) {
            return deny(Reason::Stranger { payee, line: self.recipients.strangers_line });
        }

        let mut breaches = Vec::new();
        for (limit, group) in self.limits_on(request).chain([(&self.fees, String::new())]) {
            breaches.extend(measure(limit, group, request, usage, now)?);
        }
        let (soft, hard): (Vec<_>, Vec<_>) = breaches.into_iter().partition(|it| it.limit.is_soft);
        // The limit that binds longest is named, so that its `fits_at` is true of them all.
        // Reversed, because of equals the last is chosen and the file's first is wanted.
        if let Some(breach) = hard.into_iter().rev().max_by_key(Breach::stubbornness) {
            return deny(Reason::Limit(Box::new(breach)));
        }

        let needs = self.needs(request, &soft, strangers == Strangers::Approve);
        Ok(if needs.requirements.is_empty() { Decision::Allow } else { Decision::Approve(needs) })
    }

    /// False if `request` would be refused whoever its payee and whatever was paid before, so that
    /// there is no need to find out either.
    #[doc(hidden)]
    pub fn could_allow(&self, request: &Request) -> bool {
        let (meter, units) = (request.amount.asset().meter(), request.amount.units());
        let mut binding = self.limits_on(request).map(|(limit, _)| limit);
        self.limits.iter().any(|limit| limit.meter == meter)
            && self.bars_purchase(request).is_none()
            && !binding
                .any(|it| !it.is_soft && it.scope.recipients.is_empty() && units > it.max.units())
    }

    /// Whether `max_purchase` allows a purchase at `price`.
    pub fn is_within_max_purchase(&self, price: &Amount) -> bool {
        self.max_purchase_in(price).is_some_and(|most| price.units() <= most.units())
    }

    fn max_purchase_in(&self, price: &Amount) -> Option<&Amount> {
        self.max_purchase.iter().find(|most| most.asset().meter() == price.asset().meter())
    }

    /// The limits that `request` counts against, each with the budget that it falls in.
    fn limits_on(&self, request: &Request) -> impl Iterator<Item = (&Limit, String)> {
        let on_asset = self.limits.iter().filter(|it| it.meter == request.amount.asset().meter());
        on_asset.filter_map(|limit| Some((limit, limit.scope.group(&request.subject)?)))
    }

    /// What refuses `request` whatever has been paid before.
    fn bars(&self, request: &Request) -> Option<Reason> {
        let (lists, addresses) = (&self.recipients, || request.subject.addresses());
        if !self.is_written {
            return Some(Reason::NoPolicy);
        }
        if let Some((&address, &line)) = addresses().find_map(|it| lists.deny.get_key_value(&it)) {
            return Some(Reason::Denied { address, line });
        }
        if lists.allow.as_ref().is_some_and(|allow| !addresses().any(|it| allow.contains(&it))) {
            return Some(Reason::NotAllowed { line: lists.allow_line });
        }
        let is_unlimited = || self.limits_on(request).next().is_none().then_some(Reason::NoLimit);
        self.bars_purchase(request).or_else(is_unlimited)
    }

    fn bars_purchase(&self, request: &Request) -> Option<Reason> {
        let host = request.subject.host.as_ref()?;
        if !self.allows_host(host, None) {
            return Some(Reason::Host { host: host.clone(), line: self.hosts_line });
        }
        let most = self.max_purchase_in(&request.amount);
        (!self.is_within_max_purchase(&request.amount))
            .then(|| Reason::Purchase { most: most.cloned(), line: self.max_purchase_line })
    }

    /// A stranger is neither a contact nor on the allow list, and has never been paid.
    fn rule_for_strangers<U: Usage>(
        &self,
        request: &Request,
        usage: &mut U,
    ) -> Result<Strangers, U::Error> {
        let lists = &self.recipients;
        let Some(payee) = request.subject.payee else { return Ok(Strangers::Allow) };
        let is_listed = |address| {
            lists.allow.as_ref().is_some_and(|it| it.contains(&address))
                || self.contacts.has(address)
        };
        let is_known = lists.strangers == Strangers::Allow
            || request.subject.addresses().any(is_listed)
            || usage.has_paid(payee)?;
        Ok(if is_known { Strangers::Allow } else { lists.strangers })
    }

    /// Whether this policy puts `request` to the same people as `needs`, which an earlier one may have made.
    #[doc(hidden)]
    pub fn still_needs(&self, request: &Request, needs: &Needs) -> bool {
        let people = |it: &Requirement| (BTreeSet::from_iter(it.approvers.clone()), it.quorum);
        let tiers = |needs: &Needs| {
            BTreeSet::from_iter(
                needs.requirements.iter().filter(|it| it.rule == THRESHOLD).map(people),
            )
        };
        let mut others = needs.requirements.iter().filter(|it| it.rule != THRESHOLD);
        tiers(needs) == tiers(&self.needs(request, &[], false))
            && others.all(|it| BTreeSet::from_iter(&it.approvers) == self.approvers())
    }

    fn needs(&self, request: &Request, soft: &[Breach], is_stranger: bool) -> Needs {
        let everyone = self.approvers();
        let anyone = |rule: &str, reason: String, line| Requirement {
            rule: rule.to_owned(),
            reason,
            line,
            approvers: everyone.iter().copied().cloned().collect(),
            quorum: 1,
            timeout: DEFAULT_TIMEOUT,
        };
        let mut requirements = Vec::new();
        for Tier { above, approvers, quorum, timeout, line } in &self.tiers {
            let is_above = |amount: &Amount| {
                above.asset().meter() == amount.asset().meter() && amount.units() > above.units()
            };
            let what = match request.totals.iter().any(is_above) {
                true => "the total",
                false if is_above(&request.amount) => "it",
                false => continue,
            };
            let open = anyone(THRESHOLD, format!("{what} is above {above}"), Some(*line));
            let approvers = if approvers.is_empty() { &open.approvers } else { approvers }.clone();
            requirements.push(Requirement {
                approvers,
                quorum: *quorum,
                timeout: *timeout,
                ..open
            });
        }
        // What has no timeout of its own must not shorten one that the operator wrote.
        let timeout = requirements.iter().map(|it| it.timeout).min().unwrap_or(DEFAULT_TIMEOUT);
        let mut ask = |rule: &str, reason: String, line| {
            requirements.push(Requirement { timeout, ..anyone(rule, reason, line) });
        };
        for Breach { limit, .. } in soft {
            let reason = format!("it would pass the limit of {} {}", limit.max, limit.in_words());
            ask(&limit.name, reason, limit.line);
        }
        if is_stranger {
            let which = if request.totals.is_empty() { "the" } else { "a" };
            let reason = format!("{which} recipient has never been paid");
            ask("new_recipient", reason, self.recipients.strangers_line);
        }
        if request.asks_approval {
            ask("defer_until_approval", "the agent asked for approval".to_owned(), None);
        }
        Needs { requirements, exceeding: soft.iter().map(|breach| breach.limit.key()).collect() }
    }
}

/// How `request` would pass `limit`, if it would.
fn measure<U: Usage>(
    limit: &Limit,
    group: String,
    request: &Request,
    usage: &mut U,
    now: Timestamp,
) -> Result<Option<Breach>, U::Error> {
    let budget = limit.budget(Some(group), now);
    let tally = budget.as_ref().map(|budget| budget.used(usage)).transpose()?.unwrap_or_default();
    let (max, requested) = (u128::from(limit.max.units()), request.units_on(limit.meter));
    let excess = tally.used().saturating_add(requested.into()).saturating_sub(max);
    if excess == 0 {
        return Ok(None);
    }
    // Only spend leaves a window. A hold stays until its payment ends.
    let can_fit = !limit.is_soft && excess <= tally.spent && limit.window.forgets(now).is_some();
    let freeing = budget.filter(|_| can_fit).map(|budget| usage.reaches(&budget, excess));
    let fits_at = freeing.transpose()?.flatten().and_then(|at| limit.window.forgets(at));
    Ok(Some(Breach { limit: limit.clone(), tally, requested, fits_at }))
}

#[cfg(test)]
mod tests;
