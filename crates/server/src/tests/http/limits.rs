use super::*;

async fn until_admitted<F: Future<Output = u16>>(attempt: impl Fn() -> F) {
    let admitted = async {
        while attempt().await != 200 {
            tokio::time::sleep(SOON).await;
        }
    };
    tokio::time::timeout(PATIENCE, admitted).await.unwrap();
}

#[tokio::test]
async fn a_large_request_is_refused_before_it_has_all_come() {
    let site = Site::with(|limits| limits.body_bytes = 100).await;
    for (more, expected) in [
        ("content-length: 101\r\n\r\n".to_owned(), "413"),
        (format!("transfer-encoding: chunked\r\n\r\n65\r\n{:101}\r\n", ""), "413"),
        (
            format!(
                "connection: close\r\ncontent-length: 100\r\n\r\n{:100}",
                hold(json!({})).to_string()
            ),
            "200",
        ),
        (format!("padding: {}", "x".repeat((32 << 10) - HEAD.len() - "padding: ".len())), "431"),
    ] {
        let answer = rest(site.raw(format!("{HEAD}{more}")).await).await;
        assert!(answer.starts_with(&format!("HTTP/1.1 {expected}")), "{answer}");
    }
}

#[tokio::test]
async fn a_client_that_stops_sending_is_dropped() {
    let site = Site::with(|limits| limits.listener.head_time = SOON).await;
    for start in ["", HEAD] {
        assert_eq!(rest(site.raw(start).await).await, "");
    }
    let site = Site::with(|limits| limits.body_time = SOON).await;
    let answer = rest(site.raw(format!("{HEAD}content-length: 9\r\n\r\n{{")).await).await;
    assert!(answer.starts_with("HTTP/1.1 408"), "{answer}");
}

#[tokio::test]
async fn a_client_that_stops_reading_gives_way_to_one_that_waits() {
    let site = Site::with(|it| (it.listener.connections, it.listener.stall_time) = (1, SOON)).await;
    let body = hold(json!({"bytes": 4 << 20})).to_string();
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.set_recv_buffer_size(4096).unwrap();
    let mut idler = socket.connect(site.address).await.unwrap();
    let request = format!("{HEAD}content-length: {}\r\n\r\n{body}", body.len());
    idler.write_all(request.as_bytes()).await.unwrap();

    assert_eq!(ran_for(site.post("ben", &hold(json!({})))).await, "ben");
    let taken = rest(idler).await;
    assert!(taken.starts_with("HTTP/1.1 200") && !taken.ends_with('}'));
}

#[tokio::test]
async fn a_call_keeps_its_place_until_it_ends_even_if_its_client_leaves() {
    let site = Site::with(|it| (it.requests.each_agent, it.requests.in_all) = (1, 2)).await;
    let quick = |token| status(site.post(token, &hold(json!({}))));
    let slow = |token| tokio::spawn(site.post(token, &hold(json!({"wait": true}))).send());

    let leaver = slow("ada");
    site.tool_has(&["started"]).await;
    leaver.abort();
    site.tool_has(&["started", "cancelled"]).await;
    assert_eq!(quick("ada").await, 429);
    slow("ben");
    site.tool_has(&["started", "cancelled", "started"]).await;
    assert_eq!(quick("cy").await, 503);

    site.tool.release.add_permits(2);
    for token in ["ada", "ben", "cy"] {
        until_admitted(|| quick(token)).await;
    }
}

#[tokio::test]
async fn streams_are_counted_apart_from_requests() {
    for era in ERAS {
        let site = Site::with(|limits| {
            (limits.streams.each_agent, limits.streams.in_all) = (1, 2);
            limits.requests.each_agent = 1;
        })
        .await;
        let open = async |token| site.stream(era, token).await.status().as_u16();

        let streams = [site.stream(era, "ada").await, site.stream(era, "ben").await];
        assert_eq!((open("ada").await, open("cy").await), (429, 503));
        assert_eq!(ran_for(site.post("ada", &hold(json!({})))).await, "ada");
        drop(streams);
        until_admitted(|| open("ada")).await;
    }
}
