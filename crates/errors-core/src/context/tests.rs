use serde_json::json;

use super::*;

#[test]
fn metadata_is_free_form_and_survives_serde() {
    let context = FailedToolContext::new("t").with_metadata("tried", json!([{"n": 1}]));
    let json = serde_json::to_value(&context).unwrap();

    assert_eq!(json["metadata"], json!({"tried": [{"n": 1}]}));
    assert_eq!(serde_json::from_value::<FailedToolContext>(json).unwrap(), context);
}

#[test]
fn an_echoed_value_keeps_its_type_unless_it_is_long() {
    let echo = |value: Value| ValidationError::new("f", "e").with_value(value).value;

    assert_eq!(echo(json!([0, true])), json!([0, true]));
    assert_eq!(echo("é".repeat(5000).into()), format!("{}…", "é".repeat(200)));
    assert!(echo(json!(vec![7; 5000])).as_str().unwrap().starts_with("[7,7,"));
}

#[test]
fn a_summary_stays_short() {
    let problems = vec![ValidationError::new("a", "required"); 7];

    assert!(ValidationError::summary(&problems).ends_with("`a` required; and 2 more"));
}
