use clap::{CommandFactory, Parser};

use super::*;
use crate::commands::Cli;

#[test]
fn every_command_has_one_job_and_an_example() {
    let program = complete(Cli::command());
    let mut listed = Vec::from_iter(JOBS.iter().flat_map(|it| it.1.iter().copied()));
    let mut names = Vec::from_iter(program.get_subcommands().map(Command::get_name));
    listed.sort_unstable();
    names.sort_unstable();
    assert_eq!(listed, names);
    for command in program.get_subcommands().flat_map(|it| it.get_subcommands().chain([it])) {
        let help = command.get_after_help().unwrap().to_string();
        assert!(help.contains("\n  bursar "), "{}", command.get_name());
    }
}

#[test]
fn every_example_parses() {
    for example in EXAMPLES {
        // As a shell would give it.
        let example = example
            .replace(" ~/", " ./")
            .replace("./shop", ".")
            .replace("SIGNATURE", &"1".repeat(64));
        let words = shlex::split(&format!("bursar {example}")).unwrap();
        assert_eq!(Cli::try_parse_from(words).err().map(|it| it.to_string()), None, "{example}");
    }
}
