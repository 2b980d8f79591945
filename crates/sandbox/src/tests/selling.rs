//! The seller, with a buyer that knows only what a challenge says.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderValue, Request, Response};
use serde_json::{Value, json};
use solana_compute_budget_interface::ComputeBudgetInstruction as Budget;
use solana_sdk::{
    instruction::AccountMeta,
    message::{VersionedMessage, v0},
    signature::Signature,
    transaction::VersionedTransaction,
};
use spl_associated_token_account_interface::address::get_associated_token_address as account;
use spl_token_interface::instruction::transfer_checked;

use super::*;
use crate::{Seller, Terms};

const NONCE: &str = "00112233445566778899aabbccddeeff";

fn get(seller: &Seller, url: &str, payment: Option<&str>) -> Response<Vec<u8>> {
    let mut request = Request::get(url).body(Vec::new()).unwrap();
    request.headers_mut().extend(payment.map(|it| (Seller::PAYMENT, it.parse().unwrap())));
    seller.respond(&request)
}

fn decode(header: &HeaderValue) -> Value {
    serde_json::from_slice(&BASE64_STANDARD.decode(header).unwrap()).unwrap()
}

fn challenge(response: &Response<Vec<u8>>) -> Value {
    assert_eq!(response.status(), 402);
    decode(&response.headers()["payment-required"])
}

/// A payment before it is signed.
struct Draft {
    offer: Value,
    fee_payer: Pubkey,
    instructions: Vec<Instruction>,
    is_signed: bool,
}

impl Draft {
    fn new(sandbox: &Sandbox, offer: &Value) -> Self {
        let key = |value: &Value| value.as_str().unwrap().parse::<Pubkey>().unwrap();
        let (payer, mint) = (sandbox.keypair().pubkey(), key(&offer["asset"]));
        let (from, to) = (account(&payer, &mint), account(&key(&offer["payTo"]), &mint));
        let units = offer["amount"].as_str().unwrap().parse().unwrap();
        let instructions = vec![
            Budget::set_compute_unit_limit(40_000),
            Budget::set_compute_unit_price(1),
            transfer_checked(&spl_token_interface::ID, &from, &mint, &to, &payer, &[], units, 6)
                .unwrap(),
            memo(offer["extra"]["memo"].as_str().unwrap_or(NONCE)),
        ];
        let fee_payer = key(&offer["extra"]["feePayer"]);
        Self { offer: offer.clone(), fee_payer, instructions, is_signed: true }
    }

    async fn header(self, sandbox: &Sandbox) -> String {
        let blockhash = sandbox.client().get_latest_blockhash().await.unwrap();
        let message = v0::Message::try_compile(&self.fee_payer, &self.instructions, &[], blockhash);
        let message = VersionedMessage::V0(message.unwrap());
        let ours = self.is_signed.then(|| sandbox.keypair().sign_message(&message.serialize()));
        let signatures = vec![Signature::default(), ours.unwrap_or_default()];
        let bytes = bincode::serialize(&VersionedTransaction { signatures, message }).unwrap();
        let payload = json!({ "transaction": BASE64_STANDARD.encode(bytes) });
        let payment = json!({ "x402Version": 2, "accepted": self.offer, "payload": payload });
        BASE64_STANDARD.encode(payment.to_string())
    }
}

