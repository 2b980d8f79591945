//! A step that may have run is never run again blindly.

use super::*;

/// Gives the server `kill -9` while it waits for the answer from `path`.
fn crash_at(shop: &Shop, path: &'static str) {
    shop.fail_next(path, Reply::Never);
    let mut server = shop.project.serve();
    server.start("order", order());
    until(|| !shop.heard(path).is_empty());
}

#[test]
fn a_crash_while_the_price_is_asked_costs_nothing() {
    let shop = Shop::new();
    crash_at(&shop, "/price");

    shop.project.call("order", order()).result();

    assert_eq!((shop.heard("/notify"), shop.paid()), (vec!["paid 5.1 USDC".to_owned()], 5_100_000));
}

#[test]
fn after_a_crash_in_a_notification_the_operator_says_whether_it_went_out() {
    for (finding, notifications) in [("--ran", 1), ("--did-not-run", 2)] {
        let shop = Shop::new();
        crash_at(&shop, "/notify");

        let error = shop.project.call("order", order()).error("TOOL_CHAIN_FAILED");
        error.assert_has(
            json!({"effect": "unknown", "retryable": false, "cause": {"code": "STEP_IN_DOUBT"}}),
        );
        assert_eq!(
            (shop.runs().each("status"), shop.heard("/notify").len()),
            (vec!["in_doubt"], 1)
        );

        let run = error["details"]["run_id"].text();
        shop.project.bursar().run(&["runs", "resolve", run, finding]).exits(0);
        shop.project.bursar().run(&["runs", "resolve", run, finding]).exits(1);
        let _server = shop.project.serve();
        until(|| shop.runs().items().is_empty());
        assert_eq!((shop.heard("/notify").len(), shop.paid()), (notifications, 4_100_000));
    }
}

#[test]
fn a_notification_whose_answer_was_lost_is_not_sent_again() {
    let shop = Shop::new();
    shop.fail_next("/notify", Reply::HangUp);

    for code in ["NETWORK_ERROR", "TOOL_CHAIN_FAILED"] {
        let error = shop.project.call("order", order()).error(code);
        error.assert_has(json!({"effect": "unknown", "retryable": false}));
        assert!(error["hint"].text().contains("bursar runs resolve"), "{error:#}");
    }
    assert_eq!(shop.heard("/notify").len(), 1);
}
