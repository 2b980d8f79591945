//! A company's payouts: batches, memos, a treasury, statements, a new key and recurring payments.

mod batches;
mod importing;
mod memos;
mod rotation;
mod series;
mod statements;
mod treasury;

use std::fs;

use sandbox::Sandbox;
use serde_json::{Value, json};
use solana_sdk::instruction::Instruction;
use solana_sdk::pubkey::Pubkey;
use solana_sdk::signature::{Keypair, Signer};
use solana_sdk::transaction::Transaction;
use tests::{Answer, Json, Output, Project, Upstream, payment, stranger};

const USDC: u64 = 1_000_000;
const SOL: u64 = 1_000_000_000;
/// Above 100 USDC a payment needs `ops`.
const POLICY: &str = "limits:
  - {name: budget, max: 500 USDC, window: 24h}
  - {max: 200 USDC}
  - {max: 2 SOL, window: 24h}
approvals: [{above: 100 USDC, approvers: [ops]}]
";

/// A project with a key file of its own, on a node that passes for devnet.
struct Company {
    project: Project,
    sandbox: Sandbox,
    node: Upstream,
    wallet: Pubkey,
}

impl Company {
    /// Its wallet has 1 SOL and 1,000 USDC.
    fn under(policy: &str) -> Self {
        let sandbox = Sandbox::in_memory().unwrap();
        let (project, node) =
            (Project::with_policy(policy), crate::node::serving(&sandbox, "devnet"));
        let mut company = Self { project, sandbox, node, wallet: Pubkey::default() };
        company.wallet = company.new_key("old.json").pubkey();
        company.sandbox.airdrop(&company.wallet, SOL).unwrap();
        company.fund(company.wallet, 1000 * USDC);
        company.configure("");
        company
    }

    fn configure(&self, more: &str) {
        let (key, node) = (self.project.path("home/old.json"), self.node.address());
        let config = format!(
            "network: devnet\nwallet: {}\nrpc: [{{url: \"http://{node}\"}}]\n{more}\n",
            key.display()
        );
        self.project.configure("bursar.yaml", &config);
    }

    fn new_key(&self, name: &str) -> Keypair {
        let key = Keypair::new();
        self.project.write(&format!("home/{name}"), json!(key.to_bytes().to_vec()).to_string());
        key
    }

    fn fund(&self, owner: Pubkey, units: u64) -> Pubkey {
        self.sandbox.fund_token_account(&owner, &self.sandbox.usdc_mint(), units).unwrap()
    }

    /// A wallet that has an account for USDC.
    fn payee(&self) -> Pubkey {
        let payee = stranger();
        self.fund(payee, 0);
        payee
    }

    fn usdc(&self, owner: Pubkey) -> u64 {
        self.sandbox.token_balance(&owner, &self.sandbox.usdc_mint()).unwrap()
    }

    fn transactions(&self) -> u64 {
        self.sandbox.transaction_count().unwrap()
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.project.bursar().run(arguments)
    }

    #[track_caller]
    fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.run(&[arguments, &["--json"]].concat()).exits(0).stdout).unwrap()
    }

    #[track_caller]
    fn pay(&self, arguments: Value) -> Answer {
        self.project.call("x402_pay", arguments)
    }

    fn lose_state(&self) {
        fs::remove_dir_all(self.project.path("state")).unwrap();
    }

    /// Has `key` sign and pay for a transaction, and gives its signature.
    fn send(&self, key: &Keypair, instruction: Instruction) -> String {
        let client = self.sandbox.client();
        self.sandbox.airdrop(&key.pubkey(), SOL).unwrap();
        let sent = futures::executor::block_on(async {
            let blockhash = client.get_latest_blockhash().await?;
            let signed = Transaction::new_signed_with_payer(
                &[instruction],
                Some(&key.pubkey()),
                &[key],
                blockhash,
            );
            client.send_transaction(&signed).await
        });
        sent.unwrap().to_string()
    }

    /// Sends `units` of the USDC that `from` has to the wallet.
    fn receive(&self, from: &Keypair, units: u64) -> String {
        let (source, ours, mint) =
            (self.fund(from.pubkey(), 0), self.fund(self.wallet, 0), self.sandbox.usdc_mint());
        let program = sandbox::TokenProgram::Token.id();
        let transfer = spl_token_2022_interface::instruction::transfer_checked(
            &program,
            &source,
            &mint,
            &ours,
            &from.pubkey(),
            &[],
            units,
            6,
        );
        self.send(from, transfer.unwrap())
    }
}

fn row(amount: &str, recipient: impl ToString, reference: &str) -> Value {
    json!({"amount": amount, "recipient": recipient.to_string(), "reference": reference})
}
