use super::*;

#[test]
fn each_networks_ledger_keeps_its_name() {
    let (state, address) = (StateFolder::new(Some("state".into())), Pubkey::default());
    for (network, name) in [
        (Network::Localnet, "localnet"),
        (Network::Devnet, "devnet"),
        (Network::Testnet, "testnet"),
        (Network::Mainnet, "mainnet-beta"),
    ] {
        let expected = format!("state/ledgers/{name}-{address}.sqlite");
        assert_eq!(state.ledger(network, address).unwrap(), Path::new(&expected));
    }
}
