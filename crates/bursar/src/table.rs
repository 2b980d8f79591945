//! Rows of text in columns.

use errors_core::printable;

use crate::terminal::BOLD;

/// The last column is not padded, so it may be long. Cells are made safe for a terminal.
pub(crate) fn table<const N: usize>(
    titles: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> String {
    let rows = rows.into_iter().map(|row| row.map(|cell| printable(&cell).into_owned()));
    let rows: Vec<_> = rows.collect();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| row[column].chars().count()).fold(titles[column].len(), usize::max)
    });
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(widths).enumerate().map(|(column, (cell, width))| {
            let room = if column + 1 < N { width + 2 - cell.chars().count() } else { 0 };
            format!("{cell}{}", " ".repeat(room))
        });
        cells.collect::<String>().trim_end().to_owned()
    };
    let head = format!("{BOLD}{}{BOLD:#}", line(&titles.map(String::from)));
    [head].into_iter().chain(rows.iter().map(line)).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests;
