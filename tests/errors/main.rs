//! Provokes every code of the catalogue through the built binary, over MCP, with real causes,
//! and follows each error's advice.
//!
//! An argument keeps only the scenarios whose code or description contains it, and
//! `--skip=error-suite` leaves the whole suite out of a `cargo test`.

#![cfg(test)]

mod following;
mod node;
mod scenario;
mod scenarios;
mod scene;
mod table;

use std::process::ExitCode;
use std::sync::Mutex;
use std::{env, iter, thread};

use errors_core::ErrorCode;

use crate::scenario::Scenario;
use crate::table::Table;

/// The codes that no feature raises, each with the feature that it is reserved for. A code is
/// either here or has a scenario, and never both.
const RESERVED: &[(ErrorCode, &str)] = &[];

/// Scenarios spend most of their time waiting for a retry or a timeout.
const AT_ONCE: usize = 8;

fn main() -> ExitCode {
    if env::args().any(|argument| argument == "--skip=error-suite") {
        return ExitCode::SUCCESS;
    }
    let filter = env::args().skip(1).find(|argument| !argument.starts_with('-'));
    let is_wanted = |text: &str| filter.as_ref().is_none_or(|filter| text.contains(filter));
    let mut scenarios = scenarios::all();
    scenarios.retain(|scenario| is_wanted(&scenario.name()));

    let outcomes = run(&scenarios);
    let mut table = Table::default();
    for &code in ErrorCode::ALL {
        let own = outcomes.iter().filter(|(scenario, _)| scenario.code == code);
        let own: Vec<_> = own.map(|(scenario, passed)| (scenario.when, *passed)).collect();
        if is_wanted(code.as_str()) || !own.is_empty() {
            let reserved = RESERVED.iter().find(|(reserved, _)| *reserved == code);
            table.add(code, &own, reserved.map(|(_, feature)| *feature));
        }
    }
    println!("{table}");
    ExitCode::from(u8::from(table.failed() > 0))
}

/// Each scenario, in order, with whether it passed. One that fails says why on stderr.
fn run(scenarios: &[Scenario]) -> Vec<(&Scenario, bool)> {
    let queue = Mutex::new(scenarios.iter().enumerate());
    let next = || queue.lock().unwrap().next();
    let work = || Vec::from_iter(iter::from_fn(next).map(|(at, it)| (at, it, it.passes())));
    let mut outcomes: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..AT_ONCE).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    outcomes.sort_by_key(|(at, ..)| *at);
    outcomes.into_iter().map(|(_, scenario, passed)| (scenario, passed)).collect()
}
