//! From spawning a server to having its list of tools.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::Programs;
use crate::harness::{Client, Project, Toolbox};
use crate::report::{Figure, Row, Target};

const TURNS: usize = 25;
/// No tool is called.
const UPSTREAM: &str = "http://127.0.0.1:9";

pub(super) fn run(programs: &Programs) -> Result<Vec<Row>> {
    let [ours, theirs] = race(programs, 1)?;
    let [ours_100, _] = race(programs, 100)?;
    let [ours_1000, theirs_1000] = race(programs, 1000)?;
    let many = || Row::new("Start with 1,000 manifests", ours_1000);
    Ok(vec![
        Row::new("Spawn to the `tools/list` answer", ours)
            .beside("Toolbox", theirs)
            .aiming(Target::AtMost(0.2)),
        many().beside("with 100", ours_100).aiming(Target::AtMost(10.0)),
        many().beside("Toolbox", theirs_1000).aiming(Target::AtMost(1.0)),
    ])
}

/// Bursar's median, and Toolbox's.
fn race(programs: &Programs, tools: usize) -> Result<[Figure; 2]> {
    let project = Project::new(programs)?.with_tools(tools, UPSTREAM)?;
    let toolbox = Toolbox::new(programs, tools, UPSTREAM)?;
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..TURNS {
        ours.push(time_to_list(|| project.serve(), tools)?);
        theirs.push(time_to_list(|| toolbox.serve(), tools)?);
    }
    Ok([ours, theirs].map(Figure::median_time))
}

fn time_to_list(serve: impl Fn() -> Result<Client>, tools: usize) -> Result<Duration> {
    let spawned = Instant::now();
    let mut client = serve()?;
    let listed = client.count_tools("forecast_")?;
    ensure!(listed == tools, "{listed} of {tools} tools are listed");
    Ok(spawned.elapsed())
}
