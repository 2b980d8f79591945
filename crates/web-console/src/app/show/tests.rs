use super::*;

#[test]
fn a_figure_keeps_every_digit() {
    let cases = [
        ("0", "0.00"),
        ("999.5", "999.50"),
        ("1000", "1,000.00"),
        ("18446744073.709551615", "18,446,744,073.709551615"),
    ];
    for (number, shown) in cases {
        assert_eq!(figure(number), shown);
    }
}
