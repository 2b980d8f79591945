//! A result is exact, shows no credential, and never denies a payment.

use serde_json::json;
use tests::{Json, Project, Reply, Upstream, stranger};

fn http_tool(project: &Project, url: &str, more: &str) {
    project.configure(
        "tools/api.yaml",
        &format!("executor_id: http_client\nconfig:\n  url: {url}\n  {more}"),
    );
}

#[test]
fn no_number_is_rounded_on_its_way() {
    let body = r#"{"wei":123456789012345678901234567890,"rate":0.1,"id":18446744073709551615}"#;
    let (project, api) =
        (Project::new(), Upstream::new(move |_| Reply::With("200 OK", body.into())));
    http_tool(&project, &api.url(), "query: {v: 1.10, n: '{n}'}\nparameters: [{name: n}]");

    let expected = json!({"wei": "123456789012345678901234567890", "rate": 0.1, "id": u64::MAX});
    assert_eq!(project.call("api", json!({})).result()["body"], expected);
    let too_long = r#"{"n": 123456789012345678901234567890}"#;
    project.bursar().run(&["call", "api", too_long]).exits(1).says(&["send it as a string"]);
    assert_eq!(
        Vec::from_iter(api.requests().iter().map(|it| it.target().to_owned())),
        ["/?v=1.10"]
    );
}

#[test]
fn a_credential_is_secret_at_any_length() {
    let api = Upstream::new(|request| {
        let said = ["authorization", "x-api-key"].map(|name| request.header(name));
        Reply::With(
            if request.target().contains("bad") { "401 No" } else { "200 OK" },
            json!([said, request.target()]).to_string(),
        )
    });
    let project = Project::new();
    for config in [
        "auth: {type: bearer, token: '${KEY}'}",
        "auth: {type: api_key, key: k3yZ}",
        "auth: {type: api_key, key: '${KEY}', query: key}",
        "auth: {type: basic, username: '${KEY}'}",
        "auth: {type: basic, username: u, password: '${KEY}'}",
        "headers: {X-API-Key: '${KEY}'}",
        "headers: {X-API-Key: k3yZ}",
        "headers: {X-API-Key: '${KEY}x'}",
    ] {
        for path in ["good", "bad"] {
            http_tool(&project, &format!("{}/{path}", api.url()), config);
            let output = project.bursar().env("KEY", "k3yZ").run(&["call", "api"]);
            let all = output.stdout + &output.stderr;
            assert!(all.contains("[redacted]") && all.contains(path), "{config}: {all}");
            assert!(
                ["k3yZ", "azN5W", "dTprM3l"].iter().all(|it| !all.contains(it)),
                "{config}: {all}"
            );
        }
    }
}

#[test]
fn a_tool_that_is_gone_does_not_deny_what_it_paid() {
    let (project, order) = (Project::new(), json!({"invoice": "7"}));
    let config = format!(
        "{{recipient: {}, amount: 1 USDC, idempotency_key: 'invoice-{{invoice}}'}}",
        stranger()
    );
    let tool = format!(
        "executor_id: x402_pay\nconfig: {config}\nparameters: [{{name: invoice}}]\naliases: [old]\n"
    );
    project.configure("tools/bill.yaml", &tool);
    project.call("bill", order.clone()).result();

    for (more, settings) in [
        ("tool_id: renamed", ""),
        ("expose: false", ""),
        ("", "agents: {}"),
        ("", "netwrok: devnet"),
    ] {
        project.configure("tools/bill.yaml", &format!("{tool}{more}"));
        project.configure("bursar.yaml", &format!("version: 1\n{settings}"));
        let output = project.bursar().run(&["call", "bill", &order.to_string()]).exits(1);
        output.says(&[r#""effect":"unknown""#]);
    }
    project.configure("bursar.yaml", "version: 1");
    project.configure("tools/bill.yaml", &format!("{tool}expose: false"));
    assert_eq!(project.call("old", order.clone()).error("TOOL_NOT_FOUND")["effect"], "unknown");
    assert_eq!(
        project.call("never", order.clone()).error("TOOL_NOT_FOUND")["effect"].text(),
        "none"
    );
    project.bursar().run(&["trust", "--yes"]).exits(0);
    project.bursar().run(&["trust", "--revoke"]).exits(0);
    assert_eq!(project.call("bill", order).error("TOOL_NOT_FOUND")["effect"], "unknown");
}
