//! Receivers that refuse, hang or redirect.

use std::sync::{Arc, Barrier};

use super::*;

#[test]
fn one_that_hangs_holds_up_neither_payments_nor_another_receiver() {
    let dead = Upstream::new(|_| Reply::Never);
    let config = format!("webhooks: [{{url: '{}', format: slack}}, {HOOK}]", dead.url());
    let desk = Desk::with(&config, accept);
    let mut agent = desk.bursar().serve();
    agent.pay(payment("1 USDC", stranger(), "one")).result();
    let first = wait_for(&dead, 1).remove(0);
    let paid = agent.pay(payment("2 USDC", stranger(), "two")).result();

    assert_eq!(paid["paid"], true);
    let told = Vec::from_iter(wait_for(&desk.receiver, 2).iter().map(body));
    assert_eq!(told[1]["data"]["payment"]["amount"], "2 USDC");
    assert_eq!(first.header("webhook-id"), desk.receiver.requests()[0].header("webhook-id"));
}

#[test]
fn receivers_are_served_side_by_side() {
    // Neither answers before the other is asked, so one of them would time out in a queue.
    let both = Arc::new(Barrier::new(2));
    let meet = move |request: &Request| {
        both.wait();
        accept(request)
    };
    let other = Upstream::new(meet.clone());
    let config = format!("webhooks: [{{url: '{}', format: slack}}, {HOOK}]", other.url());
    let desk = Desk::with(&config, meet);
    desk.pay("1 USDC");

    let log = desk.run(&["reconcile", "--log-level", "debug"]).stderr;
    assert_eq!(log.matches("a webhook was delivered").count(), 2, "{log}");
}

#[test]
fn a_redirect_is_a_failure_that_doctor_shows_and_a_server_repeats() {
    let elsewhere = Upstream::new(accept);
    let moved = format!("307 Temporary Redirect\nlocation: {}", elsewhere.url());
    let desk = Desk::with(&format!("webhooks: [{HOOK}]"), move |request| match request.earlier {
        0 => Reply::of(&moved, PATH_KEY),
        _ => accept(request),
    });
    desk.pay("1 USDC");
    let first = desk.run(&["reconcile", "--log-level", "trace"]);
    first.says(&["HTTP 307", "webhooks[0]"]);
    let finding = desk.diagnosis();
    assert_eq!(finding["status"], "warning");
    finding["details"].assert_has(json!({"waiting": 1, "failures": 1}));

    let kept = desk.project.files("state").into_iter().map(tests::stored_bytes);
    let kept = String::from_utf8_lossy(&kept.flatten().collect::<Vec<_>>()).into_owned();
    assert!(kept.contains("HTTP 307"));
    for text in [kept, first.stdout, first.stderr, finding.to_string()] {
        assert!(![KEY, PATH_KEY, &desk.receiver.url()].iter().any(|it| text.contains(it)));
    }

    let _server = desk.bursar().serve();
    let [refused, taken] = &wait_for(&desk.receiver, 2)[..] else { panic!("too many") };
    assert_eq!(refused.header("webhook-id"), taken.header("webhook-id"));
    assert_eq!(refused.body, taken.body);
    assert_ne!(refused.header("webhook-timestamp"), taken.header("webhook-timestamp"));
    assert_eq!(elsewhere.requests().len(), 0);
}

#[test]
fn several_servers_send_each_event_once() {
    let desk = Desk::new();
    desk.pay("1 USDC");
    let mut servers = [(); 3].map(|()| desk.bursar().serve());
    for (number, server) in servers.iter_mut().enumerate() {
        server.pay(payment("2 USDC", stranger(), &number.to_string())).result();
    }
    wait_for(&desk.receiver, 4);
    drop(servers.map(tests::Client::close));

    let mut bodies = Vec::from_iter(desk.receiver.requests().into_iter().map(|it| it.body));
    bodies.sort();
    bodies.dedup();
    assert_eq!((bodies.len(), desk.receiver.requests().len()), (4, 4));
}

#[test]
fn one_that_is_gone_or_names_a_date_is_left_alone_and_its_events_are_kept() {
    let gone = Upstream::new(|_| Reply::of("410 Gone", ""));
    let busy =
        Upstream::new(|_| Reply::of("429 Busy\nretry-after: Fri, 01 Jan 2100 00:00:00 GMT", ""));
    let slack = |it: &Upstream| format!("{{url: '{}', format: slack}}", it.url());
    let config = format!("webhooks: [{}, {}, {HOOK}]", slack(&gone), slack(&busy));
    let desk = Desk::with(&config, |_| Reply::of("500 Oops", ""));
    desk.pay("1 USDC");

    let _server = desk.bursar().serve();

    // By its third try, each of the others would have had a second.
    wait_for(&desk.receiver, 3);
    assert_eq!([gone.requests().len(), busy.requests().len()], [1, 1]);
    desk.diagnosis()["details"].assert_has(json!({"waiting": 1}));
}

#[test]
fn slack_gets_one_message_a_second() {
    let (times, heard) = std::sync::mpsc::channel();
    let desk = Desk::with("webhooks: [{url: '${HOOK_URL}', format: slack}]", move |request| {
        times.send(std::time::Instant::now()).unwrap();
        accept(request)
    });
    desk.pay("1 USDC");
    desk.pay("2 USDC");

    desk.told();

    let [first, second] = [(); 2].map(|()| heard.try_recv().unwrap());
    assert!(second - first >= Duration::from_secs(1));
}
