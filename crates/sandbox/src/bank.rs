//! The cluster's rules: which transactions may land, what they cost and what they change.

use solana_sdk::{
    account::Account,
    hash::{Hash, hash},
    pubkey::Pubkey,
    rent::Rent,
    transaction::{TransactionError, VersionedTransaction},
};
use spl_token_2022_interface::state::{Account as TokenAccount, Mint};

use crate::{
    Executor, SandboxError,
    blocks::{Height, Tip},
    genesis::Genesis,
    store::{Balance, Landed, Outcome, Store, Tokens},
    token,
};

type Accounts = Vec<(Pubkey, Account)>;

/// The cluster at one instant, held exclusively for one request.
pub(crate) struct Bank<'a> {
    pub(crate) store: Store<'a>,
    pub(crate) genesis: &'a Genesis,
    pub(crate) executor: &'a Executor,
    pub(crate) tip: Tip,
}

/// What a transaction would do if it were sent now.
pub(crate) struct Trial {
    pub(crate) outcome: Outcome,
    /// `None` if no block would take it, in which case it costs nothing.
    writes: Option<Accounts>,
}

impl Trial {
    fn refused(error: TransactionError) -> Self {
        Self { outcome: Outcome { error: Some(error), ..Outcome::default() }, writes: None }
    }
}

impl Bank<'_> {
    pub(crate) fn account(&self, address: &Pubkey) -> Result<Option<Account>, SandboxError> {
        Ok(self.store.account(address)?.or_else(|| self.executor.resident(address)))
    }

    /// What `account` holds, if it is a token account.
    pub(crate) fn tokens(&self, account: &Account) -> Result<Option<Tokens>, SandboxError> {
        let Some(TokenAccount { mint, owner, amount, .. }) = token::unpack(account) else {
            return Ok(None);
        };
        let state = self.store.account(&mint)?.as_ref().and_then(token::unpack::<Mint>);
        let program = account.owner;
        Ok(state.map(|Mint { decimals, .. }| Tokens { program, mint, owner, amount, decimals }))
    }

    /// Runs a sanitized transaction without keeping the result. Its signatures are not checked,
    /// and its blockhash must be that of `known` or an earlier block.
    pub(crate) fn try_out(
        &self,
        transaction: &VersionedTransaction,
        known: Height,
    ) -> Result<Trial, SandboxError> {
        if self.store.has_message(&message_hash(transaction))? {
            return Ok(Trial::refused(TransactionError::AlreadyProcessed));
        }
        // A block judges age by its parent, hence the one block past the last valid height.
        let live = |born: Height| born <= known && self.tip.height <= born.last_valid().plus(1);
        if !self.genesis.height_of(transaction.message.recent_blockhash()).is_some_and(live) {
            return Ok(Trial::refused(TransactionError::BlockhashNotFound));
        }

        let keys = transaction.message.static_account_keys();
        let mut accounts = Accounts::new();
        for key in keys {
            accounts.extend(self.store.account(key)?.map(|account| (*key, account)));
        }
        let execution = self.executor.run(transaction, &accounts)?;
        let fee = execution.meta.fee;
        let (writes, error) = match execution.result {
            Ok(writes) => (writes, None),
            Err(error) => {
                let payer = accounts.first().filter(|(address, _)| keys.first() == Some(address));
                match payer.and_then(|payer| charge_for_failure(payer, fee, &error)) {
                    Some(charged) => (vec![charged], Some(error)),
                    None => return Ok(Trial::refused(error)),
                }
            }
        };

        let outcome = Outcome {
            error,
            fee,
            compute_units: execution.meta.compute_units_consumed,
            logs: execution.meta.logs,
            before: self.balances(keys, &[&accounts])?,
            after: self.balances(keys, &[&writes, &accounts])?,
        };
        Ok(Trial { outcome, writes: Some(writes) })
    }

    /// Puts a tried transaction in the newest block, or drops it if no block would take it.
    pub(crate) fn land(
        &self,
        transaction: VersionedTransaction,
        trial: Trial,
    ) -> Result<(), SandboxError> {
        let (Some(writes), Some(&signature)) = (trial.writes, transaction.signatures.first())
        else {
            return Ok(());
        };
        for (address, account) in &writes {
            self.store.put_account(address, account)?;
        }
        let message_hash = message_hash(&transaction);
        let landed = Landed {
            id: self.store.transaction_count()? + 1,
            signature,
            height: self.tip.height,
            landed_at: self.tip.began_at,
            transaction,
            outcome: trial.outcome,
        };
        self.store.append(&landed, &message_hash)
    }

    /// The balance of each key, from the first of `layers` that has its account.
    fn balances(
        &self,
        keys: &[Pubkey],
        layers: &[&Accounts],
    ) -> Result<Vec<Balance>, SandboxError> {
        let balance = |key: &Pubkey| match layers.iter().copied().flatten().find(|a| a.0 == *key) {
            Some((_, account)) => {
                Ok(Balance { lamports: account.lamports, tokens: self.tokens(account)? })
            }
            None => {
                let lamports = self.executor.resident(key).map_or(0, |account| account.lamports);
                Ok(Balance { lamports, tokens: None })
            }
        };
        keys.iter().map(balance).collect()
    }
}

/// The payer after the fee of a failed transaction, or `None` if it never got as far as paying.
fn charge_for_failure(
    (address, payer): &(Pubkey, Account),
    fee: u64,
    error: &TransactionError,
) -> Option<(Pubkey, Account)> {
    // No fee is worked out for a transaction that is malformed, in its compute budget for one.
    if fee == 0 || *error == TransactionError::InvalidAccountForFee {
        return None;
    }
    let lamports = payer.lamports.checked_sub(fee)?;
    let exempt = |lamports| Rent::default().is_exempt(lamports, payer.data.len());
    let leaves_dust = lamports > 0 && exempt(payer.lamports) && !exempt(lamports);
    (!leaves_dust).then(|| (*address, Account { lamports, ..payer.clone() }))
}

fn message_hash(transaction: &VersionedTransaction) -> Hash {
    hash(&transaction.message.serialize())
}
