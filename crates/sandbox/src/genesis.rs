//! What is fixed when a sandbox is created.

use solana_sdk::{
    hash::{Hash, hashv},
    pubkey::Pubkey,
    signature::Keypair,
};

use crate::blocks::Height;

/// Devnet's address, so that one asset table serves every network without real money.
pub(crate) const USDC_MINT: Pubkey =
    Pubkey::from_str_const("4zMMC9srt5Ri5X14GAgXhaHii3GnPAEERYPJgZJDncDU");

/// A cluster's identity. Its keys and hashes all derive from `seed`.
#[derive(Clone, Copy)]
pub(crate) struct Genesis {
    pub(crate) seed: [u8; 32],
    /// The length of a block; at least 1.
    pub(crate) block_ms: u64,
}

impl Genesis {
    pub(crate) fn hash(&self) -> Hash {
        self.derive(b"genesis")
    }

    pub(crate) fn wallet(&self) -> Keypair {
        Keypair::new_from_array(self.derive(b"wallet").to_bytes())
    }

    pub(crate) fn faucet(&self) -> Keypair {
        Keypair::new_from_array(self.derive(b"faucet").to_bytes())
    }

    pub(crate) fn seller(&self) -> Keypair {
        Keypair::new_from_array(self.derive(b"seller").to_bytes())
    }

    /// Pays the fees of the seller's customers.
    pub(crate) fn fee_payer(&self) -> Keypair {
        Keypair::new_from_array(self.derive(b"fee payer").to_bytes())
    }

    /// A block's hash ends in its height, so no queue of recent hashes needs keeping.
    pub(crate) fn blockhash(&self, height: Height) -> Hash {
        let height = height.0.to_be_bytes();
        let mut bytes = hashv(&[self.hash().as_ref(), &height]).to_bytes();
        bytes[24..].copy_from_slice(&height);
        Hash::new_from_array(bytes)
    }

    /// The block that has this hash, if it is one of this cluster's.
    pub(crate) fn height_of(&self, blockhash: &Hash) -> Option<Height> {
        let height = Height(u64::from_be_bytes(*blockhash.to_bytes().last_chunk()?));
        (self.blockhash(height) == *blockhash).then_some(height)
    }

    fn derive(&self, purpose: &[u8]) -> Hash {
        hashv(&[purpose, &self.seed])
    }
}
