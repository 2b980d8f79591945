#[test]
fn amounts_are_exact_and_have_no_trailing_zeros() {
    for (units, decimals, expected) in [
        (0, 6, "0 X"),
        (4_020_000, 6, "4.02 X"),
        (5_000, 9, "0.000005 X"),
        (100, 0, "100 X"),
        (10_000_000, 6, "10 X"),
        (u64::MAX, 9, "18446744073.709551615 X"),
    ] {
        assert_eq!(super::decimal(units.into(), decimals, "X"), expected);
    }
}
