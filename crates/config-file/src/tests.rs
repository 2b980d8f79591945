use std::time::Duration;

use errors_core::{ErrorCode, ToolChainError};
use serde_json::{Value, json};

use crate::{Document, DurationError, Schema, limits, parse_duration, pointer};

fn document(text: &str) -> Document {
    Document::parse("f.yaml", text).unwrap_or_else(|report| panic!("{text:?}\n{report}"))
}

#[track_caller]
fn refused(text: &str, line: u32, problem: &str) {
    let report = Document::parse("f.yaml", text).unwrap_err();
    let first = &report.mistakes()[0];
    assert!(first.problem().contains(problem) && first.line() == line, "{report}");
}

#[test]
fn files_as_people_save_them_are_read() {
    let digits = "1".repeat(44);
    for (text, expected) in [
        ("", json!({})),
        ("# only a comment\n", json!({})),
        ("---\n", json!({})),
        ("\u{feff}a: é # note\r\nb: |\r\n  x\r\n  y\r\n", json!({"a": "é", "b": "x\ny\n"})),
        (
            "---\na: no\nb:\nc: [1, -2, 1.5]\n...\n",
            json!({"a": "no", "b": null, "c": [1, -2, 1.5]}),
        ),
        ("1: a\ntrue: b\n1.50: c\n~: d", json!({"1": "a", "true": "b", "1.50": "c", "~": "d"})),
        ("a: \"x\ty\"\nb: !!str 5", json!({"a": "x\ty", "b": "5"})),
        ("a: 11111111111111111111111111111111", json!({"a": "1".repeat(32)})),
        (&format!("a: {digits}\nb: .inf"), json!({"a": digits, "b": ".inf"})),
        (
            "a: &a {x: 1, y: 1}\nb: &b {y: 2, <<: *a}\nc: {<<: [*b, {x: 9, z: 9}], z: 3}",
            json!({"a": {"x": 1, "y": 1}, "b": {"x": 1, "y": 2}, "c": {"x": 1, "y": 2, "z": 3}}),
        ),
    ] {
        assert_eq!(document(text).value(), &expected, "{text:?}");
    }
}

#[test]
fn ambiguous_files_are_refused_by_name() {
    refused("a: 1\nb: 2\na: 3\n", 3, "duplicate key `a`");
    refused("x:\n  1: a\n  '1': b\n", 3, "duplicate key `1`");
    refused("a:\n\tb: 1\n", 2, "a tab is used as indentation");
    refused("a:\n  b: 1\n\tc: 2\n", 3, "a tab is used as indentation");
    refused("a:\n  - b: 1\n  \tc: 2\n", 3, "a tab is used as indentation");
    refused("a:\n  \t- b\n", 2, "a tab is used as indentation");
    refused("a:\u{a0}1\nb: 2\n", 1, "no-break space");
    refused("a: 1\nb:\u{a0}2\nc: 3\n", 2, "no-break space");
    refused("```yaml\na: 1\n```\n", 1, "Markdown code fence");
    refused("Here it is\r\n~~~\r\na: 1\r\n~~~\r\n", 2, "Markdown code fence");
    refused("a: 1\n```\n", 2, "Markdown code fence");
    refused("a: |\n  ```\nb: [1\n", 3, "not valid YAML");
    refused("a: 1\n---\nb: 2\n", 2, "second YAML document");
    refused("a: [1, 2\n", 1, "not valid YAML");
    refused("a: *.example.org\n", 1, "alias");
    refused("a: &a [*a]\n", 1, "inside its own anchor");
    refused("a: !secret x\n", 1, "the tag `!secret`");
    refused("a: {{name}}\n", 1, "a key must be text");
    refused("a:\n  <<: 5\n", 2, "merge key");
    refused("é: 1\na: {city}\n", 2, "`{city}` has no quotes");
    refused("a: [x, {city}]\n", 1, "`{city}` has no quotes");
    refused("a: {city}/x\n", 1, "`{city}` has no quotes");
    document("a: {city: null}\nb: '{city}'\nc: x/{city}\nd: {}");
}

