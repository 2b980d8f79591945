//! What `--help` has beyond each command's own words: the commands by job, and an example of each.

use clap::Command;

const JOBS: [(&str, &[&str]); 7] = [
    ("Get started", &["demo", "init", "sandbox", "completions"]),
    ("Run it", &["serve", "console", "call"]),
    ("Write tools and a policy", &["check", "tools", "import", "policy", "trust"]),
    ("Decide on payments", &["approvals", "approve", "reject", "freeze", "unfreeze"]),
    ("Keep the books", &["payments", "statement", "audit"]),
    ("Manage keys", &["wallet", "token"]),
    ("Put things right", &["doctor", "explain", "reconcile", "runs", "ledger"]),
];

/// The arguments of `bursar`. A command's help shows those that begin with its name.
const EXAMPLES: [&str; 50] = [
    "approvals --json",
    "approve appr_19e8c7bb40e71c50dc8abe54 --as ops@example.com",
    "audit export --after 1000",
    "audit verify --cluster",
    r#"call x402_estimate_fees '{"amount": "4.02 USDC", "recipient": "vendor@example.com"}'"#,
    "check --project ~/shop",
    "completions zsh",
    "console 127.0.0.1:8403",
    "demo",
    "doctor --network devnet",
    "explain POLICY_VIOLATION",
    "freeze --agent research",
    "import openapi.yaml --name shop --tag orders",
    "init",
    "ledger move --ledger postgres://bursar@db.example.com/bursar",
    "ledger recover --try-agent research",
    "ledger repair-clock",
    "payments cancel sess_19e8c7bb40e71c50dc8abe54",
    "payments export --since 2027-01-01 --format csv",
    "payments import run.csv --dry-run",
    "payments list --status failed",
    "payments refunded sess_19e8c7bb40e71c50dc8abe54 --tx SIGNATURE",
    "payments resolve sess_19e8c7bb40e71c50dc8abe54 --paid --reason 'Seen on an archive node'",
    "payments show sess_19e8c7bb40e71c50dc8abe54",
    "policy publish",
    "policy replay draft.yaml",
    "reconcile --timeout 2min",
    "reject appr_19e8c7bb40e71c50dc8abe54 --reason 'Not in the budget'",
    "runs cancel run_5dd607acb05a7b3e",
    "runs list",
    "runs resolve run_5dd607acb05a7b3e --ran",
    "sandbox allowance 500 USDC",
    "sandbox reset",
    "serve --http 127.0.0.1:8402 --console 127.0.0.1:8403",
    "serve --project ~/shop",
    "statement --month 2027-01 --csv",
    "token issue --agent research",
    "token issue --approver ops@example.com",
    "token list",
    "token revoke --agent research",
    "tools pay_vendor",
    "trust --network mainnet",
    "unfreeze --agent research",
    "wallet address",
    "wallet airdrop 2 SOL --network devnet",
    "wallet allowance 500 USDC",
    "wallet new ~/keys/bursar.json",
    "wallet reclaim",
    "wallet rotate --to hsm://payments",
    "wallet rotate --to ~/keys/new.json",
];

/// `program` with the list of its commands by job, and with their examples.
pub(super) fn complete(program: Command) -> Command {
    let styles = program.get_styles();
    let (header, literal) = (styles.get_header(), styles.get_literal());
    let mut list = String::new();
    for (job, names) in JOBS {
        list += &format!("{header}{job}:{header:#}\n");
        for command in names.iter().filter_map(|name| program.find_subcommand(name)) {
            let about = command.get_about().map(ToString::to_string).unwrap_or_default();
            list += &format!("  {literal}{:12}{literal:#} {about}\n", command.get_name());
        }
        list.push('\n');
    }
    let template = format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{list}\
         {header}Options of every command:{header:#}\n{{options}}{{after-help}}"
    );
    program.help_template(template).mut_subcommands(|command| with_examples(command, ""))
}

/// `above` has the names of the commands that it is under, each with a space after it.
fn with_examples(command: Command, above: &str) -> Command {
    let (start, header) =
        (format!("{above}{} ", command.get_name()), *command.get_styles().get_header());
    let examples = EXAMPLES.iter().filter(|it| format!("{it} ").starts_with(&start));
    let lines = String::from_iter(examples.map(|it| format!("\n  bursar {it}")));
    let notes = command.get_after_help().map(|it| format!("{it}\n\n")).unwrap_or_default();
    let command = command.after_help(format!("{notes}{header}For example:{header:#}{lines}"));
    command.mut_subcommands(|below| with_examples(below, &start))
}

#[cfg(test)]
mod tests;
