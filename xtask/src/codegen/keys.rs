//! `docs/reference/keys.md`, from the schemas that Bursar checks files with.

use std::fmt::Write;
use std::path::Path;

use anyhow::Result;

use super::schemas::{MANIFEST, POLICY, PRIMITIVES, SETTINGS, read};
use super::table;

const INTRODUCTION: &str = "\
<!-- Made by `cargo xtask codegen`. Edit the JSON Schemas in the crates. -->

# Keys of the YAML files

This page lists the keys of the [settings](configuration.md), the [policy](policy.md) and a
[tool](tools.md). In a key's path, `[]` stands for each item of a list, and `NAME` for a name that
you choose. Editors can read the same from the [JSON Schemas](../schemas).
";

const FILES: [(&str, &str); 3] =
    [("Settings", SETTINGS), ("Policy", POLICY), ("Tool files", MANIFEST)];

pub(super) fn page(root: &Path) -> Result<String> {
    let mut page = String::from(INTRODUCTION);
    for (title, source) in FILES {
        write!(page, "\n## {title}\n\n{}", table::of("Key", &read(root, source)?))?;
    }
    for (id, source) in PRIMITIVES {
        write!(page, "\n### `{id}`\n\n{}", table::of("Key of `config`", &read(root, source)?))?;
    }
    Ok(page)
}
