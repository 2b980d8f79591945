//! The README's first steps, taken in an empty folder with an empty home.
//!
//! A YAML block is saved, each line of a shell block is run, and any other block is how the output
//! of the last command starts.

use regex::Regex;
use serde_json::Value;
use tests::{Output, Project};

use super::page::{Block, Page};

const VENDOR: &str = "SandboxVendor111111111111111111111111111111";
/// Ids, times and the sandbox's addresses.
const VARIES: &str = r"(req|sess)_\w+|\d{13}|\d{4}-[\d:T-]+Z|\w{43,44}";

#[test]
fn the_first_steps_end_in_a_purchase_and_an_approved_payment() {
    let project = Project::new();
    let mut steps = Page::read("README.md").blocks;
    steps.retain(|block| block.section == "First steps");
    let mut outputs: Vec<Output> = Vec::new();
    for block in &steps {
        match block.language.as_str() {
            "yaml" => _ = project.write(&format!("project/{}", block.file().unwrap()), &block.text),
            "sh" => block.text.lines().for_each(|line| outputs.push(run(&project, line, &outputs))),
            _ => assert_shows(block, outputs.last().unwrap()),
        }
    }

    let failures = Vec::from_iter(outputs.iter().filter(|output| output.status != Some(0)));
    assert!(matches!(failures[..], [it] if it.stdout.contains("POLICY_VIOLATION")), "{failures:?}");
    let cluster = project.cluster();
    assert_eq!(cluster.usdc(VENDOR.parse().unwrap()), 80_000_000);
    assert_eq!(cluster.usdc(cluster.wallet()), 50_000_000_000 - 80_000_000 - 10_000);
}

/// The reader copies `TOKEN` from what the commands before have printed.
fn run(project: &Project, line: &str, before: &[Output]) -> Output {
    let token = Regex::new(r"appr_\w+").unwrap();
    let token = before.iter().rev().find_map(|output| token.find(&output.stdout));
    let words = shlex::split(&line.replace("TOKEN", token.map_or("", |it| it.as_str()))).unwrap();
    assert_eq!(words[0], "bursar");
    let bursar = project.unconfigured().env("BURSAR_STATE_DIR", project.path("state"));
    bursar.run(&Vec::from_iter(words[1..].iter().map(String::as_str)))
}

fn assert_shows(block: &Block, output: &Output) {
    let shown = match block.language.as_str() {
        "json" => serde_json::from_str::<Value>(&block.text).unwrap().to_string(),
        _ => block.text.clone(),
    };
    let varies = Regex::new(VARIES).unwrap();
    let [shown, printed] = [&shown, &output.stdout]
        .map(|text| Vec::from_iter(varies.replace_all(text, "…").split_whitespace()).join(" "));
    assert!(printed.starts_with(&shown), "{}:\n{shown}\nis not the start of\n{printed}", block.at);
}
