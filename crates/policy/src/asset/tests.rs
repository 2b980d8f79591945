use super::*;

#[test]
fn a_second_name_cannot_dodge_the_limits_on_a_mint() {
    let duplicate = |symbol: &str, twin: &str| {
        Err(AssetError::Duplicate { symbol: symbol.into(), twin: twin.into() })
    };
    let mut add = {
        let mut assets = Assets::with_usdc();
        move |symbol, mint| assets.add(Asset::token(symbol, Address::from_bytes(mint), 6)?)
    };

    assert_eq!(add("CASH", [7; 32]), duplicate("CASH", "USDC"));
    assert_eq!(add("sol", [8; 32]), duplicate("sol", "SOL"));
    assert_eq!(add("1INCH", [8; 32]), Err(AssetError::Symbol));
    assert_eq!(add("PYUSD", [8; 32]), Ok(()));
}
