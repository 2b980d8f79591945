//! The README and the pages under `docs/`, read as they are saved and held against the binary.

mod commands;
mod examples;
mod links;
mod page;
mod reader;
mod walk_through;

#[track_caller]
fn assert_none(problems: &[String]) {
    assert!(problems.is_empty(), "\n{}", problems.join("\n"));
}