#[test]
fn a_syntax_error_from_missing_quotes_says_so() {
    for text in ["a: Gets: things", "a: {b: ${NAME}}", "a: [${NAME}]"] {
        let report = Document::parse("f.yaml", text).unwrap_err();
        assert!(
            report.mistakes()[0].help_text().is_some_and(|it| it.contains("quote")),
            "{report}"
        );
    }
}

#[test]
fn limits_hold_exactly() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    document(&nested(limits::NESTING));
    refused(&nested(limits::NESTING + 1), 1, "levels deep");
    refused(&nested(100_000), 1, "levels deep");
    refused(&format!("a: &a {}\nb: [[[[*a]]]]", nested(60)), 2, "levels deep");

    document(&"#".repeat(limits::FILE_BYTES));
    refused(&"#".repeat(limits::FILE_BYTES + 1), 1, "larger than 2 MiB");

    let list = |values: usize| format!("[{}]", "0,".repeat(values - 1));
    document(&list(limits::WRITTEN_VALUES));
    refused(&list(limits::WRITTEN_VALUES + 1), 1, "more than 100000 values");

    let level = |n| format!("l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 10].join(","));
    refused(&format!("l0: &l0 x\n{}", (1..10).map(level).collect::<String>()), 6, "aliases expand");
    let long = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(100));
    refused(&long, 2, "aliases expand");
}

#[test]
fn reading_tells_absent_from_unreadable() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("f.yaml");
    assert!(Document::read("f.yaml", &path).unwrap().is_none());

    std::fs::write(&path, b"a: 1\nb: caf\xe9\n").unwrap();
    let report = Document::read("f.yaml", &path).unwrap_err().to_string();
    assert!(report.contains("not UTF-8") && report.contains("f.yaml:2:7"), "{report}");

    assert!(Document::read("f.yaml", folder.path()).is_err());
    #[cfg(unix)]
    {
        let link = folder.path().join("link.yaml");
        std::os::unix::fs::symlink("nowhere", &link).unwrap();
        assert!(Document::read("link.yaml", &link).is_err());
    }
}

#[test]
fn pointers_find_their_lines() {
    let file = document("base: &b\n  max: 1\nlimits:\n  - <<: *b\n    a/b:\n      x\n  - max: 2\n");
    let odd = pointer("/limits/0", "a/b");
    for (place, line) in
        [("/limits", 3), ("/limits/0/max", 2), (&odd, 6), ("/limits/1/absent", 7), ("/absent", 1)]
    {
        assert_eq!(file.line(place), line, "{place}");
    }
    assert_eq!(file.key_mistake(&odd, "bad").line(), 5);
    assert_eq!(file.mistake("/limits/1/max", "bad").field(), "limits[1].max");
}

#[test]
fn a_report_shows_each_mistake_in_place() {
    let file = document("é: \"a\u{202e}b\"\r\nmax: 5 USD # cap\r\n");
    let report = file.report(vec![
        file.mistake("/max", "unknown asset").help("write `USDC`"),
        file.key_mistake("/é", "unused\x1b").warning(),
    ]);
    let shown = report.to_string();
    assert!(shown.starts_with("warning: `é`: unused") && !shown.contains(['\x1b', '\u{202e}']));
    let expected = "error: `max`: unknown asset\n --> f.yaml:2:6\n  |\n2 | max: 5 USD # cap\n  |      ^^^^^\n  = help: write `USDC`";
    assert!(shown.ends_with(expected), "{shown}");

    let error = ToolChainError::from(report.clone());
    assert_eq!(error.code, ErrorCode::ConfigValidationError);
    let problem = json!({
        "field": "max", "error": "unknown asset; write `USDC`", "value": "5 USD", "set_at": "f.yaml:2",
    });
    assert_eq!(
        json!(error.failed_at),
        json!({"tool_id": null, "config_path": "f.yaml", "line": 2, "validation_errors": [problem]})
    );

    let hidden = report.without_values();
    assert!(
        !format!("{hidden} {hidden:?} {:?}", ToolChainError::from(hidden.clone()))
            .contains("5 USD")
    );
}

