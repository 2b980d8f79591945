use std::fs;

use errors_core::ErrorCode;
use serde_json::json;

use super::*;

fn key() -> Keypair {
    Keypair::new_from_array([213; 32])
}

fn numbers() -> Value {
    json!(key().to_bytes()[..])
}

#[tokio::test]
async fn a_key_file_is_read_however_an_editor_saved_it() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for text in [numbers().to_string(), format!("\u{feff}{:#}\n", numbers()).replace('\n', "\r\n")]
    {
        fs::write(&file, text).unwrap();
        let read = KeyFile::read(&file).unwrap();
        assert!(read.sign(b"hello").await.unwrap().verify(key().address().as_ref(), b"hello"));
        assert_eq!(format!("{read:?}"), format!("KeyFile {{ address: {}, .. }}", key().address()));
    }
}

#[test]
fn a_bad_key_file_is_named_and_never_quoted() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("agent.json");
    for (text, reason) in [
        (None, "does not exist"),
        (Some(String::new()), "not a JSON array"),
        (Some(json!(key().to_base58_string()).to_string()), "not a JSON array"),
        (Some("[213,21300]".to_owned()), "not a JSON array"),
        (Some(json!(vec![213; 32]).to_string()), "holds 32 numbers"),
        (Some(json!(vec![213; 64]).to_string()), "does not match"),
        (Some(" ".repeat(1 << 20)), "larger than"),
    ] {
        if let Some(text) = text {
            fs::write(&path, text).unwrap();
        }
        let error = KeyFile::read(&path).unwrap_err();
        assert_eq!(
            (error.code, &error.details["wallet_path"]),
            (ErrorCode::InvalidWallet, &json!("agent.json"))
        );
        assert!(error.details["reason"].as_str().unwrap().contains(reason), "{error}");
        let shown = format!("{error:?}");
        for hidden in ["213", &key().to_base58_string(), folder.path().to_str().unwrap()] {
            assert!(!shown.contains(hidden), "{shown}");
        }
    }
    assert!(KeyFile::read(&folder).unwrap_err().message.contains("not a regular file"));
}

#[test]
fn a_key_given_in_place_of_its_path_is_not_repeated() {
    for pasted in [numbers().to_string(), key().to_base58_string()] {
        let error = KeyFile::read(&pasted).unwrap_err();
        assert!(!format!("{error:?}").contains(&pasted));
    }
}

#[cfg(unix)]
#[test]
fn a_key_that_others_can_read_is_noticed() {
    use std::os::unix::fs::PermissionsExt;
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, numbers().to_string()).unwrap();
    for (mode, exposed) in [(0o600, false), (0o640, true), (0o604, true)] {
        fs::set_permissions(&file, fs::Permissions::from_mode(mode)).unwrap();
        assert_eq!(KeyFile::read(&file).unwrap().readable_by_others(), exposed);
    }
}
