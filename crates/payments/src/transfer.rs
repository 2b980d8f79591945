//! The ledger's words for a payment, in the wallet's.

use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Attempt, Cost, TxSignature};
use policy::{Address, Amount, Asset, Assets, Lamports};
use wallet::{Cluster, Pubkey, Quote, Sent, Signature, Signed, Token, Transfer, Watch};

pub(crate) fn address(key: Pubkey) -> Address {
    Address::from_bytes(key.to_bytes())
}

pub(crate) fn pubkey(address: Address) -> Pubkey {
    Pubkey::new_from_array(address.to_bytes())
}

pub(crate) fn token(asset: &Asset) -> Option<Token> {
    asset.mint().map(|mint| Token::new(asset.symbol(), pubkey(mint), asset.decimals()))
}

/// What `owner` holds of each asset, in their order.
pub(crate) async fn holdings(
    cluster: &Cluster,
    owner: Pubkey,
    assets: &Assets,
) -> Result<Vec<Amount>> {
    let held = cluster.balances(owner, &Vec::from_iter(assets.iter().filter_map(token))).await?;
    // SOL is the first asset, and the tokens follow in order.
    let units = std::iter::once(held.lamports).chain(held.tokens);
    Ok(assets.iter().cloned().zip(units).map(|(asset, units)| Amount::new(asset, units)).collect())
}

pub(crate) fn transfer(amount: &Amount, destination: Address) -> Transfer {
    Transfer::new(token(amount.asset()), amount.units(), pubkey(destination))
}

/// What to hold for a quote: the price of priority may rise to its cap before signing.
pub(crate) fn largest_cost(quote: &Quote) -> Cost {
    Cost { fee: Lamports(quote.max_fee()), rent: Lamports(quote.rent()) }
}

pub(crate) fn attempt(signed: &Signed, quote: &Quote) -> Attempt {
    let cost = Cost { fee: Lamports(signed.fee()), rent: Lamports(quote.rent()) };
    let signature = TxSignature::new(signed.signature().to_string());
    let Sent { last_valid_block_height, slot, genesis, .. } = signed.sent();
    Attempt::new(signature, last_valid_block_height, slot, genesis.to_string(), cost)
}

pub(crate) fn signature(stored: &TxSignature) -> Result<Signature> {
    stored.as_str().parse().map_err(|_| {
        ToolChainError::new(ErrorCode::StorageError, "A signature in the ledger cannot be read")
    })
}

pub(crate) fn sent(wallet: Pubkey, attempt: &Attempt) -> Result<Sent> {
    // No cluster has the default hash, so such an attempt can be found but never proved dead.
    let genesis = attempt.genesis.parse().unwrap_or_default();
    let Attempt { last_valid_block_height, slot, .. } = *attempt;
    let ours = signature(&attempt.signature)?;
    let sent = Sent::new(ours, wallet, last_valid_block_height, slot, genesis);
    let Some(sponsored) = &attempt.sponsored else { return Ok(sent) };
    let claimed = sponsored.transaction.as_ref().map(signature).transpose()?;
    Ok(sent.with_watch(Watch::new(pubkey(sponsored.account), claimed)))
}
