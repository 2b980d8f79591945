//! Input that is within the limits on bytes, and could still take far more memory or time.

use serde_json::{Value, json};
use tests::{Json, Project, Reply, Upstream};

use crate::http::Server;

const COUNT_BYTES: &str = "executor_id: subprocess
config: {command: wc, args: [-c], input_data: '{list}'}
parameters: [{name: list}]";

fn zeros(count: usize) -> Value {
    json!({"list": vec![0; count]})
}

#[test]
fn a_message_with_too_many_values_is_refused_on_both_transports() {
    let project = Project::new();
    project.configure("tools/count.yaml", COUNT_BYTES);
    let crowded = json!({"name": "count", "arguments": zeros(100_000)});

    let mut client = project.serve();
    let error = json!({"code": -32600, "message": "The message has more than 100000 values"});
    client.request("tools/call", crowded.clone()).assert_has(json!({"error": error}));
    assert_eq!(client.call("count", zeros(99_900)).result()["stdout"].text().trim(), "199801");
    // Punctuation in a text is no value.
    client.call("count", json!({"list": "[{,".repeat(100_000)})).result();

    let server = Server::start(&project.bursar(), &["--no-auth"]);
    assert_eq!(server.ask("", "tools/call", crowded).status(), 413);
}

#[test]
fn a_transform_cannot_multiply_a_body_past_the_limit() {
    let project = Project::new();
    for (inside, fits) in [
        ("0".to_owned(), true),
        ("0,".repeat(20_000) + "0", false),
        (format!("{:?}", "x".repeat(200_000)), false),
    ] {
        let body = format!("{}{inside}{}", "[".repeat(100), "]".repeat(100));
        let url = Upstream::new(move |_| Reply::With("200 OK", body.clone())).url();
        let config = json!({"url": url, "response_transform": "$..*"});
        project.configure("tools/all.yaml", &format!("executor_id: http_client\nconfig: {config}"));

        let answer = project.call("all", json!({}));
        if fits {
            assert_eq!(answer.result()["body"].items().len(), 100);
        } else {
            answer
                .error("UPSTREAM_ERROR")
                .assert_has(json!({"cause": {"code": "TRANSFORM_FAILED"}}));
        }
    }
}

/// The mistakes that `bursar check` finds.
fn mistakes(project: &Project) -> Vec<Value> {
    let output = project.bursar().run(&["check", "--json"]);
    serde_json::from_str::<Value>(&output.stdout).unwrap()["mistakes"].items().to_vec()
}

#[test]
fn a_config_has_at_most_32_endpoints_and_32_webhooks() {
    let project = Project::new();
    for (key, more) in [("rpc", ""), ("webhooks", ", format: slack")] {
        for (count, errors) in [(32, vec![]), (33, vec![key]), (5000, vec![key])] {
            let entry = |index| format!("- {{url: 'http://127.0.0.1:1/key-{index:08}'{more}}}\n");
            let entries = String::from_iter((0..count).map(entry));
            project.configure("bursar.yaml", &format!("{key}:\n{entries}"));

            let found = mistakes(&project);
            assert!(found.len() <= 33);
            let found = Value::from_iter(found.into_iter().filter(|it| it["severity"] == "error"));
            assert_eq!(found.each("field"), errors);
        }
    }
}

#[test]
fn thousands_of_unnamed_limits_get_a_name_each() {
    let wide = "- {max: 5 USDC}\n".repeat(5000);
    let project = Project::with_policy(&format!("limits:\n{wide}- {{max: 1 USDC}}"));
    let answer = project.call("x402_pay", tests::payment("2 USDC", tests::stranger(), "k"));
    let details = json!({"policy_name": "per_payment_limit_exceeded_5001"});
    answer.error("POLICY_VIOLATION").assert_has(json!({"details": details}));
}

#[test]
fn a_thousand_unknown_executors_are_all_reported_and_the_first_have_suggestions() {
    let project = Project::new();
    for index in 0..1000 {
        project.configure(&format!("tools/t{index:03}.yaml"), "executor_id: x402_pya");
    }
    let found = mistakes(&project);
    assert_eq!(found.len(), 1000);
    assert!(found[0]["help"].text().contains("x402_pay") && found[999]["help"].is_null());
}

#[test]
fn very_many_unknown_names_are_all_reported_and_only_the_first_get_a_suggestion() {
    let lines = |line: &dyn Fn(usize) -> String| String::from_iter((0..600).map(line));
    let payee = tests::stranger();
    let contacts = lines(&|n| format!("  a{n}: {payee}\n"));
    let denied = lines(&|n| format!("  - b{n}\n"));
    let args = lines(&|n| format!("  - '{{b{n}}}'\n"));
    let parameters = lines(&|n| format!("- name: a{n}\n"));
    let policy = format!("contacts:\n{contacts}recipients:\n  deny:\n{denied}");
    let tool = format!("executor_id: subprocess\nconfig:\n  command: wc\n  args:\n{args}");
    let tool = format!("{tool}parameters:\n{parameters}");

    for (file, text, field) in
        [("policy.yaml", policy, "recipients.deny"), ("tools/t.yaml", tool, "config.args")]
    {
        let project = Project::new();
        project.configure(file, &text);
        let report = project.bursar().run(&["check", "--json"]).stdout;
        let report: Value = serde_json::from_str(&report).unwrap();
        let mistakes = report["mistakes"].items().iter();
        let suggested: Vec<_> = mistakes
            .filter(|it| it["field"].as_str().is_some_and(|it| it.starts_with(field)))
            .map(|it| it.to_string().contains("did you mean"))
            .collect();
        assert_eq!((suggested.len(), suggested[0], suggested[599]), (600, true, false), "{file}");
    }
}
