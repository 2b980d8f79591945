//! Whether a token's mint is what the operator configured, and one that we can pay in.

use errors_core::{ErrorCode, Fix, ToolChainError};
use solana_sdk::account::Account;
use solana_sdk::pubkey::Pubkey;
use spl_token_2022_interface::extension::account_len::try_calculate_account_len_from_mint_data;
use spl_token_2022_interface::extension::default_account_state::DefaultAccountState;
use spl_token_2022_interface::extension::non_transferable::NonTransferable;
use spl_token_2022_interface::extension::pausable::PausableConfig;
use spl_token_2022_interface::extension::transfer_fee::{TransferFee, TransferFeeConfig};
use spl_token_2022_interface::extension::{
    BaseStateWithExtensions, ExtensionType, StateWithExtensions, transfer_hook,
};
use spl_token_2022_interface::state::{self, AccountState};

use crate::Token;
use crate::associated::TOKEN_PROGRAMS;

/// What a transfer needs to know of a mint.
pub(crate) struct Mint {
    pub(crate) program: Pubkey,
    /// The size of a new associated token account.
    pub(crate) account_size: usize,
    pub(crate) freezes_new_accounts: bool,
    /// The epoch at which a transfer fee that has been cancelled stops being charged.
    pub(crate) fee_until_epoch: Option<u64>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Unusable {
    #[error("its mint does not exist on this network")]
    Missing,
    #[error("its address is not a token mint")]
    NotAMint,
    #[error("it is configured with {configured} decimals, but its mint has {actual}")]
    Decimals { configured: u8, actual: u8 },
    #[error("its mint takes a fee from each transfer, so less than the amount would arrive")]
    TransferFee,
    #[error("its mint runs a transfer hook")]
    TransferHook,
    #[error("its mint scales amounts or adds interest, so wallets would show another amount")]
    Scaled,
    #[error("its mint does not allow transfers")]
    NonTransferable,
    #[error("its issuer has paused transfers")]
    Paused,
    #[error("its mint has an extension that Bursar does not know")]
    UnknownExtension,
    #[error("its issuer has frozen the token account that would pay")]
    SourceFrozen,
}

impl Mint {
    pub(crate) fn check(token: &Token, account: Option<&Account>) -> Result<Self, Unusable> {
        let account = account.ok_or(Unusable::Missing)?;
        let mint = StateWithExtensions::<state::Mint>::unpack(&account.data)
            .ok()
            .filter(|_| TOKEN_PROGRAMS.contains(&account.owner))
            .ok_or(Unusable::NotAMint)?;
        if mint.base.decimals != token.decimals {
            return Err(Unusable::Decimals {
                configured: token.decimals,
                actual: mint.base.decimals,
            });
        }
        // The associated token program gives every Token-2022 account this extension.
        let is_2022 = account.owner == spl_token_2022_interface::ID;
        let added = is_2022.then_some(ExtensionType::ImmutableOwner);
        let account_size =
            try_calculate_account_len_from_mint_data(&account.data, added.as_slice())
                .map_err(|_| Unusable::UnknownExtension)?;

        if transfer_hook::get_program_id(&mint).is_some() {
            return Err(Unusable::TransferHook);
        }
        let scaling = [ExtensionType::ScaledUiAmount, ExtensionType::InterestBearingConfig];
        if mint.get_extension_types().is_ok_and(|all| all.iter().any(|it| scaling.contains(it))) {
            return Err(Unusable::Scaled);
        }
        if mint.get_extension::<NonTransferable>().is_ok() {
            return Err(Unusable::NonTransferable);
        }
        if mint.get_extension::<PausableConfig>().is_ok_and(|config| config.paused.into()) {
            return Err(Unusable::Paused);
        }
        let fee_until_epoch = match mint.get_extension::<TransferFeeConfig>() {
            // A fee that is only announced counts too: it may start before the transfer lands.
            Ok(fees) if charges(&fees.newer_transfer_fee) => return Err(Unusable::TransferFee),
            Ok(fees) if charges(&fees.older_transfer_fee) => {
                Some(fees.newer_transfer_fee.epoch.into())
            }
            _ => None,
        };
        let freezes_new_accounts = mint
            .get_extension::<DefaultAccountState>()
            .is_ok_and(|default| default.state == AccountState::Frozen as u8);
        Ok(Self { program: account.owner, account_size, freezes_new_accounts, fee_until_epoch })
    }
}

fn charges(fee: &TransferFee) -> bool {
    u16::from(fee.transfer_fee_basis_points) > 0 && u64::from(fee.maximum_fee) > 0
}

impl Unusable {
    pub(crate) fn of(self, token: &Token) -> ToolChainError {
        let (code, hint) = match self {
            Self::Missing | Self::NotAMint | Self::Decimals { .. } => (
                ErrorCode::ConfigValidationError,
                "Pay in another asset, or ask the operator to correct this one's mint and decimals \
                 under `assets`.",
            ),
            _ => (ErrorCode::UnsupportedPayment, "Pay in another asset."),
        };
        let error = ToolChainError::new(code, format!("`{}` cannot be paid: {self}", token.symbol))
            .with_detail("asset", token.symbol.as_str())
            .with_detail("mint", token.mint.to_string())
            .with_detail("reason", self.to_string())
            .with_hint(hint);
        match code {
            ErrorCode::ConfigValidationError => error
                .with_extension(Fix::Hint)
                .with_extension(crate::Misconfigured::Asset(token.symbol.clone())),
            _ => error,
        }
    }
}
