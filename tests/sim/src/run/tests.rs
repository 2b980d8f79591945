use super::*;

#[test]
fn a_seed_tells_the_same_story_every_time() {
    let executor = Executor::new();
    let [first, other, again] = [9, 2, 9].map(|number| seed(number, &executor, true));
    assert!(first.trace.len() > 100, "{:?}", first.verdict);
    assert_eq!(first.trace, again.trace);
    assert_ne!(first.trace, other.trace);
    assert_eq!(first.tally, seed(9, &Executor::new(), false).tally, "the trace changed it");
}
