use clap::{CommandFactory, FromArgMatches};

use crate::commands::Cli;

#[test]
fn an_endpoint_without_a_name_is_called_after_its_position() {
    let typed = ["bursar", "serve", "--rpc-url=http://a.test/?k=v", "--rpc-url=b=http://b.test"];
    let matches = Cli::command().mut_args(|flag| flag.env(None)).get_matches_from(typed);

    let rpc = Cli::from_arg_matches(&matches).unwrap().flags.overrides().rpc;

    let named = Vec::from_iter(rpc.iter().map(|it| (&*it.name, &*it.url)));
    assert_eq!(named, [("rpc-1", "http://a.test/?k=v"), ("b", "http://b.test")]);
}
