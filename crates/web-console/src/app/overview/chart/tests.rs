use super::*;

#[test]
fn the_grid_is_round_and_reaches_the_highest_bar() {
    let cases = [(0, (1, 1)), (5, (1, 5)), (6, (2, 3)), (101, (50, 3)), (1000, (200, 5))];
    for (highest, grid) in cases {
        assert_eq!(scale(highest), grid);
    }
    let sol = |units| tick(&Amount::new(Asset::sol(), units));
    let ticks = [0, 500_000_000, 1_500_000_000_000, 20_000_000_000_000].map(sol);
    assert_eq!(ticks, ["0", "0.5", "1,500", "20k"]);
}
