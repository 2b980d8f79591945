//! Edits to tool files reach a running server and its client.

use std::fs;

use serde_json::json;
use tests::{Client, Json, Project, Reply, Upstream};

const CHANGED: &str = "notifications/tools/list_changed";

/// Adds, edits, breaks and removes a file. No request prompts the server to look.
fn follows_edits(project: &Project, mut client: Client) {
    let api = Upstream::new(|request| Reply::With("200 OK", request.head.clone()));
    let file = project.path("project/.ai/tools/api.yaml");
    let save = |text: &str| fs::rename(project.write("draft", text), &file).unwrap();
    let version = |name: &str| {
        let config = format!("config: {{url: '{}/{name}'}}", api.url());
        format!("description: {name}\nexecutor_id: http_client\n{config}\n")
    };
    let is_listed = |client: &mut Client| client.tools().each("name").contains(&"api");
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    assert!(!is_listed(&mut client));

    for name in ["first", "second"] {
        save(&version(name));
        client.notification(CHANGED);
        assert!(is_listed(&mut client));
        let echo = client.call("api", json!({})).result();
        assert!(echo["body"].text().starts_with(&format!("GET /{name} ")), "{echo}");
    }

    save("executor_id: [\n");
    client.notification(CHANGED);
    assert!(!is_listed(&mut client));
    client.call("api", json!({})).error("CONFIG_VALIDATION_ERROR");

    save(&version("mended"));
    client.notification(CHANGED);
    fs::remove_file(&file).unwrap();
    client.notification(CHANGED);
    assert!(!is_listed(&mut client));
    client.close().exits(0);
}

#[test]
fn a_client_that_shook_hands_is_told() {
    let project = Project::new();
    follows_edits(&project, project.serve());
}

#[test]
fn a_stateless_client_that_listens_is_told() {
    let project = Project::new();
    let mut client = project.bursar().serve_stateless();
    client.send("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}));
    client.notification("notifications/subscriptions/acknowledged");
    follows_edits(&project, client);
}