#[tokio::test]
async fn sells_what_its_index_lists_once_for_each_payment() {
    let sandbox = still();
    let seller = Seller::new(&sandbox).unwrap();
    let takings = || sandbox.token_balance(&seller.address(), &sandbox.usdc_mint()).unwrap();
    let index: Value = serde_json::from_slice(get(&seller, "/", None).body()).unwrap();
    let mut sold = Vec::new();
    for good in index["goods"].as_array().unwrap().iter().filter(|it| it["protocol"] == "x402") {
        let (url, before) = (good["url"].as_str().unwrap(), takings());
        let offer = &challenge(&get(&seller, url, None))["accepts"][0];
        let payment = Draft::new(&sandbox, offer).header(&sandbox).await;

        let response = get(&seller, url, Some(&payment));
        assert_eq!(response.headers()["content-type"], good["content_type"].as_str().unwrap());
        let receipt = decode(&response.headers()[Seller::RECEIPT]);
        let id = receipt["transaction"].as_str().unwrap().parse().unwrap();
        assert_eq!(sandbox.client().get_signature_status(&id).await.unwrap(), Some(Ok(())));

        let again = challenge(&get(&seller, url, Some(&payment)));
        assert!(again["error"].as_str().unwrap().contains("already been processed"), "{again}");
        sold.push(((good["price"].as_str().unwrap(), takings() - before), response.into_body()));
    }

    let (prices, bodies): (Vec<_>, Vec<_>) = sold.into_iter().unzip();
    assert_eq!(prices, [("0.01 USDC", 10_000), ("0.05 USDC", 50_000), ("0.02 USDC", 20_000)]);
    assert_eq!(serde_json::from_slice::<Value>(&bodies[0]).unwrap()["days"][2]["day"], 3);
    assert!(str::from_utf8(&bodies[1]).unwrap().len() > 64 * 1024);
    assert!(str::from_utf8(&bodies[2]).is_err());
    assert_eq!(bodies[2][2..6], u32::try_from(bodies[2].len()).unwrap().to_le_bytes());
    assert_eq!(sandbox.balance(&sandbox.keypair().pubkey()).unwrap(), 100 * SOL);
    assert_eq!(Seller::new(&sandbox).unwrap().address(), seller.address());
    assert_eq!(takings(), 80_000);
}

#[tokio::test]
async fn signs_nothing_but_the_exact_payment() {
    type Change = fn(&mut Draft);
    let cases: [(Change, &str); 15] = [
        (|it| it.offer["note"] = json!(1), "another offer"),
        (|it| it.fee_payer = FRIEND, "another fee payer"),
        (|it| it.is_signed = false, "not signed"),
        (|it| it.instructions.push(memo("more")), "four instructions"),
        (|it| it.instructions.swap(0, 1), "compute limit"),
        (|it| it.instructions[0] = Budget::set_compute_unit_limit(400_001), "compute limit"),
        (|it| it.instructions[1] = Budget::set_compute_unit_price(5_000_001), "compute price"),
        (|it| it.instructions[2].program_id = FRIEND, "token transfer"),
        (|it| it.instructions[2].accounts[1].pubkey = FRIEND, "another token"),
        (|it| it.instructions[2].accounts[2].pubkey = FRIEND, "another account"),
        (|it| it.instructions[2].data[1] ^= 1, "another amount"),
        (|it| it.instructions[2].accounts[0].pubkey = it.fee_payer, "gives the fee payer"),
        (|it| it.instructions[3].accounts.push(AccountMeta::new(FRIEND, false)), "no accounts"),
        (|it| it.instructions[3].program_id = FRIEND, "a memo"),
        (|it| it.instructions[3] = memo("order 8"), "another memo"),
    ];
    let sandbox = still();
    let (seller, terms) = (Seller::new(&sandbox).unwrap(), Terms::new(5).with_memo("order 7"));
    for (change, says) in cases {
        let mut draft = Draft::new(&sandbox, &seller.offer(&terms));
        change(&mut draft);
        let refusal = seller.accept(&terms, draft.header(&sandbox).await).unwrap_err();
        assert!(refusal.to_string().contains(says), "{says}: {refusal}");
    }
    let payment = Draft::new(&sandbox, &seller.offer(&terms)).header(&sandbox).await;
    let payment = seller.accept(&terms, payment).unwrap();
    assert_eq!(sandbox.transaction_count().unwrap(), 0);
    sandbox.skip_blocks(152).unwrap();
    assert!(seller.settle(&payment).unwrap_err().to_string().contains("Blockhash not found"));
}

#[test]
fn answers_a_stray_request_clearly() {
    let seller = Seller::new(&still()).unwrap();
    assert_eq!(get(&seller, "/nothing", None).status(), 404);
    let post = Request::post("/forecast").body(Vec::new()).unwrap();
    assert_eq!(seller.respond(&post).status(), 405);
    let error = &challenge(&get(&seller, "/forecast?days=3", Some("?")))["error"];
    assert_eq!(error, "The payment is not JSON in base64");
}
