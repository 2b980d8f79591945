//! Calls of a tool that gets JSON from a server on loopback, one at a time.

use std::env;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};
use axum::extract::Path;
use axum::{Json, Router, routing};
use serde_json::json;

use crate::harness::{Client, Loopback, Project, Toolbox};
use crate::report::{Figure, Row, Target};
use crate::{Programs, bare_server};

const TOOL: &str = "forecast_0";
const TURNS: usize = 50;
const CALLS_A_TURN: usize = 200;

fn upstream() -> Result<Loopback> {
    let forecast = async |Path(city): Path<String>| {
        Json(json!({"city": city, "sky": "overcast", "celsius": [4, 6, 3], "wind": "north-west"}))
    };
    Loopback::serve(Router::new().route("/forecast/{city}", routing::get(forecast)))
}

pub(super) fn as_steps(programs: &Programs) -> Result<Vec<Row>> {
    let upstream = upstream()?;
    let project = Project::new(programs)?.with_tools(1, &upstream.url)?.with_steps()?;
    let (mut bursar, mut times) = (project.serve()?, [Vec::new(), Vec::new(), Vec::new()]);
    for _ in 0..TURNS {
        for (tool, times) in [TOOL, "steps_1", "steps_11"].into_iter().zip(&mut times) {
            times.extend(time_calls(&mut bursar, tool, CALLS_A_TURN)?);
        }
    }
    let [alone, one, eleven] = times.map(|mut times| {
        times.sort_unstable();
        times[times.len() / 2]
    });
    let beside = |work, time| {
        Row::new(work, Figure::time(time)).beside("the call alone", Figure::time(alone))
    };
    Ok(vec![
        beside("Time added to an HTTP call by making it a step", one.saturating_sub(alone))
            .aiming(Target::AtMost(0.1)),
        beside("Each further step, with its HTTP call", eleven.saturating_sub(one) / 10),
    ])
}

pub(super) fn run(programs: &Programs) -> Result<Vec<Row>> {
    let upstream = upstream()?;
    let project = Project::new(programs)?.with_tools(1, &upstream.url)?;
    let toolbox = Toolbox::new(programs, 1, &upstream.url)?;
    let (mut ours, mut theirs) = (project.serve()?, toolbox.serve()?);

    let memory_after_warming = |client: &mut Client| {
        time_calls(client, TOOL, 1000)?;
        client.server.resident_memory()
    };
    let memory = Row::new("Memory after 1,000 HTTP tool calls", memory_after_warming(&mut ours)?)
        .beside("Toolbox", memory_after_warming(&mut theirs)?)
        .aiming(Target::AtMost(0.22));

    let mut bare = Client::connect(
        Command::new(env::current_exe()?).env(bare_server::UPSTREAM, &upstream.url),
    )?;
    time_calls(&mut bare, TOOL, 1000)?;

    let mut times = [Vec::new(), Vec::new(), Vec::new()];
    for _ in 0..TURNS {
        for (client, times) in [&mut ours, &mut theirs, &mut bare].into_iter().zip(&mut times) {
            times.extend(time_calls(client, TOOL, CALLS_A_TURN)?);
        }
    }
    let [ours, theirs, bare] = times.map(Figure::median_time);
    Ok(vec![
        memory,
        Row::new("Median call of an HTTP tool", ours)
            .beside("Toolbox", theirs)
            .aiming(Target::AtMost(0.7)),
        Row::new("The floor: the same call to a bare server on rmcp and hyper", bare)
            .beside("Toolbox", theirs),
    ])
}

fn time_calls(client: &mut Client, tool: &str, count: usize) -> Result<Vec<Duration>> {
    let time_one = |number| {
        let city = format!("town-{number}");
        let answer = client.call(tool, json!({"city": city}))?;
        let text = answer["content"][0]["text"].as_str().unwrap_or_default();
        ensure!(text.contains(&city) && text.contains("overcast"), "not a forecast: {answer}");
        Ok(client.server.last_wait())
    };
    (0..count).map(time_one).collect()
}
