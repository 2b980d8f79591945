//! The sandbox's answers beside those of a real validator, which `cargo xtask interop` starts.

use std::env;
use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use solana_client::nonblocking::rpc_client::RpcClient;
use solana_client::rpc_request::RpcRequest::{self, *};
use solana_commitment_config::CommitmentConfig;
use solana_sdk::signature::{Keypair, Signature};
use solana_system_interface::instruction::transfer;
use spl_associated_token_account_interface::address::get_associated_token_address;
use spl_memo_interface::instruction::build_memo;
use spl_token_interface::instruction::transfer_checked;

use super::*;
use crate::Sandbox;

const SOL: u64 = 1_000_000_000;
/// The fields whose values must be equal. Of all others, the type must be.
const EQUAL: [&str; 12] = [
    "amount",
    "code",
    "data",
    "decimals",
    "err",
    "executable",
    "fee",
    "memo",
    "mint",
    "owner",
    "rent",
    "space",
];
/// These must agree to one part in a hundred, for the two have different builds of the Token program.
const CLOSE: [&str; 2] = ["computeUnitsConsumed", "unitsConsumed"];

/// One cluster's answers, each under the name of its question.
struct Answers<'a> {
    client: &'a RpcClient,
    given: Vec<(String, Value)>,
}

impl Answers<'_> {
    async fn ask(&mut self, method: RpcRequest, params: Value) -> Value {
        let answer =
            self.client.send(method, params).await.unwrap_or_else(|error| match *error.kind {
                ClientErrorKind::RpcError(RpcError::RpcResponseError { code, .. }) => {
                    json!({"code": code})
                }
                other => panic!("{method}: {other}"),
            });
        self.given.push((format!("{method} (question {})", self.given.len()), answer.clone()));
        answer
    }
}

