//! Linking each tool's steps to the tools that they call, once every chain is known.

mod check;

use std::collections::HashMap;
use std::sync::Arc;

use config_file::pointer;

use self::check::Checker;
use super::chain::{Chain, LazySchema};
use super::resolve::{Resolved, Resolver};
use crate::Draft;
use crate::limits::STEPS_DEPTH;
use crate::plan::{KEY, Plan};
use crate::template::{Piece, Shape, Template};

/// A tool is linked after those that it calls. So what is left after the last round is in a cycle,
/// or too deep.
pub(super) fn link(all: &mut [Resolved<'_>], resolver: &Resolver<'_>) {
    let mut left = Vec::from_iter((0..all.len()).filter(|&at| unlinked(&all[at]).is_some()));
    if left.is_empty() {
        return;
    }
    let owners = all.iter().enumerate().filter(|(_, it)| resolver.owns(it.file, &it.file.id));
    let places = HashMap::<&str, usize>::from_iter(owners.map(|(at, it)| (&*it.file.id, at)));
    let place = |name: &str| places.get(&*resolver.owner(name)?.id).copied();
    // The first of a tool's steps whose own tool has yet to be linked.
    let awaited = |all: &[Resolved<'_>], at: usize| {
        let steps = unlinked(&all[at])?.config.get("steps")?.items().iter();
        steps.filter_map(|step| step.get("tool")).find_map(|tool| {
            let next = place(&Draft(tool).text("")?).filter(|&it| unlinked(&all[it]).is_some())?;
            Some((tool.pointer.clone(), next))
        })
    };
    for _ in 0..STEPS_DEPTH {
        let ready: Vec<usize>;
        (ready, left) = left.iter().partition(|&&at| awaited(all, at).is_none());
        for at in ready {
            let Some(chain) = unlinked(&all[at]) else { continue };
            let find = |name: &str| Some(&all[place(name)?]);
            match Checker::new(chain, resolver).plan(find) {
                Ok(plan) => {
                    // A chain with steps is never shared with an earlier load.
                    if let Some(chain) = all[at].outcome.as_mut().ok().and_then(Arc::get_mut) {
                        adopt(chain, plan);
                    }
                }
                Err(mistakes) => all[at].fail(mistakes, None),
            }
        }
    }
    let faults = left.iter().filter_map(|&at| {
        let (tool, mut next) = awaited(all, at)?;
        let mut ring = vec![at];
        while !ring.contains(&next)
            && let Some((_, after)) = awaited(all, next)
        {
            ring.push(std::mem::replace(&mut next, after));
        }
        let names = Vec::from_iter(ring.iter().chain([&next]).map(|&it| &*all[it].file.id));
        let (cause, problem) = match ring.contains(&next) {
            true => ("CYCLE", format!("the steps make a cycle: `{}`", names.join("` → `"))),
            false => ("CHAIN_TOO_LONG", format!("the steps nest more than {STEPS_DEPTH} deep")),
        };
        Some((at, check::mistake(unlinked(&all[at])?, &tool, false, problem), cause))
    });
    let faults = Vec::from_iter(faults);
    for (at, mistake, cause) in faults {
        all[at].fail(vec![mistake], Some(cause));
    }
    // One that waited only for a tool which is itself too deep.
    for at in left {
        let problem = format!("the steps nest more than {STEPS_DEPTH} deep");
        let mistake = unlinked(&all[at]).map(|it| check::mistake(it, "/steps", false, problem));
        all[at].fail(Vec::from_iter(mistake), Some("CHAIN_TOO_LONG"));
    }
}

fn unlinked<'a>(resolved: &'a Resolved<'_>) -> Option<&'a Chain> {
    let chain = resolved.outcome.as_deref().ok()?;
    (chain.executor.implicit.is_some() && chain.plan.is_none()).then_some(chain)
}

/// Gives the tool the arguments that its steps call for.
fn adopt(chain: &mut Chain, plan: Plan) {
    let needs_key = plan.is_durable && chain.config.get(KEY).is_none();
    if let (true, Shape::Map(config)) = (needs_key, &mut chain.config.shape) {
        let shape = Shape::Text(vec![Piece::Argument(KEY.to_owned())]);
        config.insert(KEY.to_owned(), Template { pointer: pointer("", KEY), shape });
    }
    let names = needs_key.then_some(KEY).into_iter().chain(plan.claims.iter().map(String::as_str));
    if let Some(implicit) = &chain.executor.implicit {
        names.for_each(|name| chain.parameters.adopt(implicit, name));
    }
    chain.input_schema = LazySchema::new(chain.parameters.schema());
    (chain.annotations, chain.plan) = (chain.declared.or(plan.annotations()), Some(plan));
}
