//! Refusing recipients at which money would be lost, or could not arrive.

use errors_core::{ErrorCode, ToolChainError};
use solana_sdk::pubkey::Pubkey;

use crate::accounts::Accounts;
use crate::associated::TOKEN_PROGRAMS;
use crate::mint::Mint;
use crate::token::sol;
use crate::{Token, Transfer};

/// The contact in examples. It can be paid on the sandbox alone, for nobody has its key.
pub const EXAMPLE_RECIPIENT: Pubkey =
    Pubkey::from_str_const("SandboxVendor111111111111111111111111111111");

/// Why an address cannot be paid. Each reads on from the address.
#[derive(Debug, thiserror::Error)]
pub(crate) enum Unpayable {
    #[error("belongs to this wallet")]
    Ourselves,
    #[error("is the treasury that the payment would come from")]
    Treasury,
    #[error("is an example that exists only on the sandbox")]
    Example,
    #[error("is an account of the program `{program}`, and money sent to it may be lost")]
    ProgramOwned { program: Pubkey },
    #[error("is held by an account of the program `{program}`, and money sent to it may be lost")]
    HolderProgramOwned { program: Pubkey },
    #[error("is the incinerator, and money sent to it is destroyed")]
    Incinerator,
    #[error("is a program, and money sent to it is lost")]
    Program,
    #[error("is a mint or another record of the token program, and money sent to it is lost")]
    Mint,
    #[error("is a token account, and SOL sent to it is lost")]
    SolToTokenAccount { owner: Pubkey },
    #[error("is a token account for another mint, `{mint}`")]
    OtherMint { mint: Pubkey, owner: Pubkey },
    #[error("has no account and no private key, so tokens sent to it may be lost")]
    OffCurve,
    #[error("has a token account that the issuer has frozen")]
    Frozen,
    #[error("has no token account, and the issuer freezes new ones")]
    WouldBeFrozen,
    #[error("has handed its token account over to `{owner}`")]
    Reassigned { owner: Pubkey },
    #[error("would hold less than the {} that an account needs to exist", sol(*.minimum))]
    BelowRent { minimum: u64, least_payment: u64 },
    #[error("is a token account, and a purchase goes only to a wallet address")]
    NotAWallet,
    #[error("has no account for this token, and a purchase cannot create one")]
    NoTokenAccount,
    #[error(
        "has no associated account for this token, so its merchant could not accept the link's payment"
    )]
    NoMerchantAccount,
    #[error("requires a memo before each transfer, and a purchase has its memo after")]
    RequiresMemo,
}

/// Where tokens go.
pub(crate) struct Destination {
    pub(crate) address: Pubkey,
    pub(crate) owner: Pubkey,
    pub(crate) exists: bool,
}

pub(crate) fn check_for_sol(
    payer: &Pubkey,
    transfer: &Transfer,
    accounts: &Accounts,
    rent_minimum: u64,
) -> Result<(), Unpayable> {
    if let Some(account) = accounts.token_account(&transfer.recipient) {
        return Err(Unpayable::SolToTokenAccount { owner: account.owner });
    }
    check_is_a_wallet(payer, &transfer.recipient, accounts)?;
    let least_payment = rent_minimum.saturating_sub(accounts.lamports(&transfer.recipient));
    if transfer.units < least_payment {
        return Err(Unpayable::BelowRent { minimum: rent_minimum, least_payment });
    }
    Ok(())
}

/// `associated` is the recipient's associated token account, for when the recipient is a wallet.
pub(crate) fn destination(
    payer: &Pubkey,
    (recipient, associated): (Pubkey, Pubkey),
    token: &Token,
    mint: &Mint,
    accounts: &Accounts,
) -> Result<Destination, Unpayable> {
    let (address, account) = if let Some(account) = accounts.token_account(&recipient) {
        (recipient, account)
    } else {
        check_is_a_wallet(payer, &recipient, accounts)?;
        // Most often this is a token account that was never created, or has been closed. A vault
        // that holds no SOL is told from one by its token account.
        let has_account = [recipient, associated].iter().any(|it| accounts.get(it).is_some());
        if !has_account && !recipient.is_on_curve() {
            return Err(Unpayable::OffCurve);
        }
        match accounts.token_account(&associated) {
            Some(account) if account.owner == recipient => (associated, account),
            Some(account) => return Err(Unpayable::Reassigned { owner: account.owner }),
            None if mint.freezes_new_accounts => return Err(Unpayable::WouldBeFrozen),
            None => {
                return Ok(Destination { address: associated, owner: recipient, exists: false });
            }
        }
    };
    if account.mint != token.mint {
        Err(Unpayable::OtherMint { mint: account.mint, owner: account.owner })
    } else if account.owner == *payer {
        Err(Unpayable::Ourselves)
    } else if account.is_frozen() {
        Err(Unpayable::Frozen)
    } else {
        Ok(Destination { address, owner: account.owner, exists: true })
    }
}

