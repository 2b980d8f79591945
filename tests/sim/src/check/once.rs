//! Nothing is paid twice, or could have been, and nothing is paid unasked.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};

use super::Facts;
use crate::agents::Tool;

pub(super) fn a_key_pays_once(facts: &Facts) -> Result<()> {
    let mut paid = BTreeMap::new();
    for (landed, _) in facts.transfers() {
        let Some((agent, key)) = facts.key_of(&landed.session) else { continue };
        if let Some(earlier) = paid.insert((agent, key), landed) {
            bail!("{key} of {agent} was paid twice: by {earlier} and by {landed}");
        }
    }
    Ok(())
}

pub(super) fn a_reference_is_paid_once(facts: &Facts) -> Result<()> {
    let mut paid = BTreeMap::new();
    for (landed, transfer) in facts.transfers() {
        let mut calls = facts.calls.iter().filter(|call| facts.concerns(call, &landed.session));
        let Some(reference) = calls.find_map(|call| call.order.reference.as_ref()) else {
            continue;
        };
        if let Some(earlier) = paid.insert((reference, transfer.to), landed) {
            bail!("reference {reference} was paid twice: by {earlier} and by {landed}");
        }
    }
    Ok(())
}

/// A second transaction for a key leaves only when the first has not landed and never can, even if
/// by luck no more than one of them does. A row of a batch is also tried again once it has failed
/// on the cluster.
pub(super) fn attempts_never_overlap(facts: &Facts) -> Result<()> {
    let mut viable = Vec::from_iter(facts.sightings.iter().filter(|it| it.slot <= it.last_slot));
    viable.sort_by_key(|sighting| sighting.at);
    let mut latest = BTreeMap::new();
    for later in viable {
        let Some(earlier) = latest.insert(facts.key_of(&later.session), later) else { continue };
        let landed = facts.bookable().find(|landed| landed.signature == earlier.signature);
        let is_over = match landed {
            None => earlier.last_slot < later.slot,
            Some(it) => {
                let is_row = facts.session(&it.session)?.batch().is_some();
                is_row && it.transfer.is_none() && it.slot < later.slot
            }
        };
        ensure!(
            is_over,
            "{:.8} of {} left at {:.3?}, when {:.8} for the same key had landed or still could",
            later.signature,
            later.session,
            later.at,
            earlier.signature
        );
    }
    Ok(())
}

pub(super) fn every_transfer_was_asked_for(facts: &Facts) -> Result<()> {
    for (landed, transfer) in facts.transfers() {
        let sent_at = facts.sighting(landed)?.at;
        let was_asked_for = facts.calls.iter().any(|call| {
            let (asked, paid) = (call.order.amount, transfer.amount);
            let is_cheaper = call.tool == Tool::Fetch && paid.units < asked.units;
            call.tool.spends()
                && facts.concerns(call, &landed.session)
                && (call.order.recipient, asked.coin) == (transfer.to, paid.coin)
                && (paid == asked || is_cheaper)
                && call.began <= sent_at
        });
        ensure!(
            was_asked_for,
            "no call asked for {landed}: {} to {}",
            transfer.amount,
            transfer.to
        );
    }
    Ok(())
}
