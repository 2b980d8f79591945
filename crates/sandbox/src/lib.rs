//! A private Solana cluster, for trying payments with no network and no real money.
//!
//! A [`Sandbox`] is an [`RpcSender`](solana_client::rpc_sender::RpcSender), so code under test
//! builds, signs and sends the same bytes through the same `RpcClient` as in production, and the
//! real System and SPL programs execute them. It starts with a wallet that holds 100 SOL and
//! 50000 USDC, and a [`Seller`] has things to buy with them.
//!
//! [`Sandbox::open`] keeps the cluster in a folder, where it survives restarts and is shared by
//! processes. [`Sandbox::in_memory`] starts no threads, and is deterministic once [`Options`]
//! gives it a seed and a clock.
//!
//! ```
//! use sandbox::Sandbox;
//! use solana_sdk::{pubkey::Pubkey, signer::Signer, transaction::Transaction};
//! use solana_system_interface::instruction::transfer;
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> anyhow::Result<()> {
//! let sandbox = Sandbox::in_memory()?;
//! let (client, wallet, friend) = (sandbox.client(), sandbox.keypair(), Pubkey::new_unique());
//!
//! let payment = Transaction::new_signed_with_payer(
//!     &[transfer(&wallet.pubkey(), &friend, 100_000_000)],
//!     Some(&wallet.pubkey()),
//!     &[&wallet],
//!     client.get_latest_blockhash().await?,
//! );
//! client.send_transaction(&payment).await?;
//!
//! assert_eq!(client.get_balance(&friend).await?, 100_000_000);
//! assert!(client.send_transaction(&payment).await.is_err(), "a message lands once");
//! # Ok(())
//! # }
//! ```

mod bank;
mod blocks;
mod database;
mod endowment;
mod error;
mod executor;
mod format;
mod genesis;
mod handle;
mod lock;
mod options;
mod rpc;
mod seller;
mod setup;
mod store;
#[cfg(test)]
mod tests;
mod threads;
mod token;

pub use error::SandboxError;
pub use executor::Executor;
pub use handle::Sandbox;
pub use lock::ExclusiveLock;
pub use options::Options;
pub use seller::{Payment, Refusal, Seller, Terms};
pub use token::TokenProgram;