#[track_caller]
fn violations(schema: Value, value: Value, expected: &[&str]) {
    let found = Schema::compile(&schema).unwrap().check(&value).into_iter().map(|it| {
        let help = it.help.map(|help| format!(" ({help})")).unwrap_or_default();
        format!("{}: {}{help} = {}", it.field, it.problem, it.value)
    });
    let mut found: Vec<_> = found.collect();
    found.sort();
    assert_eq!(found, expected);
}

#[test]
fn violations_are_brief_and_complete() {
    violations(
        json!({"required": ["model"], "properties": {"n": {"minimum": 1}, "s": {"type": "string"}}}),
        json!({"n": 0, "s": 1}),
        &["model: required = null", "n: must be >= 1 = 0", "s: must be a string = 1"],
    );
    violations(
        json!({"items": {"$ref": "#/$defs/limit"}, "$defs": {"limit": {
            "properties": {"window": {}, "each": {"enum": ["agent", "host"]}},
            "additionalProperties": false,
        }}}),
        json!([{"windw": 1, "zzz": 2, "each": "agnet"}]),
        &[
            "[0].each: must be one of `agent`, `host` (did you mean `agent`?) = \"agnet\"",
            "[0].windw: unknown key (did you mean `window`?) = 1",
            "[0].zzz: unknown key (expected one of `window`, `each`) = 2",
        ],
    );
    violations(
        json!({"items": {"enum": [1]}}),
        json!(["1", "2"]),
        &[
            "[0]: must be written without quotes, which make it text = \"1\"",
            "[1]: must be one of `1` = \"2\"",
        ],
    );
    violations(
        json!({"additionalProperties": false}),
        json!({"a": 1, "b": 2}),
        &["a: unknown key = 1", "b: unknown key = 2"],
    );
    violations(
        json!({"items": {"anyOf": [{"type": "string"}, {"type": "object", "required": ["x"]}]}}),
        json!([1, {}]),
        &["[0]: must be a string or an object = 1", "[1].x: required = null"],
    );
}

#[test]
fn bad_schemas_are_refused() {
    let error = Schema::compile(&json!({"properties": {"a": {"minimum": "x"}}})).unwrap_err();
    assert_eq!((&*error.pointer, &*error.problem), ("/properties/a/minimum", "must be a number"));
    assert!(Schema::compile(&json!({"$ref": "urn:example:elsewhere"})).is_err());
}

#[test]
fn durations() {
    const HOUR: u64 = 3_600_000;
    for (text, expected) in [
        ("24h", Ok(24 * HOUR)),
        (" 24 hours ", Ok(24 * HOUR)),
        ("1d", Ok(24 * HOUR)),
        ("24H", Ok(24 * HOUR)),
        ("15 Minutes", Ok(HOUR / 4)),
        ("1M", Err(DurationError::Unreadable)),
        ("15m", Ok(HOUR / 4)),
        ("90 s", Ok(90_000)),
        ("500ms", Ok(500)),
        ("1.5h", Ok(HOUR * 3 / 2)),
        ("1h 30m", Ok(HOUR * 3 / 2)),
        ("2 weeks", Ok(14 * 24 * HOUR)),
        ("0s", Ok(0)),
        ("-5m", Err(DurationError::Negative)),
        ("5m ago", Err(DurationError::Negative)),
        ("30", Err(DurationError::NoUnit)),
        ("1 month", Err(DurationError::CalendarUnit)),
        ("4000d", Err(DurationError::TooLong)),
        ("99999999999999999999999h", Err(DurationError::TooLong)),
        ("", Err(DurationError::Unreadable)),
        ("soon", Err(DurationError::Unreadable)),
    ] {
        assert_eq!(parse_duration(text), expected.map(Duration::from_millis), "{text:?}");
    }
}
