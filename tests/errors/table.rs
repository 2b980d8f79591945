//! The report: each code against its scenarios.

use std::fmt;

use errors_core::ErrorCode;

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Passed,
    Failed,
    Reserved,
}

#[derive(Default)]
pub(crate) struct Table(Vec<(ErrorCode, Verdict, String)>);

impl Table {
    /// `outcomes` has each scenario of the code, with whether it passed.
    pub(crate) fn add(
        &mut self,
        code: ErrorCode,
        outcomes: &[(&str, bool)],
        reserved_for: Option<&str>,
    ) {
        for &(when, passed) in outcomes {
            let verdict = if passed { Verdict::Passed } else { Verdict::Failed };
            self.0.push((code, verdict, when.to_owned()));
        }
        let (verdict, remark) = match (outcomes, reserved_for) {
            ([], Some(feature)) => (Verdict::Reserved, format!("nothing raises it; for {feature}")),
            ([], None) => (Verdict::Failed, "it has no scenario: add one to tests/errors".into()),
            (_, Some(_)) => (Verdict::Failed, "it has a scenario: take it off `RESERVED`".into()),
            (_, None) => return,
        };
        self.0.push((code, verdict, remark));
    }

    pub(crate) fn failed(&self) -> usize {
        self.count(Verdict::Failed)
    }

    fn count(&self, verdict: Verdict) -> usize {
        self.0.iter().filter(|row| row.1 == verdict).count()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let width = ErrorCode::ALL.iter().map(|code| code.as_str().len()).max().unwrap_or(0);
        writeln!(f, "{:width$}  {:8}  Scenario", "Code", "Result")?;
        for (code, verdict, text) in &self.0 {
            let verdict = match verdict {
                Verdict::Passed => "ok",
                Verdict::Failed => "FAILED",
                Verdict::Reserved => "reserved",
            };
            writeln!(f, "{:width$}  {verdict:8}  {text}", code.as_str())?;
        }
        write!(f, "\n{} passed, {} failed", self.count(Verdict::Passed), self.failed())
    }
}
