//! What a server keeps in memory once it has read many manifests again and again.

use std::thread::sleep;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::Programs;
use crate::harness::Project;
use crate::report::{Row, Target};

const TOOLS: usize = 10_000;
const RELOADS: usize = 10;
/// No tool is called.
const UPSTREAM: &str = "http://127.0.0.1:9";

pub(super) fn run(programs: &Programs) -> Result<Vec<Row>> {
    let project = Project::new(programs)?.with_tools(TOOLS, UPSTREAM)?;
    let mut bursar = project.serve()?;
    ensure!(bursar.count_tools("forecast_")? == TOOLS, "not every tool is listed");
    let at_start = bursar.server.resident_memory()?;
    for reload in 1..=RELOADS {
        project.write_tool(0, &format!("{UPSTREAM}/{}", "v".repeat(reload)))?;
        let is_done = || {
            project
                .log()
                .is_ok_and(|log| log.matches("the tools were read again").count() >= reload)
        };
        ensure!(
            (0..600).any(|_| {
                sleep(Duration::from_millis(100));
                is_done()
            }),
            "the tools were not read again"
        );
    }
    ensure!(bursar.count_tools("forecast_")? == TOOLS, "not every tool is listed");
    let row =
        Row::new("Memory with 10,000 tools after 10 reloads", bursar.server.resident_memory()?);
    Ok(vec![row.beside("at the start", at_start).aiming(Target::AtMost(1.3))])
}
