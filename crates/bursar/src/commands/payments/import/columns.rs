//! What a file's header says that each column holds.

use errors_core::{excerpt, nearest_names};

const TEXTS: [&str; 5] = ["recipient", "reference", "memo", "purpose", "idempotency_key"];
/// Words that may be meant as one of the columns that keep a payment from being lost or repeated.
const LOOKALIKES: [(&str, &[&str]); 2] =
    [("reference", &["reference", "ref", "invoice"]), ("memo", &["memo", "tag"])];

#[derive(Debug, PartialEq)]
pub(super) enum Column {
    Amount,
    Asset,
    /// The field of a row that it fills.
    Text(&'static str),
    Metadata,
    /// Its title.
    Other(String),
}

pub(super) struct Columns {
    /// `None` for one with no title.
    all: Vec<Option<Column>>,
    /// The asset in a title such as `Amount (USDC)`.
    pub(super) asset: Option<String>,
}

impl Columns {
    pub(super) fn are_in(cells: &[String]) -> bool {
        let has = |wanted| cells.iter().any(|title| column(title).as_ref() == Some(wanted));
        has(&Column::Amount) && has(&Column::Text("recipient"))
    }

    /// An error goes on from the file's name.
    pub(super) fn read(titles: &[String]) -> Result<Self, String> {
        let all = Vec::from_iter(titles.iter().map(|title| column(title)));
        let mut seen = std::collections::HashSet::new();
        for (title, column) in titles
            .iter()
            .zip(&all)
            .filter_map(|(title, it)| Some((excerpt(title, 40), it.as_ref()?)))
        {
            if !seen.insert(format!("{column:?}")) {
                return Err(format!("has two columns for `{title}`"));
            }
            let Column::Other(_) = column else { continue };
            for (name, alike) in
                LOOKALIKES.into_iter().filter(|it| !all.contains(&Some(Column::Text(it.0))))
            {
                let words = words(&with_gaps(&title));
                if words.iter().any(|it| alike.contains(&it.as_str()))
                    || !nearest_names(&words.concat(), [name]).is_empty()
                {
                    return Err(format!(
                        "has a column `{title}`: call it `{name}` if that is what it holds, or else add an empty column `{name}`"
                    ));
                }
            }
        }
        let amount = titles.iter().find(|title| column(title) == Some(Column::Amount));
        Ok(Self { all, asset: amount.and_then(|title| words(title).into_iter().nth(1)) })
    }

    pub(super) fn count(&self) -> usize {
        self.all.len()
    }

    pub(super) fn at(&self, place: usize) -> Option<&Column> {
        self.all.get(place)?.as_ref()
    }

    pub(super) fn others(&self) -> Vec<String> {
        self.all
            .iter()
            .filter_map(|it| {
                if let Some(Column::Other(title)) = it { Some(title.clone()) } else { None }
            })
            .collect()
    }
}

fn column(title: &str) -> Option<Column> {
    let name = words(title).join("_");
    let has_unit = name.starts_with("amount_") && title.ends_with(')') && words(title).len() == 2;
    Some(match name.as_str() {
        _ if title.is_empty() => return None,
        "amount" => Column::Amount,
        _ if has_unit => Column::Amount,
        "asset" | "currency" | "token" | "coin" => Column::Asset,
        "metadata" => Column::Metadata,
        name => TEXTS
            .into_iter()
            .find(|it| *it == name)
            .map_or_else(|| Column::Other(title.to_lowercase()), Column::Text),
    })
}

/// `InvoiceNo` as `Invoice No`.
fn with_gaps(title: &str) -> String {
    title.chars().fold(String::new(), |mut spaced, letter| {
        spaced
            .extend((letter.is_uppercase() && spaced.ends_with(char::is_lowercase)).then_some(' '));
        spaced.push(letter);
        spaced
    })
}

fn words(title: &str) -> Vec<String> {
    title
        .split(|it: char| !it.is_alphanumeric())
        .filter(|it| !it.is_empty())
        .map(str::to_lowercase)
        .collect()
}
