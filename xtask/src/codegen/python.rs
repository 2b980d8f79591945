//! The Python package's error classes, from the catalogue.

use std::fmt::Write;

use anyhow::Result;
use errors_core::ErrorCode;

const HEAD: &str = r#"# Made by `cargo xtask codegen`. Edit crates/errors-core/src/catalogue.rs.
"""A subclass of `X402Error` for each code."""

from bursar._error import X402Error
"#;

pub(super) fn errors() -> Result<String> {
    let mut module = String::from(HEAD);
    for code in ErrorCode::ALL {
        let about = code.explain();
        let cause = about.cause.replace('\\', r"\\").replace('"', r#"\""#);
        writeln!(module, "\n\nclass {}(X402Error):", class_name(code.as_str()))?;
        writeln!(module, "    \"\"\"{cause}\"\"\"\n")?;
        writeln!(module, "    code = \"{code}\"")?;
        writeln!(module, "    category = {}", serde_json::to_value(about.category)?)?;
    }
    Ok(module)
}

fn class_name(code: &str) -> String {
    let words = match code {
        // The plain name would hide Python's own `TimeoutError`.
        "TIMEOUT" => "X402_TIMEOUT",
        _ => code.trim_end_matches("_ERROR"),
    };
    let capitalized = |word: &str| match word.split_at_checked(1) {
        Some((first, rest)) if word != "RPC" => format!("{first}{}", rest.to_lowercase()),
        _ => word.to_owned(),
    };
    words.split('_').map(capitalized).chain(["Error".to_owned()]).collect()
}

#[cfg(test)]
mod tests;
