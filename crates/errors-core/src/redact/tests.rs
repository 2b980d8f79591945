use base64::engine::general_purpose::STANDARD;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::{ErrorCode, FailedToolContext, NextCall, ValidationError};

fn knowing(secrets: &[&str]) -> Redactor {
    let mut redactor = Redactor::new();
    secrets.iter().for_each(|secret| redactor.add_secret(secret));
    redactor
}

#[test]
fn scrubs_text() {
    let cases: [(&[&str], &str, &str); 5] = [
        (&["hunter2hunter2"], "key hunter2hunter2.", "key [redacted]."),
        (&["short"], "a short word", "a short word"),
        (&["aaaabbbb", "bbbbcccc"], "<aaaabbbbcccc>", "<[redacted]>"),
        (&["pass word/1"], "p=pass+word%2F1", "p=[redacted]"),
        (&["say \"hi\"/x"], r#""say \"hi\"\/x""#, r#""[redacted]""#),
    ];
    for (secrets, text, expected) in cases {
        assert_eq!(knowing(secrets).scrub(text), expected);
    }
}

#[test]
fn a_url_keeps_only_its_origin() {
    let mut redactor = Redactor::new();
    let url = "https://me:p%40ssword1@rpc.example.com/v2/path-secret?api-key=query-secret";
    redactor.add_url(url);

    assert_eq!(
        redactor.scrub(url),
        "https://me:[redacted]@rpc.example.com/v2/[redacted]?api-key=[redacted]"
    );
    assert_eq!(redactor.scrub("p@ssword1"), "[redacted]");
}

#[test]
fn scrubs_keys_and_numbers_of_json() {
    let mut value = json!({"12345678": [12_345_678, 7, "a12345678"]});
    knowing(&["12345678"]).scrub_json(&mut value);

    assert_eq!(value, json!({"[redacted]": ["[redacted]", 7, "a[redacted]"]}));
}

#[test]
fn scrubs_every_field_of_an_error() {
    let leak = "topsecret1 in /home/me/app/.ai/x.yaml";
    let mut error = ToolChainError::new(ErrorCode::UpstreamError, leak)
        .with_hint(leak)
        .with_detail("body", json!([leak]))
        .with_cause("C", leak)
        .with_next(NextCall::new("t", json!({"a": leak})))
        .with_failed_at(FailedToolContext::new("t").in_file(leak, None).with_metadata("m", leak))
        .with_validation_errors([ValidationError::new(leak, leak)
            .with_value(leak)
            .with_set_at(leak)]);
    let expected = serde_json::to_string(&error).unwrap().replace(leak, "[redacted] in .ai/x.yaml");

    let mut redactor = knowing(&["topsecret1"]);
    redactor.add_folder(Path::new("/home/me"), "~/");
    redactor.add_folder(Path::new("/home/me/app"), "");
    redactor.add_folder(Path::new("/"), "root:");
    redactor.scrub_error(&mut error);

    assert_eq!(serde_json::to_string(&error).unwrap(), expected);
}

#[test]
fn quoted_text_cannot_add_a_line_to_a_message() {
    let quoted = "no\nsplit\u{1b}secret";
    let mut error = ToolChainError::new(ErrorCode::RpcError, quoted).with_detail("body", "a\nb");
    knowing(&["split\u{1b}secret"]).scrub_error(&mut error);

    assert_eq!(error.message, r"no\n[redacted]");
    assert_eq!(error.details["body"], "a\nb");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(402), ..Default::default() })]

    #[test]
    fn no_spelling_of_a_secret_survives(
        secret in "[!-~é ]{8,40}",
        before in "\\PC{0,20}",
        after in "\\PC{0,20}",
    ) {
        let redactor = knowing(&[&secret]);
        let text = format!("{before}{secret}{after}");
        prop_assert!(!redactor.scrub(&text).contains(&secret));

        let encodings = [
            STANDARD.encode(&text),
            Value::from(text.as_str()).to_string(),
            utf8_percent_encode(&text, URL_RESERVED).to_string(),
        ];
        for encoded in encodings {
            prop_assert!(redactor.scrub(&encoded).contains(REDACTED), "{}", encoded);
        }
    }

    #[test]
    fn text_without_a_secret_is_untouched(secret in "[A-Z]{8,20}", text in "[a-z .,]{0,200}") {
        prop_assert_eq!(knowing(&[&secret]).scrub(&text), text.as_str());
    }
}

#[test]
fn a_short_credential_is_scrubbed_wherever_it_stands_alone() {
    let mut redactor = Redactor::new();
    redactor.add_credential("k3y");
    for (text, expected) in [
        ("Bearer k3y", "Bearer [redacted]"),
        (r#"{"key":"k3y"}"#, r#"{"key":"[redacted]"}"#),
        ("next=%2F%3Fkey%3Dk3y&a=1", "next=%2F%3Fkey%3D[redacted]&a=1"),
        ("Basic azN5", "Basic [redacted]"),
        ("monk3ys", "monk3ys"),
    ] {
        assert_eq!(redactor.scrub(text), expected);
    }
}
