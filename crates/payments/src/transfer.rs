//! The ledger's words for a payment, in the wallet's.

use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::{Attempt, Cost, Seed, Sequence, SequenceAccount, Session, Terms, TxSignature};
use policy::{Address, Amount, Asset, Assets, Lamports, Memo};
use wallet::{
    Allowance, Balance, Cluster, Pubkey, Quote, Sent, Signature, Signed, Token, Transfer, Watch,
};

pub(crate) fn address(key: Pubkey) -> Address {
    Address::from_bytes(key.to_bytes())
}

/// The same address, as Solana's crates have it.
pub fn pubkey(address: Address) -> Pubkey {
    Pubkey::new_from_array(address.to_bytes())
}

/// `None` for SOL.
pub fn token(asset: &Asset) -> Option<Token> {
    asset.mint().map(|mint| Token::new(asset.symbol(), pubkey(mint), asset.decimals()))
}

/// What `owner` can spend of each of `assets`, in their order. Under a treasury, its tokens are what
/// that both holds and allows.
pub async fn holdings(cluster: &Cluster, owner: Pubkey, assets: &[&Asset]) -> Result<Vec<Amount>> {
    let tokens = Vec::from_iter(assets.iter().copied().filter_map(token));
    let own = if cluster.treasury().is_some() { &[][..] } else { &tokens };
    let (balances, allowances) =
        (cluster.balances(owner, own).await?, cluster.allowances(owner, &tokens).await?);
    let mut tokens = balances.tokens.into_iter().chain(allowances.iter().map(Allowance::spendable));
    let held = |&asset: &&Asset| {
        let units = asset.mint().map_or(Some(balances.lamports), |_| tokens.next())?;
        Some(Amount::new(asset.clone(), units))
    };
    Ok(assets.iter().map_while(held).collect())
}

pub(crate) fn transfer(amount: &Amount, destination: Address) -> Transfer {
    Transfer::new(token(amount.asset()), amount.units(), pubkey(destination))
}

/// The treasury's balance of each token among `assets`, and what it allows `wallet`. Empty if there
/// is no treasury.
pub async fn allowances(
    cluster: &Cluster,
    wallet: Pubkey,
    assets: &Assets,
) -> Result<Vec<(Asset, Allowance)>> {
    let (assets, tokens): (Vec<_>, Vec<_>) =
        assets.iter().filter_map(|it| Some((it.clone(), token(it)?))).unzip();
    Ok(assets.into_iter().zip(cluster.allowances(wallet, &tokens).await?).collect())
}

/// The transfer that pays `terms`, with its memo and its link's references.
pub(crate) fn of_terms(terms: &Terms, destination: Address) -> Transfer {
    let mut transfer = transfer(&terms.amount, destination);
    transfer.memo = terms.public_memo().map(Memo::to_string);
    transfer.references = terms.link_references.iter().copied().map(pubkey).collect();
    transfer
}

/// What to hold for a quote: the price of priority may rise to its cap before signing.
pub(crate) fn largest_cost(quote: &Quote) -> Cost {
    Cost::new(Lamports(quote.max_fee()), Lamports(quote.rent()))
}

pub(crate) fn attempt(signed: &Signed, quote: &Quote) -> Attempt {
    let cost = Cost::new(Lamports(signed.fee()), Lamports(quote.rent()));
    let signature = TxSignature::new(signed.signature().to_string());
    let Sent { last_valid_block_height, slot, genesis, .. } = signed.sent();
    let mut attempt =
        Attempt::new(signature, last_valid_block_height, slot, genesis.to_string(), cost);
    attempt.treasury = quote.treasury().map(address);
    attempt
}

pub(crate) fn booked_account(account: &wallet::SequenceAccount) -> SequenceAccount {
    SequenceAccount::new(Seed::new(&account.seed), Lamports(account.lamports))
}

pub(crate) fn cluster_account(account: &SequenceAccount) -> wallet::SequenceAccount {
    wallet::SequenceAccount::new(account.seed.as_str(), account.lamports.0)
}

pub(crate) fn sequence(sequence: &Sequence) -> wallet::Sequence {
    wallet::Sequence::new(
        sequence.closes.as_ref().map(cluster_account),
        cluster_account(&sequence.opens),
    )
}

pub(crate) fn signature(stored: &TxSignature) -> Result<Signature> {
    stored.as_str().parse().map_err(|_| {
        ToolChainError::new(ErrorCode::StorageError, "A signature in the ledger cannot be read")
    })
}

/// `attempt` is the last of `session`, or else has no sequence accounts.
pub(crate) fn sent(wallet: Pubkey, session: &Session, attempt: &Attempt) -> Result<Sent> {
    // No cluster has the default hash, so such an attempt can be found but never proved dead.
    let genesis = attempt.genesis.parse().unwrap_or_default();
    let Attempt { last_valid_block_height, slot, .. } = *attempt;
    let ours = signature(&attempt.signature)?;
    let sent = Sent::new(ours, wallet, last_valid_block_height, slot, genesis);
    let sent = session.sequence.iter().fold(sent, |sent, it| sent.with_sequence(&sequence(it)));
    let Some(sponsored) = &attempt.sponsored else { return Ok(sent) };
    let claimed = sponsored.transaction.as_ref().map(signature).transpose()?;
    let balance = sponsored.balance.map(|(units, slot)| Balance::new(units, slot));
    Ok(sent.with_watch(Watch::new(pubkey(sponsored.account), claimed).with_balance(balance)))
}
