use super::{commands, own_lines};

#[test]
fn a_subcommand_follows_its_command() {
    let script = r#"
complete -c bursar -n "needs_command" -l log-format -r -f -a "text"
complete -c bursar -n "needs_command" -f -a "wallet" -d 'Keys'
complete -c bursar -n "needs_command" -f -a "serve" -d 'Serve'
complete -c bursar -n "needs_command" -f -a "help" -d 'Help'
complete -c bursar -n "using wallet; and not seen new help" -f -a "new" -d 'Make'
complete -c bursar -n "using wallet; and seen help" -f -a "new" -d 'Make'
complete -c bursar -n "using help; and not seen wallet serve" -f -a "serve" -d 'Serve'
"#;
    assert_eq!(commands(script).unwrap(), [vec!["wallet"], vec!["wallet", "new"], vec!["serve"]]);
}

#[test]
fn only_the_global_flags_are_left_out() {
    let help = "Options:\n  --json\nOptions of every command:\n  --agent\n\nExamples:\n  one\n";
    assert_eq!(Vec::from_iter(own_lines(help)), ["Options:", "  --json", "Examples:", "  one"]);
}
