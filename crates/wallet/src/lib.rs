//! Builds, signs and sends Solana transfers, and reads what became of them.
//!
//! A payment goes through these steps. The caller stores the signed bytes between the third and
//! the fourth, because nothing that can move money leaves the process before [`Cluster::send`].
//!
//! 1. [`Cluster::quote`] checks the recipient and prices the transfer.
//! 2. [`Cluster::prepare`] builds the transaction and simulates it, unsigned.
//! 3. [`Unsigned::sign`] has a [`Signer`] sign it.
//! 4. [`Cluster::send`] submits the bytes, and may be repeated freely.
//! 5. [`Cluster::outcome`] tells whether they landed, still may, or never will.
//!
//! A quote that is given [sequence accounts](Quote::with_sequence) makes transactions of which the
//! cluster lets only one succeed, and whose outcome needs no node's history.
//!
//! When another party pays the fee, as in x402, the second step is
//! [`Cluster::prepare_purchase`] and the fourth is that party's.
//!
//! The crate reads only tokio's clock and draws no random numbers, but for the pauses of a
//! [`RemoteKey`] and the name of a key file's draft, so it runs unchanged on a paused runtime.
//!
//! ```
//! use wallet::{Cluster, Commitment, Endpoint, TxOutcome, Keypair, Network, Signer, Transfer};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> anyhow::Result<()> {
//! let sandbox = sandbox::Sandbox::in_memory()?;
//! let endpoint = Endpoint::custom("sandbox", "sandbox://local", sandbox.clone());
//! let cluster = Cluster::new(Network::Sandbox, [endpoint], Commitment::Confirmed);
//! let (key, friend) = (sandbox.keypair(), Keypair::new().address());
//!
//! let quote = cluster.quote(key.address(), &Transfer::new(None, 100_000_000, friend)).await?;
//! let signed = cluster.prepare(&quote, "payment-1").await?.sign(&key).await?;
//! cluster.send(signed.bytes()).await?;
//!
//! sandbox.skip_blocks(1)?;
//! assert!(matches!(cluster.outcome(signed.sent()).await?, TxOutcome::Settled { .. }));
//! assert_eq!(cluster.balances(friend, &[]).await?.lamports, 100_000_000);
//! # Ok(())
//! # }
//! ```

mod accounts;
mod allowance;
mod associated;
mod balance_proof;
mod balances;
mod clock;
mod cluster;
mod execution;
mod faucet;
mod fees;
mod finality;
mod finding;
mod funds;
mod health;
mod inquiry;
mod key_file;
mod label;
mod landed;
mod listing;
mod lookup;
mod mentions;
mod mint;
mod misconfigured;
mod network;
mod new_key;
mod observations;
mod outcome;
mod prepare;
mod proof;
mod purchase;
mod quote;
mod receipt;
mod recipient;
mod reclaim;
mod remote;
mod rpc;
mod scan;
mod send;
mod sequence;
mod sequence_proof;
mod signer;
mod status;
mod status_poller;
mod statuses;
#[cfg(test)]
mod tests;
mod token;
mod trace;
mod transaction;
mod transfer;
mod treasury;

pub use resilience::BreakerState;
pub use solana_client::rpc_sender::RpcSender;
pub use solana_sdk::hash::Hash;
pub use solana_sdk::pubkey::Pubkey;
pub use solana_sdk::signature::{Keypair, Signature};

pub use allowance::Allowance;
pub use balances::Balances;
pub use cluster::Cluster;
pub use finality::Finality;
pub use health::{Health, Vitals};
pub use key_file::KeyFile;
pub use label::charge_tag;
pub use landed::{Landed, Movement};
pub use lookup::{Lookup, NotGiven, Reach};
pub use mentions::Mention;
pub use misconfigured::Misconfigured;
pub use network::Network;
pub use outcome::{Balance, Indeterminate, Sent, TxOutcome, Watch};
pub use purchase::{Layout, is_id_of};
pub use quote::Quote;
pub use receipt::Receipt;
pub use recipient::EXAMPLE_RECIPIENT;
pub use reclaim::{RECLAIM_MEMO, RECLAIMED_AT_ONCE};
pub use remote::{Pkcs11Key, RemoteKey, RemoteSigner, VaultKey};
pub use rpc::{Endpoint, Via};
pub use sequence::{Sequence, SequenceAccount, SequenceMoved};
pub use signer::{Signer, signature_failed, verified};
pub use status::{Commitment, Level, Status};
pub use token::Token;
pub use transaction::{Signed, Unsigned};
pub use transfer::Transfer;
pub use treasury::Approval;
