//! The books as a file, a page at a time.

use errors_core::{ErrorCode, Result, ToolChainError, printable};
use policy::Timestamp;

use super::listing::Pages;
use super::{Entry, Operator, Selection};

const PAGE: u32 = 500;

type Column = (&'static str, fn(&Entry) -> Option<String>);

/// Numbers stand apart from their units, so that a spreadsheet can add them up.
const COLUMNS: &[Column] = &[
    ("session_id", |it| Some(it.session_id.to_string())),
    ("created_at", |it| Some(it.created_at.to_rfc3339())),
    ("status", |it| Some(it.status.to_string())),
    ("agent", |it| Some(it.agent.to_string())),
    ("tool", |it| it.tool.clone()),
    ("amount", |it| number(&it.amount)),
    ("asset", |it| Some(it.amount.split_once(' ')?.1.to_owned())),
    ("mint", |it| it.mint.map(String::from)),
    ("recipient", |it| Some(it.recipient.clone())),
    ("recipient_address", |it| Some(it.recipient_address.into())),
    ("network_fee_sol", |it| number(it.network_fee.as_ref()?)),
    ("account_rent_sol", |it| number(it.account_rent.as_ref()?)),
    ("settled_at", |it| it.settled_at.map(Timestamp::to_rfc3339)),
    ("tx_signature", |it| it.tx_signature.clone()),
    ("approvers", |it| Some(it.approvers.join("; "))),
    ("reference", |it| it.reference.clone()),
    ("idempotency_key", |it| it.idempotency_key.clone()),
    ("purpose", |it| it.purpose.clone()),
    ("reason", |it| it.reason.clone()),
    ("method", |it| Some(it.purchase.as_ref()?.method.clone())),
    ("url", |it| Some(it.purchase.as_ref()?.url.clone())),
    ("host", |it| Some(it.purchase.as_ref()?.host.clone())),
    ("delivered", |it| Some(it.purchase.as_ref()?.delivered.to_string())),
    ("status_code", |it| Some(it.purchase.as_ref()?.status_code?.to_string())),
    ("deposit_sol", |it| number(it.deposit.as_ref()?)),
    ("memo", |it| it.memo.clone()),
    ("metadata", |it| Some(it.metadata.as_ref()?.to_string())),
    ("batch_id", |it| Some(it.batch_id.as_ref()?.to_string())),
    ("series_id", |it| Some(it.series_id.as_ref()?.to_string())),
    ("number", |it| Some(it.number?.to_string())),
    ("treasury", |it| it.treasury.map(String::from)),
    ("refunded", |it| number(it.refunded.as_ref()?)),
    ("refund_signatures", |it| Some(it.refund_signatures.join("; "))),
];

/// How an export is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// RFC 4180 with a header. No cell is a formula or holds a control character.
    Csv,
    /// One [`Entry`] on each line, with its text exactly as it was given.
    JsonLines,
}

/// An export under way. It holds one page at most, and no lock between pages.
pub struct Export {
    pages: Pages,
    format: Format,
    needs_header: bool,
}

impl Operator {
    /// Starts an export of the selected payments, oldest first.
    pub async fn export(&self, selection: &Selection, format: Format) -> Result<Export> {
        let mut pages = self.pages(selection, PAGE).await?;
        pages.filter.oldest_first = true;
        Ok(Export { pages, format, needs_header: format == Format::Csv })
    }
}

impl Export {
    /// The next lines of the file, or `None` at its end.
    pub async fn next_lines(&mut self) -> Result<Option<String>> {
        let entries: Vec<Entry> = self.pages.next().await?.into_iter().map(Entry::from).collect();
        let header = std::mem::take(&mut self.needs_header);
        let lines = match self.format {
            Format::Csv => csv_lines(header, &entries),
            Format::JsonLines => json_lines(&entries),
        };
        let lines = lines.map_err(unwritable)?;
        Ok(Some(lines).filter(|lines| !lines.is_empty()))
    }
}

fn json_lines(entries: &[Entry]) -> std::io::Result<String> {
    entries.iter().map(|entry| Ok(serde_json::to_string(entry)? + "\n")).collect()
}

pub(super) fn unwritable(error: std::io::Error) -> ToolChainError {
    ToolChainError::new(ErrorCode::InternalError, "A payment could not be written out")
        .with_source(error)
}

fn csv_lines(header: bool, entries: &[Entry]) -> std::io::Result<String> {
    let titles = header.then(|| COLUMNS.iter().map(|(title, _)| (*title).to_owned()).collect());
    let row =
        |entry| COLUMNS.iter().map(|(_, cell)| inert(&cell(entry).unwrap_or_default())).collect();
    csv_text(titles.into_iter().chain(entries.iter().map(row)))
}

pub(super) fn csv_text(rows: impl Iterator<Item = Vec<String>>) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    let mut file =
        csv::WriterBuilder::new().terminator(csv::Terminator::CRLF).from_writer(&mut bytes);
    for row in rows {
        file.write_record(row)?;
    }
    file.flush()?;
    drop(file);
    String::from_utf8(bytes).map_err(std::io::Error::other)
}

fn number(amount: &str) -> Option<String> {
    Some(amount.split_once(' ')?.0.to_owned())
}

/// `text` as a spreadsheet and a terminal will only show it. Where the decimal mark is a comma, a
/// spreadsheet starts a new cell at each semicolon, so what follows one is guarded too.
pub(super) fn inert(text: &str) -> String {
    let is_skipped = |c: char| c.is_whitespace() || matches!(c, '"' | '\u{200b}' | '\u{feff}');
    let signs = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    let mut cell = String::with_capacity(text.len());
    for part in printable(text).split_inclusive(';') {
        if part.trim_start_matches(is_skipped).starts_with(signs) {
            cell.push('\'');
        }
        cell.push_str(part);
    }
    cell
}

#[cfg(test)]
mod tests;