fn check_is_a_wallet(
    payer: &Pubkey,
    recipient: &Pubkey,
    accounts: &Accounts,
) -> Result<(), Unpayable> {
    match accounts.get(recipient) {
        _ if recipient == payer => Err(Unpayable::Ourselves),
        _ if *recipient == solana_sdk::incinerator::ID => Err(Unpayable::Incinerator),
        Some(account) if account.executable => Err(Unpayable::Program),
        Some(account) if TOKEN_PROGRAMS.contains(&account.owner) => Err(Unpayable::Mint),
        _ => owning_program(recipient, accounts)
            .map_or(Ok(()), |program| Err(Unpayable::ProgramOwned { program })),
    }
}

/// Checks the owner of a token account that was named in its place.
pub(crate) fn check_holder(holder: &Pubkey, accounts: &Accounts) -> Result<(), Unpayable> {
    // The token program's multisig is a record of its signers, and they can spend what it holds.
    let program = owning_program(holder, accounts).filter(|it| !TOKEN_PROGRAMS.contains(it));
    program.map_or(Ok(()), |program| Err(Unpayable::HolderProgramOwned { program }))
}

/// A wallet or a vault belongs to the System program. Any other need not be able to spend.
fn owning_program(address: &Pubkey, accounts: &Accounts) -> Option<Pubkey> {
    let program = accounts.get(address)?.owner;
    (program != solana_system_interface::program::ID).then_some(program)
}

impl Unpayable {
    pub(crate) fn at(self, recipient: &Pubkey) -> ToolChainError {
        let hint = match &self {
            Self::Ourselves | Self::Treasury => {
                "Give the address of the party to be paid.".to_owned()
            }
            Self::Program | Self::Mint | Self::OffCurve | Self::Incinerator => {
                "Ask the payee for their wallet address, and pay that.".to_owned()
            }
            Self::Example => {
                "Ask the operator to put the payee's real address in the policy's `contacts`."
                    .to_owned()
            }
            Self::ProgramOwned { .. } | Self::HolderProgramOwned { .. } => {
                "Ask the payee for their wallet address, or for a multisig that of its vault."
                    .to_owned()
            }
            Self::SolToTokenAccount { owner } | Self::OtherMint { owner, .. } => {
                format!("Its owner is {owner}. If that is the payee, pay that address.")
            }
            Self::Frozen | Self::WouldBeFrozen | Self::Reassigned { .. } => {
                "Ask the payee for another address, or pay in another asset.".to_owned()
            }
            Self::NotAWallet | Self::NoTokenAccount | Self::RequiresMemo => {
                "Nothing was signed. Only the seller can fix this, so buy elsewhere.".to_owned()
            }
            Self::NoMerchantAccount => "Ask the merchant for another link.".to_owned(),
            Self::BelowRent { least_payment, .. } => format!(
                "The least that this address can receive is {}. Pay that only if it is owed; \
                 otherwise ask the payee for an address that already holds SOL.",
                sol(*least_payment)
            ),
        };
        ToolChainError::new(
            ErrorCode::InvalidRecipient,
            format!("The recipient `{recipient}` {self}"),
        )
        .with_detail("recipient", recipient.to_string())
        .with_detail("reason", self.name())
        .with_hint(hint)
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Ourselves | Self::Treasury => "own_wallet",
            Self::Example => "sandbox_only",
            Self::ProgramOwned { .. } | Self::HolderProgramOwned { .. } => "program_owned",
            Self::Program => "program",
            Self::Mint => "mint",
            Self::SolToTokenAccount { .. } | Self::NotAWallet => "token_account",
            Self::NoTokenAccount | Self::NoMerchantAccount => "no_token_account",
            Self::RequiresMemo => "requires_memo",
            Self::OtherMint { .. } => "other_mint",
            Self::OffCurve | Self::Incinerator => "off_curve",
            Self::Frozen | Self::WouldBeFrozen => "frozen",
            Self::Reassigned { .. } => "reassigned",
            Self::BelowRent { .. } => "below_rent_minimum",
        }
    }
}
