//! The command lines in the pages are ones that the binary takes.

use std::collections::BTreeMap;

use regex::Regex;
use tests::Project;

use super::assert_none;
use super::page::{Block, Page, blocks};

/// `bursar` where a shell takes it for a command, and the words up to the end of that command.
const COMMAND: &str =
    r#"(?m)(?:^|\$\(|; |^\w+='[^']*' )bursar((?: +(?:'[^']*'|"[^"]*"|[^\s'"|;&>#)]+))+)"#;

#[test]
fn every_command_in_a_block_parses() {
    let (project, command) = (Project::new(), Regex::new(COMMAND).unwrap());
    // The log is opened after the whole line is parsed, and before the command runs.
    let stopper = ["--log-file".to_owned(), project.path("home").display().to_string()];
    let (mut tried, mut problems) = (0, Vec::new());
    for block in blocks("sh").iter().filter(|block| !is_run(block)) {
        for (_, [line]) in command.captures_iter(&block.text).map(|found| found.extract()) {
            let words = shlex::split(line).unwrap();
            let output = project
                .unconfigured()
                .run(&Vec::from_iter(stopper.iter().chain(&words).map(String::as_str)));
            if !output.stderr.contains("cannot open the log file") {
                problems.push(format!("{}: bursar{line}\n{}", block.at, output.stderr));
            }
            tried += 1;
        }
    }
    assert!(tried > 20, "{tried}");
    assert_none(&problems);
}

/// Whether `walk_through` runs it, in a real shell.
fn is_run(block: &Block) -> bool {
    let pages = ["docs/first-lesson.md", "docs/guides/"];
    block.tag.is_empty() && pages.iter().any(|page| block.at.starts_with(page))
}

/// A sentence may leave out a command's arguments, so only the names in it are looked up.
#[test]
fn every_command_and_flag_in_a_sentence_exists() {
    let bursar = Project::new();
    let spans = Page::all().into_iter().flat_map(|page| page.spans);
    let mentions = BTreeMap::from_iter(spans.map(|span| (span.text, span.at)));
    let mut problems = Vec::new();
    for (mention, at) in mentions.iter().filter(|(text, _)| text.starts_with("bursar ")) {
        let words = mention.split([' ', '[', ']']).skip(1);
        let is_name = |word: &&str| word.starts_with(|c: char| c.is_ascii_lowercase());
        let command = words.clone().take_while(is_name).chain(["--help"]);
        let help = bursar.unconfigured().run(&Vec::from_iter(command));
        let is_listed = |flag: &str| help.stdout.split_whitespace().any(|word| word == flag);
        if help.status != Some(0) || !words.filter(|it| it.starts_with("--")).all(is_listed) {
            problems.push(format!("{at}: `{mention}`"));
        }
    }
    assert_none(&problems);
}
