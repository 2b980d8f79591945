use super::*;

#[test]
fn only_a_signature_on_a_public_network_is_linked() {
    let signature = Signature::from([7; 64]).to_string();
    let link = |network: Network| explorer(network.name(), &signature);
    let page = format!("https://explorer.solana.com/tx/{signature}");
    assert_eq!(link(Network::Devnet), Some(format!("{page}?cluster=devnet")));
    assert_eq!(link(Network::Mainnet), Some(page));
    assert_eq!([Network::Sandbox, Network::Localnet].map(link), [None, None]);
    assert_eq!(explorer(Network::Mainnet.name(), "../address/x"), None);
}
