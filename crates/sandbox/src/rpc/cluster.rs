//! Methods about blocks.

use serde_json::{Value, json};

use super::{Answer, Params, in_context};
use crate::{bank::Bank, blocks::Height};

/// Programs always see epoch 0, so it never ends. This is the most that JavaScript reads exactly.
const SLOTS_IN_EPOCH: u64 = (1 << 53) - 1;

pub(super) fn epoch_info(bank: &Bank<'_>, params: Params<'_>) -> Answer {
    let height = params.view(0, bank)?;
    Ok(json!({
        "absoluteSlot": height.slot(),
        "blockHeight": height.0,
        "epoch": 0,
        "slotIndex": height.slot(),
        "slotsInEpoch": SLOTS_IN_EPOCH,
        "transactionCount": bank.store.transaction_count()?,
    }))
}

pub(super) fn latest_blockhash(bank: &Bank<'_>, params: Params<'_>) -> Answer {
    let height = params.view(0, bank)?;
    in_context(height, blockhash(bank, height))
}

pub(super) fn is_blockhash_valid(bank: &Bank<'_>, params: Params<'_>) -> Answer {
    let height = params.view(1, bank)?;
    let born = bank.genesis.height_of(&params.base58(0)?);
    in_context(height, json!(born.is_some_and(|born| (born..=born.last_valid()).contains(&height))))
}

pub(super) fn blockhash(bank: &Bank<'_>, height: Height) -> Value {
    json!({
        "blockhash": bank.genesis.blockhash(height).to_string(),
        "lastValidBlockHeight": height.last_valid().0,
    })
}
