use super::*;

#[test]
fn only_numbers_that_would_be_rounded_are_quoted() {
    let kept = [
        "0",
        "-0.0e5",
        "18446744073709551615",
        "-9223372036854775808",
        "1.10",
        "1E+21",
        "0.30000000000000004",
        "1.5000000000000000000",
        "true",
        r#""123456789012345678901234567890""#,
    ];
    for value in kept {
        let text = format!(r#"{{"é":[{value}]}}"#);
        assert_eq!(with_exact_numbers(&text), text);
    }
    for number in [
        "18446744073709551616",
        "1000000000000000000000",
        "-1.000000000000000001",
        "1e400",
        "1e-400",
    ] {
        let text = format!(r#"{{"é": {number}, "b": [1,{number}]}}"#);
        assert_eq!(with_exact_numbers(&text), text.replace(number, &format!("\"{number}\"")));
    }
}

#[test]
fn punctuation_in_a_string_is_not_a_value() {
    for (text, count) in [("1", 1), (r#"{"a":[1,2],"b":"é,\",[{"}"#, 8), (r#"["\\",","]"#, 3)] {
        assert_eq!(values(text), count, "{text}");
    }
}
