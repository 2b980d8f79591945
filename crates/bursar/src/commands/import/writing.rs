//! Writing the manifests that are new and that load, and saying what became of each.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::process::ExitCode;

use anyhow::{Context, bail};
use chain_exec::{Pinned, Toolbox};
use errors_core::printable;
use importer::{Import, Manifest, Options, Skipped};
use runtime::project::{POLICY_FILE, user_tools};
use runtime::settings::{Settings, environment};
use runtime::wiring::App;

use crate::commands::{Invocation, exit_status, init};
use crate::terminal::{GREEN, YELLOW, count, say};

pub(super) fn write(
    invocation: &Invocation,
    mut import: Import,
    options: &Options,
    is_dry: bool,
) -> anyhow::Result<ExitCode> {
    if import.tools.is_empty() && import.skipped.is_empty() {
        bail!("no operation was chosen; see to --only, --tag and --method");
    }
    let (root, folder) = (invocation.project.root(), format!(".ai/tools/{}", options.name()));
    let label = |it: &Manifest| format!("{folder}/{}.yaml", it.id);
    let (mut texts, _) = Pinned::read(root, user_tools().as_deref());
    let present = load(invocation, texts.clone());
    let taken = HashSet::<String>::from_iter(present.inspect_all().into_iter().map(|it| it.name));
    let is_taken = |it: &Manifest| taken.contains(&it.id) || present.has_tool(&it.id);
    let exists = |it: &Manifest| root.join(label(it)).symlink_metadata().is_ok();

    let base = import.base.clone();
    if is_taken(&base) && !exists(&base) {
        bail!("another tool has the id `{}`; choose another --name", base.id);
    }
    if let Some(theirs) = texts.get(&label(&base)).and_then(|it| server_of(it))
        && server_of(&base.text).is_some_and(|ours| ours != theirs)
    {
        bail!(
            "`{}` calls {theirs}, and not this server; choose another --name, or give that one as --server",
            label(&base)
        );
    }
    let (mut new, mut kept) = (Vec::new(), 0);
    for tool in std::mem::take(&mut import.tools) {
        match (exists(&tool), is_taken(&tool)) {
            (true, _) => kept += 1,
            (_, true) => {
                import.skip(&tool.id, true, "another tool has that id; use --prefix".to_owned())
            }
            _ => new.push(tool),
        }
    }
    let has_base = exists(&base);
    texts.extend(
        new.iter().chain((!has_base).then_some(&base)).map(|it| (label(it), it.text.clone())),
    );
    let reports = load(invocation, texts).reports();
    let problems = HashMap::<&str, String>::from_iter(reports.iter().filter_map(|report| {
        let mistake = report.mistakes().iter().find(|it| !it.is_warning())?;
        Some((
            report.label(),
            format!("it would not load: `{}` {}", mistake.field(), mistake.problem()),
        ))
    }));
    if let Some(problem) = problems.get(&*label(&base)) {
        bail!("the base `{}` is of no use, since {problem}", base.id);
    }
    new.retain(|it| {
        problems.get(&*label(it)).map(|why| import.skip(&it.id, true, why.clone())).is_none()
    });

    let files = (!has_base && !new.is_empty()).then_some(&base).into_iter().chain(&new);
    for manifest in files.filter(|_| !is_dry) {
        let file = label(manifest);
        init::create(&root.join(&file), &manifest.text)
            .with_context(|| format!("cannot write `{file}`"))?;
    }
    let is_written = |id: &str| new.iter().any(|it| it.id == id);
    for Skipped { tool, is_whole, why, .. } in
        import.skipped.iter().filter(|it| it.is_whole || is_written(&it.tool))
    {
        let word = if *is_whole { "skipped" } else { " partly" };
        say(&format!("{YELLOW}{word}{YELLOW:#} {}", printable(&format!("{tool}: {why}"))))?;
    }
    let skipped = import.skipped.iter().filter(|it| it.is_whole).count();
    let verb = if is_dry { "Would write" } else { "Wrote" };
    say(&format!(
        "{GREEN}{verb}{GREEN:#} {} in {folder}, over `{}`. {skipped} skipped, {kept} already there.",
        count(new.len(), "tool"),
        base.id,
    ))?;
    if !new.is_empty() {
        advise(&import, options, has_base)?;
    }
    Ok(exit_status(new.len() + kept > 0))
}

/// The URL that a base has, unless it comes from a variable.
fn server_of(base: &str) -> Option<String> {
    let url = importer::parse(base).ok()?["config"]["url"].as_str()?.to_owned();
    Some(url).filter(|it| !it.contains("${"))
}

/// The tools that the project would have with these manifests.
fn load(invocation: &Invocation, texts: BTreeMap<String, String>) -> Toolbox {
    let environment = environment();
    let reading =
        Settings::read(invocation.project.clone(), &invocation.flags.overrides(), &environment);
    App::with_tools(reading.settings, environment, Pinned::new(texts)).toolbox
}

fn advise(import: &Import, options: &Options, has_base: bool) -> anyhow::Result<()> {
    let servers = printable(&import.servers.join(", ")).into_owned();
    if has_base {
        say(&format!("`{}` was there already, and stays as it was.", import.base.id))?;
    }
    if !import.variables.is_empty() {
        say(&format!("Set {}. The tools send that to {servers}.", import.variables.join(", ")))?;
    }
    if options.max_amount.is_some() {
        say(&format!(
            "To let them pay, list the host of {servers} under `hosts` in {POLICY_FILE}."
        ))?;
    }
    Ok(())
}
