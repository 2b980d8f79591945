//! What is known of a tool before it is called.

use serde_json::json;

use super::{Project, expect};

/// Nothing here sends a request.
const ORIGIN: &str = "http://127.0.0.1";

fn mistakes(project: &Project) -> Vec<(String, bool)> {
    let reports = project.toolbox.reports();
    let all = reports.iter().flat_map(|report| report.mistakes());
    all.map(|it| (it.field().to_owned(), it.is_warning())).collect()
}

#[test]
fn a_config_that_cannot_work_does_not_load() {
    for (config, field) in [
        ("url: example.invalid/x", "url"),
        ("url: ORIGIN, url_template: ORIGIN/x", "url_template"),
        ("url: 'https://{a}.example.invalid/'", "url"),
        ("url: 'ORIGIN:{a}/'", "url"),
        ("url: '${BASE}{a}'", "url"),
        ("url: 'http:///{a}'", "url"),
        ("url: '{a}/x'", "url"),
        ("url: '{a}', auth: {type: bearer, token: '${TOKEN}'}", "url"),
        ("url_template: '{a}', body: ['${TOKEN}']", "url_template"),
        ("url: 'ORIGIN/{a}', method: gte", "method"),
        ("url: 'ORIGIN/{a}', headers: {'a b': c}", "headers.a b"),
        ("url: ORIGIN, timeout: 0", "timeout"),
        ("url: ORIGIN, connect_timeout: soon", "connect_timeout"),
        ("url: ORIGIN, response_transform: '$.a['", "response_transform"),
        ("url: ORIGIN, auth: {type: oauth}", "auth.type"),
        ("url: ORIGIN, ca_file: '{a}'", "ca_file"),
        ("url: ORIGIN, stream: {destinations: [{type: socket}]}", "stream.destinations[0].type"),
    ] {
        let project = Project::new(ORIGIN, config);
        assert_eq!(mistakes(&project), [(format!("config.{field}"), false)], "{config}");
        assert_eq!(project.toolbox.list("tester"), []);
    }
}

#[test]
fn other_keys_load_and_likely_slips_do_not() {
    for (config, mistake) in [
        ("url: '{a}', headers: '{b}', timeout: '10', x_vendor: 1", None),
        ("url_template: '${BASE}/{a}', auth: {type: bearer, token: '${TOKEN}'}", None),
        ("url: ORIGIN, header: {}", Some(("config.header", false))),
        ("url: ORIGIN, follow_redirects: false", Some(("config.follow_redirects", false))),
        (
            "url: ORIGIN, auth: {type: api_key, key: k, heder: K}",
            Some(("config.auth.heder", false)),
        ),
        ("url: '{a}', auth: {type: api_key, key: k}", Some(("config.url", false))),
        ("method: get", Some(("config.url", true))),
    ] {
        let project = Project::new(ORIGIN, config);
        let expected = Vec::from_iter(mistake.map(|(field, warns)| (field.to_owned(), warns)));
        assert_eq!(mistakes(&project), expected, "{config}");
        let loads = mistake.is_none_or(|(_, warns)| warns);
        assert_eq!(project.toolbox.list("tester").len(), usize::from(loads), "{config}");
    }
}

#[tokio::test]
async fn an_inherited_mistake_names_the_file_that_has_it() {
    let base = "executor_id: http_client\nexpose: false\nconfig:\n  timeout: '{t}'\n  method: x";
    let heir = "executor_id: base\nconfig: {url: ORIGIN}\nparameters: [{name: t}]";
    let project = Project::of_files(ORIGIN, &[("base.yaml", base), ("t.yaml", heir)]);
    let expected = [("config.method".to_owned(), false), ("executor_id".to_owned(), false)];
    assert_eq!(mistakes(&project), expected);
    let error = project.call(json!({})).await;
    expect(&error, json!({"/code": "CONFIG_VALIDATION_ERROR"}));
    assert!(error.to_string().contains(".ai/tools/base.yaml:5"), "{error}");
}

#[test]
fn annotations_follow_from_the_method() {
    for (keys, read_only, idempotent) in [
        ("", Some(true), Some(true)),
        ("method: put", Some(false), Some(true)),
        ("method: post", Some(false), Some(false)),
        ("method: post, idempotent: true", Some(false), Some(true)),
        ("idempotent: false", Some(false), Some(false)),
        ("stream: {destinations: [{type: file_sink, path: '{a}'}]}", Some(false), Some(false)),
        ("method: '{a}'", None, None),
    ] {
        let project = Project::new(ORIGIN, &format!("url: ORIGIN, {keys}"));
        let found = project.toolbox.list("tester")[0].annotations;
        assert_eq!((found.read_only, found.idempotent), (read_only, idempotent), "{keys}");
    }
}
