//! Where the wallet's key is kept.

use std::path::{Path, PathBuf};

use errors_core::Result;
use wallet::{Pubkey, RemoteKey};

use super::Settings;

pub const SIGNER_SCHEME: &str = "hsm://";

/// What `wallet` names.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum WalletPlace {
    File(PathBuf),
    /// An entry of `signers`.
    Signer(String),
}

/// The entry of `signers` that `wallet` names. Nothing has been loaded or contacted.
pub struct ChosenSigner {
    /// `hsm://NAME`.
    pub service: String,
    /// `None` without the secret, so that no made-up PIN can count towards locking an HSM.
    pub(super) key: Option<RemoteKey>,
    /// The address that the operator says the key has.
    pub address: Option<Pubkey>,
    /// Which key this is, whatever the entry is called. The state folder keeps its address by this.
    pub(crate) identity: PathBuf,
    /// What to use it does, for the operator who is asked to trust it.
    pub conduct: String,
    pub ca_file: Option<PathBuf>,
    /// The PIN, or Vault's token.
    pub(super) secret: Option<String>,
}

impl ChosenSigner {
    pub fn key(&self) -> Result<&RemoteKey> {
        let reason = "the environment variable with its PIN or token is not set";
        self.key.as_ref().ok_or_else(|| wallet::signature_failed(&self.service, reason, false))
    }
}

impl Settings {
    pub fn key_file(&self) -> Option<&Path> {
        match &self.wallet.as_ref()?.value {
            WalletPlace::File(file) => Some(file),
            WalletPlace::Signer(_) => None,
        }
    }

    /// The wallet's address, as far as it is known without the key. It blocks.
    pub fn known_address(&self) -> Result<Option<Pubkey>> {
        match (self.signer.as_ref().map(|signer| &signer.value), self.key_file()) {
            (Some(ChosenSigner { address: Some(address), .. }), _) => Ok(Some(*address)),
            (Some(signer), _) => self.state.remembered_address(&signer.identity),
            (None, Some(file)) => self.state.remembered_address(file),
            (None, None) => Ok(None),
        }
    }

    /// Whether the file spells out a password, a PIN, a token or a webhook's secret.
    pub fn spells_out_secret(&self) -> bool {
        if self.config["ledger"].as_str().is_some_and(super::values::spells_out_password) {
            return true;
        }
        if super::hooks::spells_out_secret(&self.config) {
            return true;
        }
        let mut signers = self.config["signers"].as_object().into_iter().flatten();
        signers.any(|(_, signer)| {
            let secret = if signer.get("pin").is_none() { "token" } else { "pin" };
            !signer[secret].as_str().is_some_and(super::variables::is_one_variable)
        })
    }
}
