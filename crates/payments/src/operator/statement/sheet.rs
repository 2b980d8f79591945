//! A statement as one table, for a spreadsheet.

use errors_core::Result;

use super::{AssetStatement, Figure, Flows, Statement};
use crate::operator::export::{csv_text, inert, unwritable};

const TITLES: [&str; 18] = [
    "asset",
    "kind",
    "time",
    "signature",
    "money_in",
    "money_out",
    "fees",
    "rent",
    "deposits",
    "balance",
    "counterparty",
    "session_id",
    "refund_of",
    "recipient",
    "reference",
    "purpose",
    "unseen",
    "note",
];

impl Statement {
    /// RFC 4180 with a header. Each asset has a row of the `kind` `opening`, one `transaction` for
    /// each line, one `gap` for each thing that could not be seen, and `closing`.
    pub fn to_csv(&self) -> Result<String> {
        let header = TITLES.map(str::to_owned).to_vec();
        csv_text([header].into_iter().chain(self.assets.iter().flat_map(rows))).map_err(unwritable)
    }
}

fn rows(part: &AssetStatement) -> Vec<Vec<String>> {
    let row = |kind: &str, cells: Vec<(&str, String)>| {
        let known = [("asset", inert(&part.asset)), ("kind", kind.to_owned())];
        let cell =
            |title| known.iter().chain(&cells).find(|it| it.0 == title).map(|it| it.1.clone());
        TITLES.map(|title| cell(title).unwrap_or_default()).to_vec()
    };
    let mut rows = vec![row("opening", vec![("balance", part.opening_balance.number())])];
    for line in &part.lines {
        let Flows { money_in, money_out, fees, rent, deposits } = &line.flows;
        let figures = [
            ("money_in", money_in),
            ("money_out", money_out),
            ("fees", fees),
            ("rent", rent),
            ("deposits", deposits),
        ];
        let texts = [
            ("time", line.time.as_deref()),
            ("signature", Some(&line.signature)),
            ("counterparty", line.counterparty.as_deref()),
            ("session_id", line.session_id.as_ref().map(|it| it.as_str())),
            ("refund_of", line.refund_of.as_ref().map(|it| it.as_str())),
            ("recipient", line.recipient.as_deref()),
            ("reference", line.reference.as_deref()),
            ("purpose", line.purpose.as_deref()),
        ];
        let texts = texts.map(|(title, text)| (title, inert(text.unwrap_or_default())));
        rows.push(row(
            "transaction",
            figures
                .map(|(title, it)| (title, Figure::number(it)))
                .into_iter()
                .chain(texts)
                .collect(),
        ));
    }
    rows.extend(part.gaps.iter().map(|gap| row("gap", vec![("note", inert(gap))])));
    rows.push(row(
        "closing",
        vec![("balance", part.closing_balance.number()), ("unseen", part.unseen.number())],
    ));
    rows
}
