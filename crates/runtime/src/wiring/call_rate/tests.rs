use super::*;

#[test]
fn the_wait_is_just_long_enough() {
    let (mut rates, start) = (CallRates::default(), Instant::now());
    for (agent, rate, second, expected) in [
        ("a", "2/min", 0, Ok(())),
        ("a", "2/min", 10, Ok(())),
        ("a", "2/min", 20, Err(40)),
        ("b", "2/min", 20, Ok(())),
        ("a", "2/min", 59, Err(1)),
        ("a", "2/min", 60, Ok(())),
        ("a", "1/min", 61, Err(59)),
        ("a", "1/min", 120, Ok(())),
    ] {
        let now = start + Duration::from_secs(second);
        let outcome = rates.count(agent, rate.parse().unwrap(), now);
        assert_eq!(outcome, expected.map_err(Duration::from_secs), "at {second} s");
    }
}

#[test]
fn memory_grows_with_neither_calls_nor_agents_that_left() {
    let (mut rates, start) = (CallRates::default(), Instant::now());
    let rate = "1000000/min".parse().unwrap();
    rates.count("gone", rate, start).unwrap();
    for step in 0..10_000 {
        rates.count("busy", rate, start + Duration::from_millis(step * 10)).unwrap();
    }
    rates.count("new", rate, start + Duration::from_secs(100)).unwrap();

    assert!(rates.by_agent["busy"].bursts.len() <= PARTS as usize + 1);
    assert!(!rates.by_agent.contains_key("gone"));
}
