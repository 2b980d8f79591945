use super::*;

/// A record that is not found lets the project's files serve unread, so its place is pinned too.
#[test]
fn a_record_of_the_first_release_is_found_and_read_whole() {
    let stored = json!({
        "wallets": ["9WzDXwBbmkg8ZTbNMqUxvQRAyrZzDsGYdLVL9zYtAWWM"],
        "files": {"config": null, "policy": "limits: []", "tools": {".ai/tools/a.yaml": "a"}},
        "programs": {"a": "5e"},
        "referred": {
            "a": [{"name": "a.sh", "path": "/srv/shop/a.sh", "is_program": true, "content": "ls"}],
        },
    });
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("trust/projects/e7c7ea0ba435fd310e06a812");
    state::replace(&file, stored.to_string().as_bytes()).unwrap();

    let state = StateFolder::new(Some(folder.path().to_owned()));
    let record = Store(&state).record(&Project::trusted_at(Path::new("/srv/shop")));
    assert_eq!(json!(record.unwrap()), stored);
}
