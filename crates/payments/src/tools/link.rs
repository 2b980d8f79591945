//! Solana Pay's transfer links: `solana:ADDRESS?amount=…&spl-token=…&reference=…&memo=…`.

use policy::{Address, Amount, Asset, Assets, Memo};

const SCHEME: &str = "solana:";
const MOST_BYTES: usize = 2048;
/// As many as a transaction has room for, beside the longest memo.
const MOST_REFERENCES: usize = 4;

/// What a link asks for.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Link {
    pub(super) recipient: Address,
    pub(super) asset: Asset,
    pub(super) amount: Option<Amount>,
    pub(super) references: Vec<Address>,
    pub(super) memo: Option<Memo>,
}

impl Link {
    /// `None` if `text` is not meant as a link. An error goes on from the argument's name.
    pub(super) fn read(text: &str, assets: &Assets) -> Result<Option<Self>, String> {
        let Some((_, rest)) =
            text.split_at_checked(SCHEME.len()).filter(|it| it.0.eq_ignore_ascii_case(SCHEME))
        else {
            return Ok(None);
        };
        if text.len() > MOST_BYTES {
            return Err(format!("must be a link of at most {MOST_BYTES} bytes"));
        }
        let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let recipient = path.parse().map_err(|why| match path.contains([':', '%']) {
            true => "must be a transfer link, and this one lets a server write the transaction"
                .to_owned(),
            false => format!("is a link whose address {why}"),
        })?;
        let (mut number, mut mint, mut memo, mut references) = (None, None, None, Vec::new());
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            let earlier = match &*name {
                "amount" => number.replace(value),
                "spl-token" => mint.replace(value),
                "memo" => memo.replace(value),
                "reference" => {
                    references.push(
                        value.parse().map_err(|why| format!("is a link whose reference {why}"))?,
                    );
                    None
                }
                "label" | "message" | "redirect" => None,
                // A misspelt `spl-token` would make the amount one of SOL.
                _ => {
                    return Err(format!(
                        "is a link with the unknown field `{}`",
                        errors_core::excerpt(&name, 32)
                    ));
                }
            };
            if earlier.is_some() {
                return Err(format!("is a link that gives `{name}` twice"));
            }
        }
        if references.len() > MOST_REFERENCES {
            return Err(format!("must be a link with at most {MOST_REFERENCES} references"));
        }
        let asset = asset(mint.as_deref(), assets)?;
        let amount = number.map(|number| amount(&number, &asset, assets)).transpose()?;
        let memo = memo.filter(|it| !it.is_empty()).map(|it| it.parse()).transpose();
        let memo = memo.map_err(|why| format!("is a link whose memo {why}"))?;
        Ok(Some(Self { recipient, asset, amount, references, memo }))
    }
}

fn asset(mint: Option<&str>, assets: &Assets) -> Result<Asset, String> {
    let mint = mint.map(str::parse::<Address>).transpose();
    let mint = mint.map_err(|why| format!("is a link whose `spl-token` {why}"))?;
    let asset = assets.iter().find(|it| it.mint() == mint).cloned();
    asset.ok_or_else(|| {
        "is a link for a token that is not one of the configured `assets`".to_owned()
    })
}

fn amount(number: &str, asset: &Asset, assets: &Assets) -> Result<Amount, String> {
    if !number.split('.').all(|part| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit()))
    {
        return Err("is a link whose amount must be a plain number, such as `0.5`".to_owned());
    }
    let amount = assets.parse_amount(&format!("{number} {}", asset.symbol()));
    amount.map_err(|why| format!("is a link whose amount {why}"))
}
