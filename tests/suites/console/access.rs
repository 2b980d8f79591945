//! Who gets in, and what a stranger or another site can do.

use super::browser::{Browser, Console};
use super::{CFO, OPS, Office};

#[test]
fn no_payment_is_shown_or_decided_without_an_approvers_sign_in() {
    let office = Office::open();
    let (token, console) = (office.ask("200 USDC"), &office.console);
    let agents = office.run(&["token", "issue", "--agent", OPS]);
    let before = office.audit_log();

    for wrong in [agents.as_str(), &token, ""] {
        let page = console.send("POST /sign-in", &[], &format!("token={wrong}"));
        page.says(401, &["does not open the console"]);
        assert_eq!(page.header("set-cookie"), None);
    }
    let requests = format!(
        "GET /,GET /approvals,GET /approvals/{token},GET /review?id={token},GET /payments,\
         GET /payments/{token},GET /payments.csv,POST /approve,POST /reject,POST /freeze,\
         POST /unfreeze,POST /sign-out"
    );
    let offers = [format!("authorization: Bearer {agents}"), format!("cookie: bursar={agents}")];
    for request in requests.split(',') {
        let page = console.send(request, &[&offers[0], &offers[1]], "");
        assert_eq!(page.status, 401, "{request}");
        assert!(!page.body.contains("USDC") && !page.body.contains(&office.vendor.to_string()));
    }
    assert_eq!(office.audit_log(), before);
}

#[test]
fn a_sign_in_holds_on_every_server_until_it_is_ended_or_its_token_is_revoked() {
    let office = Office::open();
    let token = office.token(OPS);
    let (kept, left) = (office.console.sign_in(&token), office.console.sign_in(&token));
    assert!(!kept.cookie.contains(&token));
    let second = Console::start(&office.project, &[]);
    let elsewhere = Browser { console: &second, cookie: kept.cookie.clone() };
    elsewhere.get("/payments").says(200, &[OPS, "No payments yet"]);

    assert_eq!(left.post("/sign-out", "").status, 303);
    assert_eq!([&kept, &left].map(|it| it.get("/approvals").status), [200, 401]);
    office.run(&["token", "revoke", &token]);
    assert_eq!([&kept, &elsewhere].map(|it| it.get("/approvals").status), [401, 401]);
}

#[test]
fn a_link_or_a_forged_form_changes_nothing() {
    let office = Office::open();
    let (token, ops) = (office.ask("200 USDC"), office.sign_in(OPS));
    let (own, anothers) = (ops.csrf(), office.sign_in(CFO).csrf());
    let before = office.audit_log();

    let forgeries = [
        ("", "sec-fetch-site: same-origin"),
        (&anothers, "sec-fetch-site: same-origin"),
        (&own, "sec-fetch-site: same-site"),
        (&own, "origin: http://127.0.0.1:1"),
        (&own, "origin: null"),
    ];
    for path in ["/approve", "/reject", "/freeze", "/unfreeze", "/cancel", "/sign-out"] {
        for (csrf, header) in forgeries {
            let form = format!("csrf={csrf}&id={token}&reason=no");
            let page = office.console.send(&format!("POST {path}"), &[&ops.cookie, header], &form);
            page.says(403, &["Nothing was changed"]);
        }
        assert_eq!(ops.get(&format!("{path}?csrf={own}&id={token}&reason=no")).status, 303);
    }
    for path in ["/".to_owned(), format!("/approvals/{token}"), format!("/payments/{token}")] {
        assert_eq!(ops.get(&path).status, 200);
    }
    assert_eq!(ops.follow(&ops.get(&format!("/review?id={token}"))).status, 200);
    assert_eq!(office.audit_log(), before);
}

#[test]
fn the_cookie_is_strict_and_a_sign_in_leads_to_no_other_site() {
    let office = Office::open();
    let token = office.token(OPS);
    let sign_in = |headers: &[&str], next: &str| {
        office.console.send("POST /sign-in", headers, &format!("token={token}&next={next}"))
    };
    let plain = sign_in(&[], "/approvals/appr_1");
    // Where it leads from the cookie's path, which no other port of this host can know.
    let onward = |page: &super::browser::Page| {
        let path =
            super::browser::between(page.header("set-cookie").unwrap(), "Path=", "/;").unwrap();
        assert_eq!(path.len(), 35, "{path}");
        page.header("location").unwrap().strip_prefix(path).unwrap().to_owned()
    };
    assert_eq!(onward(&plain), "/approvals/appr_1");
    assert!(plain.header("set-cookie").unwrap().ends_with("; HttpOnly; SameSite=Strict"));
    for next in ["//example.net", "/%5Cexample.net", "/%09/example.net", "https://example.net"] {
        assert_eq!(onward(&sign_in(&[], next)), "/", "{next}");
    }

    let behind_tls = sign_in(&["host: localhost", "origin: https://localhost"], "/");
    let cookie = behind_tls.header("set-cookie").unwrap();
    assert!(cookie.starts_with("__Host-bursar=") && cookie.ends_with("; Secure"), "{cookie}");
    let cookie = format!("cookie: other=é; {}", cookie.split(';').next().unwrap());
    assert_eq!(office.console.send("GET /approvals", &[&cookie], "").status, 200);
    assert_eq!(sign_in(&["sec-fetch-site: cross-site"], "/").status, 403);
}

#[test]
fn it_answers_only_to_its_own_names_and_is_never_framed_or_cached() {
    let project = tests::Project::new();
    let console = Console::start(&project, &["--allow-host", "pay.example.com"]);
    for (host, path, status) in [
        ("pay.example.com", "/sign-in", 200),
        ("localhost:9", "/assets/console.js", 200),
        ("localhost", "/nowhere", 404),
        ("rebound.example.net", "/sign-in", 403),
    ] {
        let page = console.send(&format!("GET {path}"), &[&format!("host: {host}")], "");
        assert_eq!((page.status, page.header("cache-control")), (status, Some("no-store")));
        let policy = page.header("content-security-policy").unwrap();
        assert!(policy.contains("default-src 'none'") && policy.contains("frame-ancestors 'none'"));
        assert!(!policy.contains("unsafe"));
    }
}

#[test]
fn only_an_approver_whom_the_policy_names_lifts_a_freeze() {
    let office = Office::open();
    let visitor = office.sign_in("visitor@example.com");
    assert_eq!(visitor.post("/freeze", "").status, 303);
    visitor.post("/unfreeze", "").says(403, &["not one of the policy's approvers"]);
    let invoice = tests::payment("1 USDC", office.vendor, "key");
    office.project.call("x402_pay", invoice.clone()).error("POLICY_VIOLATION");

    assert_eq!(office.sign_in(OPS).post("/unfreeze", "").status, 303);
    office.project.call("x402_pay", invoice).result();
}