async fn answers(client: &RpcClient, key: &Keypair, mint: Pubkey) -> Vec<(String, Value)> {
    let (wallet, confirmed) =
        (key.pubkey(), json!({"commitment": "confirmed", "encoding": "base64"}));
    let tokens = get_associated_token_address(&wallet, &mint);
    let [ours, tokens_text] = [wallet, tokens].map(|address| address.to_string());
    let mut all = Answers { client, given: Vec::new() };

    for method in [GetGenesisHash, GetHealth, GetVersion, GetFirstAvailableBlock, MinimumLedgerSlot]
    {
        all.ask(method, Value::Null).await;
    }
    for method in [GetSlot, GetBlockHeight, GetEpochInfo, GetLatestBlockhash] {
        all.ask(method, json!([confirmed])).await;
    }
    all.ask(GetSlot, json!([{"minContextSlot": u32::MAX}])).await;
    let blockhash = client.get_latest_blockhash().await.unwrap();
    all.ask(IsBlockhashValid, json!([blockhash.to_string(), confirmed])).await;
    all.ask(GetBalance, json!([ours, confirmed])).await;
    all.ask(GetAccountInfo, json!([tokens_text, confirmed])).await;
    let absent = Pubkey::new_from_array([9; 32]);
    all.ask(GetMultipleAccounts, json!([[ours, tokens_text, absent.to_string()], confirmed])).await;
    all.ask(GetMultipleAccounts, json!([vec![&ours; 101], confirmed])).await;
    all.ask(GetTokenAccountBalance, json!([tokens_text, confirmed])).await;
    all.ask(GetTokenAccountBalance, json!([ours, confirmed])).await;
    for size in [0, 165] {
        let rent = client.get_minimum_balance_for_rent_exemption(size).await.unwrap();
        all.given.push((format!("the rent of {size} bytes"), json!({"rent": rent})));
    }

    let signed = |lamports, blockhash| {
        let instructions = [
            build_memo(&spl_memo_interface::v3::ID, &[b'm'; 32], &[]),
            transfer(&wallet, &absent, lamports),
            transfer_checked(&spl_token_interface::ID, &tokens, &mint, &tokens, &wallet, &[], 1, 6)
                .unwrap(),
        ];
        let signed =
            Transaction::new_signed_with_payer(&instructions, Some(&wallet), &[key], blockhash);
        BASE64_STANDARD.encode(bincode::serialize(&signed).unwrap())
    };
    let unknown = solana_sdk::hash::Hash::new_from_array([9; 32]);
    let checked = json!({"encoding": "base64", "preflightCommitment": "confirmed"});
    let unchecked = json!({"encoding": "base64", "skipPreflight": true});
    for (lamports, blockhash) in [(SOL, blockhash), (1_000 * SOL, blockhash), (SOL, unknown)] {
        all.ask(SimulateTransaction, json!([signed(lamports, blockhash), confirmed])).await;
    }
    all.ask(SendTransaction, json!([signed(1_000 * SOL, blockhash), checked])).await;
    for lamports in [SOL, 1_000 * SOL] {
        let id = all.ask(SendTransaction, json!([signed(lamports, blockhash), unchecked])).await;
        let signature: Signature = id.as_str().unwrap().parse().unwrap();
        let finalized = CommitmentConfig::finalized();
        while client
            .get_signature_status_with_commitment(&signature, finalized)
            .await
            .unwrap()
            .is_none()
        {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
        let config = json!({"encoding": "base64", "maxSupportedTransactionVersion": 1});
        all.ask(GetTransaction, json!([id, config])).await;
        all.ask(GetSignatureStatuses, json!([[id, Signature::from([9; 64]).to_string()]])).await;
        all.ask(GetSignaturesForAddress, json!([ours, {"limit": 1}])).await;
    }
    all.ask(GetRecentPrioritizationFees, json!([[ours]])).await;
    all.given
}

/// Where `ours` has something that `real` does not. It may leave a field out, or have it as null.
fn differences(path: &str, ours: &Value, real: &Value) -> Vec<String> {
    let field = path.rsplit('.').next().unwrap();
    let is_same = match (ours, real) {
        _ if EQUAL.contains(&field) => ours == real,
        _ if CLOSE.contains(&field) => {
            let [ours, real] = [ours, real].map(|units| units.as_u64().unwrap());
            ours.abs_diff(real) <= real / 100
        }
        (Value::Object(ours), Value::Object(_)) => {
            let each = ours
                .iter()
                .map(|(name, it)| differences(&format!("{path}.{name}"), it, &real[name]));
            return each.flatten().collect();
        }
        (Value::Array(ours), Value::Array(real)) => {
            return ours
                .iter()
                .zip(real)
                .flat_map(|(ours, real)| differences(path, ours, real))
                .collect();
        }
        (Value::Null, _) => path.contains('.'),
        _ => std::mem::discriminant(ours) == std::mem::discriminant(real),
    };
    Vec::from_iter((!is_same).then(|| format!("{path}: {ours}, and not {real}")))
}

#[tokio::test]
#[ignore = "needs an Agave validator"]
async fn each_method_is_answered_as_agave_answers_it() {
    let bytes: Vec<u8> = serde_json::from_str(&env::var("BURSAR_TEST_KEY").unwrap()).unwrap();
    let (key, sandbox) = (Keypair::try_from(&bytes[..]).unwrap(), Sandbox::in_memory().unwrap());
    let url = env::var("BURSAR_TEST_RPC_URL").unwrap();
    let (agave, mint) =
        (RpcClient::new_with_commitment(url, CommitmentConfig::confirmed()), sandbox.usdc_mint());
    let tokens = get_associated_token_address(&key.pubkey(), &mint);
    sandbox.airdrop(&key.pubkey(), agave.get_balance(&key.pubkey()).await.unwrap()).unwrap();
    sandbox.set_account(&tokens, &agave.get_account(&tokens).await.unwrap()).unwrap();

    let client = sandbox.client();
    let (ours, real) = tokio::join!(answers(&client, &key, mint), answers(&agave, &key, mint));

    let pairs = ours.iter().zip(&real);
    let found =
        Vec::from_iter(pairs.flat_map(|((name, ours), (_, real))| differences(name, ours, real)));
    assert_eq!(found, [""; 0]);
}
