//! Payments for agents: the driver of the ledger's state machine, and the `x402_*` tools.
//!
//! The ledger decides and the cluster testifies. Nothing is signed that the ledger has not allowed
//! and held, nothing is sent that it has not stored, and only the cluster's evidence ends a payment
//! that was signed. The tools are built-in manifests that resolve to the `payment` primitive.
//!
//! ```
//! use std::sync::Arc;
//!
//! use chain_exec::{Caller, Toolbox};
//! use ledger::{Ledger, Owner, SystemClock};
//! use payments::{Fixed, Payments};
//! use policy::{Address, Assets, Policy};
//! use serde_json::json;
//! use wallet::{Cluster, Commitment, Endpoint, Network, Signer};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let sandbox = sandbox::Sandbox::in_memory()?;
//! let signer = Arc::new(sandbox.keypair());
//! let owner = Owner::new("sandbox", Address::from_bytes(signer.address().to_bytes()));
//! let ledger = Ledger::in_memory(owner, Arc::new(SystemClock))?;
//! let endpoint = Endpoint::custom("sandbox", "sandbox", sandbox);
//! let cluster = Cluster::new(Network::Sandbox, [endpoint], Commitment::Confirmed);
//! let assets = Assets::default();
//! let policy = Policy::parse("policy.yaml", "limits: [{max: 1 SOL}]", &assets)?;
//!
//! let payments = Payments::new(Arc::new(Fixed::new(assets, policy, ledger, cluster, signer)));
//! let toolbox = payments.install(Toolbox::builder()).build();
//!
//! let recipient = "SandboxVendor111111111111111111111111111111";
//! let arguments = json!({"amount": "0.1 SOL", "recipient": recipient, "idempotency_key": "one"});
//! let session = toolbox.call("x402_pay", arguments, Caller::new("buyer")).await?;
//! assert_eq!(session["status"], "settled");
//! # Ok(())
//! # }
//! ```

pub mod advice;
mod async_ledger;
pub mod claims;
mod current_policy;
mod deadline;
mod driver;
mod error_tally;
mod evidence;
mod fee_check;
mod finality;
mod history;
mod history_check;
mod hosts;
mod in_flight;
mod journal;
mod operator;
mod payments;
mod reconciler;
mod resources;
mod scheme;
mod sequence;
mod tools;
mod transfer;
mod transport;

pub use history::LedgerBehind;
pub use operator::{
    ApprovalRequest, AssetStatement, Comparison, Entry, Export, Figure, Flows, Format, Operator,
    Prerequisite, PurchaseEntry, Queue, Reclaimed, Recovery, Rotated, Rotation, RotationPlan,
    Selection, Statement, StatementLine, Step, Subtotal, Timeline,
};
pub use payments::Payments;
pub use reconciler::{Pass, Reconciler};
pub use resources::{Fixed, Resources};
#[doc(hidden)]
pub use transfer::{allowances, holdings, pubkey, token};

#[cfg(test)]
mod tests;
