//! Many seeds, on several threads.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::thread;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use sandbox::Executor;

use crate::run;
use crate::scenario::Length;
use crate::shared::Shared;
use crate::tally::Tally;

/// No more seeds are begun once so many have failed.
const MOST_FAILURES: usize = 5;

pub(crate) fn run(seeds: Range<u64>, length: Length, threads: NonZeroUsize) -> Result<()> {
    let (began, seeds) = (Instant::now(), Shared::new(seeds));
    let (total, failures) = (Shared::new(Tally::default()), Shared::new(BTreeMap::new()));
    let next = || seeds.lock().next().filter(|_| failures.lock().len() < MOST_FAILURES);
    thread::scope(|scope| {
        for _ in 0..threads.get() {
            scope.spawn(|| {
                let executor = Executor::new();
                while let Some(seed) = next() {
                    let report = run::seed(seed, length, &executor, false);
                    total.lock().add(report.tally);
                    failures.lock().extend(report.verdict.err().map(|error| (seed, error)));
                }
            });
        }
    });

    let (total, failures) = (total.lock(), failures.lock());
    println!("{total}\n{:.1?} on {threads} thread(s)", began.elapsed());
    let flag = if length == Length::Long { " --length long" } else { "" };
    for (seed, error) in &*failures {
        let replay = format!("cargo xtask sim --seed {seed}{flag}");
        eprintln!("\nseed {seed}: {error:#}\n  replay it with `{replay}`");
    }
    if let Some(first) = failures.keys().next() {
        bail!("{} seed(s) failed, and the first is {first}", failures.len());
    }
    let missing = total.never_seen();
    ensure!(missing.is_empty(), "too few seeds, or a gap: never saw {}", missing.join("; "));
    Ok(())
}
