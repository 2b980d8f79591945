//! Starts an Agave validator with transaction history, and prints its RPC URL.
//!
//! Usage: `agavenode FOLDER FUNDER PORT tower|alpenglow`. `FOLDER/accounts` has the accounts of the
//! genesis block, as `solana account --output json` writes them. The ledger is kept in
//! `FOLDER/ledger`, so a second start with the same folder carries on the same cluster.

use std::error::Error;
use std::path::Path;

use solana_net_utils::SocketAddrSpace;
use solana_rpc::rpc::JsonRpcConfig;
use solana_test_validator::TestValidatorGenesis;

/// Makes a slot last 200 ms, as on mainnet.
const TICKS_PER_SLOT: u64 = 32;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [folder, funder, port, consensus] = &arguments[..] else {
        return Err("usage: agavenode FOLDER FUNDER PORT tower|alpenglow".into());
    };
    let mut rpc = JsonRpcConfig::default_for_test();
    rpc.enable_rpc_transaction_history = true;
    rpc.enable_extended_tx_metadata_storage = true;

    let (folder, mut genesis) = (Path::new(folder), TestValidatorGenesis::default());
    genesis.ledger_path(folder.join("ledger")).ticks_per_slot(TICKS_PER_SLOT);
    genesis.rpc_config(rpc).rpc_port(port.parse()?);
    genesis.add_accounts_from_directories([folder.join("accounts").display().to_string()])?;
    match consensus.as_str() {
        "tower" => {}
        "alpenglow" => drop(genesis.activate_alpenglow()),
        other => return Err(format!("`{other}` is neither tower nor alpenglow").into()),
    }
    let node = genesis.start_with_mint_address(funder.parse()?, SocketAddrSpace::Unspecified)?;
    println!("{}", node.rpc_url());
    node.join();
    Ok(())
}
