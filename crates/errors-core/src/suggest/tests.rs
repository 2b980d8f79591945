use super::*;

#[test]
fn finds_typos_and_parts_but_not_strangers() {
    let names = ["limits", "contacts", "x402_pay", "fees"];
    let cases: [(&str, &[&str]); 6] = [
        ("limts", &["limits"]),
        ("CONTATCS", &["contacts"]),
        ("pay", &["x402_pay"]),
        ("weather", &[]),
        ("天気予報", &[]),
        ("", &[]),
    ];
    for (name, expected) in cases {
        assert_eq!(nearest_names(name, names), expected, "{name}");
    }
}
