//! Everything here goes through the real `RpcClient`.

mod agave;
mod reading;
mod selling;
mod sending;
mod storage;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use solana_client::{
    client_error::{ClientError, ClientErrorKind},
    rpc_config::RpcSendTransactionConfig,
    rpc_request::RpcError,
};
use solana_sdk::{
    instruction::Instruction,
    pubkey::Pubkey,
    signer::Signer,
    transaction::{Transaction, TransactionError},
};

use crate::{Options, Sandbox};

const SOL: u64 = 1_000_000_000;
const FEE: u64 = 5000;
const FRIEND: Pubkey = Pubkey::new_from_array([7; 32]);

/// A clock that moves only when it is set.
#[derive(Clone, Default)]
struct Dial(Arc<AtomicU64>);

impl Dial {
    fn set(&self, ms: u64) {
        self.0.store(ms, Ordering::SeqCst);
    }

    fn options(&self) -> Options {
        let dial = self.clone();
        Sandbox::options().clock(move || dial.0.load(Ordering::SeqCst))
    }
}

fn still() -> Sandbox {
    Dial::default().options().in_memory().unwrap()
}

fn pay(sandbox: &Sandbox, lamports: u64) -> Instruction {
    solana_system_interface::instruction::transfer(&sandbox.keypair().pubkey(), &FRIEND, lamports)
}

fn memo(text: &str) -> Instruction {
    spl_memo_interface::instruction::build_memo(&spl_memo_interface::v3::ID, text.as_ref(), &[])
}

async fn sign(sandbox: &Sandbox, instructions: &[Instruction]) -> Transaction {
    let wallet = sandbox.keypair();
    let blockhash = sandbox.client().get_latest_blockhash().await.unwrap();
    Transaction::new_signed_with_payer(instructions, Some(&wallet.pubkey()), &[&wallet], blockhash)
}

/// Sends with preflight, and gives the reason if that refuses it.
async fn send(sandbox: &Sandbox, transaction: &Transaction) -> Result<(), TransactionError> {
    let sent = sandbox.client().send_transaction(transaction).await;
    sent.map(drop).map_err(|error| {
        assert_eq!(code(&error), -32002, "{error}");
        error.get_transaction_error().unwrap()
    })
}

/// Sends without preflight, and gives the status if it landed.
async fn force(
    sandbox: &Sandbox,
    transaction: &Transaction,
) -> Option<Result<(), TransactionError>> {
    let (client, config) = (sandbox.client(), RpcSendTransactionConfig::default());
    let config = RpcSendTransactionConfig { skip_preflight: true, ..config };
    let signature = client.send_transaction_with_config(transaction, config).await.unwrap();
    client.get_signature_status(&signature).await.unwrap()
}

fn code(error: &ClientError) -> i64 {
    match error.kind() {
        ClientErrorKind::RpcError(RpcError::RpcResponseError { code, .. }) => *code,
        other => panic!("not an RPC error: {other}"),
    }
}
