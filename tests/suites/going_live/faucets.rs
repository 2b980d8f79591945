//! `wallet airdrop` against a stand-in for a public network.

use sandbox::Sandbox;
use serde_json::{Value, json};
use solana_client::rpc_request::RpcRequest::RequestAirdrop;
use solana_sdk::pubkey::Pubkey;
use tests::{Json, Project, Reply, RpcCall, Upstream, stranger};

use super::{ONE_SOL, address_in, printed};
use crate::node;

/// How a node answers `requestAirdrop`.
type Faucet = fn(&Sandbox, RpcCall) -> Reply;

const GENEROUS: Faucet = |sandbox, call| call.relay(sandbox);
const DRY: Faucet = |_, call| call.refusal(-32603, "Internal error");

/// A new wallet, and the cluster behind every node.
struct Beggar {
    project: Project,
    sandbox: Sandbox,
    address: Pubkey,
}

impl Beggar {
    fn new() -> Self {
        let project = Project::new();
        let address = address_in(&printed(&project.bursar(), &["wallet", "new", "../key.json"], 0));
        Self { project, sandbox: Sandbox::in_memory().unwrap(), address }
    }

    fn devnet_node(&self, faucet: Faucet) -> Upstream {
        let sandbox = self.sandbox.clone();
        Upstream::new(move |request| {
            let call = RpcCall::of(request);
            match call.method {
                RequestAirdrop => faucet(&sandbox, call),
                _ => node::answer(&sandbox, "devnet", &call),
            }
        })
    }

    #[track_caller]
    fn ask(&self, network: &str, nodes: &[&Upstream], amount: &str, status: i32) -> Value {
        let mut bursar = self.project.bursar().flag("--network", network);
        for node in nodes {
            bursar = bursar.flag("--rpc-url", format!("{}/?api-key=query-secret", node.url()));
        }
        let bursar = bursar.flag("--wallet", self.project.path("key.json"));
        let answer = printed(&bursar, &["wallet", "airdrop", amount], status);
        assert!(!answer.to_string().contains("query-secret"), "{answer:#}");
        answer
    }

    /// The error of an airdrop that left the wallet empty, and says where else to send money.
    #[track_caller]
    fn refused(&self, network: &str, node: &Upstream, amount: &str) -> Value {
        let error = self.ask(network, &[node], amount, 1)["error"].take();
        assert!(error["hint"].text().contains(&self.address.to_string()), "{error:#}");
        assert_eq!((self.lamports(), error["effect"].text()), (0, "none"));
        error
    }

    fn lamports(&self) -> u64 {
        self.sandbox.balance(&self.address).unwrap()
    }
}

fn airdrops_asked_of(node: &Upstream) -> usize {
    node.requests().iter().filter(|it| it.body.contains("requestAirdrop")).count()
}

#[test]
fn a_refusal_a_rate_limit_and_a_reply_over_the_cap_each_point_to_another_faucet() {
    let limited: Faucet =
        |_, _| Reply::With("429 Too Many Requests\nretry-after: 86400", "".into());
    // The transaction lands, and brings this wallet nothing.
    let capped: Faucet = |sandbox, mut call| {
        call.params[0] = stranger().to_string().into();
        call.relay(sandbox)
    };
    let beggar = Beggar::new();
    for (faucet, code, words) in [
        (DRY, "RPC_ERROR", "The faucet refused"),
        (limited, "RATE_LIMIT_EXCEEDED", "reached its limit"),
        (capped, "TRANSACTION_FAILED", "brought nothing"),
    ] {
        let node = beggar.devnet_node(faucet);
        let error = beggar.refused("devnet", &node, "1 SOL");
        error.assert_has(json!({"code": code, "details": {"faucet": "refused"}}));
        assert!(error["message"].text().contains(words), "{error:#}");
        assert!(error["hint"].text().contains("https://faucet.solana.com"), "{error:#}");
        assert_eq!(airdrops_asked_of(&node), 1, "{code}");
    }
}

#[test]
fn the_next_node_is_asked_after_a_refusal_and_not_after_a_lost_answer() {
    let beggar = Beggar::new();
    let (dry, generous) = (beggar.devnet_node(DRY), beggar.devnet_node(GENEROUS));
    beggar.ask("devnet", &[&dry, &generous], "2", 0).assert_has(json!({"balance": "2 SOL"}));
    assert_eq!((airdrops_asked_of(&dry), beggar.lamports()), (1, 2 * ONE_SOL));

    let mute = beggar.devnet_node(|sandbox, call| {
        GENEROUS(sandbox, call);
        Reply::HangUp
    });
    let answer = beggar.ask("devnet", &[&mute, &generous], "1", 1);
    answer.assert_has(json!({"error": {"effect": "unknown"}}));
    assert_eq!(beggar.lamports(), 3 * ONE_SOL);
}

#[test]
fn no_node_is_asked_for_what_has_no_faucet() {
    let beggar = Beggar::new();
    let (mainnet, devnet) =
        (node::serving(&beggar.sandbox, "mainnet"), beggar.devnet_node(GENEROUS));
    for (network, node, amount, source) in [
        ("mainnet", &mainnet, "1 SOL", "exchange"),
        ("mainnet", &mainnet, "1 USDC", "exchange"),
        ("devnet", &devnet, "1 USDC", "https://faucet.circle.com"),
    ] {
        let error = beggar.refused(network, node, amount);
        error.assert_has(json!({"code": "UNSUPPORTED_PAYMENT"}));
        assert!(error["hint"].text().contains(source), "{error:#}");
        assert!(node.requests().is_empty());
    }

    // Nor is mainnet's node under another name.
    beggar.ask("devnet", &[&mainnet], "1 SOL", 1);
    assert_eq!(airdrops_asked_of(&mainnet), 0);
}
