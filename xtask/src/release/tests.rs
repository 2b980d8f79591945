#[test]
fn calls_from_every_place_and_depth_are_added_up() {
    let profile =
        "fn=main\ncfn=once\ncalls=4 0\n0 9\ncfn=twice\ncalls=3 0\nfn=twice\ncfn=twice'2\ncalls=2 0";
    assert_eq!(super::most_called_first(profile), ["twice", "once"]);
}
