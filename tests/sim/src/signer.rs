//! The wallet's key, behind a service that can fail.

use std::sync::Arc;

use async_trait::async_trait;
use errors_core::{ErrorCode, Result, ToolChainError};
use ledger::TxSignature;
use tokio::time::sleep;
use wallet::{Keypair, Pubkey, Signature, Signer};

use crate::faults::Fault;
use crate::process::Life;

pub(crate) struct FaultySigner {
    pub(crate) life: Arc<Life>,
    pub(crate) key: Keypair,
}

#[async_trait]
impl Signer for FaultySigner {
    fn address(&self) -> Pubkey {
        self.key.address()
    }

    async fn sign(&self, message: &[u8]) -> Result<Signature> {
        let (life, world) = (&self.life, &self.life.world);
        life.hang_if_dead().await;
        let faults = [Fault::SignerFails, Fault::SignerSlow, Fault::BadSignature];
        let fault = world.first_of(&faults, life);
        let longest = if fault == Some(Fault::SignerSlow) { 30_000 } else { 20 };
        sleep(world.dice.millis(0..=longest)).await;
        life.hang_if_dead().await;
        match fault {
            Some(Fault::SignerFails) => {
                Err(ToolChainError::new(ErrorCode::SignatureFailed, "The signer is out of order"))
            }
            Some(Fault::BadSignature) => self.key.sign(b"another message").await,
            _ => self.key.sign(message).await.inspect(|signature| self.note(signature)),
        }
    }
}

impl FaultySigner {
    /// Equal bytes may be signed several times. The time that counts is the one that was stored.
    fn note(&self, signature: &Signature) {
        let (world, signature) = (&self.life.world, TxSignature::new(signature.to_string()));
        if self.life.machine.ledger.signed_bytes(&signature).is_err() {
            match self.life.ledger_time() {
                Ok(at) => world.record.lock().note_signing(signature, at),
                Err(error) => world.fail(error),
            }
        }
    }
}
