use super::*;

#[test]
fn a_key_has_24_to_64_bytes() {
    let is_key =
        |bytes| format!("whsec_{}", STANDARD.encode(vec![7; bytes])).parse::<Secret>().is_ok();
    assert_eq!([0, 23, 24, 64, 65].map(is_key), [false, false, true, true, false]);
}
