//! Reading payments from a CSV file.

use std::io::Read;
use std::path::Path;

use policy::Assets;
use serde_json::{Map, Value};

use super::amounts;
use super::columns::{Column, Columns};

/// Far more than a batch's rows take.
const MOST_BYTES: u64 = 8 * 1024 * 1024;
/// Lines of a title may come before the header.
const MOST_TITLE_ROWS: usize = 50;
/// Stands for the amount of a row that must not be paid, so that the batch takes it for a bad row.
const NO_AMOUNT: &str = "?";

#[derive(Debug, PartialEq)]
pub(super) struct Sheet {
    pub(super) rows: Vec<Row>,
    /// The titles of the columns that are kept as metadata.
    pub(super) other_columns: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Row {
    /// Where it starts in the file, from 1.
    pub(super) line: usize,
    /// As a row of `x402_pay_batch`.
    pub(super) payment: Value,
    /// What is wrong with how it is written.
    pub(super) mistakes: Vec<String>,
}

impl Row {
    pub(super) fn refuse(&mut self, mistake: String) {
        self.payment["amount"] = NO_AMOUNT.into();
        self.mistakes.push(mistake);
    }
}

impl Sheet {
    /// An error goes on from the file's name. `asset` is for amounts that name none.
    pub(super) fn read(file: &Path, asset: Option<&str>, assets: &Assets) -> Result<Self, String> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(file)
            .and_then(|it| it.take(MOST_BYTES + 1).read_to_end(&mut bytes));
        match read.map_err(|error| format!("cannot be read: {}", error.kind()))? as u64 {
            0..=MOST_BYTES => Self::parse(&bytes, asset, assets),
            _ => Err(format!("is larger than {} MiB", MOST_BYTES >> 20)),
        }
    }

    pub(super) fn parse(
        bytes: &[u8],
        asset: Option<&str>,
        assets: &Assets,
    ) -> Result<Self, String> {
        let (text, _, is_damaged) = encoding_rs::UTF_8.decode(bytes);
        if is_damaged || text.contains('\0') {
            return Err("is not text in UTF-8: save it as \"CSV UTF-8\"".to_owned());
        }
        let found = [b',', b';', b'\t'].into_iter().find_map(|delimiter| {
            let header = records(&text, delimiter)
                .take(MOST_TITLE_ROWS)
                .position(|it| Columns::are_in(&it.1))?;
            Some((delimiter, header))
        });
        let (delimiter, header) =
            found.ok_or("has no header with the columns `recipient` and `amount`")?;
        let mut records = records(&text, delimiter).skip(header);
        let columns = Columns::read(&records.next().unwrap_or_default().1)?;
        let notation = amounts::Notation { may_have_decimal_comma: delimiter != b',', assets };
        let asset = columns.asset.as_deref().or(asset);
        let mut rows = Vec::new();
        for (line, cells) in records {
            if cells.iter().any(|cell| holds_a_row(cell, delimiter, &columns)) {
                return Err(format!(
                    "has a quotation mark on line {line} that takes in the rows after it: close or remove it"
                ));
            }
            rows.push(row(line, &cells, &columns, asset, notation));
        }
        if rows.is_empty() {
            return Err("has no row under its header".to_owned());
        }
        Ok(Self { rows, other_columns: columns.others() })
    }
}

/// Those that are not blank, each with its line.
fn records(text: &str, delimiter: u8) -> impl Iterator<Item = (usize, Vec<String>)> {
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(delimiter)
        .from_reader(text.as_bytes());
    let (mut line, mut counted) = (1, 0);
    // Text that is already UTF-8, in rows of any length, cannot fail to be read.
    let records = reader.into_records().flatten().map(move |record| {
        let start =
            record.position().and_then(|it| usize::try_from(it.byte()).ok()).unwrap_or(counted);
        let start = text.len() - text[start..].trim_start_matches(['\r', '\n']).len();
        let passed = &text[counted..start];
        (line, counted) =
            (line + passed.matches(['\r', '\n']).count() - passed.matches("\r\n").count(), start);
        (line, Vec::from_iter(record.iter().map(|cell| cell.trim().replace("\r\n", "\n"))))
    });
    records.filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()))
}

/// Whether a later line of `cell` has a number where a row has its amount.
fn holds_a_row(cell: &str, delimiter: u8, columns: &Columns) -> bool {
    cell.split(['\r', '\n']).skip(1).any(|line| {
        let cells = Vec::from_iter(
            line.split(char::from(delimiter)).map(|it| it.trim_start_matches([' ', '"'])),
        );
        let is_amount = |place| columns.at(place) == Some(&Column::Amount);
        cells.len() > 1
            && (0..).zip(cells).any(|(place, it)| is_amount(place) && starts_with_a_digit(it))
    })
}

fn starts_with_a_digit(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_digit())
}

fn row(
    line: usize,
    cells: &[String],
    columns: &Columns,
    asset: Option<&str>,
    notation: amounts::Notation,
) -> Row {
    let (mut payment, mut metadata, mut mistakes) = (Map::new(), Map::new(), Vec::new());
    let (mut number, mut own_asset) = (None, None);
    for (place, cell) in cells.iter().enumerate().filter(|(_, cell)| !cell.is_empty()) {
        match columns.at(place) {
            Some(Column::Amount)
                if cells.len() > columns.count()
                    && !notation.may_have_decimal_comma
                    && cell.bytes().all(|it| it.is_ascii_digit())
                    && cells.get(place + 1).is_some_and(|it| starts_with_a_digit(it)) =>
            {
                mistakes.push("It has more cells than the header, so a comma may have split its amount: put quotes around that".to_owned());
            }
            Some(Column::Amount) => number = Some(cell),
            Some(Column::Asset) => own_asset = Some(cell.as_str()),
            Some(Column::Text(name @ ("memo" | "reference"))) if is_rounded(cell) => mistakes.push(format!(
                "`{name}` is `{cell}`, a long number that the spreadsheet has rounded: format the column as text"
            )),
            Some(Column::Text(name)) => _ = payment.insert((*name).to_owned(), cell.as_str().into()),
            Some(Column::Metadata) => match serde_json::from_str::<Map<String, Value>>(cell) {
                Ok(fields) => metadata.extend(fields),
                Err(_) => mistakes.push("`metadata` must be a JSON object".to_owned()),
            },
            Some(Column::Other(title)) => _ = metadata.insert(title.clone(), cell.as_str().into()),
            None => mistakes.push(format!(
                "Cell {} is under no title: name its column, or put quotes around a value that has the separator in it",
                place + 1
            )),
        }
    }
    let amount = number.map(|number| amounts::read(number, own_asset, asset, notation));
    let amount =
        amount.and_then(|read| read.map_err(|why| mistakes.push(format!("`amount` {why}"))).ok());
    let amount = if mistakes.is_empty() {
        amount.map(|it| it.to_string())
    } else {
        Some(NO_AMOUNT.to_owned())
    };
    payment.extend(amount.map(|amount| ("amount".to_owned(), amount.into())));
    payment.extend((!metadata.is_empty()).then(|| ("metadata".to_owned(), metadata.into())));
    let mut payment = Value::from(payment);
    // The order of the columns is no part of what is asked.
    payment.sort_all_objects();
    Row { line, payment, mistakes }
}

/// Whether it is written as `1.23457E+11`.
fn is_rounded(cell: &str) -> bool {
    let is_number = |text: &str| {
        !text.is_empty() && text.chars().all(|it| it.is_ascii_digit() || matches!(it, '.' | ','))
    };
    cell.split_once("E+").is_some_and(|(digits, power)| is_number(digits) && is_number(power))
}
