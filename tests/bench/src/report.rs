//! Figures, their ratios, and the table that shows them.

use std::fmt;
use std::time::Duration;

/// A measurement, and its unit.
#[derive(Clone, Copy)]
pub(crate) struct Figure(pub(crate) f64, pub(crate) &'static str);

#[derive(Clone, Copy)]
pub(crate) enum Target {
    AtMost(f64),
    AtLeast(f64),
    None,
}

/// One line of the report. The target is for the ratio, or with no baseline for the figure itself.
pub(crate) struct Row {
    work: String,
    ours: Figure,
    baseline: Option<(&'static str, Figure)>,
    target: Target,
}

impl Figure {
    pub(crate) fn time(time: Duration) -> Self {
        Self(time.as_secs_f64() * 1e3, "ms")
    }

    pub(crate) fn median_time(mut times: Vec<Duration>) -> Self {
        times.sort_unstable();
        Self::time(times[times.len() / 2])
    }

    pub(crate) fn rate(count: u32, time: Duration) -> Self {
        Self(f64::from(count) / time.as_secs_f64(), "a second")
    }
}

impl Row {
    pub(crate) fn new(work: impl Into<String>, ours: Figure) -> Self {
        Self { work: work.into(), ours, baseline: None, target: Target::None }
    }

    pub(crate) fn beside(self, name: &'static str, figure: Figure) -> Self {
        Self { baseline: Some((name, figure)), ..self }
    }

    pub(crate) fn aiming(self, target: Target) -> Self {
        Self { target, ..self }
    }
}

impl fmt::Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimals = [100.0, 10.0, 1.0].into_iter().filter(|step| self.0 < *step).count();
        write!(f, "{:.decimals$} {}", self.0, self.1)
    }
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { work, ours, baseline, target } = self;
        write!(f, "| {work} | {ours} |")?;
        let score = baseline.map_or(ours.0, |(_, theirs)| ours.0 / theirs.0);
        match baseline {
            Some((name, theirs)) => write!(f, " {name}: {theirs} | {score:.2} |")?,
            None => write!(f, " | |")?,
        }
        let verdict = |is_met| if is_met { "met" } else { "MISSED" };
        match *target {
            Target::AtMost(most) => write!(f, " ≤ {most:.2}, {} |", verdict(score <= most)),
            Target::AtLeast(least) => write!(f, " ≥ {least:.2}, {} |", verdict(score >= least)),
            Target::None => write!(f, " |"),
        }
    }
}

/// In Markdown, as `docs/internals/performance.md` has it.
pub(crate) fn table(rows: &[Row]) -> String {
    let head = "| Work | Bursar | Beside | Ratio | Target |\n|---|---|---|---|---|";
    rows.iter().fold(head.to_owned(), |table, row| format!("{table}\n{row}"))
}
