//! LiteSVM as a pure function from a transaction and its accounts to their new state.

use std::{
    fmt,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use litesvm::{LiteSVM, types::TransactionMetadata};
use solana_sdk::{
    account::Account,
    pubkey::Pubkey,
    rent::Rent,
    transaction::{TransactionError, VersionedTransaction},
};

use crate::SandboxError;

/// The programs and sysvars that a client can read. Listing them lets a look-up of any other
/// address be answered without loading the executor.
const RESIDENTS: [Pubkey; 13] = [
    solana_system_interface::program::ID,
    spl_token_interface::ID,
    spl_token_2022_interface::ID,
    spl_associated_token_account_interface::program::ID,
    spl_memo_interface::v1::ID,
    spl_memo_interface::v3::ID,
    solana_sdk::sysvar::clock::ID,
    solana_sdk::sysvar::rent::ID,
    Pubkey::from_str_const("AddressLookupTab1e1111111111111111111111111"),
    Pubkey::from_str_const("BPFLoaderUpgradeab1e11111111111111111111111"),
    Pubkey::from_str_const("ComputeBudget111111111111111111111111111111"),
    Pubkey::from_str_const("Stake11111111111111111111111111111111111111"),
    Pubkey::from_str_const("Vote111111111111111111111111111111111111111"),
];

/// Runs transactions on Solana's real programs, which it loads on first use.
///
/// Loading is most of what a new sandbox costs. An executor keeps nothing between transactions, so
/// any number of sandboxes can share one through [`Options::executor`](crate::Options::executor).
/// Its clones run one transaction at a time: give each thread its own.
#[derive(Clone, Default)]
pub struct Executor(Arc<OnceLock<Mutex<LiteSVM>>>);

/// A transaction's result, applied to nothing.
pub(crate) struct Execution {
    /// The writable accounts as it left them, or why it failed.
    pub(crate) result: Result<Vec<(Pubkey, Account)>, TransactionError>,
    pub(crate) meta: TransactionMetadata,
}

impl Executor {
    /// An executor that has loaded nothing.
    pub fn new() -> Self {
        Self::default()
    }

    pub(crate) fn load(&self) -> &Mutex<LiteSVM> {
        // The bank checks signatures, blockhashes and duplicates; this LiteSVM checks none.
        self.0.get_or_init(|| {
            let svm = LiteSVM::default().with_mainnet_features().with_builtins().with_sysvars();
            let mut svm = svm.with_default_programs();
            // LiteSVM has a far cheaper program at this address than the one that mainnet runs.
            let memo =
                solana_program_binaries::by_id(&spl_memo_interface::v3::ID, &Rent::default());
            for (address, program) in memo.into_iter().flatten() {
                // It is the same bytes in every run, and a test shows that they load.
                let _ = svm.set_account(address, program.into());
            }
            Mutex::new(svm)
        })
    }

    /// The account of a program or sysvar.
    pub(crate) fn resident(&self, address: &Pubkey) -> Option<Account> {
        if !RESIDENTS.contains(address) {
            return None;
        }
        self.load().lock().unwrap_or_else(PoisonError::into_inner).get_account(address)
    }

    pub(crate) fn run(
        &self,
        transaction: &VersionedTransaction,
        accounts: &[(Pubkey, Account)],
    ) -> Result<Execution, SandboxError> {
        let mut svm = self.load().lock().unwrap_or_else(PoisonError::into_inner);
        let mut loan = Loan { svm: &mut svm, displaced: Vec::new() };
        for (address, account) in accounts {
            loan.lend(*address, account.clone())?;
        }
        Ok(match loan.svm.simulate_transaction(transaction.clone()) {
            Ok(success) => {
                let written = success.post_accounts.into_iter();
                let written = written.map(|(address, account)| (address, account.into()));
                Execution { result: Ok(written.collect()), meta: success.meta }
            }
            Err(failure) => Execution { result: Err(failure.err), meta: failure.meta },
        })
    }
}

impl fmt::Debug for Executor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Executor").field("loaded", &self.0.get().is_some()).finish()
    }
}

/// Accounts placed in LiteSVM for one transaction, and taken out again however it ends.
struct Loan<'a> {
    svm: &'a mut LiteSVM,
    displaced: Vec<(Pubkey, Account)>,
}

impl Loan<'_> {
    fn lend(&mut self, address: Pubkey, account: Account) -> Result<(), SandboxError> {
        self.displaced.push((address, self.svm.get_account(&address).unwrap_or_default()));
        self.svm.set_account(address, account).map_err(|_| SandboxError::Unloadable(address))
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        for (address, account) in self.displaced.drain(..).rev() {
            // LiteSVM held this very account a moment ago, so it has no ground to refuse it.
            let _ = self.svm.set_account(address, account);
        }
    }
}
