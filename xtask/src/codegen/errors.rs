//! `docs/reference/errors.md`, from the catalogue.

use std::fmt::Write;

use anyhow::Result;
use errors_core::ErrorCode;

pub(super) fn page() -> Result<String> {
    let mut page = String::from(
        "<!-- Made by `cargo xtask codegen`. Edit crates/errors-core/src/catalogue.rs or \
         xtask/src/codegen/introduction.md. -->\n\n",
    );
    page += include_str!("introduction.md");
    page += "\n| Code | Category | Retryable | `details` has at least |\n|---|---|---|---|\n";
    for code in ErrorCode::ALL {
        let about = code.explain();
        let details: Vec<_> = about.details.iter().map(|key| format!("`{key}`")).collect();
        writeln!(
            page,
            "| [`{code}`](#{}) | {} | {} | {} |",
            code.as_str().to_lowercase(),
            serde_json::to_value(about.category)?.as_str().unwrap_or_default(),
            if about.retryable { "yes" } else { "no" },
            details.join(", "),
        )?;
    }
    for code in ErrorCode::ALL {
        let about = code.explain();
        writeln!(page, "\n### {code}\n\n{}\n", about.cause)?;
        writeln!(page, "- **Now:** {}\n- **For good:** {}", about.action, about.fix)?;
    }
    Ok(page)
}
