//! An amount as a spreadsheet writes it.

use errors_core::excerpt;
use policy::{Amount, Assets};

/// What sets thousands apart in some countries, and is never a decimal mark.
const GAPS: [char; 5] = [' ', '\u{a0}', '\u{202f}', '\'', '’'];

#[derive(Clone, Copy)]
pub(super) struct Notation<'a> {
    /// Where it is, spreadsheets separate cells by something else than a comma.
    pub(super) may_have_decimal_comma: bool,
    pub(super) assets: &'a Assets,
}

/// The amount in `cell`, whose row may name its `own` asset. An error goes on from the column's name.
pub(super) fn read(
    cell: &str,
    own: Option<&str>,
    default: Option<&str>,
    notation: Notation,
) -> Result<Amount, String> {
    let (number, named) = cell.split_at(cell.find(char::is_alphabetic).unwrap_or(cell.len()));
    let named = Some(named).filter(|it| !it.is_empty());
    if let Some((named, own)) =
        named.zip(own).filter(|(named, own)| !named.eq_ignore_ascii_case(own))
    {
        return Err(format!("is in {}, and its row says {}", excerpt(named, 20), excerpt(own, 20)));
    }
    let asset = named
        .or(own)
        .or(default)
        .ok_or("names no asset: write `250 USDC`, add a column `asset`, or pass --asset")?;
    let number = without_gaps(number.trim());
    let number = if notation.may_have_decimal_comma { with_point(&number)? } else { number };
    notation.assets.parse_amount(&format!("{number} {asset}")).map_err(|why| why.to_string())
}

fn without_gaps(number: &str) -> String {
    let (whole, fraction) = number.split_at(number.find(['.', ',']).unwrap_or(number.len()));
    if is_grouped(whole, &GAPS) { whole.replace(GAPS, "") + fraction } else { number.to_owned() }
}

/// `number` with a point as its only mark, if either mark may be the decimal one.
fn with_point(number: &str) -> Result<String, String> {
    let Some((whole, last)) = number.rsplit_once(['.', ',']) else { return Ok(number.to_owned()) };
    let (mark, other) =
        if number[whole.len()..].starts_with('.') { ('.', ',') } else { (',', '.') };
    match (whole.contains(mark), whole.contains(other)) {
        (false, false) if is_grouped(number, &[mark]) => {
            let name = if mark == '.' { "point" } else { "comma" };
            Err(format!(
                "is `{number}`, which is ambiguous: in a file with semicolons or tabs, the {name} may set thousands \
                 apart or be the decimal mark. Write `{whole}{last}` or `{whole}{mark}{last}0`"
            ))
        }
        (false, false) => Ok(format!("{whole}.{last}")),
        (false, true) if is_grouped(whole, &[other]) => {
            Ok(format!("{}.{last}", whole.replace(other, "")))
        }
        (true, false) if is_grouped(number, &[mark]) => Ok(number.replace(mark, "")),
        _ => Err(format!("is `{}`, whose marks do not set thousands apart", excerpt(number, 40))),
    }
}

/// Whether it is digits that `marks` set apart in thousands.
fn is_grouped(number: &str, marks: &[char]) -> bool {
    let mut groups = number.split(marks);
    let is_digits = |group: &str| group.bytes().all(|it| it.is_ascii_digit());
    groups
        .next()
        .is_some_and(|it| matches!(it.len(), 1..=3) && is_digits(it) && !it.starts_with('0'))
        && groups.all(|it| it.len() == 3 && is_digits(it))
}
