use super::*;

#[test]
fn a_seed_tells_the_same_story_every_time() {
    let executor = Executor::new();
    let [first, other, again] =
        [9, 2, 9].map(|number| seed(number, Length::Short, &executor, true));
    assert!(first.trace.len() > 100, "{:?}", first.verdict);
    assert_eq!(first.trace, again.trace);
    assert_ne!(first.trace, other.trace);
    let untraced = seed(9, Length::Short, &Executor::new(), false);
    assert_eq!(first.tally, untraced.tally, "the trace changed it");
}
