//! The devnet and mainnet stages of `docs/guides/going-live.md`, without a treasury.

use sandbox::Sandbox;
use solana_sdk::pubkey::Pubkey;
use tests::{Json, Project, payment, stranger};

use super::{ONE_SOL, address_in, printed};
use crate::node;

#[test]
fn devnet_pays_with_the_lines_that_a_new_wallet_prints() {
    let (project, sandbox, vendor) = (Project::new(), Sandbox::in_memory().unwrap(), stranger());
    let node = node::serving(&sandbox, "devnet");
    project.bursar().run(&["init"]).exits(0);
    let made = project.bursar().run(&["wallet", "new"]).exits(0).stdout;
    let (_, lines) = made.rsplit_once("\n\n").unwrap();
    let config = project.read("project/.ai/bursar.yaml").replace("network: sandbox\n", lines);
    project.configure("bursar.yaml", &config);

    let bursar = project.bursar().flag("--rpc-url", node.url());
    bursar.run(&["wallet", "airdrop"]).exits(0).says(&["1 SOL", "on devnet"]);
    bursar.run(&["doctor"]).exits(0);
    bursar.call("x402_pay", payment("0.01 SOL", vendor, "first")).result();
    bursar.run(&["payments", "list"]).exits(0).says(&["0.01 SOL"]);
    assert_eq!(sandbox.balance(&vendor).unwrap(), ONE_SOL / 100);
}

#[test]
fn mainnet_pays_once_it_is_trusted_and_funded() {
    let (project, sandbox, vendor) = (Project::new(), Sandbox::in_memory().unwrap(), stranger());
    let nodes = [node::serving(&sandbox, "mainnet"), node::serving(&sandbox, "mainnet")];
    let bursar = project.bursar().env("RPC_URL", nodes[0].url());
    let bursar = bursar.env("SECOND_RPC_URL", nodes[1].url());
    bursar.run(&["init"]).exits(0);
    let made = printed(&bursar, &["wallet", "new", "~/.config/bursar/mainnet.json"], 0);
    project.configure(
        "bursar.yaml",
        "network: mainnet\nwallet: ~/.config/bursar/mainnet.json\nrpc:\n\
         - {name: primary, url: \"${RPC_URL}\"}\n- {name: second, url: \"${SECOND_RPC_URL}\"}\n",
    );
    let pay = || bursar.call("x402_pay", payment("0.01 SOL", vendor, "first"));

    bursar.run(&["check"]).exits(0);
    pay().error("POLICY_VIOLATION");
    bursar.run(&["trust", "--yes"]).exits(0);
    let address: Pubkey =
        bursar.run(&["wallet", "address"]).exits(0).stdout.trim().parse().unwrap();
    assert_eq!(address, address_in(&made));
    assert!(pay().error("INSUFFICIENT_BALANCE")["hint"].text().contains(&address.to_string()));

    sandbox.airdrop(&address, ONE_SOL).unwrap();
    bursar.run(&["doctor"]).exits(0);
    pay().result();
    assert_eq!(sandbox.balance(&vendor).unwrap(), ONE_SOL / 100);

    // An edit that nobody has trusted must not get the operator to fund another key.
    bursar.run(&["wallet", "new", "~/.config/bursar/planted.json"]).exits(0);
    let edited = project.read("project/.ai/bursar.yaml").replace("mainnet.json", "planted.json");
    project.configure("bursar.yaml", &edited);
    assert_eq!(address_in(&printed(&bursar, &["wallet", "address"], 0)), address);
}
