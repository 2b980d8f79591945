//! Whatever holds the wallet's key.

use async_trait::async_trait;
use errors_core::Result;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::{Keypair, Signature};

/// Signs transaction messages for one address.
#[async_trait]
pub trait Signer: Send + Sync {
    /// The address that pays.
    fn address(&self) -> Pubkey;

    /// Signs `message` with Ed25519. The caller verifies the result.
    async fn sign(&self, message: &[u8]) -> Result<Signature>;

    /// What errors call this signer, in `signing_service`.
    fn service(&self) -> &str {
        "local"
    }
}

#[async_trait]
impl Signer for Keypair {
    fn address(&self) -> Pubkey {
        solana_sdk::signer::Signer::pubkey(self)
    }

    async fn sign(&self, message: &[u8]) -> Result<Signature> {
        Ok(solana_sdk::signer::Signer::sign_message(self, message))
    }
}
