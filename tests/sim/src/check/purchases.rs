//! What only a purchase can get wrong. The other checks apply to it as to any payment.

use anyhow::{Result, ensure};
use errors_core::ErrorCode;

use super::consent::order;
use super::{Facts, Landed};
use crate::money::Coin;
use crate::network::content;
use crate::rules::{DUPLICATE_WINDOW, MOST_PURCHASE_STEPS};
use crate::tally::Outcome;

fn purchases<'a>(facts: &'a Facts) -> impl Iterator<Item = &'a Landed> {
    facts.transfers().map(|(landed, _)| landed).filter(|landed| landed.host.is_some())
}

/// An agent pays again for a request only if it says so, was served, or has let the window pass.
pub(super) fn a_request_is_paid_again_only_by_the_rules(facts: &Facts) -> Result<()> {
    let request = |landed: &Landed| -> Result<_> {
        Ok((&facts.session(&landed.session)?.agent, &order(facts, &landed.session)?.item))
    };
    let may_follow = |first: &Landed, second: &Landed| -> Result<bool> {
        let (sent_at, opened_at) =
            (facts.sighting(second)?.at, facts.session(&second.session)?.created_at);
        Ok(order(facts, &second.session)?.allow_duplicate
            || facts.world.market.served_at(&first.signature).is_some_and(|at| at <= sent_at)
            || facts.signing(&first.signature)?.at.plus(DUPLICATE_WINDOW) <= opened_at)
    };
    for (count, later) in purchases(facts).enumerate() {
        for earlier in purchases(facts).take(count) {
            if request(earlier)? == request(later)? {
                // A seller may submit them in either order.
                let is_allowed = may_follow(earlier, later)? || may_follow(later, earlier)?;
                ensure!(is_allowed, "one request was paid by {earlier} and again by {later}");
                facts.world.tally.lock().outcome(Outcome::BoughtAgain);
            }
        }
    }
    Ok(())
}

pub(super) fn no_price_was_too_high(facts: &Facts) -> Result<()> {
    let most = Coin::Usdc.steps(MOST_PURCHASE_STEPS);
    for (landed, transfer) in facts.transfers().filter(|(landed, _)| landed.host.is_some()) {
        let price = transfer.amount;
        ensure!(price.units <= most.units, "{landed} paid {price}, and max_purchase is {most}");
        if let Some(&shown) = facts.record.shown.get(&landed.session) {
            ensure!(price.units <= shown, "{landed} paid {price}, more than its approvers saw");
            facts.world.tally.lock().outcome(Outcome::BoughtWithApproval);
        }
    }
    Ok(())
}

/// Content is what the seller gave for that very session, and its lack is reported as a loss only
/// once the money has moved.
pub(super) fn deliveries_were_reported_truly(facts: &Facts) -> Result<()> {
    for call in &facts.calls {
        let (Some(answer), Some((_, path))) = (&call.answer, &call.order.item) else { continue };
        if let Some(given) = &answer.content {
            let is_the_sellers = facts.sightings.iter().any(|sent| {
                answer.session.as_ref() == Some(&sent.session)
                    && facts.world.market.served_at(&sent.signature).is_some()
                    && *given == content(path, &sent.signature)
            });
            ensure!(is_the_sellers, "{call} was given `{given}`, which it did not buy");
            facts.world.tally.lock().outcome(Outcome::Delivered);
        }
        if answer.code() == Some(ErrorCode::PaymentNotDelivered) {
            let is_paid = purchases(facts).any(|landed| {
                facts.concerns(call, &landed.session) && facts.had_landed(call, landed)
            });
            ensure!(is_paid, "{call} was answered `{answer}`, but nothing had been paid");
            facts.world.tally.lock().outcome(Outcome::NotDelivered);
        }
    }
    Ok(())
}
