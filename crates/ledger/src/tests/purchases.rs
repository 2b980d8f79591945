use std::collections::BTreeMap;

use super::*;

fn open_request(desk: &Desk) -> OpenRequest {
    let mut terms = terms("1 SOL");
    let mut purchase =
        Purchase::new("GET", "https://a.test", "https://a.test/".to_owned(), b"", b"");
    purchase.host = "a.test".to_owned();
    terms.kind = PaymentKind::Purchase(purchase);
    desk.open_request("a", terms)
}

fn desk() -> Desk {
    Desk::new(&format!("{POLICY}\nhosts: {{allow: [a.test]}}\nmax_purchase: [1 SOL]"))
}

fn signed(desk: &Desk) -> Session {
    desk.sign(&opened(desk.apply(open_request(desk).allowing_duplicate(true))))
}

fn answer(desk: &Desk, session: &Session, status: u16, extent: Extent, body: &[u8]) -> Session {
    let content = Content::new(BTreeMap::new(), body.to_vec());
    desk.ledger.store_response(&session.id, status, extent, &content).unwrap()
}

fn body(desk: &Desk, session: &Session) -> Option<Vec<u8>> {
    desk.ledger.content(&session.id, 0..u64::MAX).unwrap().map(|content| content.body)
}

#[test]
fn only_a_better_response_replaces_another() {
    let desk = desk();
    let session = signed(&desk);
    let answers = [
        (500, Extent::Whole, "first error", "first error", false),
        (402, Extent::Whole, "second error", "first error", false),
        (302, Extent::Whole, "no location", "first error", false),
        (200, Extent::Cut, "go", "go", false),
        (200, Extent::Cut, "good", "good", false),
        (200, Extent::Cut, "g", "good", false),
        (200, Extent::Whole, "goods", "goods", true),
        (200, Extent::Whole, "other goods", "goods", true),
    ];
    for (status, extent, sent, kept, is_delivered) in answers {
        let after = answer(&desk, &session, status, extent, sent.as_bytes());

        assert_eq!(body(&desk, &session).unwrap(), kept.as_bytes(), "after {sent}");
        assert_eq!((after.is_delivered(), after.is_awaited), (is_delivered, false), "after {sent}");
    }
}

#[test]
fn a_redirect_gives_way_to_a_later_one_and_to_the_content_alone() {
    let desk = desk();
    let session = signed(&desk);
    let answers = [
        (302, Extent::Whole, "first", "first"),
        (303, Extent::Whole, "second", "second"),
        (200, Extent::Cut, "go", "second"),
        (200, Extent::Whole, "goods", "goods"),
        (302, Extent::Whole, "third", "goods"),
    ];
    for (status, extent, sent, kept) in answers {
        let content = Content::new([("location".into(), "/".into())].into(), sent.into());
        desk.ledger.store_response(&session.id, status, extent, &content).unwrap();

        assert_eq!(body(&desk, &session).unwrap(), kept.as_bytes(), "after {sent}");
    }
}

#[test]
fn any_range_of_a_body_reads_back() {
    const CHUNK: usize = 256 * 1024;
    let desk = desk();
    let bytes: Vec<u8> = (0..=250).cycle().take(2 * CHUNK + 5).collect();
    let session = answer(&desk, &signed(&desk), 200, Extent::Whole, &bytes);
    let edges = [0, 1, CHUNK - 1, CHUNK, CHUNK + 1, 2 * CHUNK, bytes.len(), 4 * CHUNK];

    for (n, &start) in edges.iter().enumerate() {
        for &end in &edges[n..] {
            let read = desk.ledger.content(&session.id, start as u64..end as u64).unwrap().unwrap();
            let expected = &bytes[start.min(bytes.len())..end.min(bytes.len())];
            assert!(read.body == expected, "{start}..{end}");
        }
    }
}

#[test]
fn text_that_was_cut_inside_a_character_is_still_text() {
    let desk = desk();
    let is_text =
        |extent, body| answer(&desk, &signed(&desk), 200, extent, body).response.unwrap().is_text;
    assert!(is_text(Extent::Cut, b"a\xe2\x82"));
    assert!(!is_text(Extent::Whole, b"a\xe2\x82"));
    assert!(!is_text(Extent::Cut, b"\xffa"));
}

#[test]
fn a_body_is_kept_for_thirty_days_and_the_fact_of_delivery_for_ever() {
    let desk = desk();
    let buy = || answer(&desk, &desk.settle(&signed(&desk)), 200, Extent::Whole, b"goods");
    let old = buy();
    desk.wait(Duration::from_hours(30 * 24));
    let newer = buy();
    assert!(body(&desk, &old).is_some());

    desk.wait(MINUTE);
    buy();

    assert_eq!((body(&desk, &old), body(&desk, &newer)), (None, Some(b"goods".to_vec())));
    assert!(desk.ledger.session(&old.id).unwrap().unwrap().is_delivered());
}

#[test]
fn a_request_is_a_duplicate_only_while_an_earlier_one_is_undelivered() {
    let desk = desk();
    let is_new = || matches!(desk.apply(open_request(&desk)), Opened::New(_));
    let first = signed(&desk);
    assert!(!is_new());
    answer(&desk, &desk.settle(&first), 500, Extent::Whole, b"");
    assert!(!is_new());

    answer(&desk, &first, 200, Extent::Whole, b"goods");

    assert!(is_new());
}

#[test]
fn an_expired_purchase_keeps_its_key_only_if_it_was_delivered() {
    let desk = desk();
    for (status, is_released) in [(200, false), (500, true)] {
        let session = answer(&desk, &signed(&desk), status, Extent::Whole, b"");
        desk.end(&session, State::Expired);

        desk.ledger.mark_reported(&session.id).unwrap();

        let session = desk.ledger.session(&session.id).unwrap().unwrap();
        assert_eq!(session.has_released_key(), is_released);
    }
}
